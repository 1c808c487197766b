//! Cutting, hashing and defusing text.

use sha2::{Digest, Sha256};

/// The first 64 bits of a SHA-256 over the parts. Stored ids depend on it.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    hasher
        .finalize()
        .iter()
        .take(8)
        .fold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// In lower-case hex digits.
pub fn sha256(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// FNV-1a, folded to 32 bits: quick, and the same in every build. The stored index depends on it.
pub fn hash(text: &str) -> u32 {
    hash_bytes(text.as_bytes())
}

pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().copied().fold(0xcbf2_9ce4_8422_2325, step);
    (hash ^ (hash >> 32)) as u32
}

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// At most `bytes` of text, ending in "…" at a word's end if it was longer.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let kept = head(text, bytes.saturating_sub('…'.len_utf8()));
    let word_end = kept
        .rfind(char::is_whitespace)
        .filter(|end| kept.len() - end < 24)
        .unwrap_or(kept.len());
    format!("{}…", kept[..word_end].trim_end())
}

/// Text without the characters that drive a terminal, reorder a line or hide from the reader.
pub fn printable(text: &str) -> String {
    let hidden = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    text.chars()
        .filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || hidden(c)))
        .collect()
}

pub fn one_line(text: &str) -> String {
    let is_plain = |line: &str| line.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain(text) && !text.contains("  ") {
        return text.trim().to_owned();
    }
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if is_plain(&line) {
        line
    } else {
        printable(&line)
    }
}

/// Whether `text` holds any of the `parts`.
pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// What follows the first of the `prefixes` that `text` starts with.
pub fn strip_any<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_of(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// A number with its noun, such as "1 frame" or "2 frames".
pub fn count(number: impl TryInto<i64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(i64::MAX);
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// Text without a terminal's colour codes, which can stand between a secret and its name.
pub fn without_colour(text: &str) -> std::borrow::Cow<'_, str> {
    let Some((first, rest)) = text.split_once("\u{1b}[") else {
        return text.into();
    };
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';' || c == '?';
    let plain = rest.split("\u{1b}[").map(|piece| {
        piece
            .trim_start_matches(is_parameter)
            .strip_prefix(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(piece)
    });
    [first].into_iter().chain(plain).collect::<String>().into()
}
