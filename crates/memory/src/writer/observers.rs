//! The extensions that only watch. Their events are queued with each commit and delivered once
//! the store is free again, so a slow observer delays nothing.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use base::home::{Entry, Home};
use base::settings::{Extension, Lifecycle, Settings};
use base::{files, text};
use capture::extension::{self, Call};
use foldhash::HashSet;
use serde_json::{Value, json};

use crate::frame::{Frame, Kind};

/// The messages that wait for a commit.
#[derive(Default)]
pub(crate) struct Outbox(Vec<(Lifecycle, Value)>);

impl Outbox {
    pub fn note(&mut self, event: Lifecycle, session: &str, project: &str, fields: Value) {
        self.0
            .push((event, extension::message(event, session, project, fields)));
    }

    /// Observers hear of a prompt or a reply as it is stored, and not at all if it is blocked.
    pub fn note_frame(&mut self, settings: &Settings, frame: &Frame) {
        let event = match frame.kind {
            Kind::Prompt => Lifecycle::LlmInput,
            Kind::Reply => Lifecycle::LlmOutput,
            _ => return,
        };
        if settings.extensions(event).next().is_some() {
            self.note(
                event,
                &frame.session,
                &frame.project,
                json!({"id": frame.id, "text": frame.text}),
            );
        }
    }

    pub fn queue(&mut self, home: &Home, settings: &Settings) -> Result<()> {
        let messages = std::mem::take(&mut self.0);
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
        for extension in &settings.extension {
            let wanted = messages
                .iter()
                .filter(|(event, _)| extension.events.contains(event));
            let wanted: Vec<_> = wanted.map(|(_, message)| message).collect();
            if !wanted.is_empty() {
                let name = format!("{:020}.{}", now.as_nanos(), queue(extension));
                files::replace(
                    &home.path(Entry::Events).join(name),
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
    let queue = queue(extension);
    let mut paths = files::ours(&home.path(Entry::Events)).unwrap_or_default();
    paths.retain(|path| path.extension().is_some_and(|ending| *ending == *queue));
    paths
}

/// Calls an observer with each of its queued events, in order. A failure is logged and not tried again.
pub fn deliver(home: &Home, extension: &Extension) -> Result<()> {
    for path in waiting(home, extension) {
        let messages = read(&path);
        // Removed first: an observer that is always too slow must not get the same events for ever.
        files::remove(&path)?;
        for message in &messages {
            let _ = Call::start(extension, home, message, None).wait(home);
        }
    }
    Ok(())
}

/// Drops the undelivered events of sessions in which something was forgotten.
pub(crate) fn drop_queued(home: &Home, sessions: &HashSet<&str>) -> Result<()> {
    for path in files::ours(&home.path(Entry::Events))? {
        let mut messages = read(&path);
        let before = messages.len();
        messages
            .retain(|message| !sessions.contains(message["session"].as_str().unwrap_or_default()));
        if messages.len() < before {
            files::replace(&path, &serde_json::to_vec(&messages)?)?;
        }
    }
    Ok(())
}

fn read(path: &Path) -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
}
