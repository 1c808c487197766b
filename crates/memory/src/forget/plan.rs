//! What a forget will remove. The user sees this before anything goes.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use base::home::Home;
use foldhash::HashSet;

use crate::frame::{Frame, GLOBAL, Id, Kind};
use crate::language::memory_lines::{self, MemoryLine};
use crate::language::stance::Stance;
use crate::language::{quote, sentences};
use crate::rule::{Sort, Statement, scope};
use crate::store::Store;
use crate::store::key::FrameKey;
use crate::tombstones::Tombstones;
use crate::writer::filters;

pub enum Target {
    /// Frames, rules or notes.
    Ids(Vec<Id>),
    Session(String),
    Project(String),
    /// Text in any letter case, within these projects.
    Matching(String, Vec<String>),
}

#[derive(Default)]
pub struct Plan {
    pub frames: BTreeMap<FrameKey, Frame>,
    /// Rules and notes that are cut out of a longer prompt or reply.
    pub statements: Vec<Statement>,
    /// Frames that wait for a broken extension.
    pub held: Vec<Frame>,
    /// The frames that hold those rules and notes.
    cut: BTreeMap<FrameKey, Frame>,
    pub(super) scope: Option<Id>,
    pub(super) matching: Option<String>,
}

impl Plan {
    pub fn new(home: &Home, store: &Store, target: &Target) -> Result<Self> {
        let mut plan = Self::default();
        let is_targeted = |frame: &Frame| match target {
            Target::Ids(_) => false,
            Target::Session(id) => frame.session == *id,
            Target::Project(id) => frame.project == *id,
            Target::Matching(text, projects) => {
                projects.contains(&frame.project)
                    && frame.text.to_lowercase().contains(&text.to_lowercase())
            }
        };
        match target {
            Target::Ids(ids) => ids
                .iter()
                .try_for_each(|id| plan.add_id(home, store, *id))?,
            Target::Session(id) => plan.add_session(store, id)?,
            Target::Project(id) => {
                plan.add_where(store, id, is_targeted)?;
                plan.scope = Some(scope(id));
            }
            Target::Matching(text, projects) => {
                ensure!(!text.trim().is_empty(), "the text to match is empty");
                projects
                    .iter()
                    .try_for_each(|id| plan.add_where(store, id, is_targeted))?;
                plan.matching = Some(text.clone());
            }
        }
        plan.add_dependents(store)?;
        let held = filters::held(home)?.into_iter().map(|held| held.frame);
        plan.held = held.filter(is_targeted).collect();
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty() && self.statements.is_empty() && self.held.is_empty()
    }

    pub(super) fn cut_frames(&self) -> impl Iterator<Item = &Frame> {
        self.cut.values()
    }

    /// What stays of each frame that a rule or note is cut from. It becomes a frame of its own,
    /// and the old one is forgotten whole, so no later reading of a rollout can undo the cut.
    pub(super) fn remainders(&self, store: &Store) -> Result<Vec<Frame>> {
        let mut remainders = Vec::new();
        for shown in self.cut.values() {
            let Some((_, mut frame)) = store.find(shown.id)? else {
                continue;
            };
            for shown in &self.statements {
                // What the user was shown may have been masked.
                let statement = store.statement(shown.id)?;
                cut_out(&mut frame, statement.as_ref().unwrap_or(shown));
            }
            frame.id = frame.id.with("remainder");
            frame.details.alias = None;
            frame.details.trimmed = true;
            remainders.push(frame);
        }
        Ok(remainders)
    }

    fn add_where(
        &mut self,
        store: &Store,
        project: &str,
        wanted: impl Fn(&Frame) -> bool,
    ) -> Result<()> {
        let Some(project) = store.project(project)? else {
            return Ok(());
        };
        store.each_frame(
            &project,
            FrameKey::all_of(project.number),
            |(key, frame)| {
                if wanted(&frame) {
                    self.frames.insert(key, frame);
                }
            },
        )
    }

