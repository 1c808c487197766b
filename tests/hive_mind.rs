//! hive-mind as a second memory, against a stand-in that replays the recorded wire.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

/// An MCP server that logs each call, and answers with the result that the test has laid out for
/// its tool. It takes no text on its command line, where other users could read it.
const STAND_IN: &str = r#"here=$(dirname "$0")
[ "$*" = "mcp start" ] || exit 1
printenv OPENAI_API_KEY OWN_PROVIDER >> "$here/keys"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  tool=$(printf '%s' "$line" | sed -n 's/.*"name":"\([a-z]*_[a-z]*\)".*/\1/p')
  result={}
  if [ -n "$tool" ]; then
    mkdir "$here/running" || touch "$here/overlapped"
    printf '%s\n' "$line" >> "$here/calls"
    rmdir "$here/running"
    [ -e "$here/hang" ] && sleep 100
    result=$(cat "$here/$tool")
  fi
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

struct Hive(PathBuf);

impl Hive {
    fn new(lab: &Lab) -> Self {
        let hive = Self(lab.root.join("hive"));
        script(&hive.0.join("hive-mind-cli"), STAND_IN);
        write(&hive.0.join("calls"), "");
        [
            ("save_memory", "save-prompt"),
            ("cleanup_frames", "cleanup-compact"),
            ("recall_memory", "recall-empty-store"),
        ]
        .iter()
        .for_each(|(tool, name)| hive.replay(tool, name));
        hive
    }

    fn installed(lab: &Lab) -> Self {
        let hive = Self::new(lab);
        lab.run_in(&lab.root, &["install", "--cli-path", "hive/hive-mind-cli"]);
        hive
    }

    fn replay(&self, tool: &str, recording: &str) {
        let recorded: Value =
            serde_json::from_str(&read(&fixture(&format!("hive-mind/{recording}.json")))).unwrap();
        let result: Value = serde_json::from_str(recorded["stdout"].as_str().unwrap()).unwrap();
        write(&self.0.join(tool), &result.to_string());
    }

    fn recalls(&self, contents: &[&str]) {
        let hits: Vec<_> = contents
            .iter()
            .map(|content| json!({"id": "7", "content": content, "created_at": "2026-12-01 10:00:00"}))
            .collect();
        let envelope = json!({"ok": true, "content": [{"type": "text", "text": json!(hits).to_string()}], "isError": false});
        write(&self.0.join("recall_memory"), &envelope.to_string());
    }

    /// The arguments of each call of a tool.
    fn calls(&self, tool: &str) -> Vec<Value> {
        read(&self.0.join("calls"))
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["params"].take())
            .filter(|call| call["name"] == tool)
            .map(|mut call| call["arguments"].take())
            .collect()
    }

    fn saved(&self) -> Vec<String> {
        self.calls("save_memory")
            .iter()
            .map(|call| {
                call["content"]
                    .as_str()
                    .unwrap()
                    .split_once("] ")
                    .unwrap()
                    .1
                    .to_owned()
            })
            .collect()
    }
}

fn drained(lab: &Lab) {
    eventually("the backlog is gone", || {
        lab.json(&["status"])["hive_mind_backlog"] == 0
    });
}

#[test]
fn nothing_is_sent_without_the_flag() {
    let lab = Lab::new();
    let hive = Hive::new(&lab);
    std::os::unix::fs::symlink(
        hive.0.join("hive-mind-cli"),
        lab.root.join("path/hive-mind-cli"),
    )
    .unwrap();
    assert_has(&lab.run(&["install"]), &["--cli-path"]);
    lab.session().turn("Hello", "There.").start("startup");
    assert_eq!(read(&hive.0.join("calls")), "");
    assert_has(
        &lab.refused(&["install", "--cli-path", "nowhere"]),
        &["does not exist"],
    );
}

