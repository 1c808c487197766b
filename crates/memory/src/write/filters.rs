//! `before_message_write`. A frame that a broken extension could not look at is held in a file
//! beside the store, and tried again by every ingest.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use capture::extension::{self, Lifecycle};
use capture::files;
use capture::home::{Entry, Home};
use serde_json::json;

use super::Writer;
use crate::frame::Frame;
use crate::frame::Source;

/// After this many failures in a row, frames are held without another try. So they are after one
/// that ran out its time, since the store stays locked meanwhile.
const FAILURE_LIMIT: usize = 8;

/// Those that were tried longest ago come first, so one that always hangs holds up no others.
pub fn held(home: &Home) -> Result<Vec<(PathBuf, Frame, Source)>> {
    let read = |path: PathBuf| {
        let (frame, source) = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        Some((path, frame, source))
    };
    let mut paths = files::ours(&home.path(Entry::Held))?;
    paths.sort_by_cached_key(|path| files::modified(path));
    Ok(paths.into_iter().filter_map(read).collect())
}

impl Writer {
    /// The frame as it may be stored. Its id stays, so its other copies are still known.
    pub(super) fn filter(&mut self, frame: Frame, source: Source) -> Result<Option<Frame>> {
        let gate = self.gate.clone();
        if gate
            .settings
            .extensions(Lifecycle::BeforeMessageWrite)
            .next()
            .is_none()
        {
            return Ok(Some(frame));
        }
        if !self.filtered.insert(frame.id) {
            return Ok(None);
        }
        let mut text = frame.text.clone();
        for extension in gate.settings.extensions(Lifecycle::BeforeMessageWrite) {
            let fields = json!({"id": frame.id, "kind": frame.kind, "importance": frame.importance, "text": text});
            let message = extension::message(
                Lifecycle::BeforeMessageWrite,
                &frame.session,
                &frame.project,
                fields,
            );
            let started = Instant::now();
            let answer = (self.filter_failures < FAILURE_LIMIT).then(|| {
                extension
                    .start(&self.home, &message, None)
                    .answer(&self.home)
            });
            let Some(Ok(answer)) = answer else {
                let hung = started.elapsed().as_millis() >= extension.timeout_ms.into();
                self.filter_failures += if hung { FAILURE_LIMIT } else { 1 };
                let path = self.held_path(&frame);
                if hung || !path.exists() {
                    files::replace(&path, &serde_json::to_vec(&(&frame, source))?)?;
                }
                self.still_held.insert(path);
                return Ok(None);
            };
            text = if answer.block {
                String::new()
            } else {
                answer.text.map_or(text, |changed| gate.clean(&changed))
            };
            if text.is_empty() {
                break;
            }
        }
        self.filter_failures = 0;
        Ok((!text.is_empty()).then_some(Frame { text, ..frame }))
    }

    pub(super) fn retry_held(&mut self) -> Result<()> {
        let mut tried = Vec::new();
        for (path, frame, source) in held(&self.home)? {
            self.take(super::follow::Piece::Frame(frame, source))?;
            tried.push(path);
        }
        self.commit()?;
        self.filter_failures = 0;
        tried
            .iter()
            .filter(|path| !self.still_held.contains(*path))
            .try_for_each(|path| files::remove(path))
    }

    fn held_path(&self, frame: &Frame) -> PathBuf {
        self.home
            .path(Entry::Held)
            .join(format!("{:015}-{}.json", frame.at, frame.id))
    }
}
