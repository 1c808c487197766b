//! Sessions, each with where its work stands.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::{Row, params};

use super::error::DAMAGED;
use super::key::SessionKey;
use super::{ProjectRow, Store};
use crate::work::{Attempt, Owner, Work};

const SESSIONS: &str =
    "SELECT key, id, started, ended, work, rollout, clone, is_open FROM sessions";

#[derive(Clone, Debug)]
pub struct Session {
    pub key: SessionKey,
    pub id: String,
    pub started: i64,
    pub ended: i64,
    pub work: Work,
    /// If it was read from one on this machine.
    pub rollout: Option<PathBuf>,
    /// The repository on this machine in which it ran.
    pub clone: Option<String>,
    /// Its latest turn has not ended: it still runs, or Codex died.
    pub is_open: bool,
}

impl Session {
    pub fn is_unfinished(&self) -> bool {
        self.work.interruption.is_some() || self.is_open && !self.work.is_in_idle_turn
    }

    /// The last check that it left red, unless a `later` session on its branch has settled that.
    pub fn red_check<'a>(&self, later: impl Iterator<Item = &'a Self> + Clone) -> Option<&Attempt> {
        let on_same_branch = later.filter(|later| later.work.branch == self.work.branch);
        let is_settled = |failure: &Attempt| {
            on_same_branch
                .clone()
                .any(|later| later.work.settles(failure))
        };
        self.work.red_checks().find(|failure| !is_settled(failure))
    }
}

/// Of the whole store.
pub struct Totals {
    pub frames: i64,
    pub sessions: i64,
    pub projects: i64,
    pub newest: Option<i64>,
}

impl Store {
    /// A thread that was resumed in another project is a session in each.
    pub fn sessions_named(&self, id: &str) -> Result<Vec<Session>> {
        self.all(&format!("{SESSIONS} WHERE id = ?"), [id], session)
    }

    pub fn session_in(&self, project: &ProjectRow, id: &str) -> Result<Option<Session>> {
        let mut named = self.sessions_named(id)?.into_iter();
        Ok(named.find(|session| session.key.project() == project.number))
    }

    /// Newest first.
    pub fn sessions(&self, project: &ProjectRow, limit: usize) -> Result<Vec<Session>> {
        let keys = SessionKey::all_of(project.number);
        let sql =
            format!("{SESSIONS} WHERE key BETWEEN ? AND ? ORDER BY ended DESC, key DESC LIMIT ?");
        self.all(
            &sql,
            [keys.start().0, keys.end().0, limit.try_into().unwrap_or(-1)],
            session,
        )
    }

    /// The owner's sessions that were last active within a period, newest first. With a `line`,
    /// only those on that branch or worktree.
    pub fn latest_work(
        &self,
        project: &ProjectRow,
        owner: Owner,
        line: Option<&str>,
        period: Range<i64>,
        limit: u32,
    ) -> Result<Vec<Session>> {
        let choice = match line {
            Some(_) => "INDEXED BY sessions_by_line WHERE line = ?1",
            None => "WHERE ?1 IS NULL",
        };
        let sql = format!(
            "{SESSIONS} {choice} AND project = ?2 AND owner = ?3 AND active >= ?4 AND active < ?5 ORDER BY active DESC LIMIT ?6"
        );
        self.all(
            &sql,
            (
                line,
                project.number,
                owner as u8,
                period.start,
                period.end,
                limit,
            ),
            session,
        )
    }

    /// Sessions that began before a time and have not been tidied yet.
    pub(crate) fn untidy_sessions(
        &self,
        project: &ProjectRow,
        before: i64,
        limit: i64,
    ) -> Result<Vec<Session>> {
        let keys = SessionKey::all_of(project.number);
        let sql =
            format!("{SESSIONS} WHERE key BETWEEN ? AND ? AND started < ? AND tidied = 0 LIMIT ?");
        self.all(&sql, [keys.start().0, keys.end().0, before, limit], session)
    }

    pub(crate) fn mark_tidied(&self, session: SessionKey) -> Result<()> {
        self.run("UPDATE sessions SET tidied = 1 WHERE key = ?", [session.0])
    }

    pub(crate) fn create_session(&self, project: &ProjectRow, id: &str) -> Result<Session> {
        let keys = SessionKey::all_of(project.number);
        let next = self.value(
            "SELECT max(key) + 1 FROM sessions WHERE key BETWEEN ? AND ?",
            [keys.start().0, keys.end().0],
        )?;
        let key = next.map_or(*keys.start(), SessionKey);
        ensure!(
            keys.contains(&key),
            "project {} can take no more sessions",
            project.id
        );
        let sql =
            "INSERT INTO sessions VALUES (?, ?, ?, 0, 0, 0, 0, NULL, 0, '{}', NULL, NULL, 0, 0)";
        self.run(sql, (key.0, project.number, id))?;
        Ok(Session {
            key,
            id: id.to_owned(),
            started: i64::MAX,
            ended: i64::MIN,
            work: Work::default(),
            rollout: None,
            clone: None,
            is_open: false,
        })
    }

    /// Saves what is derived of a session. One that has no frames left is deleted.
    pub(crate) fn save_session(&self, session: &Session) -> Result<()> {
        if session.started > session.ended {
            return self.run("DELETE FROM sessions WHERE key = ?", [session.key.0]);
        }
        let work = &session.work;
        let line = work.branch.as_ref().or(work.worktree.as_ref());
        let sql =
            "UPDATE sessions SET started = ?, ended = ?, owner = ?, line = ?, active = ?, work = ?,
            is_embedded = 0 WHERE key = ?";
        self.run(
            sql,
            params![
                session.started,
                session.ended,
                work.owner as u8,
                line,
                work.active,
                serde_json::to_string(work)?,
                session.key.0
            ],
        )
    }

    /// Saves what this machine has seen of a session. What is `None` stays as it was.
    pub(crate) fn note_session(
        &self,
        id: &str,
        rollout: Option<&Path>,
        clone: Option<&str>,
        is_open: Option<bool>,
    ) -> Result<()> {
        let sql = "UPDATE sessions SET rollout = coalesce(?, rollout), clone = coalesce(?, clone), is_open = coalesce(?, is_open) WHERE id = ?";
        self.run(sql, (rollout.and_then(Path::to_str), clone, is_open, id))
    }

    pub fn totals(&self) -> Result<Totals> {
        let count = |table| {
            self.value(&format!("SELECT count(*) FROM {table}"), [])
                .map(Option::unwrap_or_default)
        };
        Ok(Totals {
            frames: count("frames")?,
            sessions: count("sessions")?,
            projects: count("projects")?,
            newest: self.value("SELECT max(ended) FROM sessions", [])?,
        })
    }
}

fn session(row: &Row) -> Result<Session> {
    Ok(Session {
        key: SessionKey(row.get(0)?),
        id: row.get(1)?,
        started: row.get(2)?,
        ended: row.get(3)?,
        work: serde_json::from_str(row.get_ref(4)?.as_str()?).context(DAMAGED)?,
        rollout: row.get::<_, Option<String>>(5)?.map(PathBuf::from),
        clone: row.get(6)?,
        is_open: row.get(7)?,
    })
}
