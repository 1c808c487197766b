//! The one line that tells the user what their session has done to the rules and notes.

use anyhow::Result;
use base::text;
use base::time::{self, DAY};
use foldhash::HashSet;

use super::asker::Asker;
use super::rules;
use crate::frame::Id;
use crate::language::quote;
use crate::rule::{Reason, Sort, Statement};
use crate::shown::Injection;

const WORDS_BYTES: usize = 90;

/// Empty if nothing has changed that the user has not heard of.
pub fn compose(asker: &Asker, injection: &mut Injection) -> Result<String> {
    let Some(session) = asker.request.session.as_deref() else {
        return Ok(String::new());
    };
    let rows = rules::all_statements(asker.store, &asker.request.project)?;
    let is_news =
        |session_of_change: &str, at: i64| session_of_change == session && at > time::now() - DAY;
    let mut changes: Vec<(Id, String)> = Vec::new();
    for row in &rows {
        let words = text::clip(&text::one_line(&row.text), WORDS_BYTES);
        let noun = match row.sort {
            Sort::Rule if row.is_global() => "the rule for all projects",
            Sort::Rule => "the rule",
            _ => "the note",
        };
        let id = row.id;
        let change = match (row.sort, &row.retired) {
            (Sort::Rule | Sort::Note, Some(end))
                if matches!(end.reason, Reason::Replaced | Reason::Outdated)
                    && is_news(&end.session, end.at) =>
            {
                (
                    id.with(&end.by.to_string()),
                    format!("retired {noun} \"{words}\" (undo: hooks-codex rules restore {id})"),
                )
            }
            _ if !is_news(&row.about.session, row.at) => continue,
            (Sort::Rule | Sort::Note, None) => (
                id,
                format!("saved {noun} \"{words}\" (undo: hooks-codex forget {id})"),
            ),
            (Sort::Refused, Some(end)) if !is_echo(row, &rows) => (
                id,
                format!(
                    "refused \"{words}\": {} (to save it: hooks-codex remember)",
                    end.reason.explanation()
                ),
            ),
            (Sort::Outdated, None) if !row.is_global() && !has_retired_any(row, &rows) => (
                id,
                format!(
                    "refused to retire \"{words}\": it names no one rule that you took back (see hooks-codex rules)"
                ),
            ),
            _ => continue,
        };
        changes.push(change);
    }
    let mut seen = HashSet::default();
    changes.retain(|(id, _)| !asker.announced.contains(id) && seen.insert(*id));
    let (ids, lines): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
    injection.announced = ids;
    Ok(if lines.is_empty() {
        String::new()
    } else {
        format!("Memory {}.", lines.join("; "))
    })
}

/// A model that repeats a rule from its brief has changed nothing, and needs no mention.
fn is_echo(refused: &Statement, rows: &[Statement]) -> bool {
    let words = quote::folded(&refused.text);
    rows.iter().any(|row| {
        row.sort == Sort::Rule && row.stands() && quote::folded(&row.text).contains(&words)
    })
}

/// The rule may also have gone because the same turn replaced it.
fn has_retired_any(line: &Statement, rows: &[Statement]) -> bool {
    let words = quote::folded(&line.text);
    let is_named = |row: &&Statement| {
        matches!(row.sort, Sort::Rule | Sort::Note) && quote::folded(&row.text).contains(&words)
    };
    rows.iter().filter(is_named).any(|row| {
        row.retired
            .as_ref()
            .is_some_and(|end| end.by == line.id || end.reason == Reason::Replaced)
    })
}
