//! Search by meaning, in one project of 100,000 frames.

use std::fs;

use anyhow::Result;
use codex::event::Event;
use serde_json::json;

use crate::corpus::Corpus;
use crate::measure::{self, percentile};
use crate::site::{Site, write_history};

const FRAMES: usize = 100_000;
const ROUNDS: usize = 150;
/// In English, since the model is not asked about the made-up words of the corpus.
const QUESTIONS: [&str; 4] = [
    "why were users getting logged out",
    "what did we decide about the cache of the build server?",
    "where is the limit for uploads set",
    "why did the nightly job start to fail after we moved the database to the new host last month?",
];

pub fn run() -> Result<()> {
    let site = Site::new(1)?;
    let past = write_history(&site, FRAMES)?;
    site.cli(&["import"])?;
    let megabytes = || anyhow::Ok(fs::metadata(site.path("data/memory.db"))?.len() as f64 / 1e6);
    let before = megabytes()?;
    let folder = std::env::var("MODEL_DIR")?;
    let turned_on = site.cli(&["semantic", "on", "--from", &folder])?;
    println!("\n## Search by meaning, {FRAMES} frames in 1 project\n");
    println!("{}", turned_on.stdout.trim());
    println!(
        "That took {:.0} s. The store grew from {before:.0} to {:.0} MB.\n",
        turned_on.ms / 1e3,
        megabytes()?
    );
    measure::time(&mut site.shell("sync"), "")?;

    let mut corpus = Corpus::new(2);
    let mut rows = [
        "sh -c /bin/true",
        "SessionStart",
        "A question",
        "A request",
        "Stop",
        "search",
    ]
    .map(|name| (name, Vec::new()));
    let (mut question_mb, mut ingest_mb, mut ingest_cpu) = (0f64, 0f64, Vec::new());
    for round in 0..ROUNDS {
        let (topic, question) = (&past[round].1, QUESTIONS[round % QUESTIONS.len()]);
        let mut thread = site.thread(past.len() + round, None);
        let floor = site.floor()?;
        let start = site.fire(
            &mut thread,
            Event::SessionStart,
            json!({"source": "startup"}),
        )?;
        measure::detached();
        let asked = site.fire(
            thread.start_turn(),
            Event::UserPromptSubmit,
            json!({"prompt": question}),
        )?;
        question_mb = question_mb.max(measure::detached().peak_mb);
        let request = json!({"prompt": corpus.prompt(topic)});
        let requested = site.fire(thread.prompt(question), Event::UserPromptSubmit, request)?;
        measure::detached();
        let reply = corpus.reply(topic);
        thread.reply(&reply).end_turn(&reply);
        let stop = site.fire(
            &mut thread,
            Event::Stop,
            json!({"last_assistant_message": reply}),
        )?;
        let ingest = measure::detached();
        ingest_mb = ingest_mb.max(ingest.peak_mb);
        ingest_cpu.push(ingest.cpu_ms);
        let search = site.cli(&["search", question])?;
        for ((_, times), sample) in rows
            .iter_mut()
            .zip([floor, start, asked, requested, stop, search])
        {
            times.push(sample.ms);
        }
    }
    let floor = percentile(&rows[0].1, 50);
    println!("| Process | Median ms | p95 ms | Times the floor |\n|---|---|---|---|");
    for (name, times) in &rows {
        let (median, p95) = (percentile(times, 50), percentile(times, 95));
        println!(
            "| {name} | {median:.2} | {p95:.2} | {:.2} |",
            median / floor
        );
    }
    println!("\nA question's process peaks at {question_mb:.0} MB.");
    println!(
        "Ingest of a turn takes {:.0} ms of CPU and peaks at {ingest_mb:.0} MB.",
        percentile(&ingest_cpu, 50)
    );
    Ok(())
}
