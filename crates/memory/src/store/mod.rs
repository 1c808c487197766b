//! The SQLite store: opening it, its schema, and reading from it.

pub mod extents;
pub mod key;
pub mod postings;
mod read;

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use capture::files;
use capture::home::{Entry, Home};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

pub use read::{Cursor, Highlight, Project, Session, Stored, frame_from_row};

/// Append only. The store's `user_version` is the number that it has had.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/1.sql")];

pub struct Store {
    pub(crate) db: Connection,
}

impl Store {
    /// A snapshot for reading. An empty one when nothing was ever stored.
    pub fn read(home: &Home, wait: Duration) -> Result<Self> {
        let [path, wal, shm] = home.store_files();
        if !path.exists() {
            return Self::empty();
        }
        let snapshot = |parameters: &str| {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
                | OpenFlags::SQLITE_OPEN_NO_MUTEX
                | OpenFlags::SQLITE_OPEN_URI;
            let db = Connection::open_with_flags(uri(&path, parameters), flags)?;
            db.busy_timeout(wait)?;
            // Reusing a few pages of memory is quicker than touching new ones.
            db.execute_batch("BEGIN; PRAGMA cache_size = 24")?;
            anyhow::Ok((version(&db)?, Self { db }))
        };
        // A reader that may write the WAL's index file rebuilds it on every open. An empty WAL needs none.
        let is_at_rest = shm.exists() && wal.metadata().is_ok_and(|wal| wal.len() == 0);
        let (version, store) = match snapshot(if is_at_rest { "readonly_shm=1" } else { "" }) {
            Err(error) if is_unwritable(&error) => match snapshot("") {
                // A read-only sandbox cannot create a missing WAL. Without one, the file holds everything.
                Err(error) if is_unwritable(&error) && !wal.exists() => snapshot("immutable=1")?,
                opened => opened?,
            },
            opened => opened?,
        };
        ensure!(
            version == 0 || version == MIGRATIONS.len(),
            "the store awaits an upgrade; run `hooks-codex status`"
        );
        if version == 0 {
            Self::empty()
        } else {
            Ok(store)
        }
    }

    /// Opens the store for the holder of the writer's lock, creating and migrating it as needed.
    pub(crate) fn write(home: &Home, wait: Duration) -> Result<Self> {
        let path = home.path(Entry::Store);
        if !path.exists() {
            // SQLite gives the WAL and its index the mode of this file.
            files::open(&path, OpenOptions::new().write(true))?;
        }
        let db = Connection::open_with_flags(
            &path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        db.busy_timeout(wait)?;
        db.set_prepared_statement_cache_capacity(48);
        // The WAL files stay when we close, so that a sandboxed reader can open them.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let store = Self { db };
        if version(&store.db)? < MIGRATIONS.len() {
            store.db.execute_batch("PRAGMA journal_mode = WAL")?;
            store.migrate(MIGRATIONS)?;
        }
        store
            .db
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -64000; PRAGMA wal_autocheckpoint = 0")?;
        Ok(store)
    }

    fn empty() -> Result<Self> {
        let store = Self {
            db: Connection::open_in_memory()?,
        };
        store.migrate(MIGRATIONS)?;
        Ok(store)
    }

    fn migrate(&self, migrations: &[&str]) -> Result<()> {
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        for migration in migrations.iter().skip(version(&self.db)?) {
            self.db.execute_batch(migration)?;
        }
        Ok(self.db.execute_batch(&format!(
            "PRAGMA user_version = {}; COMMIT",
            migrations.len()
        ))?)
    }

    /// Moves the WAL into the database and empties it, since every fresh process reads all of it.
    /// False if a reader was in the way.
    pub(crate) fn checkpoint(&self, wait: Duration) -> Result<bool> {
        let usual: u32 = self
            .db
            .query_row("PRAGMA busy_timeout", [], |row| row.get(0))?;
        self.db.busy_timeout(wait)?;
        let blocked: bool = self
            .db
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        self.db.busy_timeout(Duration::from_millis(usual.into()))?;
        Ok(!blocked)
    }

    /// Reads every page.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self
            .db
            .query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", DAMAGED);
        Ok(())
    }
}

const DAMAGED: &str = "the store is damaged; run `hooks-codex repair`";

/// Puts what happened and what to do in front of an error from SQLite.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    match code(&error) {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => error.context(DAMAGED),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            error.context("another program has locked the store")
        }
        Some(_) => error.context("cannot use the store"),
        None => error,
    }
}

/// Whether an error comes from the store, not from what was being put into it.
pub(crate) fn is_its_fault(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>() || error.downcast_ref() == Some(&DAMAGED)
}

pub(crate) fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// An error that no repair may act on.
#[derive(Debug)]
pub struct NewerStore;

impl std::fmt::Display for NewerStore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a newer version of hooks-codex wrote the store; upgrade this one")
    }
}

fn version(db: &Connection) -> Result<usize> {
    let version: u32 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    Some(version as usize)
        .filter(|version| *version <= MIGRATIONS.len())
        .context(NewerStore)
}

fn is_unwritable(error: &anyhow::Error) -> bool {
    matches!(
        code(error),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
    )
}

fn uri(path: &Path, parameters: &str) -> String {
    let path = path
        .to_string_lossy()
        .replace('%', "%25")
        .replace('?', "%3f")
        .replace('#', "%23");
    format!(
        "file:{}{path}?{parameters}",
        if path.starts_with('/') { "//" } else { "" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_runs_once_and_keeps_the_rows() {
        let store = Store::empty().unwrap();
        store
            .db
            .execute_batch("INSERT INTO arrivals VALUES (1, 7, 0)")
            .unwrap();
        store
            .migrate(
                &[
                    MIGRATIONS,
                    &["ALTER TABLE arrivals ADD added INT DEFAULT 1"],
                ]
                .concat(),
            )
            .unwrap();
        let sum: i64 = store
            .db
            .query_row("SELECT id + added FROM arrivals", [], |row| row.get(0))
            .unwrap();
        assert_eq!(sum, 8);
        assert!(version(&store.db).unwrap_err().is::<NewerStore>());
    }
}
