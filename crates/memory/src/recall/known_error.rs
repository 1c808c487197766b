//! A known error brings its fix.

use anyhow::Result;

use super::asker::Asker;
use super::context::Context;
use super::find::query::Query;
use super::passage;
use crate::derive::{describe_fix, signature_term};
use crate::frame::{Fix, Frame, Kind};
use crate::language::gist;
use crate::shown::Told;
use crate::store::ProjectRow;
use crate::store::key::{FrameKey, SessionKey};
use crate::store::postings::term_key;

/// The latest fixes of an error are the ones worth reading.
const FIXES_READ: usize = 8;
const LINE_BYTES: usize = 240;

pub fn recall(asker: &Asker, signature: u32) -> Result<Context> {
    let mut context = Context::new(asker.settings.prompt_bytes);
    context.reason = "this project has not solved that error, or its fix was already shown";
    let Some(project) = &asker.project else {
        return Ok(context);
    };
    let frames = fixes(asker, project, signature)?;
    if frames.iter().any(|(_, frame)| asker.was_shown(frame.id)) {
        return Ok(context);
    }
    let Some((key, frame)) = frames.iter().max_by_key(|(_, frame)| frame.at) else {
        return Ok(context);
    };
    let Some(fix) = &frame.details.fix else {
        return Ok(context);
    };
    let section = &mut context.quoted;
    section.heading("This error was solved before in this project:");
    section.add(
        Told::new(frame.id, "error"),
        frame.at,
        &fix.error,
        LINE_BYTES,
    );
    section.add(
        Told::new(frame.id, "fixed by"),
        frame.at,
        &describe_fix(fix),
        usize::MAX,
    );
    if let Some((reply, reason)) = explanation(asker, project, *key, frame, fix)? {
        section.add(
            Told::new(reply.id, "assistant"),
            reply.at,
            &reason,
            LINE_BYTES,
        );
    }
    Ok(context)
}

fn fixes(asker: &Asker, project: &ProjectRow, signature: u32) -> Result<Vec<(FrameKey, Frame)>> {
    let term = term_key(project.number, signature_term(signature));
    let mut list = asker.store.open_block(term)?;
    asker.store.complete(term, &mut list)?;
    let mut keys: Vec<_> = list
        .iter()
        .map(|posting| SessionKey::new(project.number, posting.session).frame(posting.place))
        .collect();
    keys.sort_unstable();
    let mut found = Vec::new();
    for key in keys.into_iter().rev().take(FIXES_READ) {
        let is_it = |frame: &Frame| {
            frame
                .details
                .fix
                .as_ref()
                .is_some_and(|fix| fix.signature == signature)
        };
        if let Some(frame) = asker.store.frame(project, key)?.filter(is_it)
            && !asker.was_deleted(&frame.session)?
        {
            found.push((key, frame));
        }
    }
    Ok(found)
}

/// The sentence in the reply of that turn that speaks of the error, and says why it came.
fn explanation(
    asker: &Asker,
    project: &ProjectRow,
    key: FrameKey,
    frame: &Frame,
    fix: &Fix,
) -> Result<Option<(Frame, String)>> {
    let speech = asker.store.frames(project, key.session().speech())?;
    let mut replies = speech
        .into_iter()
        .map(|(_, said)| said)
        .filter(|said| said.kind == Kind::Reply);
    let Some(reply) = replies.find(|reply| reply.is_in_turn_of(frame)) else {
        return Ok(None);
    };
    let subject = Query::new(&format!("{}\n{}", fix.error, fix.steps.join("\n")));
    let reason = gist::sentences(&reply.text).find(|sentence| {
        let weight = passage::weight(&subject, &sentence.text, |term| subject.terms[term].weight);
        weight >= if sentence.explains() { 2.0 } else { 3.0 }
    });
    Ok(reason.map(|sentence| (reply.clone(), sentence.text)))
}
