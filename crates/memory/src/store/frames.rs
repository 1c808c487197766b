//! The frames themselves.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use rusqlite::{Row, params};

use super::error::DAMAGED;
use super::key::{FIRST_ACTIVITY, FrameKey, SessionKey};
use super::{ProjectRow, Session, Store};
use crate::frame::{Details, Frame, Id, Importance, Kind};

/// Where a frame keeps the number that a newer version stored as its kind.
const NEWER_NUMBER: &str = "newer_kind_number";

/// A frame and where it is kept.
pub type Stored = (FrameKey, Frame);

impl Store {
    pub fn frame(&self, project: &ProjectRow, key: FrameKey) -> Result<Option<Frame>> {
        Ok(self
            .frames(project, key..=key)?
            .pop()
            .map(|(_, frame)| frame))
    }

    pub fn frame_at(
        &self,
        project: &ProjectRow,
        session: &Session,
        place: Option<u32>,
    ) -> Result<Option<Frame>> {
        let Some(place) = place else { return Ok(None) };
        let sql = "SELECT * FROM frames WHERE key = ?";
        Ok(self
            .all(sql, [session.key.frame(place).0], |row| {
                self.masked(row, &project.id, &session.id)
            })?
            .pop())
    }

    pub fn frames(
        &self,
        project: &ProjectRow,
        keys: RangeInclusive<FrameKey>,
    ) -> Result<Vec<Stored>> {
        let mut frames = Vec::new();
        self.each_frame(project, keys, |stored| frames.push(stored))?;
        Ok(frames)
    }

    /// The frame in the lowest place of a session.
    pub(crate) fn first_frame(
        &self,
        project: &ProjectRow,
        session: SessionKey,
    ) -> Result<Option<Frame>> {
        let keys = session.frames();
        let first = self.value(
            "SELECT min(key) FROM frames WHERE key BETWEEN ? AND ?",
            [keys.start().0, keys.end().0],
        )?;
        first.map_or(Ok(None), |key| self.frame(project, FrameKey(key)))
    }

    /// A session's frames in the order in which they happened.
    pub fn timeline(&self, project: &ProjectRow, session: SessionKey) -> Result<Vec<Stored>> {
        let mut frames = self.frames(project, session.frames())?;
        // Within one millisecond a prompt comes first, and a reply last.
        frames.sort_by_key(|(key, frame)| {
            (
                frame.at,
                frame.kind != Kind::Prompt,
                frame.kind == Kind::Reply,
                *key,
            )
        });
        Ok(frames)
    }

    pub fn each_frame(
        &self,
        project: &ProjectRow,
        keys: RangeInclusive<FrameKey>,
        mut visit: impl FnMut(Stored),
    ) -> Result<()> {
        let mut statement = self
            .db
            .prepare_cached("SELECT * FROM frames WHERE key BETWEEN ? AND ?")?;
        let mut rows = statement.query([keys.start().0, keys.end().0])?;
        let mut session = (SessionKey(-1), String::new());
        while let Some(row) = rows.next()? {
            let key = FrameKey(row.get(0)?);
            if session.0 != key.session() {
                let id = self.value("SELECT id FROM sessions WHERE key = ?", [key.session().0])?;
                session = (key.session(), id.context(DAMAGED)?);
            }
            visit((key, self.masked(row, &project.id, &session.1)?));
        }
        Ok(())
    }

    /// The files that a session changed, latest first, with repeats.
    pub fn changed_files(&self, session: SessionKey) -> Result<Vec<String>> {
        let sql =
            "SELECT text FROM frames WHERE key BETWEEN ? AND ? AND kind = ? ORDER BY key DESC";
        let keys = session.activity();
        self.files_in(sql, (keys.start().0, keys.end().0, Kind::Edit as u8))
    }

    /// The files that were changed in the turn of a frame.
    pub fn files_of_turn(&self, session: SessionKey, frame: &Frame) -> Result<Vec<String>> {
        let sql = "SELECT text FROM frames
            WHERE key BETWEEN ? AND ? AND kind = ? AND details ->> 'turn' = ?";
        let keys = session.activity();
        let values = (
            keys.start().0,
            keys.end().0,
            Kind::Edit as u8,
            &frame.details.turn,
        );
        self.files_in(sql, values)
    }

    /// The files of the edits that a query selects.
    fn files_in(&self, sql: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
        let edits = self.all(sql, values, |row| Ok(row.get::<_, String>(0)?))?;
        Ok(edits
            .iter()
            .flat_map(|files| files.lines())
            .map(str::to_owned)
            .collect())
    }

    /// Whether the turn of a frame ended in an interruption.
    pub fn was_interrupted(&self, session: SessionKey, frame: &Frame) -> Result<bool> {
        let sql = "SELECT 1 FROM frames WHERE key BETWEEN ? AND ? AND kind = ? AND details ->> 'turn' = ?";
        let keys = session.activity();
        let found = self.value::<i64>(
            sql,
            (
                keys.start().0,
                keys.end().0,
                Kind::Interruption as u8,
                &frame.details.turn,
            ),
        )?;
        Ok(found.is_some())
    }

