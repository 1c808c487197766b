//! Puts frames into the store and takes them out, and keeps what is derived in step. Changes to
//! the index and to sessions gather here until the commit.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};

use super::index::Index;
use super::{VERSION, fixes, standing, statements, work};
use crate::frame::{Frame, GLOBAL, Id, Kind};
use crate::language::memory_lines;
use crate::rule::scope;
use crate::store::key::{FIRST_ACTIVITY, FrameKey, SessionKey};
use crate::store::{ProjectRow, Session, Store, Stored};
use crate::tombstones::Tombstones;
use crate::work::Work;

/// Bounds the memory of a batch and the time until readers see it.
const POSTING_LIMIT: usize = 1_500_000;
const FRAME_LIMIT: usize = 50_000;

#[derive(Default)]
pub struct Batch {
    index: Index,
    projects: HashMap<String, ProjectRow>,
    sessions: HashMap<(i64, String), OpenSession>,
    /// The scopes whose rules or notes have changed.
    unsettled: HashSet<Id>,
    /// The errors that have gained a fix.
    solved: BTreeSet<u32>,
    /// The sessions that have lost vectors.
    unsketched: HashSet<SessionKey>,
    frames: usize,
}

struct OpenSession {
    row: Session,
    /// For speech and for activity.
    next_places: [u32; 2],
    added_words: i64,
    /// A frame left, changed or came out of order, so all is derived from its frames anew.
    is_disturbed: bool,
}

impl Batch {
    pub fn frames(&self) -> usize {
        self.frames
    }

    pub fn is_full(&self) -> bool {
        self.index.waiting() >= POSTING_LIMIT || self.frames >= FRAME_LIMIT
    }

    pub fn insert(&mut self, store: &Store, forgotten: &Tombstones, frame: &Frame) -> Result<()> {
        let key = self.put(store, frame)?;
        let session = self.session_of(store, frame)?;
        session.is_disturbed |= frame.at < session.row.ended;
        if !session.is_disturbed
            && let Some(fix) = self
                .derive(store, key, frame)?
                .filter(|fix| !forgotten.cover(fix))
        {
            self.put(store, &fix)?;
        }
        Ok(())
    }

    pub fn remove(&mut self, store: &Store, (key, frame): &Stored) -> Result<()> {
        let words = self.index.remove(*key, frame);
        self.count(store, frame, words, -1)?.is_disturbed = true;
        self.drop_vectors(store, *key)?;
        store.delete_frame(*key)
    }

    fn drop_vectors(&mut self, store: &Store, key: FrameKey) -> Result<()> {
        if store.delete_vectors(key)? {
            self.unsketched.insert(key.session());
        }
        Ok(())
    }

    /// Stores a new form of a frame in its old place.
    pub fn replace(&mut self, store: &Store, (key, old): &Stored, new: &Frame) -> Result<()> {
        if old.text != new.text {
            let words = self.index.remove(*key, old);
            self.count(store, old, words, -1)?;
            self.index_frame(store, *key, new)?;
            self.drop_vectors(store, *key)?;
        }
        self.session_of(store, new)?.is_disturbed = true;
        store.put_frame(*key, new)
    }

    /// Drops a project's index and vectors. Each of its frames must then be handed to [`Batch::reindex`].
    pub fn clear(&mut self, store: &Store, project: &ProjectRow) -> Result<()> {
        store.clear_postings(project.number)?;
        store.clear_extents(project.number)?;
        store.clear_vectors(SessionKey::all_of(project.number))?;
        let cleared = ProjectRow {
            frames: 0,
            words: 0,
            derived: VERSION,
            ..project.clone()
        };
        self.projects.insert(project.id.clone(), cleared);
        Ok(())
    }

    pub fn reindex(&mut self, store: &Store, key: FrameKey, frame: &Frame) -> Result<()> {
        self.index_frame(store, key, frame)?.is_disturbed = true;
        Ok(())
    }

    /// Stores only the rules of a frame, for a store whose other derived data will take a while.
    pub fn state_rules(&mut self, store: &Store, key: FrameKey, frame: &Frame) -> Result<()> {
        for statement in statements::of_frame(frame) {
            store.put_statement(key.session(), &statement)?;
            self.unsettled.insert(statement.scope);
        }
        Ok(())
    }

    /// Writes out what has gathered, and returns the errors that have gained a fix.
    pub fn flush(&mut self, store: &Store, forgotten: &Tombstones) -> Result<BTreeSet<u32>> {
        self.derive_disturbed(store, forgotten)?;
        self.index.flush(store)?;
        for (_, session) in self.sessions.drain() {
            let row = &session.row;
            store.update_extent(row.key, session.added_words, row.started, row.ended)?;
            store.save_session(row)?;
        }
        for session in self.unsketched.drain() {
            store.update_sketches(session)?;
        }
        for (_, project) in self.projects.drain() {
            store.save_project(&project)?;
        }
        for scope in self.unsettled.drain() {
            standing::settle(store, scope)?;
        }
        self.frames = 0;
        Ok(std::mem::take(&mut self.solved))
    }

    /// Stores a frame in the next free place of its session.
    fn put(&mut self, store: &Store, frame: &Frame) -> Result<FrameKey> {
        let session = self.session_of(store, frame)?;
        let next = &mut session.next_places[usize::from(!frame.kind.is_speech())];
        let key = session.row.key.frame(*next);
        *next += 1;
        ensure!(
            *next % FIRST_ACTIVITY != 0,
            "session {} is full",
            frame.session
        );
        store.put_frame(key, frame)?;
        self.index_frame(store, key, frame)?;
        Ok(key)
    }

