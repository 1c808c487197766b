//! Recall runs in a child, so a hook outlives any crash or hang of the store.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base::child::{Child, TimedOut};
use base::home;
use capture::request::{self, Answer, Request, Told};

use crate::patience::Patience;

/// How long a child that gave no answer gets to end, so that its status can be logged.
const EXIT_WAIT: Duration = Duration::from_millis(100);

pub struct MemoryCli(Result<Child>);

impl MemoryCli {
    pub fn start() -> Self {
        Self(
            home::memory_cli()
                .and_then(|program| Child::start(Command::new(program).arg(request::VERB))),
        )
    }

    pub fn ask(&mut self, request: &Request, deadline: Instant) {
        if let (Ok(child), Ok(request)) = (&mut self.0, serde_json::to_vec(request)) {
            child.send(&request, deadline);
        }
    }

    /// Waits until the usual deadline, or for `at_least` if that is longer.
    pub fn answer(self, patience: &Patience, at_least: Duration) -> Result<Told> {
        let mut child = self.0?;
        let mut output = child.output()?;
        let mut line = output.lines(patience.deadline());
        if !at_least.is_zero() && line.as_ref().is_err_and(|error| error.is::<TimedOut>()) {
            line = output.lines(patience.extended(at_least));
        }
        let line = match line {
            Ok(line) => line,
            Err(error) => {
                // A child that hangs on a dead disk does not even die at once.
                child.abandon();
                return Err(error).context("the memory CLI was stopped");
            }
        };
        let Ok(answer) = serde_json::from_slice::<Answer>(&line) else {
            let status = child
                .wait(Instant::now() + EXIT_WAIT)
                .map(|status| format!(" ({status})"));
            bail!(
                "the memory CLI gave no answer{}",
                status.unwrap_or_default()
            );
        };
        child.abandon();
        let told = answer.map_err(anyhow::Error::msg)?;
        ensure!(
            told.context.len() <= codex::event::CONTEXT_LIMIT,
            "the memory CLI gave more context than Codex takes"
        );
        Ok(told)
    }
}
