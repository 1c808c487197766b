use std::path::PathBuf;

use anyhow::{Context, Result};
use base::home::{self, Home};
use base::text;
use capture::block;
use codex::rollout::locate;
use memory::language::gist;
use memory::recall::find::search::{self, Filter};
use memory::recall::outline::{self, Outline};
use memory::store::{Named, ProjectRow, Session};
use memory::time;
use memory::work::Owner;
use serde_json::json;

use crate::here::Here;
use crate::out::{self, Out};

const CANDIDATES: usize = 50;
const GOAL_BYTES: usize = 120;
const DIGEST_LINE_BYTES: usize = 600;

/// Print the `codex resume` line for the last session, or the one that matches best
///
/// If Codex cannot resume it on this machine, this prints a digest to paste into a new session.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex handoff\n  hooks-codex handoff flaky login test")]
pub struct Handoff {
    /// Words to find the session by, or the start of its id
    query: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Handoff {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let project = here.row()?.context("this project has no sessions yet")?;
        let sessions = outline::threads(&here.store, &project, usize::MAX)?;
        let index = self.choose(home, &here, &project, &sessions)?;
        let index = index.context("no session of this project matches")?;
        let session = &sessions[index];
        let outline = Outline::of(&here.store, &project, &sessions, index)?;

        let command = rollout(session)
            .map(|_| resume_command(&session.id))
            .transpose()?;
        let digest = match command {
            Some(_) => None,
            None => Some(digest(&here, &project, session, &outline)?),
        };
        if self.json {
            return out.json(&json!({
                "session": session.id, "command": command, "digest": digest,
                "goal": outline.goal, "branch": outline.branch,
            }));
        }
        // Only the command goes to stdout, so that a shell can run it.
        let goal = text::clip(
            &text::one_line(outline.goal.as_deref().unwrap_or_default()),
            GOAL_BYTES,
        );
        out::remark(&format!("{}: {goal}", title(&outline)));
        if digest.is_some() {
            out::remark(
                "Codex has no record of it on this machine. Paste this into a new session:",
            );
        }
        out.say(command.or(digest).unwrap_or_default())
    }

    /// The index of the session.
    fn choose(
        &self,
        home: &Home,
        here: &Here,
        project: &ProjectRow,
        sessions: &[Session],
    ) -> Result<Option<usize>> {
        if self.query.is_empty() {
            let has_work = |session: &Session| session.work.owner != Owner::Nobody;
            return Ok(sessions
                .iter()
                .position(has_work)
                .or(sessions.first().map(|_| 0)));
        }
        let typed = self.query.join(" ");
        let index_of = |id: &str| sessions.iter().position(|session| session.id == id);
        let is_like_an_id = typed.len() >= 8
            && typed
                .bytes()
                .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        match here
            .store
            .whole_id(&typed, &[Named::Session], Some(&project.id))
        {
            Ok(id) if index_of(&id).is_some() => return Ok(index_of(&id)),
            Err(ambiguous) if is_like_an_id => return Err(ambiguous),
            _ => {}
        }
        let projects = std::slice::from_ref(project);
        let (query, _) = search::query(home, &here.store, projects, &typed)?;
        let hits = search::search(
            &here.store,
            projects,
            &query,
            &Filter::default(),
            CANDIDATES,
        )?;
        Ok(hits.iter().find_map(|hit| index_of(&hit.frame.session)))
    }
}

/// The file that Codex resumes a session from, if this machine has it.
fn rollout(session: &Session) -> Option<PathBuf> {
    let where_it_was = session.rollout.as_deref().and_then(locate::current);
    where_it_was.or_else(|| locate::of_thread(&home::codex_home().ok()?, &session.id))
}

fn resume_command(session: &str) -> Result<String> {
    let separator = if session.starts_with('-') { "-- " } else { "" };
    Ok(format!(
        "codex resume {separator}{}",
        shlex::try_quote(session)?
    ))
}

fn title(outline: &Outline) -> String {
    let mut title = format!("Session of {}", time::date_and_time(outline.ended));
    if let Some(branch) = &outline.branch {
        title += &format!(" on {branch}");
    }
    if !outline.origin.is_empty() {
        title += &format!(" {}", outline.origin);
    }
    text::one_line(&title)
}

/// Each line is a shell's comment, since a script may run what it takes for the resume line.
fn digest(
    here: &Here,
    project: &ProjectRow,
    session: &Session,
    outline: &Outline,
) -> Result<String> {
    let work = &session.work;
    let text_at = |place| {
        anyhow::Ok(
            here.store
                .frame_at(project, session, place)?
                .map(|frame| frame.text),
        )
    };
    let latest_request = work.requests.last().map(|request| request.place);
    let parts = [
        ("Goal", outline.goal.clone()),
        (
            "Plan",
            text_at(work.plan)?.map(|plan| gist::of_plan(&plan, DIGEST_LINE_BYTES)),
        ),
        (
            "Latest request",
            text_at(latest_request.filter(|place| Some(*place) != work.goal()))?,
        ),
        ("Outcome", outline.outcome.clone()),
        ("Files changed", Some(outline.files.join(", "))),
        (
            "Left to do",
            text_at(work.left_to_do)?.and_then(|reply| gist::left_to_do(&reply)),
        ),
        ("Still fails", outline.failure.clone()),
    ];
    let mut lines = vec![format!("# Continue this earlier work. {}.", title(outline))];
    for (label, text) in parts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            lines.push(format!(
                "# {label}: \"{}\"",
                block::quote(&text, DIGEST_LINE_BYTES)
            ));
        }
    }
    if outline.unfinished {
        lines.push("# Its last turn did not finish.".to_owned());
    }
    Ok(lines.join("\n"))
}
