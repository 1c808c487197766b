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
    /// The session's folder within the project.
    pub folder: Option<String>,
    /// `None` for a preview or an ephemeral run, which leave no trace.
    pub session: Option<String>,
    pub transcript: Option<PathBuf>,
    /// For a brief: the rollouts that reverts have started today, each with its thread.
    pub reverts: Vec<(String, PathBuf)>,
    /// Whether what is said now will be stored.
    pub is_captured: bool,
    pub questions: Vec<Question>,
    /// How long the answer may wait for ingest.
    pub wait_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// With Codex's word for how the session starts, such as "resume".
    Brief(String),
    /// The standing rules, for a subagent.
    Rules,
    /// Already redacted.
    Prompt(String),
    /// The signature of a command's error.
    Error(u32),
    /// What the turn that has just ended did to the rules and notes.
    Changes,
}

/// Either part may be empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Told {
    /// For the model.
    pub context: String,
    /// For the user.
    pub notice: String,
}

/// What to tell, or why the memory could not say.
pub type Answer = Result<Told, String>;

impl Request {
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes)
    }
}

pub fn line_of(answer: &Answer) -> serde_json::Result<String> {
    Ok(serde_json::to_string(answer)? + "\n")
}
