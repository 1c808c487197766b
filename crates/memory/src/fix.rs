//! When a failing command succeeds, what happened in between becomes a fix.

use capture::text;

use crate::frame::{Frame, Kind};
use crate::progress::core_of;

const STEPS_HEADING: &str = "\nFixed by: ";
const STEP_LIMIT: usize = 6;
const ERROR_LIMIT: usize = 6;

/// The index term of an error's signature, apart from those of words.
pub fn term(signature: u32) -> u32 {
    text::hash(&format!("\0{signature}"))
}

/// A fix's error lines and its steps.
pub fn parts(fix: &Frame) -> (&str, &str) {
    fix.text
        .split_once(STEPS_HEADING)
        .unwrap_or((&fix.text, ""))
}

/// `frames` runs from the first failure to the success.
pub fn of(frames: &[Frame], core: &str) -> Option<Frame> {
    let (passed, before) = frames.split_last()?;
    let (mut errors, mut steps): (Vec<&str>, Vec<String>) = Default::default();
    let (mut sources, mut changed_command) = (vec![passed.id], false);
    for frame in before {
        let (command, error) = frame.text.split_once('\n').unwrap_or((&frame.text, ""));
        let new_steps = match frame.kind {
            Kind::Failure if core_of(frame) == core => {
                // Only the first line that tells errors apart counts: the later ones are often generic.
                let telling = error
                    .lines()
                    .find(|line| capture::errors::signature(line).is_some())
                    .or(error.lines().next());
                errors.extend(telling.filter(|line| !errors.contains(line)));
                changed_command = command != passed.text;
                Vec::new()
            }
            Kind::Command => vec![format!("ran `{}`", text::clip(command, 160))],
            Kind::Edit => frame
                .text
                .lines()
                .map(|file| format!("edited {file}"))
                .collect(),
            _ => continue,
        };
        steps.retain(|step| !new_steps.contains(step));
        steps.extend(new_steps);
        sources.push(frame.id);
    }
    // A command that passes with nothing changed was flaky, not fixed.
    if errors.is_empty() || (steps.is_empty() && !changed_command) {
        return None;
    }
    errors.truncate(ERROR_LIMIT);
    steps.drain(..steps.len().saturating_sub(STEP_LIMIT));
    steps.push(format!("`{}` then passed", text::clip(&passed.text, 160)));
    let text = [&errors.join("\n"), STEPS_HEADING, &steps.join("; ")].concat();
    let mut fix = Frame::new(
        &passed.project,
        &passed.session,
        &passed.id.to_string(),
        Kind::Fix,
        passed.at,
        text,
    );
    fix.details.branch.clone_from(&passed.details.branch);
    fix.details.sources = sources;
    Some(fix)
}
