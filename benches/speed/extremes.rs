//! Inputs far larger than usual, which show what grows with them.

use std::fs;

use anyhow::{Context, Result, ensure};
use codex::event::Event;
use codex::fake::FakeThread;
use serde_json::json;

use crate::corpus::{self, Corpus};
use crate::measure::{self, Sample, percentile};
use crate::site::Site;

const ROUNDS: usize = 21;

pub fn run() -> Result<()> {
    println!("\n## Extremes\n");
    long_session()?;
    many_rules()?;
    huge_output()?;
    long_rollouts()
}

fn median_ms(mut sample: impl FnMut() -> Result<Sample>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        times.push(sample()?.ms);
        measure::detached();
    }
    Ok(percentile(&times, 50))
}

/// The record of what a session was told is lengthened by repeating a line that told something.
fn long_session() -> Result<()> {
    let (site, mut corpus) = (Site::new(1)?, Corpus::new(1));
    let topic = corpus.topic();
    let mut earlier = site.thread(0, None);
    corpus.turn(&topic, &mut earlier);
    earlier.flush()?;
    site.cli(&["import"])?;
    let mut thread = site.thread(1, None);
    site.fire(
        &mut thread,
        Event::SessionStart,
        json!({"source": "startup"}),
    )?;
    let record = base::files::list(&site.path("data/shown"))?
        .pop()
        .context("no record")?;
    let line = fs::read_to_string(&record)?;
    for turns in [500, 5_000, 50_000] {
        fs::write(&record, line.repeat(turns))?;
        let prompt = || {
            site.fire(
                &mut thread,
                Event::UserPromptSubmit,
                json!({"prompt": corpus.prompt(&topic)}),
            )
        };
        println!(
            "UserPromptSubmit after {turns} turns: {:.1} ms",
            median_ms(prompt)?
        );
    }
    Ok(())
}

fn many_rules() -> Result<()> {
    for rules in [2_000, 20_000] {
        let (site, mut corpus) = (Site::new(1)?, Corpus::new(1));
        let mut thread = site.thread(0, None);
        for number in 0..rules {
            thread.exchange(
                &format!("Never edit {} {number} by hand.", corpus.topic()[0]),
                "Noted.",
            );
        }
        thread.flush()?;
        let import = site.cli(&["import"])?.ms;
        let status = median_ms(|| site.cli(&["status"]))?;
        let mut thread = site.thread(1, None);
        let start = median_ms(|| {
            site.fire(
                &mut thread,
                Event::SessionStart,
                json!({"source": "startup"}),
            )
        })?;
        let prompt = median_ms(|| {
            site.fire(
                &mut thread,
                Event::UserPromptSubmit,
                json!({"prompt": "Tidy the cache"}),
            )
        })?;
        let list = site.cli(&["rules"])?.ms;
        println!(
            "With {rules} rules, in ms: import {import:.0}, status {status:.1}, rules {list:.0}, SessionStart {start:.1}, UserPromptSubmit {prompt:.1}"
        );
    }
    Ok(())
}

/// The hook reads an output only once the project has a known fix.
fn huge_output() -> Result<()> {
    let (site, mut corpus) = (Site::new(1)?, Corpus::new(1));
    let topic = corpus.topic();
    let error = corpus::error(&topic);
    let mut thread = site.thread(0, None);
    thread
        .start_turn()
        .prompt("Run the tests")
        .command("cargo test", 101, &error);
    thread
        .command("cargo update", 0, "")
        .command("cargo test", 0, "")
        .flush()?;
    site.cli(&["import"])?;
    let lines = corpus.output(&topic);
    let output = lines.repeat((10 << 20) / lines.len()) + &error;
    let mut thread = site.thread(1, None);
    let fields = thread.start_turn().run("cargo test", 101, &output);
    let hook = || site.fire(&mut thread, Event::PostToolUse, fields.clone());
    println!(
        "PostToolUse on 10 MB of a failed command: {:.0} ms",
        median_ms(hook)?
    );
    Ok(())
}

/// A turn at the end of a 200 MB rollout, and the session after a 50 MB one that crashed.
fn long_rollouts() -> Result<()> {
    let (site, mut corpus) = (Site::new(2)?, Corpus::new(1));
    let grow = |corpus: &mut Corpus, thread: &mut FakeThread, megabytes: u64| {
        while thread.rollout.metadata().map_or(0, |file| file.len()) < megabytes << 20 {
            let topic = corpus.topic();
            corpus.turn(&topic, thread);
            thread
                .start_turn()
                .command("cat build.log", 0, &corpus.output(&topic).repeat(20))
                .flush()?;
        }
        anyhow::Ok(())
    };
    let (mut long, topic) = (site.thread(0, None), corpus.topic());
    grow(&mut corpus, &mut long, 200)?;
    site.cli(&["import"])?;
    let mut cpu = Vec::new();
    for _ in 0..50 {
        let (reply, _) = corpus.turn(&topic, &mut long);
        site.fire(
            &mut long,
            Event::Stop,
            json!({"last_assistant_message": reply}),
        )?;
        cpu.push(measure::detached().cpu_ms);
    }
    println!(
        "Ingest of a turn after 200 MB: {:.1} ms of CPU, p95 {:.1}",
        percentile(&cpu, 50),
        percentile(&cpu, 95)
    );

    let mut crashed = site.thread(1, None);
    site.fire(
        crashed.start_turn(),
        Event::UserPromptSubmit,
        json!({"prompt": "Rebuild the importer"}),
    )?;
    grow(&mut corpus, &mut crashed, 50)?;
    let start = site.fire(
        &mut site.thread(3, None),
        Event::SessionStart,
        json!({"source": "startup"}),
    )?;
    ensure!(
        !start.stdout.contains("systemMessage"),
        "SessionStart reported a fault"
    );
    let briefed = if start.stdout.contains("additionalContext") {
        "with"
    } else {
        "without"
    };
    println!(
        "SessionStart after a crashed 50 MB session: {:.0} ms, {briefed} a brief; ingest took {:.0} ms of CPU",
        start.ms,
        measure::detached().cpu_ms
    );
    Ok(())
}
