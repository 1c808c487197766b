//! Removes memory from every byte that we hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use capture::home::{Entry, Home};
use capture::{files, inbox};

use super::{COMMAND_WAIT, Writer, filters, observers};
use crate::analysis;
use crate::frame::{Frame, Id, Kind};
use crate::language::topic::Topic;
use crate::shown;
use crate::store::key::FrameKey;
use crate::store::{Highlight, Store};
use crate::tombstones::{Tombstone, scope};

pub enum Target {
    /// Frames or rules.
    Ids(Vec<Id>),
    Session(String),
    Project(String),
    /// Text in any letter case, within these projects.
    Matching(String, Vec<String>),
}

/// What a forget will remove.
#[derive(Default)]
pub struct Plan {
    pub frames: BTreeMap<FrameKey, Frame>,
    /// Rules that are cut out of a longer prompt.
    pub rules: Vec<Highlight>,
    /// Frames that wait for a broken extension.
    pub held: Vec<Frame>,
    /// Damaged files, which cannot be scrubbed and are deleted whole.
    pub set_aside: Vec<PathBuf>,
    scope: Option<Id>,
}

impl Plan {
    pub fn new(home: &Home, store: &Store, target: &Target) -> Result<Self> {
        let mut plan = Self {
            set_aside: files::ours(&home.path(Entry::SetAside))?,
            ..Self::default()
        };
        match target {
            Target::Ids(ids) => ids.iter().try_for_each(|id| plan.add_id(store, *id))?,
            Target::Session(id) => {
                let sessions = store.sessions_named(id)?;
                ensure!(
                    !sessions.is_empty(),
                    "no session has the id {id}; `hooks-codex log` lists them"
                );
                let spans_projects = sessions.len() > 1;
                for session in sessions {
                    plan.frames.extend(
                        store.frames(&store.project_of(session.key)?, session.key.frames())?,
                    );
                }
                let is_thread = plan
                    .frames
                    .values()
                    .all(|frame| !matches!(frame.kind, Kind::Rule | Kind::Note));
                ensure!(
                    is_thread || !spans_projects,
                    "{id} holds what was saved in several projects; forget its frames by id, or use --matching"
                );
                plan.scope = Some(scope(id));
            }
            Target::Project(id) => {
                plan.add_where(store, id, |_| true)?;
                plan.scope = Some(scope(id));
            }
            Target::Matching(text, projects) => {
                let text = text.to_lowercase();
                ensure!(!text.trim().is_empty(), "the text to match is empty");
                projects.iter().try_for_each(|id| {
                    plan.add_where(store, id, |frame| frame.text.to_lowercase().contains(&text))
                })?;
            }
        }
        if !matches!(target, Target::Project(_)) {
            plan.add_fixes(store)?;
        }
        let targeted = |frame: &Frame| match target {
            Target::Ids(_) => false,
            Target::Session(id) => frame.session == *id,
            Target::Project(id) => frame.project == *id,
            Target::Matching(text, _) => frame.text.to_lowercase().contains(&text.to_lowercase()),
        };
        plan.held = filters::held(home)?
            .into_iter()
            .map(|(_, frame, _)| frame)
            .filter(targeted)
            .collect();
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
            && self.rules.is_empty()
            && self.held.is_empty()
            && self.set_aside.is_empty()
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
        store.each_frame(&project, FrameKey::all_of(project.number), |stored| {
            self.frames.extend(wanted(&stored.1).then_some(stored));
            Ok(())
        })
    }

