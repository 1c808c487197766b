//! Removes memory from every byte that we hold.
//!
//! The tombstone is written first. The store notes how many tombstones it has carried out, so
//! the next writer finishes a forget that was killed.

mod plan;
mod set_aside;

use anyhow::{Result, ensure};
use base::home::Entry;
use base::{files, time};
use capture::inbox;
use foldhash::HashSet;

pub use plan::{Plan, Target};

use crate::frame::{Frame, Id, Kind, Source};
use crate::rule::scope;
use crate::shown;
use crate::store::Stored;
use crate::store::key::FrameKey;
use crate::tombstones::{self, Tombstone};
use crate::writer::{COMMAND_WAIT, Writer, filters, journal, observers};

/// The plan was made from an earlier snapshot, so only its ids and texts are trusted.
pub fn carry_out(writer: &mut Writer, plan: &Plan) -> Result<()> {
    let frames = || {
        plan.frames
            .values()
            .chain(&plan.held)
            .chain(plan.cut_frames())
    };
    let mut ids: Vec<Id> = plan
        .statements
        .iter()
        .map(|statement| statement.id)
        .collect();
    for frame in frames() {
        ids.push(frame.id);
        ids.extend(frame.details.alias);
        if plan.scope.is_none() && matches!(frame.kind, Kind::Prompt | Kind::Reply) {
            ids.extend(
                [&frame.text, &frame.summary()].map(|text| Frame::copy_id(&frame.session, text)),
            );
        }
    }
    ids.sort_unstable();
    ids.dedup();
    let projects: HashSet<_> = frames().map(|frame| scope(&frame.project)).collect();
    // A rollout's copy of such a frame can be known only as the first release knew it.
    let has_unmatched_frame =
        frames().any(|frame| frame.details.turn.is_none() && !frame.exists_nowhere_else());
    let tombstone = Tombstone {
        at: time::now(),
        ids,
        scope: plan.scope,
        projects: projects.into_iter().collect(),
        whole_frames: !has_unmatched_frame,
        ..Tombstone::default()
    };

    for remainder in plan.remainders(&writer.store)? {
        writer.restore(remainder, Source::Import)?;
    }
    set_aside::scrub(&writer.home, plan.matching.as_deref(), &[])?;
    bury(writer, &[tombstone]).map(drop)
}

/// Records the tombstones that are new, and removes what they cover. Returns how many were new.
pub fn bury(writer: &mut Writer, tombstones: &[Tombstone]) -> Result<usize> {
    writer.commit()?;
    let mut known = tombstones::list(&writer.home)?;
    let before = known.len();
    for tombstone in tombstones {
        if !known.iter().any(|old| old.covers(tombstone)) {
            writer.tombstones.record(&writer.home, tombstone)?;
            known.push(tombstone.clone());
        }
    }
    remove_buried(writer)?;
    ensure!(
        scrub_store(writer)?,
        "it is forgotten, but a program that reads the store keeps old pages in the WAL until it closes"
    );
    Ok(known.len() - before)
}

/// Carries out the tombstones that the store has not seen yet.
pub(crate) fn remove_buried(writer: &mut Writer) -> Result<()> {
    let length = files::length(&writer.home.path(Entry::Forgotten));
    let done = writer.store.upkeep()?.tombstones;
    if length == done {
        return Ok(());
    }
    let new = tombstones::list_from(&writer.home, done as usize)?;
    let mut touched: HashSet<_> = new
        .iter()
        .flat_map(|tombstone| &tombstone.projects)
        .copied()
        .collect();
    // A frame may have moved to another project since, or have been filed under another elsewhere.
    for id in new.iter().flat_map(|tombstone| &tombstone.ids) {
        if let Some(key) = writer.store.key_of(*id)? {
            touched.insert(scope(&writer.store.project_of(key.session())?.id));
        }
    }
    let mut gone = Vec::new();
    let mut cut = Vec::new();
    for project in writer
        .store
        .projects()?
        .iter()
        .filter(|project| touched.contains(&scope(&project.id)))
    {
        writer
            .store
            .each_frame(project, FrameKey::all_of(project.number), |stored| {
                let mut kept = stored.1.clone();
                if !writer.tombstones.admit(&mut kept) {
                    gone.push(stored);
                } else if kept != stored.1 {
                    cut.push((stored, kept));
                }
            })?;
    }
    for held in filters::held(&writer.home)? {
        if writer.tombstones.cover(&held.frame) {
            files::remove(&held.path)?;
        }
    }
    journal::edit(&writer.home, |frame| writer.tombstones.admit(frame))?;
    for (stored, kept) in &cut {
        writer.replace(stored, kept)?;
    }
    erase(writer, &gone)?;
    writer.store.update_upkeep(|upkeep| {
        upkeep.tombstones = length;
        upkeep.owes_scrub |= !cut.is_empty();
    })?;
    writer.commit()
}

/// Removes frames from the store and from the files beside it. The store then owes a scrub.
pub(crate) fn erase(writer: &mut Writer, gone: &[Stored]) -> Result<()> {
    if gone.is_empty() {
        return Ok(());
    }
    let home = &writer.home;
    let frames = || gone.iter().map(|(_, frame)| frame);
    let ids: HashSet<_> = frames().map(|frame| frame.id).collect();
    journal::edit(home, |frame| !ids.contains(&frame.id))?;
    shown::scrub(home, &ids)?;
    set_aside::scrub(
        home,
        None,
        &frames()
            .map(|frame| frame.text.as_str())
            .collect::<Vec<_>>(),
    )?;
    observers::drop_queued(
        home,
        &frames().map(|frame| frame.session.as_str()).collect(),
    )?;
    inbox::remove_drafts(home, 1_000)?;
    for stored in gone {
        writer.remove(stored)?;
    }
    writer
        .store
        .update_upkeep(|upkeep| upkeep.owes_scrub = true)
}

/// Clears removed text out of the store's file, if that is owed. False if a reader was in the way.
pub(crate) fn scrub_store(writer: &mut Writer) -> Result<bool> {
    writer.commit()?;
    if !writer.store.upkeep()?.owes_scrub {
        return Ok(true);
    }
    files::remove(&writer.home.path(Entry::Log))?;
    // They are few and soon made again, which is simpler than finding those of the removed rules.
    writer.store.clear_rule_vectors()?;
    writer.commit()?;
    let is_scrubbed = writer.store.drop_dead_bytes(COMMAND_WAIT)?;
    // Only now, since a `view` that was reading has written its page by this time.
    for page in writer.home.pages()? {
        files::remove(&page)?;
    }
    if !is_scrubbed {
        return Ok(false);
    }
    writer.store.update_upkeep(|upkeep| {
        upkeep.owes_scrub = false;
        upkeep.owes_rewrite = false;
    })?;
    writer.commit().map(|()| true)
}

/// Overwrites secrets that a rebuild has found in the files that were set aside, too.
pub(crate) fn scrub_set_aside(writer: &Writer, texts: &[&str]) -> Result<()> {
    set_aside::scrub(&writer.home, None, texts)
}
