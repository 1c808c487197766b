//! Folds a session's frames, in the order of their times, into where its work stands.

use base::text;
use capture::tool::errors;
use capture::tool::purpose::{self, Action, Purpose};

use crate::frame::{Frame, Importance, Kind, Speaker};
use crate::language::{gist, prompt};
use crate::work::{Attempt, Owner, Request, Work};

const FILE_LIMIT: usize = 12;
const FAILURE_LIMIT: usize = 6;
const PASS_LIMIT: usize = 6;
const SPEECH_LIMIT: usize = 4;
/// After so many more edits, what a reply said was left to do may well be done.
const EDITS_THAT_OUTDATE: u32 = 3;

/// A failure with this many edits and commands after it is not where the work stopped.
const STEPS_THAT_OUTDATE: u32 = 12;

/// Takes in the next frame. Returns the failure that it ends, if it is the same command passing.
pub fn fold(work: &mut Work, place: u32, frame: &Frame) -> Option<Attempt> {
    if frame.kind == Kind::Compaction {
        work.compacted_at = Some(frame.at);
        work.compacted_by_hand = frame.text.contains("manual");
    }
    let details = &frame.details;
    if details.aside || details.reverted || frame.speaker() == Speaker::Teammate {
        return None;
    }
    if matches!(frame.kind, Kind::Prompt | Kind::Goal) {
        begin_turn(work, frame);
    }
    if work.is_in_idle_turn {
        return None;
    }
    let mut ended = None;
    match frame.kind {
        Kind::Prompt => take_prompt(work, place, frame),
        Kind::Goal => work.objective = Some(place),
        Kind::Plan => work.plan = Some(place),
        Kind::Answer => push_recent(&mut work.answers, place, SPEECH_LIMIT),
        Kind::Reply | Kind::Review => take_reply(work, place, frame),
        Kind::Interruption => work.interruption = Some(place),
        Kind::Edit => take_edit(work, place, frame),
        Kind::Failure => take_failure(work, place, frame),
        Kind::Command => ended = take_command(work, place, frame),
        _ => return None,
    }
    if !frame.kind.is_speech() {
        count_step(work, place);
    }
    follow_checkout(work, frame);
    ended
}

fn count_step(work: &mut Work, place: u32) {
    work.last_step = place;
    if let Some(request) = work.requests.last_mut() {
        request.steps += 1;
    }
    for failure in &mut work.failures {
        if place.saturating_sub(failure.place) > STEPS_THAT_OUTDATE {
            failure.check = None;
        }
    }
}

/// A script's turn in a person's session is not where that person left off.
fn begin_turn(work: &mut Work, frame: &Frame) {
    let is_taken_back = work.interruption.is_some() && prompt::takes_back(&frame.text);
    if is_taken_back {
        work.requests.pop();
    }
    let is_script = frame.speaker() == Speaker::Script;
    let is_thanks = prompt::is_chatter(&frame.text)
        && text::contains_any(&frame.text.to_lowercase(), &["thank", "thx", "bye"]);
    let is_only_thanks =
        is_thanks && !text::contains_any(&frame.text, &["go", "continue", "proceed", "next"]);
    work.is_in_idle_turn = is_script && work.owner == Owner::Person || is_only_thanks;
    if !work.is_in_idle_turn {
        work.owner = if is_script {
            Owner::Script
        } else {
            Owner::Person
        };
        work.interruption = None;
    }
}

fn take_prompt(work: &mut Work, place: u32, frame: &Frame) {
    let is_only_tidying_up = !work.requests.is_empty() && prompt::is_chore(&frame.text);
    if prompt::is_goal(&frame.text) && !is_only_tidying_up {
        if let [_, middle, latest] = work.requests[..] {
            work.requests
                .remove(if latest.steps > middle.steps { 1 } else { 2 });
        }
        work.requests.push(Request { place, steps: 0 });
    }
    if frame.speaker() == Speaker::Person && prompt::constraints(&frame.text).next().is_some() {
        push_recent(&mut work.constraints, place, SPEECH_LIMIT);
    }
}

