//! The two files that install keeps in the Codex home: the backup, and a pointer that says what was done.
//! Both are written before hooks.json and removed after it, and uninstall works without either.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use base::files;
use base::text::sha256;
use serde::{Deserialize, Serialize};

use crate::Site;
use crate::hooks_json::Displaced;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// Null if there was no hooks.json.
    pub backup: Option<PathBuf>,
    pub original_sha256: Option<String>,
    pub installed_sha256: Option<String>,
    pub displaced: Displaced,
    /// What `--trust` wrote, by trust key.
    pub trusted: BTreeMap<String, Trusted>,
    /// Codex had no config.toml before we or `--trust` wrote to it.
    pub created_config: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trusted {
    pub hash: String,
    /// What the user trusted at this position before.
    pub replaced: Option<String>,
}

impl Site {
    pub(crate) fn pointer_path(&self) -> PathBuf {
        self.codex_home.join("hooks-codex-install.json")
    }

    pub(crate) fn backup_path(&self) -> PathBuf {
        self.codex_home.join("hooks.json.hooks-codex-backup")
    }

    /// A newer record may list changes that this version could not undo.
    pub(crate) fn check_record_version(&self) -> Result<()> {
        let bytes = std::fs::read(self.pointer_path()).unwrap_or_default();
        let record: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        ensure!(
            record["version"].as_u64() <= Some(VERSION.into()),
            "a newer hooks-codex wrote {}; use that version, so that nothing is left behind",
            self.pointer_path().display()
        );
        Ok(())
    }

    /// `None` if it is missing or damaged.
    pub(crate) fn record(&self) -> Option<Record> {
        serde_json::from_slice(&std::fs::read(self.pointer_path()).ok()?).ok()
    }

    pub(crate) fn save_record(&self, record: &Record) -> Result<()> {
        let record = Record {
            version: VERSION,
            ..record.clone()
        };
        if self.record().as_ref() == Some(&record) {
            return Ok(());
        }
        files::replace(
            &self.pointer_path(),
            format!("{}\n", serde_json::to_string_pretty(&record)?).as_bytes(),
        )
    }

    /// `None` if it is missing, or not what the pointer says was saved.
    pub(crate) fn backup(&self, record: Option<&Record>) -> Option<Vec<u8>> {
        let expected = record.and_then(|record| record.original_sha256.as_ref());
        std::fs::read(self.backup_path())
            .ok()
            .filter(|bytes| expected.is_none_or(|expected| *expected == sha256(bytes)))
    }
}
