//! A fact is never told without what later turns said of it. This finds such a turn. It may be
//! wrong, so it only adds a line: both are told, each with its date.

use std::path::Path;

use anyhow::Result;
use base::words;

use crate::frame::{Frame, Kind};
use crate::language::phrases::{Phrases, spoken};
use crate::language::sentences;
use crate::recall::asker::Asker;
use crate::recall::find::query::Query;
use crate::recall::find::rank::{Effort, rank};
use crate::recall::find::search;
use crate::recall::passage;
use crate::store::key::FrameKey;
use crate::store::{ProjectRow, Stored};

static CHANGES: Phrases = Phrases::new(words!("changes"));
static RETRACTIONS: Phrases = Phrases::new(words!("retractions"));

const EFFORT: Effort = Effort {
    sessions: 12,
    postings: 2_000,
};
const CANDIDATES: usize = 8;
const CANDIDATES_READ: usize = 16;
/// A word tells what a turn is about if no more frames than this have it, or this share of them.
const TELLING_FRAMES: f32 = 8.0;
const TELLING_SHARE: f32 = 0.002;

/// The latest turn after `fact` that changes something that `told` names.
pub fn later_change(
    asker: &Asker,
    project: &ProjectRow,
    (key, fact): &Stored,
    told: &str,
) -> Result<Option<Stored>> {
    let subject = Query::new(told);
    let mut ranking = rank(asker.store, project, &subject, EFFORT, None)?;
    ranking.candidates.truncate(CANDIDATES_READ);
    let limit = TELLING_FRAMES.max(project.frames as f32 * TELLING_SHARE);
    // In a small memory every word is rare, so a plain word needs a second one beside it.
    let worth = |term: usize| match &subject.terms[term] {
        word if !word.is_subject() || ranking.counts[term] as f32 > limit => 0.0,
        word if word.stem.contains(|c: char| c.is_ascii_digit()) && word.stem.len() >= 3 => 1.0,
        _ if project.frames < 500 && ranking.counts[term] <= 6 => 1.0,
        _ => 0.5,
    };
    let changes_it = |frame: &Frame| {
        let mut sentences = sentences::all(base::text::head(&frame.text, 4_000));
        sentences.any(|sentence| {
            CHANGES.occur_in(&spoken(sentence))
                && !sentences::is_question(sentence)
                && passage::weight(&subject, sentence, worth) >= 1.0
        })
    };
    let hits = search::read(
        asker.store,
        project,
        &subject,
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
    let latest = hits
        .into_iter()
        .max_by_key(|hit| hit.frame.at)
        .map(|hit| (hit.key, hit.frame));
    match latest {
        Some(latest) => Ok(Some(latest)),
        None => retraction(asker, project, *key, fact),
    }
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
    Ok(next
        .filter(|(_, prompt)| RETRACTIONS.occur_in(&spoken(base::text::head(&prompt.text, 120)))))
}

/// The first file of the project that a text names and that is not there now.
pub fn missing_path<'a>(asker: &Asker, key: FrameKey, text: &'a str) -> Result<Option<&'a str>> {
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
        // Otherwise it may be a path within a package, a library or another repository.
        let has_its_folder = file.parent().is_some_and(Path::is_dir);
        if has_its_folder
            || asker
                .store
                .changed_files(key.session())?
                .iter()
                .any(|changed| changed == path)
        {
            return Ok(Some(path));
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
