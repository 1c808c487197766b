//! Gives vectors to the frames and rules that lack them, newest first.
//!
//! The encoding is done without the writer's lock, so capture and commands go on meanwhile. Each
//! batch is committed by itself, so a run that is stopped loses little.

use std::time::Duration;

use anyhow::{Result, anyhow};
use base::home::Home;
use encoder::{Encoder, ModelFile, Vector};

use super::{model, windows};
use crate::ingest;
use crate::rule::Statement;
use crate::store::key::SessionKey;
use crate::store::{Store, Stored};

/// About a second of work.
const TEXTS_A_BATCH: usize = 400;
const READ_WAIT: Duration = Duration::from_secs(10);

/// Whether there is anything to embed.
pub fn is_due(home: &Home) -> bool {
    let has_work = || {
        let store = Store::read(home, READ_WAIT)?;
        anyhow::Ok(
            !store.unembedded_sessions()?.is_empty() || !unembedded_rules(&store)?.is_empty(),
        )
    };
    home.searches_by_meaning() && has_work().unwrap_or(false)
}

/// How many frames are yet to be embedded.
pub fn backlog(store: &Store) -> Result<usize> {
    let sessions = store.unembedded_sessions()?.into_iter();
    sessions
        .map(|session| Ok(store.unembedded_frames(session)?.len()))
        .sum()
}

/// Works until nothing is left. The caller holds the lock of [`super::PART`]. `progress` is told
/// how many frames each batch had.
pub fn run(home: &Home, threads: usize, mut progress: impl FnMut(usize)) -> Result<()> {
    if !home.searches_by_meaning() {
        return Ok(());
    }
    let model = model::open_checked(home)?;
    loop {
        let batch = Batch::next(&Store::read(home, READ_WAIT)?, threads * TEXTS_A_BATCH)?;
        if batch.sessions.is_empty() && batch.rules.is_empty() {
            break;
        }
        let vectors = encode_all(&model, &batch.texts, threads)?;
        if !home.searches_by_meaning() {
            break;
        }
        batch.store(home, &vectors)?;
        progress(batch.frames.len());
    }
    Ok(())
}

#[derive(Default)]
struct Batch {
    /// One for each rule, and then the windows of each frame.
    texts: Vec<String>,
    rules: Vec<Statement>,
    /// Each with the number of its windows.
    frames: Vec<(Stored, usize)>,
    sessions: Vec<SessionKey>,
}

impl Batch {
    fn next(store: &Store, size: usize) -> Result<Self> {
        let mut rules = unembedded_rules(store)?;
        rules.truncate(size);
        let mut batch = Self {
            texts: rules.iter().map(Statement::with_occasion).collect(),
            rules,
            ..Self::default()
        };
        for session in store.unembedded_sessions()? {
            batch.sessions.push(session);
            let project = store.project_of(session)?;
            for key in store.unembedded_frames(session)? {
                if batch.texts.len() >= size {
                    return Ok(batch);
                }
                for stored in store.frames(&project, key..=key)? {
                    let windows = windows::of(&stored.1);
                    batch.frames.push((stored, windows.len()));
                    batch.texts.extend(windows);
                }
            }
        }
        Ok(batch)
    }

    fn store(&self, home: &Home, vectors: &[Vector]) -> Result<()> {
        ingest::write_derived(home, |store| {
            // What was forgotten or changed during the encoding must leave no vector.
            let now = Store::read(home, READ_WAIT)?;
            let (of_rules, mut of_frames) = vectors.split_at(self.rules.len());
            let standing: foldhash::HashSet<_> = now
                .all_standing_rules()?
                .iter()
                .map(Statement::with_occasion)
                .collect();
            for (rule, vector) in self.rules.iter().zip(of_rules.chunks(1)) {
                if standing.contains(&rule.with_occasion()) {
                    store.put_rule_vectors(rule, vector)?;
                }
            }
            for ((key, frame), count) in &self.frames {
                let (own, rest) = of_frames.split_at(*count);
                of_frames = rest;
                if now
                    .find(frame.id)?
                    .is_some_and(|found| found.0 == *key && found.1.text == frame.text)
                {
                    store.put_vectors(*key, own)?;
                }
            }
            for session in &self.sessions {
                store.update_sketches(*session)?;
                if store.unembedded_frames(*session)?.is_empty() {
                    store.mark_embedded(*session)?;
                }
            }
            Ok(())
        })
    }
}

fn unembedded_rules(store: &Store) -> Result<Vec<Statement>> {
    let mut unembedded = Vec::new();
    for rule in store.all_standing_rules()? {
        if store.rule_vector(&rule)?.is_none() {
            unembedded.push(rule);
        }
    }
    Ok(unembedded)
}

fn encode_all(model: &ModelFile, texts: &[String], threads: usize) -> Result<Vec<Vector>> {
    let encode = |share: &[String]| Encoder::new(model)?.encode(share);
    std::thread::scope(|scope| {
        let shares = texts.chunks(texts.len().div_ceil(threads).max(1));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(move || encode(share)))
            .collect();
        let mut vectors = Vec::new();
        for worker in workers {
            vectors.extend(worker.join().map_err(|_| anyhow!("the encoder failed"))??);
        }
        Ok(vectors)
    })
}
