//! The brief at the start of a session: standing rules, where the user left off, recent decisions.

use std::ops::ControlFlow;

use anyhow::Result;
use capture::block;

use super::{outline, standing};
use crate::context::Context;
use crate::context::Note;
use crate::frame::{Frame, GLOBAL, Kind};
use crate::language::{prompt, summary};
use crate::shown::Held;
use crate::store::{Project, Session, Store};

const SEARCH_HINT: &str = "To find more, run: hooks-codex search \"<words>\"\n";
const MORE_RULES: &str = "There are more; run: hooks-codex rules\n";
const LINE_BYTES: usize = 280;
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
        left_off(store, project, place.branch.as_deref(), held, &mut work)?;
    }
    let mut rules = Context::part((room - work.used()).saturating_sub(MORE_RULES.len()));
    let complete = write_rules(store, project, held, &mut rules)?;
    brief.append(rules);
    if !complete {
        brief.say(MORE_RULES);
    }
    brief.append(work);
    if let Some(project) = project {
        let mut decisions =
            Context::part(brief.room().saturating_sub(SEARCH_HINT.len()) / if elsewhere.is_empty() { 1 } else { 2 });
        write_decisions(store, project, held, brief, &mut decisions)?;
        brief.append(decisions);
    }
    let mut others = Context::part(brief.room().saturating_sub(SEARCH_HINT.len()));
    others.heading("From the user's other memory:");
    let mut said = brief.text();
    for frame in elsewhere.iter().filter(|frame| !held.was_shown(frame.id)) {
        let opening = block::quote(capture::text::head(&frame.text, 80), usize::MAX);
        if !said.contains(&opening) && others.add(Note::of(frame, "note"), frame.at, &frame.text, LINE_BYTES) {
            said += &opening;
        }
    }
    brief.append(others);
    brief.say(SEARCH_HINT);
    Ok(())
}

/// False if some did not fit. A rule is never shortened to fit: half of one can mean the opposite.
fn write_rules(store: &Store, project: Option<&Project>, held: &Held, part: &mut Context) -> Result<bool> {
    part.heading("Standing rules, in the user's own words:");
    let mut complete = true;
    for standing::Rule { rule, frame } in standing::rules(store, project, part.room())? {
        if held.was_shown(rule.id) || (held.is_own(&frame.session) && !held.lost_context) {
            continue;
        }
        let note =
            Note { id: rule.id, ..Note::of(&frame, if frame.project == GLOBAL { "global rule" } else { "rule" }) };
        let length = block::quote(&rule.text, usize::MAX).len();
        complete &= part.room() >= length + 72 && part.add(note, rule.at, &rule.text, usize::MAX);
    }
    Ok(complete)
}

fn left_off(store: &Store, project: &Project, branch: Option<&str>, held: &Held, part: &mut Context) -> Result<()> {
    if let Some(own) = held.own.as_ref().filter(|_| held.lost_context) {
        part.heading("This session, before its context was compacted:");
        return write_session(store, project, own, held, part);
    }
    let mut sessions = store.sessions_on(project, branch)?;
    // A session that began outside any branch, or before `git init`, is on no other branch.
    if sessions.is_empty() && branch.is_some() {
        sessions = store.sessions_on(project, None)?;
    }
    let newer: Vec<_> = sessions.iter().take_while(|session| !held.is_own(&session.id)).collect();
    let Some(latest) = newer.first() else { return Ok(()) };
    part.heading("Where the last session on this branch left off:");
    write_session(store, project, latest, held, part)?;
    // A quick question in between does not hide the work before it.
    let worked = newer.iter().find(|session| session.progress.has_work() || session.progress.unfinished.is_some());
    if let Some(earlier) = worked.filter(|session| session.key != latest.key) {
        part.heading("The work before that:");
        write_session(store, project, earlier, held, part)?;
    }
    Ok(())
}

fn write_session(store: &Store, project: &Project, session: &Session, held: &Held, part: &mut Context) -> Result<()> {
    let progress = &session.progress;
    let frame = |place| anyhow::Ok(store.frame_at(project, session, place)?.filter(|frame| !held.was_shown(frame.id)));
    let restoring = held.is_own(&session.id);
    let mut lines: Vec<(&str, Frame, String)> = Vec::new();
    let (first, latest) = progress.goals.unzip();
    for (label, place) in [("goal", first), ("latest request", latest.filter(|_| latest != first))] {
        lines.extend(frame(place)?.map(|goal| (label, goal.clone(), prompt::goal(&goal.text))));
    }
    for place in progress.constraints.iter().filter(|_| restoring) {
        let Some(asked) = frame(Some(*place))? else { continue };
        let in_goal = |sentence: &&str| {
            lines.iter().any(|(_, _, text)| capture::text::head(text, LINE_BYTES / 2).contains(sentence))
        };
        let limits =
            prompt::constraints(&asked.text).filter(|sentence| !in_goal(sentence)).collect::<Vec<_>>().join(" ");
        lines.extend((!limits.is_empty()).then_some(("constraint", asked, limits)));
    }
    match (frame(progress.unfinished)?, frame(progress.outcome)?) {
        (Some(stop), _) if stop.kind == Kind::Interruption => lines.push(("unfinished", stop.clone(), stop.text)),
        (Some(asked), _) if !restoring => {
            lines.push(("unfinished", asked, "The turn ended without a reply.".to_owned()))
        }
        (_, Some(reply)) => lines.push(("outcome", reply.clone(), summary::summarise(&reply.text, LINE_BYTES))),
        _ => {}
    }
    let (edit, files) = outline::changed_files(store, project, session)?;
    lines.extend(edit.filter(|edit| !held.was_shown(edit.id)).map(|edit| ("files changed", edit, files.join(", "))));
    lines.extend(
        frame(progress.failing.last().map(|failing| failing.last))?
            .map(|failure| ("still fails", failure.clone(), failure.summary())),
    );

    // What the short lines leave of their share goes to the long ones.
    let mut sizes: Vec<_> = lines.iter().map(|(_, _, text)| text.len()).collect();
    sizes.sort_unstable();
    let mut room = part.room().saturating_sub(60 + 36 * lines.len());
    let mut share = LINE_BYTES + LINE_BYTES / 2;
    for (index, size) in sizes.iter().enumerate() {
        let fair = room / (sizes.len() - index);
        if *size > fair {
            share = share.min(fair);
            break;
        }
        room -= size;
    }
    for (label, frame, text) in lines {
        part.add(Note::of(&frame, label), frame.at, &text, share.max(60));
    }
    Ok(())
}

fn write_decisions(store: &Store, project: &Project, held: &Held, brief: &Context, part: &mut Context) -> Result<()> {
    part.heading("Recent decisions:");
    let (mut said, mut read) = (vec![brief.text()], 0);
    store.each_highlight(project, false, |decision| {
        read += 1;
        let repeated = said.iter().any(|text| text.contains(&block::quote(&decision.text, usize::MAX)));
        if let Some(frame) = (!repeated)
            .then(|| store.frame(project, decision.frame))
            .transpose()?
            .flatten()
            .filter(|frame| !held.has(frame))
        {
            part.add(Note::of(&frame, &frame.label()), decision.at, &decision.text, LINE_BYTES);
            said.push(block::quote(&decision.text, usize::MAX));
        }
        Ok(if said.len() > DECISION_LIMIT || read == DECISIONS_READ {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })
}
