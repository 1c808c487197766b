//! Brings in history: rollouts and exports.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use codex::rollout;
use serde::Serialize;

use super::{Source, Writer};
use crate::frame::Frame;
use crate::store;

/// Far above the largest frame that `export` writes.
const LINE_LIMIT: u64 = 16 << 20;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub files: usize,
    pub frames: usize,
    /// Why something was left out, and the files where it was.
    pub skipped: BTreeMap<String, Vec<PathBuf>>,
    /// Files of which nothing could be used.
    pub unusable: usize,
}

impl Summary {
    fn skip(&mut self, reason: impl Into<String>, path: &Path) {
        self.skipped.entry(reason.into()).or_default().push(path.to_owned());
    }
}

/// The given files, and the rollouts and exports in the given folders, oldest first.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        ensure!(path.exists(), "{} does not exist", path.display());
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            if !entry.path().is_dir() && (entry.depth() == 0 || rollout::is_rollout(entry.path())) {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

impl Writer {
    /// Commits as it goes, so a second run goes on where a killed one stopped.
    pub fn import(&mut self, files: &[PathBuf], mut progress: impl FnMut(&Path)) -> Result<Summary> {
        let mut summary = Summary { files: files.len(), ..Summary::default() };
        for path in files {
            match self.import_file(path, &mut summary) {
                Err(error) if store::is_its_fault(&error) => return Err(error),
                Err(error) => {
                    summary.unusable += 1;
                    summary.skip(error.root_cause().to_string(), path);
                }
                Ok(()) => {}
            }
            // Sessions that run meanwhile get their turn between batches.
            if self.is_full() {
                self.drain()?;
            }
            progress(path);
        }
        Ok(summary)
    }

    fn import_file(&mut self, path: &Path, summary: &mut Summary) -> Result<()> {
        let followed = self.follow(path, None, Source::Import)?;
        if followed.not_a_rollout {
            return self.import_export(path, summary);
        }
        summary.frames += followed.added;
        if followed.damaged_lines > 0 {
            summary.skip("lines that are not JSON", path);
        }
        if followed.withheld > 0 {
            summary.skip("work that was paused, excluded or Codex's own", path);
        } else if followed.added == 0 {
            summary.skip("nothing new to remember", path);
        }
        Ok(())
    }

    fn import_export(&mut self, path: &Path, summary: &mut Summary) -> Result<()> {
        let mut input = BufReader::new(fs_err::File::open(path)?);
        let (mut line, mut frames, mut added, mut problem) = (Vec::new(), 0, 0, None);
        for number in 1.. {
            line.clear();
            if input.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let text = String::from_utf8_lossy(&line);
            match text.trim_start_matches('\u{feff}').trim() {
                "" => {}
                json => match serde_json::from_str::<Frame>(json) {
                    Ok(frame) => {
                        frames += 1;
                        added += usize::from(self.add_foreign(frame, Source::Import)?);
                    }
                    Err(_) => problem = problem.or(Some(number)),
                },
            }
        }
        ensure!(frames > 0 || problem.is_none(), "neither a rollout nor an export (UTF-8 JSON Lines)");
        summary.frames += added;
        if let Some(number) = problem {
            summary.skip(format!("lines that are not frames, the first at line {number}"), path);
        } else if added == 0 {
            summary.skip("nothing new to remember", path);
        }
        Ok(())
    }
}
