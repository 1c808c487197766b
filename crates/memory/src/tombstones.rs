//! What was forgotten, by id alone. It is kept beside the store, so that it outlives a repair and
//! no import brings it back.

use anyhow::Result;
use capture::files;
use capture::home::{Entry, Home};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::analysis;
use crate::frame::{Frame, Id};

/// One `forget`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    pub at: i64,
    /// Frames and rules.
    pub ids: Vec<Id>,
    /// The hash of a session's or project's id. All that this machine saw of it up to `at` is forgotten, read yet or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Id>,
    /// The hashes of the projects that it touched.
    pub projects: Vec<Id>,
    /// It came through sync.
    pub arrived: bool,
    pub reach: Reach,
}

/// Whose frames a tombstone covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    #[default]
    Everyone,
    /// A teammate's, or with `None` the user's own.
    Author(Option<String>),
}

impl Tombstone {
    /// Whether `other` is this forget again, and reaches no further.
    pub fn covers(&self, other: &Self) -> bool {
        self.at == other.at
            && self.ids == other.ids
            && (self.reach == Reach::Everyone || self.reach == other.reach)
    }
}

pub fn scope(session_or_project: &str) -> Id {
    Id::of([session_or_project])
}

#[derive(Default)]
pub struct Tombstones(HashMap<Reach, Forgotten>);

#[derive(Default)]
struct Forgotten {
    ids: HashSet<Id>,
    scopes: HashMap<Id, i64>,
}

impl Tombstones {
    /// Oldest first.
    pub fn list(home: &Home) -> Result<Vec<Tombstone>> {
        let file = files::found(fs_err::read(home.path(Entry::Forgotten)))?.unwrap_or_default();
        // A torn line is of a forget that was killed before it removed anything.
        Ok(file
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    pub fn load(home: &Home) -> Result<Self> {
        Ok(Self::list(home)?.iter().collect())
    }

    pub(crate) fn record(&mut self, home: &Home, tombstone: &Tombstone) -> Result<()> {
        let line = format!("\n{}\n", serde_json::to_string(tombstone)?);
        files::append(&home.path(Entry::Forgotten), line.as_bytes())?.sync_all()?;
        self.include(tombstone);
        Ok(())
    }

    fn include(&mut self, tombstone: &Tombstone) {
        let forgotten = self.0.entry(tombstone.reach.clone()).or_default();
        forgotten.ids.extend(&tombstone.ids);
        if let Some(scope) = tombstone.scope {
            let until = forgotten.scopes.entry(scope).or_default();
            *until = tombstone.at.max(*until);
        }
    }

    /// False if the frame is forgotten. Otherwise cuts its forgotten rules out of it.
    pub fn admit(&self, frame: &mut Frame) -> bool {
        let reaches = [Reach::Everyone, Reach::Author(frame.details.author.clone())];
        reaches
            .iter()
            .filter_map(|reach| self.0.get(reach))
            .all(|forgotten| forgotten.admit(frame))
    }
}

impl Forgotten {
    fn admit(&self, frame: &mut Frame) -> bool {
        let covered = |name: &str| {
            !self.scopes.is_empty()
                && frame.details.machine.is_none()
                && self
                    .scopes
                    .get(&scope(name))
                    .is_some_and(|until| frame.at <= *until)
        };
        let mut ids = frame.details.sources.iter().chain([&frame.id]);
        if ids.any(|id| self.ids.contains(id)) || covered(&frame.session) || covered(&frame.project)
        {
            return false;
        }
        if !self.ids.is_empty() {
            let forgotten = analysis::rules(frame)
                .into_iter()
                .filter(|(id, _)| self.ids.contains(id));
            frame.text = forgotten.fold(frame.text.clone(), |text, (_, rule)| {
                text.replace(rule, "").trim().to_owned()
            });
        }
        true
    }
}

impl<'a> FromIterator<&'a Tombstone> for Tombstones {
    fn from_iter<I: IntoIterator<Item = &'a Tombstone>>(list: I) -> Self {
        let mut tombstones = Self::default();
        list.into_iter()
            .for_each(|tombstone| tombstones.include(tombstone));
        tombstones
    }
}
