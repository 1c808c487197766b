//! What each session was told: one small file of JSON lines a session, beside the store. It keeps
//! a frame from being shown twice, and answers `why`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use capture::home::{Entry, Home};
use capture::recall::{Question, Request};
use capture::{files, text};
use codex::rollout::{Position, Reader};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::context::Note;
use crate::frame::{Frame, Id, Kind};
use crate::store::{Project, Session, Store};

/// One answer to a hook.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Injection {
    #[serde(with = "crate::time")]
    pub at: i64,
    pub event: String,
    pub session: String,
    pub bytes: usize,
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The context before this was compacted away.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
    /// The sessions whose context a fork began with, and what they were shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inherited: Option<(Vec<String>, Vec<Id>)>,
}

/// What the asking session has in its context already.
#[derive(Default)]
pub struct Held {
    pub own: Option<Session>,
    /// Whether the session has been compacted and not yet been told what it was doing.
    pub lost_context: bool,
    sessions: Vec<String>,
    compacted_at: Option<i64>,
    shown: HashSet<Id>,
    forked: bool,
}

impl Held {
    pub(crate) fn load(
        home: &Home,
        store: &Store,
        project: Option<&Project>,
        request: &Request,
    ) -> Result<Self> {
        let Some(session) = &request.session else {
            return Ok(Self::default());
        };
        let (source, transcript) = match &request.question {
            Question::Brief { source, transcript } => (source.as_str(), transcript.as_deref()),
            _ => ("", None),
        };
        let parent = transcript
            .filter(|path| source == "fork" && path.is_file())
            .and_then(forked_from);
        let mut held = Self {
            forked: parent.is_some(),
            sessions: vec![session.clone()],
            ..Self::default()
        };
        let heir_of = parent.as_ref().unwrap_or(session);
        held.own = project
            .map(|project| store.session_in(project, heir_of))
            .transpose()?
            .flatten();
        held.compacted_at = held.own.as_ref().and_then(|own| own.progress.compacted_at);
        let history = read(&path(home, &request.project.id, heir_of));
        let last_fresh = history
            .iter()
            .rfind(|injection| injection.fresh)
            .map(|injection| injection.at);
        held.lost_context = source == "compact" || held.compacted_at > last_fresh;
        held.compacted_at = if source == "compact" {
            Some(capture::now())
        } else {
            held.compacted_at.max(last_fresh)
        };
        // A new thread has none of an earlier one's context, even under the same id.
        let replayed = !matches!(source, "startup" | "clear");
        for injection in history
            .into_iter()
            .filter(|injection| replayed && Some(injection.at) >= held.compacted_at)
        {
            held.shown.extend(
                injection
                    .notes
                    .iter()
                    .flat_map(|note| [note.id, note.frame]),
            );
            let (sessions, shown) = injection.inherited.unwrap_or_default();
            held.sessions.extend(sessions);
            held.shown.extend(shown);
        }
        held.sessions.extend(parent);
        Ok(held)
    }

    pub fn was_shown(&self, id: Id) -> bool {
        self.shown.contains(&id)
    }

    pub fn is_own(&self, session: &str) -> bool {
        self.sessions.iter().any(|own| own == session)
    }

    /// A compaction keeps the user's prompts and drops the rest.
    pub fn has(&self, frame: &Frame) -> bool {
        self.was_shown(frame.id)
            || (self.is_own(&frame.session)
                && (frame.kind == Kind::Prompt || Some(frame.at) > self.compacted_at))
    }

    pub fn never_compacted(&self) -> bool {
        self.compacted_at.is_none()
    }
}

pub(crate) fn record(home: &Home, request: &Request, held: &Held, context: &Context) -> Result<()> {
    let Some(session) = request.session.clone() else {
        return Ok(());
    };
    let (event, is_brief) = match request.question {
        Question::Brief { .. } => ("SessionStart", true),
        Question::Prompt(_) => ("UserPromptSubmit", false),
        Question::Error(_) => ("PostToolUse", false),
    };
    let path = path(home, &request.project.id, &session);
    let injection = Injection {
        at: capture::now(),
        event: event.to_owned(),
        session,
        bytes: context.text().len(),
        notes: context.notes.clone(),
        reason: if context.notes.is_empty() {
            context.reason.to_owned()
        } else {
            String::new()
        },
        fresh: is_brief && held.lost_context,
        inherited: held
            .forked
            .then(|| (held.sessions.clone(), held.shown.iter().copied().collect())),
    };
    files::append(&path, lines(&[injection])?.as_bytes()).map(drop)
}

/// What a project's sessions were told since a time, oldest first.
pub fn history(home: &Home, project: &str, since: i64) -> Result<Vec<Injection>> {
    let ours = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&tag(project)))
    };
    let paths = files::ours(&home.path(Entry::Shown))?
        .into_iter()
        .filter(ours)
        .filter(|path| files::modified(path) >= Some(since));
    let mut injections: Vec<_> = paths
        .flat_map(|path| read(&path))
        .filter(|injection| injection.at >= since)
        .collect();
    injections.sort_by_key(|injection| injection.at);
    Ok(injections)
}

/// Drops the notes about forgotten frames, since they hold the words that matched.
pub fn scrub(home: &Home, forgotten: &HashSet<Id>) -> Result<()> {
    for path in files::ours(&home.path(Entry::Shown))? {
        let mut injections = read(&path);
        let gone =
            |note: &mut Note| forgotten.contains(&note.frame) || forgotten.contains(&note.id);
        if injections
            .iter_mut()
            .flat_map(|injection| injection.notes.extract_if(.., gone))
            .count()
            > 0
        {
            files::replace(&path, lines(&injections)?.as_bytes())?;
        }
    }
    Ok(())
}

fn forked_from(transcript: &Path) -> Option<String> {
    Reader::open(transcript, Position::default())
        .ok()??
        .thread()
        .forked_from
        .clone()
}

fn tag(project: &str) -> String {
    format!("{:016x}", text::digest([project]))
}

fn path(home: &Home, project: &str, session: &str) -> PathBuf {
    home.path(Entry::Shown)
        .join(format!("{}-{}.jsonl", tag(project), tag(session)))
}

fn read(path: &Path) -> Vec<Injection> {
    let file = std::fs::read(path).unwrap_or_default();
    file.split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

fn lines(injections: &[Injection]) -> Result<String> {
    injections
        .iter()
        .map(|injection| Ok(serde_json::to_string(injection)? + "\n"))
        .collect()
}
