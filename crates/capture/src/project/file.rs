//! Reads a repository's own files. Running `git` would cost more than a whole hook, and would
//! let a repository's settings run commands.

use std::path::Path;

const LIMIT: u64 = 4 << 20;

pub fn bytes(path: &Path) -> Option<Vec<u8>> {
    base::files::start_of(path, LIMIT)
}

pub fn text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes(path)?).into_owned())
}
