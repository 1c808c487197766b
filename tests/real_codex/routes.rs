//! The MCP server and the plugin.

use super::*;

/// The model searches and saves, with nobody there to approve.
fn use_the_server(codex: &Codex) {
    codex
        .session()
        .turn("Name the mascot", "The mascot is a wombat.");
    let memory = |tool, arguments| call(Some("mcp__memory"), tool, arguments);
    let script = [
        memory("search", json!({"query": "mascot"})),
        memory("remember", json!({"text": "Wombats dig."})),
    ];
    assert_eq!(
        codex
            .exec(&codex.project, &["hello"], script)
            .matches("<recalled-memory>")
            .count(),
        1
    );
    assert_has(&codex.tool_outputs(), &["wombat", "Saved as"]);
    assert_eq!(codex.found(&["search", "dig"]), ["Wombats dig."]);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn the_model_uses_the_mcp_server() {
    let codex = Codex::new();
    codex.run(&["install", "--mcp", "--trust"]);
    assert_has(&codex.run(&["verify"]), &["ok    mcp"]);
    use_the_server(&codex);
}

#[test]
#[ignore = "needs Codex; see .ci/run"]
fn the_plugin_replaces_the_entries_and_leaves_nothing_behind() {
    let codex = Codex::new();
    let original = read(&codex.config());
    codex.run(&["install", "--mcp", "--trust"]);
    codex.run(&["install", "--plugin"]);
    assert!(!codex.codex_home.join("hooks.json").exists());
    assert_has(
        &codex.refused(&["verify"]),
        &["untrusted", "install --plugin --trust"],
    );
    codex.run(&["install", "--plugin", "--trust"]);
    codex.run(&["install", "--plugin"]);
    assert_has(
        &codex.run(&["verify", "--live"]),
        &["ok    plugin", "ok    live"],
    );
    use_the_server(&codex);
    assert_has(
        &codex.model.developer_messages().concat(),
        &["hooks-codex:recall"],
    );

    codex.run(&["install", "--trust"]);
    assert_has(&codex.run(&["verify"]), &["ok    hooks.json"]);
    codex.run(&["install", "--plugin", "--trust"]);
    codex.run(&["uninstall"]);
    assert_eq!(read(&codex.config()), original);
    assert_eq!(
        tree(&codex.codex_home)
            .iter()
            .find(|path| path.to_string_lossy().contains("hooks-codex")),
        None
    );
}
