//! Where a session stands, folded from its frames in the order of their times. It points at
//! frames by their place in the session.

use capture::{shell, text};
use serde::{Deserialize, Serialize};

use crate::frame::{Frame, Kind};
use crate::language::prompt;

const FILE_LIMIT: usize = 16;
const FAILING_LIMIT: usize = 4;
const CONSTRAINT_LIMIT: usize = 4;
const PASSED_LIMIT: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Of the prompts that ask for something: the first, the one since that led to most work, and the latest.
    /// Each comes with the number of its edits and commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub goals: Vec<(u32, u32)>,
    /// It began with words such as "go on", which leave the goal to the session before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    goes_on: bool,
    /// The latest reply with any content, since the latest goal.
    pub outcome: Option<u32>,
    /// The prompt or interruption that no reply has followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<u32>,
    /// The hash of each file and its latest edit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<(u32, u32)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<Failing>,
    /// The hashes of the latest commands that succeeded, which may have failed in an earlier session.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed: Vec<u32>,
    /// Prompts that limit how the work may be done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compacted_at: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compacted_by_hand: bool,
    /// The latest prompt was only thanks, so its reply is no outcome.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thanked: bool,
}

/// A command that has failed since it last succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failing {
    pub core: String,
    pub first: u32,
    pub last: u32,
}

impl Failing {
    /// `cargo test` passing also settles `cargo test login`, but `make` says nothing of `make test`.
    pub fn is_settled_by(&self, passed: impl Fn(&str) -> bool) -> bool {
        let mut wider = self
            .core
            .match_indices(' ')
            .map(|(at, _)| self.core.split_at(at));
        passed(&self.core)
            || wider.any(|(core, rest)| {
                core.contains("test") && !rest.starts_with(" --") && passed(core)
            })
    }
}

/// What a command or a failure tried to do.
pub fn core_of(frame: &Frame) -> String {
    text::clip(
        &shell::core(frame.text.lines().next().unwrap_or_default()),
        200,
    )
}

impl Progress {
    /// Takes in the next frame. Returns the failures that it ends.
    pub fn fold(&mut self, place: u32, frame: &Frame) -> Vec<Failing> {
        if let (Kind::Edit | Kind::Command | Kind::Failure, Some((_, work))) =
            (frame.kind, self.goals.last_mut())
        {
            *work += 1;
        }
        match frame.kind {
            // A teammate's session is not where this user left off.
            _ if frame.details.author.is_some() => {}
            Kind::Prompt => {
                self.thanked = prompt::is_thanks(&frame.text);
                self.unfinished = if self.thanked {
                    self.unfinished
                } else {
                    Some(place)
                };
                self.goes_on |= self.goals.is_empty() && prompt::is_chatter(&frame.text);
                if prompt::is_goal(&frame.text) {
                    if let [_, (_, middle), (_, latest)] = self.goals[..] {
                        self.goals.remove(if latest > middle { 1 } else { 2 });
                    }
                    self.goals.push((place, 0));
                    self.outcome = None;
                }
                if prompt::constraints(&frame.text).next().is_some() {
                    push_recent(&mut self.constraints, place, CONSTRAINT_LIMIT);
                }
            }
            Kind::Reply => {
                self.unfinished = None;
                if self.outcome.is_none() || !(self.thanked || prompt::is_chatter(&frame.text)) {
                    self.outcome = Some(place);
                }
            }
            Kind::Interruption => self.unfinished = Some(place),
            Kind::Edit => {
                for file in frame.text.lines().map(text::hash) {
                    self.edits.retain(|(known, _)| *known != file);
                    push_recent(&mut self.edits, (file, place), FILE_LIMIT);
                }
            }
            Kind::Failure => {
                let core = core_of(frame);
                let earlier = self
                    .failing
                    .extract_if(.., |failing| failing.core == core)
                    .last();
                let first = earlier.map_or(place, |failing| failing.first);
                push_recent(
                    &mut self.failing,
                    Failing {
                        core,
                        first,
                        last: place,
                    },
                    FAILING_LIMIT,
                );
            }
            Kind::Command => {
                let core = core_of(frame);
                let hash = text::hash(&core);
                self.passed.retain(|known| *known != hash);
                push_recent(&mut self.passed, hash, PASSED_LIMIT);
                return self
                    .failing
                    .extract_if(.., |failing| failing.is_settled_by(|passed| passed == core))
                    .collect();
            }
            Kind::Compaction => {
                (self.compacted_at, self.compacted_by_hand) =
                    (Some(frame.at), frame.text.contains("manual"))
            }
            _ => {}
        }
        Vec::new()
    }

    /// Whether this session saw a command pass that failed before it.
    pub fn settles(&self, failing: &Failing) -> bool {
        failing.is_settled_by(|core| self.passed.contains(&text::hash(core)))
    }

    pub fn continues_another(&self) -> bool {
        self.goes_on && self.goals.is_empty()
    }

    pub fn has_work(&self) -> bool {
        !self.edits.is_empty() || !self.failing.is_empty()
    }
}

fn push_recent<T>(list: &mut Vec<T>, item: T, limit: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}