    /// A rule takes its earlier statements along, or one of them would take its place.
    fn add_id(&mut self, store: &Store, id: Id) -> Result<()> {
        let Some(rule) = store.rule(id)? else {
            let Some(stored) = store.find(id)? else {
                bail!("no frame or rule has the id {id}")
            };
            self.frames.extend([stored]);
            return Ok(());
        };
        let topic: Topic = serde_json::from_str(&rule.topic)?;
        store.each_highlight(&store.project_of(rule.frame.session())?, true, |other| {
            if !other.text.is_empty() && topic.restates(&serde_json::from_str(&other.topic)?) {
                match store.find(other.id)? {
                    Some(whole) => self.frames.extend([whole]),
                    None => self.rules.push(other),
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn add_fixes(&mut self, store: &Store) -> Result<()> {
        let activity = || {
            self.frames
                .iter()
                .filter(|(_, frame)| !frame.kind.is_speech())
        };
        let ids: BTreeSet<_> = activity().map(|(_, frame)| frame.id).collect();
        let quotes = |frame: &Frame| frame.details.sources.iter().any(|id| ids.contains(id));
        for project in activity()
            .map(|(_, frame)| frame.project.clone())
            .collect::<BTreeSet<_>>()
        {
            self.add_where(store, &project, quotes)?;
        }
        Ok(())
    }
}

impl Writer {
    /// The plan was made from an earlier snapshot, so only its ids are trusted.
    pub fn forget(&mut self, plan: &Plan) -> Result<()> {
        let mut tombstone = Tombstone {
            at: capture::now(),
            scope: plan.scope,
            ..Tombstone::default()
        };
        tombstone.ids = plan
            .frames
            .values()
            .chain(&plan.held)
            .map(|frame| frame.id)
            .chain(plan.rules.iter().map(|rule| rule.id))
            .collect();
        let said = plan.frames.values().filter(|frame| {
            plan.scope.is_none() && matches!(frame.kind, Kind::Prompt | Kind::Reply)
        });
        let copies = said.flat_map(|frame| {
            [
                Frame::copy_id(&frame.session, &frame.text),
                Frame::copy_id(&frame.session, &frame.summary()),
            ]
        });
        tombstone.ids.extend(copies.collect::<BTreeSet<_>>());
        let mut projects: BTreeSet<_> = plan
            .frames
            .values()
            .map(|frame| frame.project.clone())
            .collect();
        for rule in &plan.rules {
            projects.insert(self.store.project_of(rule.frame.session())?.id);
        }
        tombstone.projects = projects.iter().map(|project| scope(project)).collect();
        self.bury(&[tombstone])?;
        plan.set_aside
            .iter()
            .try_for_each(|path| files::remove(path))
    }

    /// Records tombstones, removes what they cover and leaves no trace of it in our files.
    pub fn bury(&mut self, tombstones: &[Tombstone]) -> Result<()> {
        if tombstones.is_empty() {
            return Ok(());
        }
        self.commit()?;
        tombstones
            .iter()
            .try_for_each(|tombstone| self.tombstones.record(&self.home, tombstone))?;
        for (path, mut frame, _) in filters::held(&self.home)? {
            if !self.tombstones.admit(&mut frame) {
                files::remove(&path)?;
            }
        }
        let (mut gone, mut trimmed) = (Vec::new(), Vec::new());
        let touched = |id: &str| {
            tombstones
                .iter()
                .any(|tombstone| tombstone.projects.contains(&scope(id)))
        };
        for project in self
            .store
            .projects()?
            .into_iter()
            .filter(|project| touched(&project.id))
        {
            self.store.each_frame(
                &project,
                FrameKey::all_of(project.number),
                |(key, frame)| {
                    let mut kept = frame.clone();
                    let admitted = self.tombstones.admit(&mut kept);
                    if !admitted || kept.text != frame.text {
                        trimmed.extend((admitted && !kept.text.is_empty()).then_some(kept));
                        gone.push((key, frame));
                    }
                    Ok(())
                },
            )?;
        }
        if gone.is_empty() {
            return Ok(());
        }
        self.store.db.execute_batch("PRAGMA secure_delete = ON")?;
        self.remove(&gone)?;
        trimmed
            .iter()
            .try_for_each(|frame| self.insert(frame).map(drop))?;
        self.commit()?;
        let rules = gone
            .iter()
            .flat_map(|(_, frame)| analysis::rules(frame))
            .map(|(id, _)| id);
        shown::scrub(
            &self.home,
            &gone
                .iter()
                .map(|(_, frame)| frame.id)
                .chain(rules)
                .collect(),
        )?;
        inbox::remove_drafts(&self.home, 1_000)?;
        observers::drop_queued(
            &self.home,
            &gone
                .iter()
                .map(|(_, frame)| frame.session.as_str())
                .collect(),
        )?;
        [Entry::Log, Entry::Page]
            .iter()
            .try_for_each(|entry| files::remove(&self.home.path(*entry)))?;
        // Moving rows between pages leaves copies that only a rebuild clears.
        self.store.db.execute_batch("VACUUM")?;
        let emptied = self.store.checkpoint(COMMAND_WAIT)?.then_some(());
        emptied
            .context("it is forgotten, but a program that reads the store keeps old pages in the WAL until it closes")
    }
}
