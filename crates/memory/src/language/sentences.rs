//! The one place where text is split into sentences.

use base::text::strip_any;

/// The lines outside fenced code. A fence closes only with as many marks as opened it.
pub fn unfenced(text: &str) -> impl Iterator<Item = &str> {
    let mut open: Option<&str> = None;
    text.lines().filter(move |line| {
        let fence = fence(line);
        match (open, fence) {
            (None, None) => return true,
            (None, Some(fence)) if line.matches(fence).count() % 2 == 1 => open = Some(fence),
            (Some(opening), Some(fence)) if fence.starts_with(opening) => open = None,
            _ => {}
        }
        false
    })
}

/// The three or more marks that a line starts or ends with.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim();
    ['`', '~', '"'].into_iter().find_map(|mark| {
        let leading = &line[..line.len() - line.trim_start_matches(mark).len()];
        let trailing = &line[line.trim_end_matches(mark).len()..];
        [leading, trailing]
            .into_iter()
            .find(|marks| marks.len() >= 3)
    })
}

/// A line without its bullet or number, if it is an item of a list.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if after_number.len() < line.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "• ", "+ "]
    };
    strip_any(after_number, marks).map(str::trim_start)
}

/// The sentences of all lines, each a slice of the text.
pub fn all(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(of_line)
}

pub fn of_line(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = list_item(line).unwrap_or(line.trim());
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(end_of_first(rest));
        rest = after.trim_start();
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

/// A full stop inside quotes or code, or after "e.g", ends nothing.
fn end_of_first(text: &str) -> usize {
    let mut awaited = None;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        match (awaited, c) {
            (Some(closing), _) if c == closing => awaited = None,
            (Some(_), _) => {}
            (None, '`' | '"') => awaited = Some(c),
            (None, '“') => awaited = Some('”'),
            (None, '。' | '！' | '？') => return end,
            (None, '.' | '!' | '?') if text[end..].starts_with(' ') => {
                let is_abbreviation = ["e.g", "i.e", " vs"]
                    .iter()
                    .any(|short| text[..at].ends_with(short));
                if !is_abbreviation {
                    return end;
                }
            }
            _ => {}
        }
    }
    text.len()
}

pub fn is_question(sentence: &str) -> bool {
    sentence.trim_end().ends_with(['?', '？'])
}
