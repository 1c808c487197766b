//! How strongly a frame's words speak for it being what a prompt is about.

use crate::recall::find::query::{self, Query};
use crate::recall::find::rank::{Ranking, idf};
use crate::recall::find::search::Hit;
use crate::store::ProjectRow;

/// One sentence of many matches by chance more easily than a whole prompt.
const SENTENCE_DISCOUNT: f32 = 0.9;
const PHRASE_EVIDENCE: f32 = 0.2;
/// Frames with more words than this match more by chance.
const PLAIN_LENGTH: f32 = 25.0;
const LENGTH_PENALTY: f32 = 0.07;
/// Terms count fully within one window of words, and less elsewhere in the frame or next to it.
const WINDOW_WORDS: usize = 40;
const SCATTERED_SHARE: f32 = 0.3;
const NEARBY_SHARE: f32 = 0.5;
/// Even the smallest memory has some room for chance.
const CHANCE_FRAMES: f32 = 20.0;
/// A small memory lacks most words, so one that it has never seen counts fully against a match
/// only from this many frames on.
const UNSEEN_FRAMES: f32 = 500.0;
const UNSEEN_LEAST: f32 = 0.4;
/// A prompt that asks memory for something is more likely to have its answer there.
const ASKED_FACTOR: f32 = 1.15;
/// Two words, or one and two weak ones.
const LEAST_MATCHED: f32 = 1.7;

/// The rarity of the terms that a frame shares with the prompt, against that of all the prompt's
/// terms and against what chance would turn up in a memory of this size.
pub fn of(project: &ProjectRow, query: &Query, ranking: &Ranking, hit: &Hit) -> f32 {
    // "How do we deploy?" has only the one word to match.
    let subjects = query.terms.iter().filter(|term| term.is_subject()).count();
    let has_subject = hit
        .matches
        .iter()
        .any(|found| query.terms[found.term].is_subject());
    let is_asked = has_subject && (query.asks_back || query.is_question && subjects == 1);
    let scale = Scale {
        query,
        ranking,
        shares: shares(query, ranking, hit),
        phrases: hit.phrases,
        chance: idf(project.frames as f32 + CHANCE_FRAMES, 0.0),
        unseen: (project.frames as f32 / UNSEEN_FRAMES).clamp(UNSEEN_LEAST, 1.0),
        least_matched: if is_asked { 1.0 } else { LEAST_MATCHED },
    };
    let of_prompt = scale.weigh((0..query.terms.len()).collect());
    let sentences = query.sentences.iter().filter(|terms| terms.len() >= 2);
    let best = sentences
        .map(|terms| SENTENCE_DISCOUNT * scale.weigh(terms.clone()))
        .fold(of_prompt, f32::max);
    let length_penalty = (hit.words / PLAIN_LENGTH).max(1.0).powf(LENGTH_PENALTY);
    best * if is_asked { ASKED_FACTOR } else { 1.0 } / length_penalty
}

/// How fully each term counts: by whether it stands with the others, elsewhere in the frame, or next to it.
fn shares(query: &Query, ranking: &Ranking, hit: &Hit) -> Vec<f32> {
    let mut shares = vec![0.0; query.terms.len()];
    for found in &hit.matches {
        shares[found.term] = SCATTERED_SHARE;
    }
    for term in &hit.nearby {
        shares[*term] = NEARBY_SHARE;
    }
    let in_one_window =
        |first: &query::Match, next: &query::Match| next.position - first.position < WINDOW_WORDS;
    for found in query::densest(&hit.matches, |term| ranking.rarity[term], in_one_window) {
        shares[found.term] = 1.0;
    }
    shares
}

struct Scale<'a> {
    query: &'a Query,
    ranking: &'a Ranking,
    shares: Vec<f32>,
    phrases: f32,
    chance: f32,
    /// How much a word that memory has never seen counts against a match.
    unseen: f32,
    least_matched: f32,
}

impl Scale<'_> {
    fn weigh(&self, mut terms: Vec<usize>) -> f32 {
        terms.sort_unstable();
        terms.dedup();
        let (mut words_matched, mut matched, mut total) = (0.0, 0.0, 0.0);
        for term in terms {
            let rarity = self.ranking.rarity[term];
            words_matched += if self.shares[term] > 0.0 {
                self.query.terms[term].weight
            } else {
                0.0
            };
            matched += self.shares[term] * rarity;
            total += if self.ranking.counts[term] > 0 {
                rarity
            } else {
                rarity * self.unseen
            };
        }
        if words_matched < self.least_matched {
            return 0.0;
        }
        (matched + PHRASE_EVIDENCE * self.phrases.min(matched)) / (total * self.chance).sqrt()
    }
}
