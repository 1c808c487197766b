//! Splits a text into the word pieces of the model's vocabulary, as BERT's uncased tokenizer does.

use anyhow::Result;
use fst::Map;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

const UNKNOWN: u32 = 100;
const START: u32 = 101;
const END: u32 = 102;
/// A piece that goes on within a word is listed behind this.
const CONTINUATION: &str = "##";
/// A longer word counts as unknown.
const WORD_CHARACTERS: usize = 100;
const STEM_LETTERS: usize = 4;
/// The time to encode grows with the number of pieces, and the model was trained on no more.
const PIECE_LIMIT: usize = 128;

pub struct Vocabulary<'a>(Map<&'a [u8]>);

/// The form that [`Vocabulary::new`] takes, from a list with one piece a line.
pub fn index(list: &str) -> Result<Vec<u8>> {
    let mut numbered: Vec<_> = list.lines().zip(0..).collect();
    numbered.sort_unstable();
    Ok(Map::from_iter(numbered)?.into_fst().into_inner())
}

impl<'a> Vocabulary<'a> {
    pub fn new(index: &'a [u8]) -> Result<Self> {
        Ok(Self(Map::new(index)?))
    }

    pub fn pieces(&self, text: &str) -> Vec<u32> {
        let mut pieces = vec![START];
        for word in separated(text).split_whitespace() {
            if pieces.len() >= PIECE_LIMIT {
                break;
            }
            pieces.extend(self.split(word).unwrap_or_else(|| vec![UNKNOWN]));
        }
        pieces.truncate(PIECE_LIMIT - 1);
        pieces.push(END);
        pieces
    }

    /// The share of a text's letters that stand in English words which the model knows.
    pub fn known_share(&self, text: &str) -> f32 {
        let separated = separated(text);
        let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
        // A word such as "logout" is a known one with an ending.
        let is_known = |word: &&str| match self.split(word).filter(|_| word.is_ascii()).as_deref() {
            Some([_]) => true,
            Some([_, _]) => (STEM_LETTERS..word.len()).any(|end| self.0.contains_key(&word[..end])),
            _ => false,
        };
        let known: usize = separated
            .split_whitespace()
            .filter(is_known)
            .map(letters)
            .sum();
        known as f32 / letters(&separated).max(1) as f32
    }

    /// Takes the longest known piece again and again. `None` if some part of the word has none.
    fn split(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().count() > WORD_CHARACTERS {
            return None;
        }
        let mut pieces = Vec::new();
        let mut rest = word;
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { CONTINUATION };
            let spelling = [prefix, rest].concat();
            let known =
                |length: usize| Some((length, self.0.get(spelling.get(..prefix.len() + length)?)?));
            let (length, piece) = (1..=rest.len()).rev().find_map(known)?;
            pieces.push(piece as u32);
            rest = &rest[length..];
        }
        Some(pieces)
    }
}

/// The text in lower case without accents, with spaces around all that is a word by itself.
fn separated(text: &str) -> String {
    let mut separated = String::with_capacity(text.len() * 2);
    for c in text.nfd().filter(|c| !is_dropped(*c)) {
        let is_punctuation = c.is_ascii_punctuation()
            || c.general_category_group() == GeneralCategoryGroup::Punctuation;
        if is_punctuation || is_ideograph(c) {
            separated.extend([' ', c, ' ']);
        } else {
            separated.extend(c.to_lowercase());
        }
    }
    separated
}

fn is_dropped(c: char) -> bool {
    use GeneralCategory::{Control, Format, NonspacingMark};
    !c.is_whitespace() && matches!(c.general_category(), Control | Format | NonspacingMark)
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<u32> {
        let index = index("log\n##ged\n##g\ncafe\n.\n缓\nout").unwrap();
        let all = Vocabulary::new(&index).unwrap().pieces(text);
        assert_eq!((all[0], all[all.len() - 1]), (START, END));
        all[1..all.len() - 1].to_vec()
    }

    #[test]
    fn words_fall_into_their_longest_pieces_whatever_their_case_and_accents() {
        assert_eq!(pieces("Logged\u{200b} out.CAFÉ缓"), [0, 1, 6, 4, 3, 5]);
    }

    #[test]
    fn a_word_with_an_unknown_part_is_unknown_as_a_whole() {
        assert_eq!(pieces("logs out"), [UNKNOWN, 6]);
    }

    #[test]
    fn only_english_words_count_as_known() {
        let index = index("log\n##ged\n缓\nout").unwrap();
        let vocabulary = Vocabulary::new(&index).unwrap();
        assert_eq!(vocabulary.known_share("Log out, logged 缓缓缓 42"), 0.4);
        assert_eq!(vocabulary.known_share("?"), 0.0);
    }

    #[test]
    fn a_long_text_is_cut() {
        assert_eq!(pieces(&"logged ".repeat(500)).len(), PIECE_LIMIT - 2);
    }
}
