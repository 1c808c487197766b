//! What a session is told when it starts.

use crate::support::*;

#[test]
fn an_empty_memory_has_no_notes() {
    assert_eq!(Lab::new().brief(), "");
}

#[test]
fn it_says_where_the_last_session_left_off_a_moment_ago() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.turn(
        "Move the sessions table to Postgres",
        "I wrote the migration.",
    );
    session.ask("ok, go on");
    session
        .thread
        .command("cargo fmt --check", 1, "error: bad format in db.rs")
        .command("cargo fmt --check", 0, "")
        .edit("db.rs");
    session.thread.command(
        "cargo test db",
        101,
        "running 3 tests\nerror: relation sessions does not exist\n",
    );
    session.answer("The table is still missing.");
    let brief = lab.brief();
    assert_has(
        &brief,
        &[
            r#"goal] "Move the sessions table to Postgres""#,
            r#"outcome] "The table is still missing.""#,
            r#"changed] "db.rs""#,
        ],
    );
    assert_has(
        &brief,
        &[
            "`cargo test db` (exit 101) error: relation sessions does not exist",
            "hooks-codex search",
        ],
    );
    assert_lacks(&brief, &["go on", "cargo fmt"]);
}

#[test]
fn a_session_that_died_without_stop_is_picked_up() {
    let lab = Lab::new();
    let mut died = lab.session();
    died.ask("Upgrade the parser");
    // Its prompt is stored before it dies, so nothing of it is left in the inbox.
    lab.run(&["status"]);
    died.thread
        .edit("parser.rs")
        .command("make check", 2, "fatal: grammar has conflicts")
        .flush()
        .unwrap();
    base::files::append(&died.thread.rollout, br#"{"timestamp":"2027-01-"#).unwrap();
    assert_has(
        &lab.brief(),
        &[
            "Upgrade the parser",
            "unfinished",
            "parser.rs",
            "grammar has conflicts",
        ],
    );
}

#[test]
fn an_interrupted_turn_is_unfinished_even_after_a_quick_question() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Rename the billing module");
    session.thread.interrupt().flush().unwrap();
    lab.session()
        .turn("What does HTTP 418 mean?", "It is a joke status.");
    assert_has(
        &lab.brief(),
        &["HTTP 418", "Rename the billing module", "interrupted"],
    );
}

#[test]
fn the_request_that_led_to_most_work_stays_beside_the_first_and_the_latest() {
    let lab = Lab::new();
    let mut session = lab.session();
    session
        .turn("Take a look around first", "It is a Flask app.")
        .turn("Which cache is there?", "None.");
    session.ask("Move the sessions to Redis");
    session.thread.edit("sessions.py");
    session.answer("Half done.");
    session
        .turn("Make the button blue", "It is blue.")
        .turn("Sort the imports", "Sorted.");
    session.turn(
        "sounds good, carry on with the next step",
        "The header test fails.",
    );
    session.turn("thanks, that is all for today", "Have a good evening.");
    let brief = lab.brief();
    assert_has(
        &brief,
        &[
            "look around",
            "sessions to Redis",
            "latest request] \"Sort",
            "header test",
        ],
    );
    assert_lacks(&brief, &["Which cache", "button", "carry on", "evening"]);
}

#[test]
fn a_session_that_only_goes_on_keeps_the_goal_and_the_failure_until_it_passes() {
    let lab = Lab::new();
    let mut first = lab.session();
    first.ask("Add CSV export");
    first
        .thread
        .edit("export.py")
        .command("pytest tests/csv", 1, "KeyError: 'total'");
    first.answer("Still red.");
    let mut second = lab.session();
    second.ask("Pick up where you left off.");
    second.thread.edit("columns.py");
    second.answer("Added the columns.");
    let expected = [
        "goal] \"Add CSV export",
        "Added the columns",
        "columns.py, export.py",
        "KeyError",
    ];
    assert_has(&lab.brief(), &expected);
    assert_has(&second.compact().start("compact"), &expected);

    let mut third = lab.session();
    third.ask("Run all tests");
    third.thread.command("pytest", 0, "");
    third.answer("Green.");
    assert_has(&lab.brief(), &["Run all tests", "Add CSV export"]);
    assert_lacks(&lab.brief(), &["KeyError"]);
}

