//! What sessions were told, in words for the user. The record holds ids, and the store the text.

use std::collections::BTreeMap;

use anyhow::Result;
use base::text;
use foldhash::{HashMap, HashSet};
use memory::frame::{Frame, Id};
use memory::shown::{Injection, Miss, Told};
use memory::store::Store;
use serde::Serialize;

use crate::out::Out;

const QUOTE_BYTES: usize = 200;
/// A rule of thumb for English and code. The true count depends on the model.
pub const BYTES_A_TOKEN: usize = 4;

/// Finds the text of the lines that were told. A rule is told to every session, so each is looked up once.
pub struct Texts<'a> {
    store: &'a Store,
    known: HashMap<Id, Option<(Frame, String)>>,
}

impl<'a> Texts<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self {
            store,
            known: HashMap::default(),
        }
    }

    /// A line's frame and the start of its text, unless that has been forgotten.
    pub fn of(&mut self, told: &Told) -> Result<Option<&(Frame, String)>> {
        if !self.known.contains_key(&told.id) {
            let found = self.look_up(told)?;
            self.known.insert(told.id, found);
        }
        Ok(self.known[&told.id].as_ref())
    }

    fn look_up(&self, told: &Told) -> Result<Option<(Frame, String)>> {
        let Some((_, mut frame)) = self.store.find(told.frame)? else {
            return Ok(None);
        };
        let text = if told.id == told.frame {
            frame.summary()
        } else {
            // The frame may be of another project, and only the rule in it was told.
            let Some(statement) = self.store.statement(told.id)? else {
                return Ok(None);
            };
            statement.text
        };
        // It is the rule's id that the user needs to change it.
        frame.id = told.id;
        Ok(Some((frame, short(&text))))
    }
}

pub fn short(stored: &str) -> String {
    text::clip(&text::one_line(stored), QUOTE_BYTES)
}

pub fn print_misses(store: &Store, out: &mut Out, misses: &[Miss]) -> Result<()> {
    for miss in misses {
        if let Some((_, frame)) = store.find(miss.frame)? {
            out.heading(&frame, &describe(miss))?;
            out.quote(&short(&frame.summary()))?;
        }
    }
    Ok(())
}

pub fn describe(miss: &Miss) -> String {
    format!("came near, but {}", miss.lack.explanation())
}

/// What memory has cost some sessions.
#[derive(Default, Serialize)]
pub struct Cost {
    pub told_sessions: usize,
    pub tokens_a_session: usize,
    pub told: BTreeMap<&'static str, Share>,
}

/// Of all those sessions together.
#[derive(Default, Serialize)]
pub struct Share {
    pub lines: usize,
    pub tokens: usize,
}

impl Cost {
    pub fn of(injections: &[Injection]) -> Self {
        let mut told = BTreeMap::<_, Share>::new();
        for injection in injections {
            for line in &injection.notes {
                let share = told.entry(kind(injection, line)).or_default();
                share.lines += 1;
                share.tokens += line.bytes.div_ceil(BYTES_A_TOKEN);
            }
        }
        let sessions: HashSet<_> = injections
            .iter()
            .map(|injection| &injection.session)
            .collect();
        let bytes: usize = injections.iter().map(|injection| injection.bytes).sum();
        Self {
            told_sessions: sessions.len(),
            tokens_a_session: bytes.div_ceil(BYTES_A_TOKEN * sessions.len().max(1)),
            told,
        }
    }
}

fn kind(injection: &Injection, line: &Told) -> &'static str {
    match injection.event.as_str() {
        _ if line.is_rule() || line.is_retired_rule() => "rules",
        "UserPromptSubmit" => "recalled for prompts",
        "PostToolUse" => "known fixes",
        _ if line.label.starts_with("note") => "notes",
        _ => "where you left off",
    }
}
