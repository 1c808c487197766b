//! What each session was told: one small file of JSON lines a session, beside the store. It keeps
//! a frame from being shown twice, and answers `why`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base::files;
use base::home::{self, Entry, Home};
use foldhash::HashSet;
use memchr::{memmem, memrchr};
use serde::{Deserialize, Serialize};

use crate::frame::Id;
use crate::json_lines;

pub const KEPT_DAYS: i64 = 30;
/// How much a file may grow past its last line that is `carried`.
const CARRY_BYTES: u64 = 32 << 10;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried: Option<Carried>,
}

/// What all earlier lines add up to. A long session's file has one now and then, so that a hook
/// need read only its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    pub held: Held,
    pub announced: HashSet<Id>,
    /// The time of the latest line that was `fresh`.
    pub restored_at: Option<i64>,
}

/// What a session has in its context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Held {
    /// The sessions whose context it was forked from.
    pub parents: Vec<String>,
    /// The frames and notes that it was told, oldest first.
    pub shown: Vec<Id>,
    /// The rules that it was told to follow, and those that it was told are retired.
    pub rules: HashSet<Id>,
    pub retired: HashSet<Id>,
    pub rules_told: Option<RulesTold>,
    /// It has the instruction for memory lines.
    pub is_instructed: bool,
}

impl Held {
    pub fn add<'a>(&mut self, injection: &Injection, lines: impl Iterator<Item = &'a Told>) {
        for told in lines {
            if told.is_retired_rule() {
                self.rules.remove(&told.id);
                self.shown.retain(|id| *id != told.id);
                self.retired.insert(told.id);
            } else if told.is_rule() {
                self.rules.insert(told.id);
            } else {
                self.shown.push(told.id);
                self.shown
                    .extend((told.frame != told.id).then_some(told.frame));
            }
        }
        if let Some((parents, shown)) = &injection.inherited {
            self.parents.extend(parents.iter().cloned());
            self.shown.extend(shown);
        }
        self.rules_told = injection.rules.or(self.rules_told);
        self.is_instructed |= injection.instructed;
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

    /// Whether it told a rule to follow.
    pub fn is_rule(&self) -> bool {
        self.label.starts_with("rule") || self.label.starts_with("global rule")
    }

    /// Whether it told that a rule no longer holds.
    pub fn is_retired_rule(&self) -> bool {
        self.label.starts_with("retired rule")
    }
}

pub(crate) fn record(home: &Home, project: &str, injection: Injection) -> Result<()> {
    let path = home.shown(project, &injection.session);
    files::append(&path, lines(&[injection])?.as_bytes()).map(drop)
}

/// The injections that left something in a session's context or changed what it knows, oldest
/// first and from the last one that is `carried`. True if it is time for another such line.
pub(crate) fn of_session(home: &Home, project: &str, session: &str) -> (Vec<Injection>, bool) {
    let path = home.shown(project, session);
    let mut bytes = Vec::new();
    let mut carried_at = None;
    for stretch in [2 * CARRY_BYTES, u64::MAX] {
        bytes = files::end_of(&path, stretch).unwrap_or_default();
        // A quotation mark within a value is escaped, so this can only be the key.
        let key = memmem::rfind(&bytes, br#""carried":"#);
        carried_at = key.and_then(|key| memrchr(b'\n', &bytes[..key]));
        if carried_at.is_some() || (bytes.len() as u64) < stretch {
            break;
        }
    }
    let needed = &bytes[carried_at.unwrap_or(0)..];
    // Most lines record a silence, and end with its reason.
    let is_silence = |line: &[u8]| line.ends_with(b"\"}");
    (
        json_lines::parse(needed, |line| !is_silence(line)),
        needed.len() as u64 > CARRY_BYTES,
    )
}

/// Every answer that a session got, oldest first.
pub fn all_of_session(home: &Home, project: &str, session: &str) -> Vec<Injection> {
    for_the_user(&home.shown(project, session)).collect()
}

/// What a project's sessions were told since a time, oldest first.
pub fn history(home: &Home, project: &str, since: i64) -> Result<Vec<Injection>> {
    let prefix = home::tag(project);
    let is_ours = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
    };
    let paths = all_files(home)?
        .filter(is_ours)
        .filter(|path| files::modified(path) >= Some(since));
    let mut injections: Vec<_> = paths.flat_map(|path| for_the_user(&path)).collect();
    injections.retain(|injection| injection.at >= since);
    injections.sort_by_key(|injection| injection.at);
    Ok(injections)
}

/// Lets a session's record follow its frames to another project, unless it has one there.
pub(crate) fn refile(home: &Home, session: &str, from: &str, to: &str) -> Result<()> {
    let new = home.shown(to, session);
    if files::length(&new) == 0 {
        files::found(fs_err::rename(home.shown(from, session), new))?;
    }
    Ok(())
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
        let mut injections = read(&path);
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

/// What a file says that the model was told. A Stop hook speaks only to the user.
fn for_the_user(path: &Path) -> impl Iterator<Item = Injection> + use<> {
    let injections = read(path)
        .into_iter()
        .filter(|injection| injection.event != "Stop");
    injections.map(|injection| Injection {
        carried: None,
        ..injection
    })
}

fn read(path: &Path) -> Vec<Injection> {
    json_lines::read(path, 0).unwrap_or_default()
}

fn lines(injections: &[Injection]) -> Result<String> {
    injections
        .iter()
        .map(|injection| Ok(serde_json::to_string(injection)? + "\n"))
        .collect()
}
