//! Queries for projects, sessions, frames and highlights.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::{OptionalExtension, Params, Row};

use super::key::{FIRST_ACTIVITY, FrameKey, SessionKey};
use super::{DAMAGED, Store};
use crate::frame::Source;
use crate::frame::{Frame, Id, Importance, Kind};
use crate::progress::Progress;

#[derive(Clone, Debug)]
pub struct Project {
    pub id: String,
    pub number: i64,
    /// Searchable frames, and their words in all.
    pub frames: i64,
    pub words: i64,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub key: SessionKey,
    pub id: String,
    pub branch: Option<String>,
    pub started: i64,
    pub ended: i64,
    pub progress: Progress,
}

/// A frame and where it is kept.
pub type Stored = (FrameKey, Frame);

/// A rule or a decision: one sentence of a frame.
#[derive(Clone, Debug)]
pub struct Highlight {
    pub id: Id,
    pub frame: FrameKey,
    pub at: i64,
    pub text: String,
    pub topic: String,
}

/// A place in the order in which frames came in.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Cursor {
    pub serial: i64,
    pub id: Id,
}

const SESSION: &str = "SELECT key, id, branch, started, ended, progress FROM sessions";
const FRAME: &str = "SELECT key, id, kind, importance, at, text, details FROM frames";

