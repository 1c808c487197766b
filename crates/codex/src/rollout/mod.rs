//! Reads a thread's rollout file as a stream, from a saved position.
//!
//! A position holds no text. Where a record needs two lines (a call and its output), the saved
//! offset stays before the first, and the lines from there on are read again in silence.

mod decode;
mod raw_call;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use decode::Decoder;

/// The dynamic tool through which a chat's model speaks to the user.
pub const MESSAGE_TOOL: &str = "message";
/// Longer lines (inline images, mostly) are passed over.
const LINE_LIMIT: u64 = 64 << 20;
const LINES_BEFORE_HEADER: usize = 8;

/// The header of a rollout.
#[derive(Clone, Debug)]
pub struct Thread {
    pub id: String,
    /// What hooks call `session_id`: for a subagent, its parent's id.
    pub session: String,
    pub started: i64,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    pub remote: Option<String>,
    pub forked_from: Option<String>,
    /// A subagent or a review, whose prompts Codex wrote.
    pub delegated: bool,
    paginated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Prompt(String),
    /// The final reply of a turn, or what was sent through [`MESSAGE_TOOL`].
    Reply(String),
    Command {
        command: String,
        exit_code: i64,
        output: String,
    },
    Edit {
        files: Vec<String>,
    },
    /// Any other tool call, a command that was declined, or a patch that did not apply.
    Tool {
        name: String,
        failed: bool,
    },
    /// The thread id of a subagent that was started or heard from.
    Subagent(String),
    Compacted,
    Completed,
    Interrupted,
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Milliseconds since the epoch.
    pub at: i64,
    /// Codex's turn id or, in files that have none, the time of the prompt.
    pub turn: String,
    /// Tells apart tool calls of one turn.
    pub call: String,
    pub cwd: PathBuf,
    pub item: Item,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    offset: u64,
    /// The records of the lines before this have been returned.
    returned: u64,
    turn: String,
    has_turn_ids: bool,
    /// Set when it is not the header's.
    cwd: Option<PathBuf>,
}

pub struct Reader {
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    decoder: Decoder,
    ready: Vec<Record>,
    /// Whole lines that were not JSON, or too long.
    pub damaged_lines: usize,
}

impl Reader {
    /// `None` when the file does not start like a rollout.
    pub fn open(path: &Path, position: Position) -> Result<Option<Self>> {
        let file = fs_err::File::open(path)?;
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("zst"))
        {
            let skip = |input: &mut BufReader<_>, bytes| {
                io::copy(&mut input.take(bytes), &mut io::sink()).map(drop)
            };
            return Self::start(BufReader::new(zstd::Decoder::new(file)?), position, skip);
        }
        let rewritten = file.metadata()?.len() < position.offset;
        let position = if rewritten {
            Position::default()
        } else {
            position
        };
        Self::start(
            BufReader::with_capacity(32 << 10, file),
            position,
            |input, bytes| input.seek_relative(bytes as i64),
        )
    }

    fn start<R: BufRead + 'static>(
        mut input: R,
        mut position: Position,
        skip: fn(&mut R, u64) -> io::Result<()>,
    ) -> Result<Option<Self>> {
        let (mut line, mut offset) = (Vec::new(), 0);
        for _ in 0..LINES_BEFORE_HEADER {
            line.clear();
            offset += input
                .by_ref()
                .take(LINE_LIMIT)
                .read_until(b'\n', &mut line)? as u64;
            let Some(thread) = decode::header(&String::from_utf8_lossy(&line)) else {
                continue;
            };
            skip(&mut input, position.offset.saturating_sub(offset))?;
            position.offset = position.offset.max(offset);
            let decoder = Decoder::new(thread, position);
            return Ok(Some(Self {
                input: Box::new(input),
                line,
                decoder,
                ready: Vec::new(),
                damaged_lines: 0,
            }));
        }
        Ok(None)
    }

    pub fn thread(&self) -> &Thread {
        &self.decoder.thread
    }

    /// The records of the next lines that hold any. Empty at the end of the file.
    pub fn read(&mut self) -> Result<Vec<Record>> {
        while self.ready.is_empty() {
            if !self.read_line()? {
                self.decoder.finish(&mut self.ready);
                break;
            }
        }
        Ok(std::mem::take(&mut self.ready))
    }

    /// Where to go on from, once everything that `read` returned is stored.
    pub fn position(&self) -> Position {
        self.decoder.resumable()
    }

    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        let mut length = self
            .input
            .by_ref()
            .take(LINE_LIMIT)
            .read_until(b'\n', &mut self.line)?;
        let mut whole = self.line.ends_with(b"\n");
        if !whole && length as u64 == LINE_LIMIT {
            length += self.input.skip_until(b'\n')?;
            whole = true;
        }
        let line = String::from_utf8_lossy(&self.line);
        // A half-written last line is left for the next read.
        if !whole && crate::json::Object::parse(&line).is_err() {
            return Ok(false);
        }
        if !line.trim().is_empty() && self.decoder.line(&line, &mut self.ready).is_err() {
            self.damaged_lines += 1;
        }
        let position = &mut self.decoder.position;
        position.offset += length as u64;
        if position.offset <= position.returned {
            self.ready.clear();
        }
        position.returned = position.returned.max(position.offset);
        Ok(true)
    }
}

pub fn is_rollout(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// The folders of a Codex home that hold rollouts.
pub fn folders(codex_home: &Path) -> [PathBuf; 2] {
    ["sessions", "archived_sessions"].map(|name| codex_home.join(name))
}

/// The rollout of a subagent: in its parent's day folder, or in that of the day it was heard from.
pub fn of_subagent(parent: &Path, thread: &str, at: i64) -> Option<PathBuf> {
    let day = jiff::Timestamp::from_millisecond(at)
        .ok()?
        .to_zoned_datetime(jiff::tz::TimeZone::system());
    let that_day = parent
        .ancestors()
        .nth(4)
        .map(|root| root.join(day.strftime("%Y/%m/%d").to_string()));
    let ending = format!("-{thread}.jsonl");
    [parent.parent().map(Path::to_owned), that_day]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(folder?).ok())
        .flatten()
        .flatten()
        .find(|entry| entry.file_name().to_string_lossy().ends_with(&ending))
        .map(|entry| entry.path())
}
