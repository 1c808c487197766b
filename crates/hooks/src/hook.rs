//! What each event captures and asks for.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use capture::extension::{self, Lifecycle};
use capture::gate::Gate;
use capture::health::{self, Fault};
use capture::home::Home;
use capture::inbox::{self, Captured, Record};
use capture::project::Project;
use capture::recall::{Question, Request, SECOND_MEMORY_WAIT};
use capture::{errors, shell, text};
use codex::event::{CONTEXT_LIMIT, Event, Payload};
use serde_json::json;

use crate::memory_cli::MemoryCli;

const ID_BYTES: usize = 128;

pub struct Hook<'a> {
    event: Event,
    home: &'a Home,
    gate: &'a Gate,
    payload: Payload,
    cwd: PathBuf,
    deadline: Instant,
    fault: Option<Fault>,
}

impl<'a> Hook<'a> {
    pub fn new(
        event: Event,
        home: &'a Home,
        gate: &'a Gate,
        payload: Payload,
        deadline: Instant,
    ) -> Self {
        let cwd = payload
            .cwd
            .as_deref()
            .and_then(|cwd| std::path::absolute(cwd).ok());
        let cwd = cwd
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default();
        Self {
            event,
            home,
            gate,
            payload,
            cwd,
            deadline,
            fault: None,
        }
    }

    /// The context to inject, and what went wrong on the way.
    #[inline(always)]
    pub fn handle(mut self, event: Event, memory: Option<MemoryCli>) -> (String, Option<Fault>) {
        let mut context = String::new();
        match (event, memory) {
            _ if self.gate.is_codex_internal(&self.cwd) => {
                self.say("skipped: this is Codex's own memory work")
            }
            (Event::SessionStart, Some(memory)) => context = self.session_start(memory),
            (Event::UserPromptSubmit, Some(memory)) => context = self.prompt(memory),
            (Event::PostToolUse, _) => context = self.tool_output(),
            (Event::Stop, _) => self.hand_over(Captured::Reply(
                self.gate
                    .clean(self.payload.reply.as_deref().unwrap_or_default()),
            )),
            _ => self.hand_over(Captured::Compaction(
                self.gate.clean(text::head(&self.payload.trigger, ID_BYTES)),
            )),
        }
        (context, self.fault)
    }

    fn session_start(&mut self, mut memory: MemoryCli) -> String {
        health::clear(self.home, "settings");
        let question = Question::Brief {
            source: self.payload.source.clone(),
            transcript: self.payload.transcript.clone(),
        };
        self.ask(&mut memory, Project::of(&self.cwd), question);
        self.answer(memory)
    }

    fn prompt(&mut self, mut memory: MemoryCli) -> String {
        let Some(prompt) = self.payload.prompt.take() else {
            self.say("not captured: the event has no prompt text");
            return String::new();
        };
        if self.payload.is_delegated() {
            self.say("not captured: Codex wrote this prompt for a subagent or a review");
            return String::new();
        }
        let (project, prompt) = (Project::of(&self.cwd), self.gate.clean(&prompt));
        self.ask(
            &mut memory,
            project.clone(),
            Question::Prompt(prompt.clone()),
        );
        let (home, gate) = (self.home, self.gate);
        let mut extensions = gate
            .settings
            .extensions(Lifecycle::BeforePromptBuild)
            .peekable();
        let shared = extensions.peek().is_some()
            && !gate.is_paused(capture::now())
            && !gate.excludes(&self.cwd, &project);
        let message = shared.then(|| {
            extension::message(
                Lifecycle::BeforePromptBuild,
                &self.session(),
                &project.id,
                json!({"text": prompt}),
            )
        });
        self.capture(project, Captured::Prompt(prompt));
        let calls: Vec<_> = extensions
            .flat_map(|extension| {
                Some(extension.start(home, message.as_ref()?, Some(self.deadline)))
            })
            .collect();
        let mut context = self.answer(memory);
        for added in calls
            .into_iter()
            .filter_map(|call| call.answer(home).ok()?.context)
            .filter(|added| !added.trim().is_empty())
        {
            context = text::clip(format!("{context}\n{added}").trim(), CONTEXT_LIMIT);
        }
        context
    }

