//! A chat is a name for a Codex thread. "Busy" is a file lock, so a killed run leaves none stuck.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base::files;
use base::home::Entry;
use base::settings::VisibleReplies;
use codex::rollout::MESSAGE_TOOL;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::turn::{OpenThread, Outcome, Turn};
use crate::{Host, heartbeat};

/// Long enough to outlast a `status` that is looking at the lock.
const BUSY_WAIT: Duration = Duration::from_millis(50);
const STOP_WAIT: Duration = Duration::from_secs(30);

pub struct Chat<'a> {
    pub(crate) host: &'a Host,
    /// Its files, without their endings.
    stem: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub thread: Option<String>,
    pub cwd: Option<PathBuf>,
    /// A person has taken over.
    pub handed_off: bool,
    /// A thread keeps the dynamic tools that it began with.
    has_message_tool: bool,
    /// What heartbeats told the user since the last turn.
    notifications: Vec<String>,
}

#[derive(Serialize)]
pub struct Status {
    pub thread: Option<String>,
    pub cwd: PathBuf,
    pub running: bool,
    pub handed_off: bool,
}

impl<'a> Chat<'a> {
    pub fn new(host: &'a Host, name: &str) -> Self {
        Self {
            host,
            stem: host.home.path(Entry::Chats).join(base::home::tag(name)),
        }
    }

    /// Runs a turn, and adds its messages to `shown`. Those that were sent count even if it then fails.
    pub fn send(&self, prompt: &str, shown: &mut Vec<String>) -> Result<()> {
        ensure!(!prompt.trim().is_empty(), "the prompt is empty");
        let (_lock, mut state) = self.take_for_a_turn()?;
        let deliberate = self.host.settings.chat.visible_replies == VisibleReplies::MessageTool;
        let mut thread =
            match self.reopen(&state, "thread/resume", json!({"cwd": self.cwd(&state)}))? {
                Some(thread) => thread,
                None => {
                    let tools = [heartbeat::tool()]
                        .into_iter()
                        .chain(deliberate.then(message_tool))
                        .collect();
                    let (thread, has_tools) = self.start(&state, tools, false)?;
                    state.has_message_tool = deliberate && has_tools;
                    thread
                }
            };
        // The user may be answering one of them.
        std::mem::take(&mut state.notifications)
            .iter()
            .try_for_each(|said| thread.add_said(said))?;
        state.thread = Some(thread.id.clone());
        self.save(&state)?;
        let through_tool = deliberate && state.has_message_tool;
        let mut outcome = Outcome::default();
        let ran = self.run(
            &mut thread,
            prompt,
            through_tool.then(message_tool),
            &mut outcome,
        );
        shown.extend(
            outcome
                .calls
                .iter()
                .filter_map(|call| call["text"].as_str().map(str::to_owned)),
        );
        shown.extend((!through_tool && ran.is_ok()).then_some(outcome.final_text));
        shown.retain(|text| !text.trim().is_empty());
        ran
    }

    pub fn status(&self) -> Result<Status> {
        let (state, running) = (self.load()?, self.is_running()?);
        Ok(Status {
            cwd: self.cwd(&state).to_owned(),
            thread: state.thread,
            running,
            handed_off: state.handed_off,
        })
    }

    /// Archives the state. The next `send` starts a new thread, in `cwd` or the default folder.
    pub fn start_afresh(&self, cwd: Option<PathBuf>) -> Result<()> {
        if let Some(cwd) = &cwd {
            ensure!(
                cwd.is_absolute() && cwd.is_dir(),
                "{} must be the absolute path of a folder",
                cwd.display()
            );
        }
        let _lock = self.lock()?;
        files::found(fs_err::rename(
            self.file("json"),
            self.file(&format!("{}.archived.json", base::time::now())),
        ))?;
        self.save(&State {
            cwd,
            ..State::default()
        })
    }

    /// Interrupts the running turn and waits for its end. False if none ran.
    pub fn stop(&self) -> Result<bool> {
        if !self.is_running()? {
            return Ok(false);
        }
        files::append(&self.file("stop"), b"")?;
        files::lock(&self.file("lock"), STOP_WAIT)?
            .context("the turn has not ended yet")
            .map(|_| true)
    }

    /// Ends a turn and a handoff, and keeps the thread.
    pub fn reset(&self) -> Result<()> {
        self.stop()?;
        self.take_back()
    }

