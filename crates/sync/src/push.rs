//! Sends what is new here, and rewrites our own segments when some of their text was forgotten.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use memory::frame::Source;
use memory::store::Store;
use memory::tombstones::{self, Reach, Tombstone, Tombstones};

use crate::git::{Rejected, Tips};
use crate::segment::{BRANCHES, Sealed, Segment};
use crate::state::{Read, Sent, State};
use crate::{Link, Moved};

/// Bounds the text of a segment, and so what one forget has to send again.
const SEGMENT_BYTES: usize = 1 << 20;
const FRAME_OVERHEAD: usize = 300;

impl Link<'_> {
    pub(crate) fn push(&self, state: &mut State, moved: &mut Moved) -> Result<()> {
        let buried = tombstones::list(self.home)?;
        let new = buried.get(state.sent.tombstones..).unwrap_or(&buried);
        let must_look = !new.is_empty() || state.holds_forgotten && !self.git.in_background;
        let rewritten = if must_look {
            self.without_forgotten(state, &buried.iter().collect(), moved)?
        } else {
            None
        };
        let forgets: Vec<_> = new
            .iter()
            .filter_map(|tombstone| self.to_send(tombstone, rewritten.is_some()))
            .collect();
        moved.forgets_sent = forgets.len();
        let mut next = Sent {
            tombstones: buried.len(),
            ..state.sent.clone()
        };
        let added = self.new_segments(&state.branch, forgets, &mut next, moved)?;

        if let Some(mut files) = rewritten {
            files.extend(added.iter().cloned());
            match self.publish(state, None, &files, next.clone()) {
                // The forget must still reach the other machines, and so must later work.
                Err(error) if error.is::<Rejected>() => moved.segments_rewritten = 0,
                published => {
                    state.holds_forgotten &= published.is_err();
                    return published.and_then(|()| state.save(self));
                }
            }
            state.holds_forgotten = true;
        }
        moved.rewrite_refused = state
            .holds_forgotten
            .then(|| format!("{BRANCHES}{}", state.branch));
        let parent = state.sent.commit.clone();
        self.publish(state, parent.as_deref(), &added, next)
    }

    /// Seals the forgets and the frames that have not been sent, and moves `next` past them.
    fn new_segments(
        &self,
        branch: &str,
        forgets: Vec<Tombstone>,
        next: &mut Sent,
        moved: &mut Moved,
    ) -> Result<Vec<Sealed>> {
        let store = Store::read(self.home, Duration::from_secs(5))?;
        let mut files = Vec::new();
        let mut segment = self.new_segment(branch, next.segments);
        segment.tombstones = forgets;
        let mut bytes = 0;
        loop {
            let arrivals = store.arrivals(&next.frames, 64)?;
            for (cursor, source) in &arrivals {
                next.frames = *cursor;
                let stored = if *source == Source::Sync {
                    None
                } else {
                    store.find(cursor.id)?
                };
                if let Some((_, frame)) = stored.filter(|(_, frame)| {
                    frame.details.author.is_none() && self.covers(&frame.project)
                }) {
                    bytes += frame.text.len() + FRAME_OVERHEAD;
                    moved.frames_sent += 1;
                    segment.frames.push(frame);
                }
            }
            let has_content = bytes > 0 || !segment.tombstones.is_empty();
            if bytes >= SEGMENT_BYTES || arrivals.is_empty() && has_content {
                files.push(self.seal(&segment)?);
                next.segments += 1;
                segment = self.new_segment(branch, next.segments);
                bytes = 0;
            }
            if arrivals.is_empty() {
                return Ok(files);
            }
        }
    }

    /// Pushes the files as one commit on top of `parent`, or in place of the whole branch.
    fn publish(
        &self,
        state: &mut State,
        parent: Option<&str>,
        files: &[Sealed],
        mut next: Sent,
    ) -> Result<()> {
        if !files.is_empty() {
            let commit = self.git.commit(parent, files)?;
            next.commit = Some(commit.clone());
            state.attempted = Some(next.clone());
            state.save(self)?;
            self.git
                .push(&state.branch, &commit, state.sent.commit.as_deref())?;
            state.read.insert(
                state.branch.clone(),
                Read {
                    commit,
                    segments: next.segments,
                },
            );
        }
        state.store = next.frames;
        state.sent = next;
        state.attempted = None;
        state.save(self)
    }

    /// A forget of this user's, if it concerns the remote.
    fn to_send(&self, tombstone: &Tombstone, rewrote: bool) -> Option<Tombstone> {
        let concerns = tombstone
            .projects
            .iter()
            .any(|project| self.is_shared(*project));
        // One that came through another remote must follow the frames that we sent to this one.
        let is_relayed = rewrote
            && self.settings.sync.remote.len() > 1
            && !matches!(tombstone.reach, Reach::Author(Some(_)));
        // Only ids travel: "everything until now" would depend on this machine's clock.
        (concerns && (!tombstone.arrived || is_relayed)).then(|| Tombstone {
            scope: None,
            ..tombstone.clone()
        })
    }

    /// This user's other branches that hold forgotten text, with their machines. Only those can rewrite them.
    pub(crate) fn holders(&self, state: &State, tips: &Tips) -> Result<BTreeMap<String, String>> {
        let (tombstones, mut holders) = (Tombstones::load(self.home)?, BTreeMap::new());
        for (branch, tip) in tips.iter().filter(|(branch, _)| **branch != state.branch) {
            for file in self.git.files(tip, None)? {
                let mut segment = self.unseal(branch, &file)?;
                if self.teammate(&segment).is_none() && drop_forgotten(&mut segment, &tombstones) {
                    holders.insert(format!("{BRANCHES}{branch}"), segment.machine);
                    break;
                }
            }
        }
        Ok(holders)
    }

    /// All our segments without what is forgotten, or `None` if they hold none of it.
    fn without_forgotten(
        &self,
        state: &State,
        tombstones: &Tombstones,
        moved: &mut Moved,
    ) -> Result<Option<Vec<Sealed>>> {
        let Some(commit) = &state.sent.commit else {
            return Ok(None);
        };
        let mut files = self.read(&state.branch, commit, None)?.sealed;
        for file in &mut files {
            let mut segment = self.unseal(&state.branch, file)?;
            if drop_forgotten(&mut segment, tombstones) {
                *file = self.seal(&segment)?;
                moved.segments_rewritten += 1;
            }
        }
        Ok((moved.segments_rewritten > 0).then_some(files))
    }
}

/// True if the segment held any.
fn drop_forgotten(segment: &mut Segment, tombstones: &Tombstones) -> bool {
    let before = segment.frames.clone();
    segment.frames.retain_mut(|frame| tombstones.admit(frame));
    segment.frames != before
}
