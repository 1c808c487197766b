use anyhow::Result;
use base::home::Home;
use base::text::count;
use base::time::DAY;
use capture::gate::Gate;
use capture::health::{self, Fault};
use capture::inbox;
use capture::project::Project;
use memory::ingest;
use memory::recall::rules;
use memory::shown;
use memory::writer::filters;
use memory::{store, time};
use serde::Serialize;

use crate::here::{self, READ_WAIT};
use crate::out::{Out, Style};

const LATELY_DAYS: i64 = 7;

/// Show what is stored, the last capture, health and how much was injected lately
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex status\n  hooks-codex status --json")]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    project: String,
    project_frames: i64,
    rules: usize,
    frames: i64,
    sessions: i64,
    projects: i64,
    store_bytes: u64,
    data: String,
    settings: String,
    last_capture: Option<jiff::Timestamp>,
    pending: usize,
    paused: bool,
    excluded: bool,
    injections: usize,
    injected_bytes: usize,
    /// Frames that wait for a broken extension.
    held: usize,
    hive_mind_backlog: Option<usize>,
    sync_remotes: Vec<String>,
    problems: Vec<String>,
    recent_log: Vec<String>,
}

impl Status {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let report = Report::gather(home)?;
        if self.json {
            return out.json(&report);
        }
        let capture = match (report.paused, report.excluded) {
            (true, _) => "paused; run `hooks-codex resume`",
            (_, true) => "off in this folder, which is excluded",
            _ => "on",
        };
        let last = report.last_capture.map_or("never".to_owned(), |at| {
            time::date_and_time(at.as_millisecond())
        });
        let totals = [
            count(report.frames, "frame"),
            count(report.sessions, "session"),
            count(report.projects, "project"),
        ]
        .join(", ");
        let mut rows = vec![
            (
                "Project",
                format!(
                    "{}: {}, {}",
                    report.project,
                    count(report.project_frames, "frame"),
                    count(report.rules, "rule")
                ),
            ),
            (
                "Store",
                format!(
                    "{totals}, {} in {}",
                    indicatif::DecimalBytes(report.store_bytes),
                    report.data
                ),
            ),
            ("Settings", report.settings),
            (
                "Capture",
                format!(
                    "{capture}; last {last}; {} waiting",
                    count(report.pending, "record")
                ),
            ),
            (
                "Injected",
                format!(
                    "{} in {} over {LATELY_DAYS} days",
                    count(report.injected_bytes, "byte"),
                    count(report.injections, "injection")
                ),
            ),
        ];
        rows.extend(
            report
                .hive_mind_backlog
                .map(|calls| ("Hive-mind", format!("backlog of {}", count(calls, "call")))),
        );
        rows.extend(
            report
                .sync_remotes
                .into_iter()
                .map(|remote| ("Sync", remote)),
        );
        rows.extend((report.held > 0).then(|| {
            (
                "Held",
                format!(
                    "{} until an extension works again",
                    count(report.held, "frame")
                ),
            )
        }));
        rows.extend(
            report
                .problems
                .is_empty()
                .then(|| ("Health", "ok".to_owned())),
        );
        rows.extend(
            report
                .problems
                .into_iter()
                .map(|problem| ("Problem", problem)),
        );
        rows.extend(report.recent_log.into_iter().map(|line| ("Log", line)));
        for (name, value) in rows {
            let name = out.paint(
                if name == "Problem" {
                    Style::Red
                } else {
                    Style::Bold
                },
                &format!("{name:<9}"),
            );
            out.painted(&format!("{name} {}", base::text::one_line(&value)))?;
        }
        Ok(())
    }
}

impl Report {
    fn gather(home: &Home) -> Result<Self> {
        let project = here::project()?;
        let since = base::time::now() - LATELY_DAYS * DAY;
        let mut report = Self {
            data: home.data.display().to_string(),
            settings: home.config.display().to_string(),
            ..Self::default()
        };
        // A failure here is raised as a fault, which is listed below.
        let _ = ingest::catch_up(home, &project);
        match Gate::load(home) {
            Ok(gate) => {
                report.excluded = gate.excludes_session(&std::env::current_dir()?, &project);
                report.paused = gate.pauses.is_paused();
                report.hive_mind_backlog = gate
                    .settings
                    .hive_mind
                    .cli_path
                    .and_then(|_| hive::forward::backlog(home).ok());
                report.sync_remotes = gate.settings.sync.remote.iter().map(sync::shown).collect();
            }
            Err(error) => report
                .problems
                .push(format!("nothing is captured: {error:#}")),
        }
        if let Err(error) = base::files::check_writable(&home.data) {
            report
                .problems
                .push(format!("nothing is captured: {error:#}"));
        }
        if let Err(error) = report.read_store(home, &project) {
            report
                .problems
                .push(format!("{:#}", store::error::explain(error)));
        }
        let dated = |fault: &Fault| {
            format!(
                "{} {}: {}",
                time::date_and_time(fault.at),
                fault.part,
                fault.message
            )
        };
        let known = |fault: &Fault| {
            fault.part == "settings"
                || report
                    .problems
                    .iter()
                    .any(|problem| problem.contains(&fault.message))
        };
        let faults: Vec<_> = health::faults(home)
            .iter()
            .filter(|fault| !known(fault))
            .map(dated)
            .collect();
        report.problems.extend(faults);
        report.recent_log = health::recent_log(home)
            .iter()
            .rev()
            .filter(|fault| fault.at > since)
            .take(3)
            .map(dated)
            .collect();
        let injections = shown::history(home, &project.id, since)?;
        report.injections = injections
            .iter()
            .filter(|injection| injection.bytes > 0)
            .count();
        report.injected_bytes = injections.iter().map(|injection| injection.bytes).sum();
        report.held = filters::held(home)?.len();
        report.pending = inbox::pending(home)?.len();
        report.store_bytes = home
            .store_files()
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum();
        Ok(Self {
            project: project.id,
            ..report
        })
    }

    fn read_store(&mut self, home: &Home, project: &Project) -> Result<()> {
        let store = store::Store::read(home, READ_WAIT)?;
        let totals = store.totals()?;
        self.frames = totals.frames;
        self.sessions = totals.sessions;
        self.projects = totals.projects;
        self.last_capture = totals.newest.map(time::timestamp);
        if let Some(row) = store.project(&project.id)? {
            self.project_frames = store.count(&row)?;
        }
        self.rules = rules::standing(&store, project, usize::MAX)?.len();
        Ok(())
    }
}
