//! A project's id is its remote or its path, and both can change. The same repository then keeps
//! its memory, and another one at its path inherits none.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use capture::project::{Birth, Project};

use crate::frame::Frame;
use crate::store::key::FrameKey;
use crate::store::{KnownRepository, Session, Store};
use crate::writer::{Writer, journal};
use crate::{shown, time};

/// Whether [`follow`] has anything to do.
pub fn is_due(store: &Store, project: &Project) -> Result<bool> {
    let is_known = store.repository_at(&project.local)? == seen_now(project);
    let is_worth_knowing = || store.repositories().map(|known| !known.is_empty());
    let is_news = !is_known
        && project.birth.is_some()
        && (store.project(&project.id)?.is_some() || is_worth_knowing()?);
    Ok(is_news || has_memory_from_before_its_remote(store, project)?)
}

pub fn follow(writer: &mut Writer, project: &Project) -> Result<()> {
    if let Some(now) = seen_now(project) {
        let at_path = writer.store.repository_at(&now.local)?;
        if at_path.as_ref() != Some(&now) {
            if let Some(replaced) = at_path.filter(|known| !known.birth.is_same_as(now.birth)) {
                park(writer, &replaced)?;
            }
            recognise(writer, &now)?;
        }
    }
    if has_memory_from_before_its_remote(&writer.store, project)? {
        let since = project.here_since();
        move_frames(writer, &project.local, &project.id, |_, frame| {
            frame.at >= since
        })?;
    }
    Ok(())
}

fn seen_now(project: &Project) -> Option<KnownRepository> {
    Some(KnownRepository {
        local: project.local.clone(),
        project: project.id.clone(),
        birth: project.birth?,
    })
}

/// This also finds what was said in the folder before it became a repository.
fn has_memory_from_before_its_remote(store: &Store, project: &Project) -> Result<bool> {
    let local = if project.id == project.local {
        None
    } else {
        store.project(&project.local)?
    };
    let Some(local) = local else { return Ok(false) };
    Ok(store
        .sessions(&local, 1)?
        .first()
        .is_some_and(|latest| latest.ended >= project.here_since()))
}

/// Another repository stands where this one did. Its memory steps aside, until it turns up elsewhere.
fn park(writer: &mut Writer, replaced: &KnownRepository) -> Result<()> {
    let local = format!(
        "{} (until {:.0})",
        replaced.local,
        time::timestamp(base::time::now())
    );
    let mut parked = KnownRepository {
        local,
        ..replaced.clone()
    };
    if replaced.project == replaced.local {
        parked.project = parked.local.clone();
        move_frames(writer, &replaced.project, &parked.project, |_, _| true)?;
    }
    writer.store.save_repository(&parked, Some(&replaced.local))
}

/// Finds the repository among the known ones, and brings its memory along.
fn recognise(writer: &mut Writer, now: &KnownRepository) -> Result<()> {
    let known = writer.store.repositories()?;
    let has_moved_here =
        |other: &&KnownRepository| is_same_folder(other.birth, now.birth) && !is_still_there(other);
    let before = known
        .iter()
        .find(|other| other.local == now.local)
        .or_else(|| known.iter().find(has_moved_here));
    if let Some(before) = before.filter(|before| before.project != now.project) {
        // While another clone has the old remote, that project goes on. Only this clone's own work follows it.
        let is_other_clone = |other: &KnownRepository| {
            other.local != before.local && other.project == before.project && is_still_there(other)
        };
        let is_shared = known.iter().any(is_other_clone)
            || before.project != before.local && Path::new(&before.project).exists();
        move_frames(writer, &before.project, &now.project, |session, frame| {
            let was_saved_here = frame.details.turn.is_none()
                && frame.details.worktree.as_ref() == Some(&before.local);
            !is_shared || was_saved_here || session.clone.as_ref() == Some(&before.local)
        })?;
    }
    writer
        .store
        .save_repository(now, before.map(|before| before.local.as_str()))
}

/// A copy keeps the time of its `description`, but not that of its folder.
fn is_same_folder(one: Birth, other: Birth) -> bool {
    one == other || one.created.is_some() && one.created == other.created
}

fn is_still_there(known: &KnownRepository) -> bool {
    let there = Project::of(known.local.as_ref());
    there.local == known.local
        && there
            .birth
            .is_some_and(|birth| birth.is_same_as(known.birth))
}

/// Brings all of one project into another, because the user says that they are one.
pub fn merge(writer: &mut Writer, from: &str, to: &str) -> Result<()> {
    let old = writer
        .store
        .project(from)?
        .context("that project has no memory")?;
    let mut would_be_lost = false;
    writer
        .store
        .each_frame(&old, FrameKey::all_of(old.number), |(_, frame)| {
            would_be_lost |= writer.tombstones.cover(&Frame {
                project: to.to_owned(),
                ..frame
            });
        })?;
    ensure!(
        !would_be_lost,
        "nothing was merged: `forget --project` has ruled out all earlier memory of {to}, so the frames would be lost"
    );
    writer.merges.record(&writer.home, from, to)?;
    move_frames(writer, from, to, |_, _| true)
}

/// Files the chosen frames under another project. They keep their ids.
pub fn move_frames(
    writer: &mut Writer,
    from: &str,
    to: &str,
    is_chosen: impl Fn(&Session, &Frame) -> bool,
) -> Result<()> {
    writer.flush()?;
    let Some(project) = writer.store.project(from)? else {
        return Ok(());
    };
    let mut moved = foldhash::HashSet::default();
    for session in writer.store.sessions(&project, usize::MAX)?.iter().rev() {
        let mut frames = writer.store.timeline(&project, session.key)?;
        frames.retain(|(_, frame)| is_chosen(session, frame));
        if !frames.is_empty() {
            shown::refile(&writer.home, &session.id, from, to)?;
        }
        frames.iter().try_for_each(|stored| writer.remove(stored))?;
        // Fixes are derived again in the new place.
        for (_, frame) in frames
            .into_iter()
            .filter(|(_, frame)| frame.details.fix.is_none())
        {
            let source = frame.source_when_restored();
            moved.insert(frame.id);
            writer.restore(
                Frame {
                    project: to.to_owned(),
                    ..frame
                },
                source,
            )?;
        }
        writer.store.note_session(
            &session.id,
            session.rollout.as_deref(),
            session.clone.as_deref(),
            Some(session.is_open),
        )?;
    }
    journal::edit(&writer.home, |frame| {
        if moved.contains(&frame.id) {
            frame.project = to.to_owned();
        }
        true
    })?;
    writer.flush()
}
