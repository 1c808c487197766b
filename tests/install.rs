//! `install`, `uninstall`, and `verify` where there is no Codex.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

const THEIRS: &str = "{\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"notify\"}]}]}\r\n}";

fn hooks_json(lab: &Lab) -> PathBuf {
    lab.codex_home.join("hooks.json")
}

fn parsed(lab: &Lab) -> Value {
    serde_json::from_str(&read(&hooks_json(lab))).unwrap()
}

fn snapshot(lab: &Lab) -> Vec<(PathBuf, Vec<u8>)> {
    tree(&lab.codex_home)
        .into_iter()
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

#[test]
fn it_creates_the_file_names_the_trust_step_and_leaves_nothing_behind() {
    let lab = Lab::new();
    assert_has(
        &lab.run(&["install", "--dry-run"]),
        &["+++", "hooks-codex-stop"],
    );
    assert_eq!(snapshot(&lab), []);
    assert_has(lab.run(&["install"]).lines().last().unwrap(), &["/hooks"]);
    assert_eq!(parsed(&lab)["hooks"].as_object().unwrap().len(), 7);
    lab.run(&["remember", "Use pnpm"]);
    assert_has(
        &lab.run(&["uninstall"]),
        &["Memory stays", lab.home.data.to_str().unwrap()],
    );
    assert_eq!(snapshot(&lab), []);
    assert_eq!(lab.texts(), ["Use pnpm"]);
}

#[test]
fn a_second_run_changes_nothing_and_another_path_keeps_the_first_backup() {
    let mut lab = Lab::new();
    write(&hooks_json(&lab), THEIRS);
    lab.run(&["install", "--hook-timeout", "9"]);
    let installed = snapshot(&lab);
    lab.run(&["install"]);
    assert_eq!(snapshot(&lab), installed);
    let pointer: Value =
        serde_json::from_str(&read(&lab.codex_home.join("hooks-codex-install.json"))).unwrap();
    assert_eq!(read(pointer["backup"].as_str().unwrap().as_ref()), THEIRS);
    assert!(
        ["original_sha256", "installed_sha256"]
            .iter()
            .all(|key| pointer[key].as_str().unwrap().len() == 64)
    );

    lab.relocate("elsewhere");
    lab.run(&["install"]);
    let stop = &parsed(&lab)["hooks"]["Stop"];
    assert_eq!(
        (
            stop.as_array().unwrap().len(),
            &stop[1]["hooks"][0]["timeout"]
        ),
        (2, &json!(9))
    );
    assert_has(&stop[1].to_string(), &["elsewhere"]);
    lab.run(&["uninstall"]);
    assert_eq!(snapshot(&lab), [(hooks_json(&lab), THEIRS.into())]);
}

#[test]
fn an_empty_file_or_a_bom_is_mended_and_restored() {
    for (original, said) in [
        (" \n".to_owned(), "was empty"),
        (format!("\u{feff}{THEIRS}"), "byte order mark"),
    ] {
        let lab = Lab::new();
        write(&hooks_json(&lab), &original);
        assert_has(&lab.run(&["install"]), &["Mended", said]);
        assert!(parsed(&lab)["hooks"]["PreCompact"].is_array());
        lab.run(&["uninstall"]);
        assert_eq!(read(&hooks_json(&lab)), original);
    }
}

#[test]
fn a_broken_file_is_refused_untouched() {
    let lab = Lab::new();
    write(&hooks_json(&lab), "{\n  // mine\n}");
    let before = snapshot(&lab);
    assert_has(
        &lab.refused(&["install"]),
        &["hooks.json", "line 2 column 3"],
    );
    assert_has(
        &lab.refused(&["install", "--hooks-dir", "nowhere"]),
        &["missing or not executable"],
    );
    assert_eq!(snapshot(&lab), before);
}

#[test]
fn edits_between_two_installs_survive_uninstall() {
    let lab = Lab::new();
    write(&hooks_json(&lab), THEIRS);
    lab.run(&["install"]);
    write(
        &hooks_json(&lab),
        &read(&hooks_json(&lab)).replace("notify", "notify --loud"),
    );
    lab.run(&["install"]);
    lab.run(&["uninstall"]);
    assert_eq!(
        read(&hooks_json(&lab)),
        THEIRS.replace("notify", "notify --loud")
    );
}

#[test]
fn an_entry_that_also_runs_the_users_own_command_is_theirs() {
    let (lab, theirs) = (
        Lab::new(),
        THEIRS.replace("notify", "/bin/hooks-codex-stop && notify"),
    );
    write(&hooks_json(&lab), &theirs);
    lab.run(&["install"]);
    assert_has(&read(&hooks_json(&lab)), &["&& notify"]);
    lab.run(&["uninstall"]);
    assert_eq!(read(&hooks_json(&lab)), theirs);
}

#[test]
fn uninstall_works_with_the_pointer_or_the_backup_missing_or_damaged() {
    for damaged in [
        &["hooks-codex-install.json"][..],
        &["hooks.json.hooks-codex-backup"],
        &["hooks-codex-install.json", "hooks.json.hooks-codex-backup"],
    ] {
        for replacement in [None, Some("{}"), Some("garbage")] {
            let lab = Lab::new();
            write(&hooks_json(&lab), THEIRS);
            lab.run(&["install"]);
            for path in damaged.iter().map(|name| lab.codex_home.join(name)) {
                replacement.map_or_else(
                    || fs::remove_file(&path).unwrap(),
                    |text| write(&path, text),
                );
            }
            lab.run(&["uninstall"]);
            assert_eq!(snapshot(&lab), [(hooks_json(&lab), THEIRS.into())]);
        }
    }
}

#[test]
fn a_kill_at_any_point_is_finished_by_install_or_uninstall() {
    let (lab, mut random) = (Lab::new(), fastrand::Rng::with_seed(1));
    write(&hooks_json(&lab), THEIRS);
    let started = std::time::Instant::now();
    lab.run(&["install"]);
    let (lifetime, installed) = (started.elapsed(), read(&hooks_json(&lab)));
    for round in 0..40 {
        let verb = ["install", "uninstall"][round % 2];
        lab.run(&[["uninstall", "install"][round % 2]]);
        let mut child = lab
            .cli(&[verb])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(lifetime.mul_f64(random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        if random.bool() {
            lab.run(&["install"]);
            assert_eq!(read(&hooks_json(&lab)), installed);
        }
        lab.run(&["uninstall"]);
        assert_eq!(snapshot(&lab), [(hooks_json(&lab), THEIRS.into())]);
    }
}

#[cfg(unix)]
#[test]
fn the_symlink_the_mode_and_a_package_managers_path_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let mut lab = Lab::new();
    let target = lab.root.join("dotfiles/hooks.json");
    write(&target, THEIRS);
    fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("../../dotfiles/hooks.json", hooks_json(&lab)).unwrap();
    lab.relocate("cellar/1.0");
    let stable = lab.root.join("stable");
    fs::create_dir(&stable).unwrap();
    tree(&lab.bin)
        .iter()
        .for_each(|program| symlink(program, stable.join(program.file_name().unwrap())).unwrap());
    lab.bin = stable;
    lab.run(&["install"]);
    assert_has(&read(&target), &["stable/hooks-codex-stop"]);
    lab.run(&["uninstall"]);
    assert!(hooks_json(&lab).is_symlink());
    assert_eq!(
        (
            read(&target).as_str(),
            target.metadata().unwrap().permissions().mode() & 0o777
        ),
        (THEIRS, 0o640)
    );
}

#[test]
fn the_node_packages_groups_are_replaced_in_place_and_brought_back() {
    let (lab, node) = (
        Lab::new(),
        read(&fixture("hive-mind/node-package-hooks.json")),
    );
    write(&hooks_json(&lab), &node);
    assert_has(&lab.run(&["install"]), &["@waggle/hive-mind-hooks-codex"]);
    assert_lacks(&read(&hooks_json(&lab)), &["hive-mind", "startup|"]);
    assert_eq!(parsed(&lab)["hooks"]["Stop"].as_array().unwrap().len(), 1);
    lab.run(&["uninstall"]);
    assert_eq!(read(&hooks_json(&lab)), node);

    lab.run(&["install"]);
    write(&hooks_json(&lab), &parsed(&lab).to_string());
    lab.run(&["uninstall"]);
    assert_eq!(parsed(&lab), serde_json::from_str::<Value>(&node).unwrap());
}

#[test]
fn the_mcp_server_comes_and_goes_without_touching_the_rest_of_the_config() {
    let lab = Lab::new();
    let (config, original) = (
        lab.codex_home.join("config.toml"),
        "# mine\r\nmodel = \"x\"\n\r\n[mcp_servers.other]\r\ncommand = \"y\"",
    );
    write(&config, original);
    lab.run(&["install", "--mcp"]);
    assert_has(
        &read(&config),
        &[original, "[mcp_servers.memory]", "--data-dir"],
    );
    lab.run(&["uninstall"]);
    assert_eq!(read(&config), original);
    write(&config, &original.replace("other", "memory"));
    assert_has(&lab.refused(&["install", "--mcp"]), &["another MCP server"]);
}

#[test]
fn purge_asks_and_deletes_only_our_files() {
    let lab = Lab::new();
    lab.session().turn("Hello", "There.");
    write(&lab.home.data.join("inbox/thesis.json"), "not ours");
    assert_has(
        &lab.refused(&["uninstall", "--purge"]),
        &["memory.db", "nothing was deleted"],
    );
    assert_eq!(lab.texts().len(), 2);
    lab.run(&["uninstall", "--purge", "--yes"]);
    assert_eq!(
        tree(&lab.home.data),
        [lab.home.data.join("inbox/thesis.json")]
    );
}

#[test]
fn install_offers_to_import_history() {
    let lab = Lab::new();
    lab.history(1).exchange("Old", "Work.").flush().unwrap();
    assert_has(
        &lab.run(&["install"]),
        &["1 earlier session", "hooks-codex import"],
    );
}

#[test]
fn without_codex_verify_runs_the_hooks_and_says_what_it_could_not_check() {
    let mut lab = Lab::new();
    assert_has(&lab.refused(&["verify"]), &["not installed"]);
    lab.relocate("it's (a) $dir");
    lab.run(&["install"]);
    let report = lab.refused(&["verify"]);
    assert_has(
        &report,
        &["not on PATH", "were not checked: trust", "ok    trial"],
    );
    assert_lacks(&report, &["FAIL"]);
    assert_eq!(lab.frames(), [] as [Value; 0]);

    write(
        &lab.codex_home.join("requirements.toml"),
        "\u{feff}allow_managed_hooks_only = true\r\n",
    );
    assert_has(
        &lab.refused(&["verify"]),
        &["FAIL  policy", "allow_managed_hooks_only"],
    );
    write(
        &lab.codex_home.join("requirements.toml"),
        "# allow_managed_hooks_only = true\n",
    );
    assert_lacks(&lab.refused(&["verify"]), &["FAIL"]);
}

#[cfg(unix)]
#[test]
fn verify_catches_a_hook_that_exits_0_and_does_nothing() {
    for event in Event::ALL {
        let mut lab = Lab::new();
        lab.relocate("bin");
        lab.run(&["install"]);
        script(&event.program_in(&lab.bin), "exit 0");
        assert_has(&lab.refused(&["verify"]), &["FAIL  trial", event.name()]);
    }
}
