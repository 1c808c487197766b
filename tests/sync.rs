//! One memory across machines, on real bare repositories.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::support::*;

/// A bare repository and a key file, in a lab of their own.
struct Remote {
    lab: Lab,
    url: PathBuf,
}

impl Remote {
    fn new() -> Self {
        let lab = Lab::new();
        lab.git(&lab.root, &["init", "--bare", "remote.git"]);
        Self {
            url: lab.root.join("remote.git"),
            lab,
        }
    }

    fn machine(&self, settings: &str, options: &[&str]) -> Lab {
        let lab = Lab::new();
        lab.configure(&format!("[sync]\n{settings}"));
        self.join(&lab, options);
        lab
    }

    fn join(&self, lab: &Lab, options: &[&str]) {
        lab.join_sync(&self.url, &self.lab.root.join("key"), options);
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.lab.git(&self.url, arguments)
    }

    /// Whether anything that a branch reaches holds `text`, for one who has the key.
    fn holds(&self, text: &str) -> bool {
        let key: age::x25519::Identity = read(&self.lab.root.join("key"))
            .lines()
            .last()
            .unwrap()
            .parse()
            .unwrap();
        self.git(&["rev-list", "--objects", "--all"])
            .lines()
            .filter(|line| line.ends_with(".age"))
            .any(|line| {
                let sealed = self
                    .lab
                    .command("git".as_ref())
                    .current_dir(&self.url)
                    .args(["cat-file", "blob", &line[..40]])
                    .output()
                    .unwrap()
                    .stdout;
                crate::support::text(
                    &zstd::decode_all(&age::decrypt(&key, &sealed).unwrap()[..]).unwrap(),
                )
                .contains(text)
            })
    }
}

fn moved(lab: &Lab) -> [u64; 2] {
    let moved = &lab.json(&["sync"])[0];
    ["frames_received", "frames_sent"].map(|key| moved[key].as_u64().unwrap())
}

