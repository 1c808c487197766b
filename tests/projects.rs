//! Which folders share a memory, on real repositories.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

const RULE: &str = "Always use pnpm.";

/// A real repository with one commit.
fn init(lab: &Lab, name: &str, remote: Option<&str>) -> PathBuf {
    let root = lab.root.join(name);
    fs::create_dir_all(&root).unwrap();
    lab.git(&root, &["init"]);
    lab.git(&root, &["commit", "--allow-empty", "-m", name]);
    if let Some(url) = remote {
        lab.git(&root, &["remote", "add", "origin", url]);
    }
    root
}

fn brief(lab: &Lab, folder: &Path) -> String {
    lab.session_in(folder).start("startup")
}

#[test]
fn detached_worktrees_keep_their_own_work_and_take_it_to_a_branch() {
    let lab = Lab::new();
    let root = init(&lab, "shop", None);
    let [first, second] = ["first", "second"].map(|name| {
        lab.git(
            &root,
            &["worktree", "add", "--detach", &format!("../{name}")],
        );
        lab.root.join(name)
    });
    lab.session_in(&first)
        .turn("Add CSV export", "Half of the export is done.");
    lab.session_in(&second)
        .turn("Fix the footer", "It is fixed.");
    assert_has(
        &brief(&lab, &first),
        &["in this worktree", "Half of the export"],
    );
    assert_lacks(&brief(&lab, &first), &["footer"]);
    lab.git(&first, &["checkout", "-b", "export"]);
    assert_has(&brief(&lab, &first), &["Half of the export"]);
    assert_lacks(&brief(&lab, &first), &["It is fixed"]);
}

#[test]
fn a_rebase_in_progress_is_still_on_its_branch() {
    let lab = Lab::new();
    write(&lab.project.join(".git/HEAD"), "ref: refs/heads/export\n");
    lab.session().turn("Add CSV export", "Half done.");
    write(&lab.project.join(".git/HEAD"), &"a".repeat(40));
    write(
        &lab.project.join(".git/rebase-merge/head-name"),
        "refs/heads/export\n",
    );
    assert_has(&lab.brief(), &["on this branch", "Half done."]);
}

#[test]
fn a_repository_keeps_its_memory_through_a_new_remote_or_folder() {
    let lab = Lab::new();
    let renamed = init(&lab, "site", Some("https://example.com/acme/old.git"));
    lab.session_in(&renamed).turn(RULE, "ok");
    lab.git(
        &renamed,
        &[
            "remote",
            "set-url",
            "origin",
            "https://example.com/acme/new.git",
        ],
    );
    assert_has(&brief(&lab, &renamed), &[RULE]);

    let shop = init(&lab, "shop", None);
    lab.session_in(&shop).turn(RULE, "ok");
    let store = lab.root.join("store");
    fs::rename(&shop, &store).unwrap();
    assert_has(&brief(&lab, &store), &[RULE]);
    assert_eq!(brief(&lab, &init(&lab, "shop", None)), "");
    lab.git(&lab.root, &["clone", "store", "copy"]);
    lab.git(
        &lab.root.join("copy"),
        &["remote", "set-url", "origin", "https://example.com/x/copy"],
    );
    assert_eq!(brief(&lab, &lab.root.join("copy")), "");
}

#[test]
fn a_clone_of_a_template_gives_its_later_memory_to_no_other_clone() {
    let lab = Lab::new();
    let [mine, other] =
        ["mine", "other"].map(|name| init(&lab, name, Some("https://example.com/template")));
    lab.session_in(&mine)
        .turn("Look around", "It is a template.");
    lab.git(
        &mine,
        &["remote", "set-url", "origin", "https://example.com/client"],
    );
    lab.session_in(&mine).turn(RULE, "ok");
    assert_has(&brief(&lab, &mine), &[RULE]);
    assert_lacks(&brief(&lab, &other), &[RULE]);
}

