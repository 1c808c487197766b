//! The whole sentences of a frame that answer a query best.

use base::text;

use super::find::query::{self, Query};
use crate::language::gist::{self, Sentence};

/// A sentence that says why or where counts for this much more than one that only has the words.
const EXPLANATION_FACTOR: f32 = 1.5;

pub struct Passage {
    pub text: String,
    /// The worth of the query's terms in it.
    pub worth: f32,
    pub explains: bool,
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
    let sentences: Vec<Sentence> = gist::sentences(reply).collect();
    let weights: Vec<f32> = sentences
        .iter()
        .map(|sentence| weight(query, &sentence.text, worth))
        .collect();
    let value = |index: usize| {
        let explains = sentences[index..].iter().take(2).any(Sentence::explains);
        weights[index] * if explains { EXPLANATION_FACTOR } else { 1.0 }
    };
    // Of equals, `max_by` takes the last.
    let best = (0..sentences.len())
        .rev()
        .max_by(|a, b| value(*a).total_cmp(&value(*b)))?;
    let mut chosen = best..best + 1;
    let mut room = bytes.saturating_sub(sentences[best].text.len());
    let mut fits = |index: usize| {
        let length = sentences[index].text.len() + 2;
        let fits = length <= room;
        room -= if fits { length } else { 0 };
        fits
    };
    let tells = |index: usize| weights[index] > 0.0 || sentences[index].explains();
    // What follows a sentence usually completes it.
    while chosen.end < sentences.len()
        && (chosen.len() == 1 || tells(chosen.end))
        && fits(chosen.end)
    {
        chosen.end += 1;
    }
    while chosen.start > 0
        && (chosen.start == best && sentences[best].refers_back() || tells(chosen.start - 1))
        && fits(chosen.start - 1)
    {
        chosen.start -= 1;
    }
    let chosen = &sentences[chosen];
    let mut text = gist::joined(chosen.iter().map(|sentence| sentence.text.as_str()));
    if text.len() > bytes {
        text = text::clip(
            &query::passage(&text, &query.matches(&text), worth, bytes),
            bytes,
        );
    }
    Some(Passage {
        worth: weight(query, &text, worth),
        explains: chosen.iter().any(Sentence::explains),
        text,
    })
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
