//! The one way into the store. One process writes at a time: the one that holds a [`Writer`].

pub mod filters;
pub(crate) mod journal;
pub mod observers;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use base::home::Home;
use base::time::{self, DAY};
use capture::gate::Gate;
use capture::tool::known;

use crate::derive::{Batch, statements};
use crate::frame::{Frame, Source};
use crate::merges::Merges;
use crate::rule::Sort;
use crate::store::{Store, Stored};
use crate::tombstones::Tombstones;
use filters::Filters;
use observers::Outbox;

/// How long the user's commands wait for another writer.
pub(crate) const COMMAND_WAIT: Duration = Duration::from_secs(10);

pub struct Writer {
    pub home: Home,
    pub gate: Arc<Gate>,
    pub store: Store,
    pub(crate) tombstones: Tombstones,
    pub(crate) merges: Merges,
    pub(crate) batch: Batch,
    pub(crate) filters: Filters,
    pub(crate) outbox: Outbox,
    /// For the journal, at the next commit.
    irreplaceable: Vec<Frame>,
    _lock: File,
}

impl Writer {
    /// Also returns the version that the store had, which is 0 for a new one.
    pub(crate) fn open(home: &Home, lock: File, wait: Duration) -> Result<(Self, usize)> {
        let gate = Arc::new(Gate::load(home)?);
        let tombstones = Tombstones::load(home)?;
        let (store, had_version) = Store::write(home, wait)?;
        let writer = Self {
            home: home.clone(),
            gate,
            store,
            tombstones,
            merges: Merges::load(home)?,
            batch: Batch::default(),
            filters: Filters::default(),
            outbox: Outbox::default(),
            irreplaceable: Vec::new(),
            _lock: lock,
        };
        Ok((writer, had_version))
    }

    /// Stores a frame whose text has passed the gate. False if it is known, forgotten or expired,
    /// or if an extension blocks it or holds it back.
    pub(crate) fn add(&mut self, mut frame: Frame, source: Source) -> Result<bool> {
        self.merges.refile(&mut frame);
        if !self.admits(&mut frame)? {
            return Ok(false);
        }
        let Some(frame) = self.filters.apply(&self.home, &self.gate, frame, source)? else {
            return Ok(false);
        };
        if source == Source::Live {
            self.outbox.note_frame(&self.gate.settings, &frame);
        }
        self.store.note_arrival(frame.id, source)?;
        self.insert(&frame).map(|()| true)
    }

    /// Stores a frame that was stored before, so the extensions have seen it.
    pub(crate) fn restore(&mut self, mut frame: Frame, source: Source) -> Result<bool> {
        if !self.admits(&mut frame)? {
            return Ok(false);
        }
        self.store.note_arrival(frame.id, source)?;
        self.insert(&frame).map(|()| true)
    }

    fn admits(&self, frame: &mut Frame) -> Result<bool> {
        // Rules outlive the retention.
        let has_rule = |frame: &Frame| {
            statements::of_frame(frame)
                .iter()
                .any(|row| row.sort != Sort::Note)
        };
        let has_expired = self.expiry().is_some_and(|expiry| frame.at < expiry) && !has_rule(frame);
        Ok(!has_expired && self.tombstones.admit(frame) && self.store.key_of(frame.id)?.is_none())
    }

    fn insert(&mut self, frame: &Frame) -> Result<()> {
        if frame.exists_nowhere_else() {
            self.irreplaceable.push(frame.clone());
        }
        self.batch.insert(&self.store, &self.tombstones, frame)
    }

    /// The frames since the last commit came from the journal, and need not be added to it.
    pub(crate) fn mark_journalled(&mut self) {
        self.irreplaceable.clear();
    }

    pub(crate) fn remove(&mut self, stored: &Stored) -> Result<()> {
        self.batch.remove(&self.store, stored)
    }

    pub(crate) fn replace(&mut self, stored: &Stored, new: &Frame) -> Result<()> {
        if stored.1 == *new {
            Ok(())
        } else {
            self.batch.replace(&self.store, stored, new)
        }
    }

    /// Frames from before this time have expired. It moves once a day.
    pub(crate) fn expiry(&self) -> Option<i64> {
        expiry(self.gate.settings.retention_days)
    }

    /// Brings what is derived up to date, within the open transaction.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let solved = self.batch.flush(&self.store, &self.tombstones)?;
        known::add(&self.home, solved)
    }

    pub(crate) fn commit_if_full(&mut self) -> Result<()> {
        if self.batch.is_full() {
            self.commit()
        } else {
            Ok(())
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.store.is_in_transaction() {
            self.flush()?;
            if !self.irreplaceable.is_empty() {
                let length = journal::append(&self.home, &std::mem::take(&mut self.irreplaceable))?;
                self.store.update_upkeep(|upkeep| upkeep.journal = length)?;
            }
            self.store.commit()?;
        }
        self.outbox.queue(&self.home, &self.gate.settings)
    }

    pub(crate) fn roll_back(&mut self) {
        self.batch = Batch::default();
        self.outbox = Outbox::default();
        self.filters.forget_verdicts();
        self.irreplaceable.clear();
        self.store.roll_back();
    }
}

pub(crate) fn expiry(retention_days: Option<u32>) -> Option<i64> {
    let today = time::now() / DAY;
    retention_days.map(|days| (today - i64::from(days)) * DAY)
}
