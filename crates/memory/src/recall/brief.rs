//! The brief at the start of a session: standing rules, where the user left off, recent decisions.

use std::ops::ControlFlow;

use anyhow::Result;
use capture::block;

use super::{left_off, standing};
use crate::context::{Context, Note};
use crate::frame::{Frame, GLOBAL};
use crate::shown::Held;
use crate::store::{Project, Store};

const SEARCH_HINT: &str = "To find more, run: hooks-codex search \"<words>\"\n";
const MORE_RULES: &str = "There are more; run: hooks-codex rules\n";
pub const LINE_BYTES: usize = 280;
const DECISION_LIMIT: usize = 5;
/// How far back to look for decisions that the session does not hold.
const DECISIONS_READ: usize = 12;

pub fn write(
    store: &Store,
    project: Option<&Project>,
    place: &capture::project::Project,
    held: &Held,
    elsewhere: &[Frame],
    brief: &mut Context,
) -> Result<()> {
    let room = brief.room().saturating_sub(SEARCH_HINT.len());
    // Rules come first but are written after the work, so that many rules cannot crowd it out.
    let mut work = Context::part(room * 3 / 5);
    if let Some(project) = project {
        left_off::write(store, project, place.branch.as_deref(), held, &mut work)?;
    }
    let mut rules = Context::part((room - work.used()).saturating_sub(MORE_RULES.len()));
    let complete = write_rules(store, project, held, &mut rules)?;
    brief.append(rules);
    if !complete {
        brief.say(MORE_RULES);
    }
    brief.append(work);
    if let Some(project) = project {
        let mut decisions = Context::part(
            brief.room().saturating_sub(SEARCH_HINT.len())
                / if elsewhere.is_empty() { 1 } else { 2 },
        );
        write_decisions(store, project, held, brief, &mut decisions)?;
        brief.append(decisions);
    }
    let mut others = Context::part(brief.room().saturating_sub(SEARCH_HINT.len()));
    others.heading("From the user's other memory:");
    let opening = |text: &str| block::quote(capture::text::head(text, 80), usize::MAX);
    let mut said = brief.text();
    // A resumed session was told the rules before.
    if !elsewhere.is_empty() {
        said.extend(
            standing::rules(store, project, room)?
                .iter()
                .map(|standing| opening(&standing.rule.text)),
        );
    }
    for frame in elsewhere {
        let is_new = !said.contains(&opening(&frame.text));
        if is_new
            && (held.was_shown(frame.id)
                || others.add(Note::of(frame, "note"), frame.at, &frame.text, LINE_BYTES))
        {
            said += &opening(&frame.text);
        }
    }
    brief.append(others);
    brief.say(SEARCH_HINT);
    Ok(())
}

/// False if some did not fit. A rule is never shortened to fit: half of one can mean the opposite.
fn write_rules(
    store: &Store,
    project: Option<&Project>,
    held: &Held,
    part: &mut Context,
) -> Result<bool> {
    part.heading("Standing rules, in the user's own words:");
    let mut complete = true;
    for standing::Rule { rule, frame } in standing::rules(store, project, part.room())? {
        if held.was_shown(rule.id) || (held.is_own(&frame.session) && !held.lost_context) {
            continue;
        }
        let note = Note {
            id: rule.id,
            ..Note::of(
                &frame,
                if frame.project == GLOBAL {
                    "global rule"
                } else {
                    "rule"
                },
            )
        };
        let length = block::quote(&rule.text, usize::MAX).len();
        complete &= part.room() >= length + 72 && part.add(note, rule.at, &rule.text, usize::MAX);
    }
    Ok(complete)
}

fn write_decisions(
    store: &Store,
    project: &Project,
    held: &Held,
    brief: &Context,
    part: &mut Context,
) -> Result<()> {
    part.heading("Recent decisions:");
    let (mut said, mut read) = (vec![brief.text()], 0);
    store.each_highlight(project, false, |decision| {
        read += 1;
        let repeated = said
            .iter()
            .any(|text| text.contains(&block::quote(&decision.text, usize::MAX)));
        if let Some(frame) = (!repeated)
            .then(|| store.frame(project, decision.frame))
            .transpose()?
            .flatten()
            .filter(|frame| !held.has(frame))
        {
            part.add(
                Note::of(&frame, &frame.label()),
                decision.at,
                &decision.text,
                LINE_BYTES,
            );
            said.push(block::quote(&decision.text, usize::MAX));
        }
        Ok(if said.len() > DECISION_LIMIT || read == DECISIONS_READ {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })
}
