//! Turns rollout lines into entries, for the paginated and the legacy format.
//!
//! A saved position holds no text. Where an entry needs several lines, such as a call and its
//! output, the position stays before the first, and the lines from there are read again in silence.

mod events;

use std::path::PathBuf;

use base::text;
use serde::{Deserialize, Serialize};

use super::raw_call::Calls;
use super::{Entry, Header, Item, Role};
use crate::json::Object;
use crate::wrappers::{self, Writer};

/// The dynamic tool through which a chat's model speaks to the user.
pub const MESSAGE_TOOL: &str = "message";
/// So many bytes in front of a position must be unchanged for it to hold.
pub(super) const SEAL_BYTES: usize = 96;
const PATCH_REFUSED: &str = "apply_patch verification failed";
/// How many turns back an older Codex's rollback is followed.
const TURNS_KEPT: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    state: State,
    /// The entries of the lines before this offset have been returned.
    returned: u64,
}

impl Position {
    pub(super) fn offset(&self) -> u64 {
        self.state.offset
    }

    pub(super) fn sealed_bytes(&self) -> usize {
        self.state.sealed_bytes
    }
}

/// What is known between two lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    offset: u64,
    sealed_bytes: usize,
    seal: u32,
    turn: Turn,
    turn_starts: Vec<i64>,
    has_turn_ids: bool,
    /// Events say what was said. Only a file without them is read by its raw messages.
    has_events: bool,
    in_review: bool,
    /// Set when it is not the header's.
    cwd: Option<PathBuf>,
    /// A hash of the objective, which Codex repeats with every change of its progress.
    goal: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    id: String,
    prompts: u32,
    replies: u32,
    has_ended: bool,
    /// Whether a script started it, if the turn says so itself.
    is_scripted: Option<bool>,
}

/// A message whose meaning depends on what follows it.
struct Undecided {
    before: State,
    at: i64,
    text: String,
}

pub struct Decoder {
    pub header: Header,
    pub ready: Vec<Entry>,
    state: State,
    returned: u64,
    /// The latest message of the model. It is the reply only if the turn ends after it.
    message: Option<Undecided>,
    /// A raw message of the user's. It is the prompt only if no event repeats it.
    raw_prompt: Option<Undecided>,
    calls: Calls,
    before_calls: Option<State>,
}

impl Decoder {
    pub fn new(header: Header, offset: u64) -> Self {
        let state = State {
            offset,
            seal: seal(&header, b""),
            ..State::default()
        };
        Self {
            header,
            ready: Vec::new(),
            state,
            returned: 0,
            message: None,
            raw_prompt: None,
            calls: Calls::default(),
            before_calls: None,
        }
    }

    /// False if `sealed`, the bytes in front of the position, show that it is of another file.
    pub fn resume(&mut self, position: &Position, sealed: &[u8]) -> bool {
        self.state = position.state.clone();
        self.returned = position.returned;
        self.state.seal == seal(&self.header, sealed)
    }

    pub fn offset(&self) -> u64 {
        self.state.offset
    }

    pub fn position(&self) -> Position {
        let messages = [&self.message, &self.raw_prompt].into_iter().flatten();
        let waiting = messages
            .map(|message| &message.before)
            .chain(&self.before_calls);
        let state = waiting
            .min_by_key(|state| state.offset)
            .unwrap_or(&self.state);
        Position {
            state: state.clone(),
            returned: self.returned,
        }
    }

    /// Moves past a line of `length` bytes.
    pub fn advance(&mut self, length: u64, line: &[u8]) {
        let is_complete = line.len() as u64 == length;
        let sealed = if is_complete {
            &line[line.len().saturating_sub(SEAL_BYTES)..]
        } else {
            b""
        };
        self.state.offset += length;
        self.state.sealed_bytes = sealed.len();
        self.state.seal = seal(&self.header, sealed);
        if self.state.offset <= self.returned {
            self.ready.clear();
        }
        self.returned = self.returned.max(self.state.offset);
    }

