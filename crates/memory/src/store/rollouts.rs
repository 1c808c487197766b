//! How far each rollout has been read, and which of them are in the middle of a turn.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base::time::{self, DAY};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

const WATCH_DAYS: i64 = 30;

impl Store {
    /// Each rollout's name, the length that it had, and its bookmark.
    pub(crate) fn bookmarks<T: DeserializeOwned + Default>(
        &self,
        names: RangeInclusive<i64>,
    ) -> Result<Vec<(i64, i64, T)>> {
        self.all(
            "SELECT * FROM rollouts WHERE name BETWEEN ? AND ?",
            [names.start(), names.end()],
            |row| {
                // Without a bookmark the file is read again, which adds nothing twice.
                let bookmark = serde_json::from_str(row.get_ref(2)?.as_str()?).unwrap_or_default();
                Ok((row.get(0)?, row.get(1)?, bookmark))
            },
        )
    }

    pub(crate) fn save_bookmark(
        &self,
        name: i64,
        length: i64,
        bookmark: &impl Serialize,
    ) -> Result<()> {
        self.run(
            "REPLACE INTO rollouts VALUES (?, ?, ?)",
            (name, length, serde_json::to_string(bookmark)?),
        )
    }

    /// While a turn is open its rollout is watched, since no hook fires if Codex dies. `None` ends that.
    pub(crate) fn watch(&self, project: &str, path: &Path, length: Option<i64>) -> Result<()> {
        let path = path.to_string_lossy();
        let too_old = time::now() - WATCH_DAYS * DAY;
        self.run(
            "DELETE FROM watched WHERE project = ? AND (path = ? OR at < ?)",
            (project, &path, too_old),
        )?;
        match length {
            Some(length) => self.run(
                "INSERT INTO watched VALUES (?, ?, ?, ?)",
                (project, &path, length, time::now()),
            ),
            None => Ok(()),
        }
    }

    /// A project's watched rollouts, each with the length that was read.
    pub(crate) fn watched(&self, project: &str) -> Result<Vec<(PathBuf, i64)>> {
        self.all(
            "SELECT path, length FROM watched WHERE project = ?",
            [project],
            |row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?)),
        )
    }
}
