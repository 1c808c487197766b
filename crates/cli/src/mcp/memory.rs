//! The `memory` server. Unlike the user's commands, it sees one project only.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use capture::home::Home;
use capture::project::Project;
use capture::settings::{Permission, Settings};
use memory::context::Context;
use memory::context::Note;
use memory::frame::{Frame, GLOBAL, Kind};
use memory::recall::query::Query;
use memory::recall::search::{Filter, search};
use memory::write::Writer;
use memory::write::forget::{Plan, Target};
use serde_json::json;

use super::{Call, tool};
use crate::here::Here;

const HITS: usize = 8;
const PASSAGE_BYTES: usize = 500;
const SHOW_BYTES: usize = 16_000;

pub fn serve(home: Home) -> Result<()> {
    let reads = || json!({"readOnlyHint": true, "openWorldHint": false});
    let tools = vec![
        tool(
            "search",
            "Search earlier sessions of this project by words and dates.",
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
    let here = locate(home, call)?;
    match call.tool.as_str() {
        "search" => {
            let query = Query::new(call.text("query")?);
            let hits = search(
                &here.store,
                &here.scope(false)?,
                &query,
                &Filter::default(),
                HITS,
            )?;
            Ok(quoted(
                hits.iter()
                    .map(|hit| (&hit.frame, hit.passage(&query, PASSAGE_BYTES))),
                PASSAGE_BYTES,
            ))
        }
        "show" => {
            let frames = own_frames(&here, call.text("id")?)?;
            Ok(quoted(
                frames.iter().map(|frame| (frame, frame.text.clone())),
                (SHOW_BYTES / frames.len()).max(200),
            ))
        }
        "remember" => {
            let (Here { place, store }, text) = (here, call.text("text")?);
            drop(store);
            Ok(format!(
                "Saved as {}.",
                Writer::run(home, |writer| writer.remember(
                    &place,
                    &place.id,
                    Kind::Note,
                    text
                ))?
                .id
            ))
        }
        "forget" => {
            let allowed = Settings::load(home)?.allow_destructive_actions == Permission::Always;
            ensure!(
                allowed,
                "allow_destructive_actions is \"never\" in the user's settings; the user can run `hooks-codex forget`"
            );
            let id = call.text("id")?;
            ensure!(
                own_frames(&here, id)?
                    .iter()
                    .all(|frame| frame.project != GLOBAL),
                "only the user can forget a global rule"
            );
            let plan = Plan::new(home, &here.store, &Target::Ids(vec![id.parse()?]))?;
            drop(here);
            Writer::run(home, |writer| writer.forget(&plan)).map(|()| "Forgotten.".to_owned())
        }
        other => bail!("there is no tool named {other}"),
    }
}

/// The calling session's project. The server's own folder says so too, unless it is a plugin's.
fn locate(home: &Home, call: &Call) -> Result<Here> {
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
    let session = call.meta["sessionId"]
        .as_str()
        .or(turn["session_id"].as_str())
        .or(call.meta["threadId"].as_str());
    let known = here.store.sessions_named(session.unwrap_or_default())?;
    let projects = known
        .iter()
        .map(|session| Ok((session.ended, here.store.project_of(session.key)?.id)))
        .collect::<Result<Vec<_>>>()?;
    if workspaces.len() != 1 && projects.iter().all(|(_, id)| *id != here.place.id) {
        let latest = projects.into_iter().max().map(|(_, id)| id);
        let id = latest
            .or(folder.map(|_| here.place.id.clone()))
            .context("cannot tell which project this session is in")?;
        if id != here.place.id {
            here.place = Project {
                local: id.clone(),
                id,
                root: PathBuf::new(),
                branch: None,
            };
        }
    }
    Ok(here)
}

fn own_frames(here: &Here, id: &str) -> Result<Vec<Frame>> {
    let mut frames = here.store.resolve(id)?;
    frames.retain(|frame| frame.project == here.place.id || frame.project == GLOBAL);
    ensure!(!frames.is_empty(), "this project has nothing with that id");
    Ok(frames)
}

/// The same block that the hooks inject, so it reads as data and is not captured again.
fn quoted<'a>(frames: impl Iterator<Item = (&'a Frame, String)>, bytes: usize) -> String {
    let mut context = Context::new(SHOW_BYTES + 1_000);
    for (frame, text) in frames {
        context.add(
            Note::of(frame, &format!("{} {}", frame.label(), frame.id)),
            frame.at,
            &text,
            bytes,
        );
    }
    Some(context.text())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "Nothing matches.".to_owned())
}
