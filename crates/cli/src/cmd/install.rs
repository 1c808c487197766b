use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use capture::home::Home;
use installer::Site;
use installer::install::{self, Options, Plan};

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
    #[arg(long, conflicts_with_all = ["trust", "mcp", "plugin"])]
    managed: bool,
}

impl Install {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let options =
            Options { hooks_dir: self.hooks_dir, timeout: self.hook_timeout, mcp: self.mcp, plugin: self.plugin };
        if self.managed {
            return Ok(write!(out, "{}", install::managed(&options)?)?);
        }
        let site = Site::new(home)?;
        if self.dry_run {
            return out.say(Plan::new(&site, &options)?.describe().trim_end());
        }
        let (plan, notes) = install::run(&site, &options, |_| Ok(()))?;
        notes.iter().try_for_each(|note| out.say(note))?;
        if self.trust {
            plan.trust().context("the hooks are installed but not trusted")?;
        }
        offer_import(home, &site, out)?;
        out.say(match self.trust {
            true => "Codex trusts the hooks (see /hooks). Check them with `hooks-codex verify`.",
            false => "One step is left: start Codex and trust the hooks once under /hooks. Until then it skips them.",
        })
    }
}

fn offer_import(home: &Home, site: &Site, out: &mut Out) -> Result<()> {
    let history = import::history(&site.codex_home).unwrap_or_default();
    if history.is_empty() || home.store_files()[0].exists() {
        return Ok(());
    }
    out.say(format_args!(
        "Codex has {} that `hooks-codex import` can add to memory.",
        out::count(history.len(), "earlier session")
    ))?;
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && out.confirm("Import now?").is_ok() {
        Import::default().run(home, out)?;
    }
    Ok(())
}
