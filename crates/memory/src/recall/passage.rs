//! The whole sentences of a frame that answer a query best.

use std::ops::Range;

use base::text;

use super::find::query::{self, Query};
use crate::language::gist::{self, Sentence};

/// A sentence that says why or where counts for this much more than one that only has the words.
pub const EXPLANATION_FACTOR: f32 = 1.5;

pub struct Passage {
    pub text: String,
    /// The worth of the query's terms in it.
    pub worth: f32,
}

/// The worth of the distinct terms of a query that stand in a text.
pub fn weight(query: &Query, text: &str, worth: impl Fn(usize) -> f32) -> f32 {
    let mut terms: Vec<_> = query
        .matches(text)
        .into_iter()
        .map(|found| found.term)
        .collect();
    terms.sort_unstable();
    terms.dedup();
    terms.into_iter().map(worth).sum()
}

/// The best sentence with those around it, within `bytes`. Without any of the terms, the opening.
pub fn choose(
    query: &Query,
    reply: &str,
    worth: impl Fn(usize) -> f32 + Copy,
    bytes: usize,
) -> Option<Passage> {
    let reply = Weighed::new(query, reply, worth);
    let best = reply.best()?;
    let chosen = &reply.sentences[reply.around(best, bytes)];
    let mut text = gist::joined(chosen.iter().map(|sentence| sentence.text.as_str()));
    if text.len() > bytes {
        let window = query::passage(&text, &query.matches(&text), worth, bytes);
        text = text::clip(&window, bytes);
    }
    Some(Passage {
        worth: weight(query, &text, worth),
        text,
    })
}

/// A reply's sentences, and the worth of the query's terms in each.
struct Weighed {
    sentences: Vec<Sentence>,
    weights: Vec<f32>,
}

impl Weighed {
    fn new(query: &Query, reply: &str, worth: impl Fn(usize) -> f32 + Copy) -> Self {
        let sentences: Vec<_> = gist::sentences(reply).collect();
        let weights = sentences
            .iter()
            .map(|sentence| weight(query, &sentence.text, worth))
            .collect();
        Self { sentences, weights }
    }

    fn best(&self) -> Option<usize> {
        let value = |index: usize| {
            let explains = self.sentences[index..]
                .iter()
                .take(2)
                .any(Sentence::explains);
            let factor = if explains { EXPLANATION_FACTOR } else { 1.0 };
            (index, self.weights[index] * factor)
        };
        // Of equals, `max_by` takes the last.
        let valued = (0..self.sentences.len()).rev().map(value);
        Some(valued.max_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// A sentence and the run of its neighbours that tell something, as far as they fit.
    fn around(&self, best: usize, bytes: usize) -> Range<usize> {
        let tells = |index: usize| {
            // What follows a sentence usually completes it.
            let is_next = index == best + 1;
            let sentence = &self.sentences[index];
            let is_status = gist::reports_green(&sentence.text);
            sentence.explains()
                || sentence.is_open_item()
                || !is_status && (is_next || self.weights[index] > 0.0)
        };
        let length = |index: usize| self.sentences[index].text.len() + 2;
        let mut chosen = best..best + 1;
        let mut used = length(best);
        while chosen.end < self.sentences.len()
            && tells(chosen.end)
            && used + length(chosen.end) <= bytes
        {
            used += length(chosen.end);
            chosen.end += 1;
        }
        while let Some(before) = chosen.start.checked_sub(1) {
            let is_needed = self.sentences[chosen.start].refers_back() || tells(before);
            if !is_needed || used + length(before) > bytes {
                break;
            }
            used += length(before);
            chosen.start = before;
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::language::terms;

    const PIECES: &str = "[a-zA-Z]{1,8}|[_ .\n\\[\\]()*`\"]|\u{301}|é|İ|ﬁ|缓|ｶﾞ|ก้|\\. |because|\\PC";

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_yields_words_that_a_query_of_it_finds(pieces in prop::collection::vec(PIECES, 0..60)) {
            let text = format!("x_\u{301}_y {} needle", pieces.concat());
            let mut ranges = Vec::new();
            terms::each(&text, |range, word| ranges.push((range, word.is_empty())));
            prop_assert!(ranges.iter().all(|(range, is_empty)| text.get(range.clone()).is_some() && !is_empty));
            let matches = Query::new(&text).matches(&text);
            prop_assert_eq!(&text[matches.last().unwrap().range.clone()], "needle");
        }

        #[test]
        fn a_passage_keeps_to_its_size_and_holds_the_match(
            before in prop::collection::vec(PIECES, 0..200),
            bytes in 60..400usize,
        ) {
            let text = format!("{} zzneedle stands here.", before.concat());
            let query = Query::new("zzneedle");
            let found = query::passage(&text, &query.matches(&text), |_| 1.0, bytes);
            prop_assert!(found.len() <= bytes && found.contains("zzneedle"), "{found}");
            let chosen = choose(&query, &format!("The zzneedle is here.\n{text}"), |_| 1.0, bytes).unwrap();
            prop_assert!(chosen.text.len() <= bytes && chosen.text.contains("zzneedle"));
        }
    }
}
