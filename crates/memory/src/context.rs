//! Recalled context, put together within a budget of bytes.

use capture::block;
use serde::{Deserialize, Serialize};

use crate::frame::{Frame, Id};
use crate::time;

/// A note shorter than this says too little to be worth its label.
const SHORTEST: usize = 40;

/// One thing that was injected, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// A frame's or a rule's.
    pub id: Id,
    pub frame: Id,
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The words of the frame that matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<String>,
}

impl Note {
    pub fn of(frame: &Frame, label: &str) -> Self {
        Self {
            id: frame.id,
            frame: frame.id,
            label: label.to_owned(),
            score: None,
            terms: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Context {
    body: String,
    /// Written with the next note, so that no heading stands alone.
    heading: String,
    room: usize,
    pub notes: Vec<Note>,
    /// Why there is nothing, if there is nothing.
    pub reason: &'static str,
}

impl Context {
    pub fn new(bytes: usize) -> Self {
        Self::part(bytes.saturating_sub(block::OPEN.len() + block::CLOSE.len()))
    }

    /// A section to [`Context::append`] later.
    pub fn part(room: usize) -> Self {
        Self {
            room,
            reason: "there was nothing new to say",
            ..Self::default()
        }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    pub fn used(&self) -> usize {
        self.body.len()
    }

    pub fn heading(&mut self, heading: &str) {
        self.heading = format!("{heading}\n");
    }

    /// Adds a note with up to `bytes` of text, shortened further if room is short. False if it has no room.
    pub fn add(&mut self, note: Note, at: i64, text: &str, bytes: usize) -> bool {
        let date = time::date(at);
        let mut bytes = bytes.min(text.len());
        loop {
            let line = block::line(&date, &note.label, text, bytes);
            let excess = (self.heading.len() + line.len()).saturating_sub(self.room);
            if excess == 0 {
                let heading = std::mem::take(&mut self.heading);
                self.say(&(heading + &line));
                self.notes.push(note);
                return true;
            }
            // Escapes can double the text, so half of the excess may be enough.
            bytes = bytes.saturating_sub(excess.div_ceil(2));
            if bytes < SHORTEST {
                return false;
            }
        }
    }

    /// Adds a line of our own words, if there is room.
    pub fn say(&mut self, line: &str) {
        if let Some(room) = self.room.checked_sub(line.len()) {
            self.room = room;
            self.body += line;
        }
    }

    pub fn append(&mut self, part: Self) {
        self.say(&part.body);
        self.notes.extend(part.notes);
    }

    /// Empty when there is nothing to say.
    pub fn text(&self) -> String {
        if self.notes.is_empty() {
            String::new()
        } else {
            [block::OPEN, &self.body, block::CLOSE].concat()
        }
    }
}
