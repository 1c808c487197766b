//! What a prompt recalls, and what `search` understands.

use crate::support::*;

const DECISION: &str = "We decided on a sliding window in Redis for rate limiting.";

fn small_memory() -> Lab {
    let lab = Lab::new();
    lab.session()
        .turn("How should we throttle logins?", DECISION)
        .turn(
            "Which port does the metrics exporter listen on?",
            "9464, set in the chart.",
        );
    lab
}

#[test]
fn five_frames_are_enough_to_recall_and_to_stay_silent() {
    let lab = small_memory();
    assert_has(
        &lab.session()
            .ask("Add rate limiting to the signup endpoint"),
        &[DECISION],
    );
    for unrelated in [
        "Write a haiku about autumn",
        "ok, go on",
        "Which window manager is best?",
        "Please check the file and run it",
    ] {
        assert_eq!(lab.session().ask(unrelated), "", "{unrelated}");
    }
}

#[test]
fn a_recalled_question_brings_its_answer_and_never_the_prompt_itself() {
    let lab = small_memory();
    assert_has(
        &lab.session().ask("metrics exporter port?"),
        &["Which port does", "9464"],
    );
    let told = small_memory()
        .session()
        .ask("Which port does the metrics exporter listen on?");
    assert_has(&told, &["9464"]);
    assert_lacks(&told, &["Which port"]);
}

#[test]
fn a_frame_is_shown_once_until_the_next_compaction() {
    let lab = small_memory();
    let mut session = lab.session();
    assert_has(&session.ask("Is rate limiting in Redis?"), &[DECISION]);
    assert_eq!(session.steer("Explain the Redis sliding window"), "");
    session.answer("The kiwi quota lives in mango buckets.");
    lab.settle();
    assert_eq!(session.ask("Where is the kiwi quota?"), "");
    session.compact();
    lab.settle();
    assert_has(&session.ask("Is rate limiting in Redis?"), &[DECISION]);
    assert_has(&session.ask("Where is the kiwi quota?"), &["mango"]);
}

#[test]
fn a_long_request_is_told_the_finding_on_the_code_that_it_names() {
    let filler = |from: usize| -> String {
        let sentence = |n| format!("Step alpha{n} of beta{n} went through. ");
        (from..from + 60).map(sentence).collect()
    };
    let finding = "verifyWebhook must get the raw body, because the signature covers it.";
    for (reply, is_told) in [
        (finding, true),
        ("Added verifyWebhook with a signature.", false),
    ] {
        let lab = Lab::new();
        lab.session().turn(
            "Report",
            &format!("Perfect! {}{reply} {}", filler(0), filler(100)),
        );
        let request = "The signature check in verifyWebhook rejects the body.";
        let told = lab
            .session()
            .ask(&format!("{}{request} {}", filler(500), filler(600)));
        assert_eq!(told.contains(reply), is_told, "{told}");
        assert!(told.len() <= 1200 && !told.contains("Perfect"), "{told}");
    }
}

#[test]
fn of_two_conflicting_decisions_the_later_comes_first() {
    let lab = Lab::new();
    lab.history(20)
        .exchange("Pick one", "We decided the job queue backend is Redis.")
        .flush()
        .unwrap();
    lab.history(2)
        .exchange(
            "Think again",
            "After the outage last night we switched to Postgres as the job queue backend, for good.",
        )
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let told = lab.session().ask("What is the job queue backend?");
    assert!(
        told.find("Postgres").unwrap() < told.find("Redis").unwrap(),
        "{told}"
    );
}

#[test]
fn a_one_word_question_recalls_and_a_decision_brings_its_revision() {
    let lab = Lab::new();
    lab.session()
        .turn("How do we deploy?", "With the blue script.")
        .turn("Which database?", "We decided on PostgreSQL for orders.");
    lab.session()
        .turn("Simplify", "We decided to switch orders to SQLite.");
    assert_has(
        &lab.session().ask("how do I deploy this?"),
        &["blue script"],
    );
    let told = lab
        .session()
        .ask("Which database should we use for orders?");
    assert!(
        told.find("SQLite").unwrap() < told.find("PostgreSQL").unwrap(),
        "{told}"
    );
}

#[test]
fn a_question_about_earlier_work_needs_only_one_rare_word() {
    let lab = small_memory();
    assert_has(
        &lab.session().ask("Why did we want Redis in the stack?"),
        &[DECISION],
    );
    assert_eq!(lab.session().ask("Put Redis in the stack"), "");
    assert_eq!(lab.session().ask("Why did we want Kafka in the stack?"), "");
}

