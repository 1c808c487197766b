//! Stores what was read from rollouts, and how far each was read.

use std::path::Path;

use anyhow::Result;
use capture::project::Project;
use capture::{DAY, inbox};
use foldhash::HashMap;

use super::Writer;
use super::follow::{self, Followed, Follower, Mark, Piece};
use crate::fix;
use crate::frame::{Frame, Kind, Source};
use crate::progress::core_of;
use crate::store::key::{FIRST_ACTIVITY, FrameKey};

/// A hook that waits for a long rollout sees it this many frames at a time.
const LIVE_BATCH: usize = 300;
/// Further back than this, the steps say little about an error.
const LOOK_BACK: u32 = 200;
const WATCH_DAYS: i64 = 30;

impl Writer {
    /// Reads the rollout that a hook named, and those of its subagents.
    pub(super) fn follow(
        &mut self,
        path: &Path,
        hook: &inbox::Record,
        until: Option<i64>,
    ) -> Result<Followed> {
        let (home, gate) = (self.home.clone(), self.gate.clone());
        let mut read = |path: &Path| {
            let (follower, name) = (
                Follower {
                    home: &home,
                    gate: &gate,
                    hook: Some(hook),
                    until,
                },
                follow::name(path),
            );
            follower.follow(path, self.marks(name, name)?.remove(&name), |piece| {
                self.take(piece).map(drop)
            })
        };
        let followed = read(path)?;
        followed
            .subagents
            .iter()
            .try_for_each(|subagent| read(subagent).map(drop))?;
        Ok(followed)
    }

    /// True for a frame that was new.
    pub(super) fn take(&mut self, piece: Piece) -> Result<bool> {
        match piece {
            Piece::Frame(frame, source) => {
                let passed =
                    (frame.kind == Kind::Command && source == Source::Live).then(|| frame.clone());
                let added = self.add(frame, source)?;
                if let Some(passed) = passed.filter(|_| added && self.batch.settled.is_empty()) {
                    self.note_carried_fix(&passed)?;
                }
                self.note_fixes(source)?;
                return Ok(added);
            }
            Piece::Event(message) => self.observe_message(message)?,
            Piece::Mark(name, Mark { length, position }) => {
                self.begin()?;
                self.store.run(
                    "REPLACE INTO rollouts VALUES (?, ?, ?)",
                    (name, length, serde_json::to_string(&position)?),
                )?;
                if self.is_full() || (self.draining && self.batch_frames() >= LIVE_BATCH) {
                    self.commit()?;
                }
            }
        }
        Ok(false)
    }

    /// Frames from other stores bring their fixes along, so only a rollout's commands make new ones.
    fn note_fixes(&mut self, source: Source) -> Result<()> {
        for (passed, failing) in std::mem::take(&mut self.batch.settled) {
            let first = passed
                .session()
                .frame(failing.first.max(passed.place().saturating_sub(LOOK_BACK)));
            let frames = self
                .store
                .frames(&self.store.project_of(passed.session())?, first..=passed)?;
            let frames: Vec<_> = frames.into_iter().map(|(_, frame)| frame).collect();
            if let Some(fix) = fix::of(&frames, &failing.core) {
                self.add(fix, source)?;
            }
        }
        Ok(())
    }

    /// The last session stopped on a failure, and this one has mended it without seeing it fail.
    fn note_carried_fix(&mut self, passed: &Frame) -> Result<()> {
        let Some(key) = self
            .store
            .key_of(passed.id)?
            .filter(|key| key.place() - FIRST_ACTIVITY < LOOK_BACK)
        else {
            return Ok(());
        };
        let project = self.store.project_of(key.session())?;
        let sessions = self
            .store
            .sessions_on(&project, passed.details.branch.as_deref())?;
        let Some(last) = sessions
            .iter()
            .find(|session| session.key != key.session() && session.ended <= passed.at)
        else {
            return Ok(());
        };
        let core = core_of(passed);
        let failing = last
            .progress
            .failing
            .iter()
            .find(|failing| failing.is_settled_by(|wider| wider == core));
        let Some(failing) = failing else {
            return Ok(());
        };
        let first = last.key.frame(failing.last);
        let mut frames = self.store.frames(
            &project,
            first..=(*last.key.frames().end()).min(FrameKey(first.0 + i64::from(LOOK_BACK))),
        )?;
        frames.extend(
            self.store
                .frames(&project, key.session().frame(FIRST_ACTIVITY)..=key)?,
        );
        let frames: Vec<_> = frames.into_iter().map(|(_, frame)| frame).collect();
        let passes = frames
            .iter()
            .filter(|frame| frame.kind == Kind::Command && core_of(frame) == core)
            .count();
        if let Some(fix) = fix::of(&frames, &failing.core).filter(|_| passes == 1) {
            self.add(fix, Source::Live)?;
        }
        Ok(())
    }

    /// The marks of the rollouts whose names lie in a range.
    pub(super) fn marks(&self, first: i64, last: i64) -> Result<HashMap<i64, Mark>> {
        let marks = self.store.all(
            "SELECT * FROM rollouts WHERE name BETWEEN ? AND ?",
            [first, last],
            |row| {
                let position = serde_json::from_str(row.get_ref(2)?.as_str()?).unwrap_or_default();
                Ok((
                    row.get(0)?,
                    Mark {
                        length: row.get(1)?,
                        position,
                    },
                ))
            },
        )?;
        Ok(marks.into_iter().collect())
    }

    /// While a turn is open its rollout is watched, since no hook fires if Codex dies.
    pub(super) fn watch(
        &mut self,
        project: &Project,
        path: &Path,
        length: Option<i64>,
    ) -> Result<()> {
        self.begin()?;
        let (path, now) = (path.to_string_lossy(), capture::now());
        self.store.run(
            "DELETE FROM watched WHERE project = ? AND (path = ? OR at < ?)",
            (&project.id, &path, now - WATCH_DAYS * DAY),
        )?;
        if let Some(length) = length {
            self.store.run(
                "INSERT INTO watched VALUES (?, ?, ?, ?)",
                (&project.id, &path, length, now),
            )?;
        }
        Ok(())
    }
}
