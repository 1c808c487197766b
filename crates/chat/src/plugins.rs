//! The user's Codex plugins, brought into the chat home and called as tools. Codex keeps their
//! files, their authentication and their execution; we only ask it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base::settings::{Permission, PluginSettings};
use codex::app_server::AppServer;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Host;
use crate::turn::{OpenThread, Outcome, Turn};

/// A plugin that a Codex home has installed.
#[derive(Clone, Debug)]
pub struct Installed {
    pub name: String,
    pub marketplace: String,
    pub enabled: bool,
    marketplace_path: Option<PathBuf>,
}

/// A plugin that the settings record.
#[derive(Clone, Debug, Serialize)]
pub struct Plugin {
    pub id: String,
    pub name: String,
    pub marketplace: String,
    pub enabled: bool,
    /// Installed and switched on in the chat home.
    pub installed: bool,
    pub allow_destructive_actions: Permission,
}

impl Installed {
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.marketplace)
    }

    fn address(&self) -> Value {
        match &self.marketplace_path {
            Some(path) => json!({"pluginName": self.name, "marketplacePath": path}),
            None => json!({"pluginName": self.name, "remoteMarketplaceName": self.marketplace}),
        }
    }
}

impl Host {
    /// The plugins in the user's own Codex home.
    pub fn users_plugins(&self) -> Result<Vec<Installed>> {
        installed(&mut AppServer::start(
            Command::new(self.program()).current_dir(&self.codex_home),
        )?)
    }

    /// Installs plugins in the chat home, or switches them on again there. One's failure stops no other.
    pub fn install_plugins(&self, plugins: &[Installed]) -> Result<Vec<Result<()>>> {
        let mut server = self.server()?;
        let mut install = |plugin: &Installed| {
            // Codex lists a plugin only while it knows the marketplace. Its own it knows already, and refuses.
            if let Some(root) = plugin
                .marketplace_path
                .as_deref()
                .and_then(marketplace_root)
            {
                let _ = server.request("marketplace/add", json!({"source": root}));
            }
            server.request("plugin/install", plugin.address()).map(drop)
        };
        Ok(plugins.iter().map(&mut install).collect())
    }

    pub fn is_enabled(&self, id: &str) -> bool {
        self.plugin_setting(id, |settings| settings.enabled)
            .unwrap_or(true)
    }

    pub fn plugins(&self) -> Result<Vec<Plugin>> {
        let installed = installed(&mut self.server()?)?;
        let recorded = self
            .settings
            .plugins
            .values()
            .filter_map(|settings| settings.name.clone().zip(settings.marketplace.clone()));
        let plugin = |(name, marketplace): (String, String)| {
            let id = format!("{name}@{marketplace}");
            Plugin {
                enabled: self.is_enabled(&id),
                installed: installed
                    .iter()
                    .any(|plugin| plugin.enabled && plugin.id() == id),
                allow_destructive_actions: self.permission(&id),
                id,
                name,
                marketplace,
            }
        };
        Ok(recorded.map(plugin).collect())
    }

    /// Has a fresh thread, with only this plugin, do what `request` asks.
    pub fn call_plugin(&self, plugin: &Plugin, request: &str) -> Result<String> {
        let mut server = self.server()?;
        let found = installed(&mut server)?
            .into_iter()
            .find(|installed| installed.id() == plugin.id);
        let found = found.with_context(|| {
            format!(
                "{} is not in the chat home; run `hooks-codex plugins migrate`",
                plugin.id
            )
        })?;
        let current =
            server.request("config/read", json!({"cwd": self.default_cwd}))?["config"].take();
        let approves_tools = plugin.allow_destructive_actions == Permission::Always;
        let mut config = only(&plugin.id, &current);
        make_ask(&mut server, &mut config, &found, &current, approves_tools)?;
        let params = json!({"cwd": self.default_cwd, "ephemeral": true, "sandbox": "read-only", "config": config});
        let prompt = format!(
            "Use the plugin {} for this request, and answer with the result.\n\n{request}",
            plugin.name
        );
        let mut outcome = Outcome::default();
        OpenThread::open(server, "thread/start", params)?.run(
            &prompt,
            &Turn {
                approves_tools,
                ..Turn::default()
            },
            &mut outcome,
        )?;
        let (refused, said) = (outcome.refused.join(", "), outcome.final_text);
        ensure!(
            refused.is_empty(),
            "refused {refused}: it is not known to be harmless, and allow_destructive_actions is \"never\".\n{said}"
        );
        Ok(said)
    }

