//! Asks whether anything needs attention. It runs in an ephemeral fork of the chat's thread, which
//! has the chat's context and leaves nothing in it or in memory.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Chat;
use crate::turn::Outcome;

const TOOL: &str = "heartbeat_respond";
const QUIET: &str = "HEARTBEAT_OK";
/// Beside the token, a remark up to this many characters is not worth a notification.
const QUIET_REMARK: usize = 300;
const DEFAULT_PROMPT: &str = "Does anything need the user's attention, such as unfinished work or a command that still fails?";

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    pub notify: bool,
    /// What to show. Empty when quiet.
    pub text: String,
    pub outcome: Option<String>,
    pub summary: Option<String>,
    pub priority: Option<String>,
}

pub fn tool() -> Value {
    let text = json!({"type": "string"});
    let properties = json!({"outcome": text, "notify": {"type": "boolean"}, "summary": text, "notificationText": text, "priority": text});
    let schema = json!({"type": "object", "properties": properties, "required": ["outcome", "notify", "summary"]});
    let description = "Answer a heartbeat, and only a heartbeat. Set notify only if the user should be interrupted.";
    json!({"type": "function", "name": TOOL, "description": description, "inputSchema": schema})
}

impl Chat<'_> {
    /// `memory` gives the brief of a folder. It goes with the question, so that a home without hooks has it too.
    pub fn heartbeat(
        &self,
        prompt: Option<&str>,
        memory: impl FnOnce(&Path) -> String,
    ) -> Result<Heartbeat> {
        let (_lock, state) = self.take_for_a_turn()?;
        let mut thread = match self.reopen(&state, "thread/fork", json!({"ephemeral": true}))? {
            Some(thread) => thread,
            None => self.start(&state, vec![tool()], true)?.0,
        };
        let how = format!(
            "This is a heartbeat. Answer with the {TOOL} tool. Without it, reply {QUIET} if nothing needs attention."
        );
        let question = format!(
            "{}\n\n{how}\n\n{}",
            prompt.unwrap_or(DEFAULT_PROMPT),
            memory(self.cwd(&state))
        );
        let mut outcome = Outcome::default();
        let ran = self.run(&mut thread, question.trim_end(), Some(tool()), &mut outcome);
        // An answer that was given counts even if the turn then fails.
        let heartbeat = match outcome.calls.iter().rev().find_map(Heartbeat::of_call) {
            Some(answered) => answered,
            None => ran.map(|()| Heartbeat::of_text(&outcome.final_text))?,
        };
        if heartbeat.notify {
            self.note_notification(state, &heartbeat.text)?;
        }
        Ok(heartbeat)
    }
}

impl Heartbeat {
    fn of_call(call: &Value) -> Option<Self> {
        let field = |name: &str| {
            call[name]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let notify = call["notify"].as_bool()?;
        let text = field("notificationText")
            .or(field("summary"))
            .or(field("outcome"))
            .filter(|_| notify)
            .unwrap_or_default();
        Some(Self {
            notify,
            text,
            outcome: field("outcome"),
            summary: field("summary"),
            priority: field("priority"),
        })
    }

    fn of_text(reply: &str) -> Self {
        let is_decoration = |c: char| c.is_whitespace() || "*`.!:-".contains(c);
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let after = reply
            .trim_start_matches(is_decoration)
            .strip_prefix(QUIET)
            .filter(|rest| !rest.starts_with(in_word));
        let rest = after.map_or(reply, |rest| {
            rest.trim_start_matches(['*', '`', '.', '!', ':'])
        });
        let before = rest
            .trim_end_matches(is_decoration)
            .strip_suffix(QUIET)
            .filter(|rest| !rest.ends_with(in_word));
        let rest = before
            .map_or(rest, |rest| rest.trim_end_matches(['*', '`']))
            .trim();
        let notify = rest.chars().count()
            > if after.or(before).is_some() {
                QUIET_REMARK
            } else {
                0
            };
        Self {
            notify,
            text: if notify {
                rest.to_owned()
            } else {
                String::new()
            },
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_counts_only_at_either_end_and_only_beside_a_short_remark() {
        let (short, long) = ("é".repeat(300), "é".repeat(301));
        for quiet in [
            "",
            "HEARTBEAT_OK",
            "**HEARTBEAT_OK**.",
            &format!("HEARTBEAT_OK {short}"),
            &format!("{short}\nHEARTBEAT_OK"),
        ] {
            assert!(!Heartbeat::of_text(quiet).notify, "{quiet}");
        }
        assert_eq!(
            Heartbeat::of_text(&format!("HEARTBEAT_OK {long}")).text,
            long
        );
        assert_eq!(
            Heartbeat::of_text(&format!("HEARTBEAT_OK\n.env {long}")).text,
            format!(".env {long}")
        );
        for loud in [
            "The disk is full.",
            "Not HEARTBEAT_OK at all",
            "HEARTBEAT_OKAY",
        ] {
            assert_eq!(Heartbeat::of_text(loud).text, loud);
        }
    }
}
