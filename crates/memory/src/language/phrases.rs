//! Finding whole phrases in a sentence.

use std::sync::OnceLock;

use foldhash::HashMap;

/// A `|`-separated list of lower-case phrases, indexed by their first word on first use.
pub struct Phrases {
    list: &'static str,
    by_first_word: OnceLock<HashMap<&'static str, Vec<&'static str>>>,
}

impl Phrases {
    pub const fn new(list: &'static str) -> Self {
        Self { list, by_first_word: OnceLock::new() }
    }

    /// What follows the longest phrase that `words` starts with.
    pub fn strip<'a>(&self, words: &'a str) -> Option<&'a str> {
        let index = self.by_first_word.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::default();
            self.list.split('|').for_each(|phrase| index.entry(first_word(phrase)).or_default().push(phrase));
            index
        });
        let rests = index.get(first_word(words))?.iter().filter_map(|phrase| words.strip_prefix(phrase));
        rests.filter(|rest| rest.is_empty() || rest.starts_with(' ')).min_by_key(|rest| rest.len()).map(str::trim_start)
    }

    /// What follows all the phrases that `words` starts with.
    pub fn strip_all<'a>(&self, words: &'a str) -> &'a str {
        std::iter::successors(Some(words), |rest| self.strip(rest)).last().unwrap_or(words)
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
    &words[..words.bytes().position(|byte| byte == b' ').unwrap_or(words.len())]
}

/// A sentence as lower-case words with one space between them, without apostrophes. Commas,
/// colons, semicolons and dashes that end a clause become the word ",".
pub fn words(sentence: &str) -> String {
    let mut words = String::with_capacity(sentence.len() + 8);
    for chunk in sentence.split_whitespace() {
        let word = chunk.trim_matches(|c: char| !c.is_alphanumeric());
        if word.is_ascii() && !word.contains('\'') {
            words += word;
        } else {
            words.extend(word.chars().filter(|c| !matches!(c, '\'' | '’')).flat_map(char::to_lowercase));
        }
        words += if word.is_empty() { "" } else { " " };
        if chunk.trim_end_matches('*').ends_with([',', ':', ';', '—']) || matches!(chunk, "-" | "--" | "–") {
            words += ", ";
        }
    }
    words.make_ascii_lowercase();
    words.truncate(words.trim_end().len());
    words
}
