//! Memory crosses sessions, as the model sees it.

use std::time::Duration;

use super::*;

const CHECK: &str = "sh check.sh";

fn with_check() -> Codex {
    let codex = Codex::trusted();
    write(
        &codex.project.join("check.sh"),
        "test -f schema.sql || { echo 'error: the schema file is missing'; exit 3; }",
    );
    codex
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_decision_reaches_the_next_session_and_no_project_of_the_same_name() {
    let codex = Codex::trusted();
    let first = codex.talk(
        "Pick a database. Always use pnpm.",
        [Reply::say("We decided on Postgres 16.")],
    );
    assert_lacks(&first, &["- ["]);
    assert_has(
        &codex.exec(&codex.project, &["hello"], []),
        &["Always use pnpm.", "We decided on Postgres 16."],
    );
    let other = codex.repository("other/api", Some("https://example.com/other/api.git"));
    assert_eq!(
        codex.exec(&other, &["Which database is it, Postgres 16?"], []),
        ""
    );

    let stored = codex.texts();
    assert_has(
        &codex.exec(&codex.project, &["--ephemeral", "unrecorded"], []),
        &["Always use pnpm."],
    );
    codex.run(&["import"]);
    assert_eq!(codex.texts(), stored);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn every_hook_completes_and_a_compaction_restores_the_session() {
    let codex = with_check();
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    codex.model.script([
        add_file("notes.txt"),
        shell(CHECK),
        Reply::say("It still fails."),
    ]);
    let ran = turn(
        &mut server,
        &thread,
        "Set up the schema without touching prod",
    );
    assert_eq!(
        ran,
        ["sessionStart", "userPromptSubmit", "postToolUse", "stop"]
    );
    server
        .request("thread/compact/start", json!({"threadId": thread}))
        .unwrap();
    assert_eq!(hooks_run(&mut server, &thread), ["preCompact"]);
    assert_eq!(
        turn(&mut server, &thread, "go on"),
        ["sessionStart", "userPromptSubmit", "stop"]
    );
    assert_has(
        &codex.told(),
        &[
            "This session",
            "without touching prod",
            "notes.txt",
            "`sh check.sh` (exit 3) error: the schema file is missing",
        ],
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_known_error_brings_its_fix_to_the_model() {
    let codex = with_check();
    let unsandboxed = ["--sandbox", "danger-full-access", "Run the check"];
    codex.exec(
        &codex.project,
        &unsandboxed,
        [shell(CHECK), shell("touch schema.sql"), shell(CHECK)],
    );
    std::fs::remove_file(codex.project.join("schema.sql")).unwrap();
    assert_has(
        &codex.exec(&codex.project, &unsandboxed, [shell(CHECK)]),
        &["solved before", "touch schema.sql"],
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_killed_codex_is_picked_up_by_the_next_session() {
    let codex = with_check();
    codex.model.script([
        shell(CHECK),
        Reply {
            delay: PATIENCE,
            ..Reply::say("never")
        },
    ]);
    let mut command = codex.codex();
    command.args([
        "exec",
        "--sandbox",
        "danger-full-access",
        "Repair the schema",
    ]);
    let mut killed = command
        .stdin(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the command's output reaches the model", || {
        codex.model.requests().len() == 2
    });
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_has(
        &codex.exec(&codex.project, &["hello"], []),
        &[
            "Repair the schema",
            "unfinished",
            "the schema file is missing",
        ],
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn steering_resume_and_fork_store_and_tell_each_thing_once() {
    let codex = Codex::trusted();
    codex.run(&["remember", "Sign every commit"]);
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    codex.model.script([
        Reply {
            delay: Duration::from_secs(2),
            ..Reply::say("first try")
        },
        Reply::say("Steered."),
    ]);
    let id = server.start_turn(&thread, "Build the exporter").unwrap();
    eventually("the model is asked", || !codex.model.requests().is_empty());
    server
        .request(
            "turn/steer",
            json!({"threadId": thread, "expectedTurnId": id, "input": [{"type": "text", "text": "In Go"}]}),
        )
        .unwrap();
    hooks_run(&mut server, &thread);
    let fork = server
        .request("thread/fork", json!({"threadId": thread}))
        .unwrap()["thread"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(turn(&mut server, &fork, "thanks")[0], "sessionStart");
    assert_eq!(codex.told().matches("Sign every commit").count(), 1);
    assert_lacks(&codex.told(), &["exporter"]);
    drop(server);
    assert_eq!(
        codex
            .exec(&codex.project, &["resume", &thread, "continue"], [])
            .matches("Sign every commit")
            .count(),
        1
    );
    codex.run(&["import"]);
    assert_eq!(
        codex.texts(),
        [
            "Sign every commit",
            "Build the exporter",
            "In Go",
            "Steered.",
            "continue",
            "ok",
            "thanks",
            "ok"
        ]
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn search_works_from_the_read_only_sandbox_with_or_without_a_wal() {
    let codex = Codex::trusted();
    codex
        .session()
        .turn("Name the mascot", "The mascot is a wombat.");
    let search = format!("{} search mascot", codex.bin.join("hooks-codex").display());
    codex.exec(
        &codex.project,
        &["--sandbox", "read-only", "Look it up"],
        [shell(&search)],
    );
    assert_has(&codex.tool_outputs(), &["code 0", "wombat"]);
    assert_lacks(&codex.tool_outputs(), &["warning"]);

    codex.run(&["uninstall"]);
    codex.settle();
    codex
        .database()
        .execute_batch("SELECT * FROM projects")
        .unwrap();
    assert!(!codex.home.store_files()[1].exists());
    codex.exec(
        &codex.project,
        &["--sandbox", "read-only", "Look it up"],
        [shell(&search)],
    );
    assert_has(&codex.tool_outputs(), &["code 0", "wombat"]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_rule_in_agents_md_reaches_the_model_once() {
    let codex = Codex::trusted();
    let folder = codex.project.join("web");
    let rules = [
        "Use pnpm.",
        "Indent with tabs.",
        "Answer briefly.",
        "Sign your commits.",
    ];
    write(&codex.project.join("AGENTS.md"), rules[0]);
    write(&folder.join("AGENTS.override.md"), rules[1]);
    write(&codex.codex_home.join("AGENTS.md"), rules[2]);
    write(&folder.join("AGENTS.md"), rules[3]);
    for rule in rules {
        codex.run(&["remember", rule]);
    }
    let told = codex.exec(&folder, &["hello"], []);
    assert_has(&told, &rules[3..]);
    assert_lacks(&told, &rules[..3]);
    let request = codex.model.requests().pop().unwrap().to_string();
    assert_eq!(rules.map(|rule| request.matches(rule).count()), [1; 4]);
}
