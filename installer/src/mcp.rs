//! Registers the `memory` MCP server in Codex's config.toml.

use std::path::Path;

use anyhow::{Result, ensure};
use base::home::{self, Home};
use base::paths::resolved;
use codex::event::Event;
use toml_edit::{Array, DocumentMut, value};

use crate::verify::Check;
use crate::{Site, toml_file};

pub const NAME: &str = "memory";
const KEYS: [&str; 2] = ["mcp_servers", NAME];

/// The program and its arguments. Codex filters a server's environment, so our folders are spelled out.
pub fn command(home: &Home, folder: &Path) -> (String, Vec<String>) {
    let beside_hooks =
        || resolved(&Event::Stop.program_in(folder)).with_file_name(home::cli_file_name());
    let program = Some(folder.join(home::cli_file_name()))
        .filter(|program| program.exists())
        .unwrap_or_else(beside_hooks);
    let text = |path: &Path| path.display().to_string();
    (
        text(&program),
        vec![
            "mcp".into(),
            "--data-dir".into(),
            text(&home.data),
            "--config".into(),
            text(&home.config),
        ],
    )
}

pub fn is_registered(config: &DocumentMut) -> bool {
    let command = toml_file::get(config, &KEYS).and_then(|server| server.get("command")?.as_str());
    command.is_some_and(|command| {
        Path::new(command)
            .file_stem()
            .is_some_and(|name| name == home::PROGRAM)
    })
}

pub fn check_name_is_free(config: &DocumentMut) -> Result<()> {
    let taken = toml_file::get(config, &KEYS).is_some() && !is_registered(config);
    ensure!(
        !taken,
        "Codex already has another MCP server named `{NAME}`; rename that one first"
    );
    Ok(())
}

pub fn register(config: &mut DocumentMut, home: &Home, folder: &Path) -> Result<()> {
    let (program, arguments) = command(home, folder);
    let server = toml_file::table(config.as_table_mut(), &KEYS)?;
    server.insert("command", value(program));
    server.insert("args", value(Array::from_iter(arguments)));
    Ok(())
}

/// `None` when the server is not registered in config.toml.
pub fn check(site: &Site, config: &DocumentMut) -> Option<Check> {
    let server = toml_file::get(config, &KEYS).filter(|_| is_registered(config))?;
    let (program, data) = (
        server.get("command")?.as_str()?,
        site.home.data.to_string_lossy(),
    );
    let mut arguments = server
        .get("args")
        .and_then(|arguments| arguments.as_array())
        .into_iter()
        .flatten();
    let remedy = "run `hooks-codex install --mcp`";
    Some(match which::which(program) {
        Err(_) => Check::fail(
            "mcp",
            format!("dead path: {program} is missing or not executable"),
            remedy,
        ),
        Ok(_) if !arguments.any(|argument| argument.as_str() == Some(&data)) => {
            Check::fail("mcp", format!("the server does not use {data}"), remedy)
        }
        Ok(_) => Check::ok("mcp", format!("the `{NAME}` server is registered")),
    })
}

pub fn unregister(config: &mut DocumentMut) {
    if is_registered(config) {
        toml_file::remove(config.as_table_mut(), &KEYS);
    }
}