#[test]
fn neither_a_question_nor_a_rule_in_between_takes_the_place_of_the_work() {
    for prompts in [
        &["What does HTTP 418 mean?", "continue"][..],
        &["From now on use tabs."],
    ] {
        let lab = Lab::new();
        let mut first = lab.session();
        first.ask("Add CSV export");
        first.thread.edit("export.py");
        first.answer("Half done.");
        for (index, prompt) in prompts.iter().enumerate() {
            let mut session = lab.session();
            session.ask(prompt);
            if index + 1 == prompts.len() {
                session.thread.edit(".editorconfig");
            }
            session.answer("As you wish.");
        }
        assert_has(&lab.brief(), &[".editorconfig", "Add CSV export"]);
    }
}

#[test]
fn another_branchs_work_is_named_as_such_and_its_rules_hold() {
    let lab = Lab::new();
    lab.session().turn("Tidy the readme", "Tidied.");
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/payments\n");
    lab.session()
        .ask("Rewrite the checkout. Never edit vendored code.");
    assert_has(&lab.brief(), &["Rewrite the checkout"]);
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/main\n");
    assert_has(
        &lab.brief(),
        &["Tidy the readme", "Never edit vendored code."],
    );
    assert_has(
        &lab.brief(),
        &["on the branch payments:", "goal on main, answered] \"Tidy"],
    );
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/payments\n");
    assert_lacks(&lab.brief(), &["Tidy the readme"]);
}

#[test]
fn greetings_and_thanks_are_neither_the_goal_nor_the_outcome() {
    let lab = Lab::new();
    lab.session()
        .turn("hi, are you there?", "I am here.")
        .turn("Add CSV export", "It is added.")
        .turn("thanks!", "Glad to help, any time.");
    assert_has(
        &lab.brief(),
        &["goal] \"Add CSV export", "outcome] \"It is added."],
    );
}

#[test]
fn forgetting_a_rule_takes_its_restatements_and_leaves_the_rest_of_the_prompt() {
    let lab = Lab::new();
    lab.session().turn("Always use pnpm.", "ok").turn(
        "Fix the login. From now on use pnpm. Never edit dist/",
        "ok",
    );
    let rules = lab.json(&["rules"]);
    let pnpm = rules
        .as_array()
        .unwrap()
        .iter()
        .find(|rule| rule["text"] == "From now on use pnpm.")
        .unwrap();
    lab.run(&["forget", "--yes", pnpm["id"].as_str().unwrap()]);
    lab.database().execute("DELETE FROM rollouts", []).unwrap();
    lab.run(&["import"]);
    assert_eq!(lab.found(&["rules"]), ["Never edit dist/"]);
    assert_eq!(lab.found(&["search", "login"]).len(), 1);
    assert_eq!(lab.files_holding("pnpm"), [] as [&std::path::Path; 0]);
}

#[test]
fn it_keeps_to_its_budget_and_has_rules_and_work_however_much_there_is() {
    let lab = Lab::new();
    let mut old = lab.history(3);
    for number in 0..200 {
        old.exchange(
            &format!("Never edit module{number} \"by hand\"."),
            &format!("Memory note: We use shard {number} for 订单."),
        );
    }
    old.start_turn()
        .prompt(&"Rebuild the index. ".repeat(500))
        .command("make", 2, &"error: 索引 is broken ".repeat(99))
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let brief = lab.brief();
    assert!(brief.len() <= 2400, "{}", brief.len());
    assert_has(
        &brief,
        &[
            "module199",
            "hooks-codex rules",
            "Rebuild the index",
            "still fails",
            "hooks-codex search",
        ],
    );
    lab.configure("brief_bytes = 700");
    assert!((1..=700).contains(&lab.brief().len()));
}

#[test]
fn after_a_compaction_it_restores_this_session_and_not_a_newer_one() {
    let lab = Lab::new();
    lab.run(&["remember", "Sign every commit"]);
    let mut session = lab.session();
    session.start("startup");
    session
        .turn("Port the scheduler to Rust", "Started.")
        .turn("Keep the public API as it is.", "Will do.");
    session.ask("continue");
    session.thread.edit("sched.rs").command(
        "cargo check",
        101,
        "error[E0382]: borrow of moved value: `job`",
    );
    lab.session().turn("Draft the newsletter", "Drafted.");
    let brief = session.compact().start("compact");
    assert_has(
        &brief,
        &[
            "Sign every commit",
            "Port the scheduler",
            "Keep the public API",
            "sched.rs",
            "E0382",
        ],
    );
    assert_lacks(&brief, &["newsletter"]);
}

#[test]
fn a_resume_after_a_compaction_restores_the_session_once() {
    let lab = Lab::new();
    let mut session = lab.session();
    session
        .turn("Port the scheduler to Rust", "Started.")
        .compact();
    assert_has(&session.start("resume"), &["Port the scheduler"]);
    assert_eq!(session.start("resume"), "");
}

