//! The commands with which people see their memory.

use crate::support::*;

#[test]
fn the_demo_plays_through_the_hooks_and_touches_no_real_memory() {
    let lab = Lab::new();
    let shown = lab.run(&["demo"]);
    let told = shown.split_once("Session 2").unwrap().1;
    assert_has(
        told,
        &[
            "rule; the model added: when writing tests]",
            "note] \"Limits are counted in Redis",
            "still fails",
            "Retry-After",
            "docker compose up",
        ],
    );
    assert_has(&shown, &["Memory saved the rule"]);
    assert_lacks(told, &["hunter2"]);
    assert_eq!(tree(&lab.home.data), std::slice::from_ref(&lab.home.config));
}

#[test]
fn the_readme_shows_what_the_demo_really_prints() {
    let undated = |text: &str| {
        text.replace(|c: char| c.is_ascii_digit(), "0")
            .replace('\\', "/")
    };
    let readme = undated(&read(&fixture("../README.md")));
    let example = readme
        .split_once("<recalled-memory>")
        .unwrap()
        .1
        .split_once('…')
        .unwrap()
        .0;
    let exchange = readme
        .split("```text\n")
        .nth(1)
        .unwrap()
        .split_once("```")
        .unwrap()
        .0;
    assert_has(&undated(&Lab::new().run(&["demo"])), &[exchange, example]);
}

#[test]
fn status_log_show_and_handoff_describe_the_sessions() {
    let lab = Lab::new();
    let (mut first, mut second) = (lab.session(), lab.session());
    first.turn("Tune the garbage collector", "Tuned.");
    let brief = second
        .fire(Event::SessionStart, json!({"source": "startup"}))
        .context;
    second.ask("Paint the shed");
    second
        .thread
        .edit("shed.css")
        .command("npm test", 1, "Error: wrong colour")
        .flush()
        .unwrap();
    lab.run(&["remember", "Use pnpm"]);

    let status = lab.json(&["status"]);
    assert_eq!(
        [
            &status["frames"],
            &status["rules"],
            &status["injected_bytes"]
        ],
        [6, 1, brief.len()]
    );
    assert_has(
        &lab.run(&["status"]),
        &["example.com/acme/api: 6 frames", "Health    ok"],
    );
    let log = lab.json(&["log"]);
    assert_eq!(
        [&log[0]["goal"], &log[0]["files"][0], &log[1]["outcome"]],
        ["Paint the shed", "shed.css", "Tuned."]
    );
    assert_has(&lab.run(&["log"]), &["unfinished", "wrong colour"]);

    let frame = &lab.json(&["search", "garbage"])[0];
    assert_eq!(lab.json(&["show", frame["id"].as_str().unwrap()]), *frame);
    assert_has(
        &lab.run_in(&lab.root, &["show", &first.thread.id]),
        &["garbage collector", "Tuned."],
    );
    assert_has(&lab.refused(&["show", "nonsense"]), &["no frame"]);
    assert_eq!(
        lab.run(&["handoff"]),
        format!("codex resume {}\n", second.thread.id)
    );
    assert_eq!(
        lab.run(&["handoff", "garbage"]),
        format!("codex resume {}\n", first.thread.id)
    );
}

#[test]
fn why_gives_the_matched_terms_or_the_reason_for_silence() {
    let lab = Lab::new();
    lab.session()
        .turn("Pick one", "The invoice numbers come from a sequence.");
    let mut session = lab.session();
    session.ask("Where do invoice numbers originate?");
    assert_has(
        &lab.run(&["why"]),
        &[
            "UserPromptSubmit injected",
            "matched invoice, numbers (score ",
        ],
    );
    session.steer("Are there purple elephants?");
    lab.run(&["recall", "invoice numbers"]);
    assert_has(
        &lab.run(&["why"]),
        &["nothing, because nothing matched", "invoice"],
    );
}

#[test]
fn recall_previews_what_the_hooks_inject() {
    let lab = Lab::new();
    lab.session().turn(
        "Always use pnpm. Pick one.",
        "The invoice numbers come from a sequence.",
    );
    let brief = lab
        .session()
        .fire(Event::SessionStart, json!({"source": "startup"}));
    assert_eq!(lab.run(&["recall"]).trim_end(), brief.context);
    assert_eq!(
        lab.run(&["recall", "invoice numbers?"]).trim_end(),
        lab.session().ask("invoice numbers?")
    );
    assert_eq!(lab.found(&["recall", "unrelated words"]), [] as [&str; 0]);
}

#[test]
fn stored_text_drives_neither_the_terminal_nor_the_markdown() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn(
        "Always use \u{1b}]0;title\u{7} alarm \u{9b}2J\u{202e}.",
        "alarm\r\n```\n# heading",
    );
    for arguments in [
        &["search", "alarm"][..],
        &["log"],
        &["rules"],
        &["recall"],
        &["show", &session.thread.id],
        &["export"],
        &["export", "--format", "markdown"],
    ] {
        let printed = lab.run(arguments);
        assert_has(&printed, &["alarm"]);
        assert_lacks(&printed, &["\u{1b}", "\u{7}", "\u{9b}", "\u{202e}", "\r"]);
    }
    assert_has(
        &lab.run(&["export", "--format", "markdown"]),
        &["````text\nalarm\n```\n# heading\n````"],
    );
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let lab = Lab::new();
    lab.session().turn("Hello", "There.");
    for arguments in [
        &["export"][..],
        &["search", "hello"],
        &["status"],
        &["completions", "bash"],
        &["man"],
    ] {
        let output = lab
            .cli(arguments)
            .stdout(std::io::pipe().unwrap().1)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stderr)),
            (Some(0), String::new())
        );
    }
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let lab = Lab::new();
    assert_has(
        &lab.run(&["completions", "zsh"]),
        &["handoff", "--all-projects"],
    );
    assert_has(&lab.run(&["man"]), &[".TH hooks-codex 1", ".SS forget"]);
}
