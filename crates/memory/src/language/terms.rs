//! Splits text into the terms that are indexed and searched. The stored index depends on this
//! file: raise `derive::VERSION` with any change to what it yields.

use std::ops::Range;
use std::sync::LazyLock;

use base::words;
use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs are encoded data, not words.
const WORD_BYTES: usize = 64;

/// Calls `visit` with the place and lower-case form of each word: the parts of an identifier and
/// its whole, and each pair of characters in scripts that have no spaces.
pub fn each(text: &str, mut visit: impl FnMut(Range<usize>, &str)) {
    let mut folded = String::new();
    let mut start = 0;
    let mut class = Class::Gap;
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let next = Class::of(c, class);
        if next != class {
            match class {
                Class::Word if at - start <= WORD_BYTES => {
                    identifier(text, start..at, &mut folded, &mut visit)
                }
                Class::Unspaced => pairs(text, start..at, &mut visit),
                _ => {}
            }
            (start, class) = (at, next);
        }
    }
}

/// What a word is indexed under, or `None` for a stop word.
pub fn stem(word: &str) -> Option<String> {
    static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| stop_words().collect());
    let stem = |word: &str| Stemmer::create(Algorithm::English).stem(word).into_owned();
    let american = || {
        let (root, ending) = word.rsplit_once("is").filter(|(root, _)| root.len() >= 5)?;
        ["e", "es", "ed", "er", "ers", "ing", "ation", "ations"]
            .contains(&ending)
            .then(|| stem(&format!("{root}iz{ending}")))
    };
    (!word.is_empty() && !STOP.contains(word)).then(|| {
        base_form(word)
            .map(stem)
            .or_else(american)
            .unwrap_or_else(|| stem(word))
    })
}

/// The characters of a pair that [`each`] yields for a script without spaces. A word can be a
/// single one, so they are indexed too.
pub fn characters(pair: &str) -> impl Iterator<Item = char> {
    let is_ideograph = |c: &char| matches!(c, '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{faff}');
    let is_pair = !pair.is_ascii() && pair.chars().count() == 2;
    pair.chars()
        .take(if is_pair { 2 } else { 0 })
        .filter(is_ideograph)
}

/// Whether a word's stem may start with other letters than the word.
pub fn is_irregular(word: &str) -> bool {
    base_form(word).is_some()
}

pub fn stop_words() -> impl Iterator<Item = &'static str> {
    words!("stop-words").iter()
}

/// The words that have the stem of another word.
pub fn irregular_words() -> impl Iterator<Item = &'static str> {
    irregular_forms().map(|(word, _)| word)
}

/// Forms that a stemmer cannot bring together, and other names for one thing, each with its base form.
fn irregular_forms() -> impl Iterator<Item = (&'static str, &'static str)> {
    let pairs = words!("irregular-forms")
        .iter()
        .chain(words!("synonyms").iter());
    pairs.filter_map(|pair| pair.split_once(':'))
}

fn base_form(word: &str) -> Option<&'static str> {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| irregular_forms().collect());
    FORMS
        .get(word)
        .or_else(|| FORMS.get(word.strip_suffix('s')?))
        .copied()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Word,
    Unspaced,
}

impl Class {
    fn of(c: char, previous: Self) -> Self {
        match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Self::Word,
            '\0'..='\x7f' => Self::Gap,
            _ if is_combining_mark(c) => previous,
            _ if !c.is_alphanumeric() => Self::Gap,
            // Thai and Lao, kana, Han, Hangul.
            '\u{e00}'..='\u{eff}'
            | '\u{3005}'..='\u{9fff}'
            | '\u{ac00}'..='\u{faff}'
            | '\u{ff66}'..='\u{ff9f}'
            | '\u{20000}'.. => Self::Unspaced,
            _ => Self::Word,
        }
    }
}

fn identifier(
    text: &str,
    range: Range<usize>,
    folded: &mut String,
    visit: &mut impl FnMut(Range<usize>, &str),
) {
    let word = &text[range.clone()];
    let bytes = word.as_bytes();
    if bytes.iter().all(u8::is_ascii_lowercase) {
        return visit(range, word);
    }
    let (mut start, mut parts) = (0, 0);
    for at in 1..bytes.len() {
        let hump = bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase()
                || bytes
                    .get(at + 1..at + 3)
                    .is_some_and(|next| next.iter().all(u8::is_ascii_lowercase)));
        if (hump || bytes[at] == b'_') && !fold(&word[start..at], folded).is_empty() {
            visit(range.start + start..range.start + at, folded);
            (start, parts) = (at, parts + 1);
        }
    }
    if parts > 0 && !fold(&word[start..], folded).is_empty() {
        visit(range.start + start..range.end, folded);
    }
    // People leave out the number of "oauth2" and "XChaCha20".
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    if (3..word.len()).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphabetic())
    {
        visit(range.start..range.start + name.len(), fold(name, folded));
    }
    if !fold(word, folded).is_empty() {
        visit(range, folded);
    }
}

/// Lower case, without accents and underscores.
fn fold<'a>(word: &str, folded: &'a mut String) -> &'a str {
    folded.clear();
    if word.is_ascii() {
        folded.extend(
            word.chars()
                .filter(|c| *c != '_')
                .map(|c| c.to_ascii_lowercase()),
        );
    } else {
        folded.extend(
            word.nfkd()
                .filter(|c| !matches!(c, '_' | '\u{300}'..='\u{36f}'))
                .flat_map(char::to_lowercase),
        );
    }
    folded
}

fn pairs(text: &str, range: Range<usize>, visit: &mut impl FnMut(Range<usize>, &str)) {
    let is_start =
        |(_, c): &(usize, char)| !is_combining_mark(*c) && !matches!(c, '\u{ff9e}' | '\u{ff9f}');
    let starts = text[range.clone()]
        .char_indices()
        .filter(is_start)
        .map(|(at, _)| range.start + at);
    let bounds: Vec<_> = starts.chain([range.end]).collect();
    for window in bounds.windows(bounds.len().clamp(2, 3)) {
        let pair = window[0]..window[window.len() - 1];
        visit(pair.clone(), &text[pair].nfkc().collect::<String>());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems(text: &str) -> String {
        let mut stems = Vec::new();
        each(text, |_, word| stems.extend(stem(word)));
        stems.join(" ")
    }

    #[test]
    fn identifiers_yield_their_parts_and_their_whole() {
        assert_eq!(stems("parseHTTPHeader"), "pars http header parsehttphead");
        assert_eq!(
            stems("src/parse_http_header.rs"),
            "src pars http header parsehttphead rs"
        );
        assert_eq!(stems("the URLs were built"), "url build");
    }

    #[test]
    fn accents_fold_and_unspaced_scripts_yield_pairs() {
        assert_eq!(stems("Café cafe\u{301}"), "cafe cafe");
        assert_eq!(stems("用Redis缓存层"), "用 redi 缓存 存层");
    }
}
