//! What the hooks save, and under which project.

use std::fs;

use crate::support::*;

/// Fires a recorded event whose paths point into the lab.
fn replay(lab: &Lab, event: Event, name: &str) -> Told {
    let escaped = |path: &std::path::Path| json!(path).to_string().trim_matches('"').to_owned();
    let recorded = read(&fixture(&format!("payloads/{name}.json")));
    lab.hook(
        event,
        recorded
            .replace("/home/dev/project", &escaped(&lab.project))
            .replace("/home/dev/.codex", &escaped(&lab.codex_home)),
    )
}

#[test]
fn recorded_events_become_frames_even_without_a_rollout() {
    let lab = Lab::new();
    replay(&lab, Event::UserPromptSubmit, "user-prompt-submit");
    replay(&lab, Event::Stop, "stop");
    replay(
        &lab,
        Event::UserPromptSubmit,
        "user-prompt-submit-image-only",
    );
    replay(&lab, Event::Stop, "stop-null-message");
    replay(
        &lab,
        Event::UserPromptSubmit,
        "user-prompt-submit-steer-first",
    );
    replay(
        &lab,
        Event::UserPromptSubmit,
        "user-prompt-submit-steer-second",
    );
    replay(&lab, Event::PreCompact, "pre-compact-manual");
    replay(&lab, Event::PreCompact, "pre-compact-auto");
    let expected = [
        "first prompt",
        "All done.",
        "five",
        "steer me",
        "Context compacted (manual).",
        "Context compacted (auto).",
    ];
    assert_eq!(lab.texts(), expected);
    let prompt = &lab.frames()[0];
    assert_eq!(
        [&prompt["kind"], &prompt["importance"], &prompt["project"]],
        ["prompt", "temporary", "example.com/acme/api"]
    );
    assert_eq!(prompt["session"], "01a2d732-21b3-7161-958c-53e0f509506f");
}

#[test]
fn every_source_of_session_start_gets_the_brief() {
    let lab = Lab::new();
    lab.run(&["remember", "Use pnpm"]);
    for source in ["startup", "clear", "fork", "compact", "ephemeral"] {
        assert_has(
            &replay(
                &lab,
                Event::SessionStart,
                &format!("session-start-{source}"),
            )
            .context,
            &["Use pnpm"],
        );
    }
    lab.run(&["remember", "Sign commits"]);
    assert_has(
        &replay(&lab, Event::SessionStart, "session-start-resume").context,
        &["Sign commits"],
    );
}

#[test]
fn ephemeral_runs_and_codexs_own_work_are_not_captured() {
    let lab = Lab::new();
    lab.run(&["remember", "--global", "Use pnpm"]);
    for (event, name, reason) in [
        (Event::Stop, "stop-ephemeral", "ephemeral"),
        (
            Event::UserPromptSubmit,
            "user-prompt-submit-subagent",
            "subagent",
        ),
        (
            Event::UserPromptSubmit,
            "user-prompt-submit-review",
            "review",
        ),
        (
            Event::UserPromptSubmit,
            "user-prompt-submit-memory-consolidation",
            "Codex's own",
        ),
        (
            Event::SessionStart,
            "session-start-memory-consolidation",
            "Codex's own",
        ),
    ] {
        let told = replay(&lab, event, name);
        assert_has(&told.stderr, &[reason]);
        assert_eq!(told.context, "");
    }
    assert_eq!(lab.texts(), ["Use pnpm"]);
}

#[test]
fn ordinary_tool_output_writes_nothing() {
    let lab = Lab::new();
    for name in ["shell-success", "shell-failure", "mcp"] {
        assert_eq!(
            replay(&lab, Event::PostToolUse, &format!("post-tool-use-{name}")).context,
            ""
        );
    }
    assert_eq!(tree(&lab.home.data), std::slice::from_ref(&lab.home.config));
}

