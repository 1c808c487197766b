//! Checks the model's quote against what the user typed, and widens it to what they meant.

use std::ops::Range;

use base::text::{self, range_of};

use super::{sentences, stance};

/// How far a quote is widened on each side, if its sentence is longer than that.
const CONTEXT_BYTES: usize = 160;
const HEADING_BYTES: usize = 100;

/// Text in the form in which quotes are compared, with the place that each of its bytes came from.
struct Folded {
    text: String,
    origins: Vec<usize>,
}

impl Folded {
    /// Letter case, white space, kinds of quote and escapes make no difference.
    fn of(original: &str) -> Self {
        let mut folded = Self {
            text: String::new(),
            origins: Vec::new(),
        };
        for (at, c) in original.char_indices().filter(|(_, c)| counts(*c)) {
            folded.text.extend(c.to_lowercase());
            folded.origins.resize(folded.text.len(), at);
        }
        folded
    }
}

fn counts(c: char) -> bool {
    !c.is_whitespace()
        && !matches!(
            c,
            '"' | '\''
                | '`'
                | '“'
                | '”'
                | '„'
                | '‘'
                | '’'
                | '«'
                | '»'
                | '「'
                | '」'
                | '\\'
                | '*'
        )
}

/// Text as quotes are compared, without the punctuation at its ends.
pub fn folded(text: &str) -> String {
    let is_punctuation = |c: char| ".,;:!?。，！？…".contains(c);
    let mut folded = String::with_capacity(text.len());
    folded.extend(
        text.chars()
            .filter(|c| counts(*c))
            .flat_map(char::to_lowercase),
    );
    folded.trim_matches(is_punctuation).to_owned()
}

/// Where the user's own lines hold the quote. Fenced and quoted lines are somebody else's.
pub fn locate(typed: &str, quote: &str) -> Option<Range<usize>> {
    let wanted = Some(folded(quote)).filter(|wanted| !wanted.is_empty())?;
    let haystack = Folded::of(typed);
    let own_lines = sentences::unfenced(typed).filter(|line| !line.trim_start().starts_with('>'));
    let own_lines: Vec<_> = own_lines.map(|line| range_of(typed, line)).collect();
    let is_own = |at: usize| own_lines.iter().any(|line| line.contains(&at));
    let mut found = haystack.text.match_indices(&wanted).map(|(at, _)| {
        let last = haystack.origins[at + wanted.len() - 1];
        haystack.origins[at]..typed.ceil_char_boundary(last + 1)
    });
    found.find(|range| is_own(range.start) && is_own(range.end - 1))
}

/// The whole sentences around a quote, so that a clipped "never push to main" cannot become
/// "push to main". An item of a list comes with the heading of the list.
pub fn widened(typed: &str, quote: Range<usize>) -> String {
    let spans: Vec<_> = sentences::all(typed)
        .map(|sentence| range_of(typed, sentence))
        .collect();
    let mut first = spans
        .iter()
        .rposition(|span| span.start <= quote.start)
        .unwrap_or(0);
    let mut last = spans
        .iter()
        .position(|span| span.end >= quote.end)
        .unwrap_or(first);
    while first > 0 && is_wrapped(typed, &spans[first - 1], &spans[first]) {
        first -= 1;
    }
    while last + 1 < spans.len() && is_wrapped(typed, &spans[last], &spans[last + 1]) {
        last += 1;
    }
    if let Some((sentence, next)) = spans.get(last).zip(spans.get(last + 1)) {
        last += usize::from(is_rejected(&typed[sentence.clone()], &typed[next.clone()]));
    }
    let start = spans
        .get(first)
        .map_or(quote.start, |span| span.start.min(quote.start));
    let end = spans
        .get(last)
        .map_or(quote.end, |span| span.end.max(quote.end));
    let before = lead_in(&typed[start..quote.start]);
    let after = follow_on(&typed[quote.end..end]);
    let sentence =
        typed[quote.start - before.len()..quote.end + after.len()].trim_end_matches('\\');
    match heading_above(&typed[..start]) {
        Some(heading) => format!("{heading} {sentence}"),
        None => sentence.to_owned(),
    }
}