    fn tool_output(&mut self) -> String {
        let Payload {
            tool,
            command,
            tool_output,
            ..
        } = &self.payload;
        if tool != "Bash" || shell::only_looks(command) || shell::runs_our_cli(command) {
            return String::new();
        }
        let signatures = errors::solved_in(self.home, tool_output);
        if signatures.is_empty() {
            return String::new();
        }
        let mut memory = MemoryCli::start();
        self.ask(
            &mut memory,
            Project::of(&self.cwd),
            Question::Error(signatures),
        );
        self.answer(memory)
    }

    /// Captures the end of a turn or a compaction, and wakes ingest.
    fn hand_over(&mut self, captured: Captured) {
        let is_blank = matches!(&captured, Captured::Reply(text) | Captured::Compaction(text) if text.is_empty());
        if is_blank && self.payload.transcript.is_none() && self.payload.session.is_empty() {
            self.say("not captured: the event has no text and no session");
        } else if self.capture(Project::of(&self.cwd), captured) {
            self.track("start", inbox::wake_ingest(self.home));
        }
    }

    fn capture(&mut self, project: Project, captured: Captured) -> bool {
        let at = capture::now();
        let refusal = match () {
            () if self.payload.ephemeral => "this run is ephemeral",
            () if self.gate.is_paused(at) => "capture is paused",
            () if self.gate.excludes(&self.cwd, &project) => "this folder is excluded",
            () => {
                let turn = text::head(&self.payload.turn, ID_BYTES).to_owned();
                let (cwd, transcript) = (self.cwd.clone(), self.payload.transcript.clone());
                let record = Record {
                    at,
                    session: self.session(),
                    turn,
                    cwd,
                    project,
                    transcript,
                    captured,
                };
                return self
                    .track("inbox", inbox::append(self.home, &record))
                    .is_some();
            }
        };
        self.say(&format!("not captured: {refusal}"));
        false
    }

    fn ask(&mut self, memory: &mut MemoryCli, project: Project, question: Question) {
        let settings = &self.gate.settings;
        let bytes = if matches!(question, Question::Brief { .. }) {
            settings.brief_bytes
        } else {
            settings.prompt_bytes
        };
        let session =
            (!self.payload.ephemeral && !self.payload.session.is_empty()).then(|| self.session());
        // A subagent has its parent's session id, but not its context.
        let session = session
            .map(|id| id + text::head(self.payload.agent.as_deref().unwrap_or_default(), ID_BYTES));
        let wait_ms = self
            .deadline
            .saturating_duration_since(Instant::now())
            .as_millis() as u64
            * 2
            / 3;
        let second_memory =
            matches!(question, Question::Brief { .. }) && settings.hive_mind.cli_path.is_some();
        self.deadline += if second_memory {
            SECOND_MEMORY_WAIT
        } else {
            Duration::ZERO
        };
        memory.ask(
            &Request {
                project,
                session,
                question,
                bytes,
                wait_ms,
                second_memory,
            },
            self.deadline,
        );
    }

    fn answer(&mut self, memory: MemoryCli) -> String {
        self.track("recall", memory.answer(self.deadline))
            .unwrap_or_default()
    }

    fn session(&self) -> String {
        text::one_line(text::head(&self.payload.session, ID_BYTES))
    }

    fn track<T>(&mut self, part: &str, result: Result<T>) -> Option<T> {
        match &result {
            Ok(_) => health::clear(self.home, part),
            Err(error) => self.fault = Some(crate::raise(self.event, self.home, part, error)),
        }
        result.ok()
    }

    fn say(&self, reason: &str) {
        crate::say(self.event, reason);
    }
}
