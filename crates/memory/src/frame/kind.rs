//! The fixed sets that describe a frame. Their numbers are stored, so new values go at the end.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Prompt,
    Reply,
    /// What the user asked to remember.
    Rule,
    /// What the model saved, or another memory held. Never the user's rule.
    Note,
    /// A command that did not fail.
    Command,
    /// A command, then the telling lines of its error.
    Failure,
    /// Changed files, one a line.
    Edit,
    /// An error, and what was done to get past it.
    Fix,
    Interruption,
    Compaction,
    Plan,
    /// The objective of `/goal`.
    Goal,
    /// A question of the model's, then the user's answer on the lines below it.
    Answer,
    /// The findings of `/review`.
    Review,
    /// The user retired or restored a rule.
    Amendment,
    /// A kind of a newer version. Such a frame is kept and passed on, but never told.
    Unknown = 255,
}

impl Kind {
    pub const ALL: [Self; 15] = [
        Self::Prompt,
        Self::Reply,
        Self::Rule,
        Self::Note,
        Self::Command,
        Self::Failure,
        Self::Edit,
        Self::Fix,
        Self::Interruption,
        Self::Compaction,
        Self::Plan,
        Self::Goal,
        Self::Answer,
        Self::Review,
        Self::Amendment,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Reply => "reply",
            Self::Rule => "rule",
            Self::Note => "note",
            Self::Command => "command",
            Self::Failure => "failure",
            Self::Edit => "edit",
            Self::Fix => "fix",
            Self::Interruption => "interruption",
            Self::Compaction => "compaction",
            Self::Plan => "plan",
            Self::Goal => "goal",
            Self::Answer => "answer",
            Self::Review => "review",
            Self::Amendment => "amendment",
            Self::Unknown => "unknown",
        }
    }

    pub fn named(name: &str) -> Self {
        Self::ALL
            .into_iter()
            .find(|kind| kind.name() == name)
            .unwrap_or(Self::Unknown)
    }

    /// Said by someone, as opposed to done.
    pub fn is_speech(self) -> bool {
        self.is_searchable()
            && !matches!(self, Self::Command | Self::Failure | Self::Edit | Self::Fix)
    }

    /// The model writes these in Markdown.
    pub fn is_markdown(self) -> bool {
        matches!(self, Self::Reply | Self::Plan | Self::Review)
    }

    pub fn is_searchable(self) -> bool {
        !matches!(
            self,
            Self::Interruption | Self::Compaction | Self::Amendment | Self::Unknown
        )
    }

    pub(super) fn usual_speaker(self) -> Speaker {
        match self {
            Self::Prompt | Self::Rule | Self::Goal | Self::Answer | Self::Amendment => {
                Speaker::Person
            }
            _ => Speaker::Model,
        }
    }
}

/// Only a person states rules.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Person,
    Model,
    Teammate,
    /// Also any speaker of a newer version, who thereby gets no authority.
    #[serde(other)]
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Importance {
    Temporary,
    Normal,
    Important,
    Critical,
}

impl Importance {
    pub const ALL: [Self; 4] = [
        Self::Temporary,
        Self::Normal,
        Self::Important,
        Self::Critical,
    ];
}

/// How a frame came in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// From a session on this machine, as it happened.
    Live,
    Import,
    Sync,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Live, Self::Import, Self::Sync];
}