    pub fn line(&mut self, line: &str) -> serde_json::Result<()> {
        // Half of a paginated file repeats its events as raw items, which need no parsing.
        // Only a patch that does not fit has no event.
        let is_repeat = text::head(line, 100).contains(r#""type":"response_item","payload""#)
            && !text::head(line, 300).contains(PATCH_REFUSED);
        if self.header.is_paginated && self.state.has_events && is_repeat {
            return Ok(());
        }
        let line = Object::parse(line)?;
        let Some(at) = line.time() else { return Ok(()) };
        let payload = line.object("payload");
        match line.tag("type") {
            "turn_context" => {
                let cwd = payload.text("cwd").map(PathBuf::from);
                self.state.cwd = cwd.filter(|cwd| *cwd != self.header.cwd);
            }
            "event_msg" => self.event(&payload, at),
            "response_item" => self.raw_item(&payload, at),
            "retained_context" if payload.tag("type") == "verified_answer" => {
                self.answers(&payload, at)
            }
            "compacted" => self.emit(at, "compaction", Item::Compacted),
            _ => {}
        }
        Ok(())
    }

    /// Files without turn ids never mark the end of a turn: the next prompt or the file's end does.
    pub fn finish(&mut self) {
        self.take_raw_prompt();
        if !self.state.has_turn_ids && self.message.is_some() {
            self.take_reply();
            self.drop_calls();
        }
    }

    fn raw_item(&mut self, item: &Object, at: i64) {
        if self.header.is_paginated && self.state.has_events {
            if item.tag("output").starts_with(PATCH_REFUSED) {
                self.emit(at, item.tag("call_id"), Item::tool("apply_patch", false));
            }
            return;
        }
        self.take_raw_prompt();
        if item.tag("type") == "message" {
            return self.raw_message(item, at);
        }
        let before = self
            .before_calls
            .take()
            .unwrap_or_else(|| self.state.clone());
        for (slot, done) in self.calls.take(item) {
            self.emit(at, &slot, done);
        }
        self.before_calls = self.calls.are_open().then_some(before);
    }

    fn raw_message(&mut self, item: &Object, at: i64) {
        if self.state.has_events {
            return;
        }
        let text = item.texts("content").concat();
        // Codex sends its own context in the user's role, under a tag or a heading.
        let typed = wrappers::typed(&text);
        let is_context = typed.is_empty()
            || typed.starts_with("# AGENTS.md")
            || typed.starts_with('<') && typed.trim_end().ends_with('>');
        match item.tag("role") {
            "user" if !is_context => self.raw_prompt = Some(self.undecided(text, at)),
            "assistant" => self.message = Some(self.undecided(text, at)),
            _ => {}
        }
    }

    fn start_turn(&mut self, id: &str, at: i64) {
        if !self.state.has_turn_ids {
            self.take_reply();
        }
        self.message = None;
        self.drop_calls();
        if id != self.state.turn.id {
            self.state.turn = Turn {
                id: id.to_owned(),
                ..Turn::default()
            };
            let starts = &mut self.state.turn_starts;
            starts.push(at);
            starts.drain(..starts.len().saturating_sub(TURNS_KEPT));
        }
    }

    fn end_turn(&mut self, at: i64, ending: Item) {
        self.message = None;
        self.drop_calls();
        self.state.in_review = false;
        self.state.turn.has_ended = true;
        self.emit(at, &format!("end {}", self.state.turn.prompts), ending);
    }

    fn prompt(&mut self, text: String, at: i64) {
        if !self.state.has_turn_ids {
            self.start_turn(&at.to_string(), at);
        }
        let writer = match wrappers::writer(&text) {
            _ if self.is_scripted() => Writer::Script,
            writer => writer,
        };
        self.state.turn.has_ended = false;
        self.state.turn.prompts += 1;
        self.emit(
            at,
            &format!("prompt {}", self.state.turn.prompts),
            Item::Prompt(text, writer),
        );
    }

    fn is_scripted(&self) -> bool {
        self.state
            .turn
            .is_scripted
            .unwrap_or(self.header.role == Role::Scripted)
    }

    fn take_raw_prompt(&mut self) {
        if let Some(prompt) = self.raw_prompt.take() {
            self.prompt(prompt.text, prompt.at);
        }
    }

    fn take_reply(&mut self) {
        if let Some(message) = self.message.take() {
            self.state.turn.replies += 1;
            self.emit(
                message.at,
                &format!("reply {}", self.state.turn.replies),
                Item::Reply(message.text),
            );
        }
    }

    fn close_call(&mut self, id: &str) {
        self.calls.close(id);
        self.before_calls.take_if(|_| !self.calls.are_open());
    }

    fn drop_calls(&mut self) {
        self.calls = Calls::default();
        self.before_calls = None;
    }

    fn undecided(&self, text: String, at: i64) -> Undecided {
        Undecided {
            before: self.state.clone(),
            at,
            text,
        }
    }

    fn emit(&mut self, at: i64, slot: &str, item: Item) {
        // During a review Codex speaks to itself. Only the findings count.
        if self.state.in_review || self.is_copy_of_parent(at) {
            return;
        }
        let cwd = self.state.cwd.as_ref().unwrap_or(&self.header.cwd).clone();
        self.ready.push(Entry {
            at,
            turn: self.state.turn.id.clone(),
            slot: slot.to_owned(),
            cwd,
            item,
        });
    }

    /// A fork may start with a copy of its parent's turns, stamped with the time of the copy.
    fn is_copy_of_parent(&self, at: i64) -> bool {
        if self.header.forked_from.is_none() {
            return false;
        }
        if !self.state.has_turn_ids {
            return at - self.header.started < 1000;
        }
        // Version 7 UUIDs sort by time, so copied turns sort before the fork's own id.
        let is_v7 = |id: &str| id.len() == 36 && id.as_bytes()[14] == b'7';
        let turn = &self.state.turn.id;
        is_v7(turn) && is_v7(&self.header.id) && *turn < self.header.id
    }
}

/// What the trigger of a turn says of who started it. A script can resume a person's thread.
pub(super) fn is_scripted(trigger: &str) -> Option<bool> {
    if trigger == "user" {
        return Some(false);
    }
    text::contains_any(trigger, &["exec", "automation", "heartbeat"]).then_some(true)
}

fn seal(header: &Header, bytes: &[u8]) -> u32 {
    text::hash_bytes(bytes) ^ header.started as u32
}
