//! What is derived from one frame: its terms and its highlights.

use std::hash::BuildHasher;

use capture::{errors, text};
use foldhash::HashMap;

use crate::fix;
use crate::frame::{Frame, Id, Importance, Kind};
use crate::language::topic::Topic;
use crate::language::{prose, rules, summary, terms};

const CACHE_LIMIT: usize = 200_000;
const DECISION_BYTES: usize = 300;

/// Remembers stems, which cost more than all the rest of indexing.
#[derive(Default)]
pub struct Analyser {
    /// By the 64-bit hash of the word, which spares a comparison.
    stems: HashMap<u64, Option<u32>>,
}

impl Analyser {
    /// Every occurrence of a term, sorted. A fix is also found under the signatures of its errors.
    pub fn terms(&mut self, frame: &Frame) -> Vec<u32> {
        if self.stems.len() > CACHE_LIMIT {
            self.stems.clear();
        }
        let mut found = Vec::new();
        if frame.kind.is_searchable() {
            terms::each(&frame.text, |_, word| {
                let key = self.stems.hasher().hash_one(word);
                found.extend(
                    *self
                        .stems
                        .entry(key)
                        .or_insert_with(|| terms::stem(word).map(|stem| text::hash(&stem))),
                );
            });
        }
        found.extend(signatures(frame).into_iter().map(fix::term));
        found.sort_unstable();
        found
    }
}

pub fn signatures(frame: &Frame) -> Vec<u32> {
    if frame.kind == Kind::Fix {
        fix::parts(frame)
            .0
            .lines()
            .filter_map(errors::signature)
            .collect()
    } else {
        Vec::new()
    }
}

/// The rules that a frame states, with their ids. Only the user's own words are rules.
pub fn rules(frame: &Frame) -> Vec<(Id, &str)> {
    match frame.kind {
        _ if frame.details.author.is_some() => Vec::new(),
        Kind::Rule => vec![(frame.id, &frame.text)],
        Kind::Prompt => {
            let id = |rule: &str| {
                if rule == frame.text {
                    frame.id
                } else {
                    Id::of([&frame.id.to_string(), rule])
                }
            };
            rules::find(&frame.text)
                .into_iter()
                .map(|rule| (id(rule), rule))
                .collect()
        }
        _ => Vec::new(),
    }
}

pub fn retractions(frame: &Frame) -> Vec<(Id, String)> {
    let is_own_prompt = frame.kind == Kind::Prompt && frame.details.author.is_none();
    let clauses = if is_own_prompt {
        rules::retractions(&frame.text)
    } else {
        Vec::new()
    };
    let rules = if clauses.is_empty() {
        Vec::new()
    } else {
        rules::find(&frame.text)
    };
    let stated: Vec<_> = rules.into_iter().map(Topic::of).collect();
    let is_stated = |topic: Topic| stated.iter().any(|rule| rule.restates(&topic));
    clauses
        .into_iter()
        .filter(|clause| !is_stated(Topic::of(clause)))
        .map(|clause| (Id::of([&*frame.id.to_string(), &clause]), clause))
        .collect()
}

pub fn decision(frame: &Frame) -> Option<String> {
    let sentence = match frame.kind {
        Kind::Prompt => summary::decision(prose::own_sentences(&frame.text)),
        Kind::Reply if frame.importance >= Importance::Important => {
            summary::decision(prose::sentences(&frame.text))
        }
        Kind::Note if frame.importance >= Importance::Important => Some(frame.text.as_str()),
        Kind::Rule if frame.details.author.is_some() => Some(frame.text.as_str()),
        _ => None,
    };
    sentence.map(|sentence| text::clip(sentence, DECISION_BYTES))
}
