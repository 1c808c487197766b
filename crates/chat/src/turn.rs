//! One turn with nobody there to approve anything.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use codex::app_server::AppServer;
use serde_json::{Value, json};

const TURN_LIMIT: Duration = Duration::from_secs(3600);
/// How long Codex gets to end a turn that was interrupted.
const INTERRUPT_WAIT: Duration = Duration::from_secs(10);

pub struct OpenThread {
    server: AppServer,
    pub id: String,
    is_unsandboxed: bool,
}

#[derive(Default)]
pub struct Turn<'a> {
    /// The definition of the dynamic tool whose calls are accepted.
    pub tool: Option<Value>,
    /// Whether to approve the calls of MCP tools that Codex asks about.
    pub approves_tools: bool,
    /// The turn is interrupted once this file exists.
    pub stop_file: Option<&'a std::path::Path>,
}

#[derive(Default)]
pub struct Outcome {
    pub final_text: String,
    /// The arguments of each accepted call of a dynamic tool.
    pub calls: Vec<Value>,
    /// The MCP tools that were not approved.
    pub refused: Vec<String>,
}

impl OpenThread {
    /// `method` starts, resumes or forks it.
    pub fn open(mut server: AppServer, method: &str, mut params: Value) -> Result<Self> {
        (params["approvalPolicy"], params["approvalsReviewer"]) =
            ("on-request".into(), "user".into());
        let opened = server.request(method, params)?;
        let id = opened["thread"]["id"]
            .as_str()
            .context("Codex's answer has no thread")?
            .to_owned();
        Ok(Self {
            server,
            id,
            is_unsandboxed: !matches!(
                opened["sandbox"]["type"].as_str(),
                Some("readOnly" | "workspaceWrite")
            ),
        })
    }

    /// Adds something that the assistant said elsewhere to the thread's history.
    pub fn add_said(&mut self, text: &str) -> Result<()> {
        let item = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
        self.server
            .request(
                "thread/inject_items",
                json!({"threadId": self.id, "items": [item]}),
            )
            .map(drop)
    }

    /// `outcome` keeps what happened even if the turn then fails.
    pub fn run(&mut self, prompt: &str, turn: &Turn, outcome: &mut Outcome) -> Result<()> {
        let mut params = json!({"threadId": self.id, "input": [{"type": "text", "text": prompt}]});
        if self.is_unsandboxed {
            params["sandboxPolicy"] = json!({"type": "workspaceWrite"});
        }
        let id = self.server.request("turn/start", params)?["turn"]["id"].take();
        let mut brake = Brake {
            request: json!({"threadId": self.id, "turnId": id}),
            stop_file: turn.stop_file,
            deadline: Instant::now() + TURN_LIMIT,
            is_pulled: false,
        };
        let ended = self.server.follow_turn(&self.id, |server, message| {
            brake.check(server)?;
            let Some(message) = message else { return Ok(()) };
            let method = message["method"].as_str().unwrap_or_default();
            let params = &message["params"];
            if let Some(request) = message.get("id") {
                let answer = match outcome.answer(method, params, turn) {
                    Some(result) => json!({"id": request, "result": result}),
                    None => json!({"id": request, "error": {"code": -32601, "message": "nobody is there to answer"}}),
                };
                return server.send(&answer);
            }
            let item = &params["item"];
            let is_final_text = item["type"] == "agentMessage" && item["phase"] != "commentary";
            if method == "item/completed" && is_final_text && params["threadId"] == *self.id {
                outcome.final_text = item["text"].as_str().unwrap_or_default().to_owned();
            }
            Ok(())
        })?;
        let reason = ended["error"]["message"]
            .as_str()
            .unwrap_or("Codex gave no reason");
        match ended["status"].as_str() {
            Some("completed") => Ok(()),
            Some("interrupted") => bail!("the turn was interrupted"),
            _ => bail!("the turn failed: {reason}"),
        }
    }
}

/// Interrupts a turn that is overdue, or that the user has asked to stop.
struct Brake<'a> {
    request: Value,
    stop_file: Option<&'a std::path::Path>,
    deadline: Instant,
    is_pulled: bool,
}

impl Brake<'_> {
    fn check(&mut self, server: &mut AppServer) -> Result<()> {
        let is_overdue = Instant::now() >= self.deadline;
        if self.is_pulled && is_overdue {
            bail!("the turn was interrupted, and Codex did not end it");
        }
        let should_stop = is_overdue || self.stop_file.is_some_and(|file| file.exists());
        if should_stop && !self.is_pulled {
            // Codex refuses to interrupt a turn that has not quite begun, so a refusal is tried again.
            let accepted = server
                .request("turn/interrupt", self.request.clone())
                .is_ok();
            if accepted || is_overdue {
                self.is_pulled = true;
                self.deadline = Instant::now() + INTERRUPT_WAIT;
            }
        }
        Ok(())
    }
}

impl Outcome {
    fn answer(&mut self, method: &str, params: &Value, turn: &Turn) -> Option<Value> {
        Some(match method {
            "item/tool/call" => {
                let tool = turn
                    .tool
                    .as_ref()
                    .filter(|tool| tool["name"] == params["tool"]);
                self.calls.extend(tool.map(|_| params["arguments"].clone()));
                let unused =
                    || Some("This tool is not in use in this turn. Answer in text.".to_owned());
                let problem = tool.map_or_else(unused, |tool| {
                    misfit(&tool["inputSchema"], &params["arguments"])
                });
                let text = problem.as_deref().unwrap_or("Delivered.");
                json!({"success": problem.is_none(), "contentItems": [{"type": "inputText", "text": text}]})
            }
            "mcpServer/elicitation/request"
                if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" =>
            {
                self.refused.extend((!turn.approves_tools).then(|| {
                    params["_meta"]["tool_name"]
                        .as_str()
                        .unwrap_or("a tool")
                        .to_owned()
                }));
                if turn.approves_tools {
                    json!({"action": "accept", "content": {}})
                } else {
                    json!({"action": "decline"})
                }
            }
            "mcpServer/elicitation/request" => json!({"action": "decline"}),
            "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
                json!({"decision": "decline"})
            }
            "item/permissions/requestApproval" => json!({"permissions": {}}),
            "item/tool/requestUserInput" => json!({"answers": {}}),
            _ => return None,
        })
    }
}

/// What the model must mend before a call can be used.
fn misfit(schema: &Value, arguments: &Value) -> Option<String> {
    schema["required"]
        .as_array()?
        .iter()
        .filter_map(Value::as_str)
        .find_map(|name| {
            let wanted = &schema["properties"][name]["type"];
            let fits = if wanted == "boolean" {
                arguments[name].is_boolean()
            } else {
                arguments[name].is_string()
            };
            (!fits).then(|| format!("Call it again: {name} must be of type {wanted}."))
        })
}