    fn add_session(&mut self, store: &Store, id: &str) -> Result<()> {
        let sessions = store.sessions_named(id)?;
        ensure!(
            !sessions.is_empty(),
            "no session has the id {id}; `hooks-codex log` lists them"
        );
        for session in &sessions {
            self.frames
                .extend(store.frames(&store.project_of(session.key)?, session.key.frames())?);
        }
        let is_thread = self
            .frames
            .values()
            .all(|frame| !matches!(frame.kind, Kind::Rule | Kind::Note | Kind::Amendment));
        ensure!(
            is_thread || sessions.len() == 1,
            "{id} holds what was saved in several projects; forget its frames by id, or use --matching"
        );
        self.scope = Some(scope(id));
        Ok(())
    }

    /// A rule takes along its restatements in the same words, or one of them would take its place.
    /// It also takes what it left behind when it was moved.
    fn add_id(&mut self, home: &Home, store: &Store, id: Id) -> Result<()> {
        let Some(named) = store.statement(id)? else {
            match store.find(id)? {
                Some((key, frame)) => drop(self.frames.insert(key, frame)),
                None if Tombstones::load(home)?.hold_own(id) => {}
                None => bail!("no frame or rule has the id {id}"),
            }
            return Ok(());
        };
        let stance = Stance::of(&named.text);
        let is_same = |other: &Statement| {
            other.sort == named.sort
                && other.about.folder == named.about.folder
                && Stance::of(&other.text) == stance
        };
        let restatements = store.statements(named.scope)?.into_iter().filter(is_same);
        for statement in restatements.chain(store.left_by_moving(&named)?) {
            let holders = [Some(statement.about.frame), statement.about.named_in];
            let mut is_cut = false;
            for holder in holders.into_iter().flatten() {
                let Some((key, frame)) = store.find(holder)? else {
                    continue;
                };
                if frame.text == statement.text {
                    self.frames.insert(key, frame);
                } else {
                    self.cut.insert(key, frame);
                    is_cut = true;
                }
            }
            self.statements.extend(is_cut.then_some(statement));
        }
        Ok(())
    }

    /// Adds the frames that quote one that goes: fixes, learned rules, and changes to its rules.
    fn add_dependents(&mut self, store: &Store) -> Result<()> {
        let mut quoted: HashSet<_> = self.frames.values().map(|frame| frame.id).collect();
        quoted.extend(self.statements.iter().map(|statement| statement.id));
        let mut projects: HashSet<_> = self
            .frames
            .values()
            .chain(self.cut.values())
            .map(|frame| frame.project.clone())
            .collect();
        projects.insert(GLOBAL.to_owned());
        for project in &projects {
            let statements = store.statements(scope(project))?.into_iter();
            let of_frames: Vec<_> = statements
                .filter(|row| quoted.contains(&row.about.frame))
                .collect();
            quoted.extend(of_frames.iter().map(|row| row.id));
        }
        for project in &projects {
            self.add_where(store, project, |frame| {
                frame.details.sources.iter().any(|id| quoted.contains(id))
            })?;
        }
        Ok(())
    }
}

/// Cuts a rule's sentences from a prompt, or the memory line that names it from a reply.
fn cut_out(frame: &mut Frame, statement: &Statement) {
    let words = quote::folded(&statement.text);
    let is_part = |text: &str| words.contains(&quote::folded(text));
    let parts: Vec<&str> = if frame.kind == Kind::Reply {
        let names_it = |(_, line): &(&str, MemoryLine)| match line {
            MemoryLine::Rule { quote, .. } => is_part(quote),
            MemoryLine::Note(note) => {
                statement.sort == Sort::Note && quote::folded(note).starts_with(&words)
            }
            MemoryLine::Outdated { .. } => false,
        };
        memory_lines::find(&frame.text)
            .filter(names_it)
            .map(|(whole, _)| whole)
            .collect()
    } else if frame.text.contains(&statement.text) {
        vec![&statement.text]
    } else {
        // The rule is an item of a list, with the heading in front of it.
        sentences::all(&frame.text)
            .filter(|sentence| sentence.len() > 3 && is_part(sentence))
            .collect()
    };
    let rest = parts
        .iter()
        .fold(frame.text.clone(), |rest, part| rest.replace(part, ""));
    frame.text = rest.trim().to_owned();
    frame
        .details
        .former_rules
        .retain(|former| frame.text.contains(former));
}
