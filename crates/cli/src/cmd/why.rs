use anyhow::{Result, ensure};
use base::home::Home;
use base::text::count;
use base::time::DAY;
use capture::health;
use memory::frame::{Frame, Kind};
use memory::shown::{self, Injection, KEPT_DAYS, Told};
use memory::store::Named;
use memory::time;

use crate::here::Here;
use crate::out::{Out, Style};
use crate::told::{self, Texts};

/// A prompt is recorded by Codex within this many milliseconds of its hook.
const PROMPT_DISTANCE: i64 = 10_000;

/// Explain what a session was told, or why it was told nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex why\n  hooks-codex why --session 01a2d732-21b3 --json"
)]
pub struct Why {
    /// Explain all of this session, in order [default: only the latest injection in this project]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print a JSON array, newest first
    #[arg(long)]
    json: bool,
}

impl Why {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let mut injections = match &self.session {
            Some(id) => of_session(home, &here, id)?,
            None => latest(home, &here)?,
        };
        let mut texts = Texts::new(&here.store);
        for told in injections
            .iter_mut()
            .flat_map(|injection| &mut injection.notes)
        {
            // A pattern that was added since may hide some of the words that matched.
            let text = texts.of(told)?.map_or("", |(frame, _)| &frame.text);
            told.terms.retain(|term| text.contains(term));
        }
        if self.json {
            return out.json(&injections);
        }
        if self.session.is_some() {
            injections.reverse();
        } else {
            print_trouble(home, out, injections.first())?;
        }
        let mut prompts = Vec::new();
        if let Some(first) = injections.first() {
            prompts = here.store.resolve(&first.session)?;
            prompts.retain(|frame| frame.kind == Kind::Prompt);
        }
        for injection in &injections {
            explain(&mut texts, out, injection, &prompts)?;
            told::print_misses(&here.store, out, &injection.misses)?;
        }
        Ok(())
    }
}

/// The latest injection and, after a silence, also what was last told before it.
fn latest(home: &Home, here: &Here) -> Result<Vec<Injection>> {
    let mut history = shown::history(home, &here.project.id, base::time::now() - KEPT_DAYS * DAY)?;
    let mut injections = Vec::from_iter(history.pop());
    if injections
        .first()
        .is_some_and(|latest| latest.notes.is_empty())
    {
        injections.extend(
            history
                .into_iter()
                .rfind(|earlier| !earlier.notes.is_empty()),
        );
    }
    Ok(injections)
}

/// Newest first.
fn of_session(home: &Home, here: &Here, given: &str) -> Result<Vec<Injection>> {
    let id = here.store.whole_id(given, &[Named::Session], None)?;
    let sessions = here.store.sessions_named(&id)?;
    // A session of which nothing was captured may still have been told something.
    let mut projects = vec![here.project.id.clone()];
    for session in &sessions {
        projects.push(here.store.project_of(session.key)?.id);
    }
    projects.sort_unstable();
    projects.dedup();
    let records = projects
        .iter()
        .flat_map(|project| shown::all_of_session(home, project, &id));
    let mut injections: Vec<_> = records.collect();
    let is_known = !sessions.is_empty() || !injections.is_empty();
    ensure!(
        is_known,
        "no session has the id {given}; `hooks-codex log` lists them"
    );
    ensure!(
        !injections.is_empty(),
        "there is no record of what it was told: it ran elsewhere, without the hooks or over {KEPT_DAYS} days ago"
    );
    injections.sort_by_key(|injection| injection.at);
    injections.reverse();
    Ok(injections)
}

/// The hooks that have failed since the `latest` injection, or that none has run.
fn print_trouble(home: &Home, out: &mut Out, latest: Option<&Injection>) -> Result<()> {
    let since = latest.map_or(0, |latest| latest.at);
    for fault in health::faults(home).iter().filter(|fault| fault.at > since) {
        out.say(format_args!(
            "{}  a hook failed: {}",
            time::date_and_time(fault.at),
            fault.message
        ))?;
    }
    if latest.is_none() {
        out.say("No hook has asked for memory in this project lately. `hooks-codex verify` checks that they run.")?;
    }
    Ok(())
}

fn explain(
    texts: &mut Texts,
    out: &mut Out,
    injection: &Injection,
    prompts: &[Frame],
) -> Result<()> {
    let outcome = if injection.bytes == 0 {
        format!("nothing, because {}", injection.reason)
    } else {
        count(injection.bytes, "byte")
    };
    let title = format!(
        "{}  {} injected {outcome}",
        time::date_and_time(injection.at),
        injection.event
    );
    out.painted(&out.paint(Style::Bold, &title))?;
    if let Some(prompt) = prompt_of(injection, prompts) {
        out.quote(&format!("The prompt: {}", told::short(&prompt.text)))?;
    }
    for note in &injection.notes {
        if let Some((frame, text)) = texts.of(note)? {
            out.heading(frame, &reason(note))?;
            out.quote(text)?;
        }
    }
    Ok(())
}

/// Codex records a prompt just after its hook has run.
fn prompt_of<'a>(injection: &Injection, prompts: &'a [Frame]) -> Option<&'a Frame> {
    let distance = |prompt: &&Frame| (prompt.at - injection.at).abs();
    let near = prompts
        .iter()
        .filter(|prompt| prompt.session == injection.session && distance(prompt) < PROMPT_DISTANCE);
    near.min_by_key(distance)
        .filter(|_| injection.event == "UserPromptSubmit")
}

/// What found a line: its words, its meaning or both.
fn reason(note: &Told) -> String {
    let Some(score) = note.score else {
        return format!("as: {}", note.label);
    };
    let mut evidence = Vec::new();
    if !note.terms.is_empty() {
        evidence.push(format!(
            "matched {} (score {score:.2})",
            note.terms.join(", ")
        ));
    }
    if let Some(similarity) = note.similarity {
        evidence.push(format!("is near in meaning (similarity {similarity:.2})"));
    }
    if evidence.is_empty() {
        return "replies to a prompt that matched".to_owned();
    }
    evidence.join(" and ")
}
