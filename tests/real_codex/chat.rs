//! Named chats and heartbeats.

use std::process::{Child, Stdio};

use super::*;

impl Codex {
    /// A second Codex home for chats, with `more` under `[chat]`.
    pub(super) fn for_chats(more: &str) -> Self {
        let codex = Self::new();
        write(
            &codex.chat_home().join("config.toml"),
            &format!(
                "sandbox_mode = \"danger-full-access\"\n{}",
                codex.settings()
            ),
        );
        codex.configure_chats(more);
        codex
    }

    pub(super) fn configure_chats(&self, more: &str) {
        self.configure(&format!(
            "[chat]\ncodex_home = {}\ndefault_cwd = {}\n{more}",
            json!(self.chat_home()),
            json!(self.project)
        ));
    }

    pub(super) fn chat_home(&self) -> PathBuf {
        self.root.join("chat home")
    }

    fn remembering(self) -> Self {
        succeeded(feed(
            self.cli(&["install", "--trust"])
                .env("CODEX_HOME", self.chat_home()),
            b"",
        ));
        self
    }

    fn chat(&self, arguments: &[&str], script: impl IntoIterator<Item = Reply>) -> String {
        self.model.script(script);
        self.run(&[&["chat"], arguments].concat())
    }

    /// A `send` whose turn is under way and will not end by itself.
    fn endless_send(&self) -> Child {
        let asked = self.model.requests().len();
        self.model.script([Reply {
            delay: PATIENCE,
            ..Reply::say("never")
        }]);
        let sending = self
            .cli(&["chat", "send", "team", "Think long"])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually("the model is asked", || self.model.requests().len() > asked);
        sending
    }

    fn last_request(&self) -> String {
        self.model.requests().pop().unwrap().to_string()
    }
}

