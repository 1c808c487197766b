//! Inserting and removing frames. Index and session updates gather in memory until the commit.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use capture::errors;
use foldhash::{HashMap, HashSet};
use rusqlite::params;

use super::Writer;
use crate::analysis;
use crate::frame::{Details, Frame};
use crate::language::topic::Topic;
use crate::progress::{Failing, Progress};
use crate::store::key::{FIRST_ACTIVITY, FrameKey, PROJECT_LIMIT, SessionKey};
use crate::store::postings::{Posting, Weight, term_key};
use crate::store::{Project, Session, Stored};

/// Bounds the memory of a batch and the time until readers see it.
const POSTING_LIMIT: usize = 1_500_000;
const FRAME_LIMIT: usize = 50_000;

#[derive(Default)]
pub struct Batch {
    projects: HashMap<String, Project>,
    sessions: HashMap<(i64, String), OpenSession>,
    postings: Vec<(i64, Posting)>,
    signatures: BTreeSet<u32>,
    frames: usize,
    /// The failures that the latest frame ended, with its key.
    pub settled: Vec<(FrameKey, Failing)>,
}

struct OpenSession {
    row: Session,
    next_speech: u32,
    next_activity: u32,
    added_words: i64,
    /// A frame left, or came out of order: its progress must be folded anew.
    disturbed: bool,
}