impl Store {
    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db
            .prepare_cached(sql)?
            .query_and_then(params, read)?
            .collect()
    }

    pub(crate) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_row(params, |row| row.get::<_, Option<T>>(0))
            .optional()?
            .flatten())
    }

    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    pub fn project(&self, id: &str) -> Result<Option<Project>> {
        Ok(self
            .all(
                "SELECT id, number, frames, words FROM projects WHERE id = ?",
                [id],
                project,
            )?
            .pop())
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.all(
            "SELECT id, number, frames, words FROM projects",
            [],
            project,
        )
    }

    pub fn project_of(&self, session: SessionKey) -> Result<Project> {
        let sql = "SELECT id, number, frames, words FROM projects WHERE number = ?";
        self.all(sql, [session.project()], project)?
            .pop()
            .context(DAMAGED)
    }

    pub fn session(&self, key: SessionKey) -> Result<Session> {
        self.all(&format!("{SESSION} WHERE key = ?"), [key.0], session)?
            .pop()
            .context(DAMAGED)
    }

    /// A thread that was resumed in another project is a session in each.
    pub fn sessions_named(&self, id: &str) -> Result<Vec<Session>> {
        self.all(&format!("{SESSION} WHERE id = ?"), [id], session)
    }

    pub fn session_in(&self, project: &Project, id: &str) -> Result<Option<Session>> {
        Ok(self
            .sessions_named(id)?
            .into_iter()
            .find(|session| session.key.project() == project.number))
    }

    /// Newest first.
    pub fn sessions(&self, project: &Project, limit: usize) -> Result<Vec<Session>> {
        let keys = SessionKey::all_of(project.number);
        let sql =
            format!("{SESSION} WHERE key BETWEEN ? AND ? ORDER BY ended DESC, key DESC LIMIT ?");
        self.all(
            &sql,
            [keys.start().0, keys.end().0, limit.try_into().unwrap_or(-1)],
            session,
        )
    }

    /// The latest sessions on a branch in which something was asked for or done, newest first.
    pub fn sessions_on(&self, project: &Project, branch: Option<&str>) -> Result<Vec<Session>> {
        let busy = r#"instr(progress, '"goals"') OR instr(progress, '"edits"') OR instr(progress, '"failing"') OR instr(progress, '"passed"')"#;
        let sql = format!(
            "{SESSION} WHERE project = ? AND branch IS ? AND ({busy}) ORDER BY ended DESC LIMIT 8"
        );
        self.all(&sql, (project.number, branch), session)
    }

    pub fn frame(&self, project: &Project, key: FrameKey) -> Result<Option<Frame>> {
        Ok(self
            .frames(project, key..=key)?
            .pop()
            .map(|(_, frame)| frame))
    }

    pub fn frame_at(
        &self,
        project: &Project,
        session: &Session,
        place: Option<u32>,
    ) -> Result<Option<Frame>> {
        place.map_or(Ok(None), |place| {
            self.frame(project, session.key.frame(place))
        })
    }

    pub fn frames(&self, project: &Project, keys: RangeInclusive<FrameKey>) -> Result<Vec<Stored>> {
        let mut frames = Vec::new();
        self.each_frame(project, keys, |stored| {
            frames.push(stored);
            Ok(())
        })?;
        Ok(frames)
    }

    /// A session's frames in the order in which they happened.
    pub fn timeline(&self, project: &Project, session: SessionKey) -> Result<Vec<Stored>> {
        let mut frames = self.frames(project, session.frames())?;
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
        project: &Project,
        keys: RangeInclusive<FrameKey>,
        mut visit: impl FnMut(Stored) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self
            .db
            .prepare_cached(&format!("{FRAME} WHERE key BETWEEN ? AND ?"))?;
        let mut rows = statement.query([keys.start().0, keys.end().0])?;
        let mut session = (SessionKey(-1), String::new());
        while let Some(row) = rows.next()? {
            let key = FrameKey(row.get(0)?);
            if session.0 != key.session() {
                session = (
                    key.session(),
                    self.value("SELECT id FROM sessions WHERE key = ?", [key.session().0])?
                        .context(DAMAGED)?,
                );
            }
            visit((key, frame_from_row(row, &project.id, &session.1)?))?;
        }
        Ok(())
    }

    /// Whether the session edited a file whose path contains `part`.
    pub fn session_changed(&self, session: SessionKey, part: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM frames WHERE key BETWEEN ? AND ? AND kind = ? AND instr(text, ?)";
        let params = (
            session.frame(FIRST_ACTIVITY).0,
            session.frames().end().0,
            Kind::Edit as u8,
            part,
        );
        Ok(self.value::<i64>(sql, params)?.is_some())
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
        let mut frames = Vec::new();
        if let Ok(id) = id.parse()
            && let Some(key) = self.key_of(id)?.or(self.rule(id)?.map(|rule| rule.frame))
        {
            frames.extend(self.frame(&self.project_of(key.session())?, key)?);
        }
        for session in self.sessions_named(id)? {
            frames.extend(
                self.timeline(&self.project_of(session.key)?, session.key)?
                    .into_iter()
                    .map(|(_, frame)| frame),
            );
        }
        Ok(frames)
    }

    pub fn count(&self, project: &Project) -> Result<i64> {
        let keys = FrameKey::all_of(project.number);
        Ok(self
            .value(
                "SELECT count(*) FROM frames WHERE key BETWEEN ? AND ?",
                [keys.start().0, keys.end().0],
            )?
            .unwrap_or(0))
    }

    /// Frames, sessions and projects in the whole store, and the time of the newest frame.
    pub fn totals(&self) -> Result<([i64; 3], Option<i64>)> {
        let count = |table| {
            Ok::<_, anyhow::Error>(
                self.value(&format!("SELECT count(*) FROM {table}"), [])?
                    .unwrap_or(0),
            )
        };
        Ok((
            [count("frames")?, count("sessions")?, count("projects")?],
            self.value("SELECT max(ended) FROM sessions", [])?,
        ))
    }

    /// A project's rules or decisions, newest first, until `visit` has had enough.
    pub fn each_highlight(
        &self,
        project: &Project,
        rules: bool,
        mut visit: impl FnMut(Highlight) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let sql = "SELECT id, frame, at, text, topic FROM highlights WHERE project = ? AND is_rule = ? ORDER BY at DESC";
        let mut statement = self.db.prepare_cached(sql)?;
        for highlight in statement.query_and_then((project.number, rules), highlight)? {
            if visit(highlight?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn rule(&self, id: Id) -> Result<Option<Highlight>> {
        Ok(self
            .all(
                "SELECT id, frame, at, text, topic FROM highlights WHERE id = ? AND is_rule",
                [id.0],
                highlight,
            )?
            .pop())
    }

    /// The project's rollouts that have grown in an open turn since they were last read.
    pub fn grown_rollouts(&self, project: &str) -> Result<Vec<PathBuf>> {
        let watched = self.all(
            "SELECT path, length FROM watched WHERE project = ?",
            [project],
            |row| {
                Ok((
                    PathBuf::from(row.get::<_, String>(0)?),
                    row.get::<_, i64>(1)?,
                ))
            },
        )?;
        let grown = |(path, length): &(PathBuf, i64)| {
            path.metadata()
                .is_ok_and(|file| file.len() as i64 != *length)
        };
        Ok(watched
            .into_iter()
            .filter(grown)
            .map(|(path, _)| path)
            .collect())
    }

    /// Sessions that a repository had before it got its remote, and that are not yet filed under it.
    pub fn adoptable(&self, project: &capture::project::Project) -> Result<Vec<Session>> {
        let local = if project.id == project.local {
            None
        } else {
            self.project(&project.local)?
        };
        let Some(local) = local else {
            return Ok(Vec::new());
        };
        self.all(
            &format!("{SESSION} WHERE project = ? AND ended >= ?"),
            [local.number, project.here_since()],
            session,
        )
    }

    /// What came in after the cursor, and how.
    pub fn arrivals(&self, after: &Cursor, limit: u32) -> Result<Vec<(Cursor, Source)>> {
        self.all(
            "SELECT serial, id, source FROM arrivals WHERE serial > ? LIMIT ?",
            (after.serial, limit),
            |row| {
                let source = Source::ALL
                    .get(usize::from(row.get::<_, u8>(2)?))
                    .context(DAMAGED)?;
                Ok((cursor(row)?, *source))
            },
        )
    }

    pub fn last_arrival(&self) -> Result<Cursor> {
        Ok(self
            .all(
                "SELECT serial, id FROM arrivals ORDER BY serial DESC LIMIT 1",
                [],
                cursor,
            )?
            .pop()
            .unwrap_or_default())
    }

    /// False if the cursor is of a store that has since been repaired or replaced.
    pub fn knows(&self, cursor: &Cursor) -> Result<bool> {
        Ok(cursor.serial == 0
            || self.value("SELECT id FROM arrivals WHERE serial = ?", [cursor.serial])?
                == Some(cursor.id.0))
    }
}

fn cursor(row: &Row) -> Result<Cursor> {
    Ok(Cursor {
        serial: row.get(0)?,
        id: Id(row.get(1)?),
    })
}

fn project(row: &Row) -> Result<Project> {
    Ok(Project {
        id: row.get(0)?,
        number: row.get(1)?,
        frames: row.get(2)?,
        words: row.get(3)?,
    })
}

fn session(row: &Row) -> Result<Session> {
    let progress = serde_json::from_str(row.get_ref(5)?.as_str()?).context(DAMAGED)?;
    Ok(Session {
        key: SessionKey(row.get(0)?),
        id: row.get(1)?,
        branch: row.get(2)?,
        started: row.get(3)?,
        ended: row.get(4)?,
        progress,
    })
}

fn highlight(row: &Row) -> Result<Highlight> {
    Ok(Highlight {
        id: Id(row.get(0)?),
        frame: FrameKey(row.get(1)?),
        at: row.get(2)?,
        text: row.get(3)?,
        topic: row.get(4)?,
    })
}

/// From a whole row of `frames`.
pub fn frame_from_row(row: &Row, project: &str, session: &str) -> Result<Frame> {
    let details = row
        .get_ref(6)?
        .as_str_or_null()?
        .map(serde_json::from_str)
        .transpose()
        .context(DAMAGED)?;
    Ok(Frame {
        id: Id(row.get(1)?),
        project: project.to_owned(),
        session: session.to_owned(),
        kind: *Kind::ALL
            .get(usize::from(row.get::<_, u8>(2)?))
            .context(DAMAGED)?,
        importance: *Importance::ALL
            .get(usize::from(row.get::<_, u8>(3)?))
            .context(DAMAGED)?,
        at: row.get(4)?,
        text: row.get(5).context(DAMAGED)?,
        details: details.unwrap_or_default(),
    })
}
