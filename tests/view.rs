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

#[cfg(unix)]
#[test]
#[ignore = "needs Chromium; see .ci/run"]
fn in_a_browser_the_timeline_is_drawn_and_stored_markup_stays_text() {
    let lab = Lab::new();
    let mut chromium = lab.command(&which::which("chromium").unwrap());
    chromium.env("PATH", std::env::var_os("PATH").unwrap());
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]);
    // SAFETY: the call has no preconditions.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium
        .arg(format!(
            "--user-data-dir={}",
            lab.root.join("browser").display()
        ))
        .arg(page(&lab));
    let dom = succeeded(feed(&mut chromium, b""));
    let timeline = dom
        .split_once("<div id=\"list\">")
        .unwrap()
        .1
        .split_once("<aside>")
        .unwrap()
        .0;
    assert_has(
        timeline,
        &[
            "Paint the shed &lt;/script&gt;&lt;img",
            "shed.css",
            "Still fails: `npm test`",
        ],
    );
    assert_lacks(&dom, &["<img", "<title>owned"]);
}
