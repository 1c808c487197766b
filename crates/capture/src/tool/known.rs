//! The signatures of the errors that have a fix in some project. They let the tool hook know,
//! without asking the store, that there is nothing to ask. An entry too many costs one question.

use std::collections::BTreeSet;

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};

pub fn load(home: &Home) -> Vec<u32> {
    let bytes = std::fs::read(home.path(Entry::KnownErrors)).unwrap_or_default();
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

pub fn add(home: &Home, mut signatures: BTreeSet<u32>) -> Result<()> {
    if signatures.is_empty() {
        return Ok(());
    }
    for known in load(home) {
        signatures.remove(&known);
    }
    let bytes: Vec<u8> = signatures.into_iter().flat_map(u32::to_le_bytes).collect();
    files::append(&home.path(Entry::KnownErrors), &bytes).map(drop)
}
