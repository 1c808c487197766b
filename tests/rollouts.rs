//! What is read from Codex's rollouts, in the shapes of older versions and after they change.

use std::fs;

use crate::support::*;

/// Each frame of a fixture as "speaker kind: text".
fn imported(case: &str) -> Vec<String> {
    let lab = Lab::new();
    lab.run(&[
        "import",
        fixture(&format!("legacy-cases/{case}.jsonl"))
            .to_str()
            .unwrap(),
    ]);
    let line = |frame: &Value| {
        let [speaker, kind, text] =
            ["speaker", "kind", "text"].map(|key| frame[key].as_str().unwrap());
        format!("{speaker} {kind}: {text}")
    };
    lab.frames().iter().map(line).collect()
}

#[test]
fn older_histories_are_read_whole() {
    for (case, expected) in [
        ("1-code-mode", "model failure: cargo test\nerror: boom"),
        ("1-code-mode", "model edit: src/a.rs"),
        ("2-polled-command", "model failure: cargo test\nerror: boom"),
        ("3-plan", "model plan: # Plan\nUse a Pratt parser."),
        ("4-wrapper-after-newline", "person prompt: Fix the header."),
        ("5-directives", "model reply: Pushed the parser fix."),
        ("6-answers", "person answer: Which database?\nSQLite"),
    ] {
        let frames = imported(case);
        assert!(
            frames.iter().any(|frame| frame == expected),
            "{case}: {frames:?}"
        );
    }
    assert_has(
        &imported("7-review-findings").join("\n"),
        &["review: ", "The socket is not closed."],
    );
    assert_has(&imported("8-machine-prompt")[0], &["script prompt: "]);
    assert_eq!(imported("9-review-thread"), [] as [&str; 0]);
}

#[test]
fn a_failure_in_one_folder_is_not_mended_by_a_pass_in_another() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Run the tests");
    for (folder, command, exit_code) in [
        ("api", "make test", 2),
        ("web", "npm install", 0),
        ("web", "make test", 0),
    ] {
        session.thread.item(json!({
            "type": "CommandExecution",
            "command": ["bash", "-lc", command],
            "cwd": lab.project.join(folder),
            "exit_code": exit_code,
            "aggregated_output": if exit_code == 0 { "" } else { "error: no such table: users" },
        }));
    }
    session.answer("That is all.");
    assert_has(&lab.brief(), &["still fails] \"in api: `make test`"]);
    assert_eq!(lab.found(&["search", "--kind", "fix"]), [] as [&str; 0]);
}

#[test]
fn a_rollout_that_is_replaced_by_a_longer_one_is_read_from_its_start() {
    let lab = Lab::new();
    let mut short = lab.history(1);
    short.exchange("one", "two").flush().unwrap();
    lab.run(&["import"]);
    let mut long = lab.history(1);
    long.exchange("three", &"four ".repeat(400))
        .exchange("five", "six")
        .flush()
        .unwrap();
    fs::rename(&long.rollout, &short.rollout).unwrap();
    lab.run(&["import"]);
    assert!(lab.texts().contains(&"three".to_owned()));
}

#[test]
fn an_interrupted_turn_arrives_also_from_an_archived_and_compressed_rollout() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Upgrade the parser");
    lab.run(&["status"]);
    session
        .thread
        .edit("parser.rs")
        .interrupt()
        .flush()
        .unwrap();
    let rollout = &session.thread.rollout;
    let archive = lab.codex_home.join("archived_sessions");
    let archived = archive
        .join(rollout.file_name().unwrap())
        .with_extension("jsonl.zst");
    fs::create_dir(archive).unwrap();
    fs::write(
        archived,
        zstd::encode_all(read(rollout).as_bytes(), 0).unwrap(),
    )
    .unwrap();
    fs::remove_file(rollout).unwrap();
    assert_has(&lab.brief(), &["parser.rs", "interrupted"]);
}

#[test]
fn a_subagents_compaction_does_not_mark_its_parent() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.start("startup");
    session.turn("Port the scheduler to Rust", "Started.");
    session.fire(
        Event::PreCompact,
        json!({"trigger": "auto", "agent_id": "child"}),
    );
    assert_eq!(session.start("resume"), "");
}
