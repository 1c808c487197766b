//! Every frame exactly once, under load and under kills.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn two_hundred_sessions_at_64_a_time_on_a_new_store() {
    let (lab, next) = (Lab::new(), AtomicUsize::new(0));
    // The default deadlines must lose nothing, however busy the machine is.
    write(&lab.home.config, "");
    std::thread::scope(|scope| {
        for _ in 0..64 {
            scope.spawn(|| {
                while let number @ ..200 = next.fetch_add(1, Ordering::Relaxed) {
                    let mut session = lab.session();
                    session.start("startup");
                    session.ask(&format!("prompt {number}"));
                    session.answer(&format!("reply {number}"));
                }
            });
        }
    });
    // No command catches up here, so a missed wake-up would leave the inbox full.
    lab.settle();
    let mut expected: Vec<_> = (0..200)
        .flat_map(|number| [format!("prompt {number}"), format!("reply {number}")])
        .collect();
    let mut stored = lab.texts();
    expected.sort();
    stored.sort();
    assert_eq!(stored, expected);
}

#[test]
fn a_thousand_kills_lose_and_double_nothing() {
    let (mut lab, mut random) = (Lab::new(), fastrand::Rng::with_seed(1));
    let cli = lab.bin.clone();
    // Without a memory CLI beside them the hooks start no ingest, so every ingest is one that we can kill.
    lab.relocate("bin");
    std::fs::remove_file(lab.bin.join(base::home::cli_file_name())).unwrap();
    let (mut finished, mut kills, mut lifetimes) =
        (BTreeSet::new(), [0, 0], [Duration::from_millis(5); 2]);
    for round in 0.. {
        let is_ingest = round % 3 == 2;
        let event = if round % 3 == 0 {
            Event::Stop
        } else {
            Event::UserPromptSubmit
        };
        let mut command = if is_ingest {
            lab.command(&cli.join(base::home::cli_file_name()))
        } else {
            lab.hook_command(event)
        };
        let mut child = command
            .arg("ingest")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (started, said) = (Instant::now(), format!("said {round}"));
        let _ = child.stdin.take().unwrap().write_all(
            json!({"session_id": "s", "prompt": said, "response": said})
                .to_string()
                .as_bytes(),
        );
        let lifetime = &mut lifetimes[usize::from(is_ingest)];
        std::thread::sleep(
            lifetime
                .mul_f64(random.f64())
                .saturating_sub(started.elapsed()),
        );
        child.kill().unwrap();
        let survived = child.wait().unwrap().success();
        // The kills spread over a process's whole life, however fast the machine is.
        *lifetime = lifetime.mul_f64(if survived { 0.9 } else { 1.03 });
        kills[usize::from(is_ingest)] += usize::from(!survived);
        finished.extend((survived && !is_ingest).then_some(said));
        if kills[0] + kills[1] >= 1000 {
            break;
        }
    }
    lab.bin = cli;
    let stored = lab.texts();
    let distinct: BTreeSet<_> = stored.iter().cloned().collect();
    assert!(
        kills[1] > 100 && finished.len() > 20,
        "{kills:?} {}",
        finished.len()
    );
    assert_eq!(distinct.len(), stored.len());
    assert!(finished.is_subset(&distinct));
    assert_eq!(
        lab.found(&["search", "--limit", "9999", "said"]).len(),
        stored.len()
    );
}
