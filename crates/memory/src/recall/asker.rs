//! The session that asks, and what it has in its context already.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;
use base::home::Home;
use base::settings::Settings;
use base::time;
use capture::request::{Question, Request};
use codex::rollout::{Header, Reader, tail};
use foldhash::HashSet;

use super::context::Context;
use crate::frame::{Frame, Id, Kind};
use crate::language::prompt;
use crate::semantic::Meaning;
use crate::shown::{self, Carried, Held, Injection};
use crate::store::{ProjectRow, Session, Store, codex_threads};

/// What was told before this many later lines is far back in a context, and may be told again.
const SHOWN_CARRIED: usize = 400;

pub struct Asker<'a> {
    pub home: &'a Home,
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub request: &'a Request,
    /// `None` while the project has no memory.
    pub project: Option<ProjectRow>,
    /// Its own session or, for a fork that has just begun, its parent's.
    pub own: Option<Session>,
    /// It has been compacted, and not yet been told what it was doing.
    pub lost_context: bool,
    pub compacted_at: Option<i64>,
    pub held: Held,
    /// The changes that the user has been told of.
    pub announced: HashSet<Id>,
    restored_at: Option<i64>,
    /// Its record has grown long since it was last summed up.
    is_record_long: bool,
    is_new_fork: bool,
    header: OnceCell<Option<Header>>,
    meaning: OnceCell<Option<Rc<Meaning>>>,
}

impl<'a> Asker<'a> {
    pub fn new(
        home: &'a Home,
        store: &'a Store,
        settings: &'a Settings,
        request: &'a Request,
    ) -> Result<Self> {
        let mut asker = Self {
            home,
            store,
            settings,
            request,
            project: store.project(&request.project.id)?,
            own: None,
            lost_context: false,
            compacted_at: None,
            held: Held::default(),
            announced: HashSet::default(),
            restored_at: None,
            is_record_long: false,
            is_new_fork: false,
            header: OnceCell::new(),
            meaning: OnceCell::new(),
        };
        if let Some(session) = &request.session {
            asker.recall_history(session)?;
        }
        Ok(asker)
    }

    fn recall_history(&mut self, session: &str) -> Result<()> {
        let source = self.source();
        let parent = if source == "fork" {
            self.header().and_then(|header| header.forked_from.clone())
        } else {
            None
        };
        let heir_of = parent.as_deref().unwrap_or(session);
        if let Some(project) = &self.project {
            self.own = self.store.session_in(project, heir_of)?;
        }
        let (history, is_long) = shown::of_session(self.home, &self.request.project.id, heir_of);
        self.is_record_long = is_long && parent.is_none();
        let carried = history
            .first()
            .and_then(|first| first.carried.clone())
            .unwrap_or_default();
        let compacted_at = self.own.as_ref().and_then(|own| own.work.compacted_at);
        let restored_at = history
            .iter()
            .rfind(|injection| injection.fresh)
            .map(|injection| injection.at)
            .or(carried.restored_at);
        self.restored_at = restored_at;
        self.lost_context = source == "compact" || compacted_at > restored_at;
        self.compacted_at = if source == "compact" {
            Some(time::now())
        } else {
            compacted_at.max(restored_at)
        };
        // A new thread has none of an earlier one's context, even under the same id.
        let is_new_thread = matches!(source, "startup" | "clear");
        let compacted_at = self.compacted_at;
        let is_in_context =
            |injection: &Injection| !is_new_thread && Some(injection.at) >= compacted_at;
        self.announced = carried.announced;
        if history.first().is_some_and(is_in_context) {
            self.held = carried.held;
        }
        for injection in &history {
            self.announced.extend(&injection.announced);
            if is_in_context(injection) {
                self.held.add(injection, injection.notes.iter());
            }
        }
        self.is_new_fork = parent.is_some();
        self.held.parents.extend(parent);
        Ok(())
    }

    /// Adds what it has just been told.
    pub fn take_note(&mut self, context: &Context, injection: &Injection) {
        self.held.add(injection, context.told());
        self.lost_context &= !injection.fresh;
    }

    /// The sum of its record so far, if the next line should have one.
    pub fn carry_over(&mut self) -> Option<Carried> {
        if !std::mem::take(&mut self.is_record_long) {
            return None;
        }
        let mut held = self.held.clone();
        held.shown
            .drain(..held.shown.len().saturating_sub(SHOWN_CARRIED));
        Some(Carried {
            held,
            announced: self.announced.clone(),
            restored_at: self.restored_at,
        })
    }

    /// What a fork must keep of its parent's record.
    pub fn inheritance(&self) -> Option<(Vec<String>, Vec<Id>)> {
        let told = self.held.shown.iter().chain(&self.held.rules).copied();
        self.is_new_fork
            .then(|| (self.held.parents.clone(), told.collect()))
    }

    /// How the session starts, if it is asking for its brief.
    fn source(&self) -> &'a str {
        match self.request.questions.first() {
            Some(Question::Brief(source)) => source,
            _ => "",
        }
    }

    pub fn header(&self) -> Option<&Header> {
        let read = || {
            let rollout = self
                .request
                .transcript
                .as_deref()
                .filter(|path| path.is_file())?;
            Some(Reader::open(rollout).ok()??.header().clone())
        };
        self.header.get_or_init(read).as_ref()
    }

    pub fn is_scripted(&self) -> bool {
        let Some((header, rollout)) = self.header().zip(self.request.transcript.as_deref()) else {
            return false;
        };
        let is_new_thread = matches!(self.source(), "startup" | "clear");
        tail::is_scripted(rollout, header, is_new_thread)
    }

    pub fn has_rules_to_catch_up_on(&self) -> Result<bool> {
        let Some(told) = self.held.rules_told else {
            return Ok(false);
        };
        Ok(told.cut_at.is_some() || told.changes != self.store.upkeep()?.statements)
    }

    /// A request has one prompt, so it is encoded once. The model gets only part of the time that
    /// the hook has, so that the words can still answer.
    pub fn meaning_of(&self, prompt: &str) -> Option<Rc<Meaning>> {
        let start = || {
            Meaning::of(
                self.home,
                &prompt::subject(prompt),
                self.settings.deadline() / 2,
            )
        };
        self.meaning.get_or_init(|| start().map(Rc::new)).clone()
    }

    pub fn was_shown(&self, id: Id) -> bool {
        self.held.rules.contains(&id) || self.held.shown.contains(&id)
    }

    pub fn knows_retired(&self, rule: Id) -> bool {
        self.held.retired.contains(&rule)
    }

    pub fn is_own(&self, session: &str) -> bool {
        let mut own = self.request.session.iter().chain(&self.held.parents);
        own.any(|own| own == session)
    }

    /// Whether it said something itself, and has not lost that in a compaction.
    pub fn witnessed(&self, session: &str, at: i64) -> bool {
        self.is_own(session) && Some(at) > self.compacted_at
    }

    /// A compaction keeps the user's prompts and drops the rest.
    pub fn has(&self, frame: &Frame) -> bool {
        let is_own_prompt = frame.kind == Kind::Prompt && self.is_own(&frame.session);
        self.was_shown(frame.id) || is_own_prompt || self.witnessed(&frame.session, frame.at)
    }

    /// Whether the user has deleted this session in Codex.
    pub fn was_deleted(&self, session: &str) -> Result<bool> {
        Ok(self
            .store
            .sessions_named(session)?
            .iter()
            .any(codex_threads::was_deleted))
    }
}
