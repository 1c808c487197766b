//! The spellings of a path.

use std::path::{Component, Path, PathBuf};

/// The path with symlinks resolved, or as it is if it does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A path that holds without the current folder. Symlinks stay, unless `..` has to go through them.
pub fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let climbs = path.components().any(|part| part == Component::ParentDir);
    Ok(if climbs {
        resolved(&path)
    } else {
        path.components().collect()
    })
}

/// The path with each `..` worked out, without asking the disk.
pub fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !normal.pop() {
            normal.push(part);
        }
    }
    normal
}

/// The path as text. Bytes that are not UTF-8 are spelled out, so two paths never look the same.
pub fn spelled(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

/// The path as Codex writes it into JSON, which has no place for bytes that are not UTF-8.
pub fn lossy(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}
