//! Brings in history: rollouts and exports. It commits as it goes, so a second run goes on where
//! a killed one stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use anyhow::{Context, Result, anyhow, ensure};
use base::files;
use base::home::Home;
use capture::gate::Gate;
use codex::rollout::{Reader, locate};
use foldhash::HashMap;
use serde::Serialize;

use super::reading::{self, Bookmark, Outcome, Piece, Reading};
use super::storing::Storing;
use super::{export, inbox};
use crate::store::error;
use crate::writer::Writer;

/// How far reading may run ahead of writing. It keeps going while a batch is committed.
const PARCELS_AHEAD: usize = 128;
const PIECES_A_PARCEL: usize = 32;
const IN_OTHER_PROJECT: &str =
    "frames that another project has already; `hooks-codex projects merge` moves them";
const NOTHING_NEW: &str = "nothing new to remember";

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

    /// An error of the store's ends the import. Any other costs only its file.
    fn fail(&mut self, error: anyhow::Error, path: &Path) -> Result<()> {
        if error::is_its_fault(&error) {
            return Err(error);
        }
        self.unusable += 1;
        self.skip(error.root_cause().to_string(), path);
        Ok(())
    }
}

/// The given files, and the rollouts and exports in the given folders, oldest first.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        ensure!(path.exists(), "{} does not exist", path.display());
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            if !entry.path().is_dir() && (entry.depth() == 0 || locate::is_rollout(entry.path())) {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

/// A rollout that has something to read.
struct Job {
    path: PathBuf,
    folder: PathBuf,
    bookmark: Option<Bookmark>,
}

/// `progress` is told of each file that is done.
pub fn run(
    writer: &mut Writer,
    files: &[PathBuf],
    mut progress: impl FnMut(&Path),
) -> Result<Summary> {
    let mut summary = Summary {
        files: files.len(),
        ..Summary::default()
    };
    let mut bookmarks = bookmarks(writer)?;
    let mut jobs = Vec::new();
    // Exports come first, since their forgets and pauses hold for the rollouts.
    for path in files {
        let saved = bookmarks.remove(&reading::name(path));
        let opened = match &saved {
            Some((length, _)) if *length == files::length(path) => {
                summary.skip(NOTHING_NEW, path);
                progress(path);
                continue;
            }
            _ if path.is_file() => Reader::open(path),
            _ => Ok(None),
        };
        let taken = match opened {
            Ok(Some(reader)) => {
                jobs.push(Job {
                    path: path.clone(),
                    folder: reader.header().cwd.clone(),
                    bookmark: saved.map(|(_, bookmark)| bookmark),
                });
                continue;
            }
            Ok(None) => take_export(writer, path, &mut summary),
            Err(error) => Err(error),
        };
        taken.or_else(|error| summary.fail(error, path))?;
        progress(path);
    }
    // A batch rewrites the index pages of every project in it, so each project's files go together.
    jobs.sort_by(|a, b| a.folder.cmp(&b.folder));
    take_rollouts(writer, jobs, &mut summary, progress)?;
    Ok(summary)
}

/// Reads those of the rollouts again that the first release has read, and no others.
pub(super) fn read_again(writer: &mut Writer, mut rollouts: Vec<PathBuf>) -> Result<()> {
    let bookmarks = bookmarks(writer)?;
    let is_owed =
        |(length, bookmark): &(i64, Bookmark)| *length < 0 && bookmark.read_by_first_release > 0;
    rollouts.retain(|path| bookmarks.get(&reading::name(path)).is_some_and(is_owed));
    run(writer, &rollouts, |_| ()).map(drop)
}

fn bookmarks(writer: &Writer) -> Result<HashMap<i64, (i64, Bookmark)>> {
    let rows = writer.store.bookmarks(i64::MIN..=i64::MAX)?;
    Ok(rows
        .into_iter()
        .map(|(name, length, bookmark)| (name, (length, bookmark)))
        .collect())
}

fn take_export(writer: &mut Writer, path: &Path, summary: &mut Summary) -> Result<()> {
    let imported = export::import(writer, path)?;
    summary.frames += imported.frames;
    match imported.first_bad_line {
        Some(_) if imported.lines == 0 => {
            return Err(anyhow!(
                "neither a rollout nor an export (UTF-8 JSON Lines)"
            ));
        }
        Some(number) => summary.skip(
            format!("lines that are not frames, the first at line {number}"),
            path,
        ),
        None if imported.has_renamed_project => summary.skip(IN_OTHER_PROJECT, path),
        None if imported.frames == 0 => summary.skip(NOTHING_NEW, path),
        None => {}
    }
    Ok(())
}

enum Parcel {
    Pieces(Vec<Piece>),
    End(PathBuf, Box<Result<Outcome>>),
}

/// Reads on one thread and stores on this one.
fn take_rollouts(
    writer: &mut Writer,
    jobs: Vec<Job>,
    summary: &mut Summary,
    mut progress: impl FnMut(&Path),
) -> Result<()> {
    let (home, gate) = (writer.home.clone(), writer.gate.clone());
    let (sender, parcels) = mpsc::sync_channel(PARCELS_AHEAD);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            jobs.into_iter().try_for_each(|job| {
                let outcome = send_pieces(&home, &gate, &job.path, job.bookmark, &sender);
                sender.send(Parcel::End(job.path, Box::new(outcome))).ok()
            })
        });
        let mut storing = Storing::default();
        let mut added = 0;
        for parcel in parcels {
            match parcel {
                Parcel::Pieces(pieces) => {
                    for piece in pieces {
                        added += usize::from(storing.take(writer, piece)?);
                    }
                }
                Parcel::End(path, outcome) => {
                    sum_up(summary, &path, *outcome, std::mem::take(&mut added))?;
                    progress(&path);
                    // Sessions that run meanwhile get their turn between files.
                    if !capture::inbox::pending(&writer.home)?.is_empty() {
                        inbox::drain(writer)?;
                        storing = Storing::default();
                    }
                }
            }
        }
        Ok(())
    })
}

fn send_pieces(
    home: &Home,
    gate: &Arc<Gate>,
    path: &Path,
    bookmark: Option<Bookmark>,
    sender: &SyncSender<Parcel>,
) -> Result<Outcome> {
    let mut reading = Reading::open(home, gate, path, bookmark, None, None)?
        .context("it is no longer a rollout")?;
    let mut pieces = Vec::new();
    while let Some(piece) = reading.next_piece()? {
        let is_last_of_stretch = piece.is_bookmark();
        pieces.push(piece);
        if pieces.len() == PIECES_A_PARCEL || is_last_of_stretch {
            sender
                .send(Parcel::Pieces(std::mem::take(&mut pieces)))
                .ok()
                .context("the import has stopped")?;
        }
    }
    sender
        .send(Parcel::Pieces(pieces))
        .ok()
        .context("the import has stopped")?;
    Ok(reading.outcome())
}

fn sum_up(
    summary: &mut Summary,
    path: &Path,
    outcome: Result<Outcome>,
    added: usize,
) -> Result<()> {
    summary.frames += added;
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return summary.fail(error, path),
    };
    if outcome.damaged_lines > 0 {
        summary.skip("lines that are not JSON", path);
    }
    if outcome.refusal.is_some() {
        summary.skip("work that was paused, excluded or Codex's own", path);
    } else if added == 0 {
        summary.skip(NOTHING_NEW, path);
    }
    Ok(())
}
