//! A second copy of the frames that no rollout could bring back, one JSON line each. It is
//! written before the store, and outlives the loss of the database file.

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use foldhash::HashSet;

use crate::frame::Frame;
use crate::json_lines;

pub fn read(home: &Home) -> Result<Vec<Frame>> {
    json_lines::read(&home.path(Entry::Journal), 0)
}

/// Returns the file's new length.
pub fn append(home: &Home, frames: &[Frame]) -> Result<i64> {
    let file = files::append(&home.path(Entry::Journal), lines(frames)?.as_bytes())?;
    file.sync_all()?;
    Ok(file.metadata()?.len() as i64)
}

/// Keeps the frames for which `keep` is true, as it has changed them.
pub fn edit(home: &Home, keep: impl FnMut(&mut Frame) -> bool) -> Result<()> {
    let before = read(home)?;
    let mut frames = before.clone();
    frames.retain_mut(keep);
    let mut seen = HashSet::default();
    frames.retain(|frame| seen.insert(frame.id));
    if frames == before {
        return Ok(());
    }
    files::replace(&home.path(Entry::Journal), lines(&frames)?.as_bytes())
}

/// Each line starts with a line end, which closes a torn one before it.
fn lines(frames: &[Frame]) -> Result<String> {
    frames
        .iter()
        .map(|frame| Ok(format!("\n{}", serde_json::to_string(frame)?)))
        .collect()
}
