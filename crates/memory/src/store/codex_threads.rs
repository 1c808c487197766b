//! Codex's own list of its threads. `codex delete` leaves no mark but a missing file and a missing
//! row. A rollout that the user cleared away by hand keeps its row, and so stays in memory.

use std::path::Path;

use base::files;
use codex::rollout::locate;
use rusqlite::{Connection, OpenFlags};

use super::Session;

pub fn was_deleted(session: &Session) -> bool {
    let Some(rollout) = &session.rollout else {
        return false;
    };
    locate::current(rollout).is_none() && is_listed(rollout, &session.id) == Some(false)
}

/// `None` if the list cannot be read.
fn is_listed(rollout: &Path, thread: &str) -> Option<bool> {
    let version = |path: &Path| {
        path.file_name()?
            .to_str()?
            .strip_prefix("state_")?
            .strip_suffix(".sqlite")?
            .parse::<u32>()
            .ok()
    };
    let candidates = files::list(locate::codex_home(rollout)?).ok()?;
    let list = candidates
        .iter()
        .filter(|path| version(path).is_some())
        .max_by_key(|path| version(path))?;
    let db = Connection::open_with_flags(list, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    db.busy_timeout(std::time::Duration::from_millis(20)).ok()?;
    db.query_row(
        "SELECT count(*) FROM threads WHERE id = ?",
        [thread],
        |row| row.get(0),
    )
    .ok()
}
