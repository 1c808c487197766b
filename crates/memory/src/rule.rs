//! Rules and notes, and what changes them. Each is a row that is derived from a frame at ingest.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::frame::{GLOBAL, Id};

/// What a row is. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// The user's words, to be followed.
    Rule,
    /// The model's or a teammate's words, told as data.
    Note,
    /// A memory line that retires the rule or note that has its words.
    Outdated,
    Amendment,
    /// A memory line that did not pass its check.
    Refused,
}

impl Sort {
    pub const ALL: [Self; 5] = [
        Self::Rule,
        Self::Note,
        Self::Outdated,
        Self::Amendment,
        Self::Refused,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// See [`scope`].
    pub scope: Id,
    pub sort: Sort,
    pub at: i64,
    pub id: Id,
    pub text: String,
    /// `None` while it stands.
    pub retired: Option<Retirement>,
    pub about: About,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub source: Origin,
    /// The frame that holds its words, and that frame's session.
    pub frame: Id,
    pub session: String,
    /// The reply whose memory line named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named_in: Option<Id>,
    /// The folder of the project that it is limited to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// When it applies, in the model's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occasion: Option<String>,
    /// For an outdated line: when the user said so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment: Option<crate::frame::Amendment>,
    /// Why it never stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Reason>,
}

/// How a statement became known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The prompt said in so many words that it lasts.
    #[default]
    Wording,
    MemoryLine,
    /// `remember`, `learn`, `rules` or the MCP server.
    Saved,
    Teammate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub at: i64,
    pub reason: Reason,
    /// The statement that retired it, and that one's session.
    pub by: Id,
    pub session: String,
}

impl Retirement {
    /// When and why, for the user.
    pub fn remark(&self) -> String {
        let date = crate::time::date(self.at);
        format!("retired {date}: {}", self.reason.explanation())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Restated,
    Replaced,
    Outdated,
    ByCommand,
    Reverted,
    NoLongerARule,
    NotTheUsersWords,
    TooMany,
}

impl Reason {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Restated => "it was said again later",
            Self::Replaced => "a later rule replaces it",
            Self::Outdated => "a memory line named it as outdated",
            Self::ByCommand => "you retired or changed it",
            Self::Reverted => "its turn was reverted",
            Self::NoLongerARule => "an earlier version took it for a rule, and this one does not",
            Self::NotTheUsersWords => "you did not type these words in this session",
            Self::TooMany => "the turn had too many memory lines",
        }
    }
}

/// The hash by which statements and tombstones name a project, [`GLOBAL`] or a session.
pub fn scope(project: &str) -> Id {
    Id::of([project])
}

impl Statement {
    pub fn is_global(&self) -> bool {
        static EVERYWHERE: LazyLock<Id> = LazyLock::new(|| scope(GLOBAL));
        self.scope == *EVERYWHERE
    }

    /// What it says and when it applies, which is what a prompt is compared with.
    pub fn with_occasion(&self) -> String {
        match &self.about.occasion {
            Some(occasion) => format!("{} {occasion}", self.text),
            None => self.text.clone(),
        }
    }

    pub fn stands(&self) -> bool {
        matches!(self.sort, Sort::Rule | Sort::Note) && self.retired.is_none()
    }
}
