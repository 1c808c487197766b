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
    assert_has(&session.ask("Tell me about the kiwi quota"), &["mango"]);
}

#[test]
fn a_long_prompt_recalls_the_passage_that_matches_within_the_budget() {
    let lab = Lab::new();
    let filler = |from: usize| {
        (from..from + 60)
            .map(|n| format!("Step alpha{n} of beta{n} went through. "))
            .collect::<String>()
    };
    for from in [0, 100, 200, 300] {
        lab.session().turn(
            "Report",
            &format!(
                "{}The webhook signature uses the raw body. {}",
                filler(from),
                filler(from + 1000)
            ),
        );
    }
    let told = lab.session().ask(&format!(
        "{}Why does the webhook signature check fail? {}",
        filler(5000),
        filler(6000)
    ));
    assert_has(&told, &["webhook signature uses the raw body"]);
    assert!(
        told.len() <= 1200 && told.matches("\n- [").count() == 3,
        "{told}"
    );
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
        .turn("Tidy up. Always indent yaml manifests with tabs.", "ok")
        .turn("From now on indent yaml manifests with spaces.", "ok");
    let told = lab.session().ask("Indent the yaml manifests");
    assert_has(&told, &["spaces"]);
    assert_lacks(&told, &["tabs"]);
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
    assert_eq!(lab.found(&["search", "cache two months ago"]).len(), 4);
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
