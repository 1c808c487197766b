//! Goes through what a rollout has gained since it was last read. It does not touch the store, so
//! an import can read on one core while it writes on another.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use base::home::Home;
use base::text;
use capture::echoes::SessionSecrets;
use capture::gate::{Gate, Refusal};
use capture::inbox::{Captured, Record};
use capture::project::Project;
use codex::rollout::{Entry, Header, Item, Position, Reader, Role, locate};
use serde::{Deserialize, Serialize};

use super::drafting::{Draft, Drafter, Observation};
use crate::frame::Source;

/// How many reads lie between two bookmarks.
const READS_A_STRETCH: usize = 500;
/// How many turns' branches are kept until the rollout gets to those turns.
const BRANCHES_KEPT: usize = 8;

/// How far a rollout has been read, and what is known at that place.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    position: Position,
    pub turn: Turn,
    /// The rollout names only the branch on which its thread began.
    branch: Option<String>,
    /// The branch on which the hooks saw each of the latest turns begin.
    seen_branches: Vec<(String, Option<String>)>,
    /// Up to this offset, the first release has stored what it understood.
    pub read_by_first_release: u64,
}

/// The latest turn that was read.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    id: String,
    pub has_prompt: bool,
    pub replies: u32,
    pub is_open: bool,
}

impl Bookmark {
    pub fn seen_of(&self, turn: &str) -> Option<&Turn> {
        (self.turn.id == turn).then_some(&self.turn)
    }
}

pub enum Piece {
    Draft(Box<Draft>),
    Observation(Observation),
    /// The user took back what a session said and did in this period.
    Reverted(String, Range<i64>),
    /// Everything before this has been handed over.
    Bookmark(Box<Progress>),
}

impl Piece {
    pub fn is_bookmark(&self) -> bool {
        matches!(self, Self::Bookmark(_))
    }
}

pub struct Progress {
    pub name: i64,
    /// The file's length, or -1 if it was not read to its end.
    pub length: i64,
    pub bookmark: Bookmark,
    /// The session whose own rollout it is, with the rollout and the repository.
    pub session: Option<(String, PathBuf, Option<String>)>,
}

/// What reading one rollout came to.
pub struct Outcome {
    pub header: Header,
    pub bookmark: Bookmark,
    pub length: i64,
    pub damaged_lines: usize,
    /// Why entries were left out, if any were.
    pub refusal: Option<Refusal>,
    pub subagents: Vec<PathBuf>,
}

/// Codex's own file names are unique, and survive archiving and compression. Others are known by their path.
pub fn name(path: &Path) -> i64 {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = if file.starts_with("rollout-") && file.len() >= 60 {
        file.trim_end_matches(".zst").to_owned()
    } else {
        std::path::absolute(path)
            .unwrap_or_default()
            .display()
            .to_string()
    };
    text::digest([name.as_str()]) as i64
}

pub struct Reading<'a> {
    path: &'a Path,
    reader: Reader,
    drafter: Drafter,
    /// The hook's record that led here. An import has none.
    hook: Option<&'a Record>,
    /// Later entries are left for another time.
    until: Option<i64>,
    /// A thread that is resumed brings turns from before the hooks. Those are history.
    is_live: bool,
    reads: usize,
    is_done: bool,
    ready: VecDeque<Piece>,
    outcome: Outcome,
}

