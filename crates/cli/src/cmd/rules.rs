use anyhow::{Result, ensure};
use base::home::{self, Home};
use base::text;
use clap::ArgGroup;
use memory::frame::{GLOBAL, Id};
use memory::ingest;
use memory::ingest::saving::{self, Revision};
use memory::recall::rules;
use memory::rule::{Sort, Statement};
use memory::store::Named;

use crate::here::{self, Here};
use crate::listing;
use crate::out::{self, Out};

const NO_RULES: &str = "No rules yet. Tell Codex what you prefer, or run `hooks-codex remember` or `hooks-codex learn`.";

/// List the standing rules, newest first, or change one
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  hooks-codex rules
  hooks-codex rules --all
  hooks-codex rules edit 3f9c \"Use pnpm, also in scripts\"")]
pub struct Rules {
    #[command(subcommand)]
    action: Option<Action>,
    /// Also list the notes, and what was retired, with when and why
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Give a rule or a note new words
    #[command(
        after_help = "Examples:\n  hooks-codex rules edit 3f9c \"Use pnpm, also in scripts\""
    )]
    Edit {
        /// Its id, or the start of that
        id: String,
        /// The new words
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Let a rule hold in every project, or only in this one
    #[command(group = ArgGroup::new("place").required(true))]
    #[command(after_help = "Examples:\n  hooks-codex rules move 3f9c --global")]
    Move {
        /// Its id, or the start of that
        id: String,
        /// To every project
        #[arg(long, group = "place")]
        global: bool,
        /// To the project of the current folder
        #[arg(long, group = "place")]
        project: bool,
    },
    /// Stop telling a rule or a note, but keep it on the list
    #[command(after_help = "Examples:\n  hooks-codex rules retire 3f9c")]
    Retire {
        /// Its id, or the start of that
        id: String,
    },
    /// Bring a retired rule or note back
    #[command(after_help = "Examples:\n  hooks-codex rules restore 3f9c")]
    Restore {
        /// Its id, or the start of that
        id: String,
    },
    /// Print the standing rules as Markdown for AGENTS.md
    #[command(after_help = "Examples:\n  hooks-codex rules export >> AGENTS.md")]
    Export,
}

impl Rules {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        match self.action {
            Some(Action::Edit { id, text }) => {
                revise(home, out, &id, Revision::Text(&text.join(" ")))
            }
            Some(Action::Move {
                id, global: true, ..
            }) => revise(home, out, &id, Revision::MakeGlobal),
            Some(Action::Move { id, .. }) => revise(home, out, &id, Revision::MoveHere),
            Some(Action::Retire { id }) => amend(home, out, &id, false),
            Some(Action::Restore { id }) => amend(home, out, &id, true),
            Some(Action::Export) => export(home, out),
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
        listing::print(&here, out, statements, self.json, NO_RULES)
    }
}

/// The whole id of a rule that the user is about to change.
fn id_to_change(home: &Home, given: &str) -> Result<Id> {
    ensure!(
        home::model_thread().is_none(),
        "this ran in Codex's shell, and only the user can change a rule"
    );
    Here::open(home)?.id(given, &[Named::Statement])
}

fn amend(home: &Home, out: &mut Out, id: &str, stands: bool) -> Result<()> {
    let id = id_to_change(home, id)?;
    let rule = ingest::with_writer(home, |writer| saving::amend(writer, id, stands))?;
    out.say(if stands {
        "This stands again:"
    } else {
        "This is retired:"
    })?;
    out.quote(&rule.text)?;
    if !stands {
        remark_on_agents_md(&rule.text)?;
    }
    Ok(())
}

fn remark_on_agents_md(retired: &str) -> Result<()> {
    if here::agents_md(&here::project()?)?.holds(retired) {
        out::warn(
            "the old words still stand in AGENTS.md, where Codex reads them; remove them there too",
        );
    }
    Ok(())
}

fn revise(home: &Home, out: &mut Out, id: &str, revision: Revision) -> Result<()> {
    let id = id_to_change(home, id)?;
    let (project, cwd) = (here::project()?, std::env::current_dir()?);
    let is_edit = matches!(revision, Revision::Text(_));
    let (old, new) = ingest::with_writer(home, |writer| {
        saving::revise(writer, &project, &cwd, id, revision)
    })?;
    out.heading(
        &new,
        if new.project == GLOBAL {
            "in every project"
        } else {
            &new.project
        },
    )?;
    out.quote(&new.text)?;
    if is_edit {
        remark_on_agents_md(&old.text)?;
    }
    out.say(format_args!(
        "It takes the place of {id}, which is retired."
    ))
}

fn export(home: &Home, out: &mut Out) -> Result<()> {
    let here = Here::open(home)?;
    let mut rules = rules::standing(&here.store, &here.project, usize::MAX)?;
    if rules.is_empty() {
        return here.remark_on_nothing(NO_RULES);
    }
    // So that adding the output to AGENTS.md a second time adds nothing twice.
    let (agents_md, all) = (here::agents_md(&here.project)?, rules.len());
    rules.retain(|rule| !agents_md.holds(&rule.text));
    if rules.len() < all {
        out::remark(&format!(
            "Left out {} that AGENTS.md already has.",
            text::count(all - rules.len(), "rule")
        ));
    }
    // Of two rules that conflict the later holds, so each group keeps the order of time.
    rules.sort_by_key(|rule| (rule.is_global(), rule.about.folder.clone(), rule.at));
    for group in rules.chunk_by(|a, b| heading(a) == heading(b)) {
        out.say(format_args!("\n## {}\n", heading(&group[0])))?;
        for rule in group {
            out.say(format_args!("- {}", text::one_line(&rule.text)))?;
            if let Some(occasion) = &rule.about.occasion {
                out.say(format_args!("  Applies: {}", text::one_line(occasion)))?;
            }
        }
    }
    Ok(())
}

fn heading(rule: &Statement) -> String {
    match &rule.about.folder {
        _ if rule.is_global() => "Personal rules, for every project".to_owned(),
        Some(folder) => format!("Rules for `{}`", text::one_line(folder)),
        None => "Rules".to_owned(),
    }
}
