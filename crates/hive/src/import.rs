//! Brings a `.mind` store in.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use base::text;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use memory::frame::{Frame, Id, Kind};
use memory::ingest::foreign::Intake;
use memory::writer::Writer;
use rusqlite::{Connection, OpenFlags};

use crate::tag::Tag;

/// The session of what names none.
pub(crate) const SESSION: &str = "hive-mind";

pub fn is_store(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("mind"))
}

/// Its times are UTC, with or without saying so.
pub(crate) fn parse_time(time: &str) -> Option<i64> {
    let unzoned = || {
        Offset::UTC
            .to_timestamp(time.parse::<DateTime>().ok()?)
            .ok()
    };
    time.parse::<jiff::Timestamp>()
        .ok()
        .or_else(unzoned)
        .map(jiff::Timestamp::as_millisecond)
}

/// Files its frames under `project` unless they name their own. Returns how many were new.
pub fn run(writer: &mut Writer, path: &Path, project: &str) -> Result<usize> {
    // SQLite's error would read as damage to our own store.
    let unreadable = |error: rusqlite::Error| {
        anyhow::anyhow!("{} is not a hive-mind store: {error}", path.display())
    };
    let db =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(unreadable)?;
    let sql = "SELECT id, content, importance, created_at FROM memory_frames WHERE importance IS NOT 'deprecated' ORDER BY id";
    let mut statement = db.prepare(sql).map_err(unreadable)?;
    let rows = statement
        .query_map([], |row| {
            <(rusqlite::types::Value, String, String, String)>::try_from(row)
        })
        .map_err(unreadable)?;
    let (mut added, mut known) = (0, HashMap::<String, HashSet<u32>>::new());
    let mut intake = Intake::default();
    for row in rows {
        let (id, content, importance, created_at) = row.map_err(unreadable)?;
        let at = parse_time(&created_at)
            .with_context(|| format!("frame {id:?} of {} has no valid time", path.display()))?;
        let (tag, body) = Tag::split(&content);
        let kind = tag.as_ref().map_or(Kind::Note, Tag::kind);
        let Tag {
            session,
            project: named,
            ..
        } = tag.unwrap_or_default();
        let (session, project) = (
            session.as_deref().unwrap_or(SESSION),
            named.as_deref().unwrap_or(project),
        );
        // What we forwarded ourselves comes back as a summary of a frame that we have.
        if !known.contains_key(session) {
            writer.commit()?;
            let frames = writer.store.resolve(session)?;
            let frames: Vec<_> = frames
                .into_iter()
                .filter(|frame| frame.project == project || session != SESSION)
                .collect();
            known.insert(
                session.to_owned(),
                frames
                    .iter()
                    .flat_map(|frame| [text::hash(&frame.text), text::hash(&frame.summary())])
                    .collect(),
            );
        }
        let turn = format!("{project} {at}");
        let id = Id::in_turn(session, &turn, &format!("row {id:?}"));
        let mut frame = Frame::new(id, project, session, kind, at, body.to_owned());
        frame.details.turn = Some(turn);
        frame.importance = serde_json::from_value(importance.into()).unwrap_or(frame.importance);
        if !known[session].contains(&text::hash(&writer.gate.clean(body))) {
            added += usize::from(intake.add_unnamed(writer, frame)?);
        }
    }
    Ok(added)
}
