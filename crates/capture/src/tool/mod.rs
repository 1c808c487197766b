//! Shell commands and their output: what a command is for, whether it failed, and with which error.

pub mod errors;
pub mod known;
pub mod purpose;
pub mod shell;

use codex::rollout::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    /// Its exit code is hidden, and its output shows neither.
    Unknown,
}

/// `cargo test | tail` exits 0 whatever the tests do, so there the output decides.
pub fn outcome(command: &Command) -> Outcome {
    match command.exit_code {
        Some(0) if !purpose::hides_exit_code(&command.line) => Outcome::Passed,
        Some(0) | None if errors::reports_success(&command.output) => Outcome::Passed,
        Some(0) | None if errors::reports_failure(&command.output) => Outcome::Failed,
        Some(0) if purpose::shows_the_end(&command.line) => Outcome::Passed,
        Some(0) | None => Outcome::Unknown,
        // `… | grep error` exits 1 when there is none.
        Some(1) if purpose::hides_exit_code(&command.line) && command.output.trim().is_empty() => {
            Outcome::Unknown
        }
        Some(_) => Outcome::Failed,
    }
}
