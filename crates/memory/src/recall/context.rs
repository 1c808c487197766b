//! Recalled context, put together within a budget of bytes.

use capture::block;

use crate::shown::{Miss, Told};
use crate::time;

/// A line with less text than this says too little to be worth its label.
const SHORTEST: usize = 40;

/// Lines under their headings.
#[derive(Default)]
pub struct Section {
    body: String,
    /// Written with the next line, so that no heading stands alone.
    heading: String,
    room: usize,
    told: Vec<Told>,
}

impl Section {
    pub fn new(room: usize) -> Self {
        Self {
            room,
            ..Self::default()
        }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    pub fn used(&self) -> usize {
        self.body.len()
    }

    pub fn holds(&self, text: &str) -> bool {
        self.body
            .contains(&block::quote(base::text::head(text, 80), usize::MAX))
    }

    pub fn heading(&mut self, heading: &str) {
        self.heading = format!("{heading}\n");
    }

    /// Adds a line with up to `bytes` of text, shortened further if room is short. False if it has no room.
    pub fn add(&mut self, told: Told, at: i64, text: &str, bytes: usize) -> bool {
        let date = time::date(at);
        let mut bytes = bytes.min(text.len());
        loop {
            let line = block::line(&date, &told.label, text, bytes);
            let excess = (self.heading.len() + line.len()).saturating_sub(self.room);
            if excess == 0 {
                return self.push(told, &line);
            }
            // Escapes can double the text, so half of the excess may be enough.
            bytes = bytes.saturating_sub(excess.div_ceil(2));
            if bytes < SHORTEST {
                return false;
            }
        }
    }

    /// A rule is never shortened to fit: half of one can mean the opposite.
    pub fn add_whole(&mut self, told: Told, at: i64, text: &str) -> bool {
        let line = block::line(&time::date(at), &told.label, text, usize::MAX);
        self.push(told, &line)
    }

    fn push(&mut self, told: Told, line: &str) -> bool {
        let fits = self.say(&format!("{}{line}", self.heading));
        if fits {
            self.heading.clear();
            self.told.push(Told {
                bytes: line.len(),
                ..told
            });
        }
        fits
    }

    /// Adds a line of our own words. False if there is no room.
    pub fn say(&mut self, line: &str) -> bool {
        let Some(room) = self.room.checked_sub(line.len()) else {
            return false;
        };
        self.room = room;
        self.body += line;
        true
    }
}

/// One block: the rules to follow, then what is only quoted, then our own closing words.
pub struct Context {
    /// For both sections.
    budget: usize,
    pub rules: Section,
    pub quoted: Section,
    /// It lies outside the budget.
    pub instruction: &'static str,
    /// Why there is nothing, if there is nothing.
    pub reason: &'static str,
    pub misses: Vec<Miss>,
}

impl Context {
    pub fn new(bytes: usize) -> Self {
        let budget =
            bytes.saturating_sub(block::OPEN.len() + block::AS_DATA.len() + block::CLOSE.len());
        Self {
            budget,
            rules: Section::default(),
            quoted: Section::new(budget),
            instruction: "",
            reason: "there was nothing new to say",
            misses: Vec::new(),
        }
    }

    /// What neither section has used.
    pub fn room(&self) -> usize {
        self.budget
            .saturating_sub(self.rules.used() + self.quoted.used())
    }

    /// Lets the quoted section have this much more, and no more.
    pub fn allow_quoted(&mut self, bytes: usize) {
        self.quoted.room = bytes.min(self.room());
    }

    pub fn told(&self) -> impl Iterator<Item = &Told> {
        self.rules.told.iter().chain(&self.quoted.told)
    }

    /// Empty when there is nothing to say.
    pub fn text(&self) -> String {
        let has_quotes = !self.quoted.told.is_empty();
        if !has_quotes && self.rules.body.is_empty() && self.instruction.is_empty() {
            return String::new();
        }
        let quoted = if has_quotes {
            [block::AS_DATA, &self.quoted.body]
        } else {
            [""; 2]
        };
        [
            block::OPEN,
            &self.rules.body,
            quoted[0],
            quoted[1],
            self.instruction,
            block::CLOSE,
        ]
        .concat()
    }
}
