//! Mends slips in a short search. The index holds no words to compare with, so each spelling that
//! is one slip away is looked up in it.

use anyhow::Result;
use base::text;

use super::query::Query;
use crate::language::terms;
use crate::store::key::SessionKey;
use crate::store::postings::term_key;
use crate::store::{ProjectRow, Store};

/// In a longer search or a question, a word that memory lacks is more often just a new word.
const TERM_LIMIT: usize = 4;
/// A short word is one slip away from too many others.
const WORD_LETTERS: std::ops::RangeInclusive<usize> = 5..=24;
const FRAMES_READ: usize = 20;

/// For each word that no frame has, the commonest word of the memory that is one slip away.
pub fn mended_words(store: &Store, projects: &[ProjectRow], search: &str) -> Result<Vec<String>> {
    let query = Query::new(search);
    let mut mended = Vec::new();
    if query.terms.len() > TERM_LIMIT || query.is_question {
        return Ok(mended);
    }
    for found in query.matches(search).into_iter().take(TERM_LIMIT) {
        let word = search[found.range].to_lowercase();
        let is_plain = WORD_LETTERS.contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_plain || frames_with(store, projects, &word)? > 0 {
            continue;
        }
        let mut best = (0, String::new());
        for spelling in one_slip_away(&word) {
            let frames = frames_with(store, projects, &spelling)?;
            if frames > best.0 && is_written(store, projects, &spelling)? {
                best = (frames, spelling);
            }
        }
        if best.0 > 0 && !mended.contains(&best.1) {
            mended.push(best.1);
        }
    }
    Ok(mended)
}

fn frames_with(store: &Store, projects: &[ProjectRow], word: &str) -> Result<u32> {
    let Some(stem) = terms::stem(word) else {
        return Ok(0);
    };
    let count = |project: &ProjectRow| {
        Ok(store
            .open_block(term_key(project.number, text::hash(&stem)))?
            .count)
    };
    projects.iter().map(count).sum()
}

/// Whether a frame has this very spelling. "recape" has the stem of "recap", but is no word.
fn is_written(store: &Store, projects: &[ProjectRow], word: &str) -> Result<bool> {
    let stem = terms::stem(word).unwrap_or_default();
    let singular = word.strip_suffix('s').unwrap_or(word);
    for project in projects {
        let key = term_key(project.number, text::hash(&stem));
        let mut list = store.open_block(key)?;
        store.complete(key, &mut list)?;
        for posting in list.iter().take(FRAMES_READ) {
            let frame = store.frame(
                project,
                SessionKey::new(project.number, posting.session).frame(posting.place),
            )?;
            if frame.is_some_and(|frame| frame.text.to_lowercase().contains(singular)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// With one letter more, two letters swapped, one less or one changed. `word` is ASCII.
fn one_slip_away(word: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for at in 0..=word.len() {
        let (before, rest) = word.split_at(at);
        spellings.extend(('a'..='z').map(|letter| format!("{before}{letter}{rest}")));
        let Some((letter, after)) = rest.split_at_checked(1) else {
            break;
        };
        if let Some((next, end)) = after.split_at_checked(1) {
            spellings.push([before, next, letter, end].concat());
        }
        spellings.push([before, after].concat());
        spellings.extend(('a'..='z').map(|other| format!("{before}{other}{after}")));
    }
    spellings
}
