//! A segment: JSON, compressed with zstd, encrypted with age.

use anyhow::{Context, Result, bail, ensure};
use memory::frame::Frame;
use memory::tombstones::Tombstone;
use serde::{Deserialize, Serialize};

use crate::Link;

/// The prefix of every machine's branch.
pub const BRANCHES: &str = "hooks-codex/";
const VERSION: u32 = 1;
/// Far above what a machine writes.
const PLAIN_LIMIT: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Segment {
    version: u32,
    /// The branch and place that it was written for, so that it cannot be moved or left out unseen.
    branch: String,
    pub number: u32,
    pub machine: String,
    pub author: Option<String>,
    /// Written for a remote that several people share.
    pub team: bool,
    pub frames: Vec<Frame>,
    pub tombstones: Vec<Tombstone>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// A segment as the remote has it.
#[derive(Clone)]
pub struct Sealed {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Link<'_> {
    pub(crate) fn new_segment(&self, branch: &str, number: u32) -> Segment {
        let host = || gethostname::gethostname().to_string_lossy().into_owned();
        Segment {
            version: VERSION,
            branch: branch.to_owned(),
            number,
            machine: self.settings.sync.machine.clone().unwrap_or_else(host),
            author: self.settings.sync.author.clone(),
            team: self.remote.project.is_some(),
            frames: Vec::new(),
            tombstones: Vec::new(),
        }
    }

    pub(crate) fn seal(&self, segment: &Segment) -> Result<Sealed> {
        let compressed = zstd::bulk::compress(&serde_json::to_vec(segment)?, 3)?;
        Ok(Sealed {
            name: file_name(segment.number),
            bytes: self.key.encrypt(&compressed)?,
        })
    }

    pub(crate) fn unseal(&self, branch: &str, sealed: &Sealed) -> Result<Segment> {
        let file = format!("{} on branch {BRANCHES}{branch}", sealed.name);
        let damaged = || {
            format!(
                "{file} is damaged or was tampered with; delete that branch, and its machine sends it all again"
            )
        };
        let compressed = match self.key.decrypt(&sealed.bytes) {
            Err(age::DecryptError::NoMatchingKeys) => {
                bail!(
                    "wrong key: {} does not open {file}",
                    self.remote.key_file.display()
                )
            }
            decrypted => decrypted.with_context(damaged)?,
        };
        let mut plain = Vec::new();
        std::io::copy(
            &mut std::io::Read::take(zstd::Decoder::new(&compressed[..])?, PLAIN_LIMIT),
            &mut plain,
        )
        .with_context(damaged)?;
        let Versioned { version } = serde_json::from_slice(&plain).with_context(damaged)?;
        ensure!(
            version <= VERSION,
            "{file} is from a newer hooks-codex; upgrade this one"
        );
        let segment: Segment =
            serde_json::from_slice(&plain).with_context(|| format!("{file} cannot be read"))?;
        ensure!(
            segment.branch == branch && file_name(segment.number) == sealed.name,
            damaged()
        );
        Ok(segment)
    }
}

pub fn file_name(number: u32) -> String {
    format!("{number:08}.age")
}
