//! The installed copy that is timed, and its history.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use codex::event::Event;
use codex::fake::FakeThread;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::corpus::{Corpus, TURNS_A_SESSION, Topic};
use crate::measure::{self, Sample, time};

/// An installed copy with a home of its own.
pub struct Site {
    root: TempDir,
    pub bin: PathBuf,
    hooks: Value,
    pub projects: Vec<PathBuf>,
}

impl Site {
    pub fn new(projects: usize) -> Result<Self> {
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

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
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

    pub fn cli_command(&self, arguments: &[&str]) -> Command {
        self.command(&self.bin.join("hooks-codex"), arguments)
    }

    pub fn cli(&self, arguments: &[&str]) -> Result<Sample> {
        time(&mut self.cli_command(arguments), "")
    }

    pub fn shell(&self, script: &str) -> Command {
        self.command("/bin/sh".as_ref(), &["-c", script])
    }

    pub fn hook(&self, event: Event) -> Command {
        self.shell(
            self.hooks["hooks"][event.name()][0]["hooks"][0]["command"]
                .as_str()
                .unwrap_or("false"),
        )
    }

    /// Runs the hook of an event in a thread.
    pub fn fire(&self, thread: &mut FakeThread, event: Event, fields: Value) -> Result<Sample> {
        time(&mut self.hook(event), &thread.event(event, fields)?)
    }

    pub fn floor(&self) -> Result<Sample> {
        time(&mut self.shell("/bin/true"), "")
    }

    pub fn thread(&self, number: usize, clock: Option<i64>) -> FakeThread {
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
pub type Past = (usize, Topic, String);

pub fn write_history(site: &Site, frames: usize) -> Result<Vec<Past>> {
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
