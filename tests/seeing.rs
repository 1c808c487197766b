//! The commands that show what memory holds and what it has done.

use std::fs;

use crate::mcp::Client;
use crate::support::*;

#[test]
fn status_gives_the_cost_of_a_session_and_what_was_told() {
    let lab = Lab::new();
    lab.run(&["remember", "Use pnpm."]);
    let mut first = lab.session();
    let mut bytes = first
        .fire(Event::SessionStart, json!({"source": "startup"}))
        .context
        .len();
    first.turn("Pick one", "The invoice numbers come from a sequence.");
    bytes += lab
        .session()
        .ask("Where do invoice numbers originate?")
        .len();
    let status = lab.json(&["status"]);
    assert_eq!(status["tokens_a_session"], bytes.div_ceil(8));
    assert_eq!(status["told"]["rules"]["lines"], 1);
    assert_eq!(status["told"]["recalled for prompts"]["lines"], 1);
    assert_has(
        &lab.run(&["status"]),
        &["tokens a session, in 2 sessions", "rules: 1 line, about"],
    );
}

#[test]
fn why_explains_any_session_and_recall_a_silence_with_the_nearest_misses() {
    let lab = Lab::new();
    lab.run(&["remember", "Use pnpm."]);
    lab.history(3)
        .exchange("Pick one", "The invoice numbers come from a sequence.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let request = "Print the invoice as a PDF with a logo and margins";
    let mut session = lab.session();
    session.start("startup");
    session.turn(request, "Printed.");
    lab.session().turn("Paint the shed", "Painted.");
    let miss = [
        "came near",
        "too few rare words",
        "invoice numbers come from",
    ];
    let explained = lab.run_in(&lab.root, &["why", "--session", &session.thread.id]);
    assert_has(
        &explained,
        &[
            "SessionStart injected",
            "Use pnpm.",
            "injected nothing",
            request,
        ],
    );
    assert_has(&explained, &miss);
    assert_lacks(&explained, &["shed"]);
    assert_has(&lab.refused(&["why", "--session", "ffff"]), &["no session"]);

    assert_eq!(lab.run(&["recall", request]), "");
    assert_has(&lab.remarks(&["recall", request]), &miss);
    assert_has(
        &lab.remarks(&["recall", "ok"]),
        &["does not say what it is about"],
    );
}

#[test]
fn log_answers_what_was_done_lately_on_a_branch_or_anywhere() {
    let lab = Lab::new();
    lab.history(20)
        .exchange("Old work", "Done long ago.")
        .flush()
        .unwrap();
    let header = json!({"git": {"branch": "feature"}});
    let mut on_branch = lab
        .session_with(
            &lab.project,
            Some(base::time::now() - base::time::HOUR),
            header,
        )
        .thread;
    on_branch
        .exchange("Branch work", "Done there.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let other = lab.repository("acme/web", Some("https://example.com/acme/web.git"));
    lab.session_in(&other).turn("Other work", "Done elsewhere.");
    lab.run(&["remember", "Use pnpm."]);
    lab.run(&["remember", "--global", "Be brief."]);
    let goals = |options: &[&str]| -> Vec<Value> {
        let log = lab.json(&[&["log"], options].concat());
        log.as_array()
            .unwrap()
            .iter()
            .map(|session| session["goal"].clone())
            .collect()
    };
    assert_eq!(goals(&[]), ["Branch work", "Old work"]);
    assert_eq!(goals(&["--branch", "main", "-n", "1"]), ["Old work"]);
    assert_eq!(
        goals(&["--since", "yesterday", "--all-projects"]),
        ["Other work", "Branch work"]
    );
    assert_has(
        &lab.run(&["log", "--all-projects"]),
        &["example.com/acme/web"],
    );
}

#[test]
fn a_failure_leaves_the_log_once_a_later_session_has_mended_it() {
    let lab = Lab::new();
    let run_tests = |exit_code, output| {
        let mut session = lab.session();
        session.ask("Work on the shed");
        session
            .thread
            .edit("shed.css")
            .command("npm test", exit_code, output);
        session.answer("That is how it stands.");
        lab.run(&["log"])
    };
    assert_has(&run_tests(1, "Error: wrong colour"), &["fails:"]);
    assert_lacks(&run_tests(0, ""), &["fails:"]);
}

#[test]
fn the_start_of_an_id_is_enough_unless_it_is_shared_or_of_another_project() {
    let lab = Lab::new();
    let frame = |id: &str, project: &str, session: &str| {
        let frame = json!({"id": id, "project": project, "session": session, "kind": "reply",
            "importance": "normal", "created_at": "2026-11-04T10:00:00Z", "text": format!("Text of {session}")});
        format!("{frame}\n")
    };
    let export = lab.root.join("export.jsonl");
    let frames = [
        frame("fedc100000000000", "example.com/acme/api", "aaaa-one"),
        frame("fedc200000000000", "example.com/acme/web", "aaaa-two"),
    ];
    write(&export, &frames.concat());
    lab.run(&["import", export.to_str().unwrap()]);
    assert_has(&lab.run(&["show", "FEDC2"]), &["Text of aaaa-two"]);
    assert_has(&lab.run(&["show", "aaaa-o"]), &["Text of aaaa-one"]);
    assert_has(
        &lab.refused(&["forget", "--yes", "fedc"]),
        &["2 ids start with fedc", "fedc100000000000"],
    );
    assert_has(&lab.refused(&["forget", "--yes", "fe"]), &["at least 4"]);
    let mut client = Client::start(&mut lab.cli(&["mcp"]));
    assert_has(
        &client.call("show", json!({"id": "fedc"})).unwrap(),
        &["Text of aaaa-one"],
    );
    assert!(client.call("show", json!({"id": "fedc2"})).is_err());
    lab.run(&["forget", "--yes", "--session", "aaaa-t"]);
    assert_eq!(lab.texts(), ["Text of aaaa-one"]);
}

#[test]
fn a_hit_names_its_session_and_branch_and_survives_a_slip() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn(
        "Go on with billing",
        "The Stripe webhook checks its signature.",
    );
    let place = format!("in session {} on main", session.thread.id);
    let mut client = Client::start(&mut lab.cli(&["mcp"]));
    for typed in [
        "stripe webhook",
        "stipe webhok",
        "Signatrue",
        "strippe",
        "webhuok",
    ] {
        assert_has(
            &lab.run(&["search", typed]),
            &[&place, "checks its signature"],
        );
        assert_has(
            &client.call("search", json!({"query": typed})).unwrap(),
            &[&place],
        );
    }
    assert_has(
        &lab.remarks(&["search", "stipe", "webhok"]),
        &["Also searched for: stripe webhook"],
    );
    assert_eq!(lab.remarks(&["search", "stripe"]), "");
    assert!(lab.found(&["search", "stoop", "wombat"]).is_empty());
    assert!(lab.found(&["search", "chicke"]).is_empty());
}

#[test]
fn handoff_names_the_work_and_gives_a_digest_where_codex_cannot_resume() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Paint the shed\n$(touch x)");
    session
        .thread
        .edit("shed.css")
        .command("npm test", 1, "Error: wrong colour");
    session.answer("Painted half of it.\n\nStill to do:\n- the door");
    assert_has(&lab.remarks(&["handoff"]), &["on main: Paint the shed"]);
    assert_has(
        &lab.run(&["handoff", &session.thread.id[..30]]),
        &["codex resume"],
    );

    let elsewhere = Lab::new();
    let export = elsewhere.root.join("export.jsonl");
    write(&export, &lab.run(&["export"]));
    elsewhere.run(&["import", export.to_str().unwrap()]);
    fs::remove_file(&session.thread.rollout).unwrap();
    for lab in [&lab, &elsewhere] {
        let digest = lab.run(&["handoff", "shed"]);
        assert_has(
            &digest,
            &[
                "Paint the shed",
                "shed.css",
                "Left to do: \"the door",
                "wrong colour",
            ],
        );
        assert!(
            digest.lines().all(|line| line.starts_with("# ")),
            "{digest}"
        );
        assert_eq!(lab.json(&["handoff"])["command"], Value::Null);
    }
}
