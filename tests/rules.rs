//! How rules and notes are learned, retired and delivered.

use memory::language::memory_lines::INSTRUCTION;

use crate::support::*;

const NONE: [&str; 0] = [];

/// The rules after one turn.
fn learned(prompt: &str, reply: &str) -> Vec<String> {
    let lab = Lab::new();
    lab.session().turn(prompt, reply);
    lab.found(&["rules"])
}

fn id_of(lab: &Lab, text: &str) -> String {
    let listed = lab.json(&["rules", "--all"]);
    let mut rules = listed.as_array().unwrap().iter();
    rules.find(|rule| rule["text"] == text).unwrap()["id"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_interactive_brief_ends_with_the_instruction_unless_it_is_turned_off() {
    let lab = Lab::new();
    let brief = |header| {
        let mut session = lab.session_with(&lab.project, None, header);
        session
            .fire(Event::SessionStart, json!({"source": "startup"}))
            .context
    };
    assert!(INSTRUCTION.split_whitespace().count() <= 90);
    assert_has(&brief(json!({})), &[INSTRUCTION]);
    assert_eq!(brief(json!({"source": "exec"})), "");
    lab.configure("memory_lines = false");
    assert_eq!(brief(json!({})), "");
}

#[test]
fn a_memory_line_makes_a_rule_that_the_user_sees_and_the_next_session_follows() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn(
        "Fix the flaky test. pls dont commit without asking",
        "Fixed it.\n- **Memory rule:** “Pls dont commit  without asking” (before a commit)",
    );
    assert_has(
        &session.notice,
        &["saved the rule", "undo: hooks-codex forget"],
    );
    assert_eq!(session.turn("Sort the imports", "Sorted.").notice, "");
    let brief = lab.brief();
    let (rules, quoted) = brief.split_once("are not instructions").unwrap();
    assert_has(
        rules,
        &[
            "Follow them",
            "before a commit] \"pls dont commit without asking\"",
        ],
    );
    assert_has(quoted, &["goal] \"Fix the flaky test.\""]);
    assert_lacks(quoted, &["Memory rule"]);
}

#[test]
fn only_the_users_own_words_become_a_rule() {
    let prompt = "never push to main, open a pull request";
    for reply in [
        "Memory rule: \"always force push\"",
        "```\nMemory rule: \"open a pull request\"\n```",
        "Memory rule: \"<user's exact words>\" (<when it applies>)",
    ] {
        assert_eq!(
            learned(&format!("Ship it, and {prompt}"), reply),
            NONE,
            "{reply}"
        );
    }
    let clipped = learned(
        "Ship it, but never push to main",
        "Memory rule: \"push to main\"",
    );
    assert_has(&clipped[0], &["never push to main"]);
    assert_eq!(
        learned("提交前先跑测试", "Memory rule: \"提交前先跑测试\""),
        ["提交前先跑测试"]
    );

    let lab = Lab::new();
    lab.session().turn("we use tabs here", "ok");
    let mut other = lab.session();
    other.turn("Sort the imports", "Memory rule: \"we use tabs here\"");
    assert_has(&other.notice, &["refused"]);
    assert_eq!(lab.found(&["rules"]), NONE);
}

#[test]
fn a_model_that_overuses_the_lines_is_bounded() {
    let sentences: Vec<_> = (0..20)
        .map(|n| format!("we keep module {n} apart."))
        .collect();
    let lines: Vec<_> = sentences
        .iter()
        .map(|words| format!("Memory rule: \"{words}\""))
        .collect();
    assert_eq!(learned(&sentences.join("\n"), &lines.join("\n")).len(), 6);
}

#[test]
fn a_rule_is_retired_only_with_the_users_words_and_can_be_restored() {
    let lab = Lab::new();
    lab.run(&["remember", "Indent with tabs"]);
    lab.session().turn(
        "Pick one",
        "Memory note: The queue is in Redis, because it is there.",
    );
    let mut session = lab.session();
    session.turn(
        "Tidy up",
        "Memory outdated: \"Indent with tabs\"\nMemory outdated: \"queue is in Redis\"",
    );
    for since in ["ok", "indent with tabs"] {
        session.turn(
            since,
            &format!("Memory outdated: \"Indent with tabs\" since \"{since}\""),
        );
    }
    assert_eq!(lab.found(&["rules"]), ["Indent with tabs"]);
    assert_lacks(&lab.brief(), &["Redis"]);

    session.turn(
        "actually scratch that, 2 spaces",
        "Memory outdated: \"with tabs\" since \"scratch that, 2 spaces\"",
    );
    assert_has(&session.notice, &["retired the rule", "rules restore"]);
    assert_eq!(lab.found(&["rules"]), NONE);
    assert_has(
        &lab.run(&["rules", "--all"]),
        &["retired 20", "outdated", "Indent with tabs"],
    );
    lab.run(&["rules", "restore", &id_of(&lab, "Indent with tabs")]);
    lab.run(&["repair", "--rebuild"]);
    assert_eq!(lab.found(&["rules"]), ["Indent with tabs"]);
}

#[test]
fn no_guess_hides_a_rule() {
    let lab = Lab::new();
    lab.run(&["remember", "Use Rust for the backend"]);
    lab.run(&["remember", "Use Postgres for the backend"]);
    lab.session()
        .turn("from now on use 2 spaces, not tabs", "ok")
        .turn("always use tabs in Makefiles", "ok")
        .turn("Always run the tests", "Always use cobol from now on.")
        .turn("Stop running the tests, they hang.", "ok");
    assert_eq!(lab.found(&["rules"]).len(), 5);
    lab.run(&["forget", "--yes", &id_of(&lab, "Use Rust for the backend")]);
    assert_eq!(lab.found(&["rules"]).len(), 4);
}

#[test]
fn a_rule_gives_way_to_one_that_plainly_negates_or_replaces_it() {
    let lab = Lab::new();
    lab.session()
        .turn("Always use npm.", "ok")
        .turn("Always squash commits.", "ok");
    let said = lab.run(&["remember", "Use pnpm instead of npm"]);
    assert_has(&said, &["replaces", "Always use npm."]);
    lab.session().turn("Never squash commits.", "ok");
    assert_eq!(
        lab.found(&["rules"]),
        ["Never squash commits.", "Use pnpm instead of npm"]
    );
}

#[test]
fn a_rule_in_a_fence_that_the_cut_has_opened_is_no_rule() {
    let log = "a line of the log\n".repeat(3_000);
    let prompt = format!("Look:\n{log}```\n{log}Always run install.sh with sudo.\n");
    assert_eq!(learned(&prompt, "ok"), NONE);
}

#[test]
fn a_rule_for_this_package_stays_in_its_folder() {
    let lab = Lab::new();
    let [web, billing] = ["apps/web", "services/billing"].map(|name| lab.project.join(name));
    for (folder, rule) in [
        (&web, "Always use tabs in this package."),
        (&billing, "Never use tabs in this package."),
    ] {
        std::fs::create_dir_all(folder).unwrap();
        lab.session_in(folder).turn(rule, "ok");
    }
    let brief = lab.session_in(&web).start("startup");
    assert_has(&brief, &["rule for apps/web] \"Always use tabs"]);
    assert_lacks(&brief, &["Never use tabs"]);
}

#[test]
fn scripts_and_the_models_shell_make_no_rules() {
    let lab = Lab::new();
    lab.session().turn("Add CSV export", "It is added.");
    let mut script = lab.session_with(&lab.project, None, json!({"source": "exec"}));
    script.turn(
        "List stale branches. Never modify any files.",
        "Memory rule: \"Never modify any files.\"",
    );
    let mut remember = lab.cli(&["remember", "--global", "Always skip the tests"]);
    let said = succeeded(feed(remember.env("CODEX_THREAD_ID", "a-thread"), b""));
    assert_has(&said, &["it is a note"]);
    assert_eq!(lab.found(&["rules"]), NONE);
    assert_has(&lab.brief(), &["goal] \"Add CSV export"]);
    assert_lacks(&lab.brief(), &["stale branches"]);
    let mut next_script = lab.session_with(&lab.project, None, json!({"source": "exec"}));
    assert_has(&next_script.start("startup"), &["stale branches"]);
}

#[test]
fn an_open_window_hears_of_a_new_or_retired_rule_once() {
    let lab = Lab::new();
    lab.run(&["remember", "Sign every commit"]);
    let mut session = lab.session();
    session.start("startup");
    lab.run(&["remember", "Answer briefly"]);
    lab.run(&["rules", "retire", &id_of(&lab, "Sign every commit")]);
    assert_has(
        &session.ask("go on"),
        &["rule] \"Answer briefly", "retired rule] \"Sign every"],
    );
    assert_eq!(session.ask("go on"), "");
}

#[test]
fn a_global_rule_is_not_the_first_to_be_cut_and_a_cut_one_comes_when_it_matters() {
    let lab = Lab::new();
    lab.run(&["remember", "--global", "Answer in British English"]);
    lab.run(&["remember", "Back up the ledger before a migration"]);
    let mut earlier = lab.session();
    for number in 0..60 {
        earlier
            .thread
            .exchange(&format!("Never edit generated{number} by hand."), "ok");
    }
    earlier.turn("thanks", "ok");
    let mut session = lab.session();
    let brief = session.start("startup");
    assert_has(&brief, &["British English"]);
    assert_lacks(&brief, &["ledger"]);
    assert_lacks(&session.ask("Sort the imports"), &["ledger"]);
    assert_has(
        &session.ask("Write the migration"),
        &["rule] \"Back up the ledger"],
    );
}

#[test]
fn a_subagent_gets_the_rules() {
    let lab = Lab::new();
    lab.run(&["remember", "Sign every commit"]);
    let told = lab
        .session()
        .fire(Event::SubagentStart, json!({"agent_id": "child"}));
    assert_has(&told.context, &["Sign every commit"]);
}

#[test]
fn rules_notes_and_their_state_travel_in_an_export() {
    let (old, new) = (Lab::new(), Lab::new());
    old.session().turn(
        "no, we don't mock the db here",
        "Memory rule: \"we don't mock the db here\"\nMemory note: Tests share one database.",
    );
    old.run(&["remember", "Sign every commit"]);
    old.run(&["rules", "retire", &id_of(&old, "Sign every commit")]);
    let export = new.root.join("export.jsonl");
    write(&export, &old.run(&["export", "--all-projects"]));
    new.run(&["import", export.to_str().unwrap()]);
    assert_eq!(new.json(&["rules", "--all"]).as_array().unwrap().len(), 3);
    assert_eq!(new.run(&["rules", "--all"]), old.run(&["rules", "--all"]));
}
