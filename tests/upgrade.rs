//! What the first release stored opens whole, and what a newer one wrote is left alone.

use std::fs;
use std::path::Path;

use base::home::Entry;

use crate::support::*;

const RULES: [&str; 4] = [
    "Answer in British English",
    "Run the linter before every commit",
    "Never edit the vendor folder.",
    "From now on, use pnpm instead of npm.",
];
const KEPT_OUT: [&str; 5] = [
    "okapi",
    "narwhal",
    "axolotl",
    "sign the release tags",
    "Walnut73quiver",
];

fn copy(from: &str, to: &Path) {
    let from = fixture("release-0.1").join(from);
    for file in tree(&from) {
        let target = to.join(file.strip_prefix(&from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(&file, target).unwrap();
    }
}

/// Gives a lab the data folder and the rollouts of a user of the first release.
pub fn as_released(lab: &Lab) {
    copy("data", &lab.home.data);
    copy("codex/sessions", &lab.codex_home.join("sessions"));
}

/// Every frame of the first release's export is there under its id, but for what was derived.
fn assert_whole(lab: &Lab) {
    let frames = lab.frames();
    for line in read(&fixture("release-0.1/export.jsonl")).lines() {
        let old: Value = serde_json::from_str(line).unwrap();
        let text = old["text"]
            .as_str()
            .unwrap()
            .replace("Walnut73quiver", "[redacted]");
        let is_kept = |frame: &Value| frame["id"] == old["id"] && frame["text"] == text;
        assert!(old["kind"] == "fix" || frames.iter().any(is_kept), "{old}");
    }
}

#[test]
fn a_data_folder_upgrades_with_no_command_and_the_first_session_gets_its_rules() {
    let lab = Lab::new();
    as_released(&lab);
    let brief = lab.brief();
    assert_has(&brief, &RULES);
    assert_whole(&lab);
    assert_eq!(lab.found(&["rules"]), RULES);
    assert_has(
        &lab.run(&["rules", "--all"]),
        &["retired", "Never modify any files."],
    );
    let fixes = lab.found(&["search", "--kind", "fix"]).join("\n");
    assert_has(&fixes, &["docker compose up"]);
    assert_lacks(&fixes, &["--force"]);
    assert_has(
        &lab.texts().join("\n"),
        &["Still in the inbox.", "batches of 500"],
    );
}

#[test]
fn what_was_forgotten_or_paused_stays_out_and_new_redaction_applies() {
    let lab = Lab::new();
    as_released(&lab);
    lab.run(&["import"]);
    let count = lab.texts().len();
    for step in ["upgraded", "repaired"] {
        lab.settle();
        for text in KEPT_OUT {
            let files = lab.files_holding(text);
            assert!(
                files
                    .iter()
                    .all(|file| file.starts_with(lab.home.path(Entry::SetAside))),
                "{step}: {text} in {files:?}"
            );
        }
        assert_eq!(lab.found(&["rules"]), RULES, "{step}");
        assert!(lab.texts().len() <= count, "{step}");
        fs::write(&lab.home.store_files()[0], "damaged ".repeat(999)).unwrap();
        lab.run(&["repair"]);
    }
}

#[test]
fn an_export_and_a_sync_remote_open_whole() {
    let lab = Lab::new();
    lab.run(&[
        "import",
        fixture("release-0.1/export.jsonl").to_str().unwrap(),
    ]);
    assert_whole(&lab);

    let lab = Lab::new();
    let bundle = fixture("release-0.1/sync-remote.bundle");
    lab.git(
        &lab.root,
        &["clone", "--bare", bundle.to_str().unwrap(), "remote.git"],
    );
    let (remote, key) = (lab.root.join("remote.git"), fixture("release-0.1/sync.key"));
    lab.join_sync(&remote, &key, &[]);
    lab.run(&["sync"]);
    assert_whole(&lab);
}

#[cfg(unix)]
#[test]
fn an_install_is_undone_byte_for_byte_unless_a_newer_version_made_it() {
    let lab = Lab::new();
    copy("codex", &lab.codex_home);
    let record = lab.codex_home.join("hooks-codex-install.json");
    let original = read(&record);
    write(
        &record,
        &original.replace("\"version\": 1", "\"version\": 2"),
    );
    assert_has(&lab.refused(&["uninstall"]), &["a newer hooks-codex"]);
    write(&record, &original);
    assert_has(&lab.run(&["uninstall"]), &["byte for byte"]);
    let backup = fixture("release-0.1/codex/hooks.json.hooks-codex-backup");
    assert_eq!(read(&lab.codex_home.join("hooks.json")), read(&backup));
}

#[test]
fn a_newer_record_kind_or_field_is_left_alone() {
    let lab = Lab::new();
    let record = lab
        .home
        .path(Entry::Inbox)
        .join("01799070700900903-1-4d9083ef.json");
    write(&record, r#"{"version": 99, "event": "from the future"}"#);
    let frame = json!({
        "id": "0123456789abcdef", "project": "example.com/acme/api", "session": "s",
        "kind": "hologram", "importance": "normal", "created_at": "2027-01-01T00:00:00Z",
        "text": "Seen from all sides", "depth": 3,
    });
    let export = lab.root.join("export.jsonl");
    write(&export, &frame.to_string());
    lab.run(&["import", export.to_str().unwrap()]);
    let kept = &lab.frames()[0];
    assert_eq!(
        (&kept["kind"], &kept["depth"]),
        (&frame["kind"], &frame["depth"])
    );
    assert_eq!(lab.brief(), "");
    let holders = lab.files_holding("from the future");
    assert!(
        holders.len() == 1 && holders[0].starts_with(lab.home.path(Entry::Inbox)),
        "{holders:?}"
    );
}

#[test]
fn the_upgrade_does_not_apply_the_users_patterns_for_good() {
    let lab = Lab::new();
    as_released(&lab);
    lab.configure("redact = ['[0-9]+']");
    lab.run(&["import"]);
    lab.configure("");
    assert_whole(&lab);
}
