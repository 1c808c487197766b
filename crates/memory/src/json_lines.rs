//! Reads the files beside the store that have one JSON value a line. A line that does not parse is
//! skipped: it was torn when its writer was killed, which was before that reported success.

use std::path::Path;

use anyhow::Result;
use base::files;
use serde::de::DeserializeOwned;

/// The values from byte `offset` on, or all if the file is shorter. A missing file has none.
pub fn read<T: DeserializeOwned>(path: &Path, offset: usize) -> Result<Vec<T>> {
    let file = files::found(fs_err::read(path))?.unwrap_or_default();
    Ok(parse(file.get(offset..).unwrap_or(&file), |_| true))
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Vec<T> {
    let lines = bytes.split(|byte| *byte == b'\n');
    lines
        .filter(|line| is_wanted(line))
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
