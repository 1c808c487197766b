//! Everything that changes the store. One process writes at a time: the one that holds a [`Writer`].

mod adopt;
mod batch;
mod cleanup;
pub mod filters;
mod follow;
pub mod forget;
pub mod import;
pub mod ingest;
pub mod observers;
pub mod repair;
mod rollouts;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use capture::gate::Gate;
use capture::home::Home;
use capture::{DAY, files, inbox};

use foldhash::HashSet;

use crate::analysis::Analyser;
use crate::frame::{Frame, Id, Kind, MODEL_SESSION, Source, USER_SESSION};
use crate::language::rules;
use crate::store::Store;
use crate::tombstones::Tombstones;
use batch::Batch;

/// How long the user's commands wait for another writer.
const COMMAND_WAIT: Duration = Duration::from_secs(10);

pub struct Writer {
    pub home: Home,
    pub gate: Arc<Gate>,
    pub store: Store,
    tombstones: Tombstones,
    analyser: Analyser,
    batch: Batch,
    /// For the observers, once the batch is committed.
    events: Vec<serde_json::Value>,
    /// The frames that `before_message_write` has been asked about, and those it could not judge.
    filtered: HashSet<Id>,
    still_held: HashSet<PathBuf>,
    filter_failures: usize,
    draining: bool,
    /// Whether anything came in from a running session.
    took_live: bool,
    lock: File,
}

impl Writer {
    /// Runs a user's command, after everything that the hooks captured and in one go.
    pub fn run<T>(home: &Home, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut writer = Self::open(home, Self::lock(home)?, COMMAND_WAIT)?;
        let done = writer.drain().and_then(|()| work(&mut writer));
        if done.is_err() {
            writer.roll_back();
        }
        let closed = writer.close();
        done.and_then(|done| closed.map(|()| done))
    }

    fn lock(home: &Home) -> Result<File> {
        files::lock(&inbox::writer_lock(home), COMMAND_WAIT)?
            .context("another hooks-codex is writing to the store; try again")
    }

    fn open(home: &Home, lock: File, wait: Duration) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            gate: Arc::new(Gate::load(home)?),
            store: Store::write(home, wait)?,
            tombstones: Tombstones::load(home)?,
            analyser: Analyser::default(),
            batch: Batch::default(),
            events: Vec::new(),
            filtered: HashSet::default(),
            still_held: HashSet::default(),
            filter_failures: 0,
            draining: false,
            took_live: false,
            lock,
        })
    }

    /// Hooks that found the lock taken started no ingest, so the inbox needs another look. And what
    /// we took in their place is passed on by ingest alone.
    fn close(mut self) -> Result<()> {
        self.commit()?;
        drop((self.store, self.lock));
        let to_pass_on = self.took_live && self.gate.settings.passes_on();
        if to_pass_on || !inbox::pending(&self.home)?.is_empty() {
            inbox::wake_ingest(&self.home)
        } else {
            Ok(())
        }
    }

    /// Saves something on purpose, as a `Rule` of the user's or a `Note` of the model's.
    pub fn remember(
        &mut self,
        place: &capture::project::Project,
        project: &str,
        kind: Kind,
        text: &str,
    ) -> Result<Frame> {
        let at = capture::now();
        ensure!(
            !self.gate.is_paused(at),
            "capture is paused; run `hooks-codex resume` first"
        );
        ensure!(
            project != place.id || !self.gate.excludes(&place.root, place),
            "this folder is excluded in the settings"
        );
        let session = if kind == Kind::Rule {
            USER_SESSION
        } else {
            MODEL_SESSION
        };
        let frame = Frame::new(
            project,
            session,
            &format!("{project} {at}"),
            kind,
            at,
            self.gate.clean(text),
        );
        ensure!(!frame.text.is_empty(), "there is nothing to remember");
        self.adopt(place)?;
        ensure!(
            self.add(frame.clone(), Source::Live)?,
            "an extension blocked it or holds it back; see `hooks-codex status`"
        );
        Ok(self
            .store
            .find(frame.id)?
            .map_or(frame, |(_, stored)| stored))
    }

    /// Stores a frame that another store wrote, through the same gate as our own.
    pub fn add_foreign(&mut self, mut frame: Frame, source: Source) -> Result<bool> {
        let folder = std::path::Path::new(&frame.project);
        // A pause here says nothing about what another machine did meanwhile. Sync waits for its end instead.
        let paused = source != Source::Sync && self.gate.is_paused(frame.at);
        if paused || self.gate.excludes_folder(folder) || self.store.key_of(frame.id)?.is_some() {
            return Ok(false);
        }
        frame.text = self.gate.clean(&frame.text);
        let added = self.add(frame, source)?;
        self.commit_if_full()?;
        Ok(added)
    }

    /// Stores a frame whose text has passed the gate. False if it is known, forgotten or expired.
    fn add(&mut self, mut frame: Frame, source: Source) -> Result<bool> {
        if !self.tombstones.admit(&mut frame) || frame.text.is_empty() || self.has_expired(&frame) {
            return Ok(false);
        }
        self.begin()?;
        if self.store.key_of(frame.id)?.is_some() {
            return Ok(false);
        }
        let Some(frame) = self.filter(frame, source)? else {
            return Ok(false);
        };
        if source == Source::Live {
            self.observe_frame(&frame);
        }
        self.put(&frame, source).map(|()| true)
    }

    /// Stores a frame that has been admitted, now or before.
    fn put(&mut self, frame: &Frame, source: Source) -> Result<()> {
        self.store.run(
            "INSERT INTO arrivals VALUES (NULL, ?, ?)",
            (frame.id.0, source as u8),
        )?;
        let (key, ended) = self.insert(frame)?;
        self.batch.settled = ended.into_iter().map(|failing| (key, failing)).collect();
        Ok(())
    }

    fn expiry(&self) -> Option<i64> {
        self.gate
            .settings
            .retention_days
            .map(|days| capture::now() - i64::from(days) * DAY)
    }

    /// Rules outlive the retention.
    fn has_expired(&self, frame: &Frame) -> bool {
        let holds_rule = || {
            frame.kind == Kind::Rule
                || (frame.kind == Kind::Prompt && !rules::find(&frame.text).is_empty())
        };
        self.expiry().is_some_and(|expiry| frame.at < expiry) && !holds_rule()
    }
}
