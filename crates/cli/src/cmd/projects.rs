use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use base::home::{self, Home};
use base::settings::Settings;
use base::text::count;
use capture::project::{self, Project};
use indicatif::DecimalBytes;
use memory::frame::{GLOBAL, is_saved_session};
use memory::store::{ProjectRow, Store};
use memory::{ingest, time};
use serde::Serialize;

use crate::here::Here;
use crate::out::{self, Out, Style};

/// List the projects that have memory, or merge one into this one
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Examples:\n  hooks-codex projects\n  hooks-codex projects merge example.com/acme/old-name"
)]
pub struct Projects {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Move all memory of another project into the project of the current folder
    #[command(after_help = "Examples:\n  hooks-codex projects merge example.com/acme/old-name")]
    Merge {
        /// Its id as `projects` lists it, the start or end of that, its folder or its remote
        old: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Serialize)]
struct Listed {
    project: String,
    current: bool,
    sessions: usize,
    frames: i64,
    text_bytes: i64,
    #[serde(with = "memory::time")]
    last_used: i64,
}

impl Projects {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        match self.action {
            Some(Action::Merge { old, yes }) => merge(home, here, out, &old, yes),
            None => list(&here, out, self.json),
        }
    }
}

impl Listed {
    fn new(here: &Here, project: &ProjectRow) -> Result<Self> {
        let sessions = here.store.sessions(project, usize::MAX)?;
        Ok(Self {
            project: project.id.clone(),
            current: project.id == here.project.id,
            sessions: sessions
                .iter()
                .filter(|session| !is_saved_session(&session.id))
                .count(),
            frames: here.store.count(project)?,
            text_bytes: here.store.text_bytes(project)?,
            last_used: sessions.first().map_or(0, |latest| latest.ended),
        })
    }

    fn size(&self) -> String {
        let (sessions, frames) = (count(self.sessions, "session"), count(self.frames, "frame"));
        format!(
            "{sessions}, {frames}, {}",
            DecimalBytes(self.text_bytes as u64)
        )
    }
}

fn projects(store: &Store) -> Result<Vec<ProjectRow>> {
    let mut projects = store.projects()?;
    projects.retain(|project| project.id != GLOBAL);
    Ok(projects)
}

fn list(here: &Here, out: &mut Out, json: bool) -> Result<()> {
    let mut listed = Vec::new();
    for project in projects(&here.store)? {
        listed.push(Listed::new(here, &project)?);
    }
    listed.sort_by_key(|project| Reverse(project.last_used));
    if json {
        return out.json(&listed);
    }
    if listed.is_empty() {
        out::remark("No project has memory yet.");
    }
    for project in &listed {
        let mark = if project.current { '*' } else { ' ' };
        let id = out.paint(Style::Yellow, &project.project);
        let about = format!(
            "{}, last used {}",
            project.size(),
            time::date_and_time(project.last_used)
        );
        out.painted(&format!("{mark} {id}  {}", out.paint(Style::Dim, &about)))?;
    }
    Ok(())
}

fn merge(home: &Home, here: Here, out: &mut Out, given: &str, is_confirmed: bool) -> Result<()> {
    ensure!(
        home::model_thread().is_none(),
        "this ran in Codex's shell, and only the user can merge projects"
    );
    let old = Listed::new(&here, &find(&here, given.trim())?)?;
    let Here { project, store } = here;
    drop(store);
    ensure!(
        !old.current,
        "{} is the project of this folder; run this in the project that is to get its memory",
        project.id
    );
    out.say(format_args!(
        "From  {} ({})\nInto  {}",
        old.project,
        old.size(),
        project.id
    ))?;
    let remotes = Settings::load(home)?.sync.remote;
    if remotes
        .iter()
        .any(|remote| remote.project.as_ref() == Some(&project.id))
    {
        out.say(
            "This project is shared with a team, and the next sync sends them these sessions too.",
        )?;
    }
    let is_confirmed =
        is_confirmed || out.ask("Merge them? They cannot be parted again.")? == Some(true);
    ensure!(is_confirmed, "nothing was merged; --yes skips the question");
    ingest::with_writer(home, |writer| {
        ingest::merge(writer, &old.project, &project.id)
    })?;
    out.say(format_args!(
        "Merged {}. New work in a clone of {} would start a memory of its own.",
        count(old.frames, "frame"),
        old.project
    ))
}

fn find(here: &Here, given: &str) -> Result<ProjectRow> {
    let all = projects(&here.store)?;
    let folder = Path::new(given);
    let of_folder = if folder.is_dir() {
        Some(Project::of(folder).id)
    } else {
        project::id_of_remote(given, folder)
    };
    let with_id = |id: &str| all.iter().find(|project| project.id == id);
    // A folder within this project is more likely meant as a name.
    let of_other_folder = of_folder.filter(|id| *id != here.project.id);
    if let Some(project) = with_id(given).or_else(|| with_id(of_other_folder.as_deref()?)) {
        return Ok(project.clone());
    }
    let part = given.trim_end_matches('/').to_lowercase();
    let has_part = |project: &&ProjectRow| {
        let id = project.id.to_lowercase();
        !part.is_empty() && (id.starts_with(&part) || Path::new(&id).ends_with(&part))
    };
    let others = all.iter().filter(|project| project.id != here.project.id);
    match others.filter(has_part).collect::<Vec<_>>()[..] {
        [project] => Ok(project.clone()),
        [] => bail!("no other project is named {given}; `hooks-codex projects` lists them"),
        [one, other, ..] => bail!(
            "{given} names several projects, such as {} and {}",
            one.id,
            other.id
        ),
    }
}