#[test]
fn a_reversed_rule_does_not_come_back_through_recall() {
    let lab = Lab::new();
    lab.session()
        .turn("Tidy up. Always use tabs in yaml manifests.", "ok")
        .turn("Never use tabs in yaml manifests.", "ok");
    let told = lab.session().ask("Are there tabs in the yaml manifests?");
    assert_has(&told, &["Never use tabs"]);
    assert_lacks(&told, &["Always"]);
}

#[test]
fn a_question_is_paired_with_the_answer_of_its_own_turn() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Which port does the staging database listen on?");
    session.thread.interrupt();
    session.turn("How many retries do we allow?", "It is 7");
    assert_lacks(&lab.session().ask("staging database port?"), &["It is 7"]);
}

#[test]
fn a_plain_question_gets_its_answer_in_a_small_memory() {
    let lab = small_memory();
    lab.session()
        .turn(
            "jobs get lost on restart",
            "I replaced BullMQ with pg-boss, because Redis loses jobs on a restart.",
        )
        .turn(
            "do the stripe webhook",
            "The Stripe webhook verifies signatures. Refunds are still to do.",
        );
    for (question, answer) in [
        ("why did we drop bullmq", "loses jobs"),
        ("whats left on the stripe webhook", "Refunds"),
    ] {
        assert_has(&lab.session().ask(question), &[answer]);
        let mut talking = lab.session();
        assert_has(
            &talking.turn("Sort the imports", "Sorted.").ask(question),
            &[answer],
        );
    }
}

#[test]
fn chores_and_questions_about_the_conversation_recall_nothing() {
    let lab = Lab::new();
    lab.session()
        .turn(
            "/review the pull request",
            "APPROVE. The pull request is ready to merge.",
        )
        .turn("option 3", "Phase 3 Complete")
        .turn(
            "commit and push",
            "Committed and pushed, so the tests run in CI.",
        );
    let mut session = lab.session();
    session.turn("Sort the imports", "Sorted.");
    for prompt in [
        "/review the pull request",
        "option 3",
        "commit and push",
        "is it ready to merge?",
    ] {
        assert_eq!(session.ask(prompt), "", "{prompt}");
    }
}

#[test]
fn a_fact_comes_with_its_correction_and_the_latest_first() {
    for correction in [
        "3000 clashes w grafana, move it to 4100",
        "grafana hogs 3000, use 4100",
    ] {
        let lab = Lab::new();
        lab.session().turn(
            "Set up the dev server. Put it on port 3000",
            "The dev server runs on port 3000.",
        );
        lab.session().turn(correction, "Done.");
        let told = lab.session().ask("what port does the dev server run on");
        assert!(
            told.find("4100").unwrap() < told.rfind("port 3000").unwrap(),
            "{told}"
        );
    }
}

#[test]
fn another_branch_a_missing_file_and_an_interrupted_order_are_marked() {
    let lab = Lab::new();
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/spike\n");
    let mut session = lab.session();
    session.ask("Add a token parser");
    session.thread.edit("src/tokens.ts");
    session.answer("The token parser lives in src/tokens.ts.");
    session.ask("Drop the audit table from the schema");
    session.thread.interrupt();
    session.turn("no wait, leave that alone", "I left it.");
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/main\n");
    let told = lab.session().ask("Where is the token parser?");
    assert_has(&told, &["on spike, src/tokens.ts no longer exists"]);
    let told = lab.session().ask("Did we drop the audit table?");
    assert_has(
        &told,
        &["interrupted] \"Drop the audit", "leave that alone"],
    );
}

#[test]
fn search_is_not_crowded_by_repeated_commands_or_chatter() {
    let lab = Lab::new();
    let mut session = lab.session();
    let decision =
        "We keep the refunds queue in Postgres, since its writes must share a transaction.";
    session
        .turn("hi", "ok")
        .turn("Pick one", decision)
        .turn("数据库锁超时了", "ok");
    session.ask("Drain it");
    for batch in 0..12 {
        session.thread.command(
            &format!("./scripts/refunds_queue.sh --batch {batch}"),
            0,
            "",
        );
    }
    session.answer("ok");
    assert!(
        lab.found(&["search", "refunds queue"])
            .contains(&decision.to_owned())
    );
    assert!(
        !lab.found(&["search", "today"])
            .iter()
            .any(|text| text == "ok" || text == "hi")
    );
    assert_eq!(lab.found(&["search", "锁"]), ["数据库锁超时了"]);
}

