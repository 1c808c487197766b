//! The rules and notes that a frame states. This is decided here, once, and stored as rows.

use base::text;

use crate::frame::{Frame, GLOBAL, Importance, Kind, Speaker};
use crate::language::memory_lines::{self, MemoryLine};
use crate::language::{prompt, quote, stance, wording};
use crate::rule::{About, Origin, Reason, Sort, Statement, scope};

/// A model that overuses memory lines can add no more than this in a turn.
const LINES_A_TURN: usize = 6;
const NOTES_A_TURN: usize = 3;
const QUOTE_BYTES: usize = 600;
const NOTE_BYTES: usize = 300;
const OCCASION_BYTES: usize = 60;

/// What a frame states by itself.
pub fn of_frame(frame: &Frame) -> Vec<Statement> {
    let whole = |sort, source| {
        let mut statement = stated(frame, sort, &frame.text, source);
        statement.about.occasion = frame.details.occasion.clone();
        statement.about.amendment = frame.details.amendment;
        vec![statement]
    };
    match (frame.kind, frame.speaker()) {
        (Kind::Rule | Kind::Note, Speaker::Teammate) => whole(Sort::Note, Origin::Teammate),
        (_, Speaker::Teammate) => Vec::new(),
        (Kind::Rule, _) => whole(Sort::Rule, Origin::Saved),
        (Kind::Note, _) if frame.importance >= Importance::Important => {
            whole(Sort::Note, Origin::Saved)
        }
        (Kind::Amendment, _) => whole(Sort::Amendment, Origin::Saved),
        (Kind::Prompt, _) => by_wording(frame),
        _ => Vec::new(),
    }
}

fn by_wording(prompt: &Frame) -> Vec<Statement> {
    let found = prompt.typed().map(wording::rules).unwrap_or_default();
    let mut rules: Vec<_> = found
        .iter()
        .map(|rule| stated(prompt, Sort::Rule, rule, Origin::Wording))
        .collect();
    for former in prompt
        .details
        .former_rules
        .iter()
        .filter(|former| !found.contains(&former.as_str()))
    {
        let mut dropped = stated(prompt, Sort::Rule, former, Origin::Wording);
        dropped.about.flaw = Some(Reason::NoLongerARule);
        rules.push(dropped);
    }
    rules
}

/// What a reply's memory lines state. `said` is what its session had said by then, oldest first.
pub fn of_memory_lines(reply: &Frame, said: &[&Frame]) -> Vec<Statement> {
    let asked = said
        .iter()
        .rfind(|frame| matches!(frame.kind, Kind::Prompt | Kind::Goal));
    if asked.is_some_and(|prompt| prompt.speaker() == Speaker::Script) {
        return Vec::new();
    }
    let mut statements = Vec::new();
    let mut notes = 0;
    for (count, (whole_line, line)) in memory_lines::find(&reply.text).enumerate() {
        notes += usize::from(matches!(line, MemoryLine::Note(_)));
        let is_too_many =
            count >= LINES_A_TURN || matches!(line, MemoryLine::Note(_)) && notes > NOTES_A_TURN;
        match line {
            _ if is_too_many => statements.push(refused(reply, whole_line, Reason::TooMany)),
            MemoryLine::Note(note) if !is_empty_note(note) => {
                let source = if reply.speaker() == Speaker::Teammate {
                    Origin::Teammate
                } else {
                    Origin::MemoryLine
                };
                statements.push(stated(
                    reply,
                    Sort::Note,
                    &text::clip(note, NOTE_BYTES),
                    source,
                ));
            }
            MemoryLine::Note(_) => {}
            _ if reply.speaker() == Speaker::Teammate => {}
            MemoryLine::Rule {
                quote,
                occasion,
                is_global,
            } => {
                let rule = checked_rule(said, quote, occasion, is_global)
                    .map(|rule| named_in(reply, rule));
                statements
                    .push(rule.unwrap_or_else(|| refused(reply, quote, Reason::NotTheUsersWords)));
            }
            MemoryLine::Outdated { words, since } => {
                let mut outdated = stated(reply, Sort::Outdated, words, Origin::MemoryLine);
                let since = since.filter(|since| may_take_back(since, words));
                let says_so = |frame: &&&Frame| {
                    frame
                        .typed()
                        .zip(since)
                        .and_then(|(typed, since)| quote::locate(typed, since))
                        .is_some()
                };
                outdated.about.since = said.iter().rfind(says_so).map(|frame| frame.at);
                // The rule that it names may be the project's or a global one.
                statements.push(Statement {
                    scope: scope(GLOBAL),
                    ..outdated.clone()
                });
                statements.push(outdated);
            }
        }
        if count == LINES_A_TURN {
            break;
        }
    }
    statements
}

fn is_empty_note(note: &str) -> bool {
    let words = quote::folded(note);
    prompt::is_chatter(note)
        || ["none", "n/a"].contains(&words.as_str())
        || words.starts_with("nothingto")
}

/// "Ok" takes nothing back, and the rule's own words only repeat it.
fn may_take_back(since: &str, rule: &str) -> bool {
    let is_assent = prompt::is_chatter(since) && !stance::negates(since);
    !is_assent && !quote::folded(rule).contains(&quote::folded(since))
}

/// The rule in the user's own words, if one of the frames holds the quote.
pub fn checked_rule(
    said: &[&Frame],
    quote: &str,
    occasion: Option<&str>,
    is_global: bool,
) -> Option<Statement> {
    let is_a_phrase = quote.contains(' ') || !quote.is_ascii();
    if quote.len() > QUOTE_BYTES || !is_a_phrase || prompt::is_chatter(quote) {
        return None;
    }
    let (frame, words) = said.iter().rev().find_map(|frame| {
        let typed = frame.typed()?;
        Some((frame, quote::widened(typed, quote::locate(typed, quote)?)))
    })?;
    let mut rule = stated(frame, Sort::Rule, &words, Origin::MemoryLine);
    rule.about.occasion =
        occasion.map(|occasion| text::clip(&text::one_line(occasion), OCCASION_BYTES));
    let is_for_here = text::contains_any(&words.to_lowercase(), &["this repo", "this project"]);
    if is_global && !is_for_here {
        rule.scope = scope(GLOBAL);
        rule.about.folder = None;
        rule.id = rule.id.with(GLOBAL);
    }
    Some(rule)
}

fn named_in(reply: &Frame, mut rule: Statement) -> Statement {
    rule.about.named_in = Some(reply.id);
    rule
}

fn refused(reply: &Frame, words: &str, reason: Reason) -> Statement {
    let mut refused = stated(
        reply,
        Sort::Refused,
        &text::clip(words, NOTE_BYTES),
        Origin::MemoryLine,
    );
    refused.about.flaw = Some(reason);
    refused
}

fn stated(frame: &Frame, sort: Sort, words: &str, source: Origin) -> Statement {
    let is_local =
        sort == Sort::Rule && frame.project != GLOBAL && wording::is_about_this_folder(words);
    let about = About {
        source,
        frame: frame.id,
        session: frame.session.clone(),
        folder: frame.details.folder.clone().filter(|_| is_local),
        flaw: frame.details.reverted.then_some(Reason::Reverted),
        ..About::default()
    };
    Statement {
        scope: scope(&frame.project),
        sort,
        at: frame.at,
        id: if words == frame.text {
            frame.id
        } else {
            frame.id.with(words)
        },
        text: words.to_owned(),
        retired: None,
        about,
    }
}
