//! The terms under which a frame is found, and the changes to the index that wait for a commit.

use std::hash::BuildHasher;

use anyhow::Result;
use base::text;
use foldhash::{HashMap, HashSet};

use crate::frame::{Frame, Kind};
use crate::language::terms;
use crate::store::Store;
use crate::store::key::{FrameKey, SessionKey};
use crate::store::postings::{Posting, Weight, project_of_term, term_key};

const CACHE_LIMIT: usize = 200_000;

/// The term of an error's signature, apart from those of words.
pub fn signature_term(signature: u32) -> u32 {
    text::hash(&format!("\0{signature}"))
}

#[derive(Default)]
pub struct Index {
    /// Stems cost more than all the rest. They are kept by the word's hash, which spares a comparison.
    stems: HashMap<u64, Option<u32>>,
    added: Vec<(i64, Posting)>,
    /// Each frame that left, with how many postings had been added by then.
    removed: HashMap<FrameKey, usize>,
    /// The lists that those frames stand in, each with its project.
    thinned: HashSet<(i64, i64)>,
}

impl Index {
    pub fn waiting(&self) -> usize {
        self.added.len()
    }

    /// Returns the frame's number of words, or `None` if it is not searchable.
    pub fn add(&mut self, key: FrameKey, frame: &Frame) -> Option<i64> {
        let (terms, words) = self.terms(frame)?;
        for same in terms.chunk_by(u32::eq) {
            let weight = Weight::new(words, same.len() as u32);
            let posting = Posting {
                session: key.session().number(),
                place: key.place(),
                weight,
            };
            self.added
                .push((term_key(key.session().project(), same[0]), posting));
        }
        Some(words.into())
    }

    pub fn remove(&mut self, key: FrameKey, frame: &Frame) -> Option<i64> {
        let (terms, words) = self.terms(frame)?;
        let project = key.session().project();
        self.thinned.extend(
            terms
                .into_iter()
                .map(|term| (term_key(project, term), project)),
        );
        self.removed.insert(key, self.added.len());
        Some(words.into())
    }

    pub fn flush(&mut self, store: &Store) -> Result<()> {
        let key_of = |project, posting: &Posting| {
            SessionKey::new(project, posting.session).frame(posting.place)
        };
        let removed = std::mem::take(&mut self.removed);
        for (list, project) in self.thinned.drain() {
            store.remove_postings(list, |posting| {
                removed.contains_key(&key_of(project, posting))
            })?;
        }
        let mut added = std::mem::take(&mut self.added);
        if !removed.is_empty() {
            let mut count = 0;
            added.retain(|(list, posting)| {
                count += 1;
                let removed_after = removed.get(&key_of(project_of_term(*list), posting));
                removed_after.is_none_or(|earlier| count > *earlier)
            });
        }
        added.sort_unstable_by_key(|(list, posting)| (*list, posting.session, posting.place));
        for same in added.chunk_by(|a, b| a.0 == b.0) {
            let postings: Vec<_> = same.iter().map(|(_, posting)| *posting).collect();
            store.add_postings(same[0].0, &postings)?;
        }
        Ok(())
    }

    /// Every occurrence of a term, sorted, and the number of words.
    fn terms(&mut self, frame: &Frame) -> Option<(Vec<u32>, u32)> {
        // A fix of the first release stays on record, but was too often wrong to be found.
        let is_old_fix = frame.kind == Kind::Fix && frame.details.fix.is_none();
        if !frame.kind.is_searchable() || is_old_fix {
            return None;
        }
        if self.stems.len() > CACHE_LIMIT {
            self.stems.clear();
        }
        let mut found = Vec::new();
        let mut words = 0;
        terms::each(&frame.text, |_, word| {
            let cached = self.stems.entry(self.stems.hasher().hash_one(word));
            let term = *cached.or_insert_with(|| terms::stem(word).map(|stem| text::hash(&stem)));
            words += u32::from(term.is_some());
            found.extend(term);
            found.extend(terms::characters(word).map(|c| text::hash(c.encode_utf8(&mut [0; 4]))));
        });
        found.extend(
            frame
                .details
                .fix
                .as_ref()
                .map(|fix| signature_term(fix.signature)),
        );
        found.sort_unstable();
        Some((found, words))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Id;

    /// If this fails, stored indexes no longer fit: raise `VERSION`, and then the numbers here.
    #[test]
    fn the_terms_of_this_version_are_pinned() {
        let text = "Generously retrying parseHTTPHeader: the Serialisers' caches ran dry, café 缓存层 oauth2";
        let frame = Frame::new(Id(1), "p", "s", Kind::Prompt, 0, text.into());
        let (terms, _) = Index::default().terms(&frame).unwrap();
        let lists = [
            base::words!("stop-words"),
            base::words!("irregular-forms"),
            base::words!("synonyms"),
        ];
        let digest = text::hash(&format!("{terms:?}{:?}", lists.map(|list| list.0)));
        assert_eq!((super::super::VERSION, digest), (2, 252_111_210));
    }
}
