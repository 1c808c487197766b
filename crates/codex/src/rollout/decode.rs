//! Turns rollout lines into records, for the paginated and the legacy format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use super::raw_call::{self, Call};
use super::{Item, MESSAGE_TOOL, Position, Record, Thread};
use crate::event::without_editor_context;
use crate::json::Object;

/// Bounds the calls that wait for an output which never comes.
const OPEN_CALL_LIMIT: usize = 64;
const PATCH_REFUSED: &str = "apply_patch verification failed";

pub struct Decoder {
    pub thread: Thread,
    pub position: Position,
    /// The latest assistant message. It is the reply only if the turn ends after it.
    message: Option<Message>,
    calls: Vec<OpenCall>,
}

struct Message {
    offset: u64,
    at: i64,
    text: String,
}

struct OpenCall {
    offset: u64,
    id: String,
    call: Call,
}

impl Decoder {
    pub fn new(thread: Thread, position: Position) -> Self {
        Self {
            thread,
            position,
            message: None,
            calls: Vec::new(),
        }
    }

    pub fn resumable(&self) -> Position {
        let open = self
            .calls
            .iter()
            .map(|call| call.offset)
            .chain(self.message.as_ref().map(|m| m.offset));
        Position {
            offset: open.min().unwrap_or(self.position.offset),
            ..self.position.clone()
        }
    }

