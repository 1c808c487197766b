//! Codex's record of which hooks the user has agreed to run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base::files;
use base::paths::resolved;
use codex::app_server::AppServer;
use codex::event::Event;
use serde::Deserialize;
use serde_json::json;
use toml_edit::DocumentMut;

use crate::entry::Group;
use crate::hooks_json::{Found, HooksJson};
use crate::record::{Record, Trusted};
use crate::{Site, plugin, toml_file};

/// What `hooks/list` says for one folder.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub hooks: Vec<Listed>,
    pub warnings: Vec<String>,
    pub errors: Vec<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listed {
    pub key: String,
    pub event_name: String,
    pub command: Option<String>,
    pub matcher: Option<String>,
    #[serde(rename = "async")]
    pub is_async: bool,
    pub source_path: PathBuf,
    pub plugin_id: Option<String>,
    pub enabled: bool,
    pub current_hash: String,
    pub trust_status: String,
}

impl Listing {
    pub fn ask(server: &mut AppServer, cwd: &Path) -> Result<Self> {
        let answer = server.request("hooks/list", json!({"cwds": [cwd]}))?;
        Self::deserialize(&answer["data"][0]).context("Codex's list of hooks has an unknown shape")
    }
}

impl Listed {
    pub fn is_for(&self, event: Event) -> bool {
        self.event_name.eq_ignore_ascii_case(event.name())
    }
}

/// Trusts exactly the hooks that we wrote, in the file or plugin where we wrote them.
pub fn grant(site: &Site, groups: &[Group], record: &mut Record) -> Result<()> {
    let mut server = AppServer::start(&mut site.codex()?)?;
    let listing = Listing::ask(&mut server, &site.codex_home)?;
    let config = toml_file::read(&site.codex_config())?;
    let mut state = serde_json::Map::new();
    for group in groups {
        let in_our_file = |hook: &&Listed| {
            resolved(&hook.source_path) == resolved(&site.hooks_json())
                || hook.plugin_id.as_deref() == Some(plugin::ID)
        };
        let as_written = |hook: &&Listed| {
            hook.is_for(group.event)
                && hook.command.as_deref() == Some(group.hooks[0].effective_command())
        };
        let hook = listing.hooks.iter().filter(in_our_file).find(as_written);
        let hook = hook.with_context(|| {
            format!(
                "Codex does not list the {} hook; `hooks-codex verify` says why",
                group.event.name()
            )
        })?;
        if hook.trust_status != "trusted" {
            let earlier = record
                .trusted
                .get(&hook.key)
                .map(|earlier| earlier.replaced.clone());
            let replaced =
                earlier.unwrap_or_else(|| trusted_hash(&config, &hook.key).map(str::to_owned));
            record.trusted.insert(
                hook.key.clone(),
                Trusted {
                    hash: hook.current_hash.clone(),
                    replaced,
                },
            );
            state.insert(hook.key.clone(), json!({"trusted_hash": hook.current_hash}));
        }
    }
    if state.is_empty() {
        return Ok(());
    }
    site.save_record(record)?;
    let edit = json!({"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state});
    server.request(
        "config/batchWrite",
        json!({"edits": [edit], "reloadUserConfig": true}),
    )?;
    let after = Listing::ask(&mut server, &site.codex_home)?;
    ensure!(
        after
            .hooks
            .iter()
            .all(|hook| !state.contains_key(&hook.key) || hook.trust_status == "trusted"),
        "Codex did not keep the trust"
    );
    Ok(())
}

/// Takes back what `--trust` wrote. Without a record, that is whatever stands at our positions.
pub fn revoke(
    site: &Site,
    config: &mut DocumentMut,
    record: Option<&Record>,
    ours: &[Found],
) -> Result<()> {
    for found in ours.iter().filter(|_| record.is_none()) {
        for key in keys(site, found.event, found.group, found.index) {
            toml_file::remove(config.as_table_mut(), &["hooks", "state", &key]);
        }
    }
    for (key, Trusted { hash, replaced }) in record.iter().flat_map(|record| &record.trusted) {
        match replaced {
            _ if trusted_hash(config, key) != Some(hash) => {}
            Some(replaced) => drop(
                toml_file::table(config.as_table_mut(), &["hooks", "state", key])?
                    .insert("trusted_hash", replaced.into()),
            ),
            None => drop(toml_file::remove(
                config.as_table_mut(),
                &["hooks", "state", key],
            )),
        }
    }
    Ok(())
}

/// Moves the trust of other people's handlers along with them.
fn follow_moves(site: &Site, config: &mut DocumentMut, file: &HooksJson) -> Result<()> {
    for &(event, group, from, to) in &file.moved {
        for (from, to) in keys(site, event, group, from)
            .into_iter()
            .zip(keys(site, event, group, to))
        {
            if let Some(state) =
                toml_file::remove(config.as_table_mut(), &["hooks", "state", &from])
            {
                toml_file::table(config.as_table_mut(), &["hooks", "state"])?.insert(&to, state);
            }
        }
    }
    Ok(())
}

/// Codex resolves a symlinked `CODEX_HOME` in its keys, but not a symlinked home folder.
fn keys(site: &Site, event: Event, group: usize, index: usize) -> Vec<String> {
    let files = [
        site.hooks_json(),
        resolved(&site.codex_home).join("hooks.json"),
    ];
    let mut keys = files
        .map(|file| format!("{}:{}:{group}:{index}", file.display(), event.snake_name()))
        .to_vec();
    keys.dedup();
    keys
}

fn trusted_hash<'a>(config: &'a DocumentMut, key: &str) -> Option<&'a str> {
    toml_file::get(config, &["hooks", "state", key, "trusted_hash"])?.as_str()
}

/// Writes or deletes hooks.json, and keeps the trust of the handlers that `file` moved.
pub(crate) fn write_hooks_json(site: &Site, file: &HooksJson, bytes: Option<&[u8]>) -> Result<()> {
    let path = &site.hooks_json();
    match bytes {
        Some(bytes) => files::replace(path, bytes)?,
        None => files::remove(&files::link_target(path))?,
    }
    if !file.moved.is_empty() {
        toml_file::edit(&site.codex_config(), |config| {
            follow_moves(site, config, file)
        })?;
    }
    Ok(())
}
