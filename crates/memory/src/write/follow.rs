//! Turns what a rollout has gained since it was last read into frames.

use std::path::{Path, PathBuf};

use anyhow::Result;
use capture::gate::Gate;
use capture::project::Project;
use capture::{errors, shell, text};
use codex::rollout::{self, Item, Position, Reader, Record, Thread};

use super::{Source, Writer};
use crate::frame::{Frame, Kind};

const COMMAND_BYTES: usize = 400;
/// Rollouts are committed this often, so that a hook which waits for a long one sees some of it.
const LIVE_BATCH: usize = 5_000;

/// What reading one rollout came to.
#[derive(Debug, Default)]
pub struct Followed {
    pub added: usize,
    pub damaged_lines: usize,
    /// Records left out because capture was paused, or the folder is excluded.
    pub withheld: usize,
    pub not_a_rollout: bool,
    /// The file's length when it was opened.
    pub length: i64,
    /// Whether the last record that was read ends a turn.
    pub turn_ended: bool,
}

/// The folder that a hook ran in, and its project as the hook saw it.
pub type Place = (PathBuf, Project);

impl Writer {
    pub(super) fn follow(&mut self, path: &Path, live: Option<&Place>, source: Source) -> Result<Followed> {
        let mut subagents = Vec::new();
        let mut followed = self.follow_one(path, live, source, &mut subagents)?;
        for subagent in subagents {
            followed.added += self.follow_one(&subagent, live, source, &mut Vec::new())?.added;
        }
        Ok(followed)
    }

    fn follow_one(
        &mut self,
        path: &Path,
        live: Option<&Place>,
        source: Source,
        subagents: &mut Vec<PathBuf>,
    ) -> Result<Followed> {
        let metadata = fs_err::metadata(path)?;
        let mut followed =
            Followed { length: metadata.len() as i64, not_a_rollout: !metadata.is_file(), ..Followed::default() };
        let name = name(path)?;
        let sql = "SELECT length, position FROM rollouts WHERE name = ?";
        let saved = self.store.all(sql, [name], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))?.pop();
        if followed.not_a_rollout || saved.as_ref().is_some_and(|(length, _)| *length == followed.length) {
            return Ok(followed);
        }
        let position = saved.and_then(|(_, position)| serde_json::from_str(&position).ok()).unwrap_or_default();
        let Some(mut reader) = Reader::open(path, position)? else {
            return Ok(Followed { not_a_rollout: true, ..followed });
        };
        let thread = reader.thread().clone();
        let (mut place, mut excluded, mut any_excluded): (Option<Place>, _, _) = (None, false, false);
        loop {
            let records = reader.read()?;
            if records.is_empty() {
                break;
            }
            for record in records {
                let (cwd, project) = match place.take().filter(|(cwd, _)| *cwd == record.cwd) {
                    Some(same) => same,
                    None => {
                        let project = project(&record.cwd, &thread, live);
                        excluded =
                            self.gate.excludes(&record.cwd, &project) || self.gate.is_codex_internal(&record.cwd);
                        (record.cwd.clone(), project)
                    }
                };
                followed.turn_ended = matches!(record.item, Item::Completed | Item::Interrupted | Item::Failed(_));
                any_excluded |= excluded;
                if excluded || self.gate.is_paused(record.at) {
                    followed.withheld += 1;
                } else if let Item::Subagent(id) = &record.item {
                    let found = rollout::of_subagent(path, id, record.at).filter(|_| source == Source::Live);
                    subagents.extend(found.filter(|found| !subagents.contains(found)));
                } else if let Some(frame) = frame(&self.gate, &thread, &project, record) {
                    followed.added += usize::from(self.add(frame, source)?);
                    self.note_fixes(source)?;
                }
                place = Some((cwd, project));
            }
            if self.is_full() || (source == Source::Live && self.batch_frames() >= LIVE_BATCH) {
                self.save_position(name, -1, &reader.position())?;
                self.commit()?;
            }
        }
        // An import reads an excluded file again, in case the exclusion is lifted.
        if source == Source::Live || !any_excluded {
            self.save_position(name, followed.length, &reader.position())?;
        }
        Ok(Followed { damaged_lines: reader.damaged_lines, ..followed })
    }

    fn save_position(&mut self, name: i64, length: i64, position: &Position) -> Result<()> {
        self.begin()?;
        self.store
            .run("REPLACE INTO rollouts VALUES (?, ?, ?)", (name, length, serde_json::to_string(position)?))
            .map(drop)
    }
}

/// Codex's own file names are unique, and survive archiving and compression. Others are known by their path.
fn name(path: &Path) -> Result<i64> {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let is_codex_name = file.starts_with("rollout-") && file.len() >= 60;
    let name = if is_codex_name {
        file.trim_end_matches(".zst").to_owned()
    } else {
        std::path::absolute(path)?.display().to_string()
    };
    Ok(text::digest([name.as_str()]) as i64)
}

fn project(cwd: &Path, thread: &Thread, live: Option<&Place>) -> Project {
    match live {
        Some((live_cwd, project)) if live_cwd == cwd => project.clone(),
        _ => Project::of_recorded(cwd, thread),
    }
}

fn frame(gate: &Gate, thread: &Thread, project: &Project, record: Record) -> Option<Frame> {
    let mut exit = None;
    let (kind, text) = match record.item {
        // Of a subagent only the work counts: Codex wrote its prompts, and its parent reports for it.
        Item::Prompt(_) | Item::Reply(_) | Item::Interrupted | Item::Failed(_) if thread.delegated => return None,
        Item::Prompt(prompt) => (Kind::Prompt, gate.clean(&prompt)),
        Item::Reply(reply) => (Kind::Reply, gate.clean(&reply)),
        Item::Interrupted => (Kind::Interruption, "The turn was interrupted.".to_owned()),
        Item::Failed(error) => {
            (Kind::Interruption, format!("The turn failed: {}", text::clip(&gate.clean(&error), 200)))
        }
        Item::Edit { files } => {
            let relative = |file: &String| {
                let path = record.cwd.join(file);
                text::one_line(
                    &path
                        .strip_prefix(&project.root)
                        .or(path.strip_prefix(&record.cwd))
                        .unwrap_or(&path)
                        .to_string_lossy(),
                )
            };
            (Kind::Edit, gate.clean(&files.iter().map(relative).collect::<Vec<_>>().join("\n")))
        }
        Item::Command { command, .. } if shell::only_looks(&command) || shell::runs_our_cli(&command) => return None,
        Item::Command { command, exit_code, output } => {
            exit = Some(exit_code);
            let line = text::clip(&text::one_line(&gate.clean(&command)), COMMAND_BYTES);
            // `cargo test | tail` exits 0 whatever the tests do.
            if exit_code != 0 || (shell::hides_exit_code(&command) && errors::reports_failure(&output)) {
                (Kind::Failure, [vec![line], errors::telling_lines(&gate.clean(&output))].concat().join("\n"))
            } else {
                (Kind::Command, line)
            }
        }
        Item::Tool { .. } | Item::Subagent(_) | Item::Compacted | Item::Completed => return None,
    };
    let turn = if record.call.is_empty() { record.turn } else { format!("{} {}", record.turn, record.call) };
    let mut frame = Frame::new(&project.id, &thread.session, &turn, kind, record.at, text);
    (frame.details.branch, frame.details.exit_code) = (project.branch.clone(), exit);
    Some(frame)
}
