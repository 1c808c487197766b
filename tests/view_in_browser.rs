//! What people do on the page, in Chromium.

use crate::support::browser::Browser;
use crate::support::*;

const WIDE: u32 = 1300;
const NARROW: u32 = 400;
const MARKUP: &str = "</script><img src=x onerror=\"document.title='owned'\"><!-- <script>";

/// Sixty sessions, of which the oldest has its finding at the end of a long reply.
fn history() -> Lab {
    let lab = Lab::new();
    let long = format!(
        "{}The upload `retries` twice at the Café.",
        "- Another item.\n".repeat(80)
    );
    lab.history(70)
        .exchange("Look at the uploads", &long)
        .flush()
        .unwrap();
    for days in 1..60 {
        lab.history(days)
            .exchange(&format!("Task {days}"), "We built the rate limit.")
            .flush()
            .unwrap();
    }
    lab.run(&["import"]);
    lab.run(&["remember", "--global", "Answer in British English."]);
    lab
}

#[test]
#[ignore = "needs Chromium; see .ci/run"]
fn a_hit_opens_its_session_with_the_match_in_view_and_a_search_closes_nothing() {
    let lab = history();
    let mut page = Browser::view(&lab, WIDE);
    page.click(".session summary");
    page.fill("#search", "retry");
    page.click(".hit");
    assert_eq!(page.text(".session mark"), "retries");
    assert!(page.is_in_view(".session mark"));
    page.click("#back");
    assert!(page.is_in_view(".hit"));
    page.fill("#search", "something else");
    page.fill("#kind", "plan");
    assert_eq!(
        page.eval("document.querySelectorAll('.session[open]:not([hidden])').length"),
        2
    );
}

#[test]
#[ignore = "needs Chromium; see .ci/run"]
fn the_search_finds_what_the_command_finds_and_can_be_filtered() {
    let lab = history();
    lab.session().turn("Check the db limit rate", "Checked.");
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/feature\n");
    lab.session().turn("Raise the rate limit", "Raised.");
    let mut page = Browser::view(&lab, WIDE);
    for (typed, expected) in [
        ("retrying", "retries"),
        ("CAFE", "Café"),
        ("why did the uploading retry?", "retries"),
        ("british", "global"),
        ("database", "Check the db"),
        ("building", "We built"),
        ("\"limit rate\"", "Check the db"),
    ] {
        assert!(!lab.found(&["search", typed]).is_empty(), "{typed}");
        page.fill("#search", typed);
        assert_has(&page.text(".hit"), &[expected]);
    }
    let mut matches_with = |field: &str, value: &str| {
        page.fill(field, value);
        page.text("#found").to_lowercase()
    };
    assert_eq!(matches_with("#search", "rate limit"), "61 matches");
    assert_eq!(matches_with("#kind", "prompt"), "2 matches");
    assert_eq!(matches_with("#branch", "feature"), "1 match");
    assert_eq!(matches_with("#to", "2001-01-01"), "0 matches");
}

#[test]
#[ignore = "needs Chromium; see .ci/run"]
fn replies_are_rendered_and_expand_and_stored_markup_stays_text() {
    let lab = Lab::new();
    lab.run(&["remember", MARKUP]);
    let mut session = lab.session();
    session.start("startup");
    session.ask(&format!("Paint the \u{202e}shed {MARKUP}"));
    session
        .thread
        .edit("shed.css")
        .command("npm test", 1, "Error: wrong colour");
    let lines = "A line.\n\n".repeat(40);
    session.answer(&format!(
        "**Half** &#x202e;is `done`. {MARKUP}\n\n![x](http://127.0.0.1:1/x.png)\n\n{lines}"
    ));
    let mut page = Browser::view(&lab, WIDE);
    page.click(".session summary");
    page.wait_until("$('.reply') != null");
    page.click(".told summary");
    let card = page.text(".session");
    assert_has(
        &card,
        &[
            "Paint the shed </script><img",
            &session.thread.id,
            "Still fails",
            "rule · SessionStart",
        ],
    );
    assert_lacks(&card, &["\u{202e}"]);
    assert_eq!(page.text(".reply strong"), "Half");
    assert_has(
        page.eval("getComputedStyle($('.reply code')).fontFamily")
            .as_str()
            .unwrap(),
        &["monospace"],
    );
    assert_eq!(
        page.eval("$('img, main a') == null && document.title != 'owned'"),
        true
    );
    let is_cut = "$('.reply .body').scrollHeight > $('.reply .body').clientHeight";
    assert_eq!(page.eval(is_cut), true);
    page.click(".reply .expand");
    assert_eq!(page.eval(is_cut), false);
}

#[test]
#[ignore = "needs Chromium; see .ci/run"]
fn in_a_narrow_window_the_rules_come_first_the_focus_stays_and_the_toast_goes() {
    let lab = history();
    lab.run(&["remember", "Use npm."]);
    lab.run(&["rules", "retire", &lab.first_id(&["rules"])]);
    let mut page = Browser::view(&lab, NARROW);
    assert!(
        page.is_in_view("#rules summary")
            && page.is_in_view("#brief summary")
            && page.is_in_view(".goal")
    );
    assert_eq!(
        page.eval("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
    page.click("#more");
    assert_has(&page.text(":focus"), &["Task 51"]);
    page.fill("#search", "npm");
    page.click(".hit");
    assert_has(&page.text(":focus"), &["Use npm.", "you retired"]);
    page.click(":focus [data-copy]");
    page.wait_until("$('#copied').innerText.includes('rules restore')");
    page.wait_until("$('#copied').innerText == ''");
}
