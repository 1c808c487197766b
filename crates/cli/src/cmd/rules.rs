use anyhow::{Result, ensure};
use base::home::{self, Home};
use memory::frame::{Frame, Id, Importance, Kind};
use memory::ingest::{self, saving};
use memory::recall::rules;
use memory::rule::{Origin, Sort, Statement};
use memory::time;
use serde::Serialize;

use crate::here::Here;
use crate::out::{self, Out};

/// List the standing rules, newest first
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  hooks-codex rules
  hooks-codex rules --all
  hooks-codex rules restore 3f9c2a71d04be856")]
pub struct Rules {
    #[command(subcommand)]
    change: Option<Change>,
    /// Also list the notes, and what was retired, with when and why
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Stop telling a rule or a note, but keep it on the list
    #[command(after_help = "Examples:\n  hooks-codex rules retire 3f9c2a71d04be856")]
    Retire {
        /// Its id
        id: Id,
    },
    /// Bring a retired rule or note back
    #[command(after_help = "Examples:\n  hooks-codex rules restore 3f9c2a71d04be856")]
    Restore {
        /// Its id
        id: Id,
    },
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

impl Rules {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        match self.change {
            Some(Change::Retire { id }) => amend(home, out, id, false),
            Some(Change::Restore { id }) => amend(home, out, id, true),
            None => self.list(home, out),
        }
    }

    fn list(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let mut statements = if self.all {
            rules::all_statements(&here.store, &here.project)?
        } else {
            rules::standing(&here.store, &here.project, usize::MAX)?
        };
        statements.retain(|row| matches!(row.sort, Sort::Rule | Sort::Note));
        statements.sort_by_key(|row| std::cmp::Reverse(row.at));
        let mut listed = Vec::new();
        for statement in statements {
            let holder = here.store.find(statement.about.frame)?;
            listed.extend(holder.map(|(_, holder)| Listed::new(statement, holder)));
        }
        if self.json {
            return out.json(&listed);
        }
        if listed.is_empty() {
            out::remark(
                "No rules yet. Tell Codex what you prefer, \
                 or run `hooks-codex remember` or `hooks-codex learn`.",
            );
        }
        for rule in listed {
            out.heading(&rule.frame, &rule.remarks)?;
            out.quote(&rule.frame.text)?;
        }
        Ok(())
    }
}

impl Listed {
    fn new(statement: Statement, holder: Frame) -> Self {
        let is_global = statement.is_global();
        let Statement {
            id,
            text,
            sort,
            retired,
            about,
            ..
        } = statement;
        let retired = retired.map(|end| Retired {
            at: end.at,
            reason: end.reason.explanation(),
        });
        let remarks = [
            is_global.then(|| "in every project".to_owned()),
            about.folder.as_ref().map(|folder| format!("for {folder}")),
            about
                .occasion
                .as_ref()
                .map(|occasion| format!("({occasion})")),
            retired
                .as_ref()
                .map(|end| format!("retired {}: {}", time::date(end.at), end.reason)),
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
        Self {
            frame,
            source: about.source,
            retired,
            remarks: remarks.join("  "),
        }
    }
}

fn amend(home: &Home, out: &mut Out, id: Id, stands: bool) -> Result<()> {
    ensure!(
        home::model_thread().is_none(),
        "this ran in Codex's shell, and only the user can change a rule"
    );
    let rule = ingest::with_writer(home, |writer| saving::amend(writer, id, stands))?;
    out.say(if stands {
        "This stands again:"
    } else {
        "This is retired:"
    })?;
    out.quote(&rule.text)
}
