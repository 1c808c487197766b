//! Tests against the real Codex, with the scripted model. They are ignored unless asked for:
//! `.ci/run` installs Codex, names it in `CODEX_BIN` and runs them where there is only loopback.

mod chat;
mod features;
mod learn;
mod memory;
mod plugins;
mod routes;
mod verify;

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;

use codex::app_server::AppServer;
use codex::fake::{Reply, ScriptedModel};

use crate::support::*;

/// A lab with Codex on its PATH.
pub struct Codex {
    lab: Lab,
    model: ScriptedModel,
}

impl Codex {
    fn new() -> Self {
        let interfaces = read("/proc/self/net/dev".as_ref());
        assert_eq!(
            interfaces.lines().skip(2).count(),
            1,
            "Codex must run where there is only loopback; see .ci/run"
        );
        // Codex wants its home outside the system's temporary folder.
        let lab = Lab::inside("/var/tmp".as_ref());
        std::os::unix::fs::symlink(
            std::env::var_os("CODEX_BIN").expect("CODEX_BIN names Codex"),
            lab.root.join("path/codex"),
        )
        .unwrap();
        lab.git(&lab.project, &["init"]);
        let codex = Self {
            lab,
            model: ScriptedModel::start().unwrap(),
        };
        write(&codex.config(), &codex.settings());
        codex
    }

    fn trusted() -> Self {
        let codex = Self::new();
        codex.run(&["install", "--trust"]);
        codex
    }

    /// The newer models wrap every tool call in JavaScript.
    fn settings(&self) -> String {
        format!(
            "model = \"gpt-5.5\"\n{}\n",
            self.model.settings().join("\n")
        )
    }

    fn config(&self) -> PathBuf {
        self.codex_home.join("config.toml")
    }

    fn codex(&self) -> Command {
        self.command(&self.root.join("path/codex"))
    }

    fn server(&self) -> AppServer {
        AppServer::start_as("an-editor", &mut self.codex()).unwrap()
    }

    /// A person's session of one turn. Returns what the model was told.
    fn talk(&self, prompt: &str, script: impl IntoIterator<Item = Reply>) -> String {
        self.model.script(script);
        let mut server = self.server();
        let thread = start_thread(&mut server, &self.project);
        turn(&mut server, &thread, prompt);
        self.told()
    }

    /// One `codex exec`. Returns the developer messages that the model received last.
    fn exec(
        &self,
        cwd: &Path,
        arguments: &[&str],
        script: impl IntoIterator<Item = Reply>,
    ) -> String {
        self.model.script(script);
        succeeded(feed(
            self.codex()
                .current_dir(cwd)
                .args(["exec", "--skip-git-repo-check"])
                .args(arguments),
            b"",
        ));
        self.told()
    }

    fn told(&self) -> String {
        self.model
            .developer_messages()
            .into_iter()
            .filter(|text| text.starts_with("<recalled-memory>"))
            .collect()
    }

    /// What the model was told its tool calls returned.
    fn tool_outputs(&self) -> String {
        let request = self.model.requests().pop().unwrap();
        request["input"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|item| item.get("output"))
            .map(|output| format!("{output}\n"))
            .collect()
    }
}

impl Deref for Codex {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl DerefMut for Codex {
    fn deref_mut(&mut self) -> &mut Lab {
        &mut self.lab
    }
}

fn start_thread(server: &mut AppServer, cwd: &Path) -> String {
    server
        .start_thread(
            json!({"cwd": cwd, "approvalPolicy": "never", "sandbox": "danger-full-access"}),
        )
        .unwrap()
}

/// Runs a turn, and returns the event of each hook that ran. Each must have completed.
fn turn(server: &mut AppServer, thread: &str, prompt: &str) -> Vec<String> {
    server.start_turn(thread, prompt).unwrap();
    hooks_run(server, thread)
}

fn hooks_run(server: &mut AppServer, thread: &str) -> Vec<String> {
    let messages = server.finish_turn(thread, PATIENCE).unwrap();
    let runs = messages
        .iter()
        .filter(|message| message["method"] == "hook/completed")
        .map(|message| &message["params"]["run"]);
    runs.inspect(|run| assert_eq!(run["status"], "completed", "{run}"))
        .map(|run| run["eventName"].as_str().unwrap().to_owned())
        .collect()
}

fn call(namespace: Option<&str>, name: &str, arguments: Value) -> Reply {
    Reply::new(
        json!({"type": "function_call", "namespace": namespace, "name": name, "arguments": arguments.to_string()}),
    )
}

fn shell(command: &str) -> Reply {
    call(None, "exec_command", json!({"cmd": command}))
}

fn add_file(name: &str) -> Reply {
    let patch = format!("*** Begin Patch\n*** Add File: {name}\n+hello\n*** End Patch\n");
    Reply::new(json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch}))
}
