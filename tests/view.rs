//! The page that `view` writes.

use crate::support::*;

const MARKUP: &str = "</script><img src=x onerror=\"document.title='owned'\"><!-- <script>";

fn page(lab: &Lab) -> std::path::PathBuf {
    let mut session = lab.session();
    session.ask(&format!("Paint the shed {MARKUP}"));
    session
        .thread
        .edit("shed.css")
        .command("npm test", 1, "Error: wrong colour");
    session.answer("Painted half of it.");
    lab.run(&["remember", MARKUP]);
    let path = lab.root.join("page.html");
    write(&path, "an older page, readable by all");
    lab.run(&["view", "--output", path.to_str().unwrap()]);
    path
}

#[test]
fn the_page_is_self_contained_owner_only_and_escaped() {
    let lab = Lab::new();
    let path = page(&lab);
    assert_has(
        &read(&path),
        &["default-src 'none'", "Paint the shed", "&lt;img src=x"],
    );
    assert_lacks(&read(&path), &["<img", "http://", "https://"]);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777,
        0o600
    );
}

#[test]
fn each_project_has_its_own_page_and_forget_removes_them_all() {
    let lab = Lab::new();
    let other = lab.repository("acme/web", Some("https://example.com/acme/web.git"));
    lab.session().turn("Paint the shed", "Painted.");
    lab.session_in(&other).turn("Mow the lawn", "Mown.");
    assert!(lab.run(&["view", "-o", "-"]).starts_with("<!DOCTYPE html>"));
    assert!(lab.home.pages().unwrap().is_empty() && !lab.project.join("-").exists());
    for project in ["example.com/acme/api", "example.com/acme/web"] {
        write(&lab.home.page(project), "a page");
    }
    write(
        &lab.home.data.join("hooks-codex-view.html"),
        "the page of the first release",
    );
    assert_eq!(lab.home.pages().unwrap().len(), 3);
    lab.run(&["forget", "--yes", "--matching", "shed"]);
    assert!(lab.home.pages().unwrap().is_empty());
}

#[test]
fn an_empty_page_gives_the_next_step_and_says_that_capture_is_paused() {
    let lab = Lab::new();
    lab.run(&["pause"]);
    assert_has(
        &lab.run(&["view", "-o", "-"]),
        &["hooks-codex import", "Capture is paused"],
    );
}

#[test]
fn a_page_that_cannot_hold_all_sessions_says_that_a_search_is_partial() {
    let lab = Lab::new();
    let frame = |number: usize| {
        let (session, year) = if number == 0 {
            ("old", 2025)
        } else {
            ("new", 2026)
        };
        let frame = json!({"id": format!("{:016x}", number + 1), "project": "example.com/acme/api", "session": session,
            "kind": "edit", "importance": "normal", "created_at": format!("{year}-11-04T10:00:00Z"), "text": "a"});
        format!("{frame}\n")
    };
    let export = lab.root.join("export.jsonl");
    write(&export, &(0..=50_000).map(frame).collect::<String>());
    assert_lacks(&lab.run(&["view", "-o", "-"]), &["is partial"]);
    lab.run(&["import", export.to_str().unwrap()]);
    assert!(
        lab.run(&["view", "-o", "-"])
            .contains("is partial: the page leaves out 1 older session")
    );
}
