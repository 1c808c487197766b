use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use codex::fake::FakeThread;
use memory::language::memory_lines::INSTRUCTION;

use super::*;

/// A Codex thread whose events go to the real hooks.
pub struct Session<'a> {
    lab: &'a Lab,
    pub thread: FakeThread,
    /// What the user was told at the end of the last turn.
    pub notice: String,
}

impl Lab {
    pub fn session(&self) -> Session<'_> {
        self.session_in(&self.project)
    }

    pub fn session_in(&self, cwd: &Path) -> Session<'_> {
        self.session_with(cwd, None, json!({}))
    }

    pub fn session_with(&self, cwd: &Path, clock: Option<i64>, header: Value) -> Session<'_> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let id = format!(
            "00000000-0000-4000-8000-{:012}",
            NEXT.fetch_add(1, Ordering::Relaxed)
        );
        Session {
            lab: self,
            thread: FakeThread::start(&self.codex_home, &id, cwd, clock, header),
            notice: String::new(),
        }
    }

    /// A thread of some days ago on `main`, for `import` to find.
    pub fn history(&self, days_ago: i64) -> FakeThread {
        let at = base::time::now() - days_ago * base::time::DAY;
        self.session_with(&self.project, Some(at), json!({"git": {"branch": "main"}}))
            .thread
    }

    /// What a new session is told.
    pub fn brief(&self) -> String {
        self.session().start("startup")
    }
}

impl Session<'_> {
    pub fn fire(&mut self, event: Event, fields: Value) -> Told {
        self.lab
            .hook(event, self.thread.event(event, fields).unwrap())
    }

    /// Returns the brief without the instruction for memory lines, which every first brief has.
    pub fn start(&mut self, source: &str) -> String {
        let brief = self
            .fire(Event::SessionStart, json!({"source": source}))
            .context;
        let notes = brief.replace(INSTRUCTION, "");
        if notes.lines().count() > 2 {
            notes
        } else {
            String::new()
        }
    }

    /// Opens a turn, and returns what the prompt recalled.
    pub fn ask(&mut self, prompt: &str) -> String {
        self.thread.start_turn();
        self.steer(prompt)
    }

    pub fn steer(&mut self, prompt: &str) -> String {
        let recalled = self
            .fire(Event::UserPromptSubmit, json!({"prompt": prompt}))
            .context;
        self.thread.prompt(prompt).flush().unwrap();
        recalled
    }

    /// Runs a command, and returns what its output recalled.
    pub fn run(&mut self, command: &str, exit_code: i32, output: &str) -> String {
        let fields = self.thread.run(command, exit_code, output);
        self.fire(Event::PostToolUse, fields).context
    }

    pub fn answer(&mut self, reply: &str) -> &mut Self {
        self.thread.reply(reply);
        self.notice = self
            .fire(Event::Stop, json!({"last_assistant_message": reply}))
            .notice;
        self.thread.end_turn(reply).flush().unwrap();
        self
    }

    /// A whole turn, stored by the time this returns.
    pub fn turn(&mut self, prompt: &str, reply: &str) -> &mut Self {
        self.ask(prompt);
        self.answer(reply).lab.settle();
        self
    }

    pub fn compact(&mut self) -> &mut Self {
        self.fire(Event::PreCompact, json!({"trigger": "auto"}));
        self
    }
}
