//! A query is only ever a bag of words, a period and a meaning; no character of it is syntax.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use base::{text, words};
use encoder::Vector;
use foldhash::{HashMap, HashSet};

use crate::language::{dates, prompt, sentences, terms};
use crate::semantic::Meaning;

/// `words/weak-stems.txt` has words that carry a request rather than its subject. A small memory
/// cannot tell from its own counts that they are common.
const WEAK_WEIGHT: f32 = 0.4;
/// Of a longer query, both ends are kept.
const END_BYTES: usize = 4_000;
const TERM_LIMIT: usize = 1_000;
/// How many different words a prompt and its hits have, roughly.
const USUAL_WORDS: usize = 400;
const WINDOW_LEAD: usize = 80;

pub struct Term {
    pub stem: String,
    pub weight: f32,
}

impl Term {
    pub fn is_subject(&self) -> bool {
        self.weight > WEAK_WEIGHT
    }
}

pub struct Query {
    pub terms: Vec<Term>,
    pub period: Option<Range<i64>>,
    pub is_question: bool,
    /// Whether it asks what "we" did or have, which only memory can tell.
    pub asks_back: bool,
    /// The terms of each sentence, in order.
    pub sentences: Vec<Vec<usize>>,
    meaning: Option<Rc<Meaning>>,
    by_stem: HashMap<String, usize>,
    /// The term of each word that was stemmed so far, by the word's hash. Stemming is most of the work.
    by_word: RefCell<HashMap<u64, Option<usize>>>,
    /// Words that start otherwise cannot match, and need no stemming.
    initials: [bool; 256],
    /// Whether a term is a single character of a script without spaces.
    has_characters: bool,
}

/// A word of a text that matches a term.
pub struct Match {
    pub range: Range<usize>,
    pub term: usize,
    /// How many words precede it.
    pub position: usize,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let is_long = text.len() > 2 * END_BYTES;
        let ends = is_long.then(|| {
            [
                text::head(text, END_BYTES),
                "\n",
                text::tail(text, END_BYTES),
            ]
            .concat()
        });
        let text = ends.as_deref().unwrap_or(text);
        // A date in a long prompt is more likely part of something pasted.
        let dated = if text.len() < 500 {
            dates::extract(text, base::time::now())
        } else {
            None
        };
        let (period, undated) = dated.unzip();
        let mut query = Self {
            asks_back: prompt::asks_back(text),
            is_question: prompt::is_question(text),
            terms: Vec::new(),
            period,
            sentences: Vec::new(),
            meaning: None,
            by_stem: HashMap::default(),
            by_word: RefCell::new(HashMap::with_capacity_and_hasher(
                USUAL_WORDS,
                Default::default(),
            )),
            initials: [false; 256],
            has_characters: false,
        };
        for sentence in sentences::all(undated.as_deref().unwrap_or(text)) {
            let mut indexes = Vec::new();
            terms::each(sentence, |_, word| {
                let term = terms::stem(word).and_then(|stem| query.index_of(stem));
                let by_word = query.by_word.get_mut();
                by_word.insert(by_word.hasher().hash_one(word), term);
                indexes.extend(term);
            });
            query.sentences.push(indexes);
        }
        query
    }

    pub fn with_meaning(self, meaning: Option<Rc<Meaning>>) -> Self {
        Self { meaning, ..self }
    }

    pub(crate) fn vector(&self) -> Option<&Vector> {
        self.meaning.as_ref()?.vector()
    }

    /// The index of a stem's term, which is added if it is new and there is room.
    fn index_of(&mut self, stem: String) -> Option<usize> {
        static WEAK_STEMS: LazyLock<HashSet<&str>> =
            LazyLock::new(|| words!("weak-stems").iter().collect());
        if self.terms.len() < TERM_LIMIT && !self.by_stem.contains_key(&stem) {
            let is_kana = stem.chars().all(|c| matches!(c, '\u{3041}'..='\u{309f}'));
            let weight = if is_kana || WEAK_STEMS.contains(stem.as_str()) {
                WEAK_WEIGHT
            } else {
                1.0
            };
            self.initials[usize::from(stem.as_bytes()[0])] = true;
            self.has_characters |= !stem.is_ascii() && stem.chars().count() == 1;
            self.by_stem.insert(stem.clone(), self.terms.len());
            self.terms.push(Term {
                stem: stem.clone(),
                weight,
            });
        }
        self.by_stem.get(&stem).copied()
    }

    pub fn matches(&self, text: &str) -> Vec<Match> {
        let mut matches = Vec::new();
        let mut position = 0;
        terms::each(text, |range, word| {
            position += 1;
            let mut found = |term: Option<usize>| {
                matches.extend(term.map(|term| Match {
                    range: range.clone(),
                    term,
                    position,
                }));
            };
            found(self.term_of(word));
            for character in terms::characters(word).filter(|_| self.has_characters) {
                found(
                    self.by_stem
                        .get(&*character.encode_utf8(&mut [0; 4]))
                        .copied(),
                );
            }
        });
        matches
    }

    fn term_of(&self, word: &str) -> Option<usize> {
        let mut by_word = self.by_word.borrow_mut();
        let hash = by_word.hasher().hash_one(word);
        let look_up = || {
            let stem = self.may_match(word).then(|| terms::stem(word))??;
            self.by_stem.get(&stem).copied()
        };
        *by_word.entry(hash).or_insert_with(look_up)
    }

    fn may_match(&self, word: &str) -> bool {
        let bytes = word.as_bytes();
        // Stemming rewrites at most the last two letters of what it keeps.
        let shares_start = |term: &Term| {
            bytes.starts_with(&term.stem.as_bytes()[..term.stem.len().saturating_sub(2).max(1)])
        };
        (self.initials[usize::from(bytes[0])]
            && (self.terms.len() > 100 || self.terms.iter().any(shares_start)))
            || terms::is_irregular(word)
    }
}

