//! The session that asks, and what it has in its context already.

use std::cell::OnceCell;

use anyhow::Result;
use base::home::Home;
use base::settings::Settings;
use base::time;
use capture::request::{Question, Request};
use codex::rollout::{Header, Reader, tail};
use foldhash::HashSet;

use super::context::Context;
use crate::frame::{Frame, Id, Kind};
use crate::semantic::Meaning;
use crate::shown::{self, Injection, RulesTold};
use crate::store::{ProjectRow, Session, Store, codex_threads};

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
    /// Its context holds the instruction for memory lines.
    pub is_instructed: bool,
    pub rules_told: Option<RulesTold>,
    /// The rules that it was told to follow, and those that it was told are retired.
    pub rules: HashSet<Id>,
    retired: HashSet<Id>,
    /// The changes that the user has been told of.
    pub announced: HashSet<Id>,
    /// Itself, and the sessions whose context it was forked from.
    sessions: Vec<String>,
    shown: HashSet<Id>,
    is_new_fork: bool,
    header: OnceCell<Option<Header>>,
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
            is_instructed: false,
            rules_told: None,
            rules: HashSet::default(),
            retired: HashSet::default(),
            announced: HashSet::default(),
            sessions: Vec::from_iter(request.session.clone()),
            shown: HashSet::default(),
            is_new_fork: false,
            header: OnceCell::new(),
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
        let history = shown::of_session(self.home, &self.request.project.id, heir_of);
        let compacted_at = self.own.as_ref().and_then(|own| own.work.compacted_at);
        let restored_at = history
            .iter()
            .rfind(|injection| injection.fresh)
            .map(|injection| injection.at);
        self.lost_context = source == "compact" || compacted_at > restored_at;
        self.compacted_at = if source == "compact" {
            Some(time::now())
        } else {
            compacted_at.max(restored_at)
        };
        // A new thread has none of an earlier one's context, even under the same id.
        let is_new_thread = matches!(source, "startup" | "clear");
        for injection in &history {
            self.announced.extend(&injection.announced);
            if !is_new_thread && Some(injection.at) >= self.compacted_at {
                self.remember(injection, injection.notes.iter());
            }
        }
        self.is_new_fork = parent.is_some();
        self.sessions.extend(parent);
        Ok(())
    }

    /// Adds what it has just been told.
    pub fn take_note(&mut self, context: &Context, injection: &Injection) {
        self.remember(injection, context.told());
        self.lost_context &= !injection.fresh;
    }

    fn remember<'t>(&mut self, injection: &Injection, told: impl Iterator<Item = &'t shown::Told>) {
        for told in told {
            self.shown.insert(told.id);
            if told.label.starts_with("retired") {
                self.rules.remove(&told.id);
                self.shown.remove(&told.id);
                self.retired.insert(told.id);
            } else if told.label.starts_with("rule") || told.label.starts_with("global rule") {
                self.rules.insert(told.id);
            } else {
                self.shown.insert(told.frame);
            }
        }
        if let Some((sessions, shown)) = &injection.inherited {
            self.sessions.extend(sessions.iter().cloned());
            self.shown.extend(shown);
        }
        self.rules_told = injection.rules.or(self.rules_told);
        self.is_instructed |= injection.instructed;
    }

    /// What a fork must keep of its parent's record.
    pub fn inheritance(&self) -> Option<(Vec<String>, Vec<Id>)> {
        self.is_new_fork
            .then(|| (self.sessions.clone(), self.shown.iter().copied().collect()))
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
        let Some(told) = self.rules_told else {
            return Ok(false);
        };
        Ok(told.cut_at.is_some() || told.changes != self.store.upkeep()?.statements)
    }

    /// The model gets part of the time that the hook has, so that the words can still answer.
    pub fn meaning_of(&self, prompt: &str) -> Option<Meaning> {
        Meaning::of(self.home, prompt, self.settings.deadline() / 2)
    }

    pub fn was_shown(&self, id: Id) -> bool {
        self.shown.contains(&id)
    }

    pub fn knows_retired(&self, rule: Id) -> bool {
        self.retired.contains(&rule)
    }

    pub fn is_own(&self, session: &str) -> bool {
        self.sessions.iter().any(|own| own == session)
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
