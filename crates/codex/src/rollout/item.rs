//! What a rollout says, whichever version of Codex wrote it.

use std::path::PathBuf;

use crate::json::Object;
use crate::wrappers::Writer;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Milliseconds since the epoch.
    pub at: i64,
    /// Codex's turn id or, in files that have none, the time of the prompt.
    pub turn: String,
    /// Tells it from the others of its turn: a tool call's id, or a word such as "prompt 1".
    pub slot: String,
    /// The folder of the turn.
    pub cwd: PathBuf,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// With its client's wrappers.
    Prompt(String, Writer),
    /// The final reply of a turn, or what a chat's model sent through its tool.
    Reply(String),
    Plan(String),
    /// The objective that the user set with `/goal`.
    Goal(String, Writer),
    /// A question of the model's, and what the user answered.
    Answer {
        question: String,
        answer: String,
    },
    /// The findings of `/review`.
    Review(String),
    Command(Command),
    Edit {
        files: Vec<String>,
    },
    /// Any other tool call, a command that was declined or stopped, or a patch that did not apply.
    Tool {
        name: String,
        failed: bool,
    },
    /// The thread id of a subagent that was started or heard from.
    Subagent(String),
    /// The user took back the turns from this time on.
    Reverted {
        since: i64,
    },
    Compacted,
    Completed,
    Interrupted,
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    pub line: String,
    /// Where it ran, if the rollout says so. It may be relative to the folder of the turn.
    pub folder: Option<PathBuf>,
    /// `None` when the model's script printed only the output.
    pub exit_code: Option<i64>,
    pub output: String,
}

impl Item {
    pub(super) fn tool(name: &str, succeeded: bool) -> Self {
        Self::Tool {
            name: name.to_owned(),
            failed: !succeeded,
        }
    }
}

impl Command {
    /// From a `CommandExecution` item or an `exec_command_end` event. `None` if it never ran.
    pub(super) fn of(item: &Object) -> Option<Self> {
        Some(Self {
            line: command_line(item, "command")?,
            folder: item.text("cwd").map(|cwd| path_of(&cwd)),
            exit_code: Some(item.get("exit_code")?),
            output: item.text("aggregated_output").unwrap_or_default(),
        })
    }

    /// Whether it was ended with Ctrl-C, as a development server is.
    pub fn was_stopped(&self) -> bool {
        let tail = base::text::tail(self.output.trim_end(), 2_000);
        let shows_ctrl_c = tail.ends_with("^C") || tail.contains("\n^C") || tail.starts_with("^C");
        self.exit_code != Some(0) && (shows_ctrl_c || self.exit_code == Some(130))
    }
}

/// A command as the model wrote it, from a string or from `[shell, "-lc", script]`.
pub(super) fn command_line(object: &Object, key: &str) -> Option<String> {
    if let Some(line) = object.text(key) {
        return Some(line);
    }
    let mut words: Vec<String> = object.get(key)?;
    match words.iter().rev().nth(1).map(String::as_str) {
        Some("-lc" | "-Command" | "/c") => words.pop(),
        Some("-c") if words.len() == 3 && words[0].ends_with("sh") => words.pop(),
        _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
    }
}

/// Codex writes a folder as a path or as a `file:` URI.
fn path_of(folder: &str) -> PathBuf {
    let Some(encoded) = folder.strip_prefix("file://") else {
        return folder.into();
    };
    let path = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    let has_drive = path.get(2..3) == Some(":");
    path[usize::from(has_drive)..].into()
}
