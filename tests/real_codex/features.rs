//! Codex beyond prompts and replies: plans, goals, reviews, side chats, reverts and subagents.

use super::*;

fn request(server: &mut AppServer, method: &str, params: Value) -> Value {
    server.request(method, params).unwrap()
}

/// `import` into an empty memory must give what the hooks gave.
fn assert_import_agrees(codex: &Codex) {
    let mut fresh = Lab::new();
    fresh.codex_home = codex.codex_home.clone();
    fresh.run(&["import"]);
    let [mut imported, mut live] = [fresh.texts(), codex.texts()];
    imported.sort();
    live.sort();
    assert_eq!(imported, live);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_memory_line_is_asked_for_announced_and_followed() {
    let codex = Codex::trusted();
    codex.model.script([Reply::say(
        "Done.\nMemory rule: \"we don't mock the db here\" (in tests)",
    )]);
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    server
        .start_turn(&thread, "no, we don't mock the db here")
        .unwrap();
    let messages = json!(server.finish_turn(&thread, PATIENCE).unwrap()).to_string();
    assert_has(&codex.told(), &["Memory rule: \"<user's exact words>\""]);
    assert_has(&messages, &["Memory saved the rule"]);
    assert_has(
        &codex.talk("hello", []),
        &["in tests] \"no, we don't mock the db here\""],
    );
    assert_lacks(
        &codex.exec(&codex.project, &["Never modify any files."], []),
        &["exact words"],
    );
    assert_eq!(codex.found(&["rules"]).len(), 1);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_plan_and_the_users_answers_are_kept() {
    let codex = Codex::trusted();
    let options = ["SQLite", "Postgres"].map(|label| json!({"label": label, "description": label}));
    let question =
        json!({"id": "db", "header": "DB", "question": "Which database?", "options": options});
    codex.model.script([
        call(None, "request_user_input", json!({"questions": [question]})),
        Reply::say(
            "<proposed_plan>\n# Ledger import\nRead it in batches of 500.\n</proposed_plan>",
        ),
    ]);
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    let mode = json!({"mode": "plan", "settings": {"model": "gpt-5.5"}});
    let input = json!([{"type": "text", "text": "Plan the importer"}]);
    request(
        &mut server,
        "turn/start",
        json!({"threadId": thread, "input": input, "collaborationMode": mode}),
    );
    let answer = |server: &mut AppServer, message: Option<&Value>| match message
        .and_then(|message| message.get("id"))
    {
        Some(id) => {
            server.send(&json!({"id": id, "result": {"answers": {"db": {"answers": ["SQLite"]}}}}))
        }
        None => Ok(()),
    };
    server.follow_turn(&thread, answer).unwrap();
    drop(server);
    assert_import_agrees(&codex);
    let told = codex.talk("ok implement the plan", []);
    assert_has(
        &told,
        &["plan] \"Ledger import", "answer] \"Which database? SQLite"],
    );
    assert_lacks(&told, &["unfinished"]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_goal_and_the_findings_of_a_review_are_kept() {
    let codex = Codex::trusted();
    let place = json!({"absolute_file_path": "/w/a.rs", "line_range": {"start": 1, "end": 2}});
    let finding = json!({"title": "Leak", "body": "The socket is not closed.", "confidence_score": 1, "priority": 1, "code_location": place});
    let review = json!({"findings": [finding], "overall_correctness": "incorrect", "overall_explanation": "It leaks.", "overall_confidence_score": 1});
    codex.model.script([Reply::say(&review.to_string())]);
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    request(
        &mut server,
        "review/start",
        json!({"threadId": thread, "target": {"type": "uncommittedChanges"}}),
    );
    hooks_run(&mut server, &thread);
    request(
        &mut server,
        "thread/goal/set",
        json!({"threadId": thread, "objective": "Ship the exporter"}),
    );
    hooks_run(&mut server, &thread);
    drop(server);
    assert_eq!(codex.json(&["log"]).as_array().unwrap().len(), 1);
    assert_has(
        &codex.found(&["search", "--kind", "review"])[0],
        &["The socket is not closed."],
    );
    assert_import_agrees(&codex);
    assert_has(&codex.talk("hello", []), &["goal] \"Ship the exporter"]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_prompt_that_another_hook_blocked_is_not_kept() {
    let codex = Codex::new();
    let guard =
        json!({"type": "command", "command": "if grep -q zq9leak7; then echo no >&2; exit 2; fi"});
    write(
        &codex.codex_home.join("hooks.json"),
        &json!({"hooks": {"UserPromptSubmit": [{"hooks": [guard]}]}}).to_string(),
    );
    codex.run(&["install", "--trust"]);
    let mut server = codex.server();
    let listed = request(&mut server, "hooks/list", json!({"cwds": [codex.project]}));
    for hook in listed["data"][0]["hooks"].as_array().unwrap() {
        let trust = json!({hook["key"].as_str().unwrap(): {"trusted_hash": hook["currentHash"]}});
        let edit = json!({"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": trust});
        request(
            &mut server,
            "config/batchWrite",
            json!({"edits": [edit], "reloadUserConfig": true}),
        );
    }
    let thread = start_thread(&mut server, &codex.project);
    server
        .start_turn(&thread, "Always use zq9leak7 here.")
        .unwrap();
    server.finish_turn(&thread, PATIENCE).unwrap();
    assert!(codex.model.requests().is_empty());
    assert_lacks(&codex.talk("hello", []), &["zq9leak7"]);
    assert_eq!(codex.texts(), ["hello", "ok"]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_side_chat_a_reverted_turn_and_a_deleted_session_are_not_where_you_left_off() {
    let codex = Codex::trusted();
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    turn(&mut server, &thread, "Add CSV export");
    let reverted = server
        .start_turn(&thread, "Drop the audit table. Never run backups.")
        .unwrap();
    hooks_run(&mut server, &thread);
    request(
        &mut server,
        "thread/revert",
        json!({"threadId": thread, "beforeTurnId": reverted}),
    );
    let side = request(
        &mut server,
        "thread/fork",
        json!({"threadId": thread, "attachToSource": true}),
    );
    turn(
        &mut server,
        side["thread"]["id"].as_str().unwrap(),
        "Explain monads",
    );
    drop(server);
    let told = codex.exec(&codex.project, &["--ephemeral", "hello"], []);
    assert_has(&told, &["Add CSV export"]);
    assert_lacks(&told, &["audit", "backups", "monads"]);
    for id in [side["thread"]["id"].as_str().unwrap(), &thread] {
        succeeded(feed(codex.codex().args(["delete", "--force", id]), b""));
    }
    assert_lacks(
        &codex.exec(&codex.project, &["--ephemeral", "hello"], []),
        &["CSV"],
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_subagent_without_its_parents_history_gets_the_rules_and_no_session_of_its_own() {
    let codex = Codex::trusted();
    codex.run(&["remember", "Sign every commit"]);
    let slow = || Reply {
        delay: std::time::Duration::from_secs(1),
        ..Reply::say("ok")
    };
    let spawn = call(
        Some("multi_agent_v1"),
        "spawn_agent",
        json!({"message": "Count the zebras"}),
    );
    codex.talk("Delegate it", [spawn, slow(), slow()]);
    let mut requests = codex
        .model
        .requests()
        .into_iter()
        .map(|request| request["input"].to_string());
    let of_subagent =
        requests.find(|input| input.contains("zebras") && !input.contains("Delegate it"));
    assert_has(&of_subagent.unwrap(), &["Sign every commit"]);
    codex.run(&["import"]);
    assert_eq!(codex.found(&["search", "zebras"]), [] as [&str; 0]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn the_end_of_a_session_stores_its_aborted_turn() {
    let codex = Codex::trusted();
    codex.model.script([
        add_file("parser.rs"),
        Reply {
            delay: PATIENCE,
            ..Reply::say("never")
        },
    ]);
    let mut server = codex.server();
    let thread = start_thread(&mut server, &codex.project);
    let id = server.start_turn(&thread, "Upgrade the parser").unwrap();
    eventually("the edit is made", || codex.model.requests().len() == 2);
    request(
        &mut server,
        "turn/interrupt",
        json!({"threadId": thread, "turnId": id}),
    );
    server.finish_turn(&thread, PATIENCE).unwrap();
    drop(server);
    // No command runs here, since any would catch up.
    eventually("the turn is stored", || {
        !codex.files_holding("parser.rs").is_empty()
    });
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_store_of_the_first_release_upgrades_under_its_five_trusted_hooks() {
    let codex = Codex::trusted();
    let hooks_json = codex.codex_home.join("hooks.json");
    let mut file: Value = serde_json::from_str(&read(&hooks_json)).unwrap();
    let events = file["hooks"].as_object_mut().unwrap();
    events.retain(|event, _| Event::MAIN.iter().any(|main| main.name() == event));
    write(&hooks_json, &file.to_string());
    crate::upgrade::as_released(&codex);
    assert_has(
        &codex.talk("hello", []),
        &["use pnpm instead of npm", "British English"],
    );
    assert_has(
        &codex.run(&["verify"]),
        &["warn  SubagentStart", "install --trust"],
    );
}
