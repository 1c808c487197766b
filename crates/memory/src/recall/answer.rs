//! Answers a hook's request.

use std::time::{Duration, Instant};

use anyhow::Result;
use base::home::Home;
use base::settings::Settings;
use base::time;
use capture::inbox::{self, Record};
use capture::reminder::Reminder;
use capture::request::{Question, Request};

use super::asker::Asker;
use super::context::Context;
use super::{brief, known_error, notice, prompt, rules};
use crate::frame::Frame;
use crate::ingest;
use crate::language::wording;
use crate::shown::{self, Injection};
use crate::store::{Store, error};

/// An upgrade happens once, and the user waits to hear that a rule was saved. Both are worth more
/// than the usual wait for ingest, and both must leave the hook time to answer.
const LONG_WAIT: Duration = Duration::from_millis(1_400);

#[derive(Default)]
pub struct Recalled {
    /// One for each question.
    pub contexts: Vec<Context>,
    /// For the user.
    pub notice: String,
    /// Closing it takes a while, so it stays open until the answer has gone out.
    _store: Option<Store>,
}

impl Recalled {
    pub fn text(&self) -> String {
        let texts: Vec<_> = self
            .contexts
            .iter()
            .map(Context::text)
            .filter(|text| !text.is_empty())
            .collect();
        texts.join("\n")
    }
}

/// A request without a session is a preview. `elsewhere` gives what a second memory has for the brief.
pub fn answer(
    home: &Home,
    settings: &Settings,
    request: &Request,
    mut elsewhere: impl FnMut() -> Vec<Frame>,
) -> Result<Recalled> {
    let store = open(home, settings, request)?;
    let mut asker = Asker::new(home, &store, settings, request)?;
    let mut recalled = Recalled::default();
    for question in &request.questions {
        let mut injection = Injection {
            carried: asker.carry_over(),
            ..Injection::default()
        };
        let context = match question {
            Question::Brief(_) => brief::compose(&asker, elsewhere(), &mut injection)?,
            Question::Rules => brief::for_subagent(&asker, &mut injection)?,
            Question::Prompt(text) => {
                let mut context = Context::new(settings.prompt_bytes);
                if asker.has_rules_to_catch_up_on()? {
                    rules::catch_up(&asker, text, &mut context, &mut injection)?;
                    recalled.notice = notice::compose(&asker, &mut injection)?;
                }
                prompt::recall(&asker, text, &mut context)?;
                remind_of_rules(home, request, text);
                context
            }
            Question::Error(signature) => known_error::recall(&asker, *signature)?,
            Question::Changes => {
                recalled.notice = notice::compose(&asker, &mut injection)?;
                Context::new(0)
            }
        };
        asker.take_note(&context, &injection);
        // Memory on a disk that takes no writes is still worth recalling.
        if let Err(error) = record(home, request, question, &context, injection)
            && matches!(question, Question::Brief(_))
            && request.is_captured
        {
            recalled.notice = format!("Memory is not saving this session: {error:#}");
        }
        recalled.contexts.push(context);
    }
    drop(asker);
    Ok(Recalled {
        _store: Some(store),
        ..recalled
    })
}

/// Has the Stop hook ask what became of a rule that the prompt seems to state.
fn remind_of_rules(home: &Home, request: &Request, prompt: &str) {
    if let Some(session) = request
        .session
        .as_ref()
        .filter(|_| request.is_captured && !wording::rules(prompt).is_empty())
    {
        Reminder::Changes.leave(home, session, "");
    }
}

fn record(
    home: &Home,
    request: &Request,
    question: &Question,
    context: &Context,
    injection: Injection,
) -> Result<()> {
    let Some(session) = request.session.clone() else {
        return Ok(());
    };
    let event = match question {
        Question::Brief(_) => "SessionStart",
        Question::Rules => "SubagentStart",
        Question::Prompt(_) => "UserPromptSubmit",
        Question::Error(_) => "PostToolUse",
        Question::Changes => "Stop",
    };
    let mut notes: Vec<_> = context.told().cloned().collect();
    // The words that matched are the prompt's words too.
    if !request.is_captured {
        notes.iter_mut().for_each(|told| told.terms.clear());
    }
    let reason = if notes.is_empty() {
        context.reason.to_owned()
    } else {
        String::new()
    };
    let injection = Injection {
        at: time::now(),
        event: event.to_owned(),
        session,
        bytes: context.text().len(),
        notes,
        misses: context.misses.clone(),
        reason,
        ..injection
    };
    shown::record(home, &request.project.id, injection)
}

/// The store, once ingest has taken this project's pending work, as far as the question waits for that.
fn open(home: &Home, settings: &Settings, request: &Request) -> Result<Store> {
    let short_wait = Duration::from_millis(request.wait_ms);
    let read = || Store::read_with(home, settings, short_wait);
    let is_brief =
        matches!(request.questions.first(), Some(Question::Brief(_))) && request.wait_ms > 0;
    let wants_changes = matches!(request.questions.first(), Some(Question::Changes));
    let mut wait = if wants_changes {
        short_wait.max(LONG_WAIT)
    } else {
        short_wait
    };
    // Listed before the snapshot is taken, so that nothing is stored unseen between the two.
    let mut pending = if is_brief || wants_changes {
        inbox::pending(home)?
    } else {
        Vec::new()
    };
    let store = match read() {
        Ok(store) => Some(store),
        Err(problem) if error::awaits_upgrade(&problem) => {
            inbox::append(home, &Record::look_at(&request.project, None))?;
            pending = inbox::pending(home)?;
            wait = if is_brief { wait.max(LONG_WAIT) } else { wait };
            None
        }
        Err(problem) => return Err(problem),
    };
    if let Some(store) = store.as_ref().filter(|_| is_brief)
        && ingest::queue_unseen(home, store, settings, &request.project, &request.reverts)
            .unwrap_or(false)
    {
        pending = inbox::pending(home)?;
    }
    let is_awake = !pending.is_empty() && inbox::wake_ingest(home).is_ok();
    let Some(last) = pending
        .iter()
        .rfind(|path| is_awake && inbox::belongs_to(path, &request.project))
    else {
        return store.map_or_else(read, Ok);
    };
    // An open snapshot would hold up the writer's checkpoint.
    drop(store);
    let deadline = Instant::now() + wait;
    while last.exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(250));
    }
    read()
}
