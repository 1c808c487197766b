//! The brief at the start of a session: the rules, where the work stands, the notes, and the
//! instruction for memory lines.

use anyhow::Result;

use super::asker::Asker;
use super::context::Context;
use super::{left_off, rules};
use crate::frame::{Frame, MODEL_SESSION};
use crate::language::memory_lines::INSTRUCTION;
use crate::rule::{Origin, Sort, scope};
use crate::shown::{Injection, Told};
use crate::tombstones::Tombstones;
use crate::work::Owner;

const NOTE_BYTES: usize = 300;
const NOTE_LIMIT: usize = 4;

/// `elsewhere` is what a second memory has.
pub fn compose(asker: &Asker, elsewhere: Vec<Frame>, injection: &mut Injection) -> Result<Context> {
    let mut brief = Context::new(asker.settings.brief_bytes);
    let hint = format!(
        "To find more, run: {} search \"<words>\"\n",
        rules::program()
    );
    let room = |brief: &Context| brief.room().saturating_sub(hint.len());

    // The rules come first but are chosen after the work, so that many rules cannot crowd it out.
    brief.allow_quoted(room(&brief) * 3 / 5);
    left_off::tell(asker, &mut brief.quoted)?;
    brief.rules = rules::for_brief(asker, room(&brief), injection)?;

    brief.allow_quoted(room(&brief) / if elsewhere.is_empty() { 1 } else { 2 });
    tell_notes(asker, &mut brief)?;
    brief.allow_quoted(room(&brief));
    tell_second_memory(asker, elsewhere, &mut brief)?;
    brief.allow_quoted(hint.len());
    brief.quoted.say(&hint);

    let can_save = asker.settings.memory_lines && asker.request.is_captured;
    if can_save && !asker.held.is_instructed && !asker.is_scripted() {
        brief.instruction = INSTRUCTION;
        injection.instructed = true;
    }
    injection.fresh = asker.lost_context;
    injection.inherited = asker.inheritance();
    injection.instructed |= asker.held.is_instructed;
    Ok(brief)
}

/// A subagent that starts with its parent's history has the rules from there.
pub fn for_subagent(asker: &Asker, injection: &mut Injection) -> Result<Context> {
    let mut context = Context::new(asker.settings.brief_bytes);
    if asker
        .header()
        .is_none_or(|header| header.forked_from.is_none())
    {
        context.rules = rules::for_brief(asker, context.room(), injection)?;
    }
    Ok(context)
}

fn tell_notes(asker: &Asker, brief: &mut Context) -> Result<()> {
    brief.quoted.heading("Notes:");
    let notes =
        asker
            .store
            .standing(scope(&asker.request.project.id), Sort::Note, 3 * NOTE_LIMIT)?;
    let mut told = 0;
    for note in notes {
        let is_known = asker.was_shown(note.id) || asker.witnessed(&note.about.session, note.at);
        if is_known || told == NOTE_LIMIT || asker.was_deleted(&note.about.session)? {
            continue;
        }
        let label = match note.about.source {
            Origin::Teammate => "note of a teammate",
            _ if note.about.session == MODEL_SESSION => "note saved by the model",
            _ => "note",
        };
        let line = Told {
            id: note.id,
            ..Told::new(note.about.frame, label)
        };
        told += usize::from(brief.quoted.add(line, note.at, &note.text, NOTE_BYTES));
    }
    Ok(())
}

/// A second memory has copies of our own sessions and rules, also of what was forgotten here.
fn tell_second_memory(asker: &Asker, frames: Vec<Frame>, brief: &mut Context) -> Result<()> {
    if frames.is_empty() {
        return Ok(());
    }
    let tombstones = Tombstones::load(asker.home)?;
    let rules = rules::standing(asker.store, &asker.request.project, usize::MAX)?;
    let mut said: Vec<_> = rules.into_iter().map(|rule| rule.text).collect();
    brief.quoted.heading("From the user's other memory:");
    for frame in frames {
        let sessions = asker.store.sessions_named(&frame.session)?;
        let is_copy = sessions
            .iter()
            .any(|session| session.work.owner != Owner::Nobody)
            || said.contains(&frame.text);
        if !is_copy
            && !tombstones.cover(&frame)
            && !asker.was_shown(frame.id)
            && !brief.quoted.holds(&frame.text)
        {
            brief.quoted.add(
                Told::new(frame.id, "note"),
                frame.at,
                &frame.text,
                NOTE_BYTES,
            );
        }
        said.push(frame.text);
    }
    Ok(())
}
