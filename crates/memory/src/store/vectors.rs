//! The vectors for search by meaning. A frame of speech has one for each of its windows. A
//! session has one row with the sketches of all its vectors, so that a search reads little.

use std::ops::RangeInclusive;

use anyhow::Result;
use base::text;
use encoder::{Sketch, Vector, WIDTH};
use rusqlite::Row;

use super::Store;
use super::key::{FrameKey, SessionKey};
use crate::rule::Statement;

/// A frame's place in its session, then a sketch.
const ENTRY_BYTES: usize = PLACE_BYTES + size_of::<Sketch>();
const PLACE_BYTES: usize = 4;

impl Store {
    pub(crate) fn vectors(&self, key: FrameKey) -> Result<Vec<Vector>> {
        let mut rows = self.all(
            "SELECT list FROM vectors WHERE key = ?",
            [key.0],
            vectors_in,
        )?;
        Ok(rows.pop().unwrap_or_default())
    }

    pub(crate) fn rule_vector(&self, rule: &Statement) -> Result<Option<Vector>> {
        let sql = "SELECT list FROM rule_vectors WHERE key = ?";
        Ok(self.all(sql, [rule_key(rule)], vectors_in)?.concat().pop())
    }

    pub(crate) fn each_sketch(
        &self,
        project: i64,
        mut visit: impl FnMut(FrameKey, &Sketch),
    ) -> Result<()> {
        let keys = SessionKey::all_of(project);
        let sql = "SELECT key, list FROM sketches WHERE key BETWEEN ? AND ?";
        self.all(sql, [keys.start().0, keys.end().0], |row| {
            let session = SessionKey(row.get(0)?);
            for entry in row.get_ref(1)?.as_blob()?.as_chunks::<ENTRY_BYTES>().0 {
                let (place, sketch) = entry.split_at(PLACE_BYTES);
                let place = u32::from_le_bytes(place.try_into()?);
                visit(session.frame(place), &Sketch(sketch.try_into()?));
            }
            Ok(())
        })?;
        Ok(())
    }

    /// The sessions that have changed since they were embedded, newest first.
    pub(crate) fn unembedded_sessions(&self) -> Result<Vec<SessionKey>> {
        let sql = "SELECT key FROM sessions WHERE NOT is_embedded ORDER BY ended DESC";
        self.all(sql, [], |row| Ok(SessionKey(row.get(0)?)))
    }

    /// Newest first.
    pub(crate) fn unembedded_frames(&self, session: SessionKey) -> Result<Vec<FrameKey>> {
        let sql = "SELECT key FROM frames WHERE key BETWEEN ? AND ?
            AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.key = frames.key) ORDER BY key DESC";
        let keys = session.speech();
        self.all(sql, [keys.start().0, keys.end().0], |row| {
            Ok(FrameKey(row.get(0)?))
        })
    }

    pub(crate) fn has_vectors(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM vectors UNION ALL SELECT 1 FROM rule_vectors LIMIT 1";
        Ok(self.value::<i64>(sql, [])?.is_some())
    }

    /// A frame that says nothing gets an empty row, which shows that it was looked at.
    pub(crate) fn put_vectors(&self, key: FrameKey, vectors: &[Vector]) -> Result<()> {
        self.run(
            "REPLACE INTO vectors VALUES (?, ?)",
            (key.0, bytes_of(vectors)),
        )
    }

    pub(crate) fn put_rule_vectors(&self, rule: &Statement, vectors: &[Vector]) -> Result<()> {
        self.run(
            "REPLACE INTO rule_vectors VALUES (?, ?)",
            (rule_key(rule), bytes_of(vectors)),
        )
    }

    /// Makes a session's sketches agree with its vectors.
    pub(crate) fn update_sketches(&self, session: SessionKey) -> Result<()> {
        let mut list = Vec::new();
        let keys = session.speech();
        let sql = "SELECT list, key FROM vectors WHERE key BETWEEN ? AND ?";
        self.all(sql, [keys.start().0, keys.end().0], |row| {
            for vector in vectors_in(row)? {
                list.extend(FrameKey(row.get(1)?).place().to_le_bytes());
                list.extend(vector.sketch().0);
            }
            Ok(())
        })?;
        if list.is_empty() {
            self.run("DELETE FROM sketches WHERE key = ?", [session.0])
        } else {
            self.run("REPLACE INTO sketches VALUES (?, ?)", (session.0, list))
        }
    }

    pub(crate) fn mark_embedded(&self, session: SessionKey) -> Result<()> {
        self.run(
            "UPDATE sessions SET is_embedded = 1 WHERE key = ?",
            [session.0],
        )
    }

    /// False if the frame had none. Otherwise its session's sketches must be updated.
    pub(crate) fn delete_vectors(&self, key: FrameKey) -> Result<bool> {
        self.run("DELETE FROM vectors WHERE key = ?", [key.0])?;
        Ok(self.db.changes() > 0)
    }

    pub(crate) fn clear_vectors(&self, sessions: RangeInclusive<SessionKey>) -> Result<()> {
        let frames = [
            sessions.start().frames().start().0,
            sessions.end().frames().end().0,
        ];
        let sessions = [sessions.start().0, sessions.end().0];
        self.run("DELETE FROM vectors WHERE key BETWEEN ? AND ?", frames)?;
        self.run("DELETE FROM sketches WHERE key BETWEEN ? AND ?", sessions)?;
        self.run(
            "UPDATE sessions SET is_embedded = 0 WHERE key BETWEEN ? AND ?",
            sessions,
        )
    }

    pub(crate) fn clear_rule_vectors(&self) -> Result<()> {
        self.run("DELETE FROM rule_vectors", [])
    }
}

fn rule_key(rule: &Statement) -> i64 {
    text::digest([rule.with_occasion().as_str()]) as i64
}

/// From the first column.
fn vectors_in(row: &Row) -> Result<Vec<Vector>> {
    let values: &[i8] = bytemuck::cast_slice(row.get_ref(0)?.as_blob()?);
    Ok(values
        .as_chunks::<WIDTH>()
        .0
        .iter()
        .copied()
        .map(Vector)
        .collect())
}

fn bytes_of(vectors: &[Vector]) -> Vec<u8> {
    vectors
        .iter()
        .flat_map(|vector| vector.0)
        .map(i8::cast_unsigned)
        .collect()
}