    /// A chat thread's settings that hold the recorded plugins to ours.
    pub(crate) fn plugin_limits(&self, server: &mut AppServer) -> Result<Value> {
        let mut config = json!({});
        if self.settings.plugins.is_empty() {
            return Ok(config);
        }
        let current =
            server.request("config/read", json!({"cwd": self.default_cwd}))?["config"].take();
        let recorded =
            |plugin: &Installed| plugin.enabled && self.settings.plugins.contains_key(&plugin.id());
        for plugin in installed(server)?.into_iter().filter(recorded) {
            let id = plugin.id();
            if !self.is_enabled(&id) {
                config["plugins"][&id] = json!({"enabled": false});
            } else if self.permission(&id) == Permission::Never {
                make_ask(server, &mut config, &plugin, &current, false)?;
            }
        }
        Ok(config)
    }

    fn permission(&self, id: &str) -> Permission {
        let own = self.plugin_setting(id, |settings| settings.allow_destructive_actions);
        own.unwrap_or(self.settings.allow_destructive_actions)
    }

    /// From the plugin's own table, by id or by name, else from `"*"`.
    fn plugin_setting<T>(
        &self,
        id: &str,
        read: impl Fn(&PluginSettings) -> Option<T>,
    ) -> Option<T> {
        [id, id.split('@').next().unwrap_or(id), "*"]
            .iter()
            .find_map(|key| read(self.settings.plugins.get(*key)?))
    }
}

/// A thread's settings that switch off every other plugin, server and app.
fn only(id: &str, current: &Value) -> Value {
    let off = |table: &str| each(&current[table], json!({"enabled": false}));
    let mut config =
        json!({"plugins": off("plugins"), "mcp_servers": off("mcp_servers"), "apps": off("apps")});
    config["plugins"][id] = json!({"enabled": true});
    config["apps"]["_default"] = json!({"enabled": false});
    config
}

/// Has Codex ask before whatever a plugin does that is not known to be harmless.
fn make_ask(
    server: &mut AppServer,
    config: &mut Value,
    plugin: &Installed,
    current: &Value,
    destructive: bool,
) -> Result<()> {
    let parts = server.request("plugin/read", plugin.address())?["plugin"].take();
    for app in parts["apps"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|app| app["id"].as_str())
    {
        config["apps"][app] = asking(&current["apps"][app]);
        config["apps"][app]["destructive_enabled"] = destructive.into();
    }
    // A plugin can declare its own tools approved, and only a setting for each tool outranks that.
    for name in parts["mcpServers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        let listed = server.request(
            "mcpServerStatus/list",
            json!({"serverName": name, "detail": "toolsAndAuthOnly"}),
        )?;
        config["plugins"][plugin.id()]["mcp_servers"][name] = asking(&listed["data"][0]);
    }
    Ok(())
}

/// Settings under which Codex asks before any of a server's tools that is not known to be harmless.
fn asking(server: &Value) -> Value {
    json!({"enabled": true, "default_tools_approval_mode": "auto", "tools": each(&server["tools"], json!({"approval_mode": "auto"}))})
}

/// The same value for every key of a table.
fn each(table: &Value, value: Value) -> Value {
    table
        .as_object()
        .into_iter()
        .flat_map(|table| table.keys())
        .map(|key| (key.clone(), value.clone()))
        .collect()
}

fn installed(server: &mut AppServer) -> Result<Vec<Installed>> {
    let listing = server.request("plugin/installed", json!({"cwds": []}))?;
    let mut found = Vec::new();
    for marketplace in listing["marketplaces"].as_array().into_iter().flatten() {
        for plugin in marketplace["plugins"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|plugin| plugin["installed"] == true)
        {
            let text = |value: &Value| {
                value
                    .as_str()
                    .map(str::to_owned)
                    .context("Codex's list of plugins has an unknown shape")
            };
            found.push(Installed {
                name: text(&plugin["name"])?,
                marketplace: text(&marketplace["name"])?,
                enabled: plugin["enabled"] == true,
                marketplace_path: marketplace["path"].as_str().map(PathBuf::from),
            });
        }
    }
    Ok(found)
}

/// The folder above `.agents/plugins/marketplace.json`.
fn marketplace_root(file: &Path) -> Option<&Path> {
    file.ancestors()
        .find(|folder| {
            folder
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        })?
        .parent()
}
