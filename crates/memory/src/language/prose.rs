//! Sentences, and which of them the writer wrote rather than pasted.

use super::phrases::{Phrases, words};
use super::wording;

/// A line like this, ending in a colon, is followed by somebody else's text.
static QUOTES: Phrases = Phrases::new(
    "says|said|wrote|writes|reads|sent|posted|replied|forwarded|pasted|paste|pasting|email|mail|readme|transcript|snippet|\
    excerpt|translate|summarise|summarize|proofread|rewrite|reword|got|getting|thread",
);
/// So is one like this, unless it announces the writer's own rules.
static INTRODUCES: Phrases = Phrases::new(
    "below|following|doc|docs|documentation|comment|comments|guide|this|these|from|changelog|here is|heres|policy|notes|\
    output|log|logs|error|errors|message|ticket|issue|review|feedback|text|prints|shows|spec|template|draft|paragraph|\
    section|contents|contains|warning",
);
/// And so is a line that ends in any way after one of these, with the same exception.
static POINTS_BELOW: Phrases =
    Phrases::new("this line|these lines|this text|the following|below|as follows|pasted|pasting");

/// The lines outside fenced code.
fn unfenced(text: &str) -> impl Iterator<Item = &str> {
    let mut fence: Option<&str> = None;
    text.lines().filter(move |line| {
        let mark = ["```", "~~~", "\"\"\""]
            .into_iter()
            .find(|mark| line.trim_start().starts_with(mark) || line.ends_with(mark));
        match (fence, mark) {
            (None, None) => return true,
            (None, Some(mark)) if line.matches(mark).count() % 2 == 1 => fence = Some(mark),
            (Some(open), Some(mark)) if open == mark => fence = None,
            _ => {}
        }
        false
    })
}

/// The sentences of a text, without code blocks, tables and list markers.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    unfenced(text)
        .filter(|line| !line.starts_with(['|', '#']))
        .flat_map(split_line)
}

/// The sentences of a prompt that are the user's own words.
pub fn own_sentences(prompt: &str) -> Vec<&str> {
    let mut own = Vec::new();
    for line in unfenced(prompt) {
        if starts_document(line) {
            break;
        }
        if line.trim().is_empty() || is_machine_text(line) {
            continue;
        }
        let after =
            prompt[line.as_ptr().addr() - prompt.as_ptr().addr() + line.len()..].trim_start();
        for sentence in split_line(line) {
            let lead = sentence
                .split_once(": ")
                .map(|(lead, _)| lead)
                .or(sentence.strip_suffix(':'));
            let lead = lead.filter(|lead| lead.len() < 200 && introduces(&words(lead)));
            let Some(lead) = lead else {
                own.push(sentence);
                if line.trim_end().ends_with(sentence)
                    && !is_marked(after)
                    && points_below(sentence)
                {
                    return own;
                }
                continue;
            };
            own.push(lead);
            if !(line.trim_end().ends_with(':') && is_marked(after)) {
                return own;
            }
        }
    }
    own
}

/// Only a fence or a quote marker shows where pasted text ends.
fn is_marked(pasted: &str) -> bool {
    pasted.is_empty() || pasted.starts_with(['`', '~', '>'])
}

fn introduces(lead: &str) -> bool {
    QUOTES.occur_in(lead) || (INTRODUCES.occur_in(lead) && !wording::announces(lead))
}

fn points_below(sentence: &str) -> bool {
    let said = words(sentence);
    let compares = |after: &str| after.starts_with(|c: char| c.is_ascii_digit());
    POINTS_BELOW
        .split(&said)
        .is_some_and(|(_, after)| !compares(after))
        && !wording::announces(&said)
}

/// A heading, a rule line, a mail header or a tag: what follows was not typed as a prompt.
fn starts_document(line: &str) -> bool {
    let starts = "# |## |### |---|===|From: |Subject: |Dear |Hi all|Hi team|Hey team|Hey all|Hello team|diff --git|Traceback";
    capture::text::after_any(line, starts).is_some()
        || (line.starts_with('<') && line.trim_end().ends_with('>'))
}

fn is_machine_text(line: &str) -> bool {
    let trimmed = line.trim();
    let indented = line.starts_with("    ") || line.starts_with('\t');
    let first = trimmed.split(' ').next().unwrap_or_default();
    let positioned =
        first.len() > 4 && first.contains(':') && first.contains(|c: char| c.is_ascii_digit());
    let level = capture::text::listed(
        "warn warning error info debug hint npm fatal",
        first.trim_end_matches(':').to_ascii_lowercase().as_str(),
    );
    (indented && !trimmed.starts_with("- "))
        || positioned
        || (level && (first.ends_with(':') || first.bytes().all(|byte| byte.is_ascii_uppercase())))
        || trimmed.starts_with(['>', '#', '|', '$', '[', '{', '<', '+', '"', '“'])
        || capture::text::after_any(trimmed, "//|/*|-- ").is_some()
        || trimmed.ends_with([';', '{', '}'])
}

fn split_line(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    let marker = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let mut rest = capture::text::after_any(marker, "- |* |• |. |) ").unwrap_or(line);
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(sentence_end(rest));
        rest = after.trim_start();
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

/// A full stop inside quotes or code, or after "e.g", ends nothing.
fn sentence_end(text: &str) -> usize {
    let mut closing = None;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        match (closing, c) {
            (Some(awaited), _) if c == awaited => closing = None,
            (Some(_), _) => {}
            (None, '`' | '"') => closing = Some(c),
            (None, '“') => closing = Some('”'),
            (None, '。' | '！' | '？') => return end,
            (None, '.' | '!' | '?')
                if text[end..].starts_with(' ')
                    && !["e.g", "i.e", " vs"]
                        .iter()
                        .any(|short| text[..at].ends_with(short)) =>
            {
                return end;
            }
            _ => {}
        }
    }
    text.len()
}