    pub fn was_on_branch(&self, session: SessionKey, branch: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM frames WHERE key BETWEEN ? AND ? AND details ->> 'branch' = ?";
        let keys = session.frames();
        Ok(self
            .value::<i64>(sql, (keys.start().0, keys.end().0, branch))?
            .is_some())
    }

    pub fn key_of(&self, id: Id) -> Result<Option<FrameKey>> {
        Ok(self
            .value("SELECT key FROM frames WHERE id = ?", [id.0])?
            .map(FrameKey))
    }

    pub fn find(&self, id: Id) -> Result<Option<Stored>> {
        let Some(key) = self.key_of(id)? else {
            return Ok(None);
        };
        Ok(self
            .frames(&self.project_of(key.session())?, key..=key)?
            .pop())
    }

    /// What an id names: a frame, the frame that states a rule, or a session's frames.
    pub fn resolve(&self, id: &str) -> Result<Vec<Frame>> {
        let mut found = Vec::new();
        if let Ok(id) = id.parse() {
            let frame = self
                .statement(id)?
                .map_or(id, |statement| statement.about.frame);
            found.extend(self.find(frame)?);
        }
        for session in self.sessions_named(id)? {
            found.extend(self.timeline(&self.project_of(session.key)?, session.key)?);
        }
        Ok(found.into_iter().map(|(_, frame)| frame).collect())
    }

    pub fn count(&self, project: &ProjectRow) -> Result<i64> {
        let keys = FrameKey::all_of(project.number);
        let count = self.value(
            "SELECT count(*) FROM frames WHERE key BETWEEN ? AND ?",
            [keys.start().0, keys.end().0],
        )?;
        Ok(count.unwrap_or(0))
    }

    /// The bytes of a project's text.
    pub fn text_bytes(&self, project: &ProjectRow) -> Result<i64> {
        let keys = FrameKey::all_of(project.number);
        let sql = "SELECT sum(octet_length(text)) FROM frames WHERE key BETWEEN ? AND ?";
        Ok(self
            .value(sql, [keys.start().0, keys.end().0])?
            .unwrap_or(0))
    }

    /// The first free places of a session for speech and for activity.
    pub(crate) fn next_places(&self, session: SessionKey) -> Result<[u32; 2]> {
        let next = |keys: RangeInclusive<FrameKey>| {
            let sql = "SELECT max(key) + 1 FROM frames WHERE key BETWEEN ? AND ?";
            let next = self.value(sql, [keys.start().0, keys.end().0])?;
            anyhow::Ok(next.map_or(*keys.start(), FrameKey).place())
        };
        Ok([
            next(session.speech())?,
            next(session.activity())?.max(FIRST_ACTIVITY),
        ])
    }

    /// Stores a frame under its key, in place of any that is there.
    pub(crate) fn put_frame(&self, key: FrameKey, frame: &Frame) -> Result<()> {
        let has_details = frame.details != Details::default();
        let details = has_details
            .then(|| serde_json::to_string(&frame.details))
            .transpose()?;
        let newer_number = frame
            .details
            .unknown
            .get(NEWER_NUMBER)
            .and_then(|number| number.as_i64());
        let kind = newer_number.unwrap_or(frame.kind as i64);
        let row = params![
            key.0,
            frame.id.0,
            kind,
            frame.importance as u8,
            frame.at,
            frame.text,
            details
        ];
        self.run("REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    }

    pub(crate) fn delete_frame(&self, key: FrameKey) -> Result<()> {
        self.run("DELETE FROM frames WHERE key = ?", [key.0])
    }

    fn masked(&self, row: &Row, project: &str, session: &str) -> Result<Frame> {
        let mut frame = from_row(row, project, session)?;
        frame.edit_text(|text| self.masks.mask(text));
        Ok(frame)
    }
}

/// From a whole row of `frames`.
pub(super) fn from_row(row: &Row, project: &str, session: &str) -> Result<Frame> {
    let details = row.get_ref(6)?.as_str_or_null()?.map(serde_json::from_str);
    let mut details: Details = details.transpose().context(DAMAGED)?.unwrap_or_default();
    let number: u8 = row.get(2)?;
    let kind = Kind::ALL
        .get(usize::from(number))
        .copied()
        .unwrap_or(Kind::Unknown);
    if number != kind as u8 {
        details.unknown.insert(NEWER_NUMBER.into(), number.into());
    }
    Ok(Frame {
        id: Id(row.get(1)?),
        project: project.to_owned(),
        session: session.to_owned(),
        kind,
        importance: *Importance::ALL
            .get(usize::from(row.get::<_, u8>(3)?))
            .context(DAMAGED)?,
        at: row.get(4)?,
        text: row.get(5).context(DAMAGED)?,
        details,
    })
}
