//! A running `hive-mind-cli mcp start`. Its calls go over stdin, so no text shows in the process
//! list, and one process serves a whole backlog.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base::child::{Child, Output};
use base::home::PROGRAM;
use base::text;
use serde_json::{Value, json};

/// How long it gets to close its store.
const EXIT_WAIT: Duration = Duration::from_millis(500);

pub struct Server {
    child: Child,
    output: Output,
    requests: u64,
}

impl Server {
    pub fn start(command: &mut Command, deadline: Instant) -> Result<Self> {
        let mut child = Child::start(command.args(["mcp", "start"]))?;
        let mut server = Self {
            output: child.output()?,
            child,
            requests: 0,
        };
        let client = json!({"name": PROGRAM, "version": env!("CARGO_PKG_VERSION")});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.request("initialize", hello, deadline)?;
        server.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            deadline,
        )?;
        Ok(server)
    }

    /// The text of the tool's result.
    pub fn call(&mut self, tool: &str, arguments: Value, deadline: Instant) -> Result<String> {
        let called = self.request(
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
            deadline,
        );
        let answer = called.and_then(|result| {
            let text = result["content"][0]["text"].as_str().unwrap_or_default();
            ensure!(result["isError"] != true, "{}", reason(text));
            Ok(text.to_owned())
        });
        answer.with_context(|| format!("hive-mind's {tool} failed"))
    }

    /// Closes its input, which ends it.
    pub fn finish(mut self) {
        let deadline = Instant::now() + EXIT_WAIT;
        self.child.send(b"", deadline);
        // If it lingers, dropping it kills it.
        let _ = self.child.wait(deadline);
    }

    fn request(&mut self, method: &str, params: Value, deadline: Instant) -> Result<Value> {
        self.requests += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params});
        self.send(&request, deadline)?;
        loop {
            let lines = self.output.lines(deadline)?;
            ensure!(!lines.is_empty(), "it ended without an answer");
            let mut messages = lines
                .split(|byte| *byte == b'\n')
                .filter_map(|line| serde_json::from_slice::<Value>(line).ok());
            if let Some(mut message) = messages
                .find(|message| message["id"] == self.requests && message.get("method").is_none())
            {
                if let Some(error) = message.get("error") {
                    bail!("{}", reason(error["message"].as_str().unwrap_or_default()));
                }
                return Ok(message["result"].take());
            }
            ensure!(Instant::now() < deadline, "it did not answer in time");
        }
    }

    fn send(&mut self, message: &Value, deadline: Instant) -> Result<()> {
        let sent = self
            .child
            .send_more(format!("{message}\n").as_bytes(), deadline);
        sent.context("it does not read its input")
    }
}

fn reason(text: &str) -> String {
    text::clip(text.lines().next().unwrap_or("it gave no reason"), 200)
}
