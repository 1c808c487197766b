//! `install`. Every step can be run again, so a second run finishes what a killed one began.

use std::path::PathBuf;

use anyhow::{Context, Result};
use base::files;
use base::text::sha256;

use crate::entry::{self, DEFAULT_TIMEOUT, Group};
use crate::hooks_json::{self, HooksJson};
use crate::record::Record;
use crate::{Site, mcp, node_package, plugin, toml_file, trust, uninstall};

#[derive(Default)]
pub struct Options {
    pub hooks_dir: Option<PathBuf>,
    pub timeout: Option<u64>,
    pub mcp: bool,
    pub plugin: bool,
}

/// An install that has been checked, and of which nothing is written yet.
pub struct Plan<'a> {
    site: &'a Site,
    options: &'a Options,
    folder: PathBuf,
    groups: Vec<Group>,
    before: Option<Vec<u8>>,
    merged: HooksJson,
    had_ours: bool,
    /// The hive-mind CLI of the Node package's hooks that this replaces.
    pub node_cli_path: Option<PathBuf>,
}

pub fn managed(options: &Options) -> Result<String> {
    let groups = entry::groups(
        &entry::folder(options.hooks_dir.as_deref())?,
        options.timeout.unwrap_or(DEFAULT_TIMEOUT),
    )?;
    Ok(entry::managed_block(&groups))
}

/// Installs under the lock. Returns the plan that it carried out and what to tell the user.
pub fn run<'a>(
    site: &'a Site,
    options: &'a Options,
    prepare: impl FnOnce(&Plan) -> Result<()>,
) -> Result<(Plan<'a>, Vec<String>)> {
    // Checked before the lock too, so that a refusal creates nothing.
    Plan::new(site, options)?;
    let _lock = site.lock()?;
    let plan = Plan::new(site, options)?;
    prepare(&plan)?;
    let notes = if options.plugin {
        plan.as_plugin()?
    } else {
        plan.in_hooks_json()?
    };
    Ok((plan, notes))
}

impl<'a> Plan<'a> {
    pub fn new(site: &'a Site, options: &'a Options) -> Result<Self> {
        let folder = entry::folder(options.hooks_dir.as_deref())?;
        entry::check_executables(&folder)?;
        let path = site.hooks_json();
        let before = hooks_json::read(&path)?;
        let refused = || {
            format!(
                "{} was left untouched, and Codex ignores all of it until this is mended",
                path.display()
            )
        };
        let mut merged = HooksJson::parse(before.as_deref())
            .and_then(|file| file.check_shape().map(|()| file))
            .with_context(refused)?;
        if options.mcp || options.plugin {
            mcp::check_name_is_free(&toml_file::read(&site.codex_config())?)?;
        }
        if options.plugin {
            site.codex().context("--plugin needs Codex")?;
        }
        // Keeping the timeout that is there keeps the trust.
        let ours = merged.ours();
        let in_plugin = HooksJson::parse(std::fs::read(plugin::hooks_file(site)).ok().as_deref())
            .map(|file| file.ours());
        let installed = ours
            .iter()
            .chain(in_plugin.iter().flatten())
            .find_map(|found| found.handler["timeout"].as_u64());
        let groups = entry::groups(
            &folder,
            options.timeout.or(installed).unwrap_or(DEFAULT_TIMEOUT),
        )?;
        let node_cli_path = node_package::cli_path(&merged, &site.codex_home);
        if options.plugin {
            merged.clear()?;
        } else {
            merged.merge(&groups)?;
        }
        Ok(Self {
            site,
            options,
            folder,
            groups,
            before,
            merged,
            had_ours: !ours.is_empty(),
            node_cli_path,
        })
    }

    /// What would change, as a unified diff of hooks.json and a line for anything else.
    pub fn describe(&self) -> String {
        let path = self.site.hooks_json().display().to_string();
        let before = String::from_utf8_lossy(self.before.as_deref().unwrap_or_default());
        let after = if self.changes_file() {
            self.merged.text()
        } else {
            &before
        };
        let mut text = similar::TextDiff::from_lines(&*before, after)
            .unified_diff()
            .header(&path, &path)
            .to_string();
        if self.options.plugin {
            text += &format!("Would install the plugin {}.\n", plugin::ID);
        } else if self.options.mcp {
            text += &format!(
                "Would register the MCP server `{}` in {}.\n",
                mcp::NAME,
                self.site.codex_config().display()
            );
        }
        if text.is_empty() {
            format!("{path} is up to date.\n")
        } else {
            text
        }
    }

