//! Finds the whole id from its start.

use anyhow::{Result, bail, ensure};

use super::Store;
use super::key::{FrameKey, SessionKey};
use crate::frame::{GLOBAL, Id};
use crate::rule::{Sort, scope};

/// A shorter start is too easily another id's by a slip.
const SHORTEST_START: usize = 4;
const SLIPS_FOR_A_HIT: i64 = 1_000;
const MATCHES_NAMED: usize = 5;

/// What an id may stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Frame,
    /// A rule or a note.
    Statement,
    Session,
}

impl Store {
    /// The one id that starts with `given`, or `given` itself if none does. With `only_in`, the
    /// ids of other projects do not count.
    pub fn whole_id(&self, given: &str, kinds: &[Named], only_in: Option<&str>) -> Result<String> {
        let given = given.trim();
        let start = given.to_ascii_lowercase();
        let is_seen = |scope_of_id: Id| {
            only_in.is_none_or(|own| [own, GLOBAL].map(scope).contains(&scope_of_id))
        };
        let mut ids = Vec::new();
        for kind in kinds {
            let found = match kind {
                Named::Session if !self.sessions_named(given)?.is_empty() => {
                    return Ok(given.to_owned());
                }
                _ if start.len() < SHORTEST_START => Vec::new(),
                Named::Session => self.sessions_starting(&start)?,
                Named::Frame => self.frames_starting(&start)?,
                Named::Statement => self.statements_starting(&start)?,
            };
            ids.extend(
                found
                    .into_iter()
                    .filter(|(_, scope)| is_seen(*scope))
                    .map(|(id, _)| id),
            );
        }
        ensure!(
            start.len() >= SHORTEST_START,
            "give at least {SHORTEST_START} characters of the id"
        );
        ids.sort_unstable();
        ids.dedup();
        match &ids[..] {
            [] => Ok(given.to_owned()),
            [id] => Ok(id.clone()),
            _ => bail!(
                "{} ids start with {given}, such as {}; give more of it",
                ids.len(),
                ids[..ids.len().min(MATCHES_NAMED)].join(", ")
            ),
        }
    }

    /// For a deletion that nobody confirms: a start must be so long that a slip in it hits no frame.
    pub fn check_start_is_sure(&self, given: &str) -> Result<()> {
        let frames: i64 = self.projects()?.iter().map(|project| project.frames).sum();
        let digits = (frames * SLIPS_FOR_A_HIT).max(1).ilog(16) as usize + 1;
        let needed = digits.max(SHORTEST_START);
        ensure!(
            given.trim().len() >= needed,
            "to forget without being asked, give at least {needed} characters of the id"
        );
        Ok(())
    }

    /// Like the next two, this gives each id with the scope of its project.
    fn sessions_starting(&self, start: &str) -> Result<Vec<(String, Id)>> {
        let sql = "SELECT id, key FROM sessions WHERE id BETWEEN ?1 AND ?1 || char(0x10ffff)";
        self.all(sql, [start], |row| {
            Ok((
                row.get(0)?,
                scope(&self.project_of(SessionKey(row.get(1)?))?.id),
            ))
        })
    }

    fn frames_starting(&self, start: &str) -> Result<Vec<(String, Id)>> {
        let Some(bounds) = bounds(start) else {
            return Ok(Vec::new());
        };
        self.all(
            "SELECT id, key FROM frames WHERE id BETWEEN ? AND ?",
            bounds,
            |row| {
                let project = self.project_of(FrameKey(row.get(1)?).session())?;
                Ok((Id(row.get(0)?).to_string(), scope(&project.id)))
            },
        )
    }

    fn statements_starting(&self, start: &str) -> Result<Vec<(String, Id)>> {
        let Some([first, last]) = bounds(start) else {
            return Ok(Vec::new());
        };
        let sql = "SELECT id, scope FROM statements WHERE id BETWEEN ? AND ? AND sort <= ?";
        self.all(sql, (first, last, Sort::Note as u8), |row| {
            Ok((Id(row.get(0)?).to_string(), Id(row.get(1)?)))
        })
    }
}

/// The least and the greatest id with this start. They share their first bit, and so their sign.
fn bounds(start: &str) -> Option<[i64; 2]> {
    let first: Id = format!("{start:0<16}").parse().ok()?;
    let last: Id = format!("{start:f<16}").parse().ok()?;
    Some([first.0, last.0])
}