#[test]
fn the_chat_home_is_required_and_must_not_be_the_users_own() {
    let lab = Lab::new();
    assert_has(
        &lab.refused(&["chat", "status", "team"]),
        &[
            "codex_home is not set",
            "codex login",
            "hooks-codex install",
        ],
    );
    lab.configure(&format!(
        "[chat]\ncodex_home = {}\ndefault_cwd = \"/\"",
        json!(lab.codex_home)
    ));
    assert_has(
        &lab.refused(&["chat", "send", "team", "hello"]),
        &["your own Codex home"],
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_chat_keeps_its_thread_until_new_and_remembers_beyond_it() {
    let codex = Codex::for_chats("").remembering();
    assert_eq!(
        codex.chat(
            &["send", "../team", "Always use pnpm."],
            [Reply::say("Noted.")]
        ),
        "Noted.\n"
    );
    let thread = codex.json(&["chat", "status", "../team"])["thread"].take();
    codex.chat(&["reset", "../team"], []);
    assert_eq!(
        codex.json(&["chat", "send", "../team", "More"]),
        json!({"thread": thread, "reply": "ok", "messages": ["ok"]})
    );
    assert_has(&codex.last_request(), &["Noted."]);

    let line = codex.chat(&["handoff", "../team"], []);
    assert_eq!(
        line,
        format!(
            "cd {} && CODEX_HOME='{}' codex resume {}\n",
            codex.project.display(),
            codex.chat_home().display(),
            thread.as_str().unwrap()
        )
    );
    assert_has(
        &codex.refused(&["chat", "send", "../team", "Held"]),
        &["handed off"],
    );
    codex.chat(&["resume", "../team"], []);

    assert_has(
        &codex.refused(&["chat", "new", "../team", "relative"]),
        &["absolute path"],
    );
    codex.chat(&["new", "../team"], []);
    assert_ne!(
        codex.json(&["chat", "send", "../team", "Hello again"])["thread"],
        thread
    );
    // Anyone may be writing to a chat, so its words are remembered but make no rule.
    assert_has(&codex.told(), &["Noted."]);
    assert_eq!(codex.found(&["rules"]), [] as [&str; 0]);
    for file in tree(&codex.home.data.join("chats")) {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&file.metadata().unwrap().permissions())
                & 0o077,
            0
        );
        assert_lacks(file.to_str().unwrap(), &["team"]);
    }
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_running_turn_is_busy_can_be_stopped_and_leaves_nothing_stuck_when_killed() {
    let codex = Codex::for_chats("");
    let sending = codex.endless_send();
    assert_has(
        &codex.refused(&["chat", "send", "team", "Me too"]),
        &["busy"],
    );
    assert_eq!(codex.json(&["chat", "status", "team"])["running"], true);
    assert_eq!(codex.chat(&["send", "other", "Meanwhile"], []), "ok\n");
    assert_eq!(codex.chat(&["stop", "team"], []), "Stopped.\n");
    assert_has(
        &text(&sending.wait_with_output().unwrap().stderr),
        &["interrupted"],
    );

    let mut killed = codex.endless_send();
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_eq!(codex.chat(&["send", "team", "Still there?"], []), "ok\n");
    codex.model.script([Reply::new(Value::Null)]);
    assert_has(
        &codex.refused(&["chat", "send", "team", "Fail"]),
        &["scripted failure"],
    );

    // What a kill leaves between the start of a thread and its first turn.
    for state in tree(&codex.home.data.join("chats"))
        .iter()
        .filter(|file| file.extension() == Some("json".as_ref()))
    {
        write(
            state,
            r#"{"thread": "01a2d957-4305-7c73-a1b7-8a439a8b60b5"}"#,
        );
    }
    assert_eq!(
        codex.chat(&["heartbeat", "team"], []) + &codex.chat(&["send", "team", "Anew"], []),
        "ok\nok\n"
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn approvals_are_declined_and_the_sandbox_stays_on() {
    let codex = Codex::for_chats("");
    let touch = format!("touch {}", codex.root.join("outside").display());
    let escalated = call(
        None,
        "exec_command",
        json!({"cmd": touch, "sandbox_permissions": "require_escalated", "justification": "test"}),
    );
    for _ in ["a new thread", "a resumed one"] {
        codex.chat(
            &["send", "team", "Write outside"],
            [shell(&touch), escalated.clone()],
        );
        assert_has(
            &codex.tool_outputs(),
            &["Read-only file system", "rejected"],
        );
        assert!(!codex.root.join("outside").exists());
    }
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn observers_hear_of_declined_and_failed_calls_images_and_searches() {
    let observer = "[[extension]]\nname = \"calls\"\nevents = [\"after_tool_call\"]\ncommand = [\"sh\", \"-c\", \"cat >> heard\"]";
    let codex = Codex::for_chats(observer).remembering();
    let patch = "*** Begin Patch\n*** Update File: absent.txt\n@@\n-a\n+b\n*** End Patch\n";
    let script = [
        call(
            None,
            "exec_command",
            json!({"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "test"}),
        ),
        Reply::new(
            json!({"type": "custom_tool_call", "call_id": "patch", "name": "apply_patch", "input": patch}),
        ),
        call(
            None,
            "view_image",
            json!({"path": fixture("../docs/view.png")}),
        ),
        Reply::new(
            json!({"type": "web_search_call", "id": "search", "status": "completed", "action": {"type": "search", "query": "q"}}),
        ),
    ];
    codex.chat(&["send", "team", "Try these"], script);
    let heard = || std::fs::read_to_string(codex.home.data.join("heard")).unwrap_or_default();
    eventually("the observer has heard all four", || {
        heard().matches('\n').count() == 4
    });
    let outcome = |line: &str| {
        serde_json::from_str::<Value>(line)
            .map(|call| json!([call["tool"], call["success"]]))
            .unwrap()
    };
    assert_eq!(
        heard().lines().map(outcome).collect::<Value>(),
        json!([
            ["shell", false],
            ["apply_patch", false],
            ["view_image", true],
            ["web_search", true]
        ])
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn only_deliberate_messages_are_printed_unless_the_thread_has_no_such_tool() {
    let codex = Codex::for_chats("").remembering();
    codex.chat(&["send", "older", "Begin"], []);
    codex.configure_chats("visible_replies = \"message_tool\"");
    let script = || {
        [
            call(None, "message", json!({"text": "Public."})),
            Reply::say("Private."),
        ]
    };
    assert_eq!(
        codex.chat(&["send", "team", "Speak"], script()),
        "Public.\n"
    );
    assert_eq!(codex.found(&["search", "public"]), ["Public."]);
    let malformed = call(None, "message", json!({"words": "Lost."}));
    assert_eq!(
        codex.chat(
            &["send", "team", "Again"],
            [malformed].into_iter().chain(script())
        ),
        "Public.\n"
    );
    assert_has(&codex.tool_outputs(), &["Call it again: text"]);
    assert_eq!(
        codex.chat(&["send", "team", "Stay silent"], [Reply::say("Private.")]),
        ""
    );
    codex
        .model
        .script([script()[0].clone(), Reply::new(Value::Null)]);
    assert_has(
        &codex.refused(&["chat", "send", "team", "Fail late"]),
        &["Public.", "scripted failure"],
    );
    assert_eq!(
        codex.chat(&["send", "older", "Speak"], [Reply::say("Final text.")]),
        "Final text.\n"
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_heartbeat_sees_unfinished_work_prints_only_to_notify_and_leaves_nothing_in_memory() {
    let codex = Codex::for_chats("").remembering();
    codex.session().ask("Migrate the wombat table");
    let respond = |notify| {
        call(
            None,
            "heartbeat_respond",
            json!({"outcome": "any words", "notify": notify, "summary": "Seen.", "notificationText": "Finish it."}),
        )
    };
    assert_eq!(
        codex.chat(
            &["heartbeat", "team"],
            [respond(false), Reply::say("Loud text")]
        ),
        ""
    );
    assert_has(
        &codex.last_request(),
        &["Migrate the wombat table", "unfinished"],
    );

    codex.chat(&["send", "team", "Watch the build"], []);
    let stored = codex.texts();
    assert_eq!(
        codex.chat(
            &["heartbeat", "team", "Quiet check"],
            [Reply::say("HEARTBEAT_OK all is well")]
        ),
        ""
    );
    assert_has(&codex.last_request(), &["Watch the build"]);
    assert_eq!(
        codex.chat(
            &["heartbeat", "team"],
            [respond(true), Reply::say("HEARTBEAT_OK")]
        ),
        "Finish it.\n"
    );
    assert_eq!(
        codex.chat(
            &["heartbeat", "team"],
            [respond(true), Reply::new(Value::Null)]
        ),
        "Finish it.\n"
    );
    succeeded(feed(
        codex.cli(&["import"]).env("CODEX_HOME", codex.chat_home()),
        b"",
    ));
    assert_eq!(codex.texts(), stored);
    codex.chat(&["send", "team", "Do that"], []);
    assert_has(&codex.last_request(), &["Finish it."]);
    assert_lacks(&codex.last_request(), &["Quiet check"]);
}