impl Writer {
    pub(super) fn begin(&mut self) -> Result<()> {
        if self.store.db.is_autocommit() {
            self.store.db.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        self.batch.postings.len() >= POSTING_LIMIT || self.batch.frames >= FRAME_LIMIT
    }

    pub(super) fn batch_frames(&self) -> usize {
        self.batch.frames
    }

    pub(super) fn commit_if_full(&mut self) -> Result<()> {
        if self.is_full() {
            self.commit()
        } else {
            Ok(())
        }
    }

    /// Commits, and syncs the database file to disk unless a reader is in the way.
    pub fn commit(&mut self) -> Result<()> {
        if self.store.db.is_autocommit() {
            return self.queue_events();
        }
        self.flush()?;
        self.store.db.execute_batch("COMMIT")?;
        self.queue_events()?;
        self.store
            .checkpoint(std::time::Duration::from_millis(50))
            .map(drop)
    }

    pub(super) fn roll_back(&mut self) {
        self.batch = Batch::default();
        self.events.clear();
        self.filtered.clear();
        let _ = self.store.db.execute_batch("ROLLBACK");
    }

    /// Returns the frame's key and the failures that it ends.
    pub(super) fn insert(&mut self, frame: &Frame) -> Result<(FrameKey, Vec<Failing>)> {
        let terms = self.analyser.terms(frame);
        let session = self.count_in(frame, 1, terms.len())?;
        let next = if frame.kind.is_speech() {
            &mut session.next_speech
        } else {
            &mut session.next_activity
        };
        let key = session.row.key.frame(*next);
        *next += 1;
        ensure!(
            *next % FIRST_ACTIVITY != 0,
            "session {} is full",
            frame.session
        );
        session.disturbed |= frame.at < session.row.ended;
        let ended = session.row.progress.fold(key.place(), frame);
        include(&mut session.row, frame);

        let details = (frame.details != Details::default())
            .then(|| serde_json::to_string(&frame.details))
            .transpose()?;
        let row = params![
            key.0,
            frame.id.0,
            frame.kind as u8,
            frame.importance as u8,
            frame.at,
            frame.text,
            details
        ];
        self.store
            .run("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
        let (project, session) = (key.session().project(), key.session().number());
        for same in terms.chunk_by(u32::eq) {
            let weight = Weight::new(terms.len() as u32, same.len() as u32);
            self.batch.postings.push((
                term_key(project, same[0]),
                Posting {
                    session,
                    place: key.place(),
                    weight,
                },
            ));
        }
        self.batch.signatures.extend(analysis::signatures(frame));
        self.batch.frames += 1;

        let highlight = "REPLACE INTO highlights VALUES (?, ?, ?, ?, ?, ?, ?)";
        for (id, rule) in analysis::rules(frame) {
            let topic = serde_json::to_string(&Topic::of(rule))?;
            self.store.run(
                highlight,
                params![project, true, frame.at, id.0, key.0, rule, topic],
            )?;
        }
        // Without text, it hides older rules and is not shown itself.
        for (id, clause) in analysis::retractions(frame) {
            self.store.run(
                highlight,
                params![
                    project,
                    true,
                    frame.at,
                    id.0,
                    key.0,
                    "",
                    serde_json::to_string(&Topic::of(&clause))?
                ],
            )?;
        }
        if let Some(decision) = analysis::decision(frame) {
            self.store.run(
                highlight,
                params![project, false, frame.at, frame.id.0, key.0, decision, ""],
            )?;
        }
        Ok((key, ended))
    }

    /// Removes frames and all that was derived from them.
    pub(super) fn remove(&mut self, frames: &[Stored]) -> Result<()> {
        self.begin()?;
        self.flush()?;
        let mut lists = Vec::new();
        for (key, frame) in frames {
            let mut terms = self.analyser.terms(frame);
            self.count_in(frame, -1, terms.len())?.disturbed = true;
            terms.dedup();
            let project = key.session().project();
            lists.extend(
                terms
                    .into_iter()
                    .map(|term| (term_key(project, term), project)),
            );
            self.store
                .run("DELETE FROM frames WHERE key = ?", [key.0])?;
            let sql = "DELETE FROM highlights WHERE project = ? AND is_rule IN (0, 1) AND at = ? AND frame = ?";
            self.store.run(sql, [project, frame.at, key.0])?;
        }
        lists.sort_unstable();
        lists.dedup();
        let gone: HashSet<_> = frames.iter().map(|(key, _)| *key).collect();
        for (list, project) in lists {
            self.store.remove_postings(list, |posting| {
                gone.contains(&SessionKey::new(project, posting.session).frame(posting.place))
            })?;
        }
        self.flush()
    }

    /// Writes out what has gathered, within the open transaction.
    pub(super) fn flush(&mut self) -> Result<()> {
        let Batch {
            projects,
            sessions,
            mut postings,
            signatures,
            ..
        } = std::mem::take(&mut self.batch);
        postings.sort_unstable_by_key(|(key, posting)| (*key, posting.session, posting.place));
        for same in postings.chunk_by(|a, b| a.0 == b.0) {
            self.store.add_postings(
                same[0].0,
                &same.iter().map(|(_, posting)| *posting).collect::<Vec<_>>(),
            )?;
        }
        for session in sessions.into_values() {
            self.save_session(session)?;
        }
        for project in projects.values() {
            self.store.run(
                "UPDATE projects SET frames = ?, words = ? WHERE id = ?",
                (project.frames, project.words, &project.id),
            )?;
            let unused = "DELETE FROM projects WHERE id = ? AND NOT EXISTS (SELECT 1 FROM sessions WHERE project = number)";
            self.store.run(unused, [&project.id])?;
        }
        errors::mark_solved(&self.home, &signatures)
    }

    fn save_session(
        &self,
        OpenSession {
            mut row,
            added_words,
            disturbed,
            ..
        }: OpenSession,
    ) -> Result<()> {
        if disturbed {
            (row.progress, row.started, row.ended) = (Progress::default(), i64::MAX, i64::MIN);
            for (key, frame) in self
                .store
                .timeline(&self.store.project_of(row.key)?, row.key)?
            {
                row.progress.fold(key.place(), &frame);
                include(&mut row, &frame);
            }
        }
        self.store
            .update_extent(row.key, added_words, row.started, row.ended)?;
        if row.started > row.ended {
            return self
                .store
                .run("DELETE FROM sessions WHERE key = ?", [row.key.0])
                .map(drop);
        }
        let values = params![
            row.key.0,
            row.branch,
            row.started,
            row.ended,
            serde_json::to_string(&row.progress)?
        ];
        self.store
            .run("UPDATE sessions SET branch = ?2, started = ?3, ended = ?4, progress = ?5 WHERE key = ?1", values)
            .map(drop)
    }

    /// Counts a frame into (1) or out of (-1) its project and session, creating them as needed.
    fn count_in(&mut self, frame: &Frame, sign: i64, words: usize) -> Result<&mut OpenSession> {
        if !self.batch.projects.contains_key(&frame.project) {
            let project = self
                .store
                .project(&frame.project)?
                .map_or_else(|| self.create_project(&frame.project), Ok)?;
            self.batch.projects.insert(frame.project.clone(), project);
        }
        let project = self
            .batch
            .projects
            .get_mut(&frame.project)
            .context("no project")?;
        project.frames += sign * i64::from(frame.kind.is_searchable());
        project.words += sign * words as i64;
        let name = (project.number, frame.session.clone());
        if !self.batch.sessions.contains_key(&name) {
            let session =
                self.open_session(&self.batch.projects[&frame.project], &frame.session)?;
            self.batch.sessions.insert(name.clone(), session);
        }
        let session = self.batch.sessions.get_mut(&name).context("no session")?;
        session.added_words += sign * words as i64;
        Ok(session)
    }

    fn create_project(&self, id: &str) -> Result<Project> {
        let number = self
            .store
            .value("SELECT max(number) + 1 FROM projects", [])?
            .unwrap_or(0);
        ensure!(
            number < PROJECT_LIMIT,
            "the store holds {PROJECT_LIMIT} projects and can take no more"
        );
        self.store
            .run("INSERT INTO projects VALUES (?, ?, 0, 0)", (id, number))?;
        Ok(Project {
            id: id.to_owned(),
            number,
            frames: 0,
            words: 0,
        })
    }

    fn open_session(&self, project: &Project, id: &str) -> Result<OpenSession> {
        let after = |table: &str, first: i64, last: i64| {
            let sql = format!("SELECT max(key) + 1 FROM {table} WHERE key BETWEEN ? AND ?");
            anyhow::Ok(self.store.value(&sql, [first, last])?.unwrap_or(first))
        };
        let row = match self.store.session_in(project, id)? {
            Some(row) => row,
            None => {
                let keys = SessionKey::all_of(project.number);
                let key = SessionKey(after("sessions", keys.start().0, keys.end().0)?);
                ensure!(
                    keys.contains(&key),
                    "project {} can take no more sessions",
                    project.id
                );
                self.store.run(
                    "INSERT INTO sessions VALUES (?, ?, ?, NULL, 0, 0, '{}', 0)",
                    (key.0, project.number, id),
                )?;
                Session {
                    key,
                    id: id.to_owned(),
                    branch: None,
                    started: i64::MAX,
                    ended: i64::MIN,
                    progress: Progress::default(),
                }
            }
        };
        let next = |first: u32| {
            let key = after(
                "frames",
                row.key.frame(first).0,
                row.key.frame(first + FIRST_ACTIVITY - 1).0,
            )?;
            anyhow::Ok(FrameKey(key).place())
        };
        Ok(OpenSession {
            next_speech: next(0)?,
            next_activity: next(FIRST_ACTIVITY)?,
            row,
            added_words: 0,
            disturbed: false,
        })
    }
}

/// A session spans its frames, and is on the branch of the latest.
fn include(session: &mut Session, frame: &Frame) {
    if frame.at >= session.ended {
        session.branch.clone_from(&frame.details.branch);
    }
    session.started = session.started.min(frame.at);
    session.ended = session.ended.max(frame.at);
}
