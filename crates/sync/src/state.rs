//! What this machine has sent to a remote and read from it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use base::files;
use memory::store::{Cursor, Store};
use serde::{Deserialize, Serialize};

use crate::Link;
use crate::git::Tips;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// Our branch. It is random, so it says nothing about the machine.
    pub branch: String,
    pub sent: Sent,
    /// Saved before a push, in case we die before we hear how it went.
    pub attempted: Option<Sent>,
    pub read: BTreeMap<String, Read>,
    /// Where the store stood. If it no longer knows this, it was repaired or replaced.
    pub store: Cursor,
    /// The remote has refused to let our branch be rewritten without forgotten text.
    #[serde(default)]
    pub holds_forgotten: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub commit: Option<String>,
    pub segments: u32,
    pub frames: Cursor,
    /// How many of the tombstones on file have been dealt with.
    pub tombstones: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Read {
    pub commit: String,
    pub segments: u32,
}

impl State {
    pub fn load(link: &Link, tips: &Tips) -> Result<Self> {
        let saved = files::found(fs_err::read(link.folder.join("state.json")))?;
        let mut state: Self = saved
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let tip = tips.get(&state.branch);
        if let Some(landed) = state
            .attempted
            .take()
            .filter(|attempted| attempted.commit.as_ref() == tip)
        {
            state.sent = landed;
        }
        // Somebody else wrote to our branch, so this data folder is a copy; or the branch is gone.
        // Either way we start a new one and never overwrite theirs.
        if state.branch.is_empty() || state.sent.commit.as_ref() != tip {
            state.branch = format!("{:016x}", fastrand::u64(..));
            state.sent = Sent::default();
            state.holds_forgotten = false;
        }
        let store = Store::read(link.home, Duration::from_secs(5))?;
        if !store.knows(&state.store)? || !store.knows(&state.sent.frames)? {
            (state.read, state.sent.frames, state.store) = Default::default();
        }
        Ok(state)
    }

    pub fn save(&self, link: &Link) -> Result<()> {
        files::replace(&link.folder.join("state.json"), &serde_json::to_vec(self)?)
    }
}
