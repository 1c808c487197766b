//! `before_message_write`. A frame that a broken extension could not look at is held in a file
//! beside the store, and tried again by every ingest.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use base::settings::Lifecycle;
use capture::extension::{self, Call};
use capture::gate::Gate;
use foldhash::HashSet;
use serde_json::json;

use crate::frame::{Frame, Id, Source};

/// After this many failures in a row, frames are held without another try. So they are after one
/// that ran out its time, since the store stays locked meanwhile.
const FAILURE_LIMIT: usize = 8;

pub struct HeldFrame {
    pub path: PathBuf,
    pub frame: Frame,
    pub source: Source,
}

/// Those that were tried longest ago come first, so one that always hangs holds up no others.
pub fn held(home: &Home) -> Result<Vec<HeldFrame>> {
    let read = |path: PathBuf| {
        let (frame, source) = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        Some(HeldFrame {
            path,
            frame,
            source,
        })
    };
    let mut paths = files::ours(&home.path(Entry::Held))?;
    paths.sort_by_cached_key(|path| files::modified(path));
    Ok(paths.into_iter().filter_map(read).collect())
}

#[derive(Default)]
pub(crate) struct Filters {
    /// A frame can come from a hook and from a rollout, and is asked about once.
    asked: HashSet<Id>,
    pub held: HashSet<Id>,
    pub failures: usize,
}

impl Filters {
    pub fn forget_verdicts(&mut self) {
        self.asked.clear();
    }

    /// The frame as it may be stored. Its id stays, so its other copies are still known.
    pub fn apply(
        &mut self,
        home: &Home,
        gate: &Gate,
        frame: Frame,
        source: Source,
    ) -> Result<Option<Frame>> {
        const EVENT: Lifecycle = Lifecycle::BeforeMessageWrite;
        if gate.settings.extensions(EVENT).next().is_none() {
            return Ok(Some(frame));
        }
        if !self.asked.insert(frame.id) {
            return Ok(None);
        }
        let mut text = frame.text.clone();
        for extension in gate.settings.extensions(EVENT) {
            if self.failures >= FAILURE_LIMIT {
                return self.hold(home, &frame, source, false);
            }
            let fields = json!({"id": frame.id, "kind": frame.kind.name(), "importance": frame.importance, "text": text});
            let message = extension::message(EVENT, &frame.session, &frame.project, fields);
            let started = Instant::now();
            let Ok(answer) = Call::start(extension, home, &message, None).answer(home) else {
                let hung = started.elapsed().as_millis() >= extension.timeout_ms.into();
                self.failures += if hung { FAILURE_LIMIT } else { 1 };
                return self.hold(home, &frame, source, hung);
            };
            if let Some(changed) = answer.text {
                text = gate.clean(&changed);
            }
            if answer.block || text.is_empty() {
                self.failures = 0;
                return Ok(None);
            }
        }
        self.failures = 0;
        Ok(Some(Frame { text, ..frame }))
    }

    /// Writing the file again sends a frame that `hung` to the end of the line.
    fn hold(
        &mut self,
        home: &Home,
        frame: &Frame,
        source: Source,
        hung: bool,
    ) -> Result<Option<Frame>> {
        let path = home
            .path(Entry::Held)
            .join(format!("{:015}-{}.json", frame.at, frame.id));
        if hung || !path.exists() {
            files::replace(&path, &serde_json::to_vec(&(frame, source))?)?;
        }
        self.held.insert(frame.id);
        Ok(None)
    }
}
