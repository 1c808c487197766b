//! What a hook asks the memory CLI on its stdin, and what comes back.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::project::Project;

/// The verb of the memory CLI that answers one [`Request`].
pub const VERB: &str = "answer-hook";

/// How much longer SessionStart may take when the settings name a second memory.
pub const SECOND_MEMORY_WAIT: Duration = Duration::from_millis(1500);

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub project: Project,
    /// `None` for a preview or an ephemeral run, which leave no trace.
    pub session: Option<String>,
    pub question: Question,
    /// The most context to return.
    pub bytes: usize,
    /// How long the answer may wait for ingest.
    pub wait_ms: u64,
    /// Whether to ask the second memory too.
    pub second_memory: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    Brief {
        source: String,
        transcript: Option<PathBuf>,
    },
    /// Already redacted.
    Prompt(String),
    /// The signatures of error lines in a command's output.
    Error(Vec<u32>),
}

/// The context to inject, which may be empty, or why there is none.
pub type Answer = Result<String, String>;
