//! Hands what was read from a rollout to the writer.

use std::ops::Range;

use anyhow::Result;
use base::settings::Lifecycle;

use super::drafting::{Draft, Observation};
use super::first_release::{Counterparts, Verdict};
use super::reading::{Piece, Progress};
use crate::frame::{Frame, Source};
use crate::writer::Writer;

#[derive(Default)]
pub struct Storing {
    counterparts: Counterparts,
}

impl Storing {
    /// True for a frame that was new.
    pub fn take(&mut self, writer: &mut Writer, piece: Piece) -> Result<bool> {
        match piece {
            Piece::Draft(draft) => return self.take_draft(writer, *draft),
            Piece::Observation(observation) => observe(writer, observation)?,
            Piece::Reverted(session, period) => revert(writer, &session, period)?,
            Piece::Bookmark(progress) => self.save(writer, &progress)?,
        }
        Ok(false)
    }

    pub fn take_draft(&mut self, writer: &mut Writer, mut draft: Draft) -> Result<bool> {
        if writer.store.key_of(draft.frame.id)?.is_some() {
            return Ok(false);
        }
        match self.counterparts.reconcile(writer, &mut draft)? {
            Verdict::New => writer.add(draft.frame, draft.source),
            Verdict::Settled => Ok(false),
        }
    }

    fn save(&mut self, writer: &mut Writer, progress: &Progress) -> Result<()> {
        self.counterparts.record_losses(writer)?;
        writer
            .store
            .save_bookmark(progress.name, progress.length, &progress.bookmark)?;
        if let Some((session, rollout, clone)) = &progress.session {
            let is_open = progress.bookmark.turn.is_open;
            writer
                .store
                .note_session(session, Some(rollout), clone.as_deref(), Some(is_open))?;
        }
        writer.commit_if_full()
    }
}

fn observe(writer: &mut Writer, mut observation: Observation) -> Result<()> {
    // A rollout does not say what triggered a compaction; the PreCompact hook before it did.
    if observation.event == Lifecycle::AfterCompaction {
        writer.flush()?;
        let sessions = writer.store.sessions_named(&observation.session)?;
        let by_hand = sessions
            .iter()
            .any(|session| session.work.compacted_by_hand);
        observation.fields["trigger"] = if by_hand { "manual" } else { "auto" }.into();
    }
    writer.outbox.note(
        observation.event,
        &observation.session,
        &observation.project,
        observation.fields,
    );
    Ok(())
}

/// A reverted turn stays on record, but is no longer told.
fn revert(writer: &mut Writer, session: &str, period: Range<i64>) -> Result<()> {
    for session in writer.store.sessions_named(session)? {
        let project = writer.store.project_of(session.key)?;
        let frames = writer.store.frames(&project, session.key.frames())?;
        let is_in_period =
            |frame: &Frame| period.contains(&frame.at) && frame.details.fix.is_none();
        for stored in frames
            .iter()
            .filter(|(_, frame)| is_in_period(frame) && !frame.details.reverted)
        {
            let mut frame = stored.1.clone();
            frame.details.reverted = true;
            writer.replace(stored, &frame)?;
            // Sync sends it again, so that the other machines learn of it.
            writer.store.note_arrival(frame.id, Source::Import)?;
        }
    }
    Ok(())
}
