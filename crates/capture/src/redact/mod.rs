//! Takes secrets out of text.
//!
//! A set of regular expressions would cost more to compile than a whole hook may take. Instead
//! each rule names the literals that its secrets stand near, and looks only where one occurs.

mod named;
mod rules;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr_iter, memmem};

use crate::text;
use rules::{Hit, RULES};

pub const MARK: &str = "[redacted]";
/// How far a rule looks. This keeps the work linear on any input.
const WINDOW: usize = 512;

/// Removes what can span any length: `<private>` sections and private-key blocks.
pub fn blocks(text: &str) -> Cow<'_, str> {
    let mut ranges = private_sections(text);
    ranges.extend(key_blocks(text));
    replace(text, ranges)
}

/// Removes what the rules find, and the `extra` ranges.
pub fn secrets(text: &str, extra: Vec<Range<usize>>) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let pairs = Pairs::of(lower.as_bytes());
    let mut ranges = extra;
    for rule in RULES {
        let haystack = if rule.match_case { text } else { &lower };
        for literal in text::phrases(rule.literals).filter(|literal| pairs.may_hold(literal)) {
            let mut done = 0;
            for at in memmem::find_iter(haystack.as_bytes(), literal) {
                let (before, rest) = (
                    text::tail(&text[..at], WINDOW / 4),
                    text::head(&text[at..], WINDOW),
                );
                let hit = Hit {
                    before,
                    rest,
                    literal,
                };
                let Some(secret) = (at >= done).then(|| (rule.find)(&hit)).flatten() else {
                    continue;
                };
                let start = secret.as_ptr().addr() - text.as_ptr().addr();
                done = start + secret.len();
                if done == at + rest.len() {
                    done += text[done..]
                        .find(|c: char| c.is_whitespace() || c == '"')
                        .unwrap_or(text.len() - done);
                }
                ranges.push(start..done);
            }
        }
    }
    replace(text, ranges)
}

/// The pairs of neighbouring bytes in a text. Most literals have a pair that it lacks, which
/// spares a search.
struct Pairs([u64; 64]);

impl Pairs {
    fn of(lower: &[u8]) -> Self {
        let mut pairs = [0; 64];
        for pair in lower.windows(2) {
            pairs[Self::slot(pair[0])] |= 1 << Self::slot(pair[1]);
        }
        Self(pairs)
    }

    fn may_hold(&self, literal: &str) -> bool {
        let slot = |byte: u8| Self::slot(byte.to_ascii_lowercase());
        literal
            .as_bytes()
            .windows(2)
            .all(|pair| self.0[slot(pair[0])] >> slot(pair[1]) & 1 == 1)
    }

    fn slot(byte: u8) -> usize {
        usize::from(byte & 31 | (byte >> 1 & 32))
    }
}

/// Nested tags count, and an unclosed section runs to the end.
fn private_sections(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut depth, mut start) = (Vec::new(), 0usize, 0);
    for at in memchr_iter(b'<', text.as_bytes()) {
        let rest = &text.as_bytes()[at + 1..];
        let name = rest.strip_prefix(b"/").unwrap_or(rest);
        let Some((_, after)) = name
            .split_at_checked(7)
            .filter(|(name, _)| name.eq_ignore_ascii_case(b"private"))
        else {
            continue;
        };
        let close = after.iter().take(80).position(|byte| *byte == b'>');
        // `<private key>` is a placeholder; `<private reason="x">` is the tag.
        let is_tag = |close: &usize| {
            let attributes = &after[..*close];
            attributes.trim_ascii().is_empty()
                || (attributes[0] == b' ' && attributes.contains(&b'='))
        };
        let Some(close) = close.filter(is_tag) else {
            continue;
        };
        let word_before = text::tail(&text[..at], 40)
            .rsplit(|c: char| !c.is_alphanumeric())
            .next()
            .unwrap_or_default();
        // A type such as `PKey<Private>`.
        if rest.starts_with(b"Private>")
            && word_before.starts_with(char::is_uppercase)
            && !text::head(&text[at..], WINDOW * 8).contains("</")
        {
            continue;
        }
        if name.len() == rest.len() {
            start = if depth == 0 { at } else { start };
            depth += 1;
        } else if depth > 0 {
            depth -= 1;
            ranges.extend((depth == 0).then(|| start..text.len() - after.len() + close + 1));
        }
    }
    ranges.extend((depth > 0).then_some(start..text.len()));
    ranges
}

fn key_blocks(text: &str) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut ends = memmem::find_iter(text.as_bytes(), "-----END ").peekable();
    let label_end = |from: usize| {
        text::head(&text[from..], 80)
            .find("-----")
            .map(|length| from + length + 5)
    };
    for start in memmem::find_iter(text.as_bytes(), "-----BEGIN ") {
        let inside = ranges.last().is_some_and(|last| start < last.end);
        let body = label_end(start + 5)
            .filter(|body| !inside && text[start..*body].contains("PRIVATE KEY"));
        let Some(body) = body else { continue };
        while ends.next_if(|end| *end < body).is_some() {}
        if let Some(&end) = ends.peek() {
            ranges.push(start..label_end(end + 5).unwrap_or(end));
            continue;
        }
        // Cut off before its end line: take the words that look like key material.
        let material = |word: &&str| {
            word.trim().is_empty()
                || word.len() > 16
                || text::mentions(word, "=|Proc-Type|DEK-Info|ENCRYPTED")
        };
        let length: usize = text[body..]
            .split_inclusive(char::is_whitespace)
            .take_while(material)
            .map(str::len)
            .sum();
        let key = text[body..body + length].trim_end();
        ranges.extend((!key.is_empty()).then_some(start..body + key.len()));
    }
    ranges
}

fn replace(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    ranges.retain(|range| !range.is_empty());
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let (mut redacted, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start > done || redacted.is_empty() {
            redacted += &text[done..range.start];
            redacted += MARK;
        }
        done = done.max(range.end);
    }
    (redacted + &text[done..]).into()
}
