use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use base::home::Home;
use base::text;
use memory::recall::outline::{self, Outline};
use memory::store::{ProjectRow, Store};
use memory::time;

use super::search::period;
use crate::here::Here;
use crate::out::{Out, Style};

const USUAL_LIMIT: usize = 20;
const LINE_BYTES: usize = 160;

/// List this project's sessions, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hooks-codex log
  hooks-codex log --since \"this week\" --all-projects
  hooks-codex log --branch main --limit 100 --json")]
pub struct Log {
    /// The most sessions to list [default: 20, or all with --since]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Only from this day on: 2026-11-04, "this week", "3 days ago"
    #[arg(long, value_name = "DATE", value_parser = period)]
    since: Option<Range<i64>>,
    /// Only sessions that worked on this branch
    #[arg(long)]
    branch: Option<String>,
    /// List the sessions of every project
    #[arg(long)]
    all_projects: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let default_limit = if self.since.is_some() {
            usize::MAX
        } else {
            USUAL_LIMIT
        };
        let limit = self.limit.unwrap_or(default_limit);
        let mut outlines = Vec::new();
        for project in here.scope(self.all_projects)? {
            outlines.extend(self.outlines(&here.store, &project, limit)?);
        }
        outlines.sort_by_key(|outline| Reverse(outline.ended));
        outlines.truncate(limit);
        if self.json {
            return out.json(&outlines);
        }
        if outlines.is_empty() {
            let is_filtered = self.since.is_some() || self.branch.is_some();
            here.remark_on_nothing(if is_filtered {
                "No session matches."
            } else {
                "This project has no sessions yet."
            })?;
        }
        outlines
            .into_iter()
            .try_for_each(|outline| self.print(out, outline))
    }

    fn outlines(&self, store: &Store, project: &ProjectRow, limit: usize) -> Result<Vec<Outline>> {
        let to_read = if self.branch.is_some() {
            usize::MAX
        } else {
            limit
        };
        let sessions = outline::threads(store, project, to_read)?;
        let since = self.since.as_ref().map_or(i64::MIN, |days| days.start);
        let mut outlines = Vec::new();
        for (index, session) in sessions.iter().enumerate() {
            if session.ended < since || outlines.len() == limit {
                break;
            }
            let is_wanted = match &self.branch {
                Some(branch) => {
                    session.work.branch.as_ref() == Some(branch)
                        || store.was_on_branch(session.key, branch)?
                }
                None => true,
            };
            if is_wanted {
                outlines.push(Outline::of(store, project, &sessions, index)?);
            }
        }
        Ok(outlines)
    }

    fn print(&self, out: &mut Out, outline: Outline) -> Result<()> {
        let mut about = vec![time::date_and_time(outline.ended)];
        about.extend(self.all_projects.then_some(outline.project));
        about.extend(outline.branch);
        about.extend(outline.unfinished.then(|| "unfinished".to_owned()));
        about.push(outline.origin);
        let session = out.paint(Style::Yellow, &outline.session);
        let about = out.paint(Style::Dim, about.join("  ").trim_end());
        out.painted(&format!("{session}  {about}"))?;
        let files = (!outline.files.is_empty()).then(|| outline.files.join(", "));
        let lines = [
            ("goal", outline.goal),
            ("outcome", outline.outcome),
            ("files", files),
            ("fails", outline.failure),
        ];
        for (label, line) in lines {
            if let Some(line) = line {
                out.quote(&format!(
                    "{label}: {}",
                    text::clip(&text::one_line(&line), LINE_BYTES)
                ))?;
            }
        }
        Ok(())
    }
}
