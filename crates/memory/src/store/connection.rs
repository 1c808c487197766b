//! Opening the store, its schema and its transactions.

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base::files;
use base::home::{Entry, Home};
use base::settings::Settings;
use capture::gate::Patterns;
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

use super::error::{DAMAGED, OtherVersion, is_unwritable};

/// Append only. The store's `user_version` is the number that it has had.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/1.sql"),
    include_str!("../../migrations/2.sql"),
    include_str!("../../migrations/3.sql"),
];

pub struct Store {
    pub(super) db: Connection,
    /// A reader applies the user's patterns to all text, so that a new pattern takes effect at
    /// once and a mistyped one destroys nothing.
    pub(super) masks: Patterns,
}

impl Store {
    /// A snapshot for reading. An empty one when nothing was ever stored.
    pub fn read(home: &Home, wait: Duration) -> Result<Self> {
        // Whoever asks also loads the settings, and reports them if they cannot be used.
        Self::read_with(home, &Settings::load(home).unwrap_or_default(), wait)
    }

    pub fn read_with(home: &Home, settings: &Settings, wait: Duration) -> Result<Self> {
        let [path, wal, shm] = home.store_files();
        if !path.exists() {
            return Self::empty();
        }
        let open = |parameters| snapshot(&path, parameters, wait);
        // A reader that may write the WAL's index file rebuilds it on every open. An empty WAL needs none.
        let is_at_rest = shm.exists() && wal.metadata().is_ok_and(|wal| wal.len() == 0);
        let mut opened = open(if is_at_rest { "readonly_shm=1" } else { "" });
        if opened.as_ref().is_err_and(is_unwritable) {
            opened = open("");
        }
        // A read-only sandbox cannot create a missing WAL. Without one, the file holds everything.
        if opened.as_ref().is_err_and(is_unwritable)
            && !wal.exists()
            && !rollback_journal(home).exists()
        {
            opened = open("immutable=1");
        }
        match opened? {
            (0, _) => Self::empty(),
            (version, _) if version < MIGRATIONS.len() => Err(anyhow!(OtherVersion::Older)),
            (_, db) => Ok(Self {
                db,
                masks: Patterns::new(settings).unwrap_or_default(),
            }),
        }
    }

    /// Opens the store for the holder of the writer's lock, and returns the version that it had.
    /// A migration is left uncommitted, so that the caller can finish it in the same transaction.
    pub(crate) fn write(home: &Home, wait: Duration) -> Result<(Self, usize)> {
        Self::write_as(home, wait, files::is_on_network(&home.data))
    }

    pub(super) fn write_as(
        home: &Home,
        wait: Duration,
        is_on_network: bool,
    ) -> Result<(Self, usize)> {
        let path = home.path(Entry::Store);
        if !path.exists() {
            // SQLite gives the WAL and its index the mode of this file.
            files::open(&path, OpenOptions::new().write(true))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = Connection::open_with_flags(&path, flags)?;
        db.busy_timeout(wait)?;
        db.set_prepared_statement_cache_capacity(64);
        // The WAL files stay when we close, so that a sandboxed reader can open them.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let had_version = version(&db)?;
        // A WAL needs memory that its users share, which machines on a network do not have.
        db.execute_batch(if is_on_network {
            "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL"
        } else {
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
        })?;
        db.execute_batch("PRAGMA cache_size = -64000; PRAGMA wal_autocheckpoint = 0")?;
        // See `dead_bytes`.
        db.pragma_update(None, "secure_delete", true)?;
        let store = Self {
            db,
            masks: Patterns::default(),
        };
        store.migrate()?;
        Ok((store, had_version))
    }

    pub(crate) fn empty() -> Result<Self> {
        let store = Self {
            db: Connection::open_in_memory()?,
            masks: Patterns::default(),
        };
        store.migrate()?;
        Ok(store)
    }

    fn migrate(&self) -> Result<()> {
        if version(&self.db)? == MIGRATIONS.len() {
            return Ok(());
        }
        self.begin()?;
        for migration in &MIGRATIONS[version(&self.db)?..] {
            self.db.execute_batch(migration)?;
        }
        Ok(self
            .db
            .pragma_update(None, "user_version", MIGRATIONS.len() as u32)?)
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        !self.db.is_autocommit()
    }

    /// Does nothing within a transaction.
    pub(crate) fn begin(&self) -> Result<()> {
        if !self.is_in_transaction() {
            self.db.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    /// Commits, and syncs the database file to disk unless a reader is in the way.
    pub(crate) fn commit(&self) -> Result<()> {
        self.db.execute_batch("COMMIT")?;
        self.checkpoint(Duration::from_millis(50)).map(drop)
    }

    pub(crate) fn roll_back(&self) {
        // It fails only if SQLite has rolled back already.
        let _ = self.db.execute_batch("ROLLBACK");
    }

    /// Moves the WAL into the database and empties it, since every fresh process reads all of it.
    /// False if a reader was in the way.
    pub(super) fn checkpoint(&self, wait: Duration) -> Result<bool> {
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

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db
            .prepare_cached(sql)?
            .query_and_then(params, read)?
            .collect()
    }

    /// The first column of the first row, unless that is null.
    pub(super) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        let value = self
            .db
            .prepare_cached(sql)?
            .query_row(params, |row| row.get::<_, Option<T>>(0));
        Ok(value.optional()?.flatten())
    }

    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.begin()?;
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

/// What a writer that was killed leaves beside a store that has no WAL.
pub(crate) fn rollback_journal(home: &Home) -> std::path::PathBuf {
    home.path(Entry::Store).with_extension("db-journal")
}

fn snapshot(path: &Path, parameters: &str, wait: Duration) -> Result<(usize, Connection)> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_URI;
    let db = Connection::open_with_flags(uri(path, parameters), flags)?;
    db.busy_timeout(wait)?;
    // Reusing a few pages of memory is quicker than touching new ones.
    db.execute_batch("BEGIN; PRAGMA cache_size = 24")?;
    Ok((version(&db)?, db))
}

fn version(db: &Connection) -> Result<usize> {
    let version: u32 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let known = Some(version as usize).filter(|version| *version <= MIGRATIONS.len());
    known.context(OtherVersion::Newer)
}

fn uri(path: &Path, parameters: &str) -> String {
    let mut uri = String::from(if path.starts_with("/") {
        "file://"
    } else {
        "file:"
    });
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'%' | b'?' | b'#' | 0x80.. => uri += &format!("%{byte:02x}"),
            plain => uri.push(plain.into()),
        }
    }
    format!("{uri}?{parameters}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_moves_to_a_network_disk_gives_up_its_wal_and_keeps_its_rows() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        for (number, is_on_network) in [(1, false), (2, true)] {
            let (store, _) = Store::write_as(&home, Duration::ZERO, is_on_network).unwrap();
            store
                .run("INSERT INTO arrivals VALUES (NULL, 7, 0)", [])
                .unwrap();
            store.commit().unwrap();
            drop(store);
            assert_eq!(home.store_files()[1].exists(), !is_on_network);
            let reader = Store::read(&home, Duration::ZERO).unwrap();
            assert_eq!(
                reader.value("SELECT count(*) FROM arrivals", []).unwrap(),
                Some(number)
            );
        }
    }
}
