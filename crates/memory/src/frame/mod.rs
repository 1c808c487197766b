//! A frame is one thing that was said or done. Everything else in the store is derived from frames.

mod details;
mod id;
mod kind;

use base::text;
use serde::{Deserialize, Serialize};

pub use details::{Amendment, Details, Fix};
pub use id::Id;
pub use kind::{Importance, Kind, Source, Speaker};

use crate::language::gist::{self, Worth};

/// The project of what `remember --global` saves.
pub const GLOBAL: &str = "global";
/// The sessions of frames that no Codex thread said.
pub const USER_SESSION: &str = "remembered";
pub const MODEL_SESSION: &str = "saved-by-model";

pub fn is_saved_session(id: &str) -> bool {
    [USER_SESSION, MODEL_SESSION].contains(&id)
}

const SUMMARY_BYTES: usize = 400;
/// Where a frame of an unknown kind keeps that kind's name.
const NEWER_KIND: &str = "newer_kind";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Exported", into = "Exported")]
pub struct Frame {
    pub id: Id,
    pub project: String,
    pub session: String,
    pub kind: Kind,
    pub importance: Importance,
    pub at: i64,
    pub text: String,
    pub details: Details,
}

impl Frame {
    /// `text` has passed the gate.
    pub fn new(id: Id, project: &str, session: &str, kind: Kind, at: i64, text: String) -> Self {
        let importance = match kind {
            Kind::Reply => match gist::worth(&text) {
                Worth::Nothing => Importance::Temporary,
                Worth::Report => Importance::Normal,
                Worth::DecisionOrFix => Importance::Important,
                Worth::Promise => Importance::Critical,
            },
            Kind::Rule | Kind::Amendment => Importance::Critical,
            Kind::Note | Kind::Fix | Kind::Plan | Kind::Goal | Kind::Answer => {
                Importance::Important
            }
            Kind::Failure | Kind::Edit | Kind::Review | Kind::Unknown => Importance::Normal,
            Kind::Prompt | Kind::Command | Kind::Interruption | Kind::Compaction => {
                Importance::Temporary
            }
        };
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

    pub fn speaker(&self) -> Speaker {
        match self.details.author {
            Some(_) => Speaker::Teammate,
            None => self.details.speaker.unwrap_or(self.kind.usual_speaker()),
        }
    }

    pub fn set_speaker(&mut self, speaker: Speaker) {
        self.details.speaker = (speaker != self.kind.usual_speaker()).then_some(speaker);
    }

    /// What a person typed, if this is theirs.
    pub fn typed(&self) -> Option<&str> {
        match self.kind {
            _ if self.speaker() != Speaker::Person => None,
            Kind::Prompt | Kind::Goal => Some(&self.text),
            Kind::Answer => Some(self.text.split_once('\n')?.1),
            _ => None,
        }
    }

    /// A command's line, and a failure's telling lines below it.
    pub fn command_and_error(&self) -> (&str, &str) {
        self.text.split_once('\n').unwrap_or((&self.text, ""))
    }

    pub fn is_in_turn_of(&self, other: &Self) -> bool {
        self.details.turn == other.details.turn
    }

    /// Whether no rollout could bring it back.
    pub fn exists_nowhere_else(&self) -> bool {
        let was_saved =
            matches!(self.kind, Kind::Rule | Kind::Amendment) || is_saved_session(&self.session);
        (was_saved || self.details.trimmed) && self.details.author.is_none()
    }

    pub(crate) fn source_when_restored(&self) -> Source {
        if self.details.machine.is_some() {
            Source::Sync
        } else {
            Source::Import
        }
    }

    /// Puts `change` through all the text that it holds.
    pub fn edit_text(&mut self, mut change: impl FnMut(&mut String)) {
        change(&mut self.text);
        let details = &mut self.details;
        details
            .former_rules
            .iter_mut()
            .chain(&mut details.occasion)
            .for_each(&mut change);
        if let Some(fix) = details.fix.as_deref_mut() {
            fix.steps
                .iter_mut()
                .chain([&mut fix.error, &mut fix.passed])
                .for_each(change);
        }
    }

    /// Whose words these are, or what kind of event.
    pub fn label(&self) -> &'static str {
        match (self.speaker(), self.kind) {
            (Speaker::Teammate, _) => "teammate",
            (Speaker::Script, _) => "script",
            (Speaker::Model, Kind::Prompt) => "plan",
            (_, Kind::Prompt | Kind::Rule) => "user",
            (_, Kind::Answer) => "user's answer",
            (_, Kind::Reply) => "assistant",
            (_, Kind::Note) if self.session == MODEL_SESSION => "saved by the model",
            (_, kind) => kind.name(),
        }
    }

