//! Every hook and command, on a store of a given size.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use codex::event::Event;
use codex::fake::FakeThread;
use serde_json::{Value, json};

use crate::corpus::{self, Corpus};
use crate::measure::{self, percentile, time};
use crate::site::{Past, Site, write_history};

const SESSIONS: usize = 300;
/// The first sessions measure memory instead of time, and warm the caches.
const WARM_UP: usize = 20;
const REQUEST: &str = "UserPromptSubmit, a request";
const KNOWN_ERROR: &str = "PostToolUse, known error";

#[derive(Default)]
struct Row {
    ms: Vec<f64>,
    child_cpu_ms: Vec<f64>,
    peak_mb: f64,
    child_peak_mb: f64,
    injected: usize,
}

pub fn at_size(frames: usize, projects: usize) -> Result<()> {
    let site = Site::new(projects)?;
    let past = write_history(&site, frames)?;
    let import = site.cli(&["import"])?;
    let store_bytes = fs::metadata(site.path("data/memory.db"))?.len();
    let mut second = site.cli_command(&["import"]);
    let import_mb = measure::peak_mb(second.env("HOOKS_CODEX_HOME", site.path("second")), "")?;
    fs::remove_dir_all(site.path("second"))?;
    // Writing back what was just generated would compete with the hooks.
    time(&mut site.shell("sync"), "")?;

    let rows = play(&site, &past)?;
    let floor = percentile(&rows[&(0, "sh -c /bin/true")].ms, 50);
    println!("\n## {frames} frames in {projects} projects\n");
    println!(
        "| Process | Median ms | p95 ms | Times the floor | Injected | Peak MB, hook and child | Child CPU ms, median and p95 |\n|---|---|---|---|---|---|---|"
    );
    for ((_, name), row) in &rows {
        let (median, p95) = (percentile(&row.ms, 50), percentile(&row.ms, 95));
        let [cpu, cpu_p95] = [50, 95].map(|percent| percentile(&row.child_cpu_ms, percent).abs());
        let share = 100 * row.injected / row.ms.len().max(1);
        println!(
            "| {name} | {median:.2} | {p95:.2} | {:.2} | {share}% | {:.1}, {:.1} | {cpu:.1}, {cpu_p95:.1} |",
            median / floor,
            row.peak_mb,
            row.child_peak_mb
        );
    }

    let export = site.cli(&["export", "--all-projects"])?;
    let text_bytes: usize = export
        .stdout
        .lines()
        .filter_map(|line| {
            Some(
                serde_json::from_str::<Value>(line).ok()?["text"]
                    .as_str()?
                    .len(),
            )
        })
        .sum();
    println!("\n| Command | ms |\n|---|---|");
    println!(
        "| import ({import_mb:.0} MB peak; store {:.2} times its text) | {:.0} |",
        store_bytes as f64 / text_bytes as f64,
        import.ms
    );
    println!("| export --all-projects | {:.0} |", export.ms);
    let (query, page) = (
        format!("{} cache", past[0].1[..2].join(" ")),
        site.path("page.html").display().to_string(),
    );
    let commands = [
        &["search", &query][..],
        &["search", "--all-projects", &query],
        &["status"],
        &["log"],
        &["log", "--all-projects", "--since=this week"],
        &["rules"],
        &["projects"],
        &["why"],
        &["handoff"],
        &["import"],
        &["verify"],
        &["view", "--output", &page],
    ];
    for arguments in commands {
        let times = (0..3)
            .map(|_| Ok(site.cli(arguments)?.ms))
            .collect::<Result<Vec<_>>>()?;
        let shown: Vec<_> = arguments
            .iter()
            .filter(|argument| !argument.contains([' ', '/']))
            .copied()
            .collect();
        println!(
            "| {}{} | {:.1} |",
            shown.join(" "),
            if arguments == ["import"] {
                ", again"
            } else {
                ""
            },
            percentile(&times, 50)
        );
    }
    if frames == 100_000 {
        time_sync(&site, &past)?;
    }
    let found: Value = serde_json::from_str(&site.cli(&["search", "--json", &query])?.stdout)?;
    println!(
        "| forget ID | {:.0} |",
        site.cli(&[
            "forget",
            "--yes",
            found[0]["id"].as_str().context("search found nothing")?
        ])?
        .ms
    );
    Ok(())
}

