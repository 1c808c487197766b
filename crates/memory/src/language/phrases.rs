//! Finding whole phrases in a sentence.

use std::sync::OnceLock;

use base::words::Words;

/// A list of lower-case phrases, indexed by their first letter on first use.
pub struct Phrases {
    list: Words,
    index: OnceLock<Index>,
}

/// The phrases in order, and the range of those that start with each byte.
type Index = (Vec<&'static str>, [(u16, u16); 256]);

impl Phrases {
    pub const fn new(list: Words) -> Self {
        Self {
            list,
            index: OnceLock::new(),
        }
    }

    /// What follows the longest phrase that `words` starts with.
    pub fn strip<'a>(&self, words: &'a str) -> Option<&'a str> {
        let (phrases, ranges) = self.index.get_or_init(|| {
            let mut phrases: Vec<_> = self.list.iter().collect();
            phrases.sort_unstable_by_key(|phrase| phrase.as_bytes()[0]);
            let mut ranges = [(0, 0); 256];
            for (index, phrase) in (0..).zip(&phrases) {
                let range = &mut ranges[usize::from(phrase.as_bytes()[0])];
                *range = (if range.1 == 0 { index } else { range.0 }, index + 1);
            }
            (phrases, ranges)
        });
        let (start, end) = *ranges.get(usize::from(*words.as_bytes().first()?))?;
        let second = |phrase: &&&str| {
            phrase.len() == 1 || phrase.as_bytes().get(1) == words.as_bytes().get(1)
        };
        let rests = phrases[start.into()..end.into()]
            .iter()
            .filter(second)
            .filter_map(|phrase| words.strip_prefix(phrase));
        rests
            .filter(|rest| rest.is_empty() || rest.starts_with(' '))
            .min_by_key(|rest| rest.len())
            .map(str::trim_start)
    }

    /// What follows all the phrases that `words` starts with.
    pub fn strip_all<'a>(&self, words: &'a str) -> &'a str {
        std::iter::successors(Some(words), |rest| self.strip(rest))
            .last()
            .unwrap_or(words)
    }

    /// The words before and after the first phrase.
    pub fn split<'a>(&self, words: &'a str) -> Option<(&'a str, &'a str)> {
        let mut at = 0;
        while at < words.len() {
            if let Some(after) = self.strip(&words[at..]) {
                return Some((words[..at].trim_end(), after));
            }
            at += first_word(&words[at..]).len() + 1;
        }
        None
    }

    pub fn occur_in(&self, words: &str) -> bool {
        self.split(words).is_some()
    }
}

pub fn first_word(words: &str) -> &str {
    &words[..words
        .bytes()
        .position(|byte| byte == b' ')
        .unwrap_or(words.len())]
}

/// A sentence as lower-case words with one space between them, without apostrophes. Commas,
/// colons, semicolons and dashes that end a clause become the word ",".
pub fn spoken(sentence: &str) -> String {
    let mut words = String::with_capacity(sentence.len() + 8);
    for chunk in sentence.split_whitespace() {
        let word = chunk.trim_matches(|c: char| !c.is_alphanumeric());
        if word.is_ascii() && !word.contains('\'') {
            words += word;
        } else {
            words.extend(
                word.chars()
                    .filter(|c| !matches!(c, '\'' | '’'))
                    .flat_map(char::to_lowercase),
            );
        }
        words += if word.is_empty() { "" } else { " " };
        if chunk.trim_end_matches('*').ends_with([',', ':', ';', '—'])
            || matches!(chunk, "-" | "--" | "–")
        {
            words += ", ";
        }
    }
    words.make_ascii_lowercase();
    words.truncate(words.trim_end().len());
    words
}
