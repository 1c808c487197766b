//! The brief's account of where the work stands: its goal, outcome, files and failure.

use anyhow::Result;

use super::brief::LINE_BYTES;
use super::outline;
use crate::context::{Context, Note};
use crate::frame::{Frame, Kind};
use crate::language::{prompt, summary};
use crate::shown::Held;
use crate::store::{Project, Session, Store};

pub fn write(
    store: &Store,
    project: &Project,
    branch: Option<&str>,
    held: &Held,
    part: &mut Context,
) -> Result<()> {
    if let Some(own) = held.own.as_ref().filter(|_| held.lost_context) {
        let mut sessions = if own.progress.continues_another() {
            latest_on(store, project, branch)?
        } else {
            Vec::new()
        };
        sessions.retain(|session| session.key != own.key && session.ended <= own.started);
        sessions.insert(0, own.clone());
        part.heading("This session, before its context was compacted:");
        return work(&sessions).next().map_or(Ok(()), |own| {
            write_work(store, project, own, &[], held, part)
        });
    }
    let mut sessions = latest_on(store, project, branch)?;
    sessions.truncate(
        sessions
            .iter()
            .take_while(|session| !held.is_own(&session.id))
            .count(),
    );
    let mut work = work(&sessions);
    let Some(latest) = work.next() else {
        return Ok(());
    };
    part.heading("Where the last session on this branch left off:");
    write_work(store, project, latest, &[], held, part)?;
    // A quick question in between does not hide the work before it.
    let counts = |work: &[Session]| {
        work.iter().any(|session| session.progress.has_work())
            || work[0].progress.unfinished.is_some()
    };
    let began = &latest[latest.len() - 1..];
    let began_real_work = !began[0].progress.goals.is_empty() && counts(began);
    if let Some(earlier) = work.find(|work| counts(work)).filter(|_| !began_real_work) {
        part.heading("The work before that:");
        let later: Vec<_> = sessions
            .iter()
            .take_while(|session| session.key != earlier[0].key)
            .collect();
        write_work(store, project, earlier, &later, held, part)?;
    }
    Ok(())
}

fn latest_on(store: &Store, project: &Project, branch: Option<&str>) -> Result<Vec<Session>> {
    let sessions = store.sessions_on(project, branch)?;
    // A session that began outside any branch, or before `git init`, is on no other branch.
    if sessions.is_empty() && branch.is_some() {
        store.sessions_on(project, None)
    } else {
        Ok(sessions)
    }
}

/// A session that was only told to go on continues the one before it. Newest first.
fn work(sessions: &[Session]) -> impl Iterator<Item = &[Session]> {
    sessions.split_inclusive(|session| !session.progress.continues_another())
}

/// `later` sessions may have seen a failing command pass.
fn write_work(
    store: &Store,
    project: &Project,
    work: &[Session],
    later: &[&Session],
    held: &Held,
    part: &mut Context,
) -> Result<()> {
    let (session, began) = (&work[0], &work[work.len() - 1]);
    let progress = &session.progress;
    let frame_of = |session, place| {
        anyhow::Ok(
            store
                .frame_at(project, session, place)?
                .filter(|frame| !held.was_shown(frame.id)),
        )
    };
    let frame = |place| frame_of(session, place);
    let restoring = held.is_own(&session.id);
    let mut lines: Vec<(&str, Frame, String)> = Vec::new();
    for (index, (place, _)) in began.progress.goals.iter().enumerate() {
        let label = match index {
            0 => "goal",
            _ if index + 1 == began.progress.goals.len() => "latest request",
            _ => "later request",
        };
        lines.extend(
            frame_of(began, Some(*place))?
                .map(|goal| (label, goal.clone(), prompt::goal(&goal.text))),
        );
    }
    for place in progress.constraints.iter().filter(|_| restoring) {
        let Some(asked) = frame(Some(*place))? else {
            continue;
        };
        let in_goal = |sentence: &&str| {
            lines
                .iter()
                .any(|(_, _, text)| capture::text::head(text, LINE_BYTES / 2).contains(sentence))
        };
        let limits = prompt::constraints(&asked.text)
            .filter(|sentence| !in_goal(sentence))
            .collect::<Vec<_>>()
            .join(" ");
        lines.extend((!limits.is_empty()).then_some(("constraint", asked, limits)));
    }
    match (frame(progress.unfinished)?, frame(progress.outcome)?) {
        (Some(stop), _) if stop.kind == Kind::Interruption => {
            lines.push(("unfinished", stop.clone(), stop.text))
        }
        (Some(asked), _) if !restoring => lines.push((
            "unfinished",
            asked,
            "The turn ended without a reply.".to_owned(),
        )),
        (_, Some(reply)) => lines.push((
            "outcome",
            reply.clone(),
            summary::summarise(&reply.text, LINE_BYTES),
        )),
        _ => {}
    }
    let (edit, files) = outline::changed_files(store, project, work)?;
    lines.extend(
        edit.filter(|edit| !held.was_shown(edit.id))
            .map(|edit| ("files changed", edit, files.join(", "))),
    );
    let still_failing = work.iter().enumerate().find_map(|(index, session)| {
        let is_settled = |failing| {
            later
                .iter()
                .copied()
                .chain(&work[..index])
                .any(|later| later.progress.settles(failing))
        };
        Some((
            session,
            session
                .progress
                .failing
                .iter()
                .rfind(|failing| !is_settled(failing))?
                .last,
        ))
    });
    if let Some((session, place)) = still_failing {
        lines.extend(
            frame_of(session, Some(place))?
                .map(|failure| ("still fails", failure.clone(), failure.summary())),
        );
    }
    let elsewhere = lines
        .last()
        .and_then(|(_, frame, _)| Some((frame.clone(), frame.details.machine.clone()?)));
    lines.extend(elsewhere.map(|(frame, machine)| ("on another machine", frame, machine)));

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
