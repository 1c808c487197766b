//! What the hooks inject and what `search` finds. Nothing here writes to the store.

mod brief;
mod known_error;
mod left_off;
pub mod outline;
mod prompt;
pub mod query;
mod rank;
pub mod search;
pub mod standing;

use std::time::{Duration, Instant};

use anyhow::Result;
use capture::home::Home;
use capture::inbox;
use capture::project::Project;
use capture::recall::{Question, Request};

use crate::context::Context;
use crate::frame::Frame;
use crate::shown::{self, Held};
use crate::store::Store;
use crate::tombstones::Tombstones;
use crate::write::ingest;

/// Answers a hook, or a preview when the request has no session.
/// `elsewhere` gives what a second memory has for the brief.
pub fn answer(
    home: &Home,
    request: &Request,
    elsewhere: impl FnOnce() -> Vec<Frame>,
) -> Result<Context> {
    let wait = Duration::from_millis(request.wait_ms);
    let store = match request.question {
        Question::Brief { .. } if request.wait_ms > 0 => caught_up(home, &request.project, wait)?,
        _ => Store::read(home, wait)?,
    };
    let project = store.project(&request.project.id)?;
    let held = Held::load(home, &store, project.as_ref(), request)?;
    let mut context = Context::new(request.bytes);
    match (&request.question, project) {
        (Question::Brief { .. }, project) => {
            let elsewhere = not_held_here(home, &store, elsewhere())?;
            brief::write(
                &store,
                project.as_ref(),
                &request.project,
                &held,
                &elsewhere,
                &mut context,
            )?;
        }
        (Question::Prompt(text), Some(project)) => {
            prompt::write(&store, &project, text, &held, &mut context)?
        }
        (Question::Error(signatures), Some(project)) => {
            known_error::write(&store, &project, signatures, &held, &mut context)?
        }
        (_, None) => context.reason = "this project has no memory yet",
    }
    // Memory on a disk that takes no writes is still worth recalling.
    let _ = shown::record(home, request, &held, &context);
    Ok(context)
}

/// The store, once ingest has taken this project's pending work or `wait` is over.
fn caught_up(home: &Home, project: &Project, wait: Duration) -> Result<Store> {
    let deadline = Instant::now() + wait;
    let before = inbox::pending(home)?;
    let store = Store::read(home, wait / 2)?;
    let queued = ingest::queue_unseen(home, &store, project).unwrap_or(false);
    let mut pending = if queued {
        inbox::pending(home)?
    } else {
        before
    };
    if pending.is_empty() || inbox::wake_ingest(home).is_err() {
        return Ok(store);
    }
    pending.retain(|path| inbox::belongs_to(path, project));
    let Some(last) = pending.last() else {
        return Ok(store);
    };
    // An open snapshot would hold up the writer's checkpoint.
    drop(store);
    while last.exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(250));
    }
    Store::read(home, wait / 4)
}

/// A second memory has copies of our own sessions, also of what was forgotten here.
fn not_held_here(home: &Home, store: &Store, frames: Vec<Frame>) -> Result<Vec<Frame>> {
    let tombstones = if frames.is_empty() {
        Tombstones::default()
    } else {
        Tombstones::load(home)?
    };
    let mut kept = Vec::new();
    for mut frame in frames {
        let is_copy = store.sessions_named(&frame.session)?.iter().any(|session| {
            !session.progress.goals.is_empty() || session.progress.outcome.is_some()
        });
        kept.extend((!is_copy && tombstones.admit(&mut frame)).then_some(frame));
    }
    Ok(kept)
}
