//! The user's own programs, called on lifecycle events with one JSON object on stdin.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base::settings::{self, Extension, Lifecycle};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::health;
use base::child::Child;
use base::home::Home;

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

/// A call under way.
pub struct Call<'a> {
    extension: &'a Extension,
    child: Result<Child>,
    deadline: Instant,
}

impl<'a> Call<'a> {
    /// The call ends at the extension's own timeout, or at `not_after` if that is sooner.
    pub fn start(
        extension: &'a Extension,
        home: &Home,
        message: &Value,
        not_after: Option<Instant>,
    ) -> Self {
        let timeout = Instant::now() + Duration::from_millis(extension.timeout_ms);
        let deadline = not_after.map_or(timeout, |limit| limit.min(timeout));
        let mut child = spawn(extension, home);
        if let Ok(child) = &mut child {
            child.send(format!("{message}\n").as_bytes(), deadline);
        }
        Self {
            extension,
            child,
            deadline,
        }
    }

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
            let output = child.output()?.all(self.deadline)?;
            let status = child.wait(self.deadline)?;
            ensure!(status.success(), "it ended with {status}");
            read(&output)
        });
        let name = &self.extension.name;
        let part = format!(
            "extension-{}",
            name.replace(|c: char| !c.is_alphanumeric(), "-")
        );
        health::track(
            home,
            &part,
            finished.with_context(|| format!("extension {name:?} failed")),
        )
    }
}

/// It runs in the settings folder, so that nothing in a repository can stand in for its files.
fn spawn(extension: &Extension, home: &Home) -> Result<Child> {
    let folder = home.config.parent().unwrap_or(&home.data);
    let (program, arguments) = extension
        .command
        .split_first()
        .context("its command is empty")?;
    let mut program = PathBuf::from(program);
    if program.components().count() > 1 {
        program = folder.join(settings::expand(&program)?);
    }
    Child::start(Command::new(program).args(arguments).current_dir(folder))
}
