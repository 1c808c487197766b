//! Frames that another store wrote: from an export, through sync, or from hive-mind. They pass the
//! same gate as our own. A pause here says nothing about what was done elsewhere meanwhile.

use anyhow::Result;
use capture::echoes::SessionSecrets;
use capture::project;

use super::drafting::Draft;
use super::first_release::{self, Counterparts, Verdict};
use crate::frame::{Frame, Kind, Source};
use crate::writer::Writer;

#[derive(Default)]
pub struct Intake {
    counterparts: Counterparts,
    /// Of the session at hand. They are not saved: that session does not run here.
    secrets: (String, SessionSecrets),
}

impl Intake {
    /// False if the frame was not new.
    pub fn add(&mut self, writer: &mut Writer, mut frame: Frame, source: Source) -> Result<bool> {
        frame.project = project::canonical(&frame.project);
        // Fixes are derived from the commands that come with them.
        if frame.kind == Kind::Fix || writer.gate.excludes(frame.project.as_ref()) {
            return Ok(false);
        }
        if let Some(stored) = writer.store.find(frame.id)? {
            if frame.details.reverted && frame.details.author == stored.1.details.author {
                let mut reverted = stored.1.clone();
                reverted.details.reverted = true;
                writer.replace(&stored, &reverted)?;
            }
            return Ok(false);
        }
        // The first release's tombstones name a rule by its text as it was stored then.
        if !writer.tombstones.admit(&mut frame) {
            return Ok(false);
        }
        if frame.details.turn.is_none() {
            frame.text = first_release::unwrapped(&frame);
        }
        self.clean(writer, &mut frame);
        if self.counterparts.has_copy_of(&writer.store, &frame)? {
            return Ok(false);
        }
        let added = writer.add(frame, source)?;
        writer.commit_if_full().map(|()| added)
    }

    /// Like [`Intake::add`], for a frame whose id we make ourselves, as the first release did in another way.
    pub fn add_unnamed(&mut self, writer: &mut Writer, mut frame: Frame) -> Result<bool> {
        if writer.gate.excludes(frame.project.as_ref()) || writer.store.key_of(frame.id)?.is_some()
        {
            return Ok(false);
        }
        let raw = frame.text.clone();
        self.clean(writer, &mut frame);
        frame.details.sources = vec![Frame::copy_id(&frame.session, &frame.text)];
        let mut draft = Draft::new(frame, raw, Source::Import);
        let added = match self.counterparts.reconcile(writer, &mut draft)? {
            Verdict::New => writer.add(draft.frame, Source::Import)?,
            Verdict::Settled => false,
        };
        writer.commit_if_full().map(|()| added)
    }

    fn clean(&mut self, writer: &Writer, frame: &mut Frame) {
        if self.secrets.0 != frame.session {
            self.secrets = (frame.session.clone(), SessionSecrets::default());
        }
        frame.edit_text(|text| *text = writer.gate.clean_in(&mut self.secrets.1, text));
    }
}
