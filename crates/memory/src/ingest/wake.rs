//! The occasions on which the store is written: after a hook, before a command reads, for a
//! command that changes something, and for new vectors.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base::files;
use base::home::{Entry, Home};
use base::settings::Settings;
use capture::health;
use capture::inbox::{self, Record};
use capture::project::Project;
use codex::rollout::locate;

use super::{moves, reading, upkeep};
use crate::store::{Store, error};
use crate::writer::{COMMAND_WAIT, Writer};

/// How long ingest waits for a store that another program has locked.
const LOCKED_WAIT: Duration = Duration::from_secs(45);
/// How long a command that only reads waits to catch up.
const CATCH_UP_WAIT: Duration = Duration::from_secs(3);

/// The detached process: works until the inbox is empty, unless another writer is at it.
pub fn run(home: &Home) -> Result<()> {
    while let Some(lock) = files::lock(&inbox::writer_lock(home), Duration::ZERO)? {
        drop(up_to_date(home, lock, LOCKED_WAIT)?);
        // Checked after the lock is gone, so a hook that saw it taken is never missed.
        if inbox::pending(home)?.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Brings the store up to date for a command that reads it. Writes nothing when it already is.
pub fn catch_up(home: &Home, project: &Project) -> Result<()> {
    if let Ok(store) = Store::read(home, CATCH_UP_WAIT) {
        let settings = Settings::load(home).unwrap_or_default();
        let is_behind = queue_unseen(home, &store, &settings, project, &[])?
            || upkeep::is_owed_anywhere(&store)?;
        if !is_behind && inbox::pending(home)?.is_empty() {
            return Ok(());
        }
    }
    let deadline = Instant::now() + CATCH_UP_WAIT;
    let lock = lock(home, CATCH_UP_WAIT)?;
    close(up_to_date(
        home,
        lock,
        deadline.saturating_duration_since(Instant::now()),
    )?)
}

/// Runs a user's command, after everything that the hooks captured and in one go.
pub fn with_writer<T>(home: &Home, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    let mut writer = up_to_date(home, lock(home, COMMAND_WAIT)?, COMMAND_WAIT)?;
    let done = work(&mut writer);
    if done.is_err() {
        writer.roll_back();
    }
    let closed = close(writer);
    done.and_then(|done| closed.map(|()| done))
}

/// Writes what is derived and concerns nobody else, so no ingest follows unless a hook needs one.
pub(crate) fn write_derived(home: &Home, work: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
    let lock = lock(home, LOCKED_WAIT)?;
    // A purge in the meantime must not be followed by a new store.
    if !home.path(Entry::Store).exists() {
        return Ok(());
    }
    let mut writer = upkeep::open(home, lock, LOCKED_WAIT)?;
    work(&writer.store)?;
    writer.commit()?;
    drop(writer);
    if !inbox::pending(home)?.is_empty() {
        inbox::wake_ingest(home)?;
    }
    Ok(())
}

/// Queues what no hook will announce: the rest of a turn that died, a revert, a repository that
/// has moved, and whatever the store owes. True if there was any.
pub fn queue_unseen(
    home: &Home,
    store: &Store,
    settings: &Settings,
    project: &Project,
    reverts: &[(String, PathBuf)],
) -> Result<bool> {
    let mut rollouts = Vec::new();
    for (path, length) in store.watched(&project.id)? {
        if locate::current(&path).is_some_and(|now| files::length(&now) != length) {
            rollouts.push(path);
        }
    }
    for (thread, path) in reverts {
        let name = reading::name(path);
        let is_unread = store.bookmarks::<()>(name..=name)?.is_empty();
        if is_unread && !store.sessions_named(thread)?.is_empty() {
            rollouts.push(path.clone());
        }
    }
    for path in &rollouts {
        inbox::append(home, &Record::look_at(project, Some(path.clone())))?;
    }
    if rollouts.is_empty()
        && (upkeep::is_owed(home, store, settings, project)? || moves::is_due(store, project)?)
    {
        inbox::append(home, &Record::look_at(project, None))?;
        return Ok(true);
    }
    Ok(!rollouts.is_empty())
}

pub(super) fn lock(home: &Home, wait: Duration) -> Result<File> {
    let lock = files::lock(&inbox::writer_lock(home), wait)?;
    lock.context("another hooks-codex is writing to the store; try again")
}

fn up_to_date(home: &Home, lock: File, wait: Duration) -> Result<Writer> {
    let writer = upkeep::open(home, lock, wait)
        .and_then(|mut writer| upkeep::finish(&mut writer).map(|()| writer));
    health::track(home, "ingest", writer.map_err(error::explain))
}

/// Hooks that found the lock taken started no ingest, so the inbox needs another look. And only
/// ingest embeds what was stored in its place, and passes it on to observers and hive-mind.
pub(super) fn close(mut writer: Writer) -> Result<()> {
    writer.commit()?;
    let home = writer.home.clone();
    let passes_on = writer.gate.settings.passes_on() || home.searches_by_meaning();
    drop(writer);
    if passes_on || !inbox::pending(&home)?.is_empty() {
        inbox::wake_ingest(&home)
    } else {
        Ok(())
    }
}
