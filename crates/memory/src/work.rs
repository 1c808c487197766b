//! Where a session's work stands. It is derived, and points at frames by their place in the session.

use capture::tool::purpose::CheckKind;
use serde::{Deserialize, Serialize};

/// Whose work a session is. The numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// Saved rules, a side chat, a teammate's session, or one in which nothing was asked for or done.
    #[default]
    Nobody,
    Person,
    Script,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub owner: Owner,
    /// The time of its owner's latest frame.
    pub active: i64,
    /// Of its owner's latest frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The objective that was set with `/goal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<u32>,
    /// Of the prompts that ask for something: the first, the one since that led to most work, and the latest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<u32>,
    /// The latest answers to the model's questions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<u32>,
    /// Prompts that limit how the work may be done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<u32>,
    /// The latest reply or review with any content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<u32>,
    /// The latest reply that names work that is still to be done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_to_do: Option<u32>,
    /// The interruption that ended the latest turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interruption: Option<u32>,
    /// The hash of each file and its latest edit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<(u32, u32)>,
    /// The commands that have failed since they last passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Attempt>,
    /// The latest checks that passed, which may have failed in an earlier session.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passes: Vec<Attempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed_at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compacted_at: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compacted_by_hand: bool,
    pub edits_since_left_to_do: u32,
    /// The place of its latest edit or command.
    pub last_step: u32,
    /// The turn at hand is a script's in a person's session, or only thanks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_in_idle_turn: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Request {
    pub place: u32,
    /// How many edits and commands followed it.
    pub steps: u32,
}

/// One run of a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub place: u32,
    pub at: i64,
    /// The hashes of its program and of what it works on.
    pub operands: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// `None` for a command that is no test, lint or build, that was mistyped, or whose
    /// failure may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckKind>,
}

impl Attempt {
    /// Whether this is a new try at the same thing, or at all of which `earlier` was a part.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let is_wider_check = self.check.is_some()
            && self.check == earlier.check
            && earlier.operands.starts_with(&self.operands);
        self.folder == earlier.folder && (self.operands == earlier.operands || is_wider_check)
    }

    /// Whether this run says more of the project than `earlier` does. It need not be the same
    /// program: `make test` settles `go test ./db`. One test of many does not settle them all.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let covers_folder = match (&self.folder, &earlier.folder) {
            (Some(own), Some(other)) => std::path::Path::new(other).starts_with(own),
            (own, _) => own.is_none(),
        };
        let is_other_program = self.operands.first() != earlier.operands.first();
        let is_part_of_earlier = self
            .operands
            .iter()
            .all(|operand| earlier.operands.contains(operand));
        let is_whole_suite = is_other_program && self.operands.len() <= 2
            || self.operands.len() < earlier.operands.len().min(3);
        let same_check = self.check.is_some() && self.check == earlier.check;
        self.repeats(earlier)
            || covers_folder && same_check && (is_part_of_earlier || is_whole_suite)
    }
}

impl Work {
    /// It was only told to go on, which leaves the goal to the session before it.
    pub fn continues_another(&self) -> bool {
        self.requests.is_empty() && self.objective.is_none()
    }

    pub fn goal(&self) -> Option<u32> {
        self.objective
            .or(self.requests.first().map(|request| request.place))
    }

    /// The checks that were red when the work stopped, latest first.
    pub fn red_checks(&self) -> impl Iterator<Item = &Attempt> {
        let is_red = |failure: &&Attempt| failure.check.is_some() && !self.settles(failure);
        self.failures.iter().rev().filter(is_red)
    }

    /// Whether this session later committed, or saw the same or a wider check pass.
    pub fn settles(&self, failure: &Attempt) -> bool {
        let passed_later = |pass: &Attempt| pass.at >= failure.at && pass.supersedes(failure);
        self.committed_at >= Some(failure.at) || self.passes.iter().any(passed_later)
    }
}
