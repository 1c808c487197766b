//! Empties the inbox into the store. A record is deleted only after its commit, and a frame that
//! comes twice is stored once, so a kill at any point loses and doubles nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use capture::extension::Lifecycle;
use capture::files;
use capture::health::{self, Fault};
use capture::home::{Entry, Home};
use capture::inbox::{self, Captured, Record};
use capture::project::Project;
use serde_json::json;

use super::Writer;
use crate::frame::Source;
use crate::frame::{Frame, Kind};
use crate::store::{self, Store};

/// How long ingest waits for a store that another program has locked.
const LOCKED_WAIT: Duration = Duration::from_secs(45);
/// How long a command that only reads waits to catch up.
const CATCH_UP_WAIT: Duration = Duration::from_secs(3);
const RECORDS_A_BATCH: usize = 256;

/// The detached process: works until the inbox is empty, unless another writer is at it.
pub fn run(home: &Home) -> Result<()> {
    while let Some(lock) = files::lock(&inbox::writer_lock(home), Duration::ZERO)? {
        drop(drained(home, lock, LOCKED_WAIT)?);
        // Checked after the lock is gone, so a hook that saw it taken is never missed.
        if inbox::pending(home)?.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Brings the store up to date for a user's command. Writes nothing when it already is.
pub fn catch_up(home: &Home, project: &Project) -> Result<()> {
    match Store::read(home, CATCH_UP_WAIT) {
        Ok(store) if !queue_unseen(home, &store, project)? && inbox::pending(home)?.is_empty() => {
            return Ok(());
        }
        _ => {}
    }
    let deadline = Instant::now() + CATCH_UP_WAIT;
    let lock = files::lock(&inbox::writer_lock(home), CATCH_UP_WAIT)?
        .context("another hooks-codex is writing to the store")?;
    drained(
        home,
        lock,
        deadline.saturating_duration_since(Instant::now()),
    )?
    .close()
}

/// Queues what no hook will announce: the rest of a turn that died, and a remote that was added.
/// True if there was any.
pub fn queue_unseen(home: &Home, store: &Store, project: &Project) -> Result<bool> {
    let mut transcripts: Vec<_> = store
        .grown_rollouts(&project.id)?
        .into_iter()
        .map(Some)
        .collect();
    if transcripts.is_empty() && !store.adoptable(project)?.is_empty() {
        transcripts.push(None);
    }
    for transcript in transcripts.iter().cloned() {
        let (session, turn, cwd) = Default::default();
        let record = Record {
            at: capture::now(),
            session,
            turn,
            cwd,
            project: project.clone(),
            transcript,
            captured: Captured::Nothing,
        };
        inbox::append(home, &record)?;
    }
    Ok(!transcripts.is_empty())
}

fn drained(home: &Home, lock: std::fs::File, wait: Duration) -> Result<Writer> {
    let drained = Writer::open(home, lock, wait).and_then(|mut writer| {
        writer
            .retry_held()
            .and_then(|()| writer.drain())
            .map(|()| writer)
    });
    health::track(home, "ingest", drained.map_err(store::explain))
}

impl Writer {
    pub(super) fn drain(&mut self) -> Result<()> {
        self.commit()?;
        self.draining = true;
        for paths in inbox::pending(&self.home)?.chunks(RECORDS_A_BATCH) {
            if self.attempt(paths, true)?.is_err() {
                paths.iter().try_for_each(|path| self.isolate(path))?;
            }
            paths.iter().try_for_each(|path| files::remove(path))?;
            self.took_live = true;
        }
        self.draining = false;
        Ok(())
    }

    /// Stores one record of a batch that failed. If it fails alone, and without its rollout too, it is set aside.
    fn isolate(&mut self, path: &Path) -> Result<()> {
        let alone = [path.to_owned()];
        let Err(first) = self.attempt(&alone, true)? else {
            return Ok(());
        };
        let Err(error) = self.attempt(&alone, false)? else {
            Fault::new("ingest", &first.context("a rollout could not be read")).log(&self.home);
            return Ok(());
        };
        let aside = self
            .home
            .path(Entry::SetAside)
            .join(path.file_name().unwrap_or_default());
        files::create_folder(&self.home.path(Entry::SetAside))?;
        fs_err::rename(path, &aside)?;
        Fault::new(
            "ingest",
            &error.context(format!("a damaged record was moved to {}", aside.display())),
        )
        .log(&self.home);
        Ok(())
    }

    /// The outer error is the store's or the disk's, and stops ingest. The inner one is a record's.
    fn attempt(&mut self, paths: &[PathBuf], with_rollouts: bool) -> Result<Result<()>> {
        let work = catch_unwind(AssertUnwindSafe(|| {
            let records = paths
                .iter()
                .map(|path| inbox::parse(&fs_err::read(path)?))
                .collect::<Result<Vec<_>>>()?;
            let mut compacted = Vec::new();
            for (index, record) in records.iter().enumerate() {
                let is_compaction = matches!(record.captured, Captured::Compaction(_));
                let has_successor = records[index + 1..]
                    .iter()
                    .any(|later| later.transcript == record.transcript);
                self.adopt(&record.project)?;
                // The rollout goes first: it has the earlier turns, and the tool calls before a reply.
                if let Some(path) = record.transcript.as_ref().filter(|_| with_rollouts) {
                    self.read_rollout(
                        path,
                        record,
                        (is_compaction || has_successor).then_some(record.at),
                    )?;
                }
                self.store_said(record)?;
                compacted.extend(is_compaction.then_some(&record.project.id));
            }
            compacted.dedup();
            compacted
                .iter()
                .try_for_each(|project| self.clean_up(project))
        }));
        match work.unwrap_or_else(|_| Err(anyhow!("it made ingest panic"))) {
            Ok(()) => self.commit().map(Ok),
            Err(error) => {
                self.roll_back();
                if store::is_its_fault(&error) {
                    Err(error)
                } else {
                    Ok(Err(error))
                }
            }
        }
    }

    fn read_rollout(&mut self, path: &Path, record: &Record, until: Option<i64>) -> Result<()> {
        let followed = path
            .exists()
            .then(|| self.follow(path, record, until))
            .transpose()?;
        let open = match record.captured {
            Captured::Reply(_) => false,
            // These fire before their turn is in the file, so a turn that ends there is the one before.
            Captured::Prompt(_) | Captured::Compaction(_) => true,
            Captured::Nothing => followed
                .as_ref()
                .is_some_and(|followed| !followed.turn_ended),
        };
        self.watch(
            &record.project,
            path,
            open.then(|| followed.map_or(0, |followed| followed.length)),
        )
    }

    fn store_said(
        &mut self,
        Record {
            at,
            session,
            turn,
            project,
            captured,
            ..
        }: &Record,
    ) -> Result<()> {
        let (kind, text) = match captured {
            Captured::Prompt(text) => (Kind::Prompt, text.clone()),
            Captured::Reply(text) => (Kind::Reply, text.clone()),
            Captured::Compaction(trigger) => {
                (Kind::Compaction, format!("Context compacted ({trigger})."))
            }
            Captured::Nothing => return Ok(()),
        };
        // Several compactions can fall in one turn, and a hand-typed event has no turn.
        let turn = if turn.is_empty() || kind == Kind::Compaction {
            &format!("{} {at}", project.id)
        } else {
            turn
        };
        let mut frame = Frame::new(&project.id, session, turn, kind, *at, text);
        frame.details.branch.clone_from(&project.branch);
        self.add(frame, Source::Live)?;
        match captured {
            Captured::Reply(_) => self.observe(
                Lifecycle::AgentEnd,
                session,
                &project.id,
                || json!({"outcome": "success", "success": true}),
            ),
            Captured::Compaction(trigger) => {
                self.observe(
                    Lifecycle::BeforeCompaction,
                    session,
                    &project.id,
                    || json!({"trigger": trigger, "compacted_count": -1}),
                );
            }
            _ => {}
        }
        Ok(())
    }
}
