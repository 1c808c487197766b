//! The turns that answer a question.

use anyhow::Result;
use base::text;

use super::{Line, PASSAGE_BYTES, SMALL_MEMORY, Search, Turn, correction};
use crate::frame::{Frame, Importance, Kind};
use crate::language::{gist, prompt, sentences};
use crate::recall::find::query::Query;
use crate::recall::find::search::Hit;
use crate::recall::passage;
use crate::store::Stored;
use crate::store::key::FrameKey;

const ASKED_BYTES: usize = 160;
/// The evidence that one of the two best hits needs, and then any that is told.
const THRESHOLD: f32 = 0.95;
const FOLLOWER_THRESHOLD: f32 = 0.76;
/// In a conversation most questions are about that, and a large memory has their words by chance.
const THRESHOLD_IN_CONVERSATION: f32 = 1.3;

impl Search<'_> {
    pub(super) fn answers(&self, hits: &[Hit]) -> Result<Vec<Turn>> {
        let is_sure = |hit: &Hit| hit.is_close() || self.has_the_whole_subject(hit);
        let is_strong = |hit: &Hit| is_sure(hit) || self.evidence(hit) >= self.threshold();
        if !hits.iter().take(2).any(is_strong) {
            return Ok(Vec::new());
        }
        self.turns(hits, |hit, evidence| {
            if evidence >= FOLLOWER_THRESHOLD || is_sure(hit) {
                self.answer(Self::short_prompt_of(hit, hits).unwrap_or(hit))
            } else {
                Ok(Vec::new())
            }
        })
    }

    pub(super) fn threshold(&self) -> f32 {
        let may_be_about_now = self.asker.own.is_some() && !self.query.asks_back;
        if may_be_about_now && self.project.frames >= SMALL_MEMORY {
            THRESHOLD_IN_CONVERSATION
        } else {
            THRESHOLD
        }
    }

    /// The reason for what a short reply reports is often in its prompt, if that was found too.
    fn short_prompt_of<'h>(reply: &Hit, hits: &'h [Hit]) -> Option<&'h Hit> {
        let is_its_prompt =
            |hit: &&Hit| hit.frame.kind == Kind::Prompt && hit.key.0 + 1 == reply.key.0;
        let asked = hits.iter().find(is_its_prompt)?;
        let is_short =
            reply.frame.text.len() <= PASSAGE_BYTES && asked.frame.text.len() <= ASKED_BYTES;
        (is_short && reply.frame.kind == Kind::Reply).then_some(asked)
    }

    /// In a small memory counts say little of how rare a word is. There it is enough that a hit
    /// has all the subjects of the question, none of them common. One may be a word that memory lacks.
    fn has_the_whole_subject(&self, hit: &Hit) -> bool {
        let subjects =
            (0..self.query.terms.len()).filter(|term| self.query.terms[*term].is_subject());
        let (known, unknown): (Vec<_>, Vec<_>) =
            subjects.partition(|term| self.ranking.counts[*term] > 0);
        let is_matched = |term: &usize| hit.matches.iter().any(|found| found.term == *term);
        let is_small = self.project.frames < SMALL_MEMORY;
        is_small
            && unknown.len() <= 1
            && known.iter().all(is_matched)
            && known.iter().all(|term| self.is_rare(*term))
            && !known.is_empty()
    }

    /// A hit with the other half of its turn, where it needs that to be understood.
    fn answer(&self, hit: &Hit) -> Result<Turn> {
        if hit.frame.kind != Kind::Prompt {
            if let Some(window) = hit.telling_window() {
                return Ok(vec![Line::new(hit.key, &hit.frame, window)]);
            }
            let line = self.quote(hit.key, &hit.frame, PASSAGE_BYTES);
            // The words may have stood only in its code or tables.
            let has_the_words =
                |line: &Line| hit.is_close() || !self.query.matches(&line.text).is_empty();
            return Ok(Vec::from_iter(line.filter(has_the_words)));
        }
        let reply = self.reply_to(hit.key, &hit.frame)?;
        let reply = reply.filter(|(_, reply)| !self.asker.has(reply));
        let answer = reply.and_then(|(key, reply)| self.quote(key, &reply, PASSAGE_BYTES));
        // A question is no use without its answer, and the same words asked before bring only that.
        let is_question =
            prompt::is_question(&hit.frame.text) && sentences::all(&hit.frame.text).count() == 1;
        let is_useless =
            hit.frame.text.eq_ignore_ascii_case(self.prompt) || is_question && answer.is_none();
        let bytes = if answer.is_some() {
            ASKED_BYTES
        } else {
            PASSAGE_BYTES
        };
        let asked =
            (!is_useless).then(|| Line::new(hit.key, &hit.frame, hit.passage(&self.query, bytes)));
        Ok(asked.into_iter().chain(answer).collect())
    }

    /// Adds the later turns that change what the best one says.
    pub(super) fn add_corrections(&self, turns: &mut Vec<Turn>) -> Result<()> {
        let Some(best) = turns.first() else {
            return Ok(());
        };
        let told = self.facts_in(best);
        let last = &best[best.len() - 1];
        let fact = (last.key, last.frame.clone());
        let subject = Query::new(&told);
        for (key, later) in
            correction::later_changes(self.asker, self.project, &fact, &told, &subject)?
        {
            let is_told = turns
                .iter()
                .flatten()
                .any(|line| line.is_from_turn_of(&later));
            if is_told || self.asker.has(&later) || self.asker.was_deleted(&later.session)? {
                continue;
            }
            // A turn from before the fact makes room.
            turns.retain(|lines| lines[lines.len() - 1].frame.at >= fact.1.at);
            turns.push(self.correction(key, later, &subject)?);
        }
        Ok(())
    }

    /// What a correction must be about: the sentences that have the prompt's words, and those with
    /// a number, since a stale number misleads most.
    fn facts_in(&self, turn: &Turn) -> String {
        let all = || turn.iter().flat_map(|line| sentences::all(&line.text));
        let answers = |sentence: &str| {
            let mut matches = self.query.matches(sentence).into_iter();
            matches.any(|found| self.query.terms[found.term].is_subject())
        };
        let shares_no_word = !all().any(answers);
        let is_fact = |sentence: &&str| {
            shares_no_word || answers(sentence) || correction::numbers(sentence).next().is_some()
        };
        all().filter(is_fact).collect::<Vec<_>>().join("\n")
    }

    fn correction(&self, key: FrameKey, later: Frame, subject: &Query) -> Result<Turn> {
        let mut lines = Vec::new();
        let reply = self.reply_to(key, &later)?;
        for (key, frame) in [(key, later)].into_iter().chain(reply) {
            let worth = |term: usize| subject.terms[term].weight;
            let text = match passage::choose(subject, &frame.text, worth, ASKED_BYTES) {
                Some(found) if found.worth > 0.0 => found.text,
                // A reply that does not speak of the subject adds nothing to its prompt.
                _ if !lines.is_empty() => continue,
                _ => text::clip(&frame.text, ASKED_BYTES),
            };
            lines.push(Line::new(key, &frame, text));
        }
        Ok(lines)
    }

    /// The reply or plan of a prompt's own turn, past any steering.
    fn reply_to(&self, key: FrameKey, asked: &Frame) -> Result<Option<Stored>> {
        if asked.kind != Kind::Prompt {
            return Ok(None);
        }
        let mut following = self
            .asker
            .store
            .frames(self.project, FrameKey(key.0 + 1)..=FrameKey(key.0 + 4))?;
        // The first release's frames may not know their turn. There the next prompt ends one.
        let is_same_turn = |frame: &Frame| {
            frame.is_in_turn_of(asked)
                && (asked.details.turn.is_some() || frame.kind != Kind::Prompt)
        };
        following.truncate(
            following
                .iter()
                .take_while(|(_, frame)| is_same_turn(frame))
                .count(),
        );
        let answers = |(_, frame): &Stored| {
            matches!(frame.kind, Kind::Reply | Kind::Plan)
                && frame.importance > Importance::Temporary
        };
        Ok(following.into_iter().find(answers))
    }

    fn quote(&self, key: FrameKey, frame: &Frame, bytes: usize) -> Option<Line> {
        let text = match frame.kind {
            Kind::Answer | Kind::Goal | Kind::Note => frame.text.clone(),
            _ => match passage::choose(
                &self.query,
                &frame.text,
                |term| self.ranking.rarity[term],
                bytes,
            ) {
                Some(found) if found.worth > 0.0 => found.text,
                _ => gist::summarise(&frame.text, bytes),
            },
        };
        (!text.is_empty()).then(|| Line::new(key, frame, text))
    }
}
