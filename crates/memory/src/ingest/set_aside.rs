//! The folder for what is damaged. A store that lies there without a stamp beside it is a repair
//! that has not finished, so `repair` can be killed at any point and run again.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use base::home::{Entry, Home};
use base::{files, time};
use capture::health::Fault;

use crate::store;

/// The name of the fault that stands while a repair is unfinished.
pub const PART: &str = "repair";
const STORE_ENDING: &str = "-memory.db";

/// Moves a damaged file there.
pub fn take(home: &Home, path: &Path) -> Result<PathBuf> {
    let moved = folder(home)?.join(path.file_name().unwrap_or_default());
    fs_err::rename(path, &moved)?;
    Ok(moved)
}

/// The database goes last and lends its time to the names, so a second try keeps its files together.
pub fn take_store(home: &Home) -> Result<()> {
    raise(home, "a repair of the store has not finished");
    let [database, wal, shm] = home.store_files();
    let mut stamp = files::modified(&database).unwrap_or_else(time::now);
    while folder(home)?
        .join(format!("{stamp:013}{STORE_ENDING}"))
        .exists()
    {
        stamp += 1;
    }
    for path in [shm, wal, store::rollback_journal(home), database] {
        let name = format!(
            "{stamp:013}-{}",
            path.file_name().unwrap_or_default().display()
        );
        files::found(fs_err::rename(&path, folder(home)?.join(name)))?;
    }
    Ok(())
}

/// The store is gone or empty. An empty file stands for it, so that `repair` knows of the loss.
pub fn note_lost_store(home: &Home) -> Result<()> {
    if unfinished(home)?.is_empty() {
        files::append(
            &folder(home)?.join(format!("{}{STORE_ENDING}", time::now())),
            b"",
        )?;
        raise(
            home,
            "the store was missing or empty, and earlier sessions are not in it",
        );
    }
    Ok(())
}

/// The stores that are yet to be salvaged, oldest first.
pub fn unfinished(home: &Home) -> Result<Vec<PathBuf>> {
    let mut paths = files::ours(&home.path(Entry::SetAside))?;
    paths.retain(|path| path.to_string_lossy().ends_with(STORE_ENDING) && !stamp(path).exists());
    Ok(paths)
}

pub fn finish(store: &Path) -> Result<()> {
    if files::length(store) == 0 {
        files::remove(store)
    } else {
        files::replace(&stamp(store), b"")
    }
}

fn stamp(store: &Path) -> PathBuf {
    store.with_added_extension("salvaged")
}

fn raise(home: &Home, problem: &str) {
    Fault::new(PART, &anyhow!("{problem}; run `hooks-codex repair`")).raise(home);
}

fn folder(home: &Home) -> Result<PathBuf> {
    let folder = home.path(Entry::SetAside);
    files::create_folder(&folder).map(|()| folder)
}
