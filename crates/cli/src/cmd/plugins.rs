use anyhow::{Context, Result};
use base::home::Home;
use base::settings::Permission;
use chat::Host;
use chat::plugins::Plugin;
use installer::toml_file;
use serde_json::json;
use toml_edit::value;

use crate::mcp;
use crate::out::{self, Out};

/// Bring your Codex plugins into the chat home, and serve them as tools
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex plugins migrate\n  hooks-codex plugins list --json"
)]
pub struct Plugins {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record the plugins of your own Codex home in the settings, and install them in the chat home
    Migrate,
    /// Show the recorded plugins
    List,
    /// Serve one MCP tool for each enabled plugin, on stdio
    Serve,
}

impl Plugins {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let migrated = match self.action {
            Action::Serve => return serve(home),
            Action::Migrate => migrate(home)?,
            Action::List => Ok(()),
        };
        let plugins = Host::new(home)?.plugins()?;
        if self.json {
            return out.json(&plugins).and(migrated);
        }
        if plugins.is_empty() {
            out::remark(
                "No plugins are recorded. `hooks-codex plugins migrate` finds those that your Codex has installed.",
            );
        }
        for plugin in plugins {
            let state = [
                (!plugin.enabled, "disabled"),
                (!plugin.installed, "not in the chat home"),
            ]
            .iter()
            .find(|(is, _)| *is)
            .map_or("ready", |(_, word)| word);
            let destructive = if plugin.allow_destructive_actions == Permission::Always {
                "allowed"
            } else {
                "refused"
            };
            out.say(format_args!(
                "{}  {state}, destructive actions {destructive}",
                plugin.id
            ))?;
        }
        migrated
    }
}

/// The inner error is that of a plugin which Codex would not install.
fn migrate(home: &Home) -> Result<Result<()>> {
    let host = Host::new(home)?;
    let mut found = host.users_plugins()?;
    // The chat home gets our hooks from `install`; with the plugin too they would fire twice.
    found.retain(|plugin| plugin.id() != installer::PLUGIN_ID);
    found
        .extract_if(.., |plugin| !plugin.enabled)
        .for_each(|plugin| {
            out::remark(&format!(
                "Skipped {}: your Codex has it switched off.",
                plugin.id()
            ))
        });
    toml_file::edit(&home.config, |config| {
        for plugin in &found {
            let table = toml_file::table(config.as_table_mut(), &["plugins", &plugin.id()])?;
            table
                .entry("marketplace")
                .or_insert(value(&plugin.marketplace));
            table.entry("name").or_insert(value(&plugin.name));
        }
        Ok(())
    })?;
    found.retain(|plugin| host.is_enabled(&plugin.id()));
    let results = found.iter().zip(host.install_plugins(&found)?);
    Ok(results.into_iter().try_for_each(|(plugin, result)| {
        result.with_context(|| format!("cannot install {}", plugin.id()))
    }))
}

fn serve(home: &Home) -> Result<()> {
    let usable = |home: &Home| {
        let host = Host::new(home)?;
        let plugins: Vec<_> = host
            .plugins()?
            .into_iter()
            .filter(|plugin| plugin.enabled)
            .collect();
        anyhow::Ok((host, plugins))
    };
    let (_, plugins) = usable(home)?;
    let describe = |plugin: &Plugin| {
        let annotations = json!({"destructiveHint": plugin.allow_destructive_actions == Permission::Always, "openWorldHint": true});
        mcp::tool(
            &tool_name(plugin, &plugins),
            &format!(
                "Have the Codex plugin {} carry out a request in plain words.",
                plugin.id
            ),
            "request",
            annotations,
        )
    };
    let (tools, home) = (plugins.iter().map(describe).collect(), home.clone());
    mcp::serve(
        "plugins",
        "The user's Codex plugins, one tool each.",
        tools,
        move |call| {
            // Read again for each call, so that taking a permission back needs no restart.
            let (host, now) = usable(&home)?;
            let served = plugins
                .iter()
                .find(|plugin| tool_name(plugin, &plugins) == call.tool);
            let plugin = now
                .iter()
                .find(|plugin| served.is_some_and(|served| served.id == plugin.id))
                .context("no enabled plugin has that name")?;
            host.call_plugin(plugin, call.text("request")?)
        },
    )
}

/// The plugin's name, with its marketplace where two share one.
fn tool_name(plugin: &Plugin, all: &[Plugin]) -> String {
    let name = if all.iter().filter(|other| other.name == plugin.name).count() > 1 {
        &plugin.id
    } else {
        &plugin.name
    };
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