    pub fn line(&mut self, line: &str, out: &mut Vec<Record>) -> serde_json::Result<()> {
        let paginated = self.thread.paginated;
        // Half of a paginated file repeats its events as raw items; those need no parsing.
        // Only a patch that does not fit has no event.
        let has = |bytes: usize, mark: &str| line[..line.floor_char_boundary(bytes)].contains(mark);
        if paginated && has(100, r#""type":"response_item","payload""#) && !has(300, PATCH_REFUSED)
        {
            return Ok(());
        }
        let line = Object::parse(line)?;
        let Some(at) = time(&line) else { return Ok(()) };
        match line.tag("type") {
            "turn_context" => {
                let cwd = line.object("payload").text("cwd").map(PathBuf::from);
                self.position.cwd = cwd.filter(|cwd| *cwd != self.thread.cwd);
            }
            "event_msg" => self.event(&line.object("payload"), at, out),
            "response_item" if !paginated => self.raw_item(&line.object("payload"), at, out),
            "response_item"
                if line
                    .object("payload")
                    .tag("output")
                    .starts_with(PATCH_REFUSED) =>
            {
                self.emit(
                    at,
                    line.object("payload").tag("call_id"),
                    tool("apply_patch", false),
                    out,
                );
            }
            "compacted" => self.emit(at, &at.to_string(), Item::Compacted, out),
            _ => {}
        }
        Ok(())
    }

    /// Files without turn ids never mark the end of a turn: the next prompt or the file's end does.
    pub fn finish(&mut self, out: &mut Vec<Record>) {
        if let Some(message) = self.message.take_if(|_| !self.position.has_turn_ids) {
            // An earlier call would keep the position before this message, and it would be read again.
            self.calls.retain(|call| call.offset > message.offset);
            self.emit(message.at, "", Item::Reply(message.text), out);
        }
    }

    fn event(&mut self, event: &Object, at: i64, out: &mut Vec<Record>) {
        match event.tag("type") {
            "task_started" | "turn_started" if !event.tag("turn_id").is_empty() => {
                self.finish(out);
                self.close_turn();
                self.position.turn = event.tag("turn_id").to_owned();
                self.position.has_turn_ids = true;
            }
            "user_message" => self.prompt(event.text("message").unwrap_or_default(), at, out),
            "agent_message" => self.hold_message(event.text("message").unwrap_or_default(), at),
            "item_completed" => self.item(&event.object("item"), at, out),
            "task_complete" | "turn_complete" => {
                let said_at = self.close_turn().map_or(at, |message| message.at);
                if let Some(reply) = event.text("last_agent_message") {
                    self.emit(said_at, "", Item::Reply(reply), out);
                }
                let error = event.object("error").text("message");
                self.emit(at, "", error.map_or(Item::Completed, Item::Failed), out);
            }
            "turn_aborted" => {
                self.close_turn();
                self.emit(at, "", Item::Interrupted, out);
            }
            _ => {}
        }
    }

    fn item(&mut self, item: &Object, at: i64, out: &mut Vec<Record>) {
        let content = || {
            item.objects("content")
                .iter()
                .filter_map(|part| part.text("text"))
                .collect()
        };
        let (id, succeeded) = (item.tag("id"), item.tag("status") == "completed");
        match item.tag("type") {
            "UserMessage" => self.prompt(content(), at, out),
            "AgentMessage" => self.hold_message(content(), at),
            "CommandExecution" => {
                if let (Some(command), Some(exit_code)) =
                    (raw_call::script(item, "command"), item.get("exit_code"))
                {
                    let output = item.text("aggregated_output").unwrap_or_default();
                    self.emit(
                        at,
                        id,
                        Item::Command {
                            command,
                            exit_code,
                            output,
                        },
                        out,
                    );
                } else {
                    self.emit(at, id, tool("shell", false), out);
                }
            }
            "FileChange" if succeeded => {
                let changes: BTreeMap<String, IgnoredAny> = item.get("changes").unwrap_or_default();
                self.emit(
                    at,
                    id,
                    Item::Edit {
                        files: changes.into_keys().collect(),
                    },
                    out,
                );
            }
            "FileChange" => self.emit(at, id, tool("apply_patch", false), out),
            "ImageView" => self.emit(at, id, tool("view_image", true), out),
            "WebSearch" => self.emit(at, id, tool("web_search", true), out),
            "McpToolCall" => {
                let name = format!("mcp__{}__{}", item.tag("server"), item.tag("tool"));
                self.emit(at, id, tool(&name, succeeded), out);
            }
            "DynamicToolCall" => {
                let succeeded = succeeded && item.get("success") != Some(false);
                self.emit(at, id, tool(item.tag("tool"), succeeded), out);
                let message = item.object("arguments").text("text");
                if let Some(message) =
                    message.filter(|_| succeeded && item.tag("tool") == MESSAGE_TOOL)
                {
                    self.emit(at, "", Item::Reply(message), out);
                }
            }
            "CollabAgentToolCall" | "SubAgentActivity" => {
                let receivers: Vec<String> = item.get("receiver_thread_ids").unwrap_or_default();
                for thread in receivers.into_iter().chain(item.text("agent_thread_id")) {
                    self.emit(at, id, Item::Subagent(thread), out);
                }
            }
            _ => {}
        }
    }

    fn raw_item(&mut self, item: &Object, at: i64, out: &mut Vec<Record>) {
        let id = item.tag("call_id");
        if !item.tag("type").ends_with("_call_output") {
            if let Some(call) = Call::parse(item).filter(|_| self.calls.len() < OPEN_CALL_LIMIT) {
                self.calls.push(OpenCall {
                    offset: self.position.offset,
                    id: id.to_owned(),
                    call,
                });
            }
        } else if let Some(index) = self.calls.iter().position(|open| open.id == id) {
            let output = item.text("output").unwrap_or_default();
            if let Some(done) = self.calls.remove(index).call.finish(&output) {
                self.emit(at, id, done, out);
            }
        }
    }

    fn prompt(&mut self, text: String, at: i64, out: &mut Vec<Record>) {
        if !self.position.has_turn_ids {
            self.finish(out);
            self.close_turn();
            self.position.turn = at.to_string();
        }
        self.emit(at, "", Item::Prompt(without_editor_context(text)), out);
    }

    fn hold_message(&mut self, text: String, at: i64) {
        self.message = Some(Message {
            offset: self.position.offset,
            at,
            text,
        });
    }

    fn close_turn(&mut self) -> Option<Message> {
        self.calls.clear();
        self.message.take()
    }

    fn emit(&self, at: i64, call: &str, item: Item, out: &mut Vec<Record>) {
        let (
            thread,
            Position {
                turn,
                has_turn_ids,
                cwd,
                ..
            },
        ) = (&self.thread, &self.position);
        // A fork may start with a copy of its parent's turns, stamped with the time of the copy.
        // Version 7 UUIDs sort by time, so those turns sort before the fork's own id.
        let is_v7 = |id: &str| id.len() == 36 && id.as_bytes()[14] == b'7';
        let copied = match has_turn_ids {
            true => is_v7(turn) && is_v7(&thread.id) && *turn < thread.id,
            false => at - thread.started < 1000,
        };
        if !(copied && thread.forked_from.is_some()) {
            let cwd = cwd.as_ref().unwrap_or(&thread.cwd).clone();
            out.push(Record {
                at,
                turn: turn.clone(),
                call: call.to_owned(),
                cwd,
                item,
            });
        }
    }
}

fn tool(name: &str, succeeded: bool) -> Item {
    Item::Tool {
        name: name.to_owned(),
        failed: !succeeded,
    }
}

fn time(line: &Object) -> Option<i64> {
    line.tag("timestamp")
        .parse()
        .map(jiff::Timestamp::as_millisecond)
        .ok()
}

pub fn header(line: &str) -> Option<Thread> {
    let line = Object::parse(line)
        .ok()
        .filter(|line| line.tag("type") == "session_meta")?;
    let (meta, started) = (line.object("payload"), time(&line)?);
    let id = meta.text("id")?;
    let git = meta.object("git");
    let source = meta.object("source");
    Some(Thread {
        session: meta.text("session_id").unwrap_or_else(|| id.clone()),
        id,
        started,
        cwd: meta.text("cwd")?.into(),
        branch: git.text("branch"),
        remote: git.text("repository_url"),
        forked_from: meta.text("forked_from_id"),
        delegated: source.raw("subagent").or(source.raw("internal")).is_some(),
        paginated: meta.tag("history_mode") == "paginated",
    })
}
