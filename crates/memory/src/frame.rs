//! A frame is one remembered thing. Everything else in the store is derived from frames.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use capture::text;
use serde::{Deserialize, Serialize};

use crate::language::summary;

/// The project of what `remember --global` saves.
pub const GLOBAL: &str = "global";
/// The sessions of frames that no Codex thread said.
pub const USER_SESSION: &str = "remembered";
pub const MODEL_SESSION: &str = "saved-by-model";

/// How a frame came in. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// From a session on this machine, as it happened.
    Live = 0,
    Import = 1,
    Sync = 2,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Live, Self::Import, Self::Sync];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub id: Id,
    pub project: String,
    pub session: String,
    pub kind: Kind,
    pub importance: Importance,
    #[serde(rename = "created_at", with = "crate::time")]
    pub at: i64,
    pub text: String,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// What a fix quotes, or what this is a copy of. Forgetting one of them takes this along.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Id>,
    /// Where it was captured, if it came through sync.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The teammate whose frame it is. The user's own frames have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

/// The order is stored: add new kinds at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Prompt,
    Reply,
    /// What the user asked to remember.
    Rule,
    /// What the model saved, or another memory held. Never the user's rule.
    Note,
    /// A command that succeeded.
    Command,
    /// A command, then the telling lines of its error.
    Failure,
    /// Changed files, one a line.
    Edit,
    /// Error lines, then the steps that led to success.
    Fix,
    Interruption,
    Compaction,
}

impl Kind {
    pub const ALL: [Self; 10] = [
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
    ];

    pub fn name(self) -> &'static str {
        "prompt reply rule note command failure edit fix interruption compaction"
            .split(' ')
            .nth(self as usize)
            .unwrap_or_default()
    }

    /// Said by someone, as opposed to done.
    pub fn is_speech(self) -> bool {
        matches!(self, Self::Prompt | Self::Reply | Self::Rule | Self::Note)
    }

    pub fn is_searchable(self) -> bool {
        !matches!(self, Self::Interruption | Self::Compaction)
    }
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

impl Frame {
    /// `text` has passed the gate. The id depends on what was said and in which turn, so the
    /// hook's copy, the rollout's copy and another machine's copy are one frame.
    pub fn new(
        project: &str,
        session: &str,
        turn: &str,
        kind: Kind,
        at: i64,
        text: String,
    ) -> Self {
        let importance = match kind {
            Kind::Reply => summary::importance(&text),
            Kind::Rule => Importance::Critical,
            Kind::Note | Kind::Fix => Importance::Important,
            Kind::Failure | Kind::Edit => Importance::Normal,
            Kind::Prompt | Kind::Command | Kind::Interruption | Kind::Compaction => {
                Importance::Temporary
            }
        };
        let id = Id::of([session, turn, kind.name(), &text]);
        Self {
            id,
            project: project.into(),
            session: session.into(),
            kind,
            importance,
            at,
            text,
            details: Details::default(),
        }
    }

    /// The id of a copy in another memory, which knows only the session and the text.
    pub fn copy_id(session: &str, text: &str) -> Id {
        Id::of([session, text])
    }

    /// Whose words these are, or what kind of event.
    pub fn label(&self) -> String {
        let label = match self.kind {
            _ if self.details.author.is_some() => "teammate",
            Kind::Prompt | Kind::Rule => "user",
            Kind::Reply => "assistant",
            Kind::Note if self.session == MODEL_SESSION => "saved by the model",
            kind => kind.name(),
        };
        label.to_owned()
    }

    /// Who and where it came from through sync, or "".
    pub fn origin(&self) -> String {
        match (&self.details.author, &self.details.machine) {
            (Some(author), Some(machine)) => format!("from {author} on {machine}"),
            (Some(name), None) | (None, Some(name)) => format!("from {name}"),
            (None, None) => String::new(),
        }
    }

    /// The frame in a few sentences.
    pub fn summary(&self) -> String {
        match (
            self.kind,
            self.text.split_once('\n').unwrap_or((&self.text, "")),
        ) {
            (Kind::Failure, (command, error)) => {
                let exit = self
                    .details
                    .exit_code
                    .filter(|code| *code != 0)
                    .map(|code| format!(" (exit {code})"));
                format!(
                    "`{}`{} {error}",
                    text::clip(command, 160),
                    exit.unwrap_or_default()
                )
                .trim_end()
                .to_owned()
            }
            (Kind::Edit, _) => self.text.replace('\n', ", "),
            (Kind::Reply, _) => summary::summarise(&self.text, summary::BYTES),
            _ => text::clip(&self.text, summary::BYTES),
        }
    }

    /// The frame as `--json` and `export` print it.
    pub fn with_summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summarised<'a> {
            #[serde(flatten)]
            frame: &'a Frame,
            #[serde(skip_serializing_if = "Option::is_none")]
            summary: Option<String>,
        }
        Summarised {
            frame: self,
            summary: (self.kind == Kind::Reply).then(|| self.summary()),
        }
    }
}

/// Sixteen hex digits, the same on every machine.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub i64);

impl Id {
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(text::digest(parts) as i64)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16);
        value
            .map(|value| Self(value as i64))
            .ok_or_else(|| anyhow!("an id is 16 hex digits"))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
