//! Recall runs in a child, so a hook outlives any crash or hang of the store.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use capture::child::Child;
use capture::home;
use capture::recall::{self, Answer, Request};

pub struct MemoryCli(Result<Child>);

impl MemoryCli {
    pub fn start() -> Self {
        Self(
            home::memory_cli()
                .and_then(|program| Child::start(Command::new(program).arg(recall::VERB))),
        )
    }

    pub fn ask(&mut self, request: &Request, deadline: Instant) {
        if let (Ok(child), Ok(request)) = (&mut self.0, serde_json::to_vec(request)) {
            child.send(&request, deadline);
        }
    }

    pub fn answer(self, deadline: Instant) -> Result<String> {
        let mut child = self.0?;
        let output = match child.read_line(deadline) {
            Ok(output) => output,
            Err(error) => {
                // A child that hangs on a dead disk does not even die at once.
                child.abandon();
                return Err(error).context("the memory CLI was stopped");
            }
        };
        let Ok(answer) = serde_json::from_slice::<Answer>(&output) else {
            let status = child
                .wait(deadline)
                .map(|status| format!(" ({status})"))
                .unwrap_or_default();
            bail!("the memory CLI gave no answer{status}");
        };
        child.abandon();
        let context = answer.map_err(anyhow::Error::msg)?;
        ensure!(
            context.len() <= codex::event::CONTEXT_LIMIT,
            "the memory CLI gave more context than Codex takes"
        );
        Ok(context)
    }
}
