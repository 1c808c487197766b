//! What a request for work is told. Shared words alone mostly bring another task's status, so a
//! reply must also be tied to the request by a file or a name in the code, and must hold a
//! `finding`. Only notes and decisions need no such tie.

use anyhow::Result;
use base::text;

use super::finding::{self, Finding};
use super::{Line, PASSAGE_BYTES, Search, Turn};
use crate::frame::Kind;
use crate::language::{names, sentences};
use crate::recall::find::search::Hit;
use crate::recall::passage;

/// The evidence that a reply needs if it is tied to the request, and a note or decision if not.
pub const TIED_THRESHOLD: f32 = 0.7;
const UNTIED_THRESHOLD: f32 = 0.95;
/// A second turn is seldom as good as the first.
const SECOND_THRESHOLD: f32 = 1.1;
const OPENING_BYTES: usize = 300;
/// How many words a finding must share with the opening of the request.
const SHARED_WORDS: f32 = 3.0;
/// That is enough for a decision, or for all that a brief reply says.
const FEW_WORDS: f32 = 2.0;
/// A longer request is mostly pasted, and names many files in passing.
const FILES_BYTES: usize = 1_500;
/// Work on the same files or branch is another task once this many sessions have come since.
const RECENT_SESSIONS: usize = 10;

impl Search<'_> {
    pub(super) fn background(&self, hits: &[Hit]) -> Result<Vec<Turn>> {
        let names = self.rare_names();
        let mut turns = self.turns(hits, |hit, evidence| {
            let text = self.finding(hit, evidence, &names)?;
            Ok(Vec::from_iter(
                text.map(|text| Line::new(hit.key, &hit.frame, text)),
            ))
        })?;
        if turns
            .get(1)
            .is_some_and(|second| second[0].score < Some(SECOND_THRESHOLD))
        {
            turns.pop();
        }
        Ok(turns)
    }

    fn finding(&self, hit: &Hit, evidence: f32, names: &[&str]) -> Result<Option<String>> {
        let frame = &hit.frame;
        if evidence < TIED_THRESHOLD {
            return Ok(None);
        }
        if matches!(frame.kind, Kind::Note | Kind::Answer) {
            return Ok((evidence >= UNTIED_THRESHOLD).then(|| frame.text.clone()));
        }
        let is_same_work = self.is_same_work(hit)?;
        let may_be_untied = evidence >= UNTIED_THRESHOLD;
        let has_a_name = |text: &str| names.iter().any(|name| text.contains(name));
        if !is_same_work && !may_be_untied && !has_a_name(&frame.text) {
            return Ok(None);
        }
        let is_wanted = |found: &Finding| {
            let is_tied =
                is_same_work || has_a_name(&found.text) || found.is_decision && may_be_untied;
            is_tied && self.is_on_its_subject(found, names)
        };
        let worth = |term: usize| self.ranking.rarity[term];
        let found = finding::best(&self.query, &frame.text, worth, PASSAGE_BYTES, is_wanted);
        Ok(found.map(|found| found.text))
    }

    /// A prompt opens with what it is about. The rest is often pasted and shares words with
    /// anything, so there it takes an explanation of what one sentence says about a name.
    fn is_on_its_subject(&self, found: &Finding, names: &[&str]) -> bool {
        let needed = if found.is_whole_point {
            FEW_WORDS
        } else {
            SHARED_WORDS
        };
        let shares_enough = |part: &str| {
            let in_part = self.query.matches(part);
            let is_shared = |term: usize| {
                self.query.terms[term].is_subject() && in_part.iter().any(|word| word.term == term)
            };
            passage::weight(&self.query, &found.text, |term| f32::from(is_shared(term))) >= needed
        };
        let has_its_name = |sentence: &&str| {
            names
                .iter()
                .any(|name| sentence.contains(name) && found.text.contains(name))
        };
        shares_enough(text::head(self.prompt, OPENING_BYTES))
            || found.explains
                && sentences::all(self.prompt)
                    .filter(has_its_name)
                    .any(shares_enough)
    }

    /// Whether the hit's turn edited a file of this request or this session, or was on its branch.
    fn is_same_work(&self, hit: &Hit) -> Result<bool> {
        let edited = self
            .asker
            .store
            .files_of_turn(hit.key.session(), &hit.frame)?;
        let is_named = |file: &String| names::names_file(self.prompt, file);
        if self.prompt.len() <= FILES_BYTES && edited.iter().any(is_named) {
            return Ok(true);
        }
        if hit.key.session().number() as usize + RECENT_SESSIONS < self.ranking.sessions
            && !self.asker.is_own(&hit.frame.session)
        {
            return Ok(false);
        }
        let own_edits = self.asker.own.iter().flat_map(|own| &own.work.edits);
        let is_in_own_files =
            |file: &String| own_edits.clone().any(|(hash, _)| *hash == text::hash(file));
        let here = &self.asker.request.project;
        let is_own_branch = |branch: &String| {
            Some(branch) == here.branch.as_ref() && !here.is_default_branch(branch)
        };
        Ok(edited.iter().any(is_in_own_files)
            || hit.frame.details.branch.as_ref().is_some_and(is_own_branch))
    }

    fn rare_names(&self) -> Vec<&str> {
        let is_rare = |name: &&str| {
            let mut terms = self.query.matches(name).into_iter();
            terms.any(|found| self.is_rare(found.term))
        };
        names::all(self.prompt).filter(is_rare).collect()
    }
}