#[test]
fn every_address_of_a_repository_is_one_project() {
    let lab = Lab::new();
    write(
        &lab.root.join("home/.gitconfig"),
        "[include]\n\tpath = work.inc\n",
    );
    write(
        &lab.root.join("home/work.inc"),
        "[url \"https://example.com/\"]\n\tinsteadOf = work:\n",
    );
    let pairs = [
        (
            "git@ssh.dev.azure.com:v3/acme/shop/api",
            "https://acme@dev.azure.com/acme/shop/_git/api",
        ),
        (
            "ssh://git@git.example.com:7999/shop/api.git",
            "https://git.example.com/scm/shop/api.git",
        ),
        (
            "ssh://git@ssh.github.com:443/acme/api.git",
            "https://github.com/acme/api",
        ),
        ("work:acme/web", "https://example.com/acme/web.git"),
    ];
    for (number, (one, other)) in pairs.into_iter().enumerate() {
        let project = |name: &str, url| {
            let root = lab.repository(&format!("{name}{number}"), Some(url));
            let status: Value =
                serde_json::from_str(&lab.run_in(&root, &["status", "--json"])).unwrap();
            status["project"].clone()
        };
        assert_eq!(project("one", one), project("other", other));
    }
}

#[test]
fn a_dotfiles_repository_joins_no_folders() {
    let lab = Lab::new();
    lab.repository("home", Some("https://example.com/me/dotfiles"));
    let [first, second] = ["home/clientA", "home/clientB"].map(|name| lab.root.join(name));
    fs::create_dir(&first).and(fs::create_dir(&second)).unwrap();
    lab.session_in(&first).turn(RULE, "ok");
    assert_has(&brief(&lab, &first), &[RULE]);
    assert_eq!(brief(&lab, &second), "");
}

#[test]
fn a_submodule_gets_its_parents_rules_and_nothing_else() {
    let lab = Lab::new();
    let library = init(&lab, "library", None);
    let app = init(&lab, "app", Some("https://example.com/acme/app"));
    lab.git(
        &app,
        &[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            library.to_str().unwrap(),
            "lib",
        ],
    );
    lab.session_in(&app)
        .turn(&format!("{RULE} Add CSV export."), "It is added.");
    assert_has(&brief(&lab, &app.join("lib")), &[RULE]);
    assert_lacks(&brief(&lab, &app.join("lib")), &["CSV"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_that_is_not_utf8_has_a_memory() {
    use std::os::unix::ffi::OsStrExt;

    let lab = Lab::new();
    let root = lab.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    write(&root.join(".git/HEAD"), "ref: refs/heads/main\n");
    lab.run_in(&root, &["remember", RULE]);
    let event = json!({"session_id": "s", "source": "startup", "cwd": root.to_string_lossy()});
    let mut hook = lab.hook_command(Event::SessionStart);
    let output = feed(hook.current_dir(&root), event.to_string().as_bytes());
    assert_has(&Told::checked(Event::SessionStart, output).context, &[RULE]);
}

#[test]
#[ignore = "needs git 2.45; see .ci/run"]
fn a_repository_with_reftables_knows_its_branch() {
    let lab = Lab::new();
    let root = lab.root.join("shop");
    lab.git(&lab.root, &["init", "--ref-format=reftable", "shop"]);
    lab.git(&root, &["commit", "--allow-empty", "-m", "first"]);
    lab.git(&root, &["checkout", "-b", "export"]);
    lab.session_in(&root).turn("Add CSV export", "Half done.");
    assert_eq!(lab.frames()[0]["branch"], "export");
}

#[test]
fn a_jujutsu_repository_is_the_project_of_its_remote() {
    let lab = Lab::new();
    let root = lab.root.join("with-jj");
    let store = root.join(".jj/repo/store");
    write(&store.join("git_target"), "git");
    write(&store.join("git/HEAD"), "ref: refs/heads/main\n");
    write(
        &store.join("git/config"),
        &read(&lab.project.join(".git/config")),
    );
    lab.session().turn(RULE, "ok");
    lab.session_in(&root).turn("Add CSV export", "Half done.");
    assert_has(
        &brief(&lab, &root),
        &[RULE, "in this worktree", "Half done."],
    );
}
