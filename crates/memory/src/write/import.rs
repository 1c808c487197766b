//! Brings in history: rollouts and exports.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use codex::rollout::{self, Position, Reader};
use foldhash::HashMap;
use serde::Serialize;

use super::Writer;
use super::follow::{self, Followed, Follower, Mark, Piece};
use crate::frame::Frame;
use crate::frame::Source;
use crate::store;

/// Far above the largest frame that `export` writes.
const LINE_LIMIT: u64 = 16 << 20;
/// How far reading may run ahead of writing. It keeps going while a batch is committed.
const PARCELS_AHEAD: usize = 128;
const PIECES_A_PARCEL: usize = 32;

/// Pieces of a file and, with its last ones, how reading it went.
type Parcel<'a> = (Vec<Piece>, Option<(&'a PathBuf, Result<Followed>)>);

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
        self.skipped
            .entry(reason.into())
            .or_default()
            .push(path.to_owned());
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

/// A batch rewrites the index pages of every project in it, so each project's files go together.
fn by_folder<'a>(files: &'a [PathBuf], marks: &HashMap<i64, Mark>) -> Vec<&'a PathBuf> {
    let folder = |path: &&PathBuf| {
        let is_new = !marks.contains_key(&follow::name(path)) && path.is_file();
        Some(
            is_new
                .then(|| Reader::open(path, Position::default()))?
                .ok()??
                .thread()
                .cwd
                .clone(),
        )
    };
    let mut sorted: Vec<_> = files.iter().collect();
    sorted.sort_by_cached_key(folder);
    sorted
}

impl Writer {
    /// Commits as it goes, so a second run goes on where a killed one stopped.
    pub fn import(
        &mut self,
        files: &[PathBuf],
        mut progress: impl FnMut(&Path),
    ) -> Result<Summary> {
        let (home, gate, mut marks) = (
            self.home.clone(),
            self.gate.clone(),
            self.marks(i64::MIN, i64::MAX)?,
        );
        let (sender, received) = mpsc::sync_channel::<Parcel>(PARCELS_AHEAD);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let follower = Follower {
                    home: &home,
                    gate: &gate,
                    hook: None,
                    until: None,
                };
                by_folder(files, &marks).into_iter().try_for_each(|path| {
                    let mut pieces = Vec::new();
                    let followed =
                        follower.follow(path, marks.remove(&follow::name(path)), |piece| {
                            pieces.push(piece);
                            let full = (pieces.len() == PIECES_A_PARCEL)
                                .then(|| std::mem::take(&mut pieces));
                            full.map_or(Ok(()), |full| {
                                sender
                                    .send((full, None))
                                    .ok()
                                    .context("the import has stopped")
                            })
                        });
                    sender.send((pieces, Some((path, followed)))).ok()
                })
            });
            let (mut summary, mut added) = (
                Summary {
                    files: files.len(),
                    ..Summary::default()
                },
                0,
            );
            for (pieces, end) in received {
                for piece in pieces {
                    added += usize::from(self.take(piece)?);
                }
                // Sessions that run meanwhile get their turn between batches.
                if self.batch_frames() == 0 && added > 0 {
                    self.drain()?;
                }
                if let Some((path, followed)) = end {
                    self.sum_up(path, followed, std::mem::take(&mut added), &mut summary)?;
                    progress(path);
                }
            }
            Ok(summary)
        })
    }

    fn sum_up(
        &mut self,
        path: &Path,
        followed: Result<Followed>,
        added: usize,
        summary: &mut Summary,
    ) -> Result<()> {
        summary.frames += added;
        let followed = match followed {
            Ok(followed) if followed.not_a_rollout => {
                self.import_export(path, summary).map(|()| None)
            }
            other => other.map(Some),
        };
        match followed {
            Err(error) if store::is_its_fault(&error) => return Err(error),
            Err(error) => {
                summary.unusable += 1;
                summary.skip(error.root_cause().to_string(), path);
            }
            Ok(None) => {}
            Ok(Some(followed)) => {
                if followed.damaged_lines > 0 {
                    summary.skip("lines that are not JSON", path);
                }
                if followed.withheld {
                    summary.skip("work that was paused, excluded or Codex's own", path);
                } else if added == 0 {
                    summary.skip("nothing new to remember", path);
                }
            }
        }
        Ok(())
    }

    fn import_export(&mut self, path: &Path, summary: &mut Summary) -> Result<()> {
        let mut input = BufReader::new(fs_err::File::open(path)?);
        let (mut line, mut frames, mut added, mut problem) = (Vec::new(), 0, 0, None);
        for number in 1.. {
            line.clear();
            if input
                .by_ref()
                .take(LINE_LIMIT)
                .read_until(b'\n', &mut line)?
                == 0
            {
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
        ensure!(
            frames > 0 || problem.is_none(),
            "neither a rollout nor an export (UTF-8 JSON Lines)"
        );
        summary.frames += added;
        if let Some(number) = problem {
            summary.skip(
                format!("lines that are not frames, the first at line {number}"),
                path,
            );
        } else if added == 0 {
            summary.skip("nothing new to remember", path);
        }
        Ok(())
    }
}
