//! Sends what is new here, and rewrites our own segments when some of their text was forgotten.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use memory::frame::Source;
use memory::store::Store;
use memory::tombstones::{self, Reach, Tombstone, Tombstones};

use crate::git::{BRANCHES, Tips};
use crate::segment::{Sealed, Segment};
use crate::state::{Read, State};
use crate::{Link, Moved};

/// Bounds the text of a segment, and so what one forget has to send again.
const SEGMENT_BYTES: usize = 1 << 20;

impl Link<'_> {
    pub(crate) fn push(&self, state: &mut State, moved: &mut Moved) -> Result<()> {
        let (buried, mut next) = (Tombstones::list(self.home)?, state.sent.clone());
        let new = buried.get(next.tombstones..).unwrap_or(&buried);
        let kept = if new.is_empty() {
            None
        } else {
            self.without_forgotten(state, &buried.iter().collect(), moved)?
        };
        let parent = state.sent.commit.as_deref().filter(|_| kept.is_none());
        let mut files = kept.unwrap_or_default();
        next.tombstones = buried.len();

        let mut segment = self.new_segment(&state.branch, next.segments);
        segment.tombstones = new
            .iter()
            .filter_map(|tombstone| self.to_send(tombstone, moved.segments_rewritten > 0))
            .collect();
        moved.forgets_sent = segment.tombstones.len();
        let (store, mut bytes) = (Store::read(self.home, Duration::from_secs(5))?, 0);
        loop {
            let arrivals = store.arrivals(&next.frames, 64)?;
            for (cursor, source) in &arrivals {
                next.frames = *cursor;
                let frame = if *source == Source::Sync {
                    None
                } else {
                    store.find(cursor.id)?.map(|(_, frame)| frame)
                };
                if let Some(frame) = frame
                    .filter(|frame| frame.details.author.is_none() && self.covers(&frame.project))
                {
                    (bytes, moved.frames_sent) =
                        (bytes + frame.text.len() + 200, moved.frames_sent + 1);
                    segment.frames.push(frame);
                }
            }
            if bytes >= SEGMENT_BYTES
                || (arrivals.is_empty() && (bytes > 0 || !segment.tombstones.is_empty()))
            {
                files.push(self.seal(&segment)?);
                next.segments += 1;
                (segment, bytes) = (self.new_segment(&state.branch, next.segments), 0);
            }
            if arrivals.is_empty() {
                break;
            }
        }
        drop(store);

        if !files.is_empty() {
            let commit = self.git.commit(parent, &files)?;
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
        (state.store, state.sent, state.attempted) = (next.frames, next, None);
        state.save(self)
    }

    /// A forget of this user's, if it concerns the remote.
    fn to_send(&self, tombstone: &Tombstone, rewrote: bool) -> Option<Tombstone> {
        let concerns = self
            .remote
            .project
            .as_ref()
            .is_none_or(|shared| tombstone.projects.contains(&tombstones::scope(shared)));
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
    segment
        .frames
        .retain_mut(|frame| tombstones.admit(frame) && !frame.text.is_empty());
    segment.frames != before
}
