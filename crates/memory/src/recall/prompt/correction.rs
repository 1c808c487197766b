//! A fact is never told without what later turns said of it. This finds such a turn. It may be
//! wrong, so it only adds a line: both are told, each with its date.

use std::path::Path;

use anyhow::Result;
use base::words;

use crate::frame::{Frame, Kind};
use crate::language::phrases::{Phrases, spoken};
use crate::language::{prompt, sentences};
use crate::recall::asker::Asker;
use crate::recall::find::query::Query;
use crate::recall::find::rank::{Effort, rank};
use crate::recall::find::search;
use crate::recall::passage;
use crate::store::key::FrameKey;
use crate::store::{ProjectRow, Stored};

static CHANGES: Phrases = Phrases::new(words!("changes"));

const SESSIONS_READ: usize = 12;
const POSTINGS_READ: u32 = 2_000;
/// How many words from a word of change its subject may stand.
const REACH: usize = 4;
const REACH_IN_A_PROMPT: usize = 8;
const CHANGE_LIMIT: usize = 2;
const CANDIDATES: usize = 8;
const CANDIDATES_READ: usize = 16;
/// A word tells what a turn is about if no more frames than this have it, or this share of them.
const TELLING_FRAMES: f32 = 8.0;
const TELLING_SHARE: f32 = 0.002;

/// The latest turns after `fact` that change something that `told` names. `subject` is its query.
pub fn later_changes(
    asker: &Asker,
    project: &ProjectRow,
    (key, fact): &Stored,
    told: &str,
    subject: &Query,
) -> Result<Vec<Stored>> {
    let limit = TELLING_FRAMES.max(project.frames as f32 * TELLING_SHARE);
    let effort = Effort {
        sessions: SESSIONS_READ,
        postings: POSTINGS_READ,
        commonest: limit as u32,
    };
    let mut ranking = rank(asker.store, project, subject, effort, None)?;
    ranking.candidates.truncate(CANDIDATES_READ);
    // In a small memory every word is rare, so a plain word needs a second one beside it.
    let worth = |term: usize| match &subject.terms[term] {
        word if !word.is_subject() || ranking.counts[term] as f32 > limit => 0.0,
        word if word.stem.contains(|c: char| c.is_ascii_digit()) && word.stem.len() >= 3 => 1.0,
        _ if project.frames < super::SMALL_MEMORY && ranking.counts[term] <= 6 => 1.0,
        _ => 0.5,
    };
    let is_named_in = |text: &str| passage::weight(subject, text, worth) >= 1.0;
    let changes_it = |frame: &Frame| {
        let mut sentences = sentences::all(base::text::head(&frame.text, 4_000));
        sentences.any(|sentence| {
            !sentences::is_question(sentence)
                && is_named_in(sentence)
                && states_change(frame, sentence, told, is_named_in)
        })
    };
    let mut hits = search::read(
        asker.store,
        project,
        subject,
        &ranking,
        CANDIDATES,
        |_, frame| {
            let is_later_turn =
                frame.at > fact.at && !(frame.session == fact.session && frame.is_in_turn_of(fact));
            let is_talk = matches!(
                frame.kind,
                Kind::Prompt | Kind::Reply | Kind::Note | Kind::Answer
            );
            Ok(is_later_turn && is_talk && !frame.details.reverted && changes_it(frame))
        },
    )?;
    // An order that was taken back must not stand, whatever else was said of its subject.
    let taken_back = retraction(asker, project, *key, fact)?;
    // Of one turn the prompt is kept, since it brings its reply.
    hits.sort_by_key(|hit| hit.frame.at);
    hits.dedup_by(|a, b| a.frame.session == b.frame.session && a.frame.is_in_turn_of(&b.frame));
    let latest = hits.into_iter().rev().take(CHANGE_LIMIT);
    Ok(latest
        .map(|hit| (hit.key, hit.frame))
        .chain(taken_back)
        .collect())
}

/// A sentence names other things too, so the subject must stand near the word of change.
fn states_change(
    frame: &Frame,
    sentence: &str,
    told: &str,
    is_named_in: impl Fn(&str) -> bool,
) -> bool {
    let said = spoken(sentence);
    let Some((before, after)) = CHANGES.split(&said) else {
        return frame.kind == Kind::Prompt && swaps_number(sentence, told);
    };
    let reach = if frame.kind == Kind::Prompt {
        REACH_IN_A_PROMPT
    } else {
        REACH
    };
    let near: Vec<_> = before
        .rsplit(' ')
        .take(reach)
        .chain(after.split(' ').take(reach))
        .collect();
    is_named_in(&near.join(" "))
}

/// Whether a sentence has a number that was told, such as a port, and also one that was not.
fn swaps_number(sentence: &str, told: &str) -> bool {
    let (old, new): (Vec<_>, Vec<_>) = numbers(sentence).partition(|number| told.contains(number));
    !old.is_empty() && !new.is_empty()
}

/// Those of three digits or more.
pub fn numbers(sentence: &str) -> impl Iterator<Item = &str> {
    let runs = sentence.split(|c: char| !c.is_ascii_digit());
    runs.filter(|digits| digits.len() >= 3)
}

/// The next prompt of the session, if it takes back the turn without naming it.
fn retraction(
    asker: &Asker,
    project: &ProjectRow,
    key: FrameKey,
    fact: &Frame,
) -> Result<Option<Stored>> {
    let following = asker
        .store
        .frames(project, FrameKey(key.0 + 1)..=FrameKey(key.0 + 2))?;
    let next = following
        .into_iter()
        .find(|(_, frame)| frame.kind == Kind::Prompt && frame.at >= fact.at);
    Ok(next.filter(|(_, next)| prompt::takes_back(&next.text)))
}

/// A remark on the first file of the project that a text names and that is not there now.
pub fn missing_file(asker: &Asker, key: FrameKey, text: &str) -> Result<Option<String>> {
    let root = &asker.request.project.root;
    let words = text.split(|c: char| c.is_whitespace() || "`\"'(),;:".contains(c));
    for path in words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| is_relative_file(word))
    {
        let file = root.join(path);
        if file.exists() {
            continue;
        }
        if asker
            .store
            .changed_files(key.session())?
            .iter()
            .any(|changed| changed == path)
        {
            return Ok(Some(format!("{path} no longer exists here")));
        }
        // It may only have been planned. Without its folder, it may be a path in a package or a library.
        if file.parent().is_some_and(Path::is_dir) {
            return Ok(Some(format!("{path} does not exist here")));
        }
    }
    Ok(None)
}

fn is_relative_file(word: &str) -> bool {
    let is_plain = word
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c));
    is_plain
        && word.contains('/')
        && !word.starts_with('/')
        && !word.contains("..")
        && Path::new(word).extension().is_some()
}
