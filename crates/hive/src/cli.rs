//! Calls `hive-mind-cli`, one call at a time: first opens of its store race, and each call starts two Node processes.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use capture::child::Child;
use capture::home::{self, Home};
use capture::project::resolved;
use capture::settings::{HiveMind, Settings};
use capture::{files, text};
use serde_json::{Value, json};

const OUTPUT_LIMIT: u64 = 16 << 20;

pub struct Cli<'a> {
    pub(crate) home: &'a Home,
    pub(crate) settings: &'a HiveMind,
    program: &'a Path,
}

/// The CLI's absolute path, and Node's if it is a script. Hooks may not have the user's PATH.
pub fn locate(given: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    let program = if given.exists() {
        capture::project::absolute(given)?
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

    /// The text of the tool's result. The CLI exits 0 on a tool's error and on a timeout too.
    pub(crate) fn call(&self, tool: &str, arguments: Value, within: Duration) -> Result<String> {
        let deadline = Instant::now() + within;
        let call = || {
            let _turn = files::lock(&self.home.lock("hive-mind-call"), within)?
                .context("another call is still running")?;
            let mut command = self.command();
            command.args([
                "mcp",
                "call",
                tool,
                "--args",
                &arguments.to_string(),
                "--json",
                "--timeout-ms",
                &within.as_millis().to_string(),
            ]);
            // On a pipe it cuts its output at 64 KB.
            let mut output = tempfile::tempfile_in(&self.home.data)?;
            let mut child = Child::start_with_stdout(&mut command, output.try_clone()?.into())?;
            child.send(b"", deadline);
            let status = child.wait(deadline)?;
            ensure!(status.success(), "it ended with {status}");
            let mut printed = Vec::new();
            output
                .rewind()
                .and_then(|()| output.take(OUTPUT_LIMIT).read_to_end(&mut printed))?;
            let envelope: Value = serde_json::from_slice(&printed)
                .ok()
                .context("its output is not JSON")?;
            let result = envelope["content"][0]["text"]
                .as_str()
                .or(envelope["error"].as_str())
                .unwrap_or_default();
            if envelope["ok"] != true || envelope["isError"] == true {
                bail!(
                    "{}",
                    text::clip(result.lines().next().unwrap_or("it gave no reason"), 200)
                );
            }
            Ok(result.to_owned())
        };
        call().with_context(|| format!("hive-mind's {tool} failed"))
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
