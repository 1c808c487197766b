//! What a request for work is told. Shared words alone mostly bring another task's status, so a
//! reply must also be tied to the request by a file or a name in the code, and must say why or
//! how. Only notes and decisions need no such tie.

use anyhow::Result;

use super::{Line, PASSAGE_BYTES, Search, Turn};
use crate::frame::Kind;
use crate::language::names;
use crate::recall::find::search::Hit;
use crate::recall::passage::{self, Passage};

/// The evidence that a reply needs if it is tied to the request, and a note or decision if not.
pub const TIED_THRESHOLD: f32 = 0.7;
const UNTIED_THRESHOLD: f32 = 0.95;
/// A second turn is seldom as good as the first.
const SECOND_THRESHOLD: f32 = 1.1;
/// A request this short says less than the session's own context does.
const SHORT_BYTES: usize = 80;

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
        let worth = |term: usize| self.ranking.rarity[term];
        let Some(found) = passage::finding(&self.query, &frame.text, worth, PASSAGE_BYTES) else {
            return Ok(None);
        };
        let is_decision = found.is_decision && evidence >= UNTIED_THRESHOLD;
        let is_told = is_decision || self.is_tied(hit, &found, names)?;
        Ok(is_told.then_some(found.text))
    }

    fn is_tied(&self, hit: &Hit, found: &Passage, names: &[&str]) -> Result<bool> {
        if names.iter().any(|name| found.text.contains(name)) {
            return Ok(true);
        }
        let edited = self
            .asker
            .store
            .files_of_turn(hit.key.session(), &hit.frame)?;
        if edited
            .iter()
            .any(|file| names::names_file(self.prompt, file))
        {
            return Ok(true);
        }
        let own_edits = self.asker.own.iter().flat_map(|own| &own.work.edits);
        let is_in_own_files = |file: &String| {
            own_edits
                .clone()
                .any(|(hash, _)| *hash == base::text::hash(file))
        };
        let here = &self.asker.request.project;
        let is_own_branch = |branch: &String| {
            Some(branch) == here.branch.as_ref() && !here.is_default_branch(branch)
        };
        let is_same_work = edited.iter().any(is_in_own_files)
            || hit.frame.details.branch.as_ref().is_some_and(is_own_branch);
        Ok(is_same_work && self.prompt.len() > SHORT_BYTES)
    }

    fn rare_names(&self) -> Vec<&str> {
        let is_rare = |name: &&str| {
            let mut terms = self.query.matches(name).into_iter();
            terms.any(|found| self.is_rare(found.term))
        };
        names::all(self.prompt).filter(is_rare).collect()
    }
}