#[test]
fn a_hand_typed_event_is_captured() {
    let lab = Lab::new();
    lab.hook(Event::UserPromptSubmit, r#"{"prompt": "typed by hand"}"#);
    lab.hook(Event::Stop, r#"{"response": "Fixed the clock."}"#);
    assert_eq!(lab.texts(), ["typed by hand", "Fixed the clock."]);
    assert_eq!(lab.frames()[1]["importance"], "important");
}

#[test]
fn tool_activity_comes_from_the_rollout_without_the_looking_around() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Fix the build");
    for step in 0..2000 {
        session
            .thread
            .command(&format!("rg needle{step} src | head"), 1, "haystack");
    }
    session
        .thread
        .command("hooks-codex search echoed", 1, "error: echoed from memory");
    session
        .thread
        .command(
            "cargo build 2>&1 | tail",
            0,
            "   Compiling api\nerror: linker `cc` not found\n",
        )
        .edit("src/main.rs");
    session.steer("and the docs");
    session.answer("Stopped at the linker.");
    let failure = "cargo build 2>&1 | tail\nerror: linker `cc` not found";
    let edit = std::path::Path::new("src/main.rs").display().to_string();
    assert_eq!(
        lab.texts(),
        [
            "Fix the build",
            failure,
            &edit,
            "and the docs",
            "Stopped at the linker."
        ]
    );
}

#[test]
fn our_own_block_and_search_output_are_not_stored_again() {
    let lab = Lab::new();
    lab.session()
        .turn("Pick a queue", "We decided to use rabbitmq.");
    let (brief, found) = (lab.brief(), lab.run(&["search", "rabbitmq"]));
    let mut session = lab.session();
    session.ask(&format!("What is this?\n{brief}\n{found}"));
    session.run("./dump", 1, &format!("error: {brief}"));
    session.answer(&format!("It says {brief}"));
    assert_eq!(
        lab.found(&["search", "rabbitmq"]),
        ["We decided to use rabbitmq."]
    );
}

#[test]
fn a_subagents_work_counts_and_its_prompts_do_not() {
    let lab = Lab::new();
    let mut parent = lab.session();
    parent.ask("Split the work");
    let header =
        json!({"session_id": parent.thread.id, "source": {"subagent": {"thread_spawn": {}}}});
    let mut child = lab.session_with(&lab.project, None, header).thread;
    child
        .start_turn()
        .prompt("Always use tabs.")
        .edit("child.rs")
        .reply("child done")
        .end_turn("child done")
        .flush()
        .unwrap();
    let item = json!({"type": "SubAgentActivity", "agent_thread_id": child.id});
    let line = json!({"timestamp": jiff::Timestamp::now(), "type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    base::files::append(&parent.thread.rollout, format!("{line}\n").as_bytes()).unwrap();
    parent.answer("Merged.");
    assert_eq!(lab.texts(), ["Split the work", "child.rs", "Merged."]);
}

#[test]
fn projects_of_the_same_name_share_nothing() {
    let lab = Lab::new();
    lab.session().turn(
        "From now on, deploy with helm charts.",
        "We decided on helm charts.",
    );
    for other in [
        lab.repository("other/api", Some("git@example.com:other/api.git")),
        lab.repository("local/api", None),
    ] {
        let mut session = lab.session_in(&other);
        assert_eq!(session.start("startup"), "");
        assert_eq!(session.ask("How do we deploy helm charts?"), "");
        assert_eq!(
            lab.run_in(&other, &["search", "--json", "decided"]).trim(),
            "[]"
        );
    }
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn worktrees_subfolders_and_second_clones_share_memory() {
    let lab = Lab::new();
    let (first, worktree, clone) = (
        lab.root.join("first"),
        lab.root.join("worktree"),
        lab.root.join("clone"),
    );
    lab.git(&lab.root, &["init", "first"]);
    lab.git(&first, &["commit", "--allow-empty", "-m", "start"]);
    lab.git(&first, &["worktree", "add", "../worktree"]);
    lab.git(&lab.root, &["clone", "first", "clone"]);
    fs::create_dir(first.join("sub")).unwrap();
    lab.run_in(&first, &["remember", "Use pnpm"]);
    for folder in [first.join("sub"), worktree, clone] {
        assert_has(&lab.session_in(&folder).start("startup"), &["Use pnpm"]);
    }
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn adding_a_remote_keeps_memory_and_a_new_clone_at_the_path_inherits_none() {
    let lab = Lab::new();
    for name in ["kept", "replaced", "upstream"] {
        lab.git(&lab.root, &["init", name]);
        lab.git(
            &lab.root.join(name),
            &["commit", "--allow-empty", "-m", "start"],
        );
    }
    let (kept, replaced) = (lab.root.join("kept"), lab.root.join("replaced"));
    lab.session_in(&kept).turn("Always use pnpm.", "ok");
    lab.session_in(&replaced).turn("Always use yarn.", "ok");

    lab.git(
        &kept,
        &["remote", "add", "origin", "https://example.com/acme/kept"],
    );
    assert_has(
        &lab.session_in(&kept).start("startup"),
        &["Always use pnpm."],
    );
    assert_eq!(
        lab.frames()
            .iter()
            .filter(|frame| frame["project"] == "example.com/acme/kept")
            .count(),
        2
    );

    lab.git(&lab.root, &["clone", "upstream", "fresh"]);
    fs::remove_dir_all(&replaced).unwrap();
    fs::rename(lab.root.join("fresh"), &replaced).unwrap();
    lab.git(
        &replaced,
        &[
            "remote",
            "set-url",
            "origin",
            "https://example.com/other/replaced",
        ],
    );
    assert_eq!(lab.session_in(&replaced).start("startup"), "");
}

#[test]
fn cleanup_drops_only_old_chatter_and_duplicates_unless_a_retention_is_set() {
    let lab = Lab::new();
    let mut old = lab.history(100);
    old.exchange("Always use pnpm.", "ok")
        .exchange("Port the parser", "Ported.")
        .exchange("Port the parser", "thanks")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    lab.session().turn("go on", "ok").compact();
    let recent = ["go on", "ok", "Context compacted (auto)."];
    assert_eq!(
        lab.texts(),
        [
            &["Always use pnpm.", "Ported.", "Port the parser"][..],
            &recent
        ]
        .concat()
    );

    lab.configure("retention_days = 60");
    lab.database()
        .execute("UPDATE sessions SET tidied = 1", [])
        .unwrap();
    lab.session().compact();
    assert_eq!(
        lab.texts(),
        [&["Always use pnpm."][..], &recent, &recent[2..]].concat()
    );
}
