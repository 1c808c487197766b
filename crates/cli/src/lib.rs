//! The `hooks-codex` command line: one file per verb in `cmd`.

mod cmd;
mod for_hooks;
mod here;
mod learn;
mod listing;
mod mcp;
mod out;
mod progress;
mod published_model;
mod told;
mod view;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

pub use cmd::Cli;

/// A failure that the command has already explained.
#[derive(Debug)]
struct Reported;

impl std::fmt::Display for Reported {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        Ok(())
    }
}

pub fn main() -> ExitCode {
    // Codex is waiting for these two, and building the argument parser takes longer than they do.
    let done = match std::env::args_os().nth(1) {
        Some(verb) if verb == capture::request::VERB => for_hooks::answer(),
        Some(verb) if verb == capture::inbox::INGEST_VERB => for_hooks::ingest(),
        _ => Cli::from_arguments().run(),
    };
    match done.map_err(memory::store::error::explain) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<Reported>() => ExitCode::FAILURE,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(
                std::io::stderr(),
                "error: {}",
                base::text::printable(&format!("{error:#}"))
            );
            ExitCode::FAILURE
        }
    }
}