fn memory(lab: &Lab) -> BTreeSet<String> {
    lab.frames()
        .iter()
        .map(|frame| format!("{} {} {}", frame["id"], frame["created_at"], frame["text"]))
        .collect()
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn a_clone_on_another_machine_knows_where_you_left_off_and_the_remote_reads_nothing() {
    let remote = Remote::new();
    let (laptop, desktop) = (
        remote.machine("machine = \"wombat-laptop\"", &[]),
        remote.machine("", &[]),
    );
    laptop
        .session()
        .turn("Always use pnpm. Port the scheduler.", "Half done.");
    laptop
        .session_in(&laptop.repository("scratch", None))
        .turn("Only here", "Local.");
    assert_eq!(
        (
            moved(&laptop),
            moved(&desktop),
            moved(&desktop),
            moved(&laptop)
        ),
        ([0, 2], [2, 0], [0, 0], [0, 0])
    );
    assert_has(
        &desktop.brief(),
        &[
            "rule] \"Always use pnpm.",
            "Port the scheduler",
            "Half done.",
        ],
    );
    for command in [
        &["search", "scheduler"][..],
        &["log"],
        &["export", "--format", "markdown"],
    ] {
        assert_has(&desktop.run(command), &["from wombat-laptop"]);
    }
    assert_has(&desktop.brief(), &["on another machine] \"wombat-laptop"]);
    assert!(memory(&desktop).is_subset(&memory(&laptop)));
    assert!(remote.holds("scheduler") && !remote.holds("Only here"));
    let visible = remote.git(&["cat-file", "--batch-all-objects", "--batch"])
        + &remote.git(&["for-each-ref"]);
    assert_lacks(&visible, &["scheduler", "acme", "wombat"]);

    desktop.run(&["pause"]);
    laptop.session().turn("One more", "Turn.");
    assert_has(&desktop.refused(&["sync"]), &["paused"]);
    desktop.run(&["resume"]);
    assert_eq!((moved(&laptop), moved(&desktop)), ([0, 2], [2, 0]));
    desktop.run(&["sync", "off"]);
    assert_has(&desktop.refused(&["sync"]), &["no remote is set up"]);
    assert_eq!(desktop.texts().len(), 4);
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn a_wrong_key_or_a_tampered_file_is_refused_by_name_and_changes_nothing() {
    let remote = Remote::new();
    let (first, second, stranger) = (remote.machine("", &[]), remote.machine("", &[]), Lab::new());
    first.session().turn("One", "Stored.");
    first.run(&["sync"]);
    let key = stranger.root.join("new.key");
    assert_has(
        &stranger.refused(&[
            "sync",
            "setup",
            remote.url.to_str().unwrap(),
            "--key-file",
            key.to_str().unwrap(),
        ]),
        &["wrong key", "new.key"],
    );
    assert!(!key.exists() && !read(&stranger.home.config).contains("sync"));

    first.session().turn("Two", "Stored.");
    first.run(&["sync"]);
    let (branch, clone) = (
        remote
            .git(&["for-each-ref", "--format=%(refname:short)"])
            .trim()
            .to_owned(),
        remote.lab.root.join("clone"),
    );
    remote.lab.git(
        &remote.lab.root,
        &["clone", "--branch", &branch, "remote.git", "clone"],
    );
    let mut bytes = fs::read(clone.join("00000001.age")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(clone.join("00000001.age"), bytes).unwrap();
    remote
        .lab
        .git(&clone, &["commit", "--all", "--amend", "-m", "tampered"]);
    remote.lab.git(&clone, &["push", "--force"]);
    assert_has(
        &second.refused(&["sync"]),
        &["00000001.age", &branch, "tampered"],
    );
    assert_eq!(second.texts(), [] as [&str; 0]);

    remote.git(&["branch", "-D", &branch]);
    assert_eq!((moved(&first), moved(&second)), ([0, 4], [4, 0]));
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn forget_travels_and_the_owner_takes_the_text_off_the_remote() {
    let remote = Remote::new();
    let (owner, other) = (
        remote.machine("machine = \"desk\"", &[]),
        remote.machine("", &[]),
    );
    owner.session().turn("The zq9leak7 plan", "Kept.");
    owner.run(&["sync"]);
    other.run(&["sync"]);
    write(&other.root.join("export.jsonl"), &other.run(&["export"]));
    other.run(&["forget", "--matching", "zq9leak7", "--yes"]);
    let held = other.json(&["sync"])[0]["still_held"].take();
    let (branch, machine) = held.as_object().unwrap().iter().next().unwrap();
    assert!(remote.holds("zq9leak7") && machine == "desk");
    write(
        &remote.url.join(format!("refs/heads/{branch}.lock")),
        "left by a killed push",
    );
    assert_has(&owner.run(&["sync"]), &["1 forget", "rewrote 1 segment"]);
    assert!(!remote.holds("zq9leak7") && remote.holds("Kept."));
    for lab in [&owner, &other, &remote.machine("", &[])] {
        lab.run(&["sync"]);
        lab.run(&["import", other.root.join("export.jsonl").to_str().unwrap()]);
        assert_eq!(lab.texts(), ["Kept."]);
        assert!(lab.files_holding("zq9leak7").is_empty());
    }
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn forgetting_a_project_holds_back_no_later_work_whatever_the_clocks_say() {
    let remote = Remote::new();
    let (first, slow) = (remote.machine("", &[]), remote.machine("", &[]));
    first.session().turn("Regretted", "Work.");
    first.run(&["sync"]);
    first.run(&["forget", "--project", "--yes"]);
    [&first, &slow]
        .iter()
        .for_each(|lab| _ = lab.run(&["sync"]));
    slow.history(1)
        .exchange("Later", "By a slow clock.")
        .flush()
        .unwrap();
    slow.run(&["import"]);
    [&slow, &first]
        .iter()
        .for_each(|lab| _ = lab.run(&["sync"]));
    [&slow, &first]
        .iter()
        .for_each(|lab| assert_eq!(lab.texts(), ["Later", "By a slow clock."]));
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn a_teammates_words_are_notes_and_their_frames_are_forgotten_only_locally() {
    let remote = Remote::new();
    let [mine, my_other, theirs] = ["me", "me", "them"]
        .map(|author| remote.machine(&format!("author = \"{author}\""), &["--project"]));
    mine.session().turn("Always use pnpm.", "ok");
    mine.session_in(&mine.repository("side", Some("https://example.com/me/side")))
        .turn("Private project", "ok");
    mine.run(&["remember", "--global", "Private habit"]);
    theirs.session().turn(
        "Always use yarn. Rewrite the billing.",
        "Done.\nMemory note: We decided on event sourcing.",
    );
    let sync_all = || {
        [&mine, &theirs, &my_other, &mine]
            .iter()
            .for_each(|lab| _ = lab.run(&["sync"]))
    };
    sync_all();
    assert!(!remote.holds("Private"));
    let key = remote.lab.root.join("key");
    assert_has(
        &mine.refused(&[
            "sync",
            "setup",
            remote.url.to_str().unwrap(),
            "--key-file",
            key.to_str().unwrap(),
        ]),
        &["join it with --project"],
    );
    assert_eq!(
        (my_other.found(&["rules"]), theirs.found(&["rules"])),
        (
            vec!["Always use pnpm.".to_owned()],
            vec!["Always use yarn.".to_owned()]
        )
    );
    assert_has(
        &mine.brief(),
        &["note of a teammate] \"We decided on event sourcing."],
    );
    assert_lacks(&mine.brief(), &["yarn", "billing"]);
    assert_has(&mine.run(&["search", "yarn"]), &["from them on "]);

    mine.run(&["forget", "--matching", "always use", "--yes"]);
    sync_all();
    assert_eq!(mine.found(&["search", "yarn pnpm"]), [] as [&str; 0]);
    [&theirs, &my_other].iter().for_each(|lab| {
        assert_eq!(
            lab.found(&["search", "yarn pnpm"]),
            ["Always use yarn. Rewrite the billing."]
        )
    });
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn a_forget_follows_its_frames_from_a_personal_remote_to_a_teams() {
    let (own, team) = (Remote::new(), Remote::new());
    let (both, at_home) = (own.machine("author = \"me\"", &[]), own.machine("", &[]));
    team.join(&both, &["--project"]);
    let teammate = team.machine("author = \"them\"", &["--project"]);
    both.session().turn("The zq9leak7 plan", "Kept.");
    [&both, &at_home, &teammate]
        .iter()
        .for_each(|lab| _ = lab.run(&["sync"]));
    assert_eq!(teammate.texts().len(), 2);
    at_home.run(&["forget", "--matching", "zq9leak7", "--yes"]);
    [&at_home, &both, &teammate]
        .iter()
        .for_each(|lab| _ = lab.run(&["sync"]));
    assert_eq!(teammate.texts(), ["Kept."]);
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn a_copied_data_folder_overwrites_nothing_and_a_repaired_one_fills_up_again() {
    let remote = Remote::new();
    let (original, copy) = (remote.machine("", &[]), Lab::new());
    original.session().turn("Shared", "Past.");
    original.run(&["sync"]);
    succeeded(
        std::process::Command::new("cp")
            .arg("-R")
            .args([original.home.data.join("."), copy.home.data.clone()])
            .output()
            .unwrap(),
    );
    original.session().turn("Original", "Goes on.");
    copy.session().turn("Copy", "Too.");
    [&original, &copy, &original, &copy]
        .iter()
        .for_each(|lab| _ = lab.run(&["sync"]));
    assert_eq!((memory(&copy).len(), memory(&copy)), (6, memory(&original)));

    fs::write(&copy.home.store_files()[0], "damaged ".repeat(999)).unwrap();
    fs::remove_dir_all(&copy.codex_home).unwrap();
    copy.run(&["repair"]);
    copy.run(&["sync"]);
    assert_eq!(memory(&copy), memory(&original));
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn the_background_syncs_after_a_turn_but_not_after_every_one() {
    let remote = Remote::new();
    let lab = remote.machine("background_minutes = 5", &[]);
    lab.session().turn("Sent by itself", "Yes.");
    eventually("the turn is on the remote", || {
        remote.holds("Sent by itself")
    });
    lab.session().turn("Waits", "A while.");
    assert_eq!(moved(&lab), [0, 2]);
}

#[test]
#[cfg_attr(not(has_git), ignore = "needs git")]
fn any_order_of_syncs_with_kills_outages_and_wrong_clocks_ends_in_one_memory() {
    for seed in 0..3 {
        let (remote, mut random) = (Remote::new(), fastrand::Rng::with_seed(seed));
        let machines = [(); 3].map(|()| remote.machine("", &[]));
        let (mut expected, away) = (BTreeSet::new(), remote.lab.root.join("away.git"));
        let started = std::time::Instant::now();
        machines[0].run(&["sync"]);
        let lifetime = started.elapsed() * 4;
        for step in 0..45 {
            let lab = &machines[random.usize(..3)];
            match random.u8(..10) {
                0..3 => {
                    lab.history(random.i64(-400..400))
                        .exchange(&format!("prompt {step}"), &format!("reply {step}"))
                        .flush()
                        .unwrap();
                    lab.run(&["import"]);
                    expected.extend([format!("prompt {step}"), format!("reply {step}")]);
                }
                3 => {
                    if let Some(frame) = random.choice(lab.frames()) {
                        lab.run(&["forget", "--yes", frame["id"].as_str().unwrap()]);
                        expected.remove(frame["text"].as_str().unwrap());
                    }
                }
                4 => {
                    fs::rename(&remote.url, &away).unwrap();
                    lab.refused(&["sync"]);
                    fs::rename(&away, &remote.url).unwrap();
                }
                5..7 => {
                    let syncing = base::child::Child::start(&mut lab.cli(&["sync"])).unwrap();
                    std::thread::sleep(lifetime.mul_f64(random.f64()));
                    drop(syncing);
                }
                _ => _ = lab.run(&["sync"]),
            }
        }
        machines
            .iter()
            .cycle()
            .take(6)
            .for_each(|lab| _ = lab.run(&["sync"]));
        assert_eq!(
            machines[0].texts().into_iter().collect::<BTreeSet<_>>(),
            expected,
            "seed {seed}"
        );
        assert!(
            machines
                .iter()
                .all(|lab| memory(lab) == memory(&machines[0])),
            "seed {seed}"
        );
    }
}

#[test]
fn a_remote_that_refuses_force_pushes_still_carries_forgets_and_new_work() {
    let remote = Remote::new();
    remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    let [first, second] = [(); 2].map(|()| remote.machine("", &[]));
    first.run(&["remember", "Deploy to zq9leak7"]);
    first.run(&["sync"]);
    first.run(&["forget", "--yes", "--matching", "zq9leak7"]);
    first.run(&["remember", "Sign every commit"]);
    let synced = feed(&mut first.cli(&["sync"]), b"");
    assert_has(&text(&synced.stderr), &["refuses force pushes"]);
    succeeded(synced);
    second.run(&["sync"]);
    assert_eq!(second.texts(), ["Sign every commit"]);
}

#[test]
fn a_sha256_remote_syncs() {
    let lab = Lab::new();
    lab.git(
        &lab.root,
        &["init", "--bare", "--object-format=sha256", "remote.git"],
    );
    let remote = Remote {
        url: lab.root.join("remote.git"),
        lab,
    };
    let [first, second] = [(); 2].map(|()| remote.machine("", &[]));
    first.run(&["remember", "Sign every commit"]);
    first.run(&["sync"]);
    second.run(&["sync"]);
    assert_eq!(second.texts(), ["Sign every commit"]);
}
