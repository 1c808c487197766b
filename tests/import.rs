//! `import` of rollouts and of exports.

use std::fs;

use crate::support::*;

#[test]
fn recorded_rollouts_keep_their_dates_and_their_project_though_the_folder_is_gone() {
    let lab = Lab::new();
    lab.run(&["import", fixture("rollouts").to_str().unwrap()]);
    let frames = lab.frames();
    assert!(
        frames
            .iter()
            .all(|frame| frame["project"] == "example.invalid/acme/demo")
    );
    assert_eq!(
        [&frames[0]["text"], &frames[0]["created_at"]],
        ["first prompt", "2027-01-02T16:18:37.262Z"]
    );
    let prompts: Vec<_> = frames
        .into_iter()
        .filter(|frame| frame["kind"] == "prompt")
        .collect();
    let expected = [
        "first prompt",
        "second prompt",
        "one",
        "two",
        "three",
        "four",
        "five",
        "steer me",
        "six",
        "legacy prompt",
    ];
    assert_eq!(texts(&prompts), expected);
}

#[test]
fn nothing_is_added_twice_after_the_hooks_archiving_or_compression() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn("Seen by the hooks", "And stored.");
    session
        .thread
        .exchange("Missed by the hooks", "But in the rollout.")
        .flush()
        .unwrap();
    assert_eq!(lab.json(&["import"])["frames"], 2);
    assert_eq!(lab.json(&["import"])["frames"], 0);

    session
        .thread
        .exchange("Then archived", "And compressed.")
        .flush()
        .unwrap();
    let rollout = &session.thread.rollout;
    let archived = lab
        .codex_home
        .join("archived_sessions")
        .join(rollout.file_name().unwrap())
        .with_extension("jsonl.zst");
    fs::create_dir(archived.parent().unwrap()).unwrap();
    fs::write(
        &archived,
        zstd::encode_all(read(rollout).as_bytes(), 1).unwrap(),
    )
    .unwrap();
    fs::remove_file(rollout).unwrap();
    assert_eq!(lab.json(&["import"])["frames"], 2);
    assert_eq!(lab.texts().len(), 6);
}

#[test]
fn a_reverted_thread_goes_on_in_a_second_file_of_the_same_session() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn("Before the revert", "First.");
    let header = read(&session.thread.rollout)
        .lines()
        .next()
        .unwrap()
        .to_owned();
    session.thread.rollout = session.thread.rollout.with_file_name(format!(
        "rollout-2027-01-02T00-00-00-{}_second.jsonl",
        session.thread.id
    ));
    write(&session.thread.rollout, &format!("{header}\n"));
    session.turn("After the revert", "Second.");
    assert_eq!(lab.json(&["import"])["frames"], 0);
    assert_eq!(
        (
            lab.texts().len(),
            lab.json(&["log"]).as_array().unwrap().len()
        ),
        (4, 1)
    );
}

#[test]
fn the_summary_says_what_was_skipped_and_why() {
    let lab = Lab::new();
    let mut thread = lab.history(1);
    thread.flush().unwrap();
    base::files::append(&thread.rollout, b"{torn\n").unwrap();
    thread.exchange("Kept", "All the same.").flush().unwrap();
    write(
        &lab.codex_home.join("sessions/other.jsonl"),
        "{\"role\": \"user\"}\n",
    );
    write(
        &lab.codex_home.join("sessions/bad.jsonl.zst"),
        "not compressed",
    );
    assert_has(
        &lab.run(&["import"]),
        &[
            "2 new frames from 3 files",
            "not JSON",
            "neither a rollout nor an export",
            "bad.jsonl.zst",
        ],
    );
    assert_has(
        &lab.refused(&["import", "missing.jsonl"]),
        &["missing.jsonl does not exist"],
    );
    assert_has(
        &lab.refused(&[
            "import",
            lab.codex_home
                .join("sessions/other.jsonl")
                .to_str()
                .unwrap(),
        ]),
        &["neither"],
    );
}

#[test]
fn an_export_imports_as_the_same_frames_also_as_windows_saves_it() {
    let lab = Lab::new();
    lab.run(&["import", fixture("rollouts").to_str().unwrap()]);
    lab.run(&["remember", "--global", "Use pnpm"]);
    let mut session = lab.session();
    session.ask("Never edit dist/. The password is hunter2.");
    session
        .thread
        .command("make", 2, "error: no rule for target")
        .edit("Makefile")
        .command("make", 0, "");
    session.answer("Fixed.");
    let export = lab.run(&["export", "--all-projects"]);
    for saved in [
        export.clone(),
        format!("\u{feff}{}", export.replace('\n', "\r\n\r\n")),
    ] {
        let other = Lab::new();
        write(&other.root.join("memory.jsonl"), &saved);
        other.run(&["import", other.root.join("memory.jsonl").to_str().unwrap()]);
        assert_eq!(other.run(&["export", "--all-projects"]), export);
        assert_eq!(other.brief(), lab.brief());
    }
}