#[test]
fn new_turns_go_out_in_order_redacted_and_history_only_on_request() {
    let lab = Lab::new();
    lab.session().turn("Before", "Connecting.");
    let hive = Hive::installed(&lab);
    assert_lacks(&read(&lab.codex_home.join("hooks.json")), &["hive"]);
    lab.history(9)
        .exchange("Imported", "History.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let mut session = lab.session();
    session.ask("Use TOKEN=zq9leak7x");
    let stop = session
        .thread
        .event(Event::Stop, json!({"last_assistant_message": "Perfect! I read on. Fixed the clock. Shall I commit?"}))
        .unwrap();
    write(
        &lab.codex_home.join("config.toml"),
        "[model_providers.own]\nenv_key = \"OWN_PROVIDER\"",
    );
    feed(
        lab.hook_command(Event::Stop)
            .envs([("OPENAI_API_KEY", "a-key"), ("OWN_PROVIDER", "another")]),
        stop.as_bytes(),
    );
    drained(&lab);
    session.compact();
    drained(&lab);
    let tag = |event| {
        format!(
            "[hm session:{} src:codex event:{event} project:example.com/acme/api]",
            session.thread.id
        )
    };
    let expected = [
        json!({"content": format!("{} Use TOKEN=[redacted]", tag("user-prompt-submit")), "importance": "temporary", "source": "system"}),
        json!({"content": format!("{} I read on. Fixed the clock.", tag("stop")), "importance": "important", "source": "system"}),
    ];
    assert_eq!(hive.calls("save_memory"), expected);
    assert_eq!(hive.calls("cleanup_frames"), [json!({"mode": "compact"})]);
    assert_eq!(
        (
            read(&hive.0.join("keys")),
            hive.0.join("overlapped").exists()
        ),
        (String::new(), false)
    );

    write(
        &lab.home.config,
        &format!("{}pass_api_keys = true\n", read(&lab.home.config)),
    );
    succeeded(feed(
        lab.cli(&["forward", "--history"])
            .env("OPENAI_API_KEY", "a-key"),
        b"",
    ));
    assert_eq!(
        hive.saved()[2..6],
        ["Before", "Connecting.", "Imported", "History."]
    );
    assert_has(&read(&hive.0.join("keys")), &["a-key"]);
    assert_has(
        &lab.run(&["forget", "--matching", "before", "--yes"]),
        &["hive-mind keeps its copy"],
    );
}

#[test]
fn an_error_loses_nothing() {
    let lab = Lab::new();
    let hive = Hive::installed(&lab);
    hive.replay("save_memory", "error-bad-source");
    lab.session()
        .turn("one", "Stored here.")
        .turn("two", "Stored here.");
    eventually("the failure shows", || {
        lab.run(&["status"]).contains("MCP error")
    });
    assert_has(&lab.refused(&["forward"]), &["save_memory failed"]);
    assert_eq!(lab.json(&["status"])["hive_mind_backlog"], 4);
    write(&hive.0.join("calls"), "");
    hive.replay("save_memory", "save-prompt");
    lab.session().turn("three", "Too.");
    drained(&lab);
    assert_eq!(
        hive.saved(),
        [
            "one",
            "Stored here.",
            "two",
            "Stored here.",
            "three",
            "Too."
        ]
    );
}

#[test]
fn a_hang_delays_neither_our_ingest_nor_the_local_brief() {
    let lab = Lab::new();
    let hive = Hive::installed(&lab);
    write(&hive.0.join("hang"), "");
    lab.session()
        .turn("First goal", "Stored.")
        .turn("Second goal", "Stored too.");
    assert_has(&lab.brief(), &["Second goal"]);
    assert_eq!(hive.saved(), ["First goal"]);
}

#[test]
fn the_brief_gains_this_projects_frames_and_deliberate_memories_once() {
    let lab = Lab::new();
    let hive = Hive::installed(&lab);
    let mut own = lab.session();
    own.turn("Our own goal", "Done.");
    drained(&lab);
    let tagged = |session: &str, project: &str, body: &str| {
        format!("[hm session:{session} src:codex event:stop project:{project}] {body}")
    };
    hive.recalls(&[
        &tagged("s1", "example.com/acme/api", "From another tool"),
        &tagged(
            "s2",
            "example.com/other/api",
            &"Another project ".repeat(5000),
        ),
        &tagged(&own.thread.id, "example.com/acme/api", "A copy of ours"),
        "[hm session:s3 src:codex event:stop] Of no known project",
        "Saved on purpose",
        "Saved on purpose",
        "Our own goal",
    ]);
    let brief = lab.brief();
    assert!(
        ["From another tool", "Saved on purpose", "Our own goal"]
            .iter()
            .all(|text| brief.matches(text).count() == 1),
        "{brief}"
    );
    assert_lacks(&brief, &["Another project", "A copy", "no known project"]);

    hive.recalls(&[
        &tagged(&own.thread.id, "example.com/acme/api", "Our own goal"),
        "Saved on purpose",
    ]);
    ["own goal", "done"]
        .iter()
        .for_each(|text| _ = lab.run(&["forget", "--yes", "--matching", text]));
    assert_lacks(&lab.brief(), &["Our own goal"]);

    write(
        &lab.home.config,
        &format!("{}recall_untagged = true\n", read(&lab.home.config)),
    );
    hive.replay("recall_memory", "recall-query");
    assert_has(&lab.brief(), &["token clock"]);
    hive.recalls(
        &(0..100)
            .map(|number| format!("Fact {number} is long. ").repeat(30))
            .collect::<Vec<_>>()
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    );
    assert!((1200..=2400).contains(&lab.brief().len()));
}

#[test]
fn verify_makes_a_real_call() {
    let lab = Lab::new();
    let hive = Hive::installed(&lab);
    assert_has(&lab.refused(&["verify"]), &["ok    hive-mind"]);
    hive.replay("recall_memory", "error-bad-source");
    assert_has(&lab.refused(&["verify"]), &["FAIL  hive-mind", "MCP error"]);
}

#[test]
fn the_node_packages_cli_path_carries_over_and_a_dead_one_only_warns() {
    let (lab, node) = (
        Lab::new(),
        read(&fixture("hive-mind/node-package-hooks.json")),
    );
    let hooks_json = lab.codex_home.join("hooks.json");
    write(&hooks_json, &node);
    let output = feed(&mut lab.cli(&["install"]), b"");
    assert!(
        output.status.success()
            && text(&output.stderr).contains("/opt/hive-mind-cli/dist/index.js does not exist")
    );
    lab.run(&["uninstall"]);

    let (index, node_program) = (lab.root.join("cli/index.js"), lab.root.join("path/node"));
    write(&index, "");
    script(&node_program, "");
    write(
        &hooks_json,
        &node.replace("/opt/hive-mind-cli/dist/index.js", index.to_str().unwrap()),
    );
    lab.run(&["install"]);
    assert_has(
        &read(&lab.home.config),
        &[index.to_str().unwrap(), node_program.to_str().unwrap()],
    );
}

#[test]
fn a_mind_store_comes_in_once_under_this_project_unless_a_frame_names_one() {
    let lab = Lab::new();
    let store = lab.root.join("personal.mind");
    fs::write(
        &store,
        zstd::decode_all(&fs::read(fixture("hive-mind/personal.mind.zst")).unwrap()[..]).unwrap(),
    )
    .unwrap();
    let edit = "CREATE TABLE copy AS SELECT id, content, importance, source, created_at FROM memory_frames;
        INSERT INTO copy VALUES (8, '[hm session:s9 src:codex event:stop project:example.com/other] Theirs', 'normal', 'system', '2027-02-01T10:00:00Z'),
            (9, 'Outdated', 'deprecated', 'system', '2027-02-01 10:00:00')";
    assert_eq!(lab.json(&["import", store.to_str().unwrap()])["frames"], 2);
    assert_eq!(lab.run(&["export"]).lines().count(), 2);
    let db = rusqlite::Connection::open(&store).unwrap();
    db.execute_batch(&format!("{edit}; PRAGMA foreign_keys = OFF; DROP TABLE memory_frames; PRAGMA legacy_alter_table = ON; ALTER TABLE copy RENAME TO memory_frames")).unwrap();
    assert_eq!(lab.json(&["import", store.to_str().unwrap()])["frames"], 1);
    assert_eq!(
        [&lab.frames()[2]["project"], &lab.frames()[2]["text"]],
        ["example.com/other", "Theirs"]
    );
}