fn take_reply(work: &mut Work, place: u32, frame: &Frame) {
    work.interruption = None;
    let unanswered = work
        .requests
        .last()
        .filter(|request| Some(request.place) > work.outcome);
    let has_done_work = unanswered.is_some_and(|request| request.steps > 0);
    if work.outcome.is_none() || frame.importance > Importance::Temporary || has_done_work {
        work.outcome = Some(place);
    } else if unanswered.is_some() && work.requests.len() > 1 {
        // What led to no work and a reply such as "See you!" was no request.
        work.requests.pop();
    }
    // The check was probably mended, and run again in a way that we did not recognise.
    if !work.failures.is_empty() && gist::reports_green(&frame.text) {
        let last_step = work.last_step;
        for failure in work
            .failures
            .iter_mut()
            .filter(|failure| failure.place < last_step)
        {
            failure.check = None;
        }
    }
    if gist::left_to_do(&frame.text).is_some() {
        work.left_to_do = Some(place);
        work.edits_since_left_to_do = 0;
    }
}

fn take_edit(work: &mut Work, place: u32, frame: &Frame) {
    for file in frame.text.lines().map(text::hash) {
        work.edits.retain(|(known, _)| *known != file);
        push_recent(&mut work.edits, (file, place), FILE_LIMIT);
    }
    work.edits_since_left_to_do += 1;
    if work.edits_since_left_to_do >= EDITS_THAT_OUTDATE {
        work.left_to_do = None;
    }
}

fn take_failure(work: &mut Work, place: u32, frame: &Frame) {
    let (line, error) = frame.command_and_error();
    let actions = purpose::actions(line);
    let is_check = |action: &&Action| matches!(action.purpose, Purpose::Check(_));
    // In `git add . && git commit`, or in a script of many steps, nobody knows which one failed.
    let only_checks = actions
        .iter()
        .all(|action| is_check(&action) || action.purpose == Purpose::Other);
    let Some(action) = actions.iter().rfind(is_check).or(actions.last()) else {
        return;
    };
    let mut failure = attempt(place, frame, action);
    let is_slip = errors::is_slip(error) || frame.details.exit_code == Some(127);
    // Output that is searched for some lines says nothing of the whole check.
    let is_probe = !purpose::shows_the_end(line);
    if !only_checks || actions.len() > 3 || is_slip || is_probe {
        failure.check = None;
    }
    work.failures.retain(|earlier| !failure.repeats(earlier));
    work.passes.retain(|pass| !pass.supersedes(&failure));
    push_recent(&mut work.failures, failure, FAILURE_LIMIT);
}

fn take_command(work: &mut Work, place: u32, frame: &Frame) -> Option<Attempt> {
    let mut ended = None;
    for action in purpose::actions(&frame.text) {
        if action.purpose == Purpose::Commit {
            work.committed_at = Some(frame.at);
        }
        let pass = attempt(place, frame, &action);
        ended = work
            .failures
            .extract_if(.., |failure| pass.repeats(failure))
            .last()
            .or(ended);
        if pass.check.is_some() {
            work.passes.retain(|earlier| !pass.repeats(earlier));
            push_recent(&mut work.passes, pass, PASS_LIMIT);
        }
    }
    ended
}

pub fn attempt(place: u32, frame: &Frame, action: &Action) -> Attempt {
    let check = match action.purpose {
        Purpose::Check(kind) => Some(kind),
        _ => None,
    };
    // Options narrow a check, but they make another command of anything else.
    let mut operands: Vec<u32> = match check {
        Some(_) => action.operands().take(8).map(text::hash).collect(),
        None => vec![text::hash(&action.words.join(" "))],
    };
    let is_narrowed = action
        .words
        .iter()
        .any(|word| word.contains('=') && word.starts_with("--"));
    operands.extend((check.is_some() && is_narrowed).then(|| text::hash(&action.words.join(" "))));
    Attempt {
        place,
        at: frame.at,
        operands,
        folder: frame.details.folder.clone(),
        check,
    }
}

fn follow_checkout(work: &mut Work, frame: &Frame) {
    work.active = work.active.max(frame.at);
    let details = &frame.details;
    work.branch.clone_from(&details.branch);
    if details.worktree.is_some() {
        work.worktree = details.worktree.clone();
    }
}

fn push_recent<T>(list: &mut Vec<T>, item: T, limit: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(limit));
}
