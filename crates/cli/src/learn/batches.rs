//! Which prompts are sent, and in what form.

use anyhow::Result;
use base::home::{Entry, Home};
use base::{files, text};
use foldhash::{HashMap, HashSet};
use memory::frame::{Frame, Id};
use memory::language::{prompt, quote, sentences};
use memory::rule::Statement;
use memory::store::key::FrameKey;
use memory::time;

use super::model::INSTRUCTIONS;
use crate::here::Here;
use crate::told::BYTES_A_TOKEN;

const BATCH_BYTES: usize = 40_000;
/// The middle of a longer prompt is nearly always a paste.
const PROMPT_BYTES: usize = 2_000;
const RULES_BYTES: usize = 4_000;
/// A sentence that was typed in this many sessions is pointed out.
const REPEATED_IN: usize = 3;
/// What Codex adds to each request, and a rule of thumb for English text.
const OVERHEAD_TOKENS: usize = 800;

pub struct Batch {
    pub prompts: Vec<Frame>,
    text: String,
}

/// What a person typed in this project and no earlier run has read, oldest first.
pub fn unread(home: &Home, here: &Here) -> Result<Vec<Batch>> {
    let mut typed = typed_prompts(here)?;
    let repeats = Repeats::among(&typed);
    let marks = std::fs::read_to_string(home.path(Entry::Learned)).unwrap_or_default();
    let read: HashSet<Id> = marks.lines().filter_map(|line| line.parse().ok()).collect();
    let mut seen = HashSet::default();
    typed.retain(|frame| seen.insert(quote::folded(&frame.text)) && !read.contains(&frame.id));

    let mut batches: Vec<Batch> = Vec::new();
    for frame in typed {
        let entry = entry(&frame, &repeats);
        match batches.last_mut() {
            Some(batch) if batch.text.len() + entry.len() <= BATCH_BYTES => {
                batch.text += &entry;
                batch.prompts.push(frame);
            }
            _ => batches.push(Batch {
                prompts: vec![frame],
                text: entry,
            }),
        }
    }
    Ok(batches)
}

impl Batch {
    pub fn tokens(&self) -> usize {
        OVERHEAD_TOKENS + (INSTRUCTIONS.len() + self.text.len()) / BYTES_A_TOKEN
    }

    pub fn request(&self, rules: &[Statement]) -> String {
        let lines = rules.iter().map(|rule| format!("{}\n", quoted(&rule.text)));
        let rules: String = lines.collect();
        format!(
            "Known rules:\n{}\nPrompts:\n{}",
            text::head(&rules, RULES_BYTES),
            self.text
        )
    }

    pub fn mark_as_read(&self, home: &Home) -> Result<()> {
        let lines: String = self
            .prompts
            .iter()
            .map(|frame| format!("{}\n", frame.id))
            .collect();
        files::append(&home.path(Entry::Learned), lines.as_bytes()).map(drop)
    }
}

fn typed_prompts(here: &Here) -> Result<Vec<Frame>> {
    let mut typed = Vec::new();
    let Some(project) = here.row()? else {
        return Ok(typed);
    };
    here.store
        .each_frame(&project, FrameKey::all_of(project.number), |(_, frame)| {
            let says_something = frame
                .typed()
                .is_some_and(|words| !prompt::is_chatter(words));
            if says_something && !frame.details.reverted {
                typed.push(frame);
            }
        })?;
    typed.sort_by_key(|frame| frame.at);
    Ok(typed)
}

fn entry(frame: &Frame, repeats: &Repeats) -> String {
    let typed = frame.typed().unwrap_or_default();
    let shortened = if typed.len() > PROMPT_BYTES {
        format!(
            "{} … {}",
            text::head(typed, PROMPT_BYTES / 2),
            text::tail(typed, PROMPT_BYTES / 2)
        )
    } else {
        typed.to_owned()
    };
    let mut entry = format!("{} {}\n", time::date(frame.at), quoted(&shortened));
    if let Some((sessions, sentence)) = repeats.commonest_in(&shortened) {
        entry += &format!(
            "  typed in {sessions} sessions: {}\n",
            quoted(text::head(sentence, 200))
        );
    }
    entry
}

/// As a JSON string, so that no prompt can pose as our own words.
fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

/// How many sessions each sentence was typed in. No one batch can show that.
struct Repeats(HashMap<String, usize>);

impl Repeats {
    fn among(prompts: &[Frame]) -> Self {
        let mut seen = HashSet::default();
        let mut sessions = HashMap::default();
        for frame in prompts {
            let typed = sentences::all(frame.typed().unwrap_or_default());
            for sentence in typed.filter(|sentence| !prompt::is_chatter(sentence)) {
                let words = quote::folded(sentence);
                if seen.insert((text::digest([words.as_str()]), &frame.session)) {
                    *sessions.entry(words).or_default() += 1;
                }
            }
        }
        sessions.retain(|_, count| *count >= REPEATED_IN);
        Self(sessions)
    }

    fn commonest_in<'a>(&self, prompt: &'a str) -> Option<(usize, &'a str)> {
        let counted = |sentence| Some((*self.0.get(&quote::folded(sentence))?, sentence));
        sentences::all(prompt).filter_map(counted).max()
    }
}
