//! What was forgotten, by id alone. It is kept beside the store, so that it outlives a repair and
//! no import brings it back.

use anyhow::Result;
use base::home::{Entry, Home};
use base::{files, text};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::frame::{Frame, Id, Kind};
use crate::json_lines;
use crate::language::sentences;
use crate::rule::scope;

/// One `forget`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    pub at: i64,
    /// Frames and rules.
    pub ids: Vec<Id>,
    /// The hash of a session's or project's id. All that this machine saw of it up to `at` is
    /// forgotten, read yet or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Id>,
    /// The hashes of the projects that it touched.
    pub projects: Vec<Id>,
    /// It came through sync.
    pub arrived: bool,
    pub reach: Reach,
    /// False for one of the first release, where an id could also name a sentence to cut from a prompt.
    pub whole_frames: bool,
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
        let reaches_as_far = self.reach == Reach::Everyone || self.reach == other.reach;
        self.at == other.at && self.ids == other.ids && reaches_as_far
    }
}

/// Oldest first.
pub fn list(home: &Home) -> Result<Vec<Tombstone>> {
    list_from(home, 0)
}

/// Those from this byte of the file on.
pub(crate) fn list_from(home: &Home, offset: usize) -> Result<Vec<Tombstone>> {
    json_lines::read(&home.path(Entry::Forgotten), offset)
}

#[derive(Default)]
pub struct Tombstones {
    by_reach: HashMap<Reach, Forgotten>,
    /// The projects in which the first release forgot something.
    touched_by_first_release: HashSet<Id>,
}

#[derive(Default)]
struct Forgotten {
    ids: HashSet<Id>,
    scopes: HashMap<Id, i64>,
}

impl Tombstones {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(list(home)?.iter().collect())
    }

    pub(crate) fn record(&mut self, home: &Home, tombstone: &Tombstone) -> Result<()> {
        let line = format!("\n{}\n", serde_json::to_string(tombstone)?);
        files::append(&home.path(Entry::Forgotten), line.as_bytes())?.sync_all()?;
        self.include(tombstone);
        Ok(())
    }

    fn include(&mut self, tombstone: &Tombstone) {
        let forgotten = self.by_reach.entry(tombstone.reach.clone()).or_default();
        forgotten.ids.extend(&tombstone.ids);
        if let Some(scope) = tombstone.scope {
            let until = forgotten.scopes.entry(scope).or_default();
            *until = tombstone.at.max(*until);
        }
        if !tombstone.whole_frames {
            self.touched_by_first_release.extend(&tombstone.projects);
        }
    }

    pub(crate) fn first_release_forgot_in(&self, project: &str) -> bool {
        !self.touched_by_first_release.is_empty()
            && self.touched_by_first_release.contains(&scope(project))
    }

    /// Whether an id is forgotten for the author of `frame`.
    pub fn hold(&self, id: Id, frame: &Frame) -> bool {
        self.reaching(frame)
            .any(|forgotten| forgotten.ids.contains(&id))
    }

    pub fn hold_own(&self, id: Id) -> bool {
        self.by_reach
            .get(&Reach::Everyone)
            .is_some_and(|forgotten| forgotten.ids.contains(&id))
    }

    pub fn cover(&self, frame: &Frame) -> bool {
        let details = &frame.details;
        let in_forgotten_scope = |forgotten: &Forgotten| {
            let covers = |name: &String| {
                forgotten
                    .scopes
                    .get(&scope(name))
                    .is_some_and(|until| frame.at <= *until)
            };
            !forgotten.scopes.is_empty() && (covers(&frame.session) || covers(&frame.project))
        };
        let mut ids = details
            .sources
            .iter()
            .chain(&details.alias)
            .chain([&frame.id]);
        ids.any(|id| self.hold(*id, frame))
            || details.machine.is_none() && self.reaching(frame).any(in_forgotten_scope)
    }

    fn reaching(&self, frame: &Frame) -> impl Iterator<Item = &Forgotten> {
        let reaches = [Reach::Everyone, Reach::Author(frame.details.author.clone())];
        reaches
            .into_iter()
            .filter_map(|reach| self.by_reach.get(&reach))
    }

    /// False if the frame is forgotten. Otherwise cuts out the rules that the first release forgot in it.
    pub fn admit(&self, frame: &mut Frame) -> bool {
        self.cut_rules(frame, frame.id);
        !self.cover(frame) && !frame.text.is_empty()
    }

    /// That release named a rule by the id of its prompt and by its text, which is one or more
    /// whole sentences, or the start of one up to a colon.
    pub(crate) fn cut_rules(&self, frame: &mut Frame, prompt_id: Id) {
        const LONGEST_RULE: usize = 800;
        if frame.kind != Kind::Prompt || !self.first_release_forgot_in(&frame.project) {
            return;
        }
        let text = frame.text.clone();
        let spans: Vec<_> = sentences::all(&text)
            .map(|sentence| text::range_of(&text, sentence))
            .collect();
        for (index, first) in spans.iter().enumerate() {
            let ends = spans[index..]
                .iter()
                .map(|last| last.end)
                .take_while(|end| end - first.start <= LONGEST_RULE);
            let colon = text[first.clone()].find(": ").map(|at| first.start + at);
            for rule in ends.chain(colon).map(|end| &text[first.start..end]) {
                if self.hold(prompt_id.with(rule), frame) {
                    frame.text = frame.text.replace(rule, "").trim().to_owned();
                    frame.details.former_rules.retain(|former| former != rule);
                }
            }
        }
    }
}

impl<'a> FromIterator<&'a Tombstone> for Tombstones {
    fn from_iter<I: IntoIterator<Item = &'a Tombstone>>(list: I) -> Self {
        let mut tombstones = Self::default();
        for tombstone in list {
            tombstones.include(tombstone);
        }
        tombstones
    }
}
