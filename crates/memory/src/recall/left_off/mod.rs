//! The brief's account of where the work stands. This file chooses the work, and `account` tells it.
//!
//! A branch of its own is one line of work. The default branch and a fresh worktree are not, so
//! there each recent piece of work gets a line, and only one that is unfinished or has just
//! happened gets more.

mod account;

use anyhow::Result;
use base::time::{self, DAY, HOUR};

use super::asker::Asker;
use super::context::Section;
use crate::store::{ProjectRow, Session, codex_threads};
use crate::work::Owner;
use account::Piece;

const SESSIONS_READ: u32 = 10;
const OVERVIEW_LIMIT: usize = 3;
const JUST_NOW: i64 = 36 * HOUR;
/// Work that lies this long before the latest is no longer recent.
const RECENT: i64 = 14 * DAY;

pub fn tell(asker: &Asker, section: &mut Section) -> Result<()> {
    let Some(project) = &asker.project else {
        return Ok(());
    };
    let here = &asker.request.project;
    let worktree = here.root.to_string_lossy();
    let line = here.branch.as_deref().unwrap_or(&worktree);
    if let Some(own) = asker.own.as_ref().filter(|_| asker.lost_context) {
        let mut sessions = if own.work.continues_another() {
            latest(asker, project, Some(line))?
        } else {
            Vec::new()
        };
        sessions.retain(|session| session.key != own.key && session.ended <= own.started);
        sessions.insert(0, own.clone());
        section.heading("This session, before its context was compacted:");
        return pieces(&sessions)[0].tell_in_full(asker, project, section);
    }
    // A session that goes on knows where it stands.
    if asker.own.is_some()
        && asker.held.rules_told.is_some()
        && latest(asker, project, Some(line))?
            .first()
            .is_none_or(|last| asker.is_own(&last.id))
    {
        return Ok(());
    }
    let is_default = here
        .branch
        .as_deref()
        .is_some_and(|branch| here.is_default_branch(branch));
    let on_line = if is_default {
        Vec::new()
    } else {
        others(asker, latest(asker, project, Some(line))?)
    };
    if on_line.is_empty() {
        let recent = others(asker, latest(asker, project, None)?);
        return tell_recent(asker, project, &pieces(&recent), &worktree, section);
    }
    let pieces = pieces(&on_line);
    let place = if here.branch.is_some() {
        "on this branch"
    } else {
        "in this worktree"
    };
    section.heading(&format!("Where the last session {place} left off:"));
    pieces[0].tell_in_full(asker, project, section)?;
    tell_earlier(asker, project, &pieces, 0, 1, section)
}

fn tell_recent(
    asker: &Asker,
    project: &ProjectRow,
    pieces: &[Piece],
    worktree: &str,
    section: &mut Section,
) -> Result<()> {
    let branch = &asker.request.project.branch;
    // Work follows its worktree to a new branch, and a clone elsewhere has the same branches.
    let is_here = |piece: &Piece| {
        let work = &piece.latest().work;
        work.worktree.as_deref() == Some(worktree) || branch.is_some() && work.branch == *branch
    };
    let is_fresh = |piece: &Piece| piece.latest().work.active > time::now() - JUST_NOW;
    let nearest = pieces.iter().position(is_here);
    let Some(index) =
        nearest.filter(|index| is_fresh(&pieces[*index]) || pieces[*index].is_unfinished())
    else {
        return tell_earlier(
            asker,
            project,
            pieces,
            usize::MAX,
            OVERVIEW_LIMIT + 1,
            section,
        );
    };
    let piece = &pieces[index];
    match &piece.latest().work.branch {
        Some(other) if Some(other) != branch.as_ref() => section.heading(&format!(
            "The latest work here, on the branch {}:",
            capture::block::quote(other, 80)
        )),
        _ => section.heading("Where the latest work here left off:"),
    }
    piece.tell_in_full(asker, project, section)?;
    tell_earlier(asker, project, pieces, index, OVERVIEW_LIMIT, section)
}

/// A line each for up to `limit` pieces besides the one that was `told`.
fn tell_earlier(
    asker: &Asker,
    project: &ProjectRow,
    pieces: &[Piece],
    told: usize,
    limit: usize,
    section: &mut Section,
) -> Result<()> {
    section.heading(if told < pieces.len() {
        "Other recent work:"
    } else {
        "Recent work:"
    });
    let newest = pieces.first().map_or(0, |piece| piece.latest().work.active);
    let mut chosen: Vec<_> = pieces
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != told)
        .collect();
    chosen.retain(|(_, piece)| piece.latest().work.active > newest - RECENT);
    // A quick question in between does not hide the work before it.
    let is_slight = |piece: &Piece| !piece.has_substance();
    if chosen.len() > limit {
        chosen.sort_by_key(|(_, piece)| is_slight(piece));
        chosen.truncate(limit);
        chosen.sort_by_key(|(index, _)| *index);
    }
    let mut branches = Vec::new();
    let mut has_told_what_is_open = pieces
        .get(told)
        .is_some_and(|piece| piece.is_unfinished() || piece.has_something_left());
    for (_, piece) in chosen {
        let branch = piece
            .latest()
            .work
            .branch
            .as_ref()
            .filter(|branch| Some(*branch) != asker.request.project.branch.as_ref());
        if branch.is_some_and(|branch| !asker.request.project.is_default_branch(branch))
            && branches.contains(&branch)
        {
            continue;
        }
        branches.push(branch);
        piece.tell_in_a_line(asker, project, section)?;
        // What is left to do outlasts the sessions after it.
        let is_on_this_line = piece.latest().work.branch.is_some() && branch.is_none();
        if is_on_this_line && !has_told_what_is_open {
            has_told_what_is_open = piece.tell_what_is_open(asker, project, section)?;
        }
    }
    Ok(())
}

/// The latest sessions, newest first. A script hears of scripts too, since it may continue one.
fn latest(asker: &Asker, project: &ProjectRow, line: Option<&str>) -> Result<Vec<Session>> {
    let read = |owner, period| {
        asker
            .store
            .latest_work(project, owner, line, period, SESSIONS_READ)
    };
    // A session with a date in the future would stay the latest until then.
    let future = time::now() + HOUR;
    let mut sessions = read(Owner::Person, i64::MIN..future)?;
    if asker.is_scripted() {
        sessions.extend(read(Owner::Script, i64::MIN..future)?);
        sessions.sort_by_key(|session| std::cmp::Reverse(session.work.active));
    }
    if sessions.is_empty() {
        sessions = read(Owner::Person, future..i64::MAX)?;
    }
    sessions.retain(|session| !codex_threads::was_deleted(session));
    Ok(sessions)
}

/// What came after the asking session's own work.
fn others(asker: &Asker, mut sessions: Vec<Session>) -> Vec<Session> {
    sessions.truncate(
        sessions
            .iter()
            .take_while(|session| !asker.is_own(&session.id))
            .count(),
    );
    sessions
}

/// A session that was only told to go on continues the one before it. Newest first.
fn pieces(sessions: &[Session]) -> Vec<Piece<'_>> {
    let is_same_work = |later: &Session, earlier: &Session| {
        let is_same_place = later.work.worktree == earlier.work.worktree
            || later.work.branch.is_some() && later.work.branch == earlier.work.branch;
        later.work.continues_another() && is_same_place
    };
    let mut start = 0;
    let mut pieces = Vec::new();
    for chain in sessions.chunk_by(is_same_work) {
        pieces.push(Piece {
            sessions: chain,
            later: &sessions[..start],
        });
        start += chain.len();
    }
    pieces
}
