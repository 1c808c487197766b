//! What each session was told: one small file of JSON lines a session, beside the store. It keeps
//! a frame from being shown twice, and answers `why`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base::home::{Entry, Home};
use base::{files, text};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::frame::Id;

/// One answer to a hook.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Injection {
    #[serde(with = "crate::time")]
    pub at: i64,
    pub event: String,
    pub session: String,
    pub bytes: usize,
    pub notes: Vec<Told>,
    /// The frames that came nearest, if a prompt was told nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub misses: Vec<Miss>,
    /// Why there was nothing.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The context before this was compacted away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
    /// The sessions whose context a fork began with, and what they were shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherited: Option<(Vec<String>, Vec<Id>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<RulesTold>,
    /// The changes to rules and notes that the user was told of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub announced: Vec<Id>,
    /// It held the instruction for memory lines.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub instructed: bool,
}

impl Injection {
    /// A Stop hook speaks only to the user.
    fn was_for_the_model(&self) -> bool {
        self.event != "Stop"
    }
}

/// How things stood when a session was last told the rules.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RulesTold {
    /// The store's count of changes to them.
    pub changes: i64,
    /// If some did not fit into the brief, the time of that brief.
    pub cut_at: Option<i64>,
}

/// One line that was injected, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    /// A frame's, a rule's or a note's.
    pub id: Id,
    pub frame: Id,
    pub label: String,
    /// Of its line in the block.
    #[serde(default)]
    pub bytes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The words of the frame that matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<String>,
    /// How near its meaning was, if that helped to find it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similarity: Option<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Miss {
    pub frame: Id,
    pub score: f32,
    pub lack: Lack,
}

/// Why a frame that matched was not told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    Evidence,
    Finding,
    Answer,
}

impl Lack {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Evidence => "it shares too few rare words with the prompt",
            Self::Finding => "it explains nothing about a file or name of this request",
            Self::Answer => "it holds no answer to quote",
        }
    }
}

impl Told {
    pub fn new(frame: Id, label: &str) -> Self {
        Self {
            id: frame,
            frame,
            label: label.to_owned(),
            bytes: 0,
            score: None,
            terms: Vec::new(),
            similarity: None,
        }
    }
}

pub(crate) fn record(home: &Home, project: &str, injection: Injection) -> Result<()> {
    let path = path(home, project, &injection.session);
    files::append(&path, lines(&[injection])?.as_bytes()).map(drop)
}

/// The injections that left something in a session's context or changed what it knows, oldest first.
pub(crate) fn of_session(home: &Home, project: &str, session: &str) -> Vec<Injection> {
    // Most lines record a silence, and a long session has thousands of them.
    let is_silence = |line: &[u8]| line.ends_with(b"\"}");
    read_where(&path(home, project, session), |line| !is_silence(line))
}

/// Every answer that a session got, oldest first.
pub fn all_of_session(home: &Home, project: &str, session: &str) -> Vec<Injection> {
    let mut injections = read_where(&path(home, project, session), |_| true);
    injections.retain(Injection::was_for_the_model);
    injections
}

/// What a project's sessions were told since a time, oldest first.
pub fn history(home: &Home, project: &str, since: i64) -> Result<Vec<Injection>> {
    let prefix = tag(project);
    let is_ours = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
    };
    let paths = all_files(home)?
        .filter(is_ours)
        .filter(|path| files::modified(path) >= Some(since));
    let mut injections: Vec<_> = paths.flat_map(|path| read_where(&path, |_| true)).collect();
    injections.retain(|injection| injection.at >= since && injection.was_for_the_model());
    injections.sort_by_key(|injection| injection.at);
    Ok(injections)
}

/// Drops the words that matched in frames that are gone.
pub(crate) fn scrub(home: &Home, gone: &HashSet<Id>) -> Result<()> {
    drop_words(home, |told| gone.contains(&told.frame))
}

/// Drops all words that matched, since some may now count as secrets.
pub(crate) fn drop_matched_words(home: &Home) -> Result<()> {
    drop_words(home, |_| true)
}

fn drop_words(home: &Home, is_chosen: impl Fn(&Told) -> bool) -> Result<()> {
    for path in all_files(home)? {
        let mut injections = read_where(&path, |_| true);
        let mut has_changed = false;
        for told in injections
            .iter_mut()
            .flat_map(|injection| &mut injection.notes)
        {
            // A label can name a file or hold a rule's occasion.
            let bare_label = told
                .label
                .split([',', ';'])
                .next()
                .unwrap_or_default()
                .len();
            if is_chosen(told) && (!told.terms.is_empty() || bare_label < told.label.len()) {
                told.terms.clear();
                told.label.truncate(bare_label);
                has_changed = true;
            }
        }
        if has_changed {
            files::replace(&path, lines(&injections)?.as_bytes())?;
        }
    }
    Ok(())
}

fn all_files(home: &Home) -> Result<impl Iterator<Item = PathBuf>> {
    let paths = files::ours(&home.path(Entry::Shown))?.into_iter();
    Ok(paths.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")))
}

fn tag(name: &str) -> String {
    format!("{:016x}", text::digest([name]))
}

fn path(home: &Home, project: &str, session: &str) -> PathBuf {
    home.path(Entry::Shown)
        .join(format!("{}-{}.jsonl", tag(project), tag(session)))
}

fn read_where(path: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Injection> {
    let file = std::fs::read(path).unwrap_or_default();
    let lines = file
        .split(|byte| *byte == b'\n')
        .filter(|line| is_wanted(line));
    lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

fn lines(injections: &[Injection]) -> Result<String> {
    injections
        .iter()
        .map(|injection| Ok(serde_json::to_string(injection)? + "\n"))
        .collect()
}
