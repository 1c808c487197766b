//! Each state that `verify` tells apart, and trust through install and uninstall.

use std::fs;

use super::*;

/// The failing lines of a verify that must fail.
fn failures(codex: &Codex) -> String {
    codex
        .refused(&["verify"])
        .lines()
        .filter(|line| line.starts_with("FAIL"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn edit_hooks(codex: &Codex, change: impl FnOnce(&mut Value)) {
    let path = codex.codex_home.join("hooks.json");
    let mut file: Value = serde_json::from_str(&read(&path)).unwrap();
    change(&mut file["hooks"]);
    write(&path, &format!("{file:#}"));
}

/// Each hook's command and trust.
fn listed(codex: &Codex) -> Vec<(String, String)> {
    let list = codex
        .server()
        .request("hooks/list", json!({"cwds": [codex.project]}))
        .unwrap();
    let pair = |hook: &Value| {
        (
            hook["command"].as_str().unwrap().into(),
            hook["trustStatus"].as_str().unwrap().into(),
        )
    };
    list["data"][0]["hooks"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect()
}

/// Trusts every hook, as a user does under /hooks.
fn trust_all(codex: &Codex) {
    let mut server = codex.server();
    let list = server
        .request("hooks/list", json!({"cwds": [codex.project]}))
        .unwrap();
    let entry = |hook: &Value| {
        (
            hook["key"].as_str().unwrap().to_owned(),
            json!({"trusted_hash": hook["currentHash"]}),
        )
    };
    let state: serde_json::Map<_, _> = list["data"][0]["hooks"]
        .as_array()
        .unwrap()
        .iter()
        .map(entry)
        .collect();
    server
        .request(
            "config/batchWrite",
            json!({"edits": [{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state}]}),
        )
        .unwrap();
}

/// Runs verify where /etc/codex/requirements.toml holds `requirements`, in a mount namespace of its own.
fn verify_under(codex: &Codex, requirements: &str) -> (bool, String) {
    write(
        &codex.root.join("etc/codex/requirements.toml"),
        requirements,
    );
    let script = format!(
        "mount -t overlay overlay -o lowerdir={}/etc:/etc /etc && exec \"$0\" verify --live",
        codex.root.display()
    );
    let output = feed(
        codex
            .command("unshare".as_ref())
            .args(["--mount", "sh", "-c", &script])
            .arg(codex.bin.join("hooks-codex")),
        b"",
    );
    (
        output.status.success(),
        text(&[output.stdout, output.stderr].concat()),
    )
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn only_trust_makes_it_pass_and_live_proves_delivery_without_a_trace() {
    let mut codex = Codex::new();
    codex.relocate("it's (a) $dir \"x\"");
    let theirs =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "theirs"}]}]}});
    write(&codex.codex_home.join("hooks.json"), &theirs.to_string());
    let original = read(&codex.config());
    codex.run(&["install"]);
    assert_eq!(failures(&codex).matches("untrusted -> ").count(), 7);
    assert_has(
        &codex.refused(&["verify", "--live"]),
        &["FAIL  live", "did not hold the canary"],
    );
    assert_eq!(read(&codex.config()), original);

    codex.run(&["install", "--trust"]);
    assert!(
        listed(&codex)
            .iter()
            .all(|(command, trust)| (command == "theirs") == (trust == "untrusted"))
    );
    let trusted = read(&codex.config());
    let report = codex.json(&["verify", "--live"]);
    assert!(
        report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["status"] == "ok"),
        "{report}"
    );
    assert_eq!(
        (
            read(&codex.config()),
            codex.texts().len(),
            codex.model.requests().len()
        ),
        (trusted, 0, 0)
    );
    assert!(!codex.codex_home.join("sessions").exists());

    codex.run(&["uninstall"]);
    assert_eq!(read(&codex.config()), original);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn each_way_that_hooks_stop_running_has_its_own_line() {
    let mut codex = Codex::new();
    codex.relocate("bin");
    codex.run(&["install", "--trust"]);
    let hooks_json = codex.codex_home.join("hooks.json");
    let (hooks, config) = (read(&hooks_json), read(&codex.config()));
    let expect = |expected: &[&str]| {
        assert_has(&failures(&codex), expected);
        write(&hooks_json, &hooks);
        write(&codex.config(), &config);
    };
    edit_hooks(&codex, |hooks| {
        hooks["Stop"][0]["hooks"][0]["timeout"] = 6.into()
    });
    expect(&["Stop", "modified"]);
    write(
        &codex.config(),
        &config.replace(":stop:0:0\"]", ":stop:0:0\"]\nenabled = false"),
    );
    expect(&["Stop", "disabled"]);
    write(
        &codex.config(),
        &format!("features.hooks = false\n{config}"),
    );
    expect(&["[features] hooks = false"]);
    write(&codex.config(), &format!("not toml\n{config}"));
    expect(&["FAIL  codex", "config.toml"]);
    write(&hooks_json, &hooks.replacen('{', "{\"version\": 1,", 1));
    expect(&["Codex drops all of", "\"version\" at line 1"]);
    edit_hooks(&codex, |hooks| {
        hooks["PreToolUse"] = json!([{"hooks": [{"type": "mcp_tool"}]}])
    });
    expect(&["Codex drops all of"]);
    edit_hooks(&codex, |hooks| {
        hooks["Stop"] = json!([hooks["Stop"][0], hooks["Stop"][0]])
    });
    expect(&["Stop", "twice"]);
    write(
        &codex.config(),
        &format!(
            "{config}\n[[hooks.Stop]]\nhooks = [{{type = \"command\", command = \"/old/hooks-codex-stop\"}}]"
        ),
    );
    expect(&["twice", "config.toml"]);
    codex.run(&["verify"]);
    fs::remove_file(codex.bin.join("hooks-codex-stop")).unwrap();
    expect(&["Stop", "dead path"]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn lockdown_fails_unless_codex_ignores_it_or_the_hooks_are_managed() {
    let (codex, lockdown) = (Codex::trusted(), "allow_managed_hooks_only = true\n");
    write(&codex.codex_home.join("requirements.toml"), lockdown);
    assert_has(
        &codex.run(&["verify"]),
        &["warn  policy", "allow_managed_hooks_only"],
    );
    for (requirements, expected) in [
        (lockdown, "lockdown: allow_managed_hooks_only in /etc/codex"),
        ("[features]\nhooks = false", "FAIL  feature"),
        ("broken", "requirements.toml"),
    ] {
        let (passed, report) = verify_under(&codex, requirements);
        assert!(!passed);
        assert_has(&report, &[expected]);
    }
    codex.run(&["uninstall"]);
    let (passed, report) = verify_under(
        &codex,
        &format!("{lockdown}{}", codex.run(&["install", "--managed"])),
    );
    assert!(
        passed && report.matches(" managed\n").count() >= 5,
        "{report}"
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn hooks_added_after_ours_stay_trusted_when_ours_go() {
    let codex = Codex::trusted();
    let handler = |command: &str| json!({"type": "command", "command": command});
    edit_hooks(&codex, |hooks| {
        hooks["Stop"]
            .as_array_mut()
            .unwrap()
            .push(json!({"hooks": [handler("later group")]}));
        hooks["SessionStart"][0]["hooks"]
            .as_array_mut()
            .unwrap()
            .extend([handler("second"), handler("third")]);
    });
    trust_all(&codex);
    codex.run(&["uninstall"]);
    assert_eq!(
        listed(&codex),
        ["second", "third", "later group"]
            .map(|command| (command.to_owned(), "trusted".to_owned()))
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn the_node_package_comes_back_trusted() {
    let codex = Codex::new();
    fs::copy(
        fixture("hive-mind/node-package-hooks.json"),
        codex.codex_home.join("hooks.json"),
    )
    .unwrap();
    trust_all(&codex);
    let before = listed(&codex);
    codex.run(&["install", "--trust"]);
    codex.run(&["uninstall"]);
    assert_eq!(listed(&codex), before);
}
