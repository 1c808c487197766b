//! The extensions that only watch. Their events are queued with each commit and delivered once
//! the store is free again, so a slow observer delays nothing.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use capture::extension::{self, Extension, Lifecycle};
use capture::home::{Entry, Home};
use capture::{files, text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Writer;
use crate::frame::{Frame, Kind};

impl Writer {
    pub(super) fn observe(
        &mut self,
        event: Lifecycle,
        session: &str,
        project: &str,
        fields: impl FnOnce() -> Value,
    ) {
        if self.gate.settings.extensions(event).next().is_some() {
            self.events
                .push(extension::message(event, session, project, fields()));
        }
    }

    /// Observers hear of a prompt or a reply as it is stored, and not at all if it is blocked.
    pub(super) fn observe_frame(&mut self, frame: &Frame) {
        let event = match frame.kind {
            Kind::Prompt => Lifecycle::LlmInput,
            Kind::Reply => Lifecycle::LlmOutput,
            _ => return,
        };
        self.observe(
            event,
            &frame.session,
            &frame.project,
            || json!({"id": frame.id, "text": frame.text}),
        );
    }

    /// A rollout does not say what triggered a compaction; the PreCompact hook before it did.
    pub(super) fn observe_message(&mut self, mut message: Value) -> Result<()> {
        if message["event"] == json!(Lifecycle::AfterCompaction) {
            self.begin()?;
            self.flush()?;
            let sessions = self
                .store
                .sessions_named(message["session"].as_str().unwrap_or_default())?;
            message["trigger"] = if sessions
                .iter()
                .any(|session| session.progress.compacted_by_hand)
            {
                "manual"
            } else {
                "auto"
            }
            .into();
        }
        self.events.push(message);
        Ok(())
    }

    pub(super) fn queue_events(&mut self) -> Result<()> {
        if self.events.is_empty() {
            return Ok(());
        }
        let (events, now) = (
            std::mem::take(&mut self.events),
            SystemTime::now().duration_since(UNIX_EPOCH)?,
        );
        for extension in &self.gate.settings.extension {
            let wants = |message: &&Value| {
                Lifecycle::deserialize(&message["event"])
                    .is_ok_and(|event| extension.events.contains(&event))
            };
            let wanted: Vec<_> = events.iter().filter(wants).collect();
            if !wanted.is_empty() {
                let name = format!("{:020}.{}", now.as_nanos(), queue(extension));
                files::replace(
                    &self.home.path(Entry::Events).join(name),
                    &serde_json::to_vec(&wanted)?,
                )?;
            }
        }
        Ok(())
    }
}

/// Each observer has a queue of its own, so that none waits for another. This ends its files' names.
pub fn queue(extension: &Extension) -> String {
    format!("observer-{:08x}", text::hash(&extension.name))
}

/// Oldest first.
pub fn waiting(home: &Home, extension: &Extension) -> Vec<PathBuf> {
    let (mut paths, queue) = (
        files::ours(&home.path(Entry::Events)).unwrap_or_default(),
        queue(extension),
    );
    paths.retain(|path| path.extension().is_some_and(|ending| *ending == *queue));
    paths
}

/// Drops the undelivered events of sessions in which something was forgotten.
pub(super) fn drop_queued(home: &Home, sessions: &foldhash::HashSet<&str>) -> Result<()> {
    for path in files::ours(&home.path(Entry::Events))? {
        let mut messages: Vec<Value> = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        if messages
            .extract_if(.., |message| {
                sessions.contains(message["session"].as_str().unwrap_or_default())
            })
            .count()
            > 0
        {
            files::replace(&path, &serde_json::to_vec(&messages)?)?;
        }
    }
    Ok(())
}

/// Calls an observer with each of its queued events, in order. A failure is logged and not tried again.
pub fn deliver(home: &Home, extension: &Extension) -> Result<()> {
    for path in waiting(home, extension) {
        let messages: Vec<Value> =
            serde_json::from_slice(&fs_err::read(&path)?).unwrap_or_default();
        // Removed first: an observer that is always too slow must not get the same events for ever.
        files::remove(&path)?;
        messages
            .iter()
            .for_each(|message| _ = extension.start(home, message, None).wait(home));
    }
    Ok(())
}
