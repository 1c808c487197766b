use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::uninstall::restored;

fn groups(folder: &str) -> Vec<Group> {
    entry::groups(&std::path::absolute(folder).unwrap(), 5).unwrap()
}

fn install(text: &str, folder: &str) -> String {
    let mut file = HooksJson::parse(Some(text.as_bytes())).unwrap();
    file.check_shape().unwrap();
    file.merge(&groups(folder)).unwrap();
    file.check_shape().unwrap();
    file.text().to_owned()
}

fn uninstall(text: &str, backup: Option<&str>) -> String {
    let (bytes, _) = restored(
        text.as_bytes(),
        backup.map(str::as_bytes),
        &Displaced::new(),
    )
    .unwrap();
    String::from_utf8(bytes.unwrap_or(b"{}".into())).unwrap()
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// A valid hooks.json, with any white space between its tokens.
fn any_file() -> impl Strategy<Value = String> {
    let handler =
        ("[a-z é\"\\\\{\\]]{1,12}", prop::option::of(0..99u8)).prop_map(|(command, timeout)| {
            let timeout = timeout
                .map(|seconds| format!("~,~\"timeout\"~:~{seconds}"))
                .unwrap_or_default();
            format!(
                r#"{{~"command"~:~{}{timeout}~,~"type":"comm\u0061nd"~,~"x":1.50e1~}}"#,
                json!(command)
            )
        });
    let group = prop::collection::vec(handler, 0..3)
        .prop_map(|handlers| format!(r#"{{~"hooks"~:~[~{}~]~}}"#, handlers.join("~,~")));
    let names = prop::sample::subsequence(
        vec![
            "Stop",
            "SessionStart",
            "PreToolUse",
            "PostToolUse",
            "PreCompact",
            "other",
        ],
        0..=6,
    );
    let events = (
        names.prop_shuffle(),
        prop::collection::vec(prop::collection::vec(group, 0..3), 6),
    )
        .prop_map(|(names, lists)| {
            let events: Vec<_> = names
                .iter()
                .zip(lists)
                .map(|(name, groups)| format!(r#""{name}"~:~[~{}~]"#, groups.join("~,~")))
                .collect();
            format!(r#""hooks"~:~{{~{}~}}"#, events.join("~,~"))
        });
    let spaces = prop::collection::vec(
        prop::sample::select(vec!["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    "]),
        1..9,
    );
    (prop::option::weighted(0.9, events), any::<bool>(), spaces).prop_map(
        |(events, described, spaces)| {
            let members: Vec<_> = events
                .into_iter()
                .chain(described.then(|| r#""description":"mine""#.to_owned()))
                .collect();
            let file = format!("~{{~{}~}}~", members.join("~,~"));
            file.split('~')
                .zip(spaces.iter().cycle())
                .flat_map(|(token, space)| [token, space])
                .collect()
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn install_then_uninstall_gives_the_same_bytes(original in any_file()) {
        let installed = install(&original, "/a");
        prop_assert_eq!(&install(&installed, "/a"), &installed);
        let moved = install(&installed, "/b (it's $x)");
        prop_assert_eq!(HooksJson::parse(Some(moved.as_bytes())).unwrap().ours().len(), Event::ALL.len());
        prop_assert_eq!(&uninstall(&installed, Some(&original)), &original);
        prop_assert_eq!(&uninstall(&moved, Some(&original)), &original);
    }

    #[test]
    fn install_only_adds_to_the_text(original in any_file()) {
        let installed = install(&original, "/a");
        let mut rest = installed.chars();
        prop_assert!(original.chars().filter(|c| !c.is_whitespace()).all(|c| rest.any(|kept| kept == c)));
        for (event, groups) in value(&original)["hooks"].as_object().into_iter().flatten() {
            prop_assert!(value(&installed)["hooks"][event].as_array().unwrap().starts_with(groups.as_array().unwrap()));
        }
    }

    #[test]
    fn edits_survive_at_their_positions(original in any_file(), has_backup: bool) {
        let mut edited = value(&install(&original, "/a"));
        let later = json!({"hooks": [{"type": "command", "command": "later"}]});
        edited["hooks"]["Stop"].as_array_mut().unwrap().push(later.clone());
        edited["description"] = "edited".into();
        let left = uninstall(&format!("{edited:#}"), has_backup.then_some(&original));
        prop_assert!(!left.contains("hooks-codex"));
        let position = edited["hooks"]["Stop"].as_array().unwrap().len() - 1;
        prop_assert_eq!(&value(&left)["hooks"]["Stop"][position], &later);
        prop_assert_eq!(&value(&left)["description"], "edited");
        for (event, groups) in value(&original)["hooks"].as_object().into_iter().flatten() {
            let kept = value(&left)["hooks"][event].as_array().cloned().unwrap_or_default();
            prop_assert!(kept.starts_with(groups.as_array().unwrap()));
        }
    }
}

#[test]
fn new_entries_take_the_files_indentation_and_line_ends() {
    let installed = install("{\r\n\t\"hooks\": {}\r\n}\r\n", "/a");
    assert!(
        installed.starts_with(
            "{\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\": ["
        ),
        "{installed}"
    );
    assert_eq!(
        installed.matches('\n').count(),
        installed.matches("\r\n").count()
    );
}

#[test]
fn what_codex_would_drop_is_refused_with_its_position() {
    for (text, expected) in [
        ("{\n  \"hooks\": {},\n}", "line 3 column 1"),
        ("{\n  \"$schema\": 1}", "\"$schema\" at line 2 column 3"),
        ("[]", "must be an object at line 1 column 1"),
        (
            r#"{"hooks": {"Stop": null}}"#,
            "must be an array at line 1 column 20",
        ),
        (
            r#"{"hooks": {"Stop": [], "Stop": []}}"#,
            "twice at line 1 column 24",
        ),
        (
            r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"x","timeout":5.0}]}]}}"#,
            "whole number at line 1 column 71",
        ),
    ] {
        let error = HooksJson::parse(Some(text.as_bytes()))
            .and_then(|file| file.check_shape())
            .unwrap_err();
        assert!(format!("{error:#}").ends_with(expected), "{error:#}");
    }
}
