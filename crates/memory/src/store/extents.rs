//! The size and time span of every session of a project, packed so that ranking reads them all at once.

use anyhow::Result;
use base::time::HOUR;
use rusqlite::params;

use super::Store;
use super::key::SessionKey;

const BYTES: usize = 12;
const SESSIONS_A_ROW: i64 = 256;

#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub words: u32,
    first_hour: u32,
    last_hour: u32,
}

impl Extent {
    pub fn overlaps(self, period: &std::ops::Range<i64>) -> bool {
        i64::from(self.first_hour) * HOUR < period.end
            && period.start < (i64::from(self.last_hour) + 1) * HOUR
    }

    pub fn last_hour(self) -> u32 {
        self.last_hour
    }

    fn decode(bytes: &[u8; BYTES]) -> Self {
        let field = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            words: field(0),
            first_hour: field(1),
            last_hour: field(2),
        }
    }
}

impl Store {
    /// By session number.
    pub fn extents(&self, project: i64) -> Result<Vec<Extent>> {
        let keys = SessionKey::all_of(project);
        let mut extents = Vec::new();
        let sql = "SELECT key, list FROM extents WHERE key BETWEEN ? AND ?";
        self.all(sql, [keys.start().0, keys.end().0], |row| {
            extents.resize(SessionKey(row.get(0)?).number() as usize, Extent::default());
            extents.extend(
                row.get_ref(1)?
                    .as_blob()?
                    .as_chunks()
                    .0
                    .iter()
                    .map(Extent::decode),
            );
            Ok(())
        })?;
        Ok(extents)
    }

    pub(crate) fn clear_extents(&self, project: i64) -> Result<()> {
        let keys = SessionKey::all_of(project);
        self.run(
            "DELETE FROM extents WHERE key BETWEEN ? AND ?",
            [keys.start().0, keys.end().0],
        )
    }

    pub(crate) fn update_extent(
        &self,
        session: SessionKey,
        added_words: i64,
        started: i64,
        ended: i64,
    ) -> Result<()> {
        let (index, row) = (
            (session.0 % SESSIONS_A_ROW) as usize,
            session.0 - session.0 % SESSIONS_A_ROW,
        );
        let mut list: Vec<u8> = self
            .value("SELECT list FROM extents WHERE key = ?", [row])?
            .unwrap_or_default();
        list.resize(list.len().max((index + 1) * BYTES), 0);
        let slot = &mut list.as_chunks_mut().0[index];
        let fields = [
            i64::from(Extent::decode(slot).words) + added_words,
            started / HOUR,
            ended / HOUR,
        ];
        slot.copy_from_slice(
            fields
                .map(|field| (field.clamp(0, u32::MAX.into()) as u32).to_le_bytes())
                .as_flattened(),
        );
        self.run("REPLACE INTO extents VALUES (?, ?)", params![row, list])
    }
}
