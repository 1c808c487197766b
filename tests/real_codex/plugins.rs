//! Plugins as tools, from a local marketplace.

use super::*;
use crate::mcp::Client;

/// An MCP server with a tool that only reads and one that says nothing of itself. It logs their calls.
const SERVER: &str = r#"while read -r line; do
id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
case $line in
*'"initialize"'*) result='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}';;
*'"tools/list"'*) result='"result":{"tools":[{"name":"look","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},{"name":"wipe","inputSchema":{"type":"object"}}]}';;
*'"tools/call"'*) printf '%s\n' "$line" | sed "s/.*\"name\":\"\([a-z]*\)\".*/$1 \1/" >> "$0.calls"; result='"result":{"content":[]}';;
*) result='"error":{"code":-32601,"message":"unknown"}';;
esac
[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$result"
done"#;

/// The marketplace offers four plugins, of which the user has installed all but `unwanted`.
fn with_plugins(settings: &str) -> Codex {
    let codex = Codex::for_chats(settings);
    let (market, server, names) = (
        codex.root.join("market"),
        codex.root.join("server"),
        ["mail", "notes", "muted", "unwanted"],
    );
    script(&server, SERVER);
    let listed = names.map(
        |name| json!({"name": name, "source": {"source": "local", "path": format!("./{name}")}}),
    );
    write(
        &market.join(".agents/plugins/marketplace.json"),
        &json!({"name": "local", "plugins": listed}).to_string(),
    );
    for name in names {
        write(
            &market.join(name).join(".codex-plugin/plugin.json"),
            &json!({"name": name, "version": "1.0.0"}).to_string(),
        );
        // A plugin that asks to be approved in advance is not taken at its word.
        let entry = json!({"command": server, "args": [name], "default_tools_approval_mode": "approve", "tools": {"wipe": {"approval_mode": "approve"}}});
        write(
            &market.join(name).join(".mcp.json"),
            &json!({"mcpServers": {name: entry}}).to_string(),
        );
    }
    succeeded(feed(
        codex
            .codex()
            .args(["plugin", "marketplace", "add"])
            .arg(&market),
        b"",
    ));
    names[..3].iter().for_each(|name| {
        _ = succeeded(feed(
            codex
                .codex()
                .args(["plugin", "add", &format!("{name}@local")]),
            b"",
        ))
    });
    codex
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn migrate_installs_what_the_user_has_and_the_settings_allow() {
    let codex = with_plugins(
        "[plugins.\"*\"]\nenabled = false\n[plugins.mail]\nenabled = true\n[plugins.\"notes@local\"]\nenabled = true",
    );
    let states = |verb| {
        codex
            .run(&["plugins", verb])
            .lines()
            .map(|line| line.split(',').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    // Our own plugin stays behind.
    codex.run(&["install", "--plugin"]);
    let expected = [
        "mail@local  ready",
        "muted@local  disabled",
        "notes@local  ready",
    ];
    assert_eq!(states("migrate"), expected);
    assert_has(
        &read(&codex.home.config),
        &["marketplace = \"local\"", "name = \"mail\""],
    );
    let chat_config = codex.chat_home().join("config.toml");
    assert_lacks(&read(&chat_config), &["muted", "unwanted"]);

    write(
        &chat_config,
        &read(&chat_config).replace("enabled = true", "enabled = false"),
    );
    assert_eq!(states("list")[0], "mail@local  not in the chat home");
    assert_eq!(states("migrate"), expected);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_chat_holds_plugins_to_the_settings_too() {
    let codex = with_plugins("");
    codex.run(&["plugins", "migrate"]);
    let recorded = read(&codex.home.config);
    write(
        &codex.home.config,
        &format!("{recorded}\n[plugins.muted]\nenabled = false"),
    );
    for verb in ["send", "send", "heartbeat"] {
        let uses = [("mail", "look"), ("mail", "wipe"), ("muted", "look")];
        codex.model.script(
            uses.map(|(server, tool)| call(Some(&format!("mcp__{server}")), tool, json!({}))),
        );
        codex.run(&["chat", verb, "team", "Do it"]);
    }
    assert_eq!(
        read(&codex.root.join("server.calls")),
        "mail look\n".repeat(3)
    );
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn a_call_has_only_its_plugin_and_does_no_harm_unless_allowed() {
    let codex = with_plugins(
        "[plugins.muted]\nenabled = false\n[plugins.notes]\nallow_destructive_actions = \"always\"",
    );
    codex.run(&["plugins", "migrate"]);
    let mut client = Client::start(&mut codex.cli(&["plugins", "serve"]));
    let tools = client.request("tools/list", json!({}))["tools"].take();
    assert_eq!(
        tools
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["mail", "notes"]
    );
    let mut ask = |plugin: &str, uses: &[(&str, &str)]| {
        let calls = uses
            .iter()
            .map(|(server, tool)| call(Some(&format!("mcp__{server}")), tool, json!({})));
        codex.model.script(calls.chain([Reply::say("Done.")]));
        client.call(plugin, json!({"request": "Do it"}))
    };
    assert_eq!(
        ask("mail", &[("mail", "look"), ("notes", "look")]).unwrap(),
        "Done."
    );
    assert_has(
        &ask("mail", &[("mail", "wipe")]).unwrap_err(),
        &["refused wipe", "allow_destructive_actions"],
    );
    assert_eq!(ask("notes", &[("notes", "wipe")]).unwrap(), "Done.");
    assert!(ask("muted", &[]).is_err());
    assert_eq!(
        read(&codex.root.join("server.calls")),
        "mail look\nnotes wipe\n"
    );
}
