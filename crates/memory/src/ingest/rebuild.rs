//! Derives all of a project anew from its frames, after putting them through today's redaction.

use anyhow::Result;
use capture::echoes::SessionSecrets;
use capture::gate::{self, Patterns};

use super::first_release;
use crate::frame::Frame;
use crate::writer::{Writer, journal};
use crate::{forget, shown};

/// It is one transaction, so readers see the old state or the new. The user's `patterns` are
/// applied only when they ask for it, since that cannot be undone.
pub fn project(writer: &mut Writer, id: &str, patterns: &Patterns) -> Result<()> {
    writer.flush()?;
    let Some(project) = writer.store.project(id)? else {
        return Ok(());
    };
    writer.batch.clear(&writer.store, &project)?;
    let mut redacted = Vec::new();
    // Oldest first, since a session may mend what the one before it left failing.
    for session in writer.store.sessions(&project, usize::MAX)?.iter().rev() {
        let mut secrets = SessionSecrets::load(&writer.home, &session.id, None);
        for (key, stored) in writer.store.timeline(&project, session.key)? {
            let mut frame = stored.clone();
            redact_again(&mut frame, patterns, &mut secrets);
            if frame != stored {
                writer.store.put_frame(key, &frame)?;
                let found = redact::find(&stored.text)
                    .into_iter()
                    .chain(patterns.find(&stored.text));
                redacted.extend(found.map(|secret| stored.text[secret].to_owned()));
                writer
                    .store
                    .update_upkeep(|upkeep| upkeep.owes_scrub = true)?;
            }
            writer.batch.reindex(&writer.store, key, &frame)?;
        }
        secrets.save()?;
        if writer.batch.is_full() {
            writer.flush()?;
        }
    }
    if !redacted.is_empty() {
        journal::edit(&writer.home, |frame| {
            redact_again(frame, patterns, &mut SessionSecrets::default());
            true
        })?;
        shown::drop_matched_words(&writer.home)?;
        forget::scrub_set_aside(
            writer,
            &redacted.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
    }
    writer.commit()
}

pub fn redact_again(frame: &mut Frame, patterns: &Patterns, secrets: &mut SessionSecrets) {
    if frame.details.turn.is_none() {
        frame.text = first_release::unwrapped(frame);
    }
    frame.edit_text(|text| {
        let cleaned = gate::clean(patterns, secrets, text);
        if !cleaned.is_empty() {
            *text = cleaned;
        }
    });
}
