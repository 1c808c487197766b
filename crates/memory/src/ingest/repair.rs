//! Replaces a damaged or lost store with what the journal, the damaged file and the rollouts still have.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use capture::echoes::SessionSecrets;
use capture::gate::{Gate, Patterns};
use capture::{health, project};

use super::import::{self, Summary};
use super::{rebuild, set_aside, upkeep, wake};
use crate::forget;
use crate::frame::Kind;
use crate::rule;
use crate::store::key::FrameKey;
use crate::store::{Store, error, salvage};
use crate::writer::{COMMAND_WAIT, Writer};

pub struct Repaired {
    /// The damaged stores. A store that was lost leaves none.
    pub set_aside: Vec<PathBuf>,
    pub salvaged: usize,
    pub imported: Summary,
}

/// `None` when the store is sound. `progress` is told of each of the `rollouts` that is done.
pub fn repair(
    home: &Home,
    rollouts: &[PathBuf],
    progress: impl FnMut(&Path),
) -> Result<Option<Repaired>> {
    let lock = wake::lock(home, COMMAND_WAIT)?;
    // Whatever would stop a new store from opening must do so before the old one is moved.
    Gate::load(home)?;
    files::check_writable(&home.data)?;
    if files::length(&home.path(Entry::Store)) == 0 {
        set_aside::note_lost_store(home)?;
    }
    let mut writer = match open_sound(home, lock.try_clone()?) {
        Err(problem) if error::is_damage(&problem) => {
            set_aside::take_store(home)?;
            open_sound(home, lock.try_clone()?)?
        }
        opened => opened?,
    };
    drop(lock);
    let mut damaged = set_aside::unfinished(home)?;
    let mut repaired = None;
    if !damaged.is_empty() {
        let salvaged = damaged
            .iter()
            .map(|path| salvage(&mut writer, path))
            .sum::<Result<usize>>()?;
        let imported = import::run(&mut writer, rollouts, progress)?;
        upkeep::finish(&mut writer)?;
        damaged
            .iter()
            .try_for_each(|path| set_aside::finish(path))?;
        damaged.retain(|path| path.exists());
        repaired = Some(Repaired {
            set_aside: damaged,
            salvaged,
            imported,
        });
    }
    upkeep::finish(&mut writer)?;
    for part in [set_aside::PART, "ingest", "recall"] {
        health::clear(home, part);
    }
    wake::close(writer).map(|()| repaired)
}

/// Whether some of the memory is yet to be brought back.
pub fn is_unfinished(home: &Home) -> Result<bool> {
    Ok(!set_aside::unfinished(home)?.is_empty())
}

/// Derives everything anew, and applies the user's `redact` patterns to the stored text.
pub fn rebuild(writer: &mut Writer) -> Result<()> {
    let patterns = writer.gate.patterns.clone();
    for project in writer.store.projects()? {
        rebuild::project(writer, &project.id, &patterns)?;
    }
    forget::scrub_store(writer).map(drop)
}

fn open_sound(home: &Home, lock: File) -> Result<Writer> {
    let writer = upkeep::open(home, lock, COMMAND_WAIT)?;
    writer.store.check()?;
    read_every_row(&writer.store)?;
    Ok(writer)
}

/// SQLite's own check does not see damage within a value.
fn read_every_row(store: &Store) -> Result<()> {
    for project in store.projects()? {
        store.sessions(&project, usize::MAX)?;
        store.statements(rule::scope(&project.id))?;
        store.each_frame(&project, FrameKey::all_of(project.number), drop)?;
    }
    Ok(())
}

fn salvage(writer: &mut Writer, damaged: &Path) -> Result<usize> {
    let mut salvaged = 0;
    salvage::each_frame(damaged, |mut frame, source| {
        // Fixes are derived again, and a frame that a forget has blanked out is nothing.
        if frame.kind == Kind::Fix
            || frame.text.trim().is_empty()
            || !writer.tombstones.admit(&mut frame)
        {
            return Ok(());
        }
        frame.project = project::canonical(&frame.project);
        rebuild::redact_again(
            &mut frame,
            &Patterns::default(),
            &mut SessionSecrets::default(),
        );
        salvaged += usize::from(writer.restore(frame, source)?);
        writer.commit_if_full()
    })?;
    writer.commit().map(|()| salvaged)
}
