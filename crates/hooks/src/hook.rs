//! What each event captures and asks for.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use base::home::Home;
use base::settings::Lifecycle;
use base::{files, paths, text, time};
use capture::echoes::SessionSecrets;
use capture::extension::{self, Call};
use capture::gate::{Gate, Refusal};
use capture::health::{self, Fault};
use capture::inbox::{self, Captured, Record};
use capture::project::Project;
use capture::reminder::Reminder;
use capture::request::{Question, Request, SECOND_MEMORY_WAIT, Told};
use capture::tool::{self, Outcome, errors, known, purpose};
use codex::event::{CONTEXT_LIMIT, Event, Payload};
use codex::rollout::{Command, locate, tail};
use codex::wrappers;
use serde_json::json;

use crate::memory_cli::MemoryCli;
use crate::patience::Patience;
use crate::stderr;

const ID_BYTES: usize = 128;
/// The brief, and the user's word that a rule was saved, are worth more than the usual deadline.
const LONG_WAIT: Duration = Duration::from_secs(2);

pub struct Hook<'a> {
    event: Event,
    home: &'a Home,
    gate: &'a Gate,
    payload: Payload,
    session: String,
    cwd: PathBuf,
    patience: Patience,
    told: Told,
    /// The last thing that went wrong.
    fault: Option<Fault>,
}

impl<'a> Hook<'a> {
    pub fn new(
        event: Event,
        home: &'a Home,
        gate: &'a Gate,
        payload: Payload,
        patience: Patience,
    ) -> Self {
        let session = text::one_line(text::head(&payload.session, ID_BYTES));
        let cwd = session_folder(&payload);
        Self {
            event,
            home,
            gate,
            payload,
            session,
            cwd,
            patience,
            told: Told::default(),
            fault: None,
        }
    }

    /// `program` is the main event of this executable, so that it holds no other's code.
    #[inline(always)]
    pub fn handle(mut self, program: Event, memory: Option<MemoryCli>) -> Told {
        match (program, memory) {
            _ if self.gate.is_codex_own_work(&self.cwd) => {
                self.say(&format!("skipped: {}", Refusal::CodexOwnWork))
            }
            (Event::SessionStart, Some(memory)) => self.start(memory),
            (Event::UserPromptSubmit, Some(memory)) => self.prompt(memory),
            (Event::PostToolUse, _) => self.tool_output(),
            (Event::Stop, _) if self.event == Event::SessionEnd => self.end(),
            (Event::Stop, _) => self.stop(),
            _ => self.compaction(),
        }
        self.told
    }

    fn start(&mut self, mut memory: MemoryCli) {
        let project = Project::of(&self.cwd);
        if self.event == Event::SubagentStart {
            self.ask(&mut memory, &project, vec![Question::Rules]);
            self.listen(memory, LONG_WAIT);
            return;
        }
        health::clear(self.home, "settings");
        let source = self.payload.source.clone();
        self.ask(&mut memory, &project, vec![Question::Brief(source.clone())]);
        if !self.listen(memory, self.brief_wait()) && !self.payload.ephemeral {
            Reminder::Brief.leave(self.home, &self.session, &source);
        }
        if self.gate.pauses.is_paused() {
            self.tell_user(&format!("Memory: {}.", Refusal::Paused));
        }
        if let Some(problem) = health::daily_notice(self.home, self.fault.take()) {
            self.tell_user(&problem);
        }
    }

