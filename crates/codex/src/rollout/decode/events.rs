//! What each of Codex's events in a rollout says was done.

use std::collections::BTreeMap;

use base::text;
use serde::de::IgnoredAny;

use super::{Decoder, MESSAGE_TOOL, is_scripted};
use crate::json::Object;
use crate::rollout::{Command, Item};
use crate::wrappers::Writer;

impl Decoder {
    pub(super) fn event(&mut self, event: &Object, at: i64) {
        let kind = event.tag("type");
        if matches!(
            kind,
            "task_started" | "turn_started" | "user_message" | "item_completed"
        ) {
            self.state.has_events = true;
            self.raw_prompt = None;
        }
        let message = || event.text("message").unwrap_or_default();
        match kind {
            "task_started" | "turn_started" if !event.tag("turn_id").is_empty() => {
                self.start_turn(event.tag("turn_id"), at);
                self.state.has_turn_ids = true;
                self.state.turn.is_scripted =
                    is_scripted(event.object("turn_attribution").tag("turn_trigger"));
            }
            "user_message" => self.prompt(message(), at),
            "agent_message" => self.message = Some(self.undecided(message(), at)),
            "item_completed" => self.item(event, at),
            "exec_command_end" => self.command(event, event, event.tag("call_id"), at),
            "patch_apply_end" => self.patch(
                event,
                event.tag("call_id"),
                event.get("success") == Some(true),
                at,
            ),
            "entered_review_mode" => self.state.in_review = true,
            "exited_review_mode" => self.review(event, at),
            "thread_goal_updated" => self.goal(&event.object("goal"), at),
            "thread_rolled_back" => self.roll_back(event.get("num_turns").unwrap_or(0), at),
            "task_complete" | "turn_complete" => {
                let said_at = self.message.as_ref().map_or(at, |message| message.at);
                self.message = event
                    .text("last_agent_message")
                    .map(|text| self.undecided(text, said_at));
                self.take_reply();
                let error = event.object("error").text("message");
                self.end_turn(at, error.map_or(Item::Completed, Item::Failed));
            }
            // A fork begins by closing a turn that its parent left open.
            "turn_aborted" if self.state.turn.id.is_empty() => {}
            "turn_aborted" => self.end_turn(at, Item::Interrupted),
            _ => {}
        }
    }

    fn item(&mut self, event: &Object, at: i64) {
        let item = &event.object("item");
        let id = item.tag("id");
        let succeeded = item.tag("status") == "completed";
        match item.tag("type") {
            "UserMessage" => self.prompt(item.texts("content").concat(), at),
            "AgentMessage" => {
                self.message = Some(self.undecided(item.texts("content").concat(), at))
            }
            // Another Stop hook has sent the model back to work after its reply.
            "HookPrompt" => self.take_reply(),
            "Plan" => self.emit(
                at,
                &format!("plan {id}"),
                Item::Plan(item.text("text").unwrap_or_default()),
            ),
            "EnteredReviewMode" => self.state.in_review = true,
            "ExitedReviewMode" => self.review(item, at),
            "CommandExecution" => self.command(event, item, id, at),
            "FileChange" => self.patch(item, id, succeeded, at),
            "ImageView" => self.emit(at, id, Item::tool("view_image", true)),
            "WebSearch" => self.emit(at, id, Item::tool("web_search", true)),
            "McpToolCall" => {
                let name = format!("mcp__{}__{}", item.tag("server"), item.tag("tool"));
                self.emit(at, id, Item::tool(&name, succeeded));
            }
            "DynamicToolCall" => {
                let succeeded = succeeded && item.get("success") != Some(false);
                self.emit(at, id, Item::tool(item.tag("tool"), succeeded));
                let message = item.object("arguments").text("text");
                if let Some(message) =
                    message.filter(|_| succeeded && item.tag("tool") == MESSAGE_TOOL)
                {
                    self.emit(at, id, Item::Reply(message));
                }
            }
            "CollabAgentToolCall" | "SubAgentActivity" => {
                let receivers: Vec<String> = item.get("receiver_thread_ids").unwrap_or_default();
                for thread in receivers.into_iter().chain(item.text("agent_thread_id")) {
                    self.emit(at, id, Item::Subagent(thread));
                }
            }
            _ => {}
        }
    }

    fn command(&mut self, event: &Object, item: &Object, id: &str, at: i64) {
        self.close_call(id);
        let own_turn = event.tag("turn_id");
        let outlived_turn =
            self.state.turn.has_ended || !own_turn.is_empty() && own_turn != self.state.turn.id;
        let item = match Command::of(item) {
            // Codex ends the servers that are left running, and that is no failure of theirs.
            Some(command) if outlived_turn && command.exit_code != Some(0) => {
                Item::tool("shell", false)
            }
            Some(command) => Item::Command(command),
            None => Item::tool("shell", false),
        };
        self.emit(at, id, item);
    }

    fn patch(&mut self, item: &Object, id: &str, succeeded: bool, at: i64) {
        self.close_call(id);
        let changes: BTreeMap<String, IgnoredAny> = item.get("changes").unwrap_or_default();
        let files = changes.into_keys().collect();
        self.emit(
            at,
            id,
            if succeeded {
                Item::Edit { files }
            } else {
                Item::tool("apply_patch", false)
            },
        );
    }

    pub(super) fn answers(&mut self, payload: &Object, at: i64) {
        let call = payload.tag("call_id");
        self.close_call(call);
        for (index, asked) in payload.objects("questions").iter().enumerate() {
            // The lines below the question describe the options.
            let question = asked.text("question").unwrap_or_default();
            let question = question.lines().next().unwrap_or_default().to_owned();
            let answer = asked.text("answer").unwrap_or_default();
            self.emit(
                at,
                &format!("{call} {index}"),
                Item::Answer { question, answer },
            );
        }
    }

    fn review(&mut self, item: &Object, at: i64) {
        self.state.in_review = false;
        let review = item.object("review_output");
        let mut lines = Vec::from_iter(review.text("overall_explanation"));
        for finding in review.objects("findings") {
            let title = finding.text("title").unwrap_or_default();
            let file = finding.object("code_location").text("absolute_file_path");
            let place = file.map(|file| format!(" ({file})")).unwrap_or_default();
            lines.push(format!(
                "{title}{place}: {}",
                finding.text("body").unwrap_or_default()
            ));
        }
        self.emit(at, &format!("review {at}"), Item::Review(lines.join("\n")));
    }

    fn goal(&mut self, goal: &Object, at: i64) {
        let objective = goal.text("objective").unwrap_or_default();
        let hash = text::hash(&objective);
        if std::mem::replace(&mut self.state.goal, hash) == hash {
            return;
        }
        // The model can set a goal too, but only during a turn.
        let turn = &self.state.turn;
        let writer = match turn.id.is_empty() || turn.has_ended {
            _ if self.is_scripted() => Writer::Script,
            true => Writer::Person,
            false => Writer::Model,
        };
        self.emit(at, &format!("goal {at}"), Item::Goal(objective, writer));
    }

    fn roll_back(&mut self, turns: usize, at: i64) {
        let starts = &mut self.state.turn_starts;
        let first_reverted = starts.drain(starts.len().saturating_sub(turns)..).next();
        if let Some(since) = first_reverted {
            self.emit(at, "revert", Item::Reverted { since });
        }
    }
}
