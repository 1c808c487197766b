//! The model's file in the data folder.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base::home::{Entry, Home};
use base::{files, text};
use capture::health;
use encoder::ModelFile;

use super::PART;
use crate::store::key::{PROJECT_LIMIT, SessionKey};
use crate::{forget, ingest};

/// The embedder looks after each batch whether it is still wanted.
const EMBEDDER_WAIT: Duration = Duration::from_secs(60);

/// Takes the published weights and vocabulary, and turns search by meaning on.
pub fn install(home: &Home, weights: &[u8], vocabulary: &str) -> Result<()> {
    let prepared = encoder::prepare(weights, vocabulary)?;
    files::replace(&home.path(Entry::Model), &prepared)?;
    files::replace(
        &home.path(Entry::ModelDigest),
        text::sha256(&prepared).as_bytes(),
    )
}

/// The model, after a check of every byte. That takes too long for a question, but a wrong vector
/// in the store would last.
pub fn open_checked(home: &Home) -> Result<ModelFile> {
    let open = || {
        let path = home.path(Entry::Model);
        ensure!(path.is_file(), "the model {} is missing", path.display());
        let model = ModelFile::open(&path)?;
        let expected = fs_err::read(home.path(Entry::ModelDigest))?;
        let is_whole = expected.trim_ascii() == text::sha256(model.bytes()).as_bytes();
        ensure!(is_whole, "the model {} is damaged", path.display());
        Ok(model)
    };
    open().context("only words are searched until you run `hooks-codex semantic on`")
}

/// Turns search by meaning off, and removes the model and every vector.
pub fn remove(home: &Home) -> Result<()> {
    files::remove(&home.path(Entry::ModelDigest))?;
    let _lock = files::lock(&home.lock(PART), EMBEDDER_WAIT)?
        .context("another hooks-codex is still embedding; try again")?;
    files::remove(&home.path(Entry::Model))?;
    health::clear(home, PART);
    if !home.path(Entry::Store).exists() {
        return Ok(());
    }
    ingest::with_writer(home, |writer| {
        if !writer.store.has_vectors()? {
            return Ok(());
        }
        let last = *SessionKey::all_of(PROJECT_LIMIT - 1).end();
        writer.store.clear_vectors(SessionKey(0)..=last)?;
        writer
            .store
            .update_upkeep(|upkeep| upkeep.owes_scrub = true)?;
        forget::scrub_store(writer).map(drop)
    })
}
