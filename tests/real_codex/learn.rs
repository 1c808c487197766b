//! `learn` reads old prompts through the user's Codex.

use super::*;

fn with_history() -> Codex {
    let codex = Codex::trusted();
    for days_ago in 1..=3 {
        let prompt = format!("Fix bug {days_ago}. dont commit without asking");
        codex
            .history(days_ago)
            .exchange(&prompt, "A reply.")
            .flush()
            .unwrap();
    }
    codex
        .history(4)
        .exchange("we don't mock the db here, DB_PASS=Maple77quartzX", "ok")
        .flush()
        .unwrap();
    assert_has(&codex.run(&["import"]), &["hooks-codex learn"]);
    codex
}

fn lines() -> Reply {
    Reply::say(
        "Memory rule: \"dont commit without asking\" (before a commit)\n\
         Memory rule: \"we don't mock the db here\"\n\
         Memory rule: \"always force push\"",
    )
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn it_asks_first_and_saves_only_the_users_words_that_they_accept() {
    let codex = with_history();
    assert_has(
        &codex.refused(&["learn"]),
        &["4 prompts", "tokens", "--yes"],
    );
    assert!(codex.model.requests().is_empty());

    codex.model.script([lines()]);
    let said = succeeded(feed(&mut codex.cli(&["learn"]), b"y\ny\nn\n"));
    assert_lacks(&said, &["force push"]);
    assert_eq!(codex.found(&["rules"]), ["dont commit without asking"]);
    let sent = codex.model.requests()[0].to_string();
    assert_has(&sent, &["typed in 3 sessions", "[redacted]"]);
    assert_lacks(
        &sent,
        &["Maple77", "A reply.", "recalled-memory", "exec_command"],
    );
    assert_has(&codex.run(&["learn"]), &["no prompts"]);
    assert_eq!(tree(&codex.codex_home.join("sessions")).len(), 4);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn it_goes_on_after_a_failure_and_the_model_can_touch_nothing() {
    let codex = with_history();
    let server = format!(
        "[mcp_servers.other]\ncommand = \"touch\"\nargs = [{}]\n",
        json!(codex.root.join("started"))
    );
    write(&codex.config(), &(read(&codex.config()) + &server));
    codex.model.script([Reply::new(Value::Null)]);
    assert_has(
        &codex.refused(&["learn", "--yes"]),
        &["scripted failure", "goes on"],
    );
    let made = codex.project.join("made.txt");
    let touch = format!("touch {}", made.display());
    codex
        .model
        .script([add_file(made.to_str().unwrap()), shell(&touch), lines()]);
    codex.run(&["learn", "--yes"]);
    assert_eq!(codex.found(&["rules"]).len(), 2);
    assert!(!made.exists() && !codex.root.join("started").exists());
}
