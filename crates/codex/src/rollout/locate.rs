//! Where Codex keeps rollouts: `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`, or flat in
//! `archived_sessions/`, plain or compressed.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Header, Reader};

const UUID_BYTES: usize = 36;
/// A day's folder is listed while Codex waits.
const DAY_LIMIT: usize = 300;

pub fn is_rollout(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// The folders of a Codex home that hold rollouts.
pub fn folders(codex_home: &Path) -> [PathBuf; 2] {
    ["sessions", "archived_sessions"].map(|name| codex_home.join(name))
}

/// Every rollout of a Codex home, oldest first within each folder.
pub fn all(codex_home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folders(codex_home)
        .into_iter()
        .flat_map(|folder| WalkDir::new(folder).sort_by_file_name());
    let files = entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    files
        .map(|entry| entry.into_path())
        .filter(|path| is_rollout(path))
}

/// A rollout of a thread, wherever in the Codex home it lies.
pub fn of_thread(codex_home: &Path, thread: &str) -> Option<PathBuf> {
    let is_its_own = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().contains(thread))
    };
    all(codex_home)
        .find(is_its_own)
        .filter(|_| !thread.is_empty())
}

/// The Codex home that a rollout lies in.
pub fn codex_home(rollout: &Path) -> Option<&Path> {
    let is_top =
        |folder: &&Path| folder.ends_with("sessions") || folder.ends_with("archived_sessions");
    rollout.ancestors().take(5).find(is_top)?.parent()
}

/// Where a rollout is now, if it has been archived, compressed or brought back since.
pub fn current(rollout: &Path) -> Option<PathBuf> {
    if rollout.exists() {
        return Some(rollout.to_owned());
    }
    let name = rollout.file_name()?.to_str()?.trim_end_matches(".zst");
    let mut places = vec![rollout.with_file_name(name)];
    if let Some([sessions, archive]) = codex_home(rollout).map(folders) {
        let day = name
            .get("rollout-".len().."rollout-YYYY-MM-DD".len())
            .unwrap_or_default();
        places.extend([
            archive.join(name),
            sessions.join(day.replace('-', "/")).join(name),
        ]);
    }
    let mut forms = places
        .into_iter()
        .flat_map(|path| [path.with_added_extension("zst"), path]);
    forms.find(|path| path.exists())
}

/// The rollout whose name ends in this id, in the same Codex home as `beside`.
pub fn by_id(beside: &Path, id: &str) -> Option<PathBuf> {
    let ending = format!("{id}.jsonl");
    let is_it = |path: &PathBuf| file_name(path).trim_end_matches(".zst").ends_with(&ending);
    let mut same_day = std::fs::read_dir(beside.parent()?)
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    same_day
        .find(is_it)
        .or_else(|| all(codex_home(beside)?).find(is_it))
}

/// The thread that goes on in this file after a revert. Its name ends in `<thread>_<new id>`.
fn reverted_thread(name: &str) -> Option<&str> {
    let (head, rest) = name.rsplit_once('_')?;
    let new_id = rest.split(".jsonl").next()?;
    let thread = head.get(head.len().checked_sub(UUID_BYTES)?..)?;
    (new_id.len() == UUID_BYTES).then_some(thread)
}

/// The files that reverts have started on the day of `beside`, each with its thread.
pub fn reverts_beside(beside: &Path) -> Vec<(String, PathBuf)> {
    let entries = beside.parent().and_then(|day| std::fs::read_dir(day).ok());
    let revert = |entry: std::fs::DirEntry| {
        let thread = reverted_thread(entry.file_name().to_str()?)?.to_owned();
        Some((thread, entry.path()))
    };
    entries
        .into_iter()
        .flatten()
        .take(DAY_LIMIT)
        .flatten()
        .filter_map(revert)
        .collect()
}

/// If a revert started this file, the time from which the thread's turns were taken back.
pub fn reverted_since(rollout: &Path, header: &Header) -> Option<i64> {
    reverted_thread(file_name(rollout))?;
    let Some((base, kept_bytes)) = &header.base else {
        return Some(0);
    };
    let base = by_id(rollout, base)?;
    // A fork that goes back to its parent's turns keeps none of its own.
    if !file_name(&base).contains(&header.id) {
        return Some(0);
    }
    Reader::time_at(&base, *kept_bytes)
}

fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}
