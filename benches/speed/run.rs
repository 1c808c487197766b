//! The scenarios.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use codex::event::Event;
use codex::fake::FakeThread;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::corpus::{self, Corpus, TURNS_A_SESSION, Topic};
use crate::measure::{self, Sample, percentile, time};

const SESSIONS: usize = 300;
/// The first sessions measure memory instead of time, and warm the caches.
const WARM_UP: usize = 20;
const KNOWN_ERROR: &str = "PostToolUse, known error";

/// An installed copy with a home of its own.
struct Site {
    root: TempDir,
    bin: PathBuf,
    hooks: Value,
    projects: Vec<PathBuf>,
}

impl Site {
    fn new(projects: usize) -> Result<Self> {
        measure::adopt_orphans();
        let built = Path::new(env!("CARGO_BIN_EXE_hooks-codex")).with_file_name("");
        let (root, bin) = (
            tempfile::tempdir()?,
            std::env::var_os("BENCH_BIN").map_or(built, PathBuf::from),
        );
        let projects = (0..projects)
            .map(|number| root.path().join(format!("work/project-{number}")))
            .collect();
        let mut site = Self {
            root,
            bin,
            hooks: Value::Null,
            projects,
        };
        for (number, project) in site.projects.iter().enumerate() {
            fs::create_dir_all(project.join(".git"))?;
            fs::write(project.join(".git/HEAD"), "ref: refs/heads/main\n")?;
            fs::write(
                project.join(".git/config"),
                format!("[remote \"origin\"]\n\turl = https://example.com/acme/{number}.git\n"),
            )?;
        }
        site.cli(&["install"])?;
        site.hooks = serde_json::from_slice(&fs::read(site.path("codex/hooks.json"))?)?;
        Ok(site)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        // Cargo's library path would slow every process down, the floor too.
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.root.path());
        command
            .env("HOOKS_CODEX_HOME", self.path("data"))
            .env("CODEX_HOME", self.path("codex"));
        command.args(arguments).current_dir(&self.projects[0]);
        command
    }

    fn cli_command(&self, arguments: &[&str]) -> Command {
        self.command(&self.bin.join("hooks-codex"), arguments)
    }

    fn cli(&self, arguments: &[&str]) -> Result<Sample> {
        time(&mut self.cli_command(arguments), "")
    }

    fn shell(&self, script: &str) -> Command {
        self.command("/bin/sh".as_ref(), &["-c", script])
    }

    fn hook(&self, event: Event) -> Command {
        self.shell(
            self.hooks["hooks"][event.name()][0]["hooks"][0]["command"]
                .as_str()
                .unwrap_or("false"),
        )
    }

    fn thread(&self, number: usize, clock: Option<i64>) -> FakeThread {
        let project = &self.projects[number % self.projects.len()];
        FakeThread::start(
            &self.path("codex"),
            &format!("{number:036}"),
            project,
            clock,
            json!({"git": {"branch": "main"}}),
        )
    }
}

/// A past session: its number, its topic and one of its replies.
type Past = (usize, Topic, String);

fn write_history(site: &Site, frames: usize) -> Result<Vec<Past>> {
    let (mut corpus, mut past, mut written) = (Corpus::new(1), Vec::new(), 0);
    while written < frames {
        let at = base::time::now()
            - 365 * base::time::DAY * (frames - written) as i64 / frames as i64
            - base::time::DAY;
        let (mut thread, topic) = (site.thread(past.len(), Some(at)), corpus.topic());
        let (mut replies, counts): (Vec<_>, Vec<_>) = (0..TURNS_A_SESSION)
            .map(|_| corpus.turn(&topic, &mut thread))
            .unzip();
        thread.flush()?;
        written += counts.iter().sum::<usize>();
        past.push((past.len(), topic, replies.swap_remove(1)));
    }
    Ok(past)
}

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
        &["rules"],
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
        corpus.work(topic, thread.prompt(&prompt));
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

/// A turn at the end of a 200 MB rollout, and the session after a 50 MB one that crashed.
pub fn long_rollouts() -> Result<()> {
    let (site, mut corpus) = (Site::new(2)?, Corpus::new(1));
    let fire = |thread: &mut FakeThread, event, fields| {
        time(&mut site.hook(event), &thread.event(event, fields)?)
    };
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
        fire(
            &mut long,
            Event::Stop,
            json!({"last_assistant_message": reply}),
        )?;
        cpu.push(measure::detached().cpu_ms);
    }
    println!(
        "\n## Long rollouts\n\nIngest of a turn after 200 MB: {:.1} ms of CPU, p95 {:.1}",
        percentile(&cpu, 50),
        percentile(&cpu, 95)
    );

    let mut crashed = site.thread(1, None);
    fire(
        crashed.start_turn(),
        Event::UserPromptSubmit,
        json!({"prompt": "Rebuild the importer"}),
    )?;
    grow(&mut corpus, &mut crashed, 50)?;
    let start = fire(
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
