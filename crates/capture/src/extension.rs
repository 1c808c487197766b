//! The user's own programs, called on lifecycle events with one JSON object on stdin.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::child::Child;
use crate::health;
use crate::home::Home;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    BeforePromptBuild,
    LlmInput,
    LlmOutput,
    AfterToolCall,
    ToolResult,
    BeforeMessageWrite,
    BeforeCompaction,
    AfterCompaction,
    AgentEnd,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub name: String,
    pub command: Vec<String>,
    pub events: Vec<Lifecycle>,
    #[serde(default = "default_timeout")]
    pub timeout_ms: u64,
}

fn default_timeout() -> u64 {
    5_000
}

/// What an extension may answer. No answer means no change.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    pub context: Option<String>,
    pub text: Option<String>,
    pub block: bool,
}

/// What every call gets, and the event's own `fields`.
pub fn message(event: Lifecycle, session: &str, project: &str, mut fields: Value) -> Value {
    (fields["event"], fields["session"], fields["project"]) =
        (json!(event), session.into(), project.into());
    fields
}

pub(crate) fn check(extensions: &[Extension]) -> Result<()> {
    for (
        index,
        Extension {
            name,
            command,
            timeout_ms,
            ..
        },
    ) in extensions.iter().enumerate()
    {
        ensure!(
            extensions[..index]
                .iter()
                .all(|earlier| earlier.name != *name),
            "two extensions are named {name:?}"
        );
        ensure!(
            !command.is_empty(),
            "extension {name:?} has an empty command"
        );
        ensure!(
            (1..=60_000).contains(timeout_ms),
            "timeout_ms of extension {name:?} must be between 1 and 60000"
        );
    }
    Ok(())
}

/// A call under way.
pub struct Call<'a> {
    extension: &'a Extension,
    child: Result<Child>,
    deadline: Instant,
}

impl Extension {
    /// It runs in the settings folder, so that nothing in a repository can stand in for its files.
    pub fn start(&self, home: &Home, message: &Value, not_after: Option<Instant>) -> Call<'_> {
        let own = Instant::now() + Duration::from_millis(self.timeout_ms);
        let (deadline, folder) = (
            not_after.map_or(own, |limit| limit.min(own)),
            home.config.parent().unwrap_or(&home.data),
        );
        let start = || {
            let (program, arguments) =
                self.command.split_first().context("its command is empty")?;
            let program = Path::new(program);
            let program = if program.components().count() > 1 {
                folder.join(crate::settings::expand(program)?)
            } else {
                program.to_owned()
            };
            let mut child =
                Child::start(Command::new(program).args(arguments).current_dir(folder))?;
            child.send(format!("{message}\n").as_bytes(), deadline);
            Ok(child)
        };
        Call {
            extension: self,
            child: start(),
            deadline,
        }
    }

    /// The name of its fault, which is also a file's name.
    pub fn part(&self) -> String {
        format!(
            "extension-{}",
            self.name.replace(|c: char| !c.is_alphanumeric(), "-")
        )
    }
}

impl Call<'_> {
    /// Waits for the answer, and logs a failure.
    pub fn answer(self, home: &Home) -> Result<Answer> {
        self.finish(home, |output| match output.trim_ascii() {
            [] => Ok(Answer::default()),
            // The parser's message would quote the output, which may be the user's text.
            json => serde_json::from_slice(json)
                .ok()
                .context("its answer is not a JSON object of context, text or block"),
        })
    }

    /// Waits for an observer, whose output means nothing.
    pub fn wait(self, home: &Home) -> Result<()> {
        self.finish(home, |_| Ok(()))
    }

    fn finish<T>(self, home: &Home, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let finished = self.child.and_then(|mut child| {
            let (output, status) = (child.read(self.deadline)?, child.wait(self.deadline)?);
            ensure!(status.success(), "it ended with {status}");
            read(&output)
        });
        health::track(
            home,
            &self.extension.part(),
            finished.with_context(|| format!("extension {:?} failed", self.extension.name)),
        )
    }
}