    fn index_frame(
        &mut self,
        store: &Store,
        key: FrameKey,
        frame: &Frame,
    ) -> Result<&mut OpenSession> {
        self.frames += 1;
        self.solved
            .extend(frame.details.fix.as_ref().map(|fix| fix.signature));
        let words = self.index.add(key, frame);
        self.count(store, frame, words, 1)
    }

    /// Derives from the next frame of a session. Returns the fix that it completes.
    fn derive(&mut self, store: &Store, key: FrameKey, frame: &Frame) -> Result<Option<Frame>> {
        let session = &mut self.session_of(store, frame)?.row;
        session.started = session.started.min(frame.at);
        session.ended = session.ended.max(frame.at);
        let ended_failure = work::fold(&mut session.work, key.place(), frame);
        self.state_rules(store, key, frame)?;

        let project = self.projects.get(&frame.project).context("no project")?;
        if frame.kind == Kind::Reply && memory_lines::find(&frame.text).next().is_some() {
            let speech = store.frames(project, key.session().speech())?;
            let mut said: Vec<_> = speech
                .iter()
                .map(|(_, said)| said)
                .filter(|said| said.at <= frame.at)
                .collect();
            said.sort_by_key(|said| said.at);
            for statement in statements::of_memory_lines(frame, &said) {
                store.put_statement(key.session(), &statement)?;
                self.unsettled.insert(statement.scope);
            }
        }
        match ended_failure {
            Some(failure) => fixes::within_session(store, project, &failure, key),
            None if frame.kind == Kind::Command => {
                fixes::across_sessions(store, project, key, frame)
            }
            None => Ok(None),
        }
    }

    fn derive_disturbed(&mut self, store: &Store, forgotten: &Tombstones) -> Result<()> {
        for project in self.projects.values().cloned().collect::<Vec<_>>() {
            let mut disturbed = Vec::new();
            for session in self.sessions.values_mut() {
                if session.is_disturbed && session.row.key.project() == project.number {
                    (session.row.started, session.row.ended) = (i64::MAX, i64::MIN);
                    session.row.work = Work::default();
                    disturbed.push(session.row.key);
                }
            }
            if disturbed.is_empty() {
                continue;
            }
            disturbed.sort_unstable();
            for scope in [scope(&project.id), scope(GLOBAL)] {
                if store.delete_statements(scope, &disturbed)? {
                    self.unsettled.insert(scope);
                }
            }
            for session in disturbed {
                self.derive_session(store, forgotten, &project, session)?;
            }
        }
        Ok(())
    }

    fn derive_session(
        &mut self,
        store: &Store,
        forgotten: &Tombstones,
        project: &ProjectRow,
        session: SessionKey,
    ) -> Result<()> {
        let timeline = store.timeline(project, session)?;
        let (old_fixes, frames): (Vec<_>, Vec<_>) = timeline
            .into_iter()
            .partition(|(_, frame)| frame.kind == Kind::Fix);
        let mut fixes = Vec::new();
        for (key, frame) in &frames {
            fixes.extend(
                self.derive(store, *key, frame)?
                    .filter(|fix| !forgotten.cover(fix)),
            );
        }
        for old in &old_fixes {
            match fixes.iter().position(|fix| *fix == old.1) {
                Some(unchanged) => drop(fixes.remove(unchanged)),
                None => self.remove(store, old)?,
            }
        }
        for fix in &fixes {
            self.put(store, fix)?;
        }
        // The next session may carry on from this one's failures.
        match frames.first() {
            Some((_, frame)) => store.save_session(&self.session_of(store, frame)?.row),
            None => Ok(()),
        }
    }

    /// Counts a frame's words into (1) or out of (-1) its project and session.
    fn count(
        &mut self,
        store: &Store,
        frame: &Frame,
        words: Option<i64>,
        sign: i64,
    ) -> Result<&mut OpenSession> {
        let project = self.project_of(store, frame)?;
        project.frames += sign * i64::from(words.is_some());
        project.words += sign * words.unwrap_or(0);
        let session = self.session_of(store, frame)?;
        session.added_words += sign * words.unwrap_or(0);
        Ok(session)
    }

    fn project_of(&mut self, store: &Store, frame: &Frame) -> Result<&mut ProjectRow> {
        if !self.projects.contains_key(&frame.project) {
            let project = match store.project(&frame.project)? {
                Some(project) => project,
                None => store.create_project(&frame.project, VERSION)?,
            };
            self.projects.insert(frame.project.clone(), project);
        }
        self.projects.get_mut(&frame.project).context("no project")
    }

    fn session_of(&mut self, store: &Store, frame: &Frame) -> Result<&mut OpenSession> {
        let name = (self.project_of(store, frame)?.number, frame.session.clone());
        if !self.sessions.contains_key(&name) {
            let project = &self.projects[&frame.project];
            let row = match store.session_in(project, &frame.session)? {
                Some(row) => row,
                None => store.create_session(project, &frame.session)?,
            };
            let next_places = store.next_places(row.key)?;
            self.sessions.insert(
                name.clone(),
                OpenSession {
                    row,
                    next_places,
                    added_words: 0,
                    is_disturbed: false,
                },
            );
        }
        self.sessions.get_mut(&name).context("no session")
    }
}
