//! `uninstall`. It decides by what hooks.json holds, and uses the pointer and the backup where they are sound.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::files::{self, TEMPORARY_PREFIX};
use base::home::{Entry, Home};
use base::text::sha256;

use crate::hooks_json::{self, Displaced, HooksJson};
use crate::{Site, entry, mcp, plugin, toml_file, trust};

/// Returns what to tell the user.
pub fn run(site: &Site) -> Result<Vec<String>> {
    let _lock = site.lock()?;
    let record = site.record();
    let mut notes = Vec::from_iter(take_out_entries(site)?);
    let config = site.codex_config();
    let mentions_us =
        std::fs::read_to_string(&config).is_ok_and(|text| text.contains(base::home::PROGRAM));
    if mentions_us
        && toml_file::edit(&config, |config| {
            mcp::unregister(config);
            plugin::forget(config);
            Ok(())
        })?
    {
        notes.push(format!(
            "Removed our plugin or MCP server from {}.",
            config.display()
        ));
    }
    plugin::remove_files(site)?;
    if record.is_some_and(|record| record.created_config)
        && std::fs::read(&config).is_ok_and(|text| text.trim_ascii().is_empty())
    {
        files::remove(&config)?;
    }
    let folders = [
        site.codex_home.clone(),
        files::link_target(&site.hooks_json()).with_file_name(""),
    ];
    let leftovers = folders
        .iter()
        .flat_map(|folder| files::list(folder).unwrap_or_default())
        .filter(|path| is_temporary(path));
    leftovers
        .chain([site.backup_path(), site.pointer_path()])
        .try_for_each(|path| files::remove(&path))?;
    if notes.is_empty() {
        notes.push(format!(
            "Nothing of ours is in {}.",
            site.codex_home.display()
        ));
    }
    Ok(notes)
}

/// Restores hooks.json and takes back the trust in our entries.
pub(crate) fn take_out_entries(site: &Site) -> Result<Option<String>> {
    let (path, record) = (site.hooks_json(), site.record());
    let backup = site.backup(record.as_ref());
    let current = hooks_json::read(&path)?;
    let broken = || {
        format!(
            "{} was left untouched; mend it and uninstall again",
            path.display()
        )
    };
    let ours = match HooksJson::parse(current.as_deref()) {
        Err(_)
            if !String::from_utf8_lossy(current.as_deref().unwrap_or_default())
                .contains(base::home::PROGRAM) =>
        {
            Vec::new()
        }
        file => file.with_context(broken)?.ours(),
    };
    if record
        .as_ref()
        .is_none_or(|record| !record.trusted.is_empty())
        && (record.is_some() || !ours.is_empty())
    {
        toml_file::edit(&site.codex_config(), |config| {
            trust::revoke(site, config, record.as_ref(), &ours)
        })?;
    }
    let Some(current) = current else {
        return Ok(None);
    };
    let record = record.unwrap_or_default();
    let (bytes, file) = match ours.is_empty() {
        false => restored(&current, backup.as_deref(), &record.displaced).with_context(broken)?,
        true if record.displaced.is_empty() => return Ok(None),
        // The plugin route only took the Node package's entries out.
        true if record.installed_sha256 == Some(sha256(&current)) && backup.is_some() => {
            (backup.clone(), HooksJson::parse(None)?)
        }
        true => {
            let mut file = HooksJson::parse(Some(&current)).with_context(broken)?;
            file.append_displaced(&record.displaced)?;
            (Some(file.text().into()), file)
        }
    };
    // A file that was there before us stays, even when its backup is lost.
    let bytes = bytes.or(record.backup.map(|_| file.text().into()));
    trust::write_hooks_json(site, &file, bytes.as_deref())?;
    Ok(Some(match bytes {
        None => format!(
            "Removed {}, which install had created.",
            files::link_target(&path).display()
        ),
        bytes if bytes == backup => format!("Restored {} byte for byte.", path.display()),
        _ => format!(
            "Removed our entries from {} and kept the rest.",
            path.display()
        ),
    }))
}

/// What hooks.json should hold without us; `None` for no file. It is the backup exactly when
/// installing into the backup gives the current bytes, that is, when nobody else changed anything.
pub(crate) fn restored(
    current: &[u8],
    backup: Option<&[u8]>,
    displaced: &Displaced,
) -> Result<(Option<Vec<u8>>, HooksJson)> {
    let mut file = HooksJson::parse(Some(current))?;
    let ours = file.ours();
    let installed = ours.first().and_then(|found| {
        Some((
            found.program.as_ref()?.parent()?,
            found.handler["timeout"].as_u64()?,
        ))
    });
    let original = || backup.and_then(|backup| HooksJson::parse(Some(backup)).ok());
    let reinstalled = original()
        .zip(installed)
        .and_then(|(mut original, (folder, timeout))| {
            let mut groups = entry::groups(folder, timeout).ok()?;
            // An install may have only the main events.
            groups.retain(|group| ours.iter().any(|found| found.event == group.event));
            original.merge(&groups).ok()?;
            Some(original)
        });
    if reinstalled
        .as_ref()
        .is_some_and(|reinstalled| reinstalled.text().as_bytes() == current)
    {
        return Ok((backup.map(<[u8]>::to_vec), file));
    }
    let mut all_displaced = reinstalled
        .map(|reinstalled| reinstalled.displaced)
        .unwrap_or_default();
    all_displaced.extend(displaced.clone());
    file.unmerge(original().as_ref(), &all_displaced)?;
    Ok((
        (backup.is_some() || !file.is_blank()).then(|| file.text().into()),
        file,
    ))
}

/// Our files that exist, in the data folder and the settings folder.
pub fn purgeable(home: &Home) -> Vec<PathBuf> {
    let contents = |entry: &Entry| match home.path(*entry) {
        folder if folder.is_dir() && !matches!(entry, Entry::Plugin) => {
            files::ours(&folder).unwrap_or_default()
        }
        path => vec![path],
    };
    let mut paths: Vec<_> = Entry::ALL
        .iter()
        .flat_map(contents)
        .chain(home.store_files())
        .chain(home.pages().unwrap_or_default())
        .chain([home.config.clone()])
        .collect();
    paths.extend(
        files::list(&home.data)
            .unwrap_or_default()
            .into_iter()
            .filter(|path| is_temporary(path)),
    );
    paths.retain(|path| path.symlink_metadata().is_ok());
    paths.sort();
    paths.dedup();
    paths
}

/// Deletes our files, and their folders if nothing else is in them.
pub fn purge(home: &Home) -> Result<()> {
    let writer = files::lock(
        &capture::inbox::writer_lock(home),
        std::time::Duration::from_secs(10),
    )?
    .context("memory is being written; try again")?;
    purgeable(home)
        .iter()
        .try_for_each(|path| files::remove(path))?;
    drop(writer);
    let inner = Entry::ALL.iter().map(|entry| home.path(*entry));
    for folder in inner
        .chain([home.data.clone()])
        .chain(home.config.parent().map(Path::to_owned))
    {
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}

fn is_temporary(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY_PREFIX))
}
