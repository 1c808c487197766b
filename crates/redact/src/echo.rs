//! Finds a secret again where it is repeated without its name, and without keeping the secret.
//!
//! A secret is known by its length and a salted 32-bit hash. That recognises it, and can confirm
//! a guess of it, so the hashes stay on this machine.

use std::collections::BTreeSet;
use std::ops::Range;

use base::{text, words};

use crate::value::{is_mixed, is_password_like};

const SHORTEST: usize = 6;
/// A shorter part of a private sentence is likely to occur by chance.
const SHORTEST_CLAUSE: usize = 12;
const CLAUSE_ENDS: [char; 10] = ['!', '?', ',', ';', ':', '。', '！', '？', '，', '；'];
/// Bounds the work for each text. It is far above what a session pastes.
const LIMIT: usize = 512;
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Default)]
pub struct Echoes {
    salt: u64,
    /// Lengths and hashes.
    known: BTreeSet<(u32, u32)>,
}

impl Echoes {
    /// `stored` is what [`Echoes::learn`] returned before with the same `salt`.
    pub fn new(salt: u64, stored: &[u8]) -> Self {
        let entries = stored
            .as_chunks()
            .0
            .iter()
            .map(|bytes| u64::from_le_bytes(*bytes));
        let known = entries
            .map(|entry| ((entry >> 32) as u32, entry as u32))
            .collect();
        Self { salt, known }
    }

    /// Takes note of a secret, and returns the bytes that store what was new about it.
    pub fn learn(&mut self, secret: &str) -> Vec<u8> {
        let mut stored = Vec::new();
        for piece in pieces(secret) {
            let is_common = words!("default-passwords").has(&piece.to_ascii_lowercase());
            let shortest = if is_mixed(piece) {
                SHORTEST - 1
            } else {
                SHORTEST
            };
            if piece.len() < shortest || is_common || self.known.len() >= LIMIT {
                continue;
            }
            let length = piece.len() as u32;
            let hash = self.finish(piece.bytes().fold(0, extend));
            if self.known.insert((length, hash)) {
                stored.extend((u64::from(length) << 32 | u64::from(hash)).to_le_bytes());
            }
        }
        stored
    }

    /// Where `text` repeats a known secret.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut lengths: Vec<_> = self.known.iter().map(|(length, _)| *length).collect();
        lengths.dedup();
        if lengths.is_empty() {
            return Vec::new();
        }
        // The hash of any stretch follows from the hashes of the text up to its two ends.
        let mut prefixes = vec![0];
        for byte in text.bytes() {
            prefixes.push(extend(prefixes[prefixes.len() - 1], byte));
        }
        let borders: Vec<_> = (0..=text.len()).filter(|at| is_border(text, *at)).collect();
        let mut ranges = Vec::new();
        for length in lengths {
            let shift = BASE.wrapping_pow(length);
            for &start in &borders {
                let end = start + length as usize;
                if end > text.len() || !text.is_char_boundary(end) {
                    continue;
                }
                let hash = prefixes[end].wrapping_sub(prefixes[start].wrapping_mul(shift));
                if is_border(text, end) && self.known.contains(&(length, self.finish(hash))) {
                    ranges.push(start..end);
                }
            }
        }
        ranges
    }

    /// SplitMix64's last step, so that the stored bits tell nothing of single bytes.
    fn finish(&self, hash: u64) -> u32 {
        let mut mixed = hash ^ self.salt;
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 32) as u32
    }
}

fn extend(hash: u64, byte: u8) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(byte.into())
}

/// Whether a word may start or end here. In `-pSecret` and `\nSecret` one starts after a letter.
fn is_border(text: &str, at: usize) -> bool {
    let bytes = text.as_bytes();
    let is_in_word = |at: Option<usize>| {
        at.and_then(|at| bytes.get(at))
            .is_some_and(u8::is_ascii_alphanumeric)
    };
    let follows_flag = at >= 2 && matches!(bytes[at - 2], b'-' | b'\\');
    text.is_char_boundary(at)
        && (follows_flag || !is_in_word(Some(at)) || !is_in_word(at.checked_sub(1)))
}

/// What may be repeated of a secret: all of it, and the lines, sentences and odd words of a longer one.
fn pieces(secret: &str) -> Vec<&str> {
    let is_section = text::head(secret, 8).eq_ignore_ascii_case("<private");
    let mut content = secret.trim_matches(['"', '\'']);
    if is_section {
        content = secret.split_once('>').map_or(secret, |(_, inside)| inside);
        content = content
            .rsplit_once("</")
            .map_or(content, |(inside, _)| inside);
    }
    let sentences = content.lines().flat_map(|line| line.split(". "));
    let mut pieces: Vec<_> = sentences
        .map(|piece| piece.trim().trim_end_matches('.'))
        .collect();
    if is_section {
        let clauses = pieces
            .iter()
            .flat_map(|sentence| sentence.split(CLAUSE_ENDS))
            .map(str::trim);
        let clauses: Vec<_> = clauses
            .filter(|clause| clause.len() >= SHORTEST_CLAUSE)
            .collect();
        pieces.extend(clauses);
    }
    let words = content
        .split([' ', '\n', '=', ';', ','])
        .map(|word| word.trim_end_matches('.'));
    pieces.extend(words.filter(|word| is_password_like(word)));
    pieces.retain(|piece| !piece.starts_with("-----"));
    pieces
}