#[test]
fn resume_and_fork_add_only_what_is_new() {
    let lab = Lab::new();
    lab.session().turn(
        "Always use pnpm. Set up CI.",
        "We decided on two workflows.",
    );
    let mut parent = lab.session();
    assert_has(&parent.start("startup"), &["Always use pnpm."]);
    parent.turn(
        "Never edit dist/. Cache the build.",
        "We chose sccache for the cache.",
    );
    assert_eq!(parent.start("resume"), "");

    lab.run(&["remember", "Sign every commit"]);
    let mut fork = lab.session_with(
        &lab.project,
        None,
        json!({"forked_from_id": parent.thread.id}),
    );
    for told in [fork.start("fork"), parent.start("resume")] {
        assert_has(&told, &["Sign every commit"]);
        assert_lacks(&told, &["pnpm", "dist", "workflows", "sccache"]);
    }
    assert_eq!(fork.ask("Is sccache the build cache?"), "");
}

#[test]
fn what_is_left_to_do_outlasts_a_small_turn_and_another_session() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Add the Stripe webhook");
    session.thread.edit("webhook.ts");
    session.answer("It verifies signatures. I still need to handle refunds.");
    session.ask("no comments pls");
    session.thread.edit("webhook.ts");
    session.answer("Sorry, I removed the comments.");
    lab.session()
        .turn("What does HTTP 418 mean?", "It is a joke status.");
    assert_has(
        &lab.brief(),
        &["left to do] \"I still need to handle refunds."],
    );
}

#[test]
fn a_plan_follows_its_worktree_to_a_new_branch() {
    let lab = Lab::new();
    lab.session()
        .turn("Plan the ledger import", "We read it in batches of 500.");
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/ledger\n");
    assert_has(&lab.brief(), &["on the branch main", "batches of 500"]);
}

#[test]
fn a_choice_or_a_bare_command_is_never_the_goal() {
    for prompt in ["1", "/review", "继续"] {
        let lab = Lab::new();
        lab.session()
            .turn(prompt, "Going on.")
            .turn("Add CSV export", "It is added.");
        assert_has(&lab.brief(), &["goal] \"Add CSV export"]);
    }
}

#[test]
fn forgetting_a_reply_does_not_make_its_turn_unfinished() {
    let lab = Lab::new();
    lab.session().turn("Add CSV export", "It is added.");
    lab.run(&["forget", "--yes", "--matching", "is added"]);
    assert_has(&lab.brief(), &["Add CSV export"]);
    assert_lacks(&lab.brief(), &["unfinished"]);
}

#[test]
fn only_a_check_that_was_red_when_the_work_stopped_still_fails() {
    let error = "error: expected 200 to equal 429";
    let cases: [(&[(&str, i32)], bool); 9] = [
        (&[("pytest tests/a.py", 1)], true),
        (&[("pytest", 1), ("ruff check", 0)], true),
        (&[("pytest", 1), ("pytest tests/a.py", 0)], true),
        (&[("pytest tests/a.py", 1), ("pytest", 0)], false),
        (&[("pytest", 1), ("git commit -m wip", 0)], false),
        (&[("pytset", 127)], false),
        (&[("curl localhost:3000", 7)], false),
        (&[("docker run app:latest", 1)], false),
        (&[("npm run dev", 130)], false),
    ];
    for (commands, still_fails) in cases {
        let lab = Lab::new();
        let mut session = lab.session();
        session.ask("Add the limiter");
        for (command, exit_code) in commands {
            session.thread.command(
                command,
                *exit_code,
                if *exit_code == 0 { "" } else { error },
            );
        }
        session.answer("That is all I could do.");
        assert_eq!(
            lab.brief().contains("still fails"),
            still_fails,
            "{commands:?}"
        );
    }
}

#[test]
fn a_rollout_from_the_future_does_not_pin_where_you_left_off() {
    let lab = Lab::new();
    lab.history(-365)
        .exchange("Visit the future", "Done there.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    lab.session().turn("Add CSV export", "It is added.");
    assert_has(&lab.brief(), &["goal] \"Add CSV export"]);
}

#[test]
fn an_order_that_was_taken_back_and_a_goodbye_are_no_part_of_the_work() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Drop the members table");
    session.thread.interrupt();
    session
        .turn("wait no, finance reads from it", "I left it in place.")
        .turn("thx, gotta run", "See you!");
    assert_has(&lab.brief(), &["outcome] \"I left it in place."]);
    assert_lacks(&lab.brief(), &["Drop the members", "gotta"]);
}
