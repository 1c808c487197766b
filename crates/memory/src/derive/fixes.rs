//! When a failing command passes, what was run in between may be a fix. A fix is something to do
//! again, so most such stretches yield none.

use anyhow::Result;
use base::text;
use capture::tool::errors;
use capture::tool::purpose::{self, Purpose};
use capture::tool::shell;

use super::work;
use crate::frame::{Fix, Frame, Kind};
use crate::store::key::{FIRST_ACTIVITY, FrameKey};
use crate::store::{ProjectRow, Store};
use crate::work::{Attempt, Owner};

/// With more than this between a failure and its end, nobody knows what helped.
const FRAME_LIMIT: u32 = 8;
const STEP_LIMIT: usize = 3;
const STEP_BYTES: usize = 160;

/// The fix of a failure that ended at `key`, in the same session.
pub fn within_session(
    store: &Store,
    project: &ProjectRow,
    failure: &Attempt,
    key: FrameKey,
) -> Result<Option<Frame>> {
    if key.place().saturating_sub(failure.place) > FRAME_LIMIT {
        return Ok(None);
    }
    let stretch = store.frames(project, key.session().frame(failure.place)..=key)?;
    Ok(of(stretch.iter().map(|(_, frame)| frame).collect()))
}

/// The last session on this branch stopped on a failure, and this one has begun by mending it.
pub fn across_sessions(
    store: &Store,
    project: &ProjectRow,
    key: FrameKey,
    passed: &Frame,
) -> Result<Option<Frame>> {
    let steps_before = key.place() - FIRST_ACTIVITY;
    let Some(branch) = passed
        .details
        .branch
        .as_deref()
        .filter(|_| (1..=STEP_LIMIT as u32).contains(&steps_before))
    else {
        return Ok(None);
    };
    let latest = store.latest_work(
        project,
        Owner::Person,
        Some(branch),
        passed.at - 3 * base::time::DAY..passed.at,
        2,
    )?;
    let Some(last) = latest.iter().find(|session| session.key != key.session()) else {
        return Ok(None);
    };
    let Some(action) = purpose::actions(&passed.text).pop() else {
        return Ok(None);
    };
    let pass = work::attempt(key.place(), passed, &action);
    let Some(failure) = last
        .work
        .failures
        .iter()
        .find(|failure| pass.repeats(failure))
    else {
        return Ok(None);
    };
    let mut stretch = store.frames(
        project,
        last.key.frame(failure.place)..=last.key.frame(failure.place + FRAME_LIMIT),
    )?;
    stretch.extend(store.frames(project, *key.session().activity().start()..=key)?);
    Ok(of(stretch.iter().map(|(_, frame)| frame).collect()))
}

/// `stretch` runs from the failure to the success.
fn of(stretch: Vec<&Frame>) -> Option<Frame> {
    let [failed, between @ .., passed] = &stretch[..] else {
        return None;
    };
    let (failed_line, error) = failed.command_and_error();
    if passed.details.exit_code != Some(0) || between.len() > FRAME_LIMIT as usize {
        return None;
    }
    let has_edits = between.iter().any(|frame| frame.kind == Kind::Edit);
    let mut steps = Vec::new();
    for frame in between.iter().filter(|frame| frame.kind == Kind::Command) {
        let purposes: Vec<_> = purpose::actions(&frame.text)
            .iter()
            .map(|action| action.purpose)
            .collect();
        // A merge or another branch changes everything, and is nothing to do again.
        if purposes
            .iter()
            .any(|purpose| matches!(purpose, Purpose::VersionControl | Purpose::Commit))
        {
            return None;
        }
        // Beside an edit, only setting something up is likely to have mattered.
        if purposes.contains(&Purpose::Setup)
            || !has_edits && purposes.contains(&Purpose::Other) && is_remedy(&frame.text, error)
        {
            steps.push(frame.text.clone());
        }
    }
    // The same command may have passed with a variable or a step in front of it.
    let is_amended = !has_edits && steps.is_empty() && sets_up_more(failed_line, &passed.text);
    let is_short = steps.len() <= STEP_LIMIT && steps.iter().all(|step| step.len() <= STEP_BYTES);
    let is_version_control =
        purpose::actions(&passed.text)
            .iter()
            .any(|action| match action.purpose {
                Purpose::VersionControl => true,
                // Any other error of a commit comes from a hook, which may well be flaky.
                Purpose::Commit => !error.starts_with("fatal:"),
                _ => false,
            });
    if steps.is_empty() && !is_amended || !is_short || is_version_control {
        return None;
    }
    let fix = Fix {
        signature: errors::signature(error)?,
        error: error.to_owned(),
        steps,
        passed: text::clip(&passed.text, STEP_BYTES),
    };
    let text = format!("{error}\nFixed by: {}", describe(&fix));
    let mut frame = Frame::new(
        passed.id.with("fix"),
        &passed.project,
        &passed.session,
        Kind::Fix,
        passed.at,
        text,
    );
    frame.details = passed.details.clone();
    frame.details.exit_code = None;
    frame.details.alias = None;
    frame.details.sources = stretch
        .iter()
        .filter(|frame| frame.kind != Kind::Fix)
        .map(|frame| frame.id)
        .collect();
    frame.details.fix = Some(Box::new(fix));
    Some(frame)
}

/// What was done, in a line.
pub fn describe(fix: &Fix) -> String {
    let ran = fix.steps.iter().map(|step| format!("ran `{step}`; "));
    format!("{}`{}` then passed", ran.collect::<String>(), fix.passed)
}

/// Whether a command that sets nothing up is still more than what happened to run between two
/// tries of a flaky test: it mends something by its name, or it names what the error names.
fn is_remedy(line: &str, error: &str) -> bool {
    let error = error.to_lowercase();
    let line = line.to_lowercase();
    let mut words = line.split(|c: char| !c.is_alphanumeric());
    words.any(|word| base::words!("remedies").has(word) || word.len() >= 4 && error.contains(word))
}

/// Whether `passed` is `failed` with a variable or a step of setup that it lacked.
fn sets_up_more(failed: &str, passed: &str) -> bool {
    let variables = |line: &str| {
        let steps = shell::steps(line);
        let leading = |step: &shell::Step| {
            step.words[..step.words.len() - step.command().len()]
                .iter()
                .filter(|word| word.contains('='))
                .count()
        };
        steps.iter().map(leading).sum::<usize>()
    };
    let sets_up = |line: &str| {
        purpose::actions(line)
            .iter()
            .any(|action| action.purpose == Purpose::Setup)
    };
    passed.len() <= STEP_BYTES
        && (variables(passed) > variables(failed) || sets_up(passed) && !sets_up(failed))
}