    fn prompt(&mut self, mut memory: MemoryCli) {
        let Some(wrapped) = self.payload.prompt.take() else {
            return self.say("not captured: the event has no prompt text");
        };
        if self.payload.is_delegated() {
            return self.say("not captured: Codex wrote this prompt for a subagent or a review");
        }
        let project = Project::of(&self.cwd);
        let mut secrets = SessionSecrets::load(self.home, &self.session, None);
        let prompt = self.gate.clean_in(&mut secrets, wrappers::typed(&wrapped));

        let missed_brief = Reminder::Brief.take(self.home, &self.session);
        let mut questions = Vec::from_iter(missed_brief.clone().map(Question::Brief));
        questions.push(Question::Prompt(prompt.clone()));
        self.ask(&mut memory, &project, questions);

        let mut calls = Vec::new();
        if self.refusal(&project).is_none() {
            for extension in self.gate.settings.extensions(Lifecycle::BeforePromptBuild) {
                let message = extension::message(
                    Lifecycle::BeforePromptBuild,
                    &self.session,
                    &project.id,
                    json!({"text": prompt}),
                );
                calls.push(Call::start(
                    extension,
                    self.home,
                    &message,
                    Some(self.patience.deadline()),
                ));
            }
        }
        if self.capture(project, Captured::Prompt(prompt)) {
            // Ingest finds the same secrets in the rollout, should this fail.
            let _ = secrets.save();
        }

        let wait = if missed_brief.is_some() {
            self.brief_wait()
        } else {
            Duration::ZERO
        };
        if let (false, Some(source)) = (self.listen(memory, wait), missed_brief) {
            Reminder::Brief.leave(self.home, &self.session, &source);
        }
        for call in calls {
            let added = call
                .answer(self.home)
                .ok()
                .and_then(|answer| answer.context);
            let joined = format!("{}\n{}", self.told.context, added.unwrap_or_default());
            self.told.context = text::clip(joined.trim(), CONTEXT_LIMIT);
        }
    }

    fn tool_output(&mut self) {
        let known = if self.payload.tool == "Bash" {
            known::load(self.home)
        } else {
            Vec::new()
        };
        if known.is_empty() || purpose::only_looks(&self.payload.command) {
            return;
        }
        let command = self.finished_command();
        if tool::outcome(&command) != Outcome::Failed {
            return;
        }
        let error =
            errors::telling_lines(&self.gate.clean(&errors::both_ends(&command.output))).join("\n");
        let Some(signature) =
            errors::signature(&error).filter(|signature| known.contains(signature))
        else {
            return;
        };
        let mut memory = MemoryCli::start();
        self.ask(
            &mut memory,
            &Project::of(&self.cwd),
            vec![Question::Error(signature)],
        );
        self.listen(memory, Duration::ZERO);
    }

    /// The event has no exit code, and only the last chunk of a long command's output. The rollout has both.
    fn finished_command(&mut self) -> Command {
        let rollout = self
            .payload
            .transcript
            .as_deref()
            .filter(|_| !self.payload.call.is_empty());
        let recorded = rollout.and_then(|rollout| tail::command(rollout, &self.payload.call));
        recorded.unwrap_or_else(|| Command {
            line: std::mem::take(&mut self.payload.command),
            output: std::mem::take(&mut self.payload.tool_output),
            ..Command::default()
        })
    }

    fn stop(&mut self) {
        let reply = wrappers::without_directives(self.payload.reply.as_deref().unwrap_or_default());
        let reply = self.gate.clean_in(
            &mut SessionSecrets::load(self.home, &self.session, None),
            &reply,
        );
        let has_memory_line = has_memory_line(&reply);
        let project = Project::of(&self.cwd);
        if !self.hand_over(&project, Captured::Reply(reply)) {
            if let Some(refusal) = self.refusal(&project).filter(|_| has_memory_line) {
                self.tell_user(&format!("Memory saved nothing: {refusal}."));
            }
            return;
        }
        if Reminder::Changes.take(self.home, &self.session).is_some() || has_memory_line {
            let mut memory = MemoryCli::start();
            self.ask(&mut memory, &project, vec![Question::Changes]);
            self.listen(memory, LONG_WAIT);
        }
    }

    fn compaction(&mut self) {
        if self.payload.is_delegated() {
            return self.say("not captured: a subagent's compaction is not its parent's");
        }
        let trigger = self.gate.clean(text::head(&self.payload.trigger, ID_BYTES));
        self.hand_over(&Project::of(&self.cwd), Captured::Compaction(trigger));
    }

    fn end(&mut self) {
        self.hand_over(&Project::of(&self.cwd), Captured::End);
    }

    /// Captures something and wakes ingest. False if it was not captured.
    fn hand_over(&mut self, project: &Project, captured: Captured) -> bool {
        let has_text = matches!(&captured, Captured::Reply(text) | Captured::Compaction(text) if !text.is_empty());
        if !has_text && self.payload.transcript.is_none() && self.session.is_empty() {
            self.say("not captured: the event has no text and no session");
            return false;
        }
        let is_captured = self.capture(project.clone(), captured);
        if is_captured {
            self.track("start", inbox::wake_ingest(self.home));
        }
        is_captured
    }

