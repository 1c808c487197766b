//! Turns what a rollout has gained since it was last read into frames. It does not touch the
//! store, so an import can read on one core while it writes on another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::Result;
use capture::extension::{self, Lifecycle};
use capture::gate::Gate;
use capture::home::Home;
use capture::project::Project;
use capture::{errors, inbox, shell, text};
use codex::rollout::{self, Item, Position, Reader, Record, Thread};
use serde_json::{Value, json};

use crate::frame::Source;
use crate::frame::{Frame, Kind};

const COMMAND_BYTES: usize = 400;
/// How many records lie between two positions that could be saved.
const RECORDS_A_STRETCH: usize = 500;

/// How far a rollout has been read.
#[derive(Clone, Default)]
pub struct Mark {
    /// The file's length then, or -1 if it was not read to its end.
    pub length: i64,
    pub position: Position,
}

pub enum Piece {
    Frame(Frame, Source),
    /// A message for the extensions that observe.
    Event(Value),
    /// Everything before this has been handed over.
    Mark(i64, Mark),
}

/// What reading one rollout came to.
#[derive(Debug, Default)]
pub struct Followed {
    pub damaged_lines: usize,
    /// Whether records were left out because capture was paused, or the folder is excluded.
    pub withheld: bool,
    pub not_a_rollout: bool,
    pub length: i64,
    /// Whether the last record that was read ends a turn.
    pub turn_ended: bool,
    pub subagents: Vec<PathBuf>,
}

pub struct Follower<'a> {
    pub home: &'a Home,
    pub gate: &'a Gate,
    /// The hook's record that led here. An import has none.
    pub hook: Option<&'a inbox::Record>,
    /// Later records are left for a later hook's turn, so that all things keep their order.
    pub until: Option<i64>,
}

/// Codex's own file names are unique, and survive archiving and compression. Others are known by their path.
pub fn name(path: &Path) -> i64 {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let is_codex_name = file.starts_with("rollout-") && file.len() >= 60;
    let absolute = || {
        std::path::absolute(path)
            .unwrap_or_default()
            .display()
            .to_string()
    };
    text::digest([&*if is_codex_name {
        file.trim_end_matches(".zst").to_owned()
    } else {
        absolute()
    }]) as i64
}

