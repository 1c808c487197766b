//! Never in the way, nothing lost: bad input, a broken memory CLI and a broken store.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use base::home::Entry;

use crate::support::*;

/// The default deadline, for tests in which a hook has to give up.
fn impatient() -> Lab {
    let lab = Lab::new();
    fs::remove_file(&lab.home.config).unwrap();
    lab
}

#[test]
fn bad_input_exits_0_with_a_reason() {
    let lab = Lab::new();
    let deep = "[".repeat(100_000);
    for event in Event::MAIN {
        for input in ["", "{\"prompt\": \"cut", "[1]", "null", "\0\0", &deep] {
            let told = lab.hook(event, input);
            assert_has(&told.stderr, &["not a JSON object"]);
        }
        let wrong_types = r#"{"prompt": 5, "cwd": [], "session_id": {}, "last_assistant_message": true, "tool_input": 1}"#;
        Told::checked(
            event,
            feed(
                lab.hook_command(event).args(["--help", "stray"]),
                wrong_types.as_bytes(),
            ),
        );
    }
    assert_eq!(lab.texts(), [] as [&str; 0]);
}

#[test]
fn damaged_and_huge_text_is_still_captured() {
    let lab = Lab::new();
    lab.hook(
        Event::UserPromptSubmit,
        b"\xef\xbb\xbf{\"prompt\": \"bom \xff byte \\ud83d half\"}",
    );
    let nested = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    lab.hook(
        Event::UserPromptSubmit,
        format!(
            r#"{{"future": {nested}, "prompt": "head {} tail"}}"#,
            "word ".repeat(2_000_000)
        ),
    );
    let texts = lab.texts();
    assert_eq!(texts[0].replace('\u{fffd}', ""), "bom  byte  half");
    assert!(
        texts[1].starts_with("head ")
            && texts[1].ends_with(" tail")
            && texts[1].contains("[… cut …]")
            && texts[1].len() < 33_000
    );
}

#[test]
fn input_past_the_limit_is_drained_and_refused() {
    let lab = Lab::new();
    let mut hook = lab
        .hook_command(Event::Stop)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    hook.stdin
        .take()
        .unwrap()
        .write_all(&vec![b' '; 66 << 20])
        .expect("the hook reads all of its input");
    assert_has(
        &Told::checked(Event::Stop, hook.wait_with_output().unwrap()).stderr,
        &["larger than 64 MB"],
    );
}