#[test]
fn search_understands_stems_identifiers_accents_and_unspaced_scripts() {
    let lab = Lab::new();
    let cases = [
        ("migrating", "The migrations ran"),
        ("user profile", "call fetchUserProfile"),
        ("parse_http_header", "see parseHttpHeader"),
        ("limiter", "in src/rate_limiter.rs"),
        ("xchacha", "sealed with XChaCha20"),
        ("serializer", "the Serialisers module"),
        ("function arguments", "fn args"),
        ("resume", "the Résumé page"),
        ("缓存", "我们决定使用缓存层"),
        ("認証", "ログインの認証を直した"),
    ];
    let mut thread = lab.history(1);
    cases
        .iter()
        .for_each(|(_, text)| _ = thread.exchange(text, "ok"));
    thread.flush().unwrap();
    lab.run(&["import"]);
    for (query, text) in cases {
        assert_eq!(lab.found(&["search", query]), [text]);
    }
    for syntax in [
        "\"migrations",
        "migrations OR NOT (",
        "migrations*'; DROP TABLE frames; --",
        "text:migrations^",
    ] {
        assert_eq!(lab.found(&["search", syntax]), ["The migrations ran"]);
    }
}

#[test]
fn search_understands_dates_and_filters() {
    let lab = Lab::new();
    lab.history(7)
        .start_turn()
        .prompt("cache warmup then")
        .edit("warm.rs")
        .flush()
        .unwrap();
    lab.history(60)
        .exchange("cache warmup", "The cache is cold.")
        .flush()
        .unwrap();
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/topic\n");
    lab.session().ask("cache now");
    lab.run(&["import"]);
    assert_eq!(
        lab.found(&["search", "cache last week"])[0],
        "cache warmup then"
    );
    for (period, first) in [("today", "cache now"), ("60 days ago", "cache warmup")] {
        let found = lab.found(&["search", &format!("cache {period}"), "--kind", "prompt"]);
        assert_eq!(found[0], first);
    }
    assert_eq!(lab.found(&["search", "today"]), ["cache now"]);
    assert_eq!(
        lab.found(&["search", "cache", "--since", "3 days ago"]),
        ["cache now"]
    );
    assert_eq!(
        lab.found(&["search", "warmup", "--until", "30 days ago"]),
        ["cache warmup"]
    );
    assert_eq!(
        lab.found(&["search", "cache", "--kind", "reply"]),
        ["The cache is cold."]
    );
    assert_eq!(
        lab.found(&["search", "cache", "--branch", "topic"]),
        ["cache now"]
    );
    assert_eq!(
        lab.found(&["search", "cache", "--file", "warm.rs"]),
        ["cache warmup then"]
    );
    assert_eq!(lab.found(&["search", "cache", "--limit", "2"]).len(), 2);
}

#[test]
fn a_long_session_keeps_what_it_holds_when_its_record_is_summed_up() {
    let lab = small_memory();
    lab.run(&["remember", "Use npm."]);
    let mut session = lab.session();
    assert_has(&session.start("startup"), &["Use npm.", "9464"]);
    let record = lab.home.shown("example.com/acme/api", &session.thread.id);
    assert_has(
        &session.ask("Add rate limiting to the signup endpoint"),
        &[DECISION],
    );
    for _ in 0..2 {
        session.ask("ok");
        let silence = format!("{}\n", read(&record).lines().last().unwrap());
        base::files::append(&record, silence.repeat(1_000).as_bytes()).unwrap();
        session.ask("ok");
    }
    // Only the end of the record is needed now.
    let whole = read(&record);
    write(&record, &whole[whole.len() - 10_000..]);
    assert_eq!(session.ask("Add rate limiting to the signup endpoint"), "");
    lab.run(&["rules", "retire", &lab.first_id(&["rules"])]);
    assert_has(&session.ask("ok"), &["retired rule", "Use npm."]);
}

#[test]
fn a_chore_is_no_answer_and_no_request_but_a_subject_with_its_first_word_is_both() {
    let lab = Lab::new();
    lab.session()
        .turn(
            "Look at ticket 12",
            "Push notifications fail because the token has expired.",
        )
        .turn(
            "Push notifications fail on Android too",
            "The cause is the same.",
        )
        .turn("merge notifications", "Merged fix/notifications into main.");
    assert_has(&lab.brief(), &["on Android too"]);
    assert_lacks(&lab.brief(), &["merge notifications"]);
    let told = lab.session().ask("why do notifications fail?");
    assert_has(&told, &["token has expired"]);
    assert_lacks(&told, &["erge"]);
}

#[test]
fn an_item_that_is_left_to_do_is_not_told_as_done() {
    let lab = Lab::new();
    let reply = "Joining the waitlist works.\n\nStill to do:\n- promote on a cancellation\n- send a text message";
    lab.session().turn("Go on with ticket 12", reply);
    let told = lab.session().ask("whats left on the waitlist");
    assert_has(
        &told,
        &[
            "Left to do: promote on a cancellation",
            "Left to do: send a text",
        ],
    );
}
