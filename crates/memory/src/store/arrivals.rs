//! The order in which frames came in, for whatever passes them on.

use anyhow::{Context, Result};
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::Store;
use super::error::DAMAGED;
use crate::frame::{Id, Source};

/// A place in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub serial: i64,
    pub id: Id,
}

impl Store {
    pub(crate) fn note_arrival(&self, id: Id, source: Source) -> Result<()> {
        self.run(
            "INSERT INTO arrivals VALUES (NULL, ?, ?)",
            (id.0, source as u8),
        )
    }

    /// What came in after the cursor, and how.
    pub fn arrivals(&self, after: &Cursor, limit: u32) -> Result<Vec<(Cursor, Source)>> {
        let sql = "SELECT serial, id, source FROM arrivals WHERE serial > ? LIMIT ?";
        self.all(sql, (after.serial, limit), |row| {
            let source = Source::ALL
                .get(usize::from(row.get::<_, u8>(2)?))
                .context(DAMAGED)?;
            Ok((cursor(row)?, *source))
        })
    }

    pub fn last_arrival(&self) -> Result<Cursor> {
        let mut last = self.all(
            "SELECT serial, id FROM arrivals ORDER BY serial DESC LIMIT 1",
            [],
            cursor,
        )?;
        Ok(last.pop().unwrap_or_default())
    }

    /// False if the cursor is of a store that has since been repaired or replaced.
    pub fn knows(&self, cursor: &Cursor) -> Result<bool> {
        let id = self.value("SELECT id FROM arrivals WHERE serial = ?", [cursor.serial])?;
        Ok(cursor.serial == 0 || id == Some(cursor.id.0))
    }
}

fn cursor(row: &Row) -> Result<Cursor> {
    Ok(Cursor {
        serial: row.get(0)?,
        id: Id(row.get(1)?),
    })
}
