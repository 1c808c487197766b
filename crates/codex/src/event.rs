//! What Codex writes to a hook's stdin, and what it accepts on stdout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::home::PROGRAM;
use serde_json::json;

use crate::json::Object;

/// Codex cuts longer context and spills it into a world-readable file.
pub const CONTEXT_LIMIT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PostToolUse,
    Stop,
    PreCompact,
    SubagentStart,
    SessionEnd,
}

impl Event {
    pub const ALL: [Self; 7] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PostToolUse,
        Self::Stop,
        Self::PreCompact,
        Self::SubagentStart,
        Self::SessionEnd,
    ];

    /// The events that have an executable of their own. Memory works with these alone.
    pub const MAIN: [Self; 5] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PostToolUse,
        Self::Stop,
        Self::PreCompact,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::PostToolUse => "PostToolUse",
            Self::Stop => "Stop",
            Self::PreCompact => "PreCompact",
            Self::SubagentStart => "SubagentStart",
            Self::SessionEnd => "SessionEnd",
        }
    }

    /// The spelling in Codex's trust keys.
    pub fn snake_name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::UserPromptSubmit => "user_prompt_submit",
            Self::PostToolUse => "post_tool_use",
            Self::Stop => "stop",
            Self::PreCompact => "pre_compact",
            Self::SubagentStart => "subagent_start",
            Self::SessionEnd => "session_end",
        }
    }

    /// The main event whose executable serves this one.
    pub fn served_by(self) -> Self {
        match self {
            Self::SubagentStart => Self::SessionStart,
            Self::SessionEnd => Self::Stop,
            main => main,
        }
    }

    /// The name of its executable, without the platform's suffix.
    pub fn program_name(self) -> String {
        format!(
            "{PROGRAM}-{}",
            self.served_by().snake_name().replace('_', "-")
        )
    }

    pub fn program_in(self, folder: &Path) -> PathBuf {
        folder.join(self.program_name() + std::env::consts::EXE_SUFFIX)
    }

    /// The longest timeout in seconds that Codex accepts without a warning.
    pub fn longest_timeout(self) -> u64 {
        if self == Self::SessionEnd {
            3
        } else {
            u64::MAX
        }
    }

    /// Codex fails the other hooks if they print context.
    pub fn takes_context(self) -> bool {
        !matches!(self, Self::Stop | Self::PreCompact | Self::SessionEnd)
    }

    /// Stdout with `context` for the model and `notice` for the user. Codex sends empty context
    /// as an empty message, so with neither there is no output.
    pub fn output(self, context: &str, notice: &str) -> Option<String> {
        let mut output = serde_json::Map::new();
        if !context.is_empty() && self.takes_context() {
            let specific = json!({"hookEventName": self.name(), "additionalContext": context});
            output.insert("hookSpecificOutput".into(), specific);
        }
        if !notice.is_empty() {
            output.insert("systemMessage".into(), notice.into());
        }
        serde_json::to_string(&output)
            .ok()
            .filter(|_| !output.is_empty())
    }
}

/// The fields of every event that we use. Absent text is empty.
#[derive(Debug, Default)]
pub struct Payload {
    pub event: Option<Event>,
    pub session: String,
    pub turn: String,
    pub cwd: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    /// `transcript_path` is an explicit null: Codex keeps no record of this run.
    pub ephemeral: bool,
    pub agent: Option<String>,
    pub source: String,
    pub trigger: String,
    pub prompt: Option<String>,
    pub reply: Option<String>,
    pub tool: String,
    /// The id of the tool call, which the rollout has too.
    pub call: String,
    pub command: String,
    pub tool_output: String,
}

impl Payload {
    pub fn parse(stdin: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(stdin);
        let event = Object::parse(&text).context("stdin is not a JSON object")?;
        let text = |key| event.text(key).unwrap_or_default();
        let first = |keys: &[&str]| keys.iter().find_map(|key| event.text(key));
        Ok(Self {
            event: Event::ALL
                .into_iter()
                .find(|known| known.name() == event.tag("hook_event_name")),
            session: text("session_id"),
            call: text("tool_use_id"),
            turn: text("turn_id"),
            cwd: event.text("cwd").map(PathBuf::from),
            transcript: event.text("transcript_path").map(PathBuf::from),
            ephemeral: event.raw("transcript_path") == Some("null"),
            agent: event.text("agent_id"),
            source: text("source"),
            trigger: text("trigger"),
            prompt: first(&["prompt", "user_message"]),
            reply: first(&["last_assistant_message", "response", "assistant_message"]),
            tool: text("tool_name"),
            command: event
                .object("tool_input")
                .text("command")
                .unwrap_or_default(),
            tool_output: text("tool_response"),
        })
    }

    /// A subagent or a review: the prompt is Codex's own, under the user's session id.
    pub fn is_delegated(&self) -> bool {
        let name = self
            .transcript
            .as_deref()
            .and_then(Path::file_name)
            .and_then(|name| name.to_str());
        let other_thread =
            |name: &str| name.starts_with("rollout-") && !name.contains(&self.session);
        self.agent.is_some() || name.is_some_and(other_thread)
    }
}

/// Whether `cwd` is where Codex consolidates its own memories.
pub fn is_consolidation(cwd: &Path, codex_home: &Path) -> bool {
    let folder = cwd
        .strip_prefix(codex_home)
        .ok()
        .and_then(|rest| rest.iter().next());
    folder.is_some_and(|name| name.as_encoded_bytes().starts_with(b"memories"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn damaged_text_is_kept() {
        let stdin = b"\xef\xbb\xbf{\"prompt\":\"a \xff b \\ud83d c\"}";
        let prompt = Payload::parse(stdin).unwrap().prompt.unwrap();
        assert_eq!(prompt.replace('\u{fffd}', ""), "a  b  c");
    }

    #[test]
    fn a_null_reply_falls_back_to_response() {
        let payload = Payload::parse(br#"{"last_assistant_message":null,"response":"done"}"#);
        assert_eq!(payload.unwrap().reply.as_deref(), Some("done"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_prompt_arrives_whole_and_a_cut_event_is_refused(prompt in "[^#]*", cut: prop::sample::Index) {
            let stdin = json!({"future": [{"prompt": 1}], "prompt": prompt}).to_string();
            prop_assert_eq!(Payload::parse(stdin.as_bytes()).unwrap().prompt, Some(prompt));
            prop_assert!(Payload::parse(&stdin.as_bytes()[..cut.index(stdin.len())]).is_err());
        }
    }
}