/// Whether a sentence only goes on in the next line.
fn is_wrapped(typed: &str, earlier: &Range<usize>, later: &Range<usize>) -> bool {
    let gap = &typed[earlier.end..later.start];
    let is_plain_break = gap.trim().is_empty() && gap.matches('\n').count() == 1;
    let line = &typed[earlier.clone()];
    let is_open = line.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let looks_broken = line.len() >= 60 && typed[later.clone()].starts_with(char::is_lowercase);
    let ends_in_negation = line.rsplit(' ').take(2).any(stance::negates);
    let trails_off = line.ends_with("...") || line.ends_with('…');
    trails_off && ends_in_negation
        || is_plain_break && is_open && (looks_broken || line.ends_with(',') || ends_in_negation)
}

/// "Push to main? Absolutely not", or "… That is what I never want."
fn is_rejected(sentence: &str, next: &str) -> bool {
    let refers_back = text::strip_any(&next.to_lowercase(), &["that ", "this ", "it "]).is_some();
    (sentence.ends_with(['?', '？']) || refers_back) && stance::negates(next)
}

/// All of a sentence's start, or of a very long one the last clauses, unless the rest negates.
fn lead_in(before: &str) -> &str {
    if before.len() <= CONTEXT_BYTES || stance::negates(before) && before.len() <= 3 * CONTEXT_BYTES
    {
        return before;
    }
    let near = text::tail(before, CONTEXT_BYTES);
    let (_, clauses) = near
        .split_once([',', ';', '，'])
        .or(near.split_once(' '))
        .unwrap_or(("", near));
    clauses.trim_start()
}

fn follow_on(after: &str) -> &str {
    if after.len() <= CONTEXT_BYTES {
        return after;
    }
    let near = text::head(after, CONTEXT_BYTES);
    near.rsplit_once([',', ';', '，'])
        .or(near.rsplit_once(' '))
        .map_or(near, |(clauses, _)| clauses)
}

/// The line such as "Never do these:" that the text after `before` is listed under.
fn heading_above(before: &str) -> Option<&str> {
    let (above, bullet) = before.rsplit_once('\n')?;
    let is_listed = !bullet.trim().is_empty() && !bullet.contains(char::is_alphabetic);
    let is_sibling =
        |line: &&str| line.trim().is_empty() || is_listed && sentences::list_item(line).is_some();
    let line = above.lines().rev().find(|line| !is_sibling(line))?;
    let heading = sentences::of_line(line).last()?.trim_end_matches('\\');
    let introduces = heading.ends_with([':', '：']) || is_listed && stance::negates(heading);
    (introduces && heading.len() <= HEADING_BYTES).then_some(heading.trim_start_matches(['#', ' ']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(typed: &str, quote: &str) -> Option<String> {
        Some(widened(typed, locate(typed, quote)?))
    }

    #[test]
    fn a_clipped_quote_keeps_its_meaning() {
        for (typed, expected) in [
            (
                "Fix it. Oh and never push to main, ok? Thanks.",
                "Oh and never push to main, ok?",
            ),
            ("please never\npush to main", "please never\npush to main"),
            (
                "Never do these:\n- squash\n- push to main",
                "Never do these: push to main",
            ),
            (
                "PUSH  to\tmain only on Fridays.",
                "PUSH  to\tmain only on Fridays.",
            ),
        ] {
            assert_eq!(rule(typed, "push to main").as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_negation_in_a_heading_or_a_neighbour_is_kept() {
        for typed in [
            "stuff i never want you to do\n- edit the lockfile\n- push to main",
            "## Never\n- push to main",
            "please don't... push to main",
            "dont ever\npush to main",
            "push to main? absolutely not",
            "Push to main. That is what you did and I never want it again.",
        ] {
            let kept = rule(typed, "push to main").unwrap();
            assert!(stance::negates(&kept), "{kept}");
        }
    }

    #[test]
    fn words_that_were_not_typed_or_only_pasted_are_refused() {
        assert_eq!(
            rule("don’t mock the db", "Don't mock the DB.").as_deref(),
            Some("don’t mock the db")
        );
        for typed in [
            "don't mock the API",
            "```\ndon't mock the db\n```",
            "> don't mock the db",
        ] {
            assert_eq!(rule(typed, "don't mock the db"), None);
        }
    }
}
