//! A damaged file that was set aside may be the last copy of other frames, so it is never deleted
//! for a forget. SQLite cannot be trusted with it either, so the text is blanked where it lies.

use aho_corasick::AhoCorasick;
use anyhow::Result;
use base::files;
use base::home::{Entry, Home};

/// A long text lies on several pages, so it is looked for in pieces.
const PIECE_BYTES: usize = 32;
/// Something shorter also occurs where it is no text.
const SHORTEST: usize = 6;

/// Blanks `words` in any letter case, and each of the `texts`.
pub fn scrub(home: &Home, words: Option<&str>, texts: &[&str]) -> Result<()> {
    let paths = files::ours(&home.path(Entry::SetAside))?;
    if paths.is_empty() {
        return Ok(());
    }
    let mut pieces: Vec<&[u8]> = Vec::from_iter(words.map(str::as_bytes));
    // In an inbox record these characters are escaped.
    for run in texts
        .iter()
        .flat_map(|text| text.split(['\n', '"', '\\', '\t']))
        .map(str::as_bytes)
    {
        let starts = (0..run.len()).step_by(PIECE_BYTES / 2);
        let starts = starts.map(|start| start.min(run.len().saturating_sub(PIECE_BYTES)));
        pieces.extend(starts.map(|start| &run[start..run.len().min(start + PIECE_BYTES)]));
    }
    pieces.retain(|piece| piece.len() >= SHORTEST);
    pieces.dedup();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(pieces)?;
    for path in paths {
        let mut bytes = fs_err::read(&path)?;
        let found: Vec<_> = finder
            .find_overlapping_iter(&bytes)
            .map(|found| found.range())
            .collect();
        for range in &found {
            bytes[range.clone()].fill(b' ');
        }
        if !found.is_empty() {
            files::replace(&path, &bytes)?;
        }
    }
    Ok(())
}