    fn capture(&mut self, project: Project, captured: Captured) -> bool {
        if self.payload.ephemeral {
            self.say("not captured: this run is ephemeral");
            return false;
        }
        if let Some(refusal) = self.refusal(&project) {
            self.say(&format!("not captured: {refusal}"));
            return false;
        }
        let record = Record {
            at: time::now(),
            session: self.session.clone(),
            turn: text::head(&self.payload.turn, ID_BYTES).to_owned(),
            cwd: paths::lossy(&self.cwd),
            project,
            transcript: self.payload.transcript.clone(),
            captured,
        };
        let written = inbox::append(self.home, &record);
        // A disk that takes no record takes no note of the fault either, so the user hears it now.
        if let Err(error) = &written {
            self.tell_user(&format!("Memory is not saving this session: {error:#}"));
        }
        self.track("inbox", written).is_some()
    }

    fn refusal(&self, project: &Project) -> Option<Refusal> {
        self.gate.refusal(time::now(), &self.cwd, project)
    }

    fn ask(&mut self, memory: &mut MemoryCli, project: &Project, questions: Vec<Question>) {
        // A subagent has its parent's session id, but not its context.
        let agent = text::head(self.payload.agent.as_deref().unwrap_or_default(), ID_BYTES);
        let leaves_a_trace = !self.payload.ephemeral && !self.session.is_empty();
        let is_brief = matches!(questions.first(), Some(Question::Brief(_)));
        let rollout = self.payload.transcript.as_deref().filter(|_| is_brief);
        let request = Request {
            // Listed here while the memory CLI is still loading.
            reverts: rollout.map(locate::reverts_beside).unwrap_or_default(),
            project: project.clone(),
            folder: project.folder_of(&self.cwd),
            session: leaves_a_trace.then(|| format!("{}{agent}", self.session)),
            transcript: self.payload.transcript.clone(),
            is_captured: !self.payload.ephemeral && self.refusal(project).is_none(),
            questions,
            wait_ms: self.gate.settings.deadline_ms * 3 / 5,
        };
        memory.ask(&request, self.patience.deadline());
        // Making a file is slow, and this process would only wait. The memory CLI reports a failure.
        if let Some(session) = request.session.filter(|_| is_brief) {
            let _ = files::append(&self.home.shown(&project.id, &session), b"");
        }
    }

    /// Waits for the answer until the usual deadline, or for `at_least`. False if none came.
    fn listen(&mut self, memory: MemoryCli, at_least: Duration) -> bool {
        let answer = memory.answer(&self.patience, at_least);
        let Some(told) = self.track("recall", answer) else {
            return false;
        };
        self.told.context = told.context;
        self.tell_user(&told.notice);
        true
    }

    fn brief_wait(&self) -> Duration {
        let asks_second_memory = self.gate.settings.hive_mind.cli_path.is_some();
        let usual = LONG_WAIT.max(self.gate.settings.deadline());
        if asks_second_memory {
            usual + SECOND_MEMORY_WAIT
        } else {
            usual
        }
    }

    /// All that a hook has to say to the user goes on one line.
    fn tell_user(&mut self, notice: &str) {
        self.told.notice = format!("{} {notice}", self.told.notice).trim().to_owned();
    }

    fn track<T>(&mut self, part: &str, result: Result<T>) -> Option<T> {
        match &result {
            Ok(_) => health::clear(self.home, part),
            Err(error) => self.fault = Some(stderr::raise(self.event, self.home, part, error)),
        }
        result.ok()
    }

    fn say(&self, reason: &str) {
        stderr::say(self.event, reason);
    }
}

/// Codex runs a hook in the session's folder, whose name in the event is garbled if it is not UTF-8.
fn session_folder(payload: &Payload) -> PathBuf {
    let named = payload
        .cwd
        .as_deref()
        .and_then(|cwd| std::path::absolute(cwd).ok());
    let is_garbled = |path: &PathBuf| path.to_string_lossy().contains('\u{fffd}') && !path.exists();
    named
        .filter(|path| !is_garbled(path))
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default()
}

/// A quick first look. The memory reads the lines properly.
fn has_memory_line(reply: &str) -> bool {
    let opens_one = |line: &str| {
        let opening = text::head(line.trim_start_matches(|c: char| !c.is_alphabetic()), 16)
            .to_ascii_lowercase();
        text::strip_any(&opening, &["memory rule", "memory note", "memory outdated"]).is_some()
    };
    reply.lines().any(opens_one)
}
