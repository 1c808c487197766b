//! Plays Codex's part where there is no Codex: writes a thread's rollout as Codex does, and
//! makes its hook events. `demo`, `verify`, the tests and the benchmark use it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::event::Event;

pub struct FakeThread {
    pub id: String,
    pub cwd: PathBuf,
    pub rollout: PathBuf,
    /// Set for history: the time of the next line, in milliseconds. Otherwise lines are stamped now.
    pub clock: Option<i64>,
    turn: usize,
    lines: usize,
    unwritten: String,
}

impl FakeThread {
    /// `header` adds to the rollout's first line, for instance `git`.
    pub fn start(
        codex_home: &Path,
        id: &str,
        cwd: &Path,
        clock: Option<i64>,
        header: Value,
    ) -> Self {
        let started = time(clock);
        let rollout = codex_home.join(format!(
            "sessions/{}-{id}.jsonl",
            started.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S")
        ));
        let mut thread = Self {
            id: id.into(),
            cwd: cwd.into(),
            rollout,
            clock,
            turn: 0,
            lines: 0,
            unwritten: String::new(),
        };
        let meta = json!({"id": id, "session_id": id, "cwd": cwd, "source": "cli", "history_mode": "paginated"});
        thread.line("session_meta", merged(meta, header));
        thread
    }

    pub fn start_turn(&mut self) -> &mut Self {
        self.turn += 1;
        self.line(
            "event_msg",
            json!({"type": "task_started", "turn_id": self.turn_id()}),
        )
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.message("user", text)
            .item(json!({"type": "UserMessage", "content": [{"type": "text", "text": text}]}))
    }

    pub fn command(&mut self, command: &str, exit_code: i32, output: &str) -> &mut Self {
        let command = json!(["/bin/bash", "-lc", command]);
        self.item(json!({"type": "CommandExecution", "command": command, "exit_code": exit_code, "aggregated_output": output}));
        self.line(
            "response_item",
            json!({"type": "function_call_output", "output": output}),
        )
    }

    /// Runs a command, and returns the fields of its PostToolUse event.
    pub fn run(&mut self, command: &str, exit_code: i32, output: &str) -> Value {
        let call = format!("item-{}", self.lines);
        self.command(command, exit_code, output);
        json!({
            "tool_name": "Bash",
            "tool_use_id": call,
            "tool_input": {"command": command},
            "tool_response": output,
        })
    }

    pub fn edit(&mut self, file: &str) -> &mut Self {
        let path = self.cwd.join(file).display().to_string();
        self.item(json!({"type": "FileChange", "status": "completed", "changes": {path: {"type": "update"}}}))
    }

    pub fn reply(&mut self, text: &str) -> &mut Self {
        self.item(json!({"type": "AgentMessage", "content": [{"type": "Text", "text": text}]}))
            .message("assistant", text)
    }

    pub fn end_turn(&mut self, reply: &str) -> &mut Self {
        self.line("event_msg", json!({"type": "task_complete", "turn_id": self.turn_id(), "last_agent_message": reply}))
    }

    pub fn interrupt(&mut self) -> &mut Self {
        self.line(
            "event_msg",
            json!({"type": "turn_aborted", "turn_id": self.turn_id(), "reason": "interrupted"}),
        )
    }

    /// A whole turn without tools.
    pub fn exchange(&mut self, prompt: &str, reply: &str) -> &mut Self {
        self.start_turn()
            .prompt(prompt)
            .reply(reply)
            .end_turn(reply)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.rollout
            .parent()
            .map(fs_err::create_dir_all)
            .transpose()?;
        let mut file = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(&self.rollout)?;
        Ok(file.write_all(std::mem::take(&mut self.unwritten).as_bytes())?)
    }

    /// Writes the rollout so far, and returns a hook's stdin with the event's own `fields`.
    pub fn event(&mut self, event: Event, fields: Value) -> Result<String> {
        self.flush()?;
        let common = json!({
            "session_id": self.id,
            "turn_id": self.turn_id(),
            "transcript_path": self.rollout,
            "cwd": self.cwd,
            "hook_event_name": event.name(),
        });
        Ok(merged(common, fields).to_string())
    }

    fn turn_id(&self) -> String {
        format!("turn-{}", self.turn)
    }

    fn message(&mut self, role: &str, text: &str) -> &mut Self {
        self.line(
            "response_item",
            json!({"type": "message", "role": role, "content": [{"text": text}]}),
        )
    }

    pub fn item(&mut self, item: Value) -> &mut Self {
        let item = merged(item, json!({"id": format!("item-{}", self.lines)}));
        self.line(
            "event_msg",
            json!({"type": "item_completed", "turn_id": self.turn_id(), "item": item}),
        )
    }

    pub fn line(&mut self, kind: &str, payload: Value) -> &mut Self {
        let (at, ordinal) = (time(self.clock), self.lines);
        self.unwritten += &format!(
            "{{\"timestamp\":\"{at:.3}\",\"ordinal\":{ordinal},\"type\":\"{kind}\",\"payload\":{payload}}}\n"
        );
        self.lines += 1;
        self.clock = self.clock.map(|clock| clock + 1000);
        self
    }
}

fn time(clock: Option<i64>) -> Timestamp {
    clock
        .and_then(|at| Timestamp::from_millisecond(at).ok())
        .unwrap_or_else(Timestamp::now)
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
