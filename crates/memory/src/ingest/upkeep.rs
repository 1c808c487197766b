//! What a writer does before anything else, in the order in which it matters to a waiting session.

use std::fs::File;
use std::time::Duration;

use anyhow::Result;
use base::files;
use base::home::{self, Entry, Home};
use base::settings::Settings;
use capture::gate::Patterns;
use capture::project::Project;
use codex::rollout::locate;

use super::{cleanup, import, inbox, rebuild, set_aside, upgrade};
use crate::derive::VERSION;
use crate::forget;
use crate::store::Store;
use crate::writer::{self, Writer, filters, journal};

/// Whether a session in this project should wait for a writer.
pub fn is_owed(home: &Home, store: &Store, settings: &Settings, project: &Project) -> Result<bool> {
    let upkeep = store.upkeep()?;
    let has_frames = || store.projects().map(|projects| !projects.is_empty());
    let has_expired =
        writer::expiry(settings.retention_days) > Some(upkeep.expired) && has_frames()?;
    let is_lost =
        || files::length(&home.path(Entry::Store)) == 0 && home.path(Entry::Journal).exists();
    Ok(upkeep.journal != files::length(&home.path(Entry::Journal))
        || upkeep.tombstones != files::length(&home.path(Entry::Forgotten))
        || has_expired
        || is_lost()
        || store
            .project(&project.id)?
            .is_some_and(|project| project.derived != VERSION))
}

/// Whether a writer has work that only a command would wait for.
pub fn is_owed_anywhere(store: &Store) -> Result<bool> {
    let upkeep = store.upkeep()?;
    let is_stale = store
        .projects()?
        .iter()
        .any(|project| project.derived != VERSION);
    Ok(upkeep.owes_scrub || upkeep.owes_reread || is_stale)
}

/// Opens the store, with its rules in place and nothing in it that was forgotten.
pub fn open(home: &Home, lock: File, wait: Duration) -> Result<Writer> {
    // The journal is made with the first store, so it shows that there was one.
    let had_store = home.path(Entry::Journal).exists();
    let (mut writer, had_version) = Writer::open(home, lock, wait)?;
    match had_version {
        0 if had_store => set_aside::note_lost_store(home)?,
        1 => upgrade::carry_over(&mut writer)?,
        _ => {}
    }
    writer.commit()?;
    if !had_store {
        journal::append(home, &[])?;
    }
    restore_journal(&mut writer)?;
    forget::remove_buried(&mut writer)?;
    Ok(writer)
}

/// Takes in all that is waiting. The long tasks come last, and let sessions in between.
pub fn finish(writer: &mut Writer) -> Result<()> {
    retry_held(writer)?;
    cleanup::expire(writer)?;
    inbox::drain(writer)?;
    for project in writer.store.projects()? {
        if project.derived != VERSION {
            rebuild::project(writer, &project.id, &Patterns::default())?;
            inbox::drain(writer)?;
        }
    }
    if writer.store.upkeep()?.owes_reread {
        let rollouts = home::codex_home()
            .iter()
            .flat_map(|home| locate::all(home))
            .collect();
        import::read_again(writer, rollouts)?;
        writer
            .store
            .update_upkeep(|upkeep| upkeep.owes_reread = false)?;
    }
    forget::scrub_store(writer).map(drop)
}

fn restore_journal(writer: &mut Writer) -> Result<()> {
    let length = files::length(&writer.home.path(Entry::Journal));
    if writer.store.upkeep()?.journal == length {
        return Ok(());
    }
    for frame in journal::read(&writer.home)? {
        let source = frame.source_when_restored();
        writer.restore(frame, source)?;
    }
    writer.mark_journalled();
    writer
        .store
        .update_upkeep(|upkeep| upkeep.journal = length)?;
    writer.commit()
}

fn retry_held(writer: &mut Writer) -> Result<()> {
    let held = filters::held(&writer.home)?;
    for waiting in &held {
        writer.add(waiting.frame.clone(), waiting.source)?;
    }
    writer.commit()?;
    writer.filters.failures = 0;
    let mut released = held
        .iter()
        .filter(|waiting| !writer.filters.held.contains(&waiting.frame.id));
    released.try_for_each(|waiting| files::remove(&waiting.path))
}
