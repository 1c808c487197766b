//! The list of rules or notes that `rules` and `notes` print.

use anyhow::Result;
use memory::frame::{Frame, Importance, Kind};
use memory::recall::agents_md::AgentsMd;
use memory::rule::{Origin, Retirement, Sort, Statement};
use serde::Serialize;

use crate::here::{self, Here};
use crate::out::Out;

/// Newest first. `if_empty` is said if there are none.
pub fn print(
    here: &Here,
    out: &mut Out,
    mut statements: Vec<Statement>,
    json: bool,
    if_empty: &str,
) -> Result<()> {
    statements.sort_by_key(|row| std::cmp::Reverse(row.at));
    let agents_md = here::agents_md(&here.project)?;
    let mut listed = Vec::new();
    for statement in statements {
        let holder = here.store.find(statement.about.frame)?;
        listed.extend(holder.map(|(_, holder)| Listed::new(statement, holder, &agents_md)));
    }
    if json {
        return out.json(&listed);
    }
    if listed.is_empty() {
        here.remark_on_nothing(if_empty)?;
    }
    for row in listed {
        out.heading(&row.frame, &row.remarks)?;
        out.quote(&row.frame.text)?;
    }
    Ok(())
}

/// A rule or a note in the shape of a frame.
#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    frame: Frame,
    source: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    retired: Option<Retired>,
    #[serde(skip)]
    remarks: String,
}

#[derive(Serialize)]
struct Retired {
    #[serde(with = "memory::time")]
    at: i64,
    reason: &'static str,
}

impl Listed {
    fn new(statement: Statement, holder: Frame, agents_md: &AgentsMd) -> Self {
        let is_in_agents_md = statement.sort == Sort::Rule && agents_md.holds(&statement.text);
        let is_global = statement.is_global();
        let Statement {
            id,
            text,
            sort,
            retired,
            about,
            ..
        } = statement;
        let remarks = [
            is_global.then(|| "in every project".to_owned()),
            is_in_agents_md.then(|| "told by AGENTS.md".to_owned()),
            about.folder.as_ref().map(|folder| format!("for {folder}")),
            about
                .occasion
                .as_ref()
                .map(|occasion| format!("({occasion})")),
            retired.as_ref().map(Retirement::remark),
        ];
        let remarks: Vec<_> = remarks.into_iter().flatten().collect();

        let (kind, importance) = match sort {
            Sort::Rule => (Kind::Rule, Importance::Critical),
            _ => (Kind::Note, Importance::Important),
        };
        let mut frame = Frame {
            id,
            text,
            kind,
            importance,
            ..holder
        };
        frame.details.folder = about.folder;
        frame.details.occasion = about.occasion;
        frame.details.former_rules.clear();
        if is_global {
            frame.project = memory::frame::GLOBAL.to_owned();
        }
        let retired = retired.map(|end| Retired {
            at: end.at,
            reason: end.reason.explanation(),
        });
        Self {
            frame,
            source: about.source,
            retired,
            remarks: remarks.join("  "),
        }
    }
}
