//! The `memory` server. Unlike the user's commands, it sees one project only.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use base::home::{self, Home};
use base::settings::{Permission, Settings};
use capture::project::Project;
use codex::rollout::locate;
use memory::forget::{self, Plan, Target};
use memory::frame::{Frame, GLOBAL};
use memory::ingest;
use memory::ingest::saving::{self, Saved};
use memory::recall::context::Context;
use memory::recall::find::search::{self, Filter};
use memory::shown::Told;
use memory::store::Named;
use serde_json::json;

use super::{Call, tool};
use crate::here::Here;
use crate::out::RETIRED;

const HITS: usize = 8;
const PASSAGE_BYTES: usize = 500;
const SHOW_BYTES: usize = 16_000;

pub fn serve(home: Home) -> Result<()> {
    let reads = || json!({"readOnlyHint": true, "openWorldHint": false});
    let tools = vec![
        tool(
            "search",
            "Search earlier sessions of this project by words, dates and, if the user has turned that on, meaning.",
            "query",
            reads(),
        ),
        tool(
            "show",
            "Read one whole frame or session by id.",
            "id",
            reads(),
        ),
        tool(
            "remember",
            "Save a lasting note for later sessions of this project.",
            "text",
            json!({"destructiveHint": false, "openWorldHint": false}),
        ),
        tool(
            "forget",
            "Delete a frame by id, if the user's settings allow it.",
            "id",
            json!({"destructiveHint": true, "openWorldHint": false}),
        ),
    ];
    let instructions = "What earlier sessions in this project said, decided and fixed.";
    super::serve("memory", instructions, tools, move |call| {
        answer(&home, call)
    })
}

fn answer(home: &Home, call: &Call) -> Result<String> {
    let here = calling_project(home, call)?;
    match call.tool.as_str() {
        "search" => {
            let projects = here.scope(false)?;
            let (query, _) = search::query(home, &here.store, &projects, call.text("query")?)?;
            let hits = search::search(&here.store, &projects, &query, &Filter::default(), HITS)?;
            let mut lines = Vec::new();
            for hit in &hits {
                let label = format!("{} {}", label(&here, &hit.frame)?, hit.frame.whereabouts());
                lines.push((&hit.frame, label, hit.passage(&query, PASSAGE_BYTES)));
            }
            Ok(quoted(lines, PASSAGE_BYTES))
        }
        "show" => {
            let frames = own_frames(&here, &whole_id(&here, call)?)?;
            let line = |frame| Ok((frame, label(&here, frame)?, frame.text.clone()));
            let lines = frames.iter().map(line).collect::<Result<_>>()?;
            Ok(quoted(lines, (SHOW_BYTES / frames.len()).max(200)))
        }
        "remember" => remember(home, here, call),
        "forget" => {
            let allowed = Settings::load(home)?.allow_destructive_actions == Permission::Always;
            ensure!(
                allowed,
                "allow_destructive_actions is \"never\" in the user's settings; the user can run `hooks-codex forget`"
            );
            here.store.check_start_is_sure(call.text("id")?)?;
            let id = whole_id(&here, call)?;
            ensure!(
                own_frames(&here, &id)?
                    .iter()
                    .all(|frame| frame.project != GLOBAL),
                "only the user can forget a global rule"
            );
            let plan = Plan::new(home, &here.store, &Target::Ids(vec![id.parse()?]))?;
            drop(here);
            ingest::with_writer(home, |writer| forget::carry_out(writer, &plan))?;
            Ok("Forgotten.".to_owned())
        }
        other => bail!("there is no tool named {other}"),
    }
}

fn remember(home: &Home, here: Here, call: &Call) -> Result<String> {
    let text = call.text("text")?;
    let Here { project, store } = here;
    if let Some(session) = session_of(call) {
        let is_recorded = !store.sessions_named(session)?.is_empty() || has_rollout(session);
        ensure!(
            is_recorded,
            "this run is ephemeral, so nothing of it is saved"
        );
    }
    drop(store);
    let note = Saved::Note(session_of(call));
    let save = |writer: &mut _| saving::remember(writer, &project, &project.root, note, text);
    let (frame, _) = ingest::with_writer(home, save)?;
    Ok(format!("Saved as {}.", frame.id))
}

fn has_rollout(session: &str) -> bool {
    home::codex_home().is_ok_and(|folder| locate::of_thread(&folder, session).is_some())
}

fn session_of(call: &Call) -> Option<&str> {
    let of_turn = &call.meta["x-codex-turn-metadata"]["session_id"];
    let ids = [&call.meta["sessionId"], of_turn, &call.meta["threadId"]];
    ids.into_iter().find_map(|id| id.as_str())
}

/// The calling session's project. The server's own folder says so too, unless it is a plugin's.
fn calling_project(home: &Home, call: &Call) -> Result<Here> {
    let (turn, cwd) = (
        &call.meta["x-codex-turn-metadata"],
        std::env::current_dir()?,
    );
    let workspaces: Vec<_> = turn["workspaces"]
        .as_object()
        .into_iter()
        .flat_map(|roots| roots.keys())
        .map(PathBuf::from)
        .collect();
    let in_plugin = cwd
        .ancestors()
        .any(|folder| folder.ends_with(Path::new("plugins/cache")));
    let folder = match &workspaces[..] {
        [workspace] if in_plugin || !cwd.starts_with(workspace) => Some(workspace),
        _ => Some(&cwd).filter(|_| !in_plugin),
    };
    let mut here = Here::at(home, Project::of(folder.unwrap_or(&cwd)))?;
    let known = here
        .store
        .sessions_named(session_of(call).unwrap_or_default())?;
    let projects = known
        .iter()
        .map(|session| Ok((session.ended, here.store.project_of(session.key)?.id)))
        .collect::<Result<Vec<_>>>()?;
    if workspaces.len() != 1 && projects.iter().all(|(_, id)| *id != here.project.id) {
        let latest = projects.into_iter().max().map(|(_, id)| id);
        let id = latest
            .or(folder.map(|_| here.project.id.clone()))
            .context("cannot tell which project this session is in")?;
        if id != here.project.id {
            here.project = Project::named(&id);
        }
    }
    Ok(here)
}

fn whole_id(here: &Here, call: &Call) -> Result<String> {
    let kinds = [Named::Session, Named::Frame, Named::Statement];
    here.store
        .whole_id(call.text("id")?, &kinds, Some(&here.project.id))
}

fn own_frames(here: &Here, id: &str) -> Result<Vec<Frame>> {
    let mut frames = here.store.resolve(id)?;
    frames.retain(|frame| frame.project == here.project.id || frame.project == GLOBAL);
    ensure!(!frames.is_empty(), "this project has nothing with that id");
    Ok(frames)
}

fn label(here: &Here, frame: &Frame) -> Result<String> {
    let mut label = format!("{} {}", frame.label(), frame.id);
    if here.store.holds_retired(frame)? {
        label += &format!(", {RETIRED}");
    }
    Ok(label)
}

/// The same block that the hooks inject, so it reads as data and is not captured again.
fn quoted(frames: Vec<(&Frame, String, String)>, bytes: usize) -> String {
    let mut context = Context::new(SHOW_BYTES + 1_000);
    for (frame, label, text) in frames {
        context.quoted.add(
            Told::new(frame.id, label.trim_end()),
            frame.at,
            &text,
            bytes,
        );
    }
    Some(context.text())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "Nothing matches.".to_owned())
}