impl<'a> Reading<'a> {
    /// `None` if the file is no rollout.
    pub fn open(
        home: &Home,
        gate: &Arc<Gate>,
        path: &'a Path,
        saved: Option<Bookmark>,
        hook: Option<&'a Record>,
        until: Option<i64>,
    ) -> Result<Option<Self>> {
        let metadata = fs_err::metadata(path)?;
        let was_read = saved
            .as_ref()
            .is_some_and(|saved| !saved.turn.id.is_empty());
        let is_live = hook.is_some_and(|hook| {
            saved.is_some() || hook.turn.is_empty() && hook.captured != Captured::End
        });
        let mut bookmark = saved.unwrap_or_default();
        let reader = metadata
            .is_file()
            .then(|| Reader::resume(path, &bookmark.position))
            .transpose()?;
        let Some(reader) = reader.flatten() else {
            return Ok(None);
        };
        let header = reader.header().clone();
        if !was_read {
            bookmark.branch = header.branch.clone();
        }
        if let Some(hook) = hook.filter(|hook| !hook.turn.is_empty()) {
            let seen = &mut bookmark.seen_branches;
            if !seen.iter().any(|(turn, _)| *turn == hook.turn) {
                seen.push((hook.turn.clone(), hook.project.branch.clone()));
                seen.drain(..seen.len().saturating_sub(BRANCHES_KEPT));
            }
        }
        let mut ready = VecDeque::new();
        if !was_read && let Some(since) = locate::reverted_since(path, &header) {
            ready.push_back(Piece::Reverted(
                header.session.clone(),
                since..header.started,
            ));
        }
        let secrets = SessionSecrets::load(home, &header.session, header.forked_from.as_deref());
        let drafter = Drafter::new(home, gate, &header, secrets);
        let outcome = Outcome {
            header,
            bookmark,
            length: metadata.len() as i64,
            damaged_lines: 0,
            refusal: None,
            subagents: Vec::new(),
        };
        Ok(Some(Self {
            path,
            reader,
            drafter,
            hook,
            until,
            is_live,
            reads: 0,
            is_done: false,
            ready,
            outcome,
        }))
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>> {
        while self.ready.is_empty() && !self.is_done {
            self.read_more()?;
        }
        Ok(self.ready.pop_front())
    }

    pub fn outcome(mut self) -> Outcome {
        self.outcome.damaged_lines += self.reader.damaged_lines;
        self.outcome
    }

    fn read_more(&mut self) -> Result<()> {
        let entries = if self.outcome.header.role == Role::Internal {
            Vec::new()
        } else {
            self.reader.read()?
        };
        if entries
            .iter()
            .any(|entry| self.until.is_some_and(|until| entry.at > until))
        {
            self.outcome.length = -1;
            return self.finish();
        }
        self.outcome.bookmark.position = self.reader.position();
        if entries.is_empty() {
            return self.finish();
        }
        for entry in entries {
            // One entry that trips a bug must not cost the rest of the file, or of an import.
            let taken = catch_unwind(AssertUnwindSafe(|| self.take(entry)));
            self.outcome.damaged_lines += usize::from(taken.is_err());
        }
        self.reads += 1;
        if self.reads.is_multiple_of(READS_A_STRETCH) {
            self.hand_over_bookmark(-1)?;
        }
        Ok(())
    }

    fn take(&mut self, entry: Entry) {
        self.follow_turn(&entry);
        let header = &self.outcome.header;
        if self.drafter.cwd != entry.cwd {
            let seen_by_hook = self
                .hook
                .filter(|hook| hook.cwd == entry.cwd)
                .map(|hook| hook.project.clone());
            let project = seen_by_hook.unwrap_or_else(|| Project::of_recorded(&entry.cwd, header));
            if !self.drafter.project.id.is_empty() && self.drafter.project.id != project.id {
                self.outcome.bookmark.branch = project.branch.clone();
            }
            self.drafter.project = project;
            self.drafter.cwd = entry.cwd.clone();
        }
        if let Some(refusal) = self.drafter.refusal(&entry) {
            self.outcome.refusal = Some(refusal);
            return;
        }
        match &entry.item {
            Item::Subagent(id) => {
                let subagents = &mut self.outcome.subagents;
                let is_new = self.hook.is_some()
                    && !subagents
                        .iter()
                        .any(|path| path.to_string_lossy().contains(id));
                subagents.extend(is_new.then(|| locate::by_id(self.path, id)).flatten());
                return;
            }
            Item::Reverted { since } => {
                return self
                    .ready
                    .push_back(Piece::Reverted(header.session.clone(), *since..entry.at));
            }
            _ => {}
        }
        let is_hooks_turn = |hook: &Record| {
            header.role == Role::Subagent || entry.turn == hook.turn || entry.at >= hook.at
        };
        self.is_live |= self.hook.is_some_and(is_hooks_turn);
        let was_read_before = self.reader.offset() <= self.outcome.bookmark.read_by_first_release;
        let source = if self.is_live && !was_read_before {
            Source::Live
        } else {
            Source::Import
        };
        if source == Source::Live {
            self.ready
                .extend(self.drafter.observation(&entry).map(Piece::Observation));
        }
        let draft = self
            .drafter
            .draft(entry, self.outcome.bookmark.branch.clone(), source);
        self.ready.extend(draft.map(|draft| {
            Piece::Draft(Box::new(Draft {
                was_read_before,
                ..draft
            }))
        }));
    }

    /// Keeps track of whether the turn is open, and of the branch that it is on.
    fn follow_turn(&mut self, entry: &Entry) {
        let bookmark = &mut self.outcome.bookmark;
        if bookmark.turn.id != entry.turn {
            bookmark.turn = Turn {
                id: entry.turn.clone(),
                ..Turn::default()
            };
            if let Some((_, branch)) = bookmark
                .seen_branches
                .iter()
                .find(|(turn, _)| *turn == entry.turn)
            {
                bookmark.branch = branch.clone();
            }
        }
        match &entry.item {
            Item::Prompt(..) => {
                bookmark.turn.has_prompt = true;
                bookmark.turn.is_open = true;
            }
            Item::Reply(_) => {
                bookmark.turn.replies += u32::from(entry.slot.starts_with("reply "));
                bookmark.turn.is_open = false;
                if let Some(stop) = self.hook.filter(|hook| {
                    hook.turn == entry.turn && matches!(hook.captured, Captured::Reply(_))
                }) {
                    bookmark.branch = stop.project.branch.clone();
                }
            }
            Item::Completed | Item::Interrupted | Item::Failed(_) => bookmark.turn.is_open = false,
            Item::Command(command)
                if command.exit_code == Some(0) && command.line.contains("git ") =>
            {
                if let Some(branch) = switched_to(&command.output) {
                    bookmark.branch = Some(branch.to_owned());
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.is_done = true;
        if let Some(stop) = self
            .hook
            .filter(|hook| matches!(hook.captured, Captured::Reply(_)))
        {
            let bookmark = &mut self.outcome.bookmark;
            if bookmark.turn.id == stop.turn {
                bookmark.branch = stop.project.branch.clone();
                bookmark.turn.is_open = false;
            }
        }
        self.hand_over_bookmark(self.outcome.length)
    }

    fn hand_over_bookmark(&mut self, length: i64) -> Result<()> {
        self.drafter.secrets.save()?;
        // An import reads an excluded file again, in case the exclusion is lifted.
        if self.hook.is_none() && self.outcome.refusal == Some(Refusal::Excluded) {
            return Ok(());
        }
        let header = &self.outcome.header;
        let clone = Some(self.drafter.project.local.clone()).filter(|local| !local.is_empty());
        let session = (header.id == header.session).then(|| {
            (
                header.id.clone(),
                std::path::absolute(self.path).unwrap_or_default(),
                clone,
            )
        });
        let progress = Progress {
            name: name(self.path),
            length,
            bookmark: self.outcome.bookmark.clone(),
            session,
        };
        self.ready.push_back(Piece::Bookmark(Box::new(progress)));
        Ok(())
    }
}

/// The branch in git's "Switched to a new branch 'topic'".
fn switched_to(output: &str) -> Option<&str> {
    let line = text::head(output, 4_000)
        .lines()
        .rfind(|line| line.starts_with("Switched to "))?;
    line.split('\'').nth(1)
}
