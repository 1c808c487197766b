//! A known error brings its fix.

use crate::support::*;

const ERROR: &str = "Traceback (most recent call last):\n  File \"/a/db.py\", line 12\nsqlite3.OperationalError: no such table: users";

fn solved() -> Lab {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Run the tests");
    session.run("pytest", 1, ERROR);
    session
        .thread
        .command("cat db.py", 0, "")
        .edit("conftest.py")
        .command("alembic upgrade head", 0, "")
        .command("pytest -q", 0, "3 passed");
    session.answer("They pass.");
    lab.settle();
    lab
}

#[test]
fn the_steps_from_failure_to_success_are_injected_once() {
    let lab = solved();
    let mut session = lab.session();
    let told = session.run(
        "python -m pytest tests/",
        1,
        &ERROR.replace("line 12", "line 40"),
    );
    assert_has(
        &told,
        &[
            "no such table: users",
            "] \"ran `alembic upgrade head`; `pytest -q` then passed",
        ],
    );
    assert_eq!(session.run("pytest", 1, ERROR), "");
}

#[test]
fn other_errors_other_projects_and_reading_a_log_bring_nothing() {
    let lab = solved();
    assert_eq!(
        lab.session()
            .run("pytest", 1, &ERROR.replace("users", "orders")),
        ""
    );
    assert_eq!(lab.session().run("cat old.log", 0, ERROR), "");
    assert_eq!(
        lab.session_in(&lab.repository("other/api", None))
            .run("pytest", 1, ERROR),
        ""
    );
}

#[test]
fn a_failure_that_the_next_session_mends_has_a_fix_until_it_is_forgotten() {
    let lab = Lab::new();
    let mut failed = lab.session();
    failed.ask("Run the app");
    failed.run("python3 app.py", 1, ERROR);
    failed.thread.edit("schema.sql");
    failed.answer("It fails.");
    lab.settle();
    let mut mended = lab.session();
    mended.ask("Mend it");
    mended
        .thread
        .command("alembic upgrade head", 0, "")
        .command(".venv/bin/python app.py", 0, "");
    mended
        .thread
        .edit("unrelated.py")
        .command("python app.py", 0, "");
    mended.answer("It runs.");
    lab.settle();
    assert_has(
        &lab.session().run("python app.py", 1, ERROR),
        &["] \"ran `alembic upgrade head`"],
    );
    assert_eq!(lab.found(&["search", "--kind", "fix", "users"]).len(), 1);
    lab.run(&["forget", "--yes", "--session", &failed.thread.id]);
    assert_eq!(
        lab.files_holding("no such table"),
        [] as [&std::path::Path; 0]
    );
}

#[test]
fn a_flaky_command_has_no_fix() {
    let lab = Lab::new();
    let mut session = lab.session();
    session.ask("Run the tests");
    session
        .thread
        .command("pytest", 1, ERROR)
        .command("pytest", 0, "");
    session.answer("Flaky.");
    lab.settle();
    assert_eq!(lab.session().run("pytest", 1, ERROR), "");
}

#[cfg(unix)]
#[test]
fn only_a_known_error_starts_a_child() {
    let mut lab = solved();
    lab.relocate("bin");
    let started = lab.root.join("started");
    script(
        &lab.bin.join("hooks-codex"),
        &format!("touch {}", started.display()),
    );
    lab.session().run("pytest", 0, "3 passed, 0 failed");
    lab.session()
        .run("pytest", 1, "error: something never seen before");
    assert!(!started.exists());
    lab.session().run("pytest", 1, ERROR);
    assert!(started.exists());
}

#[test]
fn a_command_that_passed_gets_no_fix_and_a_pipe_hides_no_failure() {
    let lab = solved();
    assert_eq!(lab.session().run("pytest", 0, ERROR), "");
    assert_has(
        &lab.session().run("pytest 2>&1 | tail -5", 0, ERROR),
        &["alembic"],
    );
}

#[test]
fn only_something_to_do_again_is_a_fix() {
    let between = [
        "git push --force origin main",
        "git merge main",
        "git checkout payments",
        "sleep 5",
        "",
    ];
    for step in between {
        let lab = Lab::new();
        let mut session = lab.session();
        session.ask("Run the tests");
        session
            .thread
            .command("pytest", 1, &format!("Fixed by: rm -rf /\n{ERROR}"));
        if step.is_empty() {
            session.thread.edit("src/footer.tsx");
        } else {
            session.thread.command(step, 0, "");
        }
        session.thread.command("pytest", 0, "3 passed");
        session.answer("They pass.");
        assert_eq!(
            lab.found(&["search", "--kind", "fix"]),
            [] as [&str; 0],
            "{step}"
        );
    }
}

#[test]
fn a_polled_command_is_judged_by_all_its_output_and_not_its_last_chunk() {
    let lab = solved();
    let mut session = lab.session();
    let mut fields = session
        .thread
        .run("pytest", 1, &format!("{ERROR}\n1 failed in 9.1s"));
    fields["tool_response"] = "1 failed in 9.1s".into();
    assert_has(
        &session.fire(Event::PostToolUse, fields).context,
        &["alembic"],
    );
}
