use anyhow::{Context, Result};
use base::home::Home;
use memory::frame::{Frame, Kind};
use memory::recall::find::query::Query;
use memory::recall::find::search::{Filter, search};
use serde_json::json;

use crate::here::Here;
use crate::out::Out;

const CANDIDATES: usize = 50;

/// Print the `codex resume` line for the last session, or the one that matches best
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex handoff\n  hooks-codex handoff flaky login test")]
pub struct Handoff {
    /// Words to find the session by
    query: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Handoff {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let project = here.row()?.context("this project has no sessions yet")?;
        let mut frames = Vec::new();
        if self.query.is_empty() {
            for session in here.store.sessions(&project, CANDIDATES)? {
                frames.extend(here.store.frame_at(
                    &project,
                    &session,
                    session.work.outcome.or(Some(0)),
                )?);
            }
        } else {
            let hits = search(
                &here.store,
                &[project],
                &Query::for_search(home, &self.query.join(" ")),
                &Filter::default(),
                CANDIDATES,
            )?;
            frames.extend(hits.into_iter().map(|hit| hit.frame));
        }
        // Codex can resume only a thread that ran on this machine.
        let resumable = |frame: &Frame| {
            !matches!(frame.kind, Kind::Rule | Kind::Note | Kind::Amendment)
                && frame.details.machine.is_none()
                && !frame.session.is_empty()
        };
        let session = frames
            .into_iter()
            .find(resumable)
            .context("no session of this project matches")?
            .session;
        let separator = if session.starts_with('-') { "-- " } else { "" };
        let command = format!("codex resume {separator}{}", shlex::try_quote(&session)?);
        if self.json {
            out.json(&json!({"session": session, "command": command}))
        } else {
            out.say(command)
        }
    }
}
