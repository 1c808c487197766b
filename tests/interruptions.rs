//! Commands that are killed at each point where they write, or that meet a full disk or a locked
//! store, are finished by running them again.

use std::fs;
use std::process::Command;

use crate::support::*;

/// Every call that makes a change last, and the one that fails on a full disk.
const FAULTS: [&str; 4] = [
    "fsync,fdatasync:signal=KILL",
    "rename,renameat,renameat2:signal=KILL",
    "unlink,unlinkat:signal=KILL",
    "fsync,fdatasync:error=ENOSPC",
];

/// Runs a command in a lab that `prepare` makes, once for each point at which a fault can strike.
fn at_every_point(prepare: impl Fn() -> Lab, arguments: &[&str], check: impl Fn(&Lab)) {
    let strace = which::which("strace").unwrap();
    let mut strikes = 0;
    for fault in FAULTS {
        for point in 1.. {
            let lab = prepare();
            lab.settle();
            let log = lab.root.join("strace.log");
            let mut traced: Command = lab.command(&strace);
            traced.arg("-o").arg(&log);
            traced.arg(format!("--trace={}", fault.split(':').next().unwrap()));
            traced.arg(format!("--inject={fault}:when={point}"));
            feed(traced.arg(lab.bin.join("hooks-codex")).args(arguments), b"");
            let has_struck = ["INJECTED", "SIGKILL"]
                .iter()
                .any(|mark| read(&log).contains(mark));
            if !has_struck {
                break;
            }
            println!("{fault} at {point}");
            lab.run(arguments);
            check(&lab);
            strikes += 1;
        }
    }
    assert!(strikes > 10, "only {strikes} faults struck");
}

fn with_history() -> Lab {
    let lab = Lab::new();
    let mut thread = lab.history(1);
    for turn in 0..40 {
        thread.exchange(&format!("marker {turn} {}", "pad ".repeat(50)), "Done.");
    }
    thread
        .exchange("Deploy to zq9leak7", "Deployed.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    lab.run(&["remember", "Sign every commit"]);
    lab
}

#[test]
#[ignore = "needs strace; see .ci/run"]
fn repair_resumes() {
    let damaged = || {
        let lab = with_history();
        let store = &lab.home.store_files()[0];
        let mut bytes = fs::read(store).unwrap();
        let marker = bytes
            .windows(9)
            .rposition(|window| window == b"marker 20")
            .unwrap();
        bytes[marker / 4096 * 4096..][..4096].fill(0xff);
        fs::write(store, bytes).unwrap();
        lab
    };
    at_every_point(damaged, &["repair"], |lab| {
        assert_eq!(lab.texts().len(), 83)
    });
}

#[test]
#[ignore = "needs strace; see .ci/run"]
fn forget_resumes() {
    at_every_point(
        with_history,
        &["forget", "--yes", "--matching", "zq9leak7"],
        |lab| {
            assert!(lab.files_holding("zq9leak7").is_empty());
            assert_eq!(lab.texts().len(), 82);
        },
    );
}

#[test]
#[ignore = "needs strace; see .ci/run"]
fn the_upgrade_resumes() {
    let released = || {
        let lab = Lab::new();
        crate::upgrade::as_released(&lab);
        fs::remove_dir_all(lab.home.data.join("inbox")).unwrap();
        lab
    };
    at_every_point(released, &["rules"], |lab| {
        assert_eq!(lab.found(&["rules"]).len(), 4);
        assert!(lab.files_holding("Walnut73quiver").is_empty());
    });
}

/// A machine whose next sync brings a forget. The remote lies in its folder.
fn awaiting_a_forget() -> Lab {
    let (sender, receiver) = (Lab::new(), Lab::new());
    receiver.git(&receiver.root, &["init", "--bare", "remote.git"]);
    let [remote, key] = ["remote.git", "key"].map(|name| receiver.root.join(name));
    sender.run(&["remember", "Deploy to zq9leak7"]);
    for lab in [&sender, &receiver] {
        lab.join_sync(&remote, &key, &[]);
        lab.run(&["sync"]);
    }
    assert_eq!(receiver.texts().len(), 1);
    sender.run(&["forget", "--yes", "--matching", "zq9leak7"]);
    sender.run(&["sync"]);
    receiver
}

#[test]
#[ignore = "needs strace; see .ci/run"]
fn a_synced_forget_resumes() {
    at_every_point(awaiting_a_forget, &["sync"], |lab| {
        assert!(lab.files_holding("zq9leak7").is_empty())
    });
}

#[test]
fn a_synced_forget_that_meets_a_locked_store_is_carried_out_later() {
    let lab = awaiting_a_forget();
    let other_program = lab.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut sync = lab.cli(&["sync"]).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    sync.kill().and(sync.wait()).unwrap();
    drop(other_program);
    lab.run(&["sync"]);
    assert!(lab.files_holding("zq9leak7").is_empty());
}

#[test]
fn a_lost_or_empty_store_is_not_sound_and_what_was_saved_survives_it() {
    for is_emptied in [false, true] {
        let lab = with_history();
        lab.settle();
        let store = &lab.home.store_files()[0];
        fs::remove_file(store).unwrap();
        if is_emptied {
            fs::write(store, "").unwrap();
        }
        assert_has(&lab.run(&["status"]), &["hooks-codex repair"]);
        assert_has(
            &lab.refused(&["forget", "--yes", "--matching", "marker"]),
            &["hooks-codex repair"],
        );
        assert_lacks(&lab.run(&["repair"]), &["sound"]);
        assert_eq!(lab.texts().len(), 83);
        assert_eq!(lab.found(&["rules"]), ["Sign every commit"]);
    }
}
