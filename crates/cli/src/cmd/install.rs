use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::home::Home;
use base::settings::Settings;
use installer::install::{self, Options, Plan};
use installer::{Site, toml_file};

use super::import::{self, Import};
use crate::out::{self, Out};

/// Add the hooks to Codex
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex install --trust\n  hooks-codex install --dry-run\n  hooks-codex install --plugin --trust"
)]
pub struct Install {
    /// Also record in Codex that you trust these hooks, in place of the /hooks step
    #[arg(long)]
    trust: bool,
    /// Print the change and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also keep memory in hive-mind: its hive-mind-cli, or that program's index.js
    #[arg(long, value_name = "PATH")]
    cli_path: Option<PathBuf>,
    /// Seconds after which Codex kills a hook [default: as installed, else 5]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3600))]
    hook_timeout: Option<u64>,
    /// The folder that holds the executables [default: this program's]
    #[arg(long, value_name = "DIR")]
    hooks_dir: Option<PathBuf>,
    /// Also register the `memory` MCP server, so that the model can search
    #[arg(long)]
    mcp: bool,
    /// Install the hooks, the server and a skill as a Codex plugin, in place of hooks.json entries
    #[arg(long)]
    plugin: bool,
    /// Print the requirements.toml block for administrators and write nothing
    #[arg(long, conflicts_with_all = ["trust", "mcp", "plugin", "cli_path"])]
    managed: bool,
}

impl Install {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let options = Options {
            hooks_dir: self.hooks_dir,
            timeout: self.hook_timeout,
            mcp: self.mcp,
            plugin: self.plugin,
        };
        if self.managed {
            return Ok(write!(out, "{}", install::managed(&options)?)?);
        }
        let site = Site::new(home)?;
        let given = self.cli_path.as_deref().map(hive::locate).transpose()?;
        if self.dry_run {
            out.say(Plan::new(&site, &options)?.describe().trim_end())?;
            return given.map_or(Ok(()), |(program, _)| {
                out.say(format_args!("Would send memory to {}.", program.display()))
            });
        }
        // Saved first: once its entries are gone, the Node package's path could not be found again.
        let (plan, notes) = install::run(&site, &options, |plan| {
            connect_hive_mind(home, given, plan.node_cli_path.as_deref(), out)
        })?;
        notes.iter().try_for_each(|note| out.say(note))?;
        if self.trust {
            plan.trust()
                .context("the hooks are installed but not trusted")?;
        }
        offer_import(home, &site, out)?;
        if !home.searches_by_meaning() {
            out.say("To also find old work by its meaning, run `hooks-codex semantic on` (a 91 MB download).")?;
        }
        out.say(match self.trust {
            true => "Codex trusts the hooks (see /hooks). Check them with `hooks-codex verify`.",
            false => "One step is left: start Codex and trust the hooks once under /hooks. Until then it skips them.",
        })
    }
}

fn connect_hive_mind(
    home: &Home,
    given: Option<(PathBuf, Option<PathBuf>)>,
    carried: Option<&Path>,
    out: &mut Out,
) -> Result<()> {
    let is_set = Settings::load(home).is_ok_and(|settings| settings.hive_mind.cli_path.is_some());
    let carried = carried
        .filter(|_| given.is_none() && !is_set)
        .map(hive::locate)
        .transpose();
    let carried = carried.inspect_err(|error| {
        out::warn(&format!(
            "{error:#}, so nothing is sent to hive-mind; pass --cli-path"
        ))
    });
    let Some((program, node)) = given.or(carried.unwrap_or_default()) else {
        let hint = "hive-mind-cli is on PATH. Nothing is sent to it unless you run `hooks-codex install --cli-path hive-mind-cli`.";
        return if !is_set && which::which("hive-mind-cli").is_ok() {
            out.say(hint)
        } else {
            Ok(())
        };
    };
    toml_file::edit(&home.config, |config| {
        let table = toml_file::table(config.as_table_mut(), &["hive_mind"])?;
        for (key, path) in [("cli_path", Some(&program)), ("node_path", node.as_ref())] {
            drop(if let Some(path) = path {
                table.insert(key, toml_edit::value(path.display().to_string()))
            } else {
                table.remove(key)
            });
        }
        Ok(())
    })?;
    hive::forward::begin(home, false)?;
    out.say(format_args!(
        "New prompts and reply summaries also go to {}.",
        program.display()
    ))
}

fn offer_import(home: &Home, site: &Site, out: &mut Out) -> Result<()> {
    let history = import::history(&site.codex_home);
    if history.is_empty() || home.store_files()[0].exists() {
        return Ok(());
    }
    out.say(format_args!(
        "Codex has {} that `hooks-codex import` can add to memory.",
        base::text::count(history.len(), "earlier session")
    ))?;
    if std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && out.confirm("Import now?").is_ok()
    {
        Import::default().run(home, out)?;
    }
    Ok(())
}
