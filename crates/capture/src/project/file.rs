//! Reads a repository's own files. Running `git` would cost more than a whole hook, and would
//! let a repository's settings run commands.

use std::io::Read;
use std::path::Path;

const LIMIT: u64 = 4 << 20;

pub fn bytes(path: &Path) -> Option<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    let length = metadata.len().min(LIMIT);
    let mut bytes = Vec::with_capacity(length as usize);
    std::fs::File::open(path)
        .ok()?
        .take(length)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(bytes)
}

pub fn text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes(path)?).into_owned())
}
