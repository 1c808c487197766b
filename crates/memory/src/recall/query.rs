//! A query is only ever a bag of words and a period; no character of it is syntax.

use std::ops::Range;
use std::sync::LazyLock;

use capture::text;
use foldhash::{HashMap, HashSet};

use crate::language::{dates, prompt, terms};

/// The stems of words that carry a request rather than its subject. A small memory cannot tell
/// from its own counts that they are common.
const WEAK: &str = "think want need like tri get go make take give tell say know look see use help suggest recommend mention remind \
    rememb recal wonder sure good great idea tip advic someth anyth thing stuff way kind lot realli actual mayb still alreadi \
    recent current previous earlier ago last new one anoth time add implement work code file run check updat chang creat write \
    explain pleas quick bit ever fix fail test error bug pick \
    pass wrong step show problem issu unit";
const WEAK_WEIGHT: f32 = 0.4;
/// Of a longer query, both ends are kept.
const END_BYTES: usize = 4_000;
const TERM_LIMIT: usize = 1_000;
const WINDOW_LEAD: usize = 80;

pub struct Term {
    pub stem: String,
    pub weight: f32,
}

pub struct Query {
    pub terms: Vec<Term>,
    pub period: Option<Range<i64>>,
    pub is_question: bool,
    /// Whether it asks what "we" did or have, which only memory can tell.
    pub asks_back: bool,
    /// The terms of each sentence, in order.
    pub sentences: Vec<Vec<usize>>,
    by_stem: HashMap<String, usize>,
    /// Words that start otherwise cannot match, and need no stemming.
    initials: [bool; 256],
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
        static WEAK_STEMS: LazyLock<HashSet<&str>> = LazyLock::new(|| WEAK.split(' ').collect());
        let ends = (text.len() > 2 * END_BYTES).then(|| {
            [
                text::head(text, END_BYTES),
                "\n",
                text::tail(text, END_BYTES),
            ]
            .concat()
        });
        let text = ends.as_deref().unwrap_or(text);
        // A date in a long prompt is more likely part of something pasted.
        let (period, rest) = (text.len() < 500)
            .then(|| dates::extract(text, capture::now()))
            .flatten()
            .unzip();
        let is_question = text.trim_end().ends_with(['?', '？'])
            || text::after_any(
                &text::head(text, 6).to_lowercase(),
                "how |why |what |where ",
            )
            .is_some();
        let asks_back = text.len() < 500 && prompt::asks_back(text);
        let mut query = Self {
            asks_back,
            is_question,
            terms: Vec::new(),
            period,
            sentences: Vec::new(),
            by_stem: HashMap::default(),
            initials: [false; 256],
        };
        let text = rest.as_deref().unwrap_or(text);
        for sentence in text
            .lines()
            .flat_map(|line| line.split(". "))
            .flat_map(|part| part.split("? "))
        {
            let mut indexes = Vec::new();
            terms::each(sentence, |_, word| {
                let Some(stem) = terms::stem(word) else {
                    return;
                };
                let next = query.terms.len();
                if next < TERM_LIMIT && !query.by_stem.contains_key(&stem) {
                    let is_kana = stem.chars().all(|c| matches!(c, '\u{3041}'..='\u{309f}'));
                    let weight = if is_kana || WEAK_STEMS.contains(stem.as_str()) {
                        WEAK_WEIGHT
                    } else {
                        1.0
                    };
                    query.initials[usize::from(stem.as_bytes()[0])] = true;
                    query.by_stem.insert(stem.clone(), next);
                    query.terms.push(Term {
                        stem: stem.clone(),
                        weight,
                    });
                }
                indexes.extend(query.by_stem.get(&stem));
            });
            query.sentences.push(indexes);
        }
        query
    }

    pub fn matches(&self, text: &str) -> Vec<Match> {
        let (mut matches, mut position) = (Vec::new(), 0);
        terms::each(text, |range, word| {
            position += 1;
            if self.may_match(word) {
                matches.extend(
                    terms::stem(word)
                        .and_then(|stem| self.by_stem.get(&stem))
                        .map(|&term| Match {
                            range,
                            term,
                            position,
                        }),
                );
            }
        });
        matches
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
