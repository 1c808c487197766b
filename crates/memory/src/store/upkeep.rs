//! How far the store has caught up with the files beside it, and what it still owes. A command
//! that is killed leaves these as they were, so the next writer finishes its work.

use anyhow::{Context, Result};

use super::Store;
use super::error::DAMAGED;

#[derive(Clone, Copy, Debug)]
pub struct Upkeep {
    /// How many bytes of the journal and of the tombstones it has taken in.
    pub journal: i64,
    pub tombstones: i64,
    /// The retention has been applied up to this time.
    pub expired: i64,
    /// Removed text may still lie in its file.
    pub owes_scrub: bool,
    /// Such text may lie even where only a rewrite of the whole file reaches it.
    pub owes_rewrite: bool,
    /// The rollouts that the first release read are yet to be read again.
    pub owes_reread: bool,
    /// Counts the changes to rules and notes, so that a session can tell at a glance that it has seen them all.
    pub statements: i64,
}

impl Store {
    pub fn upkeep(&self) -> Result<Upkeep> {
        let mut rows = self.all("SELECT * FROM upkeep", [], |row| {
            Ok(Upkeep {
                journal: row.get(0)?,
                tombstones: row.get(1)?,
                expired: row.get(2)?,
                owes_scrub: row.get(3)?,
                owes_reread: row.get(4)?,
                statements: row.get(5)?,
                owes_rewrite: row.get(6)?,
            })
        })?;
        rows.pop().context(DAMAGED)
    }

    pub(crate) fn update_upkeep(&self, change: impl FnOnce(&mut Upkeep)) -> Result<()> {
        let mut new = self.upkeep()?;
        change(&mut new);
        let sql = "UPDATE upkeep SET journal = ?, tombstones = ?, expired = ?, scrub = ?, reread = ?, statements = ?,
            rewrite = ?";
        self.run(
            sql,
            (
                new.journal,
                new.tombstones,
                new.expired,
                new.owes_scrub,
                new.owes_reread,
                new.statements,
                new.owes_rewrite,
            ),
        )
    }
}
