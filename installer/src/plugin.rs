//! The plugin route: the hooks, the `memory` server and a skill, from a marketplace in our data folder.
//!
//! Codex withdraws trust when any file of a plugin changes. So the plugin holds no executable, only
//! paths, and its version does not follow ours.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use base::files;
use base::home::Entry;
use serde_json::json;
use toml_edit::DocumentMut;

use crate::entry::Group;
use crate::{Site, mcp, toml_file};

const NAME: &str = "hooks-codex";
pub const ID: &str = "hooks-codex@hooks-codex";
const VERSION: &str = "1.0.0";

pub fn is_installed(config: &DocumentMut) -> bool {
    toml_file::get(config, &["plugins", ID]).is_some()
}

pub fn is_enabled(config: &DocumentMut) -> bool {
    toml_file::get(config, &["plugins", ID, "enabled"]).and_then(|enabled| enabled.as_bool())
        != Some(false)
}

/// The copy of the plugin's hooks that Codex runs.
pub fn hooks_file(site: &Site) -> std::path::PathBuf {
    cache(site)
        .join(NAME)
        .join(VERSION)
        .join("hooks/hooks.json")
}

pub fn install(site: &Site, folder: &Path, groups: &[Group]) -> Result<()> {
    let marketplace = site.home.path(Entry::Plugin);
    let (command, args) = mcp::command(&site.home, folder);
    let hooks: BTreeMap<_, _> = groups
        .iter()
        .map(|group| (group.event.name(), [group]))
        .collect();
    let listing = json!({"name": NAME, "plugins": [{"name": NAME, "source": {"source": "local", "path": format!("./{NAME}")}}]});
    let manifest =
        json!({"name": NAME, "version": VERSION, "description": "Project memory for Codex"});
    files::replace(
        &marketplace.join(".agents/plugins/marketplace.json"),
        format!("{listing:#}\n").as_bytes(),
    )?;
    for (path, text) in [
        (".codex-plugin/plugin.json", format!("{manifest:#}\n")),
        (
            "hooks/hooks.json",
            format!("{:#}\n", json!({"hooks": hooks})),
        ),
        (
            ".mcp.json",
            format!(
                "{:#}\n",
                json!({"mcpServers": {mcp::NAME: {"command": command, "args": args}}})
            ),
        ),
        (
            "skills/recall/SKILL.md",
            include_str!("skill.md").to_owned(),
        ),
    ] {
        files::replace(&marketplace.join(NAME).join(path), text.as_bytes())?;
    }
    run(
        site,
        &[
            "plugin",
            "marketplace",
            "add",
            &marketplace.to_string_lossy(),
        ],
    )?;
    run(site, &["plugin", "add", ID])
}

/// Needs no Codex, so that uninstall works after Codex is gone.
pub fn forget(config: &mut DocumentMut) {
    let state = toml_file::get(config, &["hooks", "state"]).and_then(|state| state.as_table_like());
    let keys: Vec<_> = state
        .iter()
        .flat_map(|state| state.iter())
        .map(|(key, _)| key.to_owned())
        .collect();
    for key in keys.iter().filter(|key| key.starts_with(&format!("{ID}:"))) {
        toml_file::remove(config.as_table_mut(), &["hooks", "state", key]);
    }
    toml_file::remove(config.as_table_mut(), &["plugins", ID]);
    toml_file::remove(config.as_table_mut(), &["marketplaces", NAME]);
}

pub fn remove_files(site: &Site) -> Result<()> {
    let data = site
        .codex_home
        .join("plugins/data")
        .join(ID.replace('@', "-"));
    [cache(site), data, site.home.path(Entry::Plugin)]
        .iter()
        .try_for_each(|path| files::remove(path))
}

fn cache(site: &Site) -> std::path::PathBuf {
    site.codex_home.join("plugins/cache").join(NAME)
}

fn run(site: &Site, arguments: &[&str]) -> Result<()> {
    let output = site
        .codex()?
        .args(arguments)
        .stdin(Stdio::null())
        .output()?;
    ensure!(
        output.status.success(),
        "`codex {}` failed: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