/// The first run of matches whose distinct terms are worth most, among those that `fit` together.
pub fn densest(
    matches: &[Match],
    worth: impl Fn(usize) -> f32,
    fit: impl Fn(&Match, &Match) -> bool,
) -> &[Match] {
    let mut counts = vec![
        0u32;
        matches
            .iter()
            .map(|found| found.term + 1)
            .max()
            .unwrap_or(0)
    ];
    let (mut best, mut best_value, mut value, mut start) = (0..0, 0.0, 0.0, 0);
    for (index, next) in matches.iter().enumerate() {
        counts[next.term] += 1;
        value += if counts[next.term] == 1 {
            worth(next.term)
        } else {
            0.0
        };
        while start < index && (!fit(&matches[start], next) || counts[matches[start].term] > 1) {
            let term = matches[start].term;
            counts[term] -= 1;
            value -= if counts[term] == 0 { worth(term) } else { 0.0 };
            start += 1;
        }
        // The margin keeps rounding from passing for a gain.
        if value > best_value + 1e-3 {
            (best, best_value) = (start..index + 1, value);
        }
    }
    &matches[best]
}

/// The stretch of up to `bytes` that holds the most of the matched terms, by their `worth`.
pub fn passage(
    text: &str,
    matches: &[Match],
    worth: impl Fn(usize) -> f32,
    bytes: usize,
) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let lead = WINDOW_LEAD.min(bytes / 3);
    let best = densest(matches, worth, |first, next| {
        next.range.end <= first.range.start + bytes - lead
    });
    let anchor = best.first().map_or(0, |first| first.range.start);
    let before = text::tail(&text[..anchor], lead);
    let sentence = before.rfind('\n').max(before.rfind(". ").map(|at| at + 1));
    match sentence
        .or(before.find(' '))
        .filter(|_| before.len() < anchor)
    {
        Some(at) => format!(
            "…{}",
            text::clip(
                text[anchor - before.len() + at..].trim_start(),
                bytes - '…'.len_utf8()
            )
        ),
        None => text::clip(&text[anchor - before.len()..], bytes),
    }
}