impl Follower<'_> {
    pub fn follow(
        &self,
        path: &Path,
        saved: Option<Mark>,
        mut take: impl FnMut(Piece) -> Result<()>,
    ) -> Result<Followed> {
        let metadata = fs_err::metadata(path)?;
        let mut followed = Followed {
            length: metadata.len() as i64,
            not_a_rollout: !metadata.is_file(),
            ..Followed::default()
        };
        if followed.not_a_rollout
            || saved
                .as_ref()
                .is_some_and(|mark| mark.length == followed.length)
        {
            return Ok(followed);
        }
        // A thread that is resumed brings turns from before the hooks. Those are history.
        let mut is_live = self
            .hook
            .is_some_and(|hook| saved.is_some() || hook.turn.is_empty());
        let Some(mut reader) = Reader::open(path, saved.unwrap_or_default().position)? else {
            return Ok(Followed {
                not_a_rollout: true,
                ..followed
            });
        };
        let (thread, name) = (reader.thread().clone(), name(path));
        let (mut place, mut any_excluded): (Option<(PathBuf, Project, bool)>, _) = (None, false);
        let mut position = reader.position();
        for stretch in 1.. {
            let records = reader.read()?;
            if records
                .iter()
                .any(|record| self.until.is_some_and(|until| record.at > until))
            {
                followed.length = -1;
                break;
            }
            position = reader.position();
            if records.is_empty() {
                break;
            }
            for record in records {
                place.take_if(|(cwd, ..)| *cwd != record.cwd);
                let (_, project, excluded) =
                    &*place.get_or_insert_with(|| self.place(&record.cwd, &thread));
                followed.turn_ended = matches!(
                    record.item,
                    Item::Completed | Item::Interrupted | Item::Failed(_)
                );
                is_live |= self.hook.is_some_and(|hook| {
                    thread.delegated || record.turn == hook.turn || record.at >= hook.at
                });
                any_excluded |= excluded;
                if *excluded || self.gate.is_paused(record.at) {
                    followed.withheld = true;
                } else if let Item::Subagent(id) = &record.item {
                    let found = self
                        .hook
                        .and_then(|_| rollout::of_subagent(path, id, record.at));
                    followed
                        .subagents
                        .extend(found.filter(|found| !followed.subagents.contains(found)));
                } else {
                    // One record that trips a bug must not cost the rest of the file, or of an import.
                    let made = catch_unwind(AssertUnwindSafe(|| {
                        (
                            is_live
                                .then(|| self.event(&thread, project, &record))
                                .flatten(),
                            self.frame(&thread, project, record),
                        )
                    }));
                    followed.damaged_lines += usize::from(made.is_err());
                    let (event, frame) = made.unwrap_or_default();
                    event.map(Piece::Event).map(&mut take).transpose()?;
                    let source = if is_live {
                        Source::Live
                    } else {
                        Source::Import
                    };
                    frame
                        .map(|frame| take(Piece::Frame(frame, source)))
                        .transpose()?;
                }
            }
            if stretch % RECORDS_A_STRETCH == 0 && !any_excluded {
                take(Piece::Mark(
                    name,
                    Mark {
                        length: -1,
                        position: position.clone(),
                    },
                ))?;
            }
        }
        // An import reads an excluded file again, in case the exclusion is lifted.
        if self.hook.is_some() || !any_excluded {
            take(Piece::Mark(
                name,
                Mark {
                    length: followed.length,
                    position,
                },
            ))?;
        }
        Ok(Followed {
            damaged_lines: followed.damaged_lines + reader.damaged_lines,
            ..followed
        })
    }

    /// A folder, its project, and whether it stays out of memory.
    fn place(&self, cwd: &Path, thread: &Thread) -> (PathBuf, Project, bool) {
        let seen_by_hook = self
            .hook
            .filter(|hook| hook.cwd == cwd)
            .map(|hook| hook.project.clone());
        let project = seen_by_hook.unwrap_or_else(|| Project::of_recorded(cwd, thread));
        let excluded = self.gate.excludes(cwd, &project) || self.gate.is_codex_internal(cwd);
        (cwd.to_owned(), project, excluded)
    }

    fn frame(&self, thread: &Thread, project: &Project, record: Record) -> Option<Frame> {
        let (gate, mut exit) = (self.gate, None);
        let (kind, text) = match &record.item {
            // Of a subagent only the work counts: Codex wrote its prompts, and its parent reports for it.
            Item::Prompt(_) | Item::Reply(_) | Item::Interrupted | Item::Failed(_)
                if thread.delegated =>
            {
                return None;
            }
            Item::Prompt(prompt) => (Kind::Prompt, gate.clean(prompt)),
            Item::Reply(reply) => (Kind::Reply, gate.clean(reply)),
            Item::Interrupted => (Kind::Interruption, "The turn was interrupted.".to_owned()),
            Item::Failed(error) => (
                Kind::Interruption,
                format!("The turn failed: {}", text::clip(&gate.clean(error), 200)),
            ),
            Item::Edit { files } => (Kind::Edit, self.files(files, project, &record.cwd)),
            Item::Command { command, .. }
                if shell::only_looks(command) || shell::runs_our_cli(command) =>
            {
                return None;
            }
            Item::Command {
                command,
                exit_code,
                output,
            } => {
                exit = Some(*exit_code);
                let line = text::clip(&text::one_line(&gate.clean(command)), COMMAND_BYTES);
                // `cargo test | tail` exits 0 whatever the tests do.
                if *exit_code != 0
                    || (shell::hides_exit_code(command) && errors::reports_failure(output))
                {
                    let fields = json!({"tool": "shell", "command": line, "exit_code": exit_code});
                    let output = self.reduce(
                        extension::message(
                            Lifecycle::ToolResult,
                            &thread.session,
                            &project.id,
                            fields,
                        ),
                        output,
                    );
                    (
                        Kind::Failure,
                        [vec![line], errors::telling_lines(&output)]
                            .concat()
                            .join("\n"),
                    )
                } else {
                    (Kind::Command, line)
                }
            }
            Item::Tool { .. } | Item::Subagent(_) | Item::Compacted | Item::Completed => {
                return None;
            }
        };
        let turn = if record.call.is_empty() {
            record.turn
        } else {
            format!("{} {}", record.turn, record.call)
        };
        let mut frame = Frame::new(&project.id, &thread.session, &turn, kind, record.at, text);
        (frame.details.branch, frame.details.exit_code) = (project.branch.clone(), exit);
        Some(frame)
    }

    /// One a line, relative to the project.
    fn files(&self, files: &[String], project: &Project, cwd: &Path) -> String {
        let relative = |file: &String| {
            let path = cwd.join(file);
            text::one_line(
                &path
                    .strip_prefix(&project.root)
                    .or(path.strip_prefix(cwd))
                    .unwrap_or(&path)
                    .to_string_lossy(),
            )
        };
        self.gate
            .clean(&files.iter().map(relative).collect::<Vec<_>>().join("\n"))
    }

    /// A command's output after the gate and the `tool_result` extensions. A broken one changes nothing.
    fn reduce(&self, mut message: Value, output: &str) -> String {
        self.gate.settings.extensions(Lifecycle::ToolResult).fold(
            self.gate.clean(output),
            |output, extension| {
                message["text"] = output.as_str().into();
                let reduced = extension
                    .start(self.home, &message, None)
                    .answer(self.home)
                    .ok()
                    .and_then(|answer| answer.text);
                reduced.map_or(output, |reduced| self.gate.clean(&reduced))
            },
        )
    }

    /// What observers learn from the rollout alone. The rest comes with frames and hooks.
    fn event(&self, thread: &Thread, project: &Project, record: &Record) -> Option<Value> {
        let (gate, tool_call) = (self.gate, Lifecycle::AfterToolCall);
        if gate.settings.extension.is_empty() {
            return None;
        }
        let (event, fields) = match &record.item {
            Item::Command {
                command,
                exit_code,
                output,
            } => (
                tool_call,
                json!({"tool": "shell", "success": *exit_code == 0, "command": gate.clean(command), "exit_code": exit_code, "output": gate.clean(output)}),
            ),
            Item::Edit { files } => {
                let files = self.files(files, project, &record.cwd);
                (
                    tool_call,
                    json!({"tool": "apply_patch", "success": true, "files": files.lines().collect::<Vec<_>>()}),
                )
            }
            Item::Tool { name, failed } => (tool_call, json!({"tool": name, "success": !failed})),
            _ if thread.delegated => return None,
            Item::Compacted => (Lifecycle::AfterCompaction, json!({"compacted_count": -1})),
            Item::Interrupted => (
                Lifecycle::AgentEnd,
                json!({"outcome": "interrupted", "success": false}),
            ),
            Item::Failed(error) => (
                Lifecycle::AgentEnd,
                json!({"outcome": "error", "success": false, "error": gate.clean(error)}),
            ),
            _ => return None,
        };
        gate.settings
            .extensions(event)
            .next()
            .map(|_| extension::message(event, &thread.session, &project.id, fields))
    }
}
