//! A small synchronous client for `codex app-server`. Every wait has a deadline.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base::home::PROGRAM;
use serde_json::{Value, json};

const ANSWER_WAIT: Duration = Duration::from_secs(20);
const IDLE: Duration = Duration::from_millis(50);
const EXIT_WAIT: Duration = Duration::from_secs(3);

pub struct AppServer {
    child: Child,
    stdin: Option<ChildStdin>,
    stderr: Option<JoinHandle<String>>,
    messages: Receiver<Value>,
    /// Notifications and server requests that arrived while we waited for an answer.
    backlog: VecDeque<Value>,
    next_id: u64,
}

impl AppServer {
    /// `codex` is the Codex program, with its environment and any `-c` overrides.
    pub fn start(codex: &mut Command) -> Result<Self> {
        Self::start_as(PROGRAM, codex)
    }

    /// Codex records the `client` in each thread, where our own name marks a script's.
    pub fn start_as(client: &str, codex: &mut Command) -> Result<Self> {
        codex
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = codex
            .spawn()
            .with_context(|| format!("cannot run {}", codex.get_program().display()))?;
        let (stdout, stderr) = child
            .stdout
            .take()
            .zip(child.stderr.take())
            .context("no pipes to Codex")?;
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(stdout).lines().map_while(Result::ok);
            lines
                .filter_map(|line| serde_json::from_str(&line).ok())
                .try_for_each(|message| sender.send(message))
        });
        let stderr = Some(thread::spawn(move || last_lines(stderr)));
        let stdin = child.stdin.take();
        let mut server = Self {
            child,
            stdin,
            stderr,
            messages,
            backlog: VecDeque::new(),
            next_id: 0,
        };
        let client = json!({"name": client, "version": env!("CARGO_PKG_VERSION")});
        server.request(
            "initialize",
            json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
        )?;
        server.send(&json!({"method": "initialized"}))?;
        Ok(server)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.next_id += 1;
        let id = json!(format!("request-{}", self.next_id));
        self.send(&json!({"id": id, "method": method, "params": params}))?;
        let deadline = Instant::now() + ANSWER_WAIT;
        loop {
            let late = || {
                anyhow!(
                    "Codex did not answer {method} within {} s",
                    ANSWER_WAIT.as_secs()
                )
            };
            let mut message = self.receive(deadline)?.ok_or_else(late)?;
            if message["id"] != id || message.get("method").is_some() {
                self.backlog.push_back(message);
            } else if let Some(error) = message.get("error") {
                bail!(
                    "Codex refused {method}: {}",
                    error["message"].as_str().unwrap_or("no reason given")
                );
            } else {
                return Ok(message["result"].take());
            }
        }
    }

    /// The next notification or server request, or `None` once the deadline has passed.
    pub fn next(&mut self, deadline: Instant) -> Result<Option<Value>> {
        self.backlog
            .pop_front()
            .map_or_else(|| self.receive(deadline), |message| Ok(Some(message)))
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        let stdin = self.stdin.as_mut().context("Codex's stdin is closed")?;
        stdin
            .write_all(format!("{message}\n").as_bytes())
            .map_err(|_| self.exited())
    }

    /// Starts a thread and returns its id.
    pub fn start_thread(&mut self, params: Value) -> Result<String> {
        id_of(&self.request("thread/start", params)?["thread"])
    }

    /// Starts a turn and returns its id.
    pub fn start_turn(&mut self, thread: &str, prompt: &str) -> Result<String> {
        let params = json!({"threadId": thread, "input": [{"type": "text", "text": prompt}]});
        id_of(&self.request("turn/start", params)?["turn"])
    }

    /// Shows `watch` every message up to the end of the thread's turn, and `None` whenever Codex
    /// is quiet for a moment. Returns the turn as Codex last described it.
    pub fn follow_turn(
        &mut self,
        thread: &str,
        mut watch: impl FnMut(&mut Self, Option<&Value>) -> Result<()>,
    ) -> Result<Value> {
        loop {
            let message = self.next(Instant::now() + IDLE)?;
            watch(self, message.as_ref())?;
            let Some(mut message) = message else { continue };
            if message["method"] == "turn/completed" && message["params"]["threadId"] == thread {
                return Ok(message["params"]["turn"].take());
            }
        }
    }

    /// Every message up to the end of the thread's turn.
    pub fn finish_turn(&mut self, thread: &str, within: Duration) -> Result<Vec<Value>> {
        let deadline = Instant::now() + within;
        let mut seen = Vec::new();
        self.follow_turn(thread, |_, message| {
            seen.extend(message.cloned());
            ensure!(
                Instant::now() < deadline,
                "Codex did not finish the turn within {} s",
                within.as_secs()
            );
            Ok(())
        })?;
        Ok(seen)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Value>> {
        match self
            .messages
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.exited()),
        }
    }

    fn exited(&mut self) -> anyhow::Error {
        wait_until(|| self.stderr.as_ref().is_none_or(JoinHandle::is_finished));
        let reader = self.stderr.take().filter(JoinHandle::is_finished);
        anyhow!(
            "Codex exited: {}",
            reader
                .and_then(|reader| reader.join().ok())
                .unwrap_or_default()
        )
    }
}

impl Drop for AppServer {
    fn drop(&mut self) {
        // End of input makes Codex flush its rollouts and exit.
        self.stdin = None;
        wait_until(|| !matches!(self.child.try_wait(), Ok(None)));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn wait_until(mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + EXIT_WAIT;
    while !done() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
}

fn id_of(object: &Value) -> Result<String> {
    object["id"]
        .as_str()
        .map(str::to_owned)
        .context("Codex's answer has no id")
}

fn last_lines(stderr: impl Read) -> String {
    let mut last = VecDeque::new();
    for line in BufReader::new(stderr)
        .lines()
        .map_while(Result::ok)
        .filter(|line| !line.trim().is_empty())
    {
        last.push_back(line);
        last.drain(..last.len().saturating_sub(6));
    }
    Vec::from(last).join(" ")
}
