//! Reads what can still be read from a damaged store of any released version.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Row};

use super::frames::from_row;
use super::key::FrameKey;
use crate::frame::{Frame, Source};

/// Visits each frame with how it came in, which decides whether it is still to be forwarded or synced.
pub fn each_frame(
    damaged: &Path,
    mut visit: impl FnMut(Frame, Source) -> Result<()>,
) -> Result<()> {
    let Ok(db) = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY) else {
        return Ok(());
    };
    // Lets SQLite read a file that is shorter than its header says.
    let _ = db.execute_batch("PRAGMA writable_schema = ON");
    let projects = pairs::<String>(
        &db,
        "SELECT number, number, id FROM projects WHERE number >= ? ORDER BY 1",
    )?;
    let sessions = pairs::<String>(&db, "SELECT key, key, id FROM sessions WHERE key >= ?")?;
    let sources = pairs::<u8>(
        &db,
        "SELECT serial, id, source FROM arrivals WHERE serial >= ?",
    )?;
    scan(&db, "SELECT * FROM frames WHERE key >= ?", |row| {
        let session = FrameKey(row.get(0)?).session();
        // A frame whose project is unknown is left for the rollouts: a guess could mix two projects.
        let names = projects
            .get(&session.project())
            .zip(sessions.get(&session.0));
        let Some(frame) = names.and_then(|(project, session)| from_row(row, project, session).ok())
        else {
            return Ok(());
        };
        let source = sources
            .get(&frame.id.0)
            .and_then(|stored| Source::ALL.get(usize::from(*stored)));
        visit(frame, source.copied().unwrap_or(Source::Import))
    })
}

/// The third column by the second.
fn pairs<T: FromSql>(db: &Connection, sql: &str) -> Result<HashMap<i64, T>> {
    let mut pairs = HashMap::default();
    scan(db, sql, |row| {
        pairs.extend(row.get::<_, i64>(1).ok().zip(row.get::<_, T>(2).ok()));
        Ok(())
    })?;
    Ok(pairs)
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
