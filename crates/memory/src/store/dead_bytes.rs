//! Clears removed text out of the store's file.
//!
//! The writer has `secure_delete` on, so SQLite zeroes whatever it frees. What is left to do is to
//! empty the WAL, which has the old pages. Only rarely must the whole file be written anew.

use std::time::Duration;

use anyhow::Result;

use super::Store;

/// This version also zeroes the copies of rows that it has moved between pages. Older ones may not.
const THOROUGH_SQLITE: i32 = 3_055_000;
/// The file is written anew, and so shrinks, once more than one page in this many is free.
const FREE_SHARE: i64 = 4;

impl Store {
    /// False if a reader keeps old pages in the WAL.
    pub(crate) fn drop_dead_bytes(&self, wait: Duration) -> Result<bool> {
        let count = |name| {
            self.db
                .pragma_query_value(None, name, |row| row.get::<_, i64>(0))
        };
        let has_shrunk = count("freelist_count")? * FREE_SHARE > count("page_count")?;
        let may_have_copies =
            self.upkeep()?.owes_rewrite || rusqlite::version_number() < THOROUGH_SQLITE;
        if has_shrunk || may_have_copies {
            self.db.execute_batch("VACUUM")?;
        }
        self.checkpoint(wait)
    }
}

#[cfg(test)]
mod tests {
    use base::home::Home;
    use foldhash::HashSet;

    use super::*;

    /// The marks, such as `<000042>`, that stand anywhere in the store's files.
    fn marks_on_disk(home: &Home) -> HashSet<i64> {
        let bytes = home
            .store_files()
            .map(|path| std::fs::read(path).unwrap_or_default())
            .concat();
        let marks = bytes
            .windows(8)
            .filter(|mark| mark[0] == b'<' && mark[7] == b'>');
        marks
            .filter_map(|mark| str::from_utf8(&mark[1..7]).ok()?.parse().ok())
            .collect()
    }

    /// Rows are added, replaced and deleted in a table and in an index, so that they move between pages.
    fn churn(store: &Store, random: &mut fastrand::Rng, marks: std::ops::Range<i64>) {
        for mark in marks {
            let key = random.i64(0..6_000);
            let length = if random.u8(..50) == 0 {
                1_500
            } else {
                random.usize(2..60)
            };
            let row = (key, mark, format!("<{mark:06}>").repeat(length));
            let sql = if random.bool() {
                "REPLACE INTO frames (key, at, text) VALUES (?, ?, ?)"
            } else {
                "REPLACE INTO statements (scope, sort, at, id, session, text) VALUES (0, 0, 0, ?, ?, ?)"
            };
            store.run(sql, row).unwrap();
        }
        let rest = random.i64(0..9);
        store
            .run("DELETE FROM frames WHERE key % 9 = ?", [rest])
            .unwrap();
        store
            .run("DELETE FROM statements WHERE id % 9 = ?", [rest])
            .unwrap();
        store.commit().unwrap();
    }

    #[test]
    fn no_removed_row_is_left_also_in_a_store_that_an_earlier_version_wrote() {
        for (seed, is_on_network, is_older) in
            [(1, false, false), (2, true, false), (3, false, true)]
        {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::at(folder.path());
            let (store, _) = Store::write_as(&home, Duration::ZERO, is_on_network).unwrap();
            let mut random = fastrand::Rng::with_seed(seed);
            if is_older {
                store
                    .db
                    .pragma_update(None, "secure_delete", false)
                    .unwrap();
                store
                    .update_upkeep(|upkeep| upkeep.owes_rewrite = true)
                    .unwrap();
            }
            for round in 0..4 {
                churn(&store, &mut random, round * 3_000..(round + 1) * 3_000);
                let sql = "SELECT at FROM frames UNION ALL SELECT session FROM statements";
                let live: HashSet<i64> = store
                    .all(sql, [], |row| Ok(row.get(0)?))
                    .unwrap()
                    .into_iter()
                    .collect();
                assert!(store.drop_dead_bytes(Duration::ZERO).unwrap());
                assert_eq!(marks_on_disk(&home).symmetric_difference(&live).count(), 0);
            }
        }
    }
}