    /// Who and where it came from through sync, or "".
    pub fn origin(&self) -> String {
        match (&self.details.author, &self.details.machine) {
            (Some(author), Some(machine)) => format!("from {author} on {machine}"),
            (Some(name), None) | (None, Some(name)) => format!("from {name}"),
            (None, None) => String::new(),
        }
    }

    /// Its session and branch, or "" if a command saved it.
    pub fn whereabouts(&self) -> String {
        match &self.details.branch {
            _ if is_saved_session(&self.session) => String::new(),
            Some(branch) => format!("in session {} on {branch}", self.session),
            None => format!("in session {}", self.session),
        }
    }

    /// The frame in a few sentences.
    pub fn summary(&self) -> String {
        match self.kind {
            Kind::Failure => {
                let (command, error) = self.command_and_error();
                let exit_code = self.details.exit_code.filter(|code| *code != 0);
                let exit = exit_code
                    .map(|code| format!(" (exit {code})"))
                    .unwrap_or_default();
                format!("`{}`{exit} {error}", text::clip(command, 160))
                    .trim_end()
                    .to_owned()
            }
            Kind::Edit => self.text.replace('\n', ", "),
            Kind::Reply => gist::summarise(&self.text, SUMMARY_BYTES),
            _ => text::clip(&self.text, SUMMARY_BYTES),
        }
    }

    /// The frame as `--json` and `export` print it.
    pub fn with_summary(&self) -> impl Serialize + use<> {
        let summary = (self.kind == Kind::Reply).then(|| self.summary());
        Exported {
            summary,
            ..self.clone().into()
        }
    }
}

/// A frame as JSON, in an export, a sync segment or the journal.
#[derive(Serialize, Deserialize)]
struct Exported {
    id: Id,
    project: String,
    session: String,
    kind: String,
    importance: Importance,
    #[serde(with = "crate::time")]
    created_at: i64,
    text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    #[serde(flatten)]
    details: Details,
}

impl From<Frame> for Exported {
    fn from(mut frame: Frame) -> Self {
        frame.details.speaker = Some(frame.speaker());
        let newer_kind = frame.details.unknown.remove(NEWER_KIND);
        let kind = newer_kind
            .as_ref()
            .and_then(|name| name.as_str())
            .unwrap_or(frame.kind.name());
        Self {
            id: frame.id,
            project: frame.project,
            session: frame.session,
            kind: kind.to_owned(),
            importance: frame.importance,
            created_at: frame.at,
            text: frame.text,
            summary: None,
            details: frame.details,
        }
    }
}

impl From<Exported> for Frame {
    fn from(exported: Exported) -> Self {
        let mut frame = Self {
            id: exported.id,
            project: exported.project,
            session: exported.session,
            kind: Kind::named(&exported.kind),
            importance: exported.importance,
            at: exported.created_at,
            text: exported.text,
            details: exported.details,
        };
        if frame.kind == Kind::Unknown {
            frame
                .details
                .unknown
                .insert(NEWER_KIND.into(), exported.kind.into());
        }
        // Who is a teammate depends on who is reading, and follows from the author.
        let speaker = frame
            .details
            .speaker
            .filter(|speaker| *speaker != Speaker::Teammate);
        frame.set_speaker(speaker.unwrap_or(frame.kind.usual_speaker()));
        frame
    }
}
