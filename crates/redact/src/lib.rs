//! Takes secrets out of text.
//!
//! A set of regular expressions would cost more to compile than a whole hook may take. Instead
//! each rule names the literals that its secrets stand near, and looks only where one occurs.
//! `samples/` has, for each rule, text that it must redact and text that must stay.

mod assignment;
mod blocks;
mod command;
pub mod echo;
mod hit;
mod name;
mod prose;
mod random;
mod rules;
mod shape;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use blocks::find as find_blocks;

pub const MARK: &str = "[redacted]";

/// The text with [`MARK`] in place of each secret.
pub fn redact(text: &str) -> Cow<'_, str> {
    replace(text, find(text))
}

/// Where the secrets are, in order and without overlaps.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = blocks::find(text);
    ranges.extend(rules::find(text));
    ranges.extend(random::find(text));
    merged(ranges)
}

/// The text with [`MARK`] in place of each range. The ranges may overlap.
pub fn replace(text: &str, ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    let mut redacted = String::with_capacity(text.len());
    let mut done = 0;
    for range in merged(ranges) {
        redacted += &text[done..range.start];
        redacted += MARK;
        done = range.end;
    }
    redacted += &text[done..];
    redacted.into()
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}