#[test]
fn stdin_that_never_closes_and_a_closed_stdout_hold_nothing_up() {
    let lab = impatient();
    lab.run(&["remember", "Use pnpm"]);
    for event in Event::ALL {
        let (stdin, mut writer) = std::io::pipe().unwrap();
        writer
            .write_all(br#"{"prompt": "whole", "session_id": "s"}"#)
            .unwrap();
        let closed = || std::io::pipe().unwrap().1;
        assert_eq!(
            lab.hook_command(event)
                .stdin(stdin)
                .stdout(closed())
                .stderr(closed())
                .status()
                .unwrap()
                .code(),
            Some(0)
        );
    }
    assert!(lab.texts().contains(&"whole".to_owned()));
}

#[cfg(unix)]
#[test]
fn a_missing_crashing_or_babbling_memory_cli_loses_no_turn() {
    let mut lab = Lab::new();
    let real = lab.bin.clone();
    lab.relocate("bin");
    let cli = lab.bin.join("hooks-codex");
    for body in [
        "kill -SEGV $$",
        "echo '{\"continue\": false}'; exit 2",
        "[ $1 = ingest ] || yes",
        "",
    ] {
        if body.is_empty() {
            fs::remove_file(&cli).unwrap()
        } else {
            script(&cli, body)
        }
        let mut session = lab.session();
        let told = session.fire(Event::SessionStart, json!({}));
        assert_has(&told.stderr, &["hooks-codex-session-start: "]);
        assert_eq!(
            (told.context, session.ask("asked")),
            (String::new(), String::new())
        );
        session.answer("answered");
    }
    lab.bin = real;
    assert_eq!(lab.texts(), ["asked", "answered"].repeat(4));
}

#[cfg(unix)]
#[test]
fn a_hung_child_is_killed_with_its_group_and_ingest_holds_none_of_codexs_pipes() {
    use std::io::Read;

    let mut lab = Lab::new();
    write(&lab.home.config, "deadline_ms = 2000");
    lab.relocate("bin");
    let fifo = lab.root.join("alive");
    succeeded(
        std::process::Command::new("mkfifo")
            .arg(&fifo)
            .output()
            .unwrap(),
    );
    script(
        &lab.bin.join("hooks-codex"),
        &format!("sleep 100 > {} &\nwait", fifo.display()),
    );
    std::thread::scope(|scope| {
        // The pipe closes only when the grandchild is dead.
        let watcher = scope.spawn(|| fs::File::open(&fifo).unwrap().read_to_end(&mut Vec::new()));
        let told = lab.hook(
            Event::UserPromptSubmit,
            json!({"prompt": "long ".repeat(50_000)}).to_string(),
        );
        assert_has(&told.stderr, &["did not answer in time"]);
        eventually("the grandchild is dead", || watcher.is_finished());
    });
    // Stop returns, with its pipes closed, while this ingest still waits to be let go.
    script(
        &lab.bin.join("hooks-codex"),
        &format!("cat {}", fifo.display()),
    );
    lab.hook(Event::Stop, r#"{"response": "done"}"#);
    fs::write(&fifo, "").unwrap();
}

#[test]
fn a_locked_store_holds_no_hook_up_and_everything_arrives_afterwards() {
    let lab = impatient();
    lab.run(&["remember", "Use pnpm"]);
    let lock = lab.database();
    lock.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        .unwrap();
    let mut session = lab.session();
    for turn in ["one", "two"] {
        session.start("startup");
        session.ask(turn);
        session.answer("stored later");
    }
    drop(lock);
    // The ingest that waited finishes by itself.
    lab.settle();
    assert_eq!(
        lab.texts(),
        ["Use pnpm", "one", "stored later", "two", "stored later"]
    );
}

#[test]
fn a_corrupt_store_is_named_once_a_day_and_repair_brings_everything_back() {
    let lab = Lab::new();
    lab.session()
        .turn("Before the damage", "Stored.")
        .turn("Forget me", "ok");
    lab.run(&["forget", "--matching", "forget me", "--yes"]);
    fs::write(&lab.home.store_files()[0], "not a database ".repeat(999)).unwrap();
    let mut session = lab.session();
    let told = session.fire(Event::SessionStart, json!({}));
    assert_has(&told.notice, &["damaged", "hooks-codex repair"]);
    assert_eq!(told.context, "");
    assert_eq!(session.fire(Event::SessionStart, json!({})).notice, "");
    lab.hook(
        Event::UserPromptSubmit,
        r#"{"prompt": "During the damage"}"#,
    );
    assert_has(&lab.run(&["status"]), &["damaged"]);
    assert_has(&lab.refused(&["verify"]), &["damaged"]);

    assert_has(&lab.run(&["repair"]), &["set-aside"]);
    assert_eq!(
        lab.texts(),
        ["Before the damage", "Stored.", "ok", "During the damage"]
    );
    assert_eq!(lab.json(&["status"])["problems"], json!([]));
    assert_has(&lab.run(&["repair"]), &["sound"]);
}

#[test]
fn repair_salvages_the_frames_around_a_damaged_page() {
    let lab = Lab::new();
    for session in 0..10 {
        let mut thread = lab.history(1);
        (0..50).for_each(|turn| {
            _ = thread.exchange(
                &format!("marker {session}-{turn} {}", "pad ".repeat(50)),
                "Done.",
            )
        });
        thread.flush().unwrap();
    }
    lab.run(&["import"]);
    fs::remove_dir_all(lab.codex_home.join("sessions")).unwrap();
    let store = &lab.home.store_files()[0];
    let mut bytes = fs::read(store).unwrap();
    let page = bytes
        .windows(11)
        .rposition(|window| window == b"marker 4-25")
        .unwrap()
        / 4096
        * 4096;
    bytes[page..page + 4096].fill(0xff);
    fs::write(store, bytes).unwrap();
    lab.run(&["repair"]);
    assert!(
        (900..1000).contains(&lab.texts().len()),
        "{}",
        lab.texts().len()
    );
    assert_has(&lab.found(&["search", "marker 9-49"])[0], &["marker 9-49"]);
}

#[test]
fn damage_within_a_value_is_repaired_too() {
    let lab = Lab::new();
    lab.session().turn("Add CSV export", "It is added.");
    lab.settle();
    lab.database()
        .execute("UPDATE sessions SET work = 'garbled'", [])
        .unwrap();
    assert_has(&lab.refused(&["log"]), &["hooks-codex repair"]);
    lab.run(&["repair"]);
    assert_has(&lab.brief(), &["Add CSV export", "It is added."]);
}

#[test]
fn a_garbled_wal_loses_nothing() {
    let lab = Lab::new();
    lab.session().turn("Before", "Stored.");
    lab.home.store_files()[1..]
        .iter()
        .for_each(|path| fs::write(path, "garbage ".repeat(9999)).unwrap());
    assert_has(&lab.brief(), &["Before"]);
    lab.session().turn("After", "Too.");
    assert_eq!(lab.texts(), ["Before", "Stored.", "After", "Too."]);
}

#[test]
fn a_newer_store_is_left_alone_and_capture_goes_on() {
    let lab = Lab::new();
    lab.run(&["remember", "Use pnpm"]);
    let version: i64 = lab
        .database()
        .query_row("PRAGMA user_version", [], |row| row.get(0))
        .unwrap();
    lab.database()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    lab.session().ask("Meanwhile");
    assert_has(
        &lab.session().fire(Event::SessionStart, json!({})).notice,
        &["newer version"],
    );
    assert_has(&lab.refused(&["repair"]), &["newer version"]);
    lab.database()
        .pragma_update(None, "user_version", version)
        .unwrap();
    assert_eq!(lab.texts(), ["Use pnpm", "Meanwhile"]);
}

#[test]
fn a_turn_that_could_not_be_written_arrives_later_from_the_rollout() {
    let lab = Lab::new();
    write(
        &lab.home.path(Entry::Inbox),
        "a file where the folder should be",
    );
    let mut session = lab.session();
    session.ask("Lost?");
    assert_has(
        &session
            .fire(Event::Stop, json!({"last_assistant_message": "No."}))
            .stderr,
        &["cannot write"],
    );
    session.answer("No.");
    fs::remove_file(lab.home.path(Entry::Inbox)).unwrap();
    session.turn("Next", "Yes.");
    assert_eq!(lab.texts(), ["Lost?", "No.", "Next", "Yes."]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs to mount; see .ci/run"]
fn a_full_or_read_only_disk_still_recalls_and_the_turn_arrives_later() {
    for spoil in ["cat /dev/zero > filler", "mount -o remount,ro ."] {
        let lab = Lab::new();
        lab.run(&["remember", "Use pnpm"]);
        let mut session = lab.session();
        session.thread.start_turn().prompt("Lost?").reply("No.");
        for event in [Event::SessionStart, Event::Stop] {
            // The mount ends with the hook, and the data folder is as it was.
            let script = format!(
                "cd \"$HOOKS_CODEX_HOME\" && mount -t tmpfs -o size=1m disk \"$PWD\" && cp -R * \"$PWD\" && cd \"$PWD\"; {spoil}; exec \"$0\""
            );
            let mut hook = lab.command("unshare".as_ref());
            hook.args(["--mount", "sh", "-c", &script])
                .arg(event.program_in(&lab.bin));
            let told = Told::checked(
                event,
                feed(
                    &mut hook,
                    session
                        .thread
                        .event(event, json!({"response": "No."}))
                        .unwrap()
                        .as_bytes(),
                ),
            );
            assert!(
                if event == Event::Stop {
                    told.stderr.contains("cannot")
                } else {
                    told.context.contains("Use pnpm") && told.notice.contains("not saving")
                },
                "{told:?}"
            );
        }
        session.thread.end_turn("No.");
        session.turn("Next", "Yes.");
        assert_eq!(lab.texts(), ["Use pnpm", "Lost?", "No.", "Next", "Yes."]);
    }
}

#[test]
fn a_torn_record_holds_up_no_others() {
    let lab = Lab::new();
    write(
        &lab.home
            .path(Entry::Inbox)
            .join("00000000000000001-torn.json"),
        "{\"version\":1,\"rec",
    );
    lab.session().turn("After it", "Stored.");
    assert_eq!(lab.texts(), ["After it", "Stored."]);
    assert_has(&lab.run(&["status"]), &["damaged record"]);
}

#[test]
fn with_unreadable_settings_nothing_is_captured_and_the_key_is_named() {
    let lab = Lab::new();
    for (settings, named) in [
        ("exlude = []", "exlude"),
        ("\nexclude = [", "line 2"),
        ("redact = [\"(\"]", "redact pattern 1"),
        ("exclude = [\"rel\"]", "absolute"),
    ] {
        write(&lab.home.config, settings);
        assert_has(
            &lab.hook(Event::UserPromptSubmit, r#"{"prompt": "unseen"}"#)
                .stderr,
            &["nothing is captured", named],
        );
        assert_has(&lab.run(&["status"]), &[named]);
    }
    assert_has(
        &lab.session().fire(Event::SessionStart, json!({})).notice,
        &["config.toml"],
    );
    write(
        &lab.home.config,
        "\u{feff}# mended\r\ndeadline_ms = 30000\r\n",
    );
    lab.session().turn("Seen", "Stored.");
    assert_eq!(lab.texts(), ["Seen", "Stored."]);
}

#[test]
fn the_log_stays_small() {
    let lab = Lab::new();
    write(&lab.home.path(Entry::Log), &"an old line\n".repeat(10_000));
    lab.hook(Event::Stop, "{");
    let log = read(&lab.home.path(Entry::Log));
    assert!(log.len() < 64 << 10 && log.contains("not a JSON object"));
}

#[test]
fn at_the_default_deadlines_a_slow_stdin_loses_no_event() {
    let lab = Lab::new();
    write(&lab.home.config, "");
    let mut hook = lab.hook_command(Event::UserPromptSubmit);
    let mut hook = hook.stdin(std::process::Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(700));
    let event = json!({"session_id": "s", "prompt": "Late, but here"}).to_string();
    std::io::Write::write_all(&mut hook.stdin.take().unwrap(), event.as_bytes()).unwrap();
    assert!(hook.wait().unwrap().success());
    assert_eq!(lab.texts(), ["Late, but here"]);
}

#[cfg(unix)]
#[test]
fn at_the_default_deadlines_a_slow_brief_arrives_and_a_missed_one_comes_with_the_prompt() {
    let mut lab = Lab::new();
    write(&lab.home.config, "");
    lab.run(&["remember", "Sign every commit"]);
    let real = lab.bin.join("hooks-codex");
    lab.relocate("bin");
    let slow_by = |seconds: f32| {
        let body = format!("sleep {seconds}; exec {} \"$@\"", real.display());
        script(&lab.bin.join("hooks-codex"), &body);
    };
    slow_by(0.5);
    assert_has(&lab.brief(), &["Sign every commit"]);
    slow_by(30.0);
    let mut session = lab.session();
    assert_eq!(session.start("startup"), "");
    slow_by(0.0);
    assert_has(&session.ask("go on"), &["Sign every commit"]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs root; see .ci/run"]
fn a_user_with_no_home_and_no_entry_gets_a_message_and_no_crash() {
    use std::os::unix::process::CommandExt;

    let mut lab = Lab::new();
    lab.relocate("bin");
    fs::set_permissions(
        &lab.root,
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let mut hook = lab.hook_command(Event::SessionStart);
    let told = Told::checked(
        Event::SessionStart,
        feed(hook.env_clear().uid(54_321), b"{}"),
    );
    assert_has(&told.stderr, &["HOME"]);
}
