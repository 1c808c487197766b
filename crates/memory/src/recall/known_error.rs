//! A known error brings its fix.

use anyhow::Result;
use capture::errors;

use crate::context::Context;
use crate::context::Note;
use crate::fix;
use crate::frame::Kind;
use crate::shown::Held;
use crate::store::key::SessionKey;
use crate::store::postings::term_key;
use crate::store::{Project, Store};

/// The latest fixes of an error are the ones worth reading.
const FIXES_READ: usize = 8;

pub fn write(
    store: &Store,
    project: &Project,
    signatures: &[u32],
    held: &Held,
    context: &mut Context,
) -> Result<()> {
    let mut found = Vec::new();
    for signature in signatures {
        let key = term_key(project.number, fix::term(*signature));
        let mut list = store.open_block(key)?;
        store.complete(key, &mut list)?;
        let mut keys: Vec<_> = list
            .iter()
            .map(|posting| SessionKey::new(project.number, posting.session).frame(posting.place))
            .collect();
        keys.sort_unstable();
        for key in keys.into_iter().rev().take(FIXES_READ) {
            found.extend(
                store
                    .frame(project, key)?
                    .filter(|frame| frame.kind == Kind::Fix),
            );
        }
    }
    context.reason = "this project has not solved that error, or its fix was already shown";
    let known = |line: &&str| {
        errors::signature(line).is_some_and(|signature| signatures.contains(&signature))
    };
    let best = found
        .iter()
        .max_by_key(|fix| (fix::parts(fix).0.lines().filter(known).count(), fix.at));
    let Some(fix) = best.filter(|_| !found.iter().any(|fix| held.was_shown(fix.id))) else {
        return Ok(());
    };
    let (errors, steps) = fix::parts(fix);
    let Some(error) = errors.lines().find(known) else {
        return Ok(());
    };
    context.heading("This error was solved before in this project:");
    context.add(Note::of(fix, "error"), fix.at, error, 240);
    context.add(Note::of(fix, "fixed by"), fix.at, steps, usize::MAX);
    Ok(())
}