/// Two machines and a bare repository on the same disk.
fn time_sync(site: &Site, past: &[Past]) -> Result<()> {
    let (remote, key) = (
        site.path("remote.git").display().to_string(),
        site.path("key").display().to_string(),
    );
    time(
        &mut site.command("git".as_ref(), &["init", "--bare", &remote]),
        "",
    )?;
    let on = |machine: &str, arguments: &[&str]| {
        time(
            site.cli_command(arguments)
                .env("HOOKS_CODEX_HOME", site.path(machine)),
            "",
        )
    };
    ["data", "second"].iter().try_for_each(|machine| {
        on(machine, &["sync", "setup", &remote, "--key-file", &key]).map(drop)
    })?;
    println!(
        "| first sync, push and pull | {:.0}, {:.0} |",
        on("data", &["sync"])?.ms,
        on("second", &["sync"])?.ms
    );
    let (mut thread, mut corpus) = (site.thread(usize::MAX, None), Corpus::new(4));
    corpus.turn(&past[0].1, &mut thread);
    thread.flush()?;
    on("data", &["import"])?;
    println!(
        "| sync of one turn, push and pull | {:.0}, {:.0} |",
        on("data", &["sync"])?.ms,
        on("second", &["sync"])?.ms
    );
    Ok(())
}

/// Plays whole sessions. As a person would, it lets ingest finish before the next event.
fn play(site: &Site, past: &[Past]) -> Result<BTreeMap<(usize, &'static str), Row>> {
    let (mut corpus, mut random, mut rows) = (
        Corpus::new(2),
        fastrand::Rng::with_seed(3),
        BTreeMap::<_, Row>::new(),
    );
    for round in 0..WARM_UP + SESSIONS {
        let (number, topic, earlier_reply) = &past[random.usize(..past.len())];
        let mut thread = site.thread(
            number + (round + 1) * past.len() * site.projects.len(),
            None,
        );
        let mut step = 0;
        let mut record = |name, mut command: Command, stdin: String| {
            let row = rows.entry((step, name)).or_default();
            step += 1;
            if round < WARM_UP {
                row.peak_mb = row.peak_mb.max(measure::peak_mb(&command, &stdin)?);
                measure::detached();
                return anyhow::Ok(());
            }
            let sample = time(&mut command, &stdin)?;
            row.ms.push(sample.ms);
            row.injected += usize::from(sample.stdout.contains("additionalContext"));
            let children = measure::detached();
            row.child_cpu_ms.push(children.cpu_ms);
            row.child_peak_mb = row.child_peak_mb.max(children.peak_mb);
            Ok(())
        };
        let start = thread.event(Event::SessionStart, json!({"source": "startup"}))?;
        record("sh -c /bin/true", site.shell("/bin/true"), start.clone())?;
        let mut fire =
            |name: Option<&'static str>, thread: &mut FakeThread, event: Event, fields| {
                record(
                    name.unwrap_or(event.name()),
                    site.hook(event),
                    thread.event(event, fields)?,
                )
            };
        let (prompt, reply) = (corpus.follow_up(earlier_reply), corpus.reply(topic));
        fire(
            None,
            &mut thread,
            Event::SessionStart,
            json!({"source": "startup"}),
        )?;
        fire(
            None,
            thread.start_turn(),
            Event::UserPromptSubmit,
            json!({"prompt": prompt}),
        )?;
        thread.prompt(&prompt);
        let request = json!({"prompt": corpus.prompt(topic)});
        fire(Some(REQUEST), &mut thread, Event::UserPromptSubmit, request)?;
        corpus.work(topic, &mut thread);
        let passed = thread.run("cargo test", 0, &corpus.output(topic));
        fire(None, &mut thread, Event::PostToolUse, passed)?;
        let error = corpus::error(topic);
        // Its event fires last, when this turn has taught memory the fix.
        let failed = thread.run("cargo test", 101, &error);
        thread
            .command("cargo update", 0, "")
            .command("cargo test", 0, "");
        fire(
            None,
            thread.reply(&reply),
            Event::Stop,
            json!({"last_assistant_message": reply}),
        )?;
        fire(
            None,
            thread.end_turn(&reply),
            Event::PreCompact,
            json!({"trigger": "manual"}),
        )?;
        fire(Some(KNOWN_ERROR), &mut thread, Event::PostToolUse, failed)?;
    }
    Ok(rows)
}