    /// Records the user's consent to run these hooks.
    pub fn trust(&self) -> Result<()> {
        let _lock = self.site.lock()?;
        trust::grant(
            self.site,
            &self.groups,
            &mut self.site.record().unwrap_or_default(),
        )
    }

    fn changes_file(&self) -> bool {
        let needed = !self.options.plugin || self.had_ours || !self.merged.displaced.is_empty();
        needed && self.before.as_deref() != Some(self.merged.text().as_bytes())
    }

    fn in_hooks_json(&self) -> Result<Vec<String>> {
        let (site, mut notes) = (self.site, Vec::new());
        // A config.toml that cannot be read is Codex's to complain about, unless we must write to it.
        let config = toml_file::read(&site.codex_config()).unwrap_or_default();
        if plugin::is_installed(&config) {
            toml_file::edit(&site.codex_config(), |config| {
                plugin::forget(config);
                Ok(())
            })?;
            plugin::remove_files(site)?;
            notes.push("Removed the plugin, since both would fire.".to_owned());
        }
        self.write(&mut notes)?;
        let path = site.hooks_json();
        notes.push(match self.changes_file() {
            true => format!(
                "Installed {} hooks in {}.",
                self.groups.len(),
                path.display()
            ),
            false => format!("The hooks in {} are up to date.", path.display()),
        });
        if self.options.mcp || mcp::is_registered(&config) {
            toml_file::edit(&site.codex_config(), |config| {
                mcp::register(config, &site.home, &self.folder)
            })?;
            notes.push(format!(
                "The MCP server `{}` is registered in {}.",
                mcp::NAME,
                site.codex_config().display()
            ));
        }
        Ok(notes)
    }

    fn as_plugin(&self) -> Result<Vec<String>> {
        let (site, mut notes) = (self.site, Vec::new());
        let mut record = site.record().unwrap_or_default();
        record.created_config |= !site.codex_config().exists();
        site.save_record(&record)?;
        // The plugin goes in first: if Codex refuses it, the hooks that work are still there.
        plugin::install(site, &self.folder, &self.groups)?;
        toml_file::edit(&site.codex_config(), |config| {
            mcp::unregister(config);
            Ok(())
        })?;
        if self.had_ours {
            uninstall::take_out_entries(site)?;
            record = Record {
                created_config: record.created_config,
                ..Record::default()
            };
            site.save_record(&record)?;
            files::remove(&site.backup_path())?;
            notes.push(format!(
                "Removed our entries from {}, since both would fire.",
                site.hooks_json().display()
            ));
        }
        // What is left to clear are the Node package's entries.
        Plan::new(site, self.options)?.write(&mut notes)?;
        notes.push(format!(
            "Installed the plugin {} with {} hooks, the `{}` server and a skill.",
            plugin::ID,
            self.groups.len(),
            mcp::NAME
        ));
        Ok(notes)
    }

    /// Backup, pointer, then hooks.json.
    fn write(&self, notes: &mut Vec<String>) -> Result<()> {
        let (site, backup) = (self.site, self.site.backup_path());
        let mut record = site.record().unwrap_or_default();
        if let Some(before) = self
            .before
            .as_ref()
            .filter(|_| self.changes_file() && !self.had_ours && !backup.exists())
        {
            files::replace(&backup, before)?;
            notes.push(format!("Saved the original as {}.", backup.display()));
        }
        if record.backup.is_none() && backup.exists() {
            (record.original_sha256, record.backup) =
                (Some(sha256(&fs_err::read(&backup)?)), Some(backup));
        }
        if self.changes_file() || !self.options.plugin {
            record.installed_sha256 = Some(sha256(self.merged.text().as_bytes()));
        }
        record.displaced.extend(self.merged.displaced.clone());
        record.created_config |= !site.codex_config().exists();
        site.save_record(&record)?;
        if !self.changes_file() {
            return Ok(());
        }
        trust::write_hooks_json(site, &self.merged, Some(self.merged.text().as_bytes()))?;
        notes.extend(
            self.merged
                .mended
                .map(|fault| format!("Mended hooks.json: it {fault}, so Codex ignored it.")),
        );
        if !self.merged.displaced.is_empty() {
            notes.push(
                "Replaced the hooks of @waggle/hive-mind-hooks-codex; uninstall brings them back."
                    .to_owned(),
            );
        }
        Ok(())
    }
}
