//! Runs hook commands as Codex would, against a scratch store that is deleted afterwards.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base::child::Child;
use base::files;
use base::home::{HOME_VARIABLE, Home};
use capture::request::Told;
use capture::{health, inbox};
use codex::app_server::AppServer;
use codex::event::Event;
use codex::fake::{FakeThread, ScriptedModel};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Site;

const HOOK_WAIT: Duration = Duration::from_secs(10);
const TURN_WAIT: Duration = Duration::from_secs(60);

/// A scratch project with its own memory.
pub struct Scratch {
    commands: Vec<String>,
    home: Home,
    project: PathBuf,
    folder: TempDir,
}

impl Scratch {
    /// `commands` are in the order of `Event::MAIN`.
    pub fn new(commands: &[String]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("hooks-codex-").tempdir()?;
        let (home, project) = (
            Home::at(&folder.path().join("memory")),
            folder.path().join("project"),
        );
        // Its own repository, whatever the temporary folder lies in.
        files::append(&project.join(".git/HEAD"), b"ref: refs/heads/main\n")?;
        // This shows that the hooks work, not that the machine is idle.
        files::append(&home.config, b"deadline_ms = 4000\n")?;
        Ok(Self {
            commands: commands.to_vec(),
            home,
            project,
            folder,
        })
    }

    pub fn thread(&self, id: &str) -> FakeThread {
        FakeThread::start(
            &self.folder.path().join("codex"),
            id,
            &self.project,
            None,
            json!({}),
        )
    }

    /// Fires one event, and returns what its hook tells the model and the user.
    pub fn fire(&self, thread: &mut FakeThread, event: Event, fields: Value) -> Result<Told> {
        let (shell, flag) = if cfg!(windows) {
            ("cmd", "/c")
        } else {
            ("sh", "-c")
        };
        let mut command = Command::new(shell);
        command
            .args([flag, &self.commands[event.served_by() as usize]])
            .env(HOME_VARIABLE, &self.home.data)
            .current_dir(&self.project);
        let deadline = Instant::now() + HOOK_WAIT;
        let run = |mut child: Child| {
            child.send(thread.event(event, fields)?.as_bytes(), deadline);
            let output = child.output()?.all(deadline)?;
            let status = child.wait(deadline)?;
            ensure!(status.success(), "it ended with {status}");
            health::faults(&self.home)
                .first()
                .map_or(Ok(output), |fault| {
                    Err(anyhow::Error::msg(fault.message.clone()))
                })
        };
        let output = Child::start(&mut command)
            .and_then(run)
            .with_context(|| format!("the {} hook failed", event.name()))?;
        if output.trim_ascii().is_empty() {
            return Ok(Told::default());
        }
        let output: Value = serde_json::from_slice(&output)
            .with_context(|| format!("the {} hook printed what Codex rejects", event.name()))?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Ok(Told {
            context: text(&output["hookSpecificOutput"]["additionalContext"]),
            notice: text(&output["systemMessage"]),
        })
    }

    /// A whole turn, in which `work` is what the model does. Returns what the user is told at its end.
    pub fn turn(
        &self,
        thread: &mut FakeThread,
        prompt: &str,
        work: impl FnOnce(&mut FakeThread),
        reply: &str,
    ) -> Result<String> {
        self.fire(
            thread.start_turn(),
            Event::UserPromptSubmit,
            json!({"prompt": prompt}),
        )?;
        work(thread.prompt(prompt));
        let told = self.fire(
            thread.reply(reply),
            Event::Stop,
            json!({"last_assistant_message": reply}),
        )?;
        thread.end_turn(reply).flush()?;
        Ok(told.notice)
    }

    /// Waits until ingest has taken everything. False if it does not.
    fn settle(&self) -> bool {
        let deadline = Instant::now() + HOOK_WAIT / 3;
        while inbox::pending(&self.home).is_ok_and(|pending| !pending.is_empty())
            && health::faults(&self.home).is_empty()
        {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        files::lock(&inbox::writer_lock(&self.home), HOOK_WAIT).is_ok_and(|lock| lock.is_some())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // An ingest that is still starting would create the folder again.
        self.settle();
    }
}

/// A scratch memory that has saved and recalled a canary through every hook.
pub(super) struct Trial {
    scratch: Scratch,
    canary: String,
}

impl Trial {
    pub fn run(commands: &[String]) -> Result<Self> {
        let (scratch, canary) = (
            Scratch::new(commands)?,
            format!("canary{}", base::time::now()),
        );
        let (failure, reply) = (
            "error: the canary cage is missing",
            format!("The canary is called {canary}."),
        );
        let mut first = scratch.thread("first");
        let work = |thread: &mut FakeThread| {
            _ = thread
                .command("make", 1, failure)
                .command("mkdir cage", 0, "")
                .command("make", 0, "")
        };
        scratch.turn(&mut first, "Name the canary.", work, &reply)?;
        ensure!(
            scratch.settle() && inbox::pending(&scratch.home)?.is_empty(),
            "the Stop hook did not get the turn stored"
        );
        let mut second = scratch.thread("second");
        let brief = scratch.fire(
            &mut second,
            Event::SessionStart,
            json!({"source": "startup"}),
        )?;
        ensure!(
            brief.context.contains(&canary),
            "the SessionStart hook did not recall what the Stop hook saved"
        );
        let mut third = scratch.thread("third");
        let recalled = scratch.fire(
            third.start_turn(),
            Event::UserPromptSubmit,
            json!({"prompt": "What is the canary called?"}),
        )?;
        ensure!(
            recalled.context.contains(&canary),
            "the UserPromptSubmit hook did not recall the saved turn"
        );
        let tool = third.run("make", 1, failure);
        ensure!(
            scratch
                .fire(&mut third, Event::PostToolUse, tool)?
                .context
                .contains("mkdir cage"),
            "the PostToolUse hook did not recall a fix"
        );
        scratch.fire(&mut third, Event::PreCompact, json!({"trigger": "manual"}))?;
        ensure!(
            scratch.settle(),
            "the PreCompact hook did not store what was pending"
        );
        // The live turn should find the first session as the latest.
        scratch.turn(&mut first, "Name the canary again.", |_| (), &reply)?;
        Ok(Self { scratch, canary })
    }

    /// One ephemeral turn of the user's own Codex against the loopback model.
    pub fn live(&self, site: &Site, needs_plugins: bool) -> Result<String> {
        let model = ScriptedModel::start()?;
        let mut codex = site.codex()?;
        // With plugins on, Codex syncs a marketplace from the internet.
        let settings = model
            .settings()
            .into_iter()
            .chain((!needs_plugins).then(|| "features.plugins=false".to_owned()));
        codex.args(settings.flat_map(|setting| ["-c".to_owned(), setting]));
        codex
            .env(HOME_VARIABLE, &self.scratch.home.data)
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        let mut server = AppServer::start(&mut codex)?;
        let thread = json!({"cwd": self.scratch.project, "ephemeral": true, "sandbox": "read-only", "approvalPolicy": "never"});
        let thread = server.start_thread(thread)?;
        server.start_turn(&thread, "What is the canary called?")?;
        server.finish_turn(&thread, TURN_WAIT)?;
        ensure!(
            !model.requests().is_empty(),
            "Codex sent no request to the loopback model"
        );
        ensure!(
            model
                .developer_messages()
                .iter()
                .any(|text| text.contains(&self.canary)),
            "the model's request did not hold the canary from memory"
        );
        Ok("Codex ran a turn, and the model received a canary from memory".to_owned())
    }
}
