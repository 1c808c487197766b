//! Secrets that can have any length: `<private>` sections and private-key blocks.

use std::ops::Range;

use base::text;
use memchr::{memchr_iter, memmem};

use crate::hit::{leading, trailing};

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = private_sections(text);
    ranges.extend(key_blocks(text));
    ranges
}

struct Tag {
    range: Range<usize>,
    opens: bool,
}

/// Nested tags count, and a section that is never closed runs to the end.
fn private_sections(text: &str) -> Vec<Range<usize>> {
    let tags: Vec<_> = memchr_iter(b'<', text.as_bytes())
        .filter_map(|at| tag_at(text, at))
        .collect();
    let last_closing = tags
        .iter()
        .rfind(|tag| !tag.opens)
        .map(|tag| tag.range.start);
    let mut ranges = Vec::new();
    let mut open = Vec::new();
    for tag in tags {
        let is_closed_later = last_closing > Some(tag.range.start);
        if !tag.opens {
            ranges.extend(open.pop().map(|start| start..tag.range.end));
        } else if !is_mention(text, &tag.range, is_closed_later) {
            open.push(tag.range.start);
        }
    }
    ranges.extend(open.first().map(|start| *start..text.len()));
    ranges
}

fn tag_at(text: &str, at: usize) -> Option<Tag> {
    let inside = text::head(&text[at + 1..], 90).split_once('>')?.0;
    let name = inside.strip_prefix('/').unwrap_or(inside);
    let (word, attributes) = name.split_at_checked("private".len())?;
    // `<private key>` is a placeholder; `<private reason="x">` is the tag.
    let has_attributes = attributes.starts_with(' ') && attributes.contains('=');
    let is_tag =
        word.eq_ignore_ascii_case("private") && (attributes.trim().is_empty() || has_attributes);
    is_tag.then_some(Tag {
        range: at..at + inside.len() + 2,
        opens: name.len() == inside.len(),
    })
}

/// Talk about the tag, or a type such as `PKey<Private>`, hides nothing.
fn is_mention(text: &str, tag: &Range<usize>, is_closed_later: bool) -> bool {
    let before = text::tail(&text[..tag.start], 40);
    let after = text::head(&text[tag.end..], 40);
    if before.ends_with('`') && after.starts_with('`') {
        return true;
    }
    let is_type =
        text[tag.clone()] == *"<Private>" && trailing(before, "").starts_with(char::is_uppercase);
    let next_word = after
        .strip_prefix(' ')
        .map(|rest| leading(rest, "").trim_end_matches('s'));
    let is_named = matches!(
        next_word,
        Some("tag" | "block" | "section" | "element" | "component" | "marker")
    );
    (is_type || is_named) && !is_closed_later
}

fn key_blocks(text: &str) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut ends = memmem::find_iter(text.as_bytes(), "-----END ").peekable();
    for start in memmem::find_iter(text.as_bytes(), "-----BEGIN ") {
        let is_inside_last = ranges.last().is_some_and(|last| start < last.end);
        let Some(body) = end_of_armour(text, start) else {
            continue;
        };
        if is_inside_last || !text[start..body].contains("PRIVATE KEY") {
            continue;
        }
        while ends.next_if(|end| *end < body).is_some() {}
        let end = match ends.peek() {
            Some(&end) => end_of_armour(text, end).unwrap_or(end),
            None => body + key_material(&text[body..]).len(),
        };
        if end > body {
            ranges.push(start..end);
        }
    }
    ranges
}

/// The end of the `-----BEGIN …-----` or `-----END …-----` that starts at `start`.
fn end_of_armour(text: &str, start: usize) -> Option<usize> {
    const DASHES: &str = "-----";
    let label = start + DASHES.len();
    let length = text::head(&text[label..], 80).find(DASHES)?;
    Some(label + length + DASHES.len())
}

/// What is left of a key that was cut off before its end line.
fn key_material(body: &str) -> &str {
    let is_material = |word: &&str| {
        let is_header = text::contains_any(word, &["=", "Proc-Type", "DEK-Info", "ENCRYPTED"]);
        word.trim().is_empty() || word.len() > 16 || is_header
    };
    let words = body
        .split_inclusive(char::is_whitespace)
        .take_while(is_material);
    body[..words.map(str::len).sum()].trim_end()
}
