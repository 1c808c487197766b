use std::path::{Path, PathBuf};

use anyhow::Result;
use base::home::Home;
use capture::project::Project;
use chat::Host;
use serde_json::json;

use crate::here::Here;
use crate::out::Out;

/// Drive Codex from chats and scripts, by the name of a chat
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex chat send team \"Why did the nightly build fail?\"\n  hooks-codex chat heartbeat team"
)]
pub struct Chat {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run a turn and print the reply
    Send {
        /// The chat
        name: String,
        /// What to say
        #[arg(allow_hyphen_values = true)]
        prompt: String,
    },
    /// Ask whether anything needs attention, and print only if so
    Heartbeat {
        /// The chat
        name: String,
        /// What to check [default: unfinished work]
        #[arg(allow_hyphen_values = true)]
        prompt: Option<String>,
    },
    /// Show the thread and whether a turn is running
    Status(Name),
    /// Archive the chat's state and start afresh
    New {
        /// The chat
        name: String,
        /// The folder to work in [default: default_cwd]
        absolute_path: Option<PathBuf>,
    },
    /// Interrupt the running turn
    Stop(Name),
    /// End any turn and handoff, and keep the thread
    Reset(Name),
    /// Print the line with which a person takes over, and hold automation
    Handoff(Name),
    /// Take the chat back after a handoff
    Resume(Name),
}

#[derive(clap::Args)]
struct Name {
    /// The chat
    name: String,
}

impl Chat {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let mut messages = Vec::new();
        let (text, data) =
            match Host::new(home).and_then(|host| self.action.run(&host, home, &mut messages)) {
                Err(error) if self.json => {
                    return out
                        .json(&json!({"error": format!("{error:#}"), "messages": messages}))
                        .and(Err(error));
                }
                Err(error) => {
                    return messages
                        .iter()
                        .try_for_each(|message| out.say(message))
                        .and(Err(error));
                }
                Ok(done) => done,
            };
        match (self.json, text.is_empty()) {
            (true, _) => out.json(&data),
            (false, true) => Ok(()),
            (false, false) => out.say(text),
        }
    }
}

impl Action {
    /// What to print, as text and as JSON.
    fn run(
        self,
        host: &Host,
        home: &Home,
        messages: &mut Vec<String>,
    ) -> Result<(String, serde_json::Value)> {
        let chat = |name: &str| chat::Chat::new(host, name);
        let with_status =
            |name: &str, text: &str| Ok((text.to_owned(), json!(chat(name).status()?)));
        match self {
            Self::Send { name, prompt } => {
                chat(&name).send(&prompt, messages)?;
                let reply = messages.join("\n\n");
                Ok((
                    reply.clone(),
                    json!({"thread": chat(&name).status()?.thread, "reply": reply, "messages": messages}),
                ))
            }
            Self::Heartbeat { name, prompt } => {
                // A store that cannot be read is no reason to skip the heartbeat.
                let brief = |cwd: &Path| {
                    Here::at(home, Project::of(cwd))
                        .and_then(|here| super::recall::preview(home, &here.project, None))
                };
                let heartbeat = chat(&name).heartbeat(prompt.as_deref(), |cwd| {
                    brief(cwd).map(|brief| brief.text()).unwrap_or_default()
                })?;
                Ok((heartbeat.text.clone(), json!(heartbeat)))
            }
            Self::Status(Name { name }) => {
                let status = chat(&name).status()?;
                let state = [
                    (status.running, "running"),
                    (status.handed_off, "handed off"),
                ]
                .iter()
                .find(|(is, _)| *is)
                .map_or("idle", |(_, word)| word);
                Ok((
                    format!(
                        "{state}, thread {}, in {}",
                        status.thread.as_deref().unwrap_or("not started"),
                        status.cwd.display()
                    ),
                    json!(status),
                ))
            }
            Self::New {
                name,
                absolute_path,
            } => chat(&name)
                .start_afresh(absolute_path)
                .and_then(|()| with_status(&name, "The next send starts a new thread.")),
            Self::Stop(Name { name }) => chat(&name).stop().and_then(|ran| {
                with_status(
                    &name,
                    if ran {
                        "Stopped."
                    } else {
                        "No turn is running."
                    },
                )
            }),
            Self::Reset(Name { name }) => chat(&name)
                .reset()
                .and_then(|()| with_status(&name, "Reset; the thread is kept.")),
            Self::Handoff(Name { name }) => chat(&name)
                .hand_off()
                .map(|command| (command.clone(), json!({"command": command}))),
            Self::Resume(Name { name }) => chat(&name)
                .take_back()
                .and_then(|()| with_status(&name, "Automation has the chat again.")),
        }
    }
}
