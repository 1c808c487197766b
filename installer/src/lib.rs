//! Puts the hooks into a Codex home, proves that Codex will run them, and takes them out again.

pub mod entry;
mod hooks_json;
pub mod install;
mod mcp;
mod node_package;
mod plugin;
mod record;
pub mod toml_file;
mod trust;
pub mod uninstall;
pub mod verify;

pub use plugin::ID as PLUGIN_ID;

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use base::files;
use base::home::{self, Home};

/// Our own folders and the Codex home that they are installed into.
pub struct Site {
    pub home: Home,
    pub codex_home: PathBuf,
}

impl Site {
    pub fn new(home: &Home) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            codex_home: home::codex_home()?,
        })
    }

    pub fn hooks_json(&self) -> PathBuf {
        self.codex_home.join("hooks.json")
    }

    fn codex_config(&self) -> PathBuf {
        self.codex_home.join("config.toml")
    }

    /// The user's own Codex, which finds the same home as we did.
    fn codex(&self) -> Result<Command> {
        Ok(Command::new(
            which::which("codex")
                .ok()
                .context("`codex` is not on PATH")?,
        ))
    }

    /// Every change to the Codex home begins here.
    fn lock(&self) -> Result<File> {
        self.check_record_version()?;
        let path = self.home.lock("install");
        files::lock(&path, Duration::from_secs(60))?
            .context("another install or uninstall is still running")
    }
}