    /// Holds automation, and returns the command with which a person takes over.
    pub fn hand_off(&self) -> Result<String> {
        let (_lock, state) = (self.lock()?, self.load()?);
        let thread = state
            .thread
            .as_deref()
            .context("this chat has no thread yet; send it something first")?;
        let quoted =
            |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(|word| word.into_owned());
        let (home, program, cwd) = (
            quoted(&self.host.codex_home)?,
            quoted(self.host.program())?,
            quoted(self.cwd(&state))?,
        );
        let command = format!(
            "cd {cwd} && CODEX_HOME={home} {program} resume {}",
            shlex::try_quote(thread)?
        );
        self.save(&State {
            handed_off: true,
            ..state
        })
        .map(|()| command)
    }

    pub fn take_back(&self) -> Result<()> {
        let _lock = self.lock()?;
        self.save(&State {
            handed_off: false,
            ..self.load()?
        })
    }

    pub(crate) fn take_for_a_turn(&self) -> Result<(File, State)> {
        let (lock, state) = (self.lock()?, self.load()?);
        ensure!(
            !state.handed_off,
            "the chat is handed off to a person; `hooks-codex chat resume` takes it back"
        );
        ensure!(
            self.cwd(&state).is_dir(),
            "the chat's folder {} does not exist",
            self.cwd(&state).display()
        );
        Ok((lock, state))
    }

    /// Resumes or forks the chat's thread, if it has one.
    pub(crate) fn reopen(
        &self,
        state: &State,
        method: &str,
        mut params: Value,
    ) -> Result<Option<OpenThread>> {
        let Some(id) = &state.thread else {
            return Ok(None);
        };
        (params["threadId"], params["excludeTurns"]) = (id.as_str().into(), true.into());
        match self.open(method, params) {
            // A run that was killed before its first turn began left only an id.
            Err(error) if error.to_string().contains("no rollout found") => Ok(None),
            opened => opened
                .map(Some)
                .context("cannot open the chat's thread; `hooks-codex chat new` starts afresh"),
        }
    }

    fn open(&self, method: &str, mut params: Value) -> Result<OpenThread> {
        let mut server = self.host.server()?;
        params["config"] = self.host.plugin_limits(&mut server)?;
        OpenThread::open(server, method, params)
    }

    /// A new thread, and whether Codex took its dynamic tools.
    pub(crate) fn start(
        &self,
        state: &State,
        tools: Vec<Value>,
        ephemeral: bool,
    ) -> Result<(OpenThread, bool)> {
        let open = |params| self.open("thread/start", params);
        match open(json!({"cwd": self.cwd(state), "ephemeral": ephemeral, "dynamicTools": tools})) {
            Ok(thread) => Ok((thread, true)),
            Err(_) => Ok((
                open(json!({"cwd": self.cwd(state), "ephemeral": ephemeral}))?,
                false,
            )),
        }
    }

    pub(crate) fn run(
        &self,
        thread: &mut OpenThread,
        prompt: &str,
        tool: Option<Value>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        thread.run(
            prompt,
            &Turn {
                tool,
                stop_file: Some(&self.file("stop")),
                ..Turn::default()
            },
            outcome,
        )
    }

    pub(crate) fn note_notification(&self, mut state: State, said: &str) -> Result<()> {
        const KEPT: usize = 10;
        state.notifications.push(said.to_owned());
        state
            .notifications
            .drain(..state.notifications.len().saturating_sub(KEPT));
        self.save(&state)
    }

    pub(crate) fn cwd<'b>(&'b self, state: &'b State) -> &'b Path {
        state.cwd.as_deref().unwrap_or(&self.host.default_cwd)
    }

    fn lock(&self) -> Result<File> {
        let lock = files::lock(&self.file("lock"), BUSY_WAIT)?
            .context("busy: a turn is running in this chat")?;
        files::remove(&self.file("stop")).map(|()| lock)
    }

    fn is_running(&self) -> Result<bool> {
        Ok(
            self.file("lock").exists()
                && files::lock(&self.file("lock"), Duration::ZERO)?.is_none(),
        )
    }

    fn load(&self) -> Result<State> {
        let Some(bytes) = files::found(fs_err::read(self.file("json")))? else {
            return Ok(State::default());
        };
        serde_json::from_slice(&bytes)
            .context("the chat's state is damaged; `hooks-codex chat new` starts afresh")
    }

    fn save(&self, state: &State) -> Result<()> {
        files::replace(&self.file("json"), &serde_json::to_vec(state)?)
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.stem.with_extension(ending)
    }
}

fn message_tool() -> Value {
    let schema =
        json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let description = "Send a message to the user. They see only what you send with this tool; your final answer stays private.";
    json!({"type": "function", "name": MESSAGE_TOOL, "description": description, "inputSchema": schema})
}
