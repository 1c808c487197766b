//! A scripted stand-in for the Responses API on a loopback port. It lets the real Codex run a
//! turn with no login and no network, and shows what the model would have received.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

/// One model response.
#[derive(Clone, Debug)]
pub struct Reply {
    /// A Responses API output item, or null for an HTTP error.
    pub item: Value,
    pub delay: Duration,
}

impl Reply {
    pub fn new(item: Value) -> Self {
        Self {
            item,
            delay: Duration::ZERO,
        }
    }

    pub fn say(text: &str) -> Self {
        Self::new(
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
        )
    }
}

#[derive(Default)]
struct Exchange {
    script: VecDeque<Reply>,
    requests: Vec<Value>,
}

pub struct ScriptedModel {
    server: Arc<Server>,
    exchange: Arc<Mutex<Exchange>>,
}

impl ScriptedModel {
    pub fn start() -> Result<Self> {
        let server = Server::http("127.0.0.1:0")
            .map_err(|error| anyhow!("cannot listen on loopback: {error}"))?;
        let model = Self {
            server: Arc::new(server),
            exchange: Arc::default(),
        };
        let (server, exchange) = (model.server.clone(), model.exchange.clone());
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let exchange = exchange.clone();
                thread::spawn(move || answer(request, &exchange));
            }
        });
        Ok(model)
    }

    /// `key=value` settings, for `codex -c` or config.toml, that send Codex to this model alone.
    pub fn settings(&self) -> Vec<String> {
        let provider = format!(
            r#"{{name="scripted",base_url="http://{}/v1",wire_api="responses",request_max_retries=0,stream_max_retries=0}}"#,
            self.server.server_addr()
        );
        let off = [
            "check_for_update_on_startup",
            "analytics.enabled",
            "feedback.enabled",
            "features.remote_plugin",
            "features.apps",
            "features.memories",
            "features.daemon_auto_start",
            "features.daemon_updates",
        ];
        let model = [
            r#"model_provider="scripted""#.to_owned(),
            format!("model_providers.scripted={provider}"),
        ];
        model
            .into_iter()
            .chain(off.map(|key| format!("{key}=false")))
            .collect()
    }

    /// Replaces the queue of replies. When it is empty the model says "ok".
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        lock(&self.exchange).script = replies.into_iter().collect();
    }

    pub fn requests(&self) -> Vec<Value> {
        lock(&self.exchange).requests.clone()
    }

    /// The developer messages of the latest request, where hook context arrives.
    pub fn developer_messages(&self) -> Vec<String> {
        let request = self.requests().pop().unwrap_or_default();
        let items = request["input"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|item| item["role"] == "developer");
        let parts = items.flat_map(|item| item["content"].as_array()).flatten();
        parts
            .filter_map(|part| part["text"].as_str().map(str::to_owned))
            .collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn lock(exchange: &Mutex<Exchange>) -> MutexGuard<'_, Exchange> {
    exchange.lock().unwrap_or_else(PoisonError::into_inner)
}

fn answer(mut request: Request, exchange: &Mutex<Exchange>) -> Result<()> {
    if *request.method() != Method::Post {
        return Ok(request.respond(Response::empty(404))?);
    }
    let body = serde_json::from_reader(std::io::BufReader::new(request.as_reader()))?;
    let (number, Reply { mut item, delay }) = {
        let mut exchange = lock(exchange);
        exchange.requests.push(body);
        (
            exchange.requests.len(),
            exchange
                .script
                .pop_front()
                .unwrap_or_else(|| Reply::say("ok")),
        )
    };
    thread::sleep(delay);
    if item.is_null() {
        let error = json!({"error": {"message": "scripted failure"}});
        return Ok(request.respond(Response::from_string(error.to_string()).with_status_code(400))?);
    }
    let id_key = if item["type"] == "message" {
        "id"
    } else {
        "call_id"
    };
    item[id_key] = format!("item_{number}").into();
    let usage = json!({"input_tokens": 100, "output_tokens": 0, "total_tokens": 100});
    let response = json!({"id": format!("resp_{number}"), "usage": usage});
    let events = [
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ];
    let stream: String = events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect();
    let header = Header::from_bytes("content-type", "text/event-stream")
        .map_err(|()| anyhow!("bad header"))?;
    Ok(request.respond(Response::from_string(stream).with_header(header))?)
}
