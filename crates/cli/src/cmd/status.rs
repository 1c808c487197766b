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

use crate::here::{self, Here, READ_WAIT};
use crate::out::{Out, Style};
use crate::told::Cost;

const LATELY_DAYS: i64 = 7;

/// Show what is stored, what it has cost in tokens lately, and whether all is well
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
    #[serde(flatten)]
    cost: Cost,
    semantic: String,
    hint: Option<String>,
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
        for (name, value) in report.rows() {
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
    fn rows(self) -> Vec<(&'static str, String)> {
        let (frames, rules) = (
            count(self.project_frames, "frame"),
            count(self.rules, "rule"),
        );
        let mut rows = vec![("Project", format!("{}: {frames}, {rules}", self.project))];
        rows.extend(self.hint.clone().map(|hint| ("Hint", hint)));
        rows.extend(self.cost_rows());
        rows.push(("Capture", self.capture_row()));
        rows.push(("Store", self.store_row()));
        if !self.semantic.is_empty() {
            rows.push(("Semantic", self.semantic));
        }
        rows.push(("Settings", self.settings));
        if let Some(calls) = self.hive_mind_backlog {
            rows.push(("Hive-mind", format!("backlog of {}", count(calls, "call"))));
        }
        rows.extend(self.sync_remotes.into_iter().map(|remote| ("Sync", remote)));
        if self.held > 0 {
            rows.push((
                "Held",
                format!(
                    "{} until an extension works again",
                    count(self.held, "frame")
                ),
            ));
        }
        if self.problems.is_empty() {
            rows.push(("Health", "ok".to_owned()));
        }
        rows.extend(
            self.problems
                .into_iter()
                .map(|problem| ("Problem", problem)),
        );
        rows.extend(self.recent_log.into_iter().map(|line| ("Log", line)));
        rows
    }

    fn cost_rows(&self) -> Vec<(&'static str, String)> {
        let (bytes, injections) = (
            count(self.injected_bytes, "byte"),
            count(self.injections, "injection"),
        );
        let mut rows = vec![(
            "Injected",
            format!("{bytes} in {injections} over {LATELY_DAYS} days"),
        )];
        if self.cost.told_sessions > 0 {
            let tokens = count(self.cost.tokens_a_session, "token");
            let sessions = count(self.cost.told_sessions, "session");
            rows.push(("Cost", format!("about {tokens} a session, in {sessions}")));
        }
        for (kind, share) in &self.cost.told {
            let (lines, tokens) = (count(share.lines, "line"), count(share.tokens, "token"));
            rows.push(("Told", format!("{kind}: {lines}, about {tokens} in all")));
        }
        if !self.cost.told.is_empty() {
            let rest = "the rest is headings and instructions, such as how to save a rule";
            rows.push(("Told", rest.to_owned()));
        }
        rows
    }

    fn capture_row(&self) -> String {
        let state = match (self.paused, self.excluded) {
            (true, _) => "paused; run `hooks-codex resume`",
            (_, true) => "off in this folder, which is excluded",
            _ => "on",
        };
        let last = self.last_capture.map_or("never".to_owned(), |at| {
            time::date_and_time(at.as_millisecond())
        });
        format!(
            "{state}; last {last}; {} waiting",
            count(self.pending, "record")
        )
    }

    fn store_row(&self) -> String {
        let totals = [
            count(self.frames, "frame"),
            count(self.sessions, "session"),
            count(self.projects, "project"),
        ];
        let size = indicatif::DecimalBytes(self.store_bytes);
        format!("{}, {size} in {}", totals.join(", "), self.data)
    }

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
        report.cost = Cost::of(&injections);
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
        match super::semantic::state(home, &store) {
            Ok(state) => self.semantic = state,
            Err(error) => self.problems.push(format!("{error:#}")),
        }
        let here = Here {
            project: project.clone(),
            store,
        };
        self.hint = here.hint_at_similar_project()?;
        Ok(())
    }
}
