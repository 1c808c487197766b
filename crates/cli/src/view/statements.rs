//! The rules and notes beside the timeline.

use anyhow::Result;
use maud::{Markup, html};
use memory::recall::rules;
use memory::rule::{Retirement, Sort, Statement};
use memory::time;

use super::words::Words;
use crate::here::Here;

pub fn panels(here: &Here, words: &mut Words) -> Result<Markup> {
    let mut rows = rules::all_statements(&here.store, &here.project)?;
    rows.retain(|row| matches!(row.sort, Sort::Rule | Sort::Note));
    rows.sort_by_key(|row| std::cmp::Reverse(row.at));
    let (mut standing, mut notes, mut retired) = (Vec::new(), Vec::new(), Vec::new());
    for row in &rows {
        words.add(&row.text);
        let origin = here
            .store
            .find(row.about.frame)?
            .map(|(_, holder)| holder.origin());
        let list = match row.sort {
            _ if !row.stands() => &mut retired,
            Sort::Rule => &mut standing,
            _ => &mut notes,
        };
        list.push(card(row, &origin.unwrap_or_default()));
    }
    Ok(html! {
        details #rules .panel open {
            summary { h2 { "Standing rules (" (standing.len()) ")" } }
            @if standing.is_empty() {
                p.quiet { "None yet. Tell Codex what you prefer, or run " code { "hooks-codex remember" } "." }
            }
            @for card in standing { (card) }
        }
        @for (title, cards) in [("Notes", notes), ("Retired", retired)] {
            @if !cards.is_empty() {
                details.panel {
                    summary { h2 { (title) " (" (cards.len()) ")" } }
                    @for card in cards { (card) }
                }
            }
        }
    })
}

fn card(row: &Statement, origin: &str) -> Markup {
    let kind = if row.sort == Sort::Rule {
        "rule"
    } else {
        "note"
    };
    let mut about = vec![time::date(row.at)];
    about.extend(row.is_global().then(|| "global".to_owned()));
    about.extend(
        row.about
            .folder
            .iter()
            .map(|folder| format!("for {folder}")),
    );
    about.extend(row.about.occasion.clone());
    about.extend((!origin.is_empty()).then(|| origin.to_owned()));
    about.extend(row.retired.as_ref().map(Retirement::remark));
    let change = if row.stands() { "retire" } else { "restore" };
    html! {
        article.frame.statement tabindex="-1" data-kind=(kind) data-at=(row.at) data-id=(row.id) {
            p.body { (row.text) }
            div.meta {
                span.about { (about.join(" · ")) }
                span.id { (row.id) }
                span.actions {
                    @if row.stands() {
                        button data-copy={ "hooks-codex rules edit " (row.id) " " } { "Copy edit" }
                    }
                    button data-copy={ "hooks-codex rules " (change) " " (row.id) } { "Copy " (change) }
                    button data-copy={ "hooks-codex forget " (row.id) } { "Copy forget" }
                }
            }
        }
    }
}
