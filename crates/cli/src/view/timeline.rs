//! The sessions of the page, as the JSON that its script reads. `cards.js` declares the same shapes.

use anyhow::Result;
use base::home::Home;
use foldhash::HashMap;
use memory::frame::Frame;
use memory::recall::outline::{self, Outline};
use memory::shown::{self, Injection};
use serde_json::{Value, json};

use super::markdown;
use super::words::Words;
use crate::here::Here;
use crate::told::Texts;

/// A browser holds all of them, so older sessions are left to `search`.
const FRAME_LIMIT: usize = 50_000;

#[derive(Default)]
pub struct Timeline {
    /// Newest first.
    pub sessions: Vec<Value>,
    /// The time of each of their frames.
    pub times: Vec<i64>,
    /// How many older sessions are not on the page.
    pub left_out: usize,
    pub branches: Vec<String>,
}

impl Timeline {
    pub fn read(home: &Home, here: &Here, words: &mut Words) -> Result<Self> {
        let mut timeline = Self::default();
        let Some(project) = here.row()? else {
            return Ok(timeline);
        };
        let mut injections = HashMap::<String, Vec<Injection>>::default();
        for injection in shown::history(home, &project.id, i64::MIN)? {
            injections
                .entry(injection.session.clone())
                .or_default()
                .push(injection);
        }
        let mut texts = Texts::new(&here.store);
        let sessions = outline::threads(&here.store, &project, usize::MAX)?;
        for (index, session) in sessions.iter().enumerate() {
            if timeline.times.len() >= FRAME_LIMIT {
                timeline.left_out = sessions.len() - index;
                break;
            }
            let mut rows = Vec::new();
            for (_, frame) in here.store.timeline(&project, session.key)? {
                words.add(&frame.text);
                timeline.times.push(frame.at);
                rows.push(row(&frame));
                timeline.branches.extend(frame.details.branch);
            }
            timeline.sessions.push(json!({
                "outline": Outline::of(&here.store, &project, &sessions, index)?,
                "frames": rows,
                "told": told(&mut texts, &injections.remove(&session.id).unwrap_or_default())?,
            }));
        }
        timeline.branches.sort_unstable();
        timeline.branches.dedup();
        Ok(timeline)
    }
}

fn row(frame: &Frame) -> Value {
    let is_markdown = frame.kind.is_markdown();
    let body = if is_markdown {
        markdown::render(&frame.text)
    } else {
        frame.text.clone()
    };
    json!([
        frame.id,
        frame.kind.name(),
        frame.at,
        frame.details.branch,
        frame.origin(),
        is_markdown,
        body
    ])
}

fn told(texts: &mut Texts, injections: &[Injection]) -> Result<Vec<Value>> {
    let mut lines = Vec::new();
    for injection in injections {
        for line in &injection.notes {
            if let Some((_, text)) = texts.of(line)? {
                lines.push(json!([injection.at, injection.event, line.label, text]));
            }
        }
    }
    Ok(lines)
}
