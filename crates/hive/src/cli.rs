//! Finds and starts `hive-mind-cli`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base::files;
use base::home::{self, Home};
use base::paths::resolved;
use base::settings::{HiveMind, Settings};
use serde_json::{Value, json};

use crate::server::Server;

pub struct Cli<'a> {
    pub(crate) home: &'a Home,
    pub(crate) settings: &'a HiveMind,
    program: &'a Path,
}

/// The CLI's absolute path, and Node's if it is a script. Hooks may not have the user's PATH.
pub fn locate(given: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    let program = if given.exists() {
        base::paths::absolute(given)?
    } else {
        which::which(given).unwrap_or_else(|_| given.to_owned())
    };
    ensure!(
        program.is_file(),
        "the hive-mind CLI {} does not exist",
        given.display()
    );
    if is_script(&program) {
        return Ok((
            program,
            Some(std::path::absolute(
                which::which("node").context("the hive-mind CLI needs `node` on PATH")?,
            )?),
        ));
    }
    ensure!(
        which::which(&program).is_ok(),
        "the hive-mind CLI {} is not executable",
        given.display()
    );
    Ok((program, None))
}

fn is_script(program: &Path) -> bool {
    resolved(program)
        .extension()
        .is_some_and(|ending| ending == "js" || ending == "mjs" || ending == "cjs")
}

impl<'a> Cli<'a> {
    /// `None` unless the settings name one.
    pub fn configured(home: &'a Home, settings: &'a Settings) -> Option<Self> {
        Some(Self {
            home,
            settings: &settings.hive_mind,
            program: settings.hive_mind.cli_path.as_deref()?,
        })
    }

    /// Makes a real call that changes nothing.
    pub fn check(&self) -> Result<String> {
        self.call(
            "recall_memory",
            json!({"query": "hooks-codex", "limit": 1, "scope": "personal"}),
            Duration::from_secs(15),
        )?;
        Ok(format!("{} answers", self.program.display()))
    }

    /// Makes one call, and returns the text of its result.
    pub(crate) fn call(&self, tool: &str, arguments: Value, within: Duration) -> Result<String> {
        let deadline = Instant::now() + within;
        self.start(within)?.call(tool, arguments, deadline)
    }

    /// One starts at a time, since the first opens of a new store race.
    pub(crate) fn start(&self, within: Duration) -> Result<Server> {
        let deadline = Instant::now() + within;
        let turn = files::lock(&self.home.lock("hive-mind-call"), within)?;
        let _turn = turn.context("another hive-mind is still starting")?;
        Server::start(&mut self.command(), deadline).context("hive-mind failed to start")
    }

    fn command(&self) -> Command {
        let node = is_script(self.program).then(|| {
            self.settings
                .node_path
                .as_deref()
                .unwrap_or("node".as_ref())
        });
        let mut command = Command::new(node.unwrap_or(self.program));
        command
            .args(node.map(|_| self.program))
            .current_dir(&self.home.data);
        // With a provider's key in its environment, it sends text there for embedding.
        for name in home::api_key_variables()
            .into_iter()
            .filter(|_| !self.settings.pass_api_keys)
        {
            command.env_remove(name);
        }
        command
    }
}
