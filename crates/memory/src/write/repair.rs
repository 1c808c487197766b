//! Replaces a damaged store with what can still be read from it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use capture::home::{Entry, Home};
use capture::{files, health};
use foldhash::HashMap;
use rusqlite::{Connection, OpenFlags, Row};

use super::{COMMAND_WAIT, Writer};
use crate::frame::Source;
use crate::store::key::FrameKey;
use crate::store::{self, NewerStore, Store, frame_from_row};

pub struct Repaired {
    pub set_aside: PathBuf,
    pub salvaged: usize,
}

/// `None` when the store is sound. The caller then imports the rollouts for what was lost.
pub fn repair(home: &Home) -> Result<Option<Repaired>> {
    let lock = Writer::lock(home)?;
    match Store::read(home, COMMAND_WAIT)
        .and_then(|store| store.check().and_then(|()| read_every_row(&store)))
    {
        Ok(()) => return Ok(None),
        Err(error)
            if error.is::<NewerStore>()
                || store::code(&error) == Some(rusqlite::ErrorCode::DatabaseBusy) =>
        {
            return Err(error);
        }
        Err(_) => {}
    }
    // Whatever would stop the new store from opening must do so before the old one is moved.
    capture::gate::Gate::load(home)?;
    let folder = home.path(Entry::SetAside);
    files::create_folder(&folder)?;
    let now = capture::now();
    let aside = |path: &Path| {
        folder.join(format!(
            "{now}-{}",
            path.file_name().unwrap_or_default().display()
        ))
    };
    for path in home.store_files().iter().rev() {
        files::found(fs_err::rename(path, aside(path)))?;
    }
    let set_aside = aside(&home.path(Entry::Store));
    let mut writer = Writer::open(home, lock, Duration::ZERO)?;
    let salvaged = writer.salvage(&set_aside)?;
    writer.drain()?;
    writer.close()?;
    ["ingest", "recall"]
        .iter()
        .for_each(|part| health::clear(home, part));
    Ok(Some(Repaired {
        set_aside,
        salvaged,
    }))
}

/// SQLite's own check does not see damage within a value.
fn read_every_row(store: &Store) -> Result<()> {
    store.projects()?.iter().try_for_each(|project| {
        store.sessions(project, usize::MAX)?;
        store.each_frame(project, FrameKey::all_of(project.number), |_| Ok(()))
    })
}

impl Writer {
    fn salvage(&mut self, damaged: &Path) -> Result<usize> {
        let Ok(db) = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY) else {
            return Ok(0);
        };
        // Lets SQLite read a file that is shorter than its header says.
        let _ = db.execute_batch("PRAGMA writable_schema = ON");
        let (mut projects, mut sessions) = (
            HashMap::<i64, String>::default(),
            HashMap::<i64, String>::default(),
        );
        scan(
            &db,
            "SELECT number, id FROM projects WHERE number >= ? ORDER BY 1",
            |row| {
                projects.extend(row.get(0).ok().zip(row.get(1).ok()));
                Ok(())
            },
        )?;
        scan(&db, "SELECT key, id FROM sessions WHERE key >= ?", |row| {
            sessions.extend(row.get(0).ok().zip(row.get(1).ok()));
            Ok(())
        })?;
        // How a frame came in decides whether it is still to be forwarded or synced.
        let mut sources = HashMap::<i64, u8>::default();
        scan(
            &db,
            "SELECT serial, id, source FROM arrivals WHERE serial >= ?",
            |row| {
                sources.extend(row.get::<_, i64>(1).ok().zip(row.get::<_, u8>(2).ok()));
                Ok(())
            },
        )?;
        self.begin()?;
        let mut salvaged = 0;
        scan(&db, "SELECT * FROM frames WHERE key >= ?", |row| {
            let session = FrameKey(row.get(0)?).session();
            // A frame whose project is unknown is left for the rollouts: a guess could mix two projects.
            let names = projects
                .get(&session.project())
                .zip(sessions.get(&session.0));
            if let Some(mut frame) =
                names.and_then(|(project, session)| frame_from_row(row, project, session).ok())
            {
                let source = sources
                    .get(&frame.id.0)
                    .and_then(|stored| Source::ALL.get(usize::from(*stored)));
                if self.tombstones.admit(&mut frame) && self.store.key_of(frame.id)?.is_none() {
                    self.put(&frame, source.copied().unwrap_or(Source::Import))?;
                    salvaged += 1;
                }
                self.commit_if_full().and_then(|()| self.begin())?;
            }
            Ok(())
        })?;
        Ok(salvaged)
    }
}

/// Visits the rows from the key in the first column on, stepping ever further past each page that cannot be read.
fn scan(db: &Connection, sql: &str, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let Ok(mut statement) = db.prepare(sql) else {
        return Ok(());
    };
    let (mut from, mut step) = (0i64, 1i64);
    loop {
        let mut rows = statement.query([from])?;
        loop {
            match rows.next() {
                Ok(Some(row)) => {
                    if let Some(key) = row.get::<_, i64>(0).ok().filter(|key| *key >= from) {
                        (from, step) = (key.saturating_add(1), 1);
                        visit(row)?;
                    }
                }
                Ok(None) => return Ok(()),
                Err(_) => break,
            }
        }
        // Keys cluster at round numbers, where sessions and projects begin.
        let Some(next) = (from - from % step).checked_add(step) else {
            return Ok(());
        };
        (from, step) = (
            next,
            if next / step % 2 == 0 {
                step.saturating_mul(2)
            } else {
                step
            },
        );
    }
}
