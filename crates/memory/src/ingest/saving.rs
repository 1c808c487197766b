//! What is saved on purpose: rules, notes and changes to them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base::time;
use capture::echoes::SessionSecrets;
use capture::gate::Refusal;
use capture::project::Project;

use super::{drafting, moves};
use crate::frame::{Amendment, Frame, GLOBAL, Id, Kind, MODEL_SESSION, Source, USER_SESSION};
use crate::rule::{self, Sort, Statement};
use crate::writer::Writer;

pub enum Saved<'a> {
    Rule,
    GlobalRule,
    /// The model's, in the session of this id if that is known.
    Note(Option<&'a str>),
}

/// Saves text that was given in `cwd`. Returns its frame, and the rules that it has retired.
pub fn remember(
    writer: &mut Writer,
    project: &Project,
    cwd: &Path,
    saved: Saved,
    text: &str,
) -> Result<(Frame, Vec<Statement>)> {
    let at = time::now();
    match (writer.gate.refusal(at, cwd, project), &saved) {
        (None, _) | (Some(Refusal::Excluded), Saved::GlobalRule) => {}
        (Some(refusal), _) => bail!("{refusal}"),
    }
    let (kind, session, scope) = match saved {
        Saved::Rule => (Kind::Rule, USER_SESSION, project.id.as_str()),
        Saved::GlobalRule => (Kind::Rule, USER_SESSION, GLOBAL),
        Saved::Note(_) => (Kind::Note, MODEL_SESSION, project.id.as_str()),
    };
    let mut secrets = match saved {
        Saved::Note(Some(thread)) => SessionSecrets::load(&writer.home, thread, None),
        _ => SessionSecrets::default(),
    };
    let text = writer.gate.clean_in(&mut secrets, text);
    ensure!(!text.is_empty(), "there is nothing to remember");
    let mut frame = Frame::new(fresh_id(), scope, session, kind, at, text);
    if scope != GLOBAL {
        drafting::place(&mut frame, project, cwd, None);
    }
    moves::follow(writer, project)?;
    let id = save(writer, frame)?;
    let mut retired = writer.store.statements(rule::scope(scope))?;
    retired.retain(|row| row.retired.as_ref().is_some_and(|end| end.by == id));
    let (_, stored) = writer.store.find(id)?.context("it was not stored")?;
    Ok((stored, retired))
}

/// Retires a rule or a note, or lets it stand again.
pub fn amend(writer: &mut Writer, id: Id, stands: bool) -> Result<Statement> {
    let (statement, project) = named(writer, id)?;
    let at = moment_after(writer, statement.scope)?;
    save(
        writer,
        amendment(fresh_id(), &project, &statement, stands, at),
    )?;
    Ok(statement)
}

/// How a rule or a note is to be said anew.
pub enum Revision<'a> {
    Text(&'a str),
    MoveHere,
    MakeGlobal,
}

/// Retires a rule or a note and saves its new form, both or neither. Returns the old one and the new one's frame.
pub fn revise(
    writer: &mut Writer,
    project: &Project,
    cwd: &Path,
    id: Id,
    revision: Revision,
) -> Result<(Statement, Frame)> {
    let (old, old_project) = named(writer, id)?;
    ensure!(
        old.stands(),
        "{id} is retired or was replaced; `hooks-codex rules` lists those that stand"
    );
    let (scope, text) = match revision {
        Revision::Text(text) => (old_project.as_str(), text),
        Revision::MoveHere => (project.id.as_str(), old.text.as_str()),
        Revision::MakeGlobal => (GLOBAL, old.text.as_str()),
    };
    let is_move = !matches!(revision, Revision::Text(_));
    ensure!(!is_move || scope != old_project, "it is there already");
    ensure!(
        old.sort == Sort::Rule || scope != GLOBAL,
        "a note belongs to one project; `hooks-codex remember --global` saves a rule for all"
    );
    match writer.gate.refusal(time::now(), cwd, project) {
        Some(Refusal::Excluded) if scope != project.id => {}
        Some(refusal) => bail!("{refusal}"),
        None => {}
    }
    let text = writer.gate.clean(text);
    ensure!(
        !text.is_empty(),
        "the text is empty; `hooks-codex rules retire {id}` retires it"
    );

    let at = moment_after(writer, old.scope)?;
    let kind = if old.sort == Sort::Rule {
        Kind::Rule
    } else {
        Kind::Note
    };
    let mut frame = Frame::new(fresh_id(), scope, USER_SESSION, kind, at + 1, text);
    // A folder means nothing in another project, and the model's occasion was for the old words.
    if is_move {
        frame.details.occasion = old.about.occasion.clone();
    } else {
        frame.details.folder = old.about.folder.clone();
    }
    let id = frame.id;
    // The new words come first, since an extension may refuse them. It has seen the old ones.
    add(writer, frame)?;
    writer.restore(
        amendment(fresh_id(), &old_project, &old, false, at),
        Source::Live,
    )?;
    writer.commit()?;
    let (_, new) = writer.store.find(id)?.context("it was not stored")?;
    Ok((old, new))
}

/// A rule or a note, and the id of its project or [`GLOBAL`].
fn named(writer: &Writer, id: Id) -> Result<(Statement, String)> {
    let statement = writer.store.statement(id)?.with_context(|| {
        format!("no rule or note has the id {id}; `hooks-codex rules --all` lists them")
    })?;
    let (_, holder) = writer
        .store
        .find(statement.about.frame)?
        .context("its frame is gone")?;
    let project = if statement.is_global() {
        GLOBAL.to_owned()
    } else {
        holder.project
    };
    Ok((statement, project))
}

/// A change must come after what it changes, whatever the clocks say.
fn moment_after(writer: &Writer, scope: Id) -> Result<i64> {
    let latest = writer
        .store
        .statements(scope)?
        .last()
        .map_or(0, |row| row.at);
    Ok(time::now().max(latest + 1))
}

pub(super) fn amendment(
    id: Id,
    project: &str,
    statement: &Statement,
    stands: bool,
    at: i64,
) -> Frame {
    let mut frame = Frame::new(
        id,
        project,
        USER_SESSION,
        Kind::Amendment,
        at,
        statement.text.clone(),
    );
    frame.details.amendment = Some(Amendment {
        rule: statement.id,
        stands,
    });
    frame.details.sources = vec![statement.id];
    frame
}

/// Saves a rule that `learn` found in an earlier prompt. It has the date of that prompt.
pub fn learn(writer: &mut Writer, project: &Project, rule: &Statement) -> Result<()> {
    let scope = if rule.is_global() {
        GLOBAL
    } else {
        &project.id
    };
    let mut frame = Frame::new(
        rule.id.with("learned"),
        scope,
        USER_SESSION,
        Kind::Rule,
        rule.at,
        writer.gate.clean(&rule.text),
    );
    frame.details.occasion = rule
        .about
        .occasion
        .as_deref()
        .map(|occasion| writer.gate.clean(occasion));
    frame.details.folder = rule.about.folder.clone();
    frame.details.sources = vec![rule.about.frame];
    writer.add(frame, Source::Import).map(drop)
}

fn save(writer: &mut Writer, frame: Frame) -> Result<Id> {
    let id = frame.id;
    add(writer, frame)?;
    writer.commit().map(|()| id)
}

fn add(writer: &mut Writer, frame: Frame) -> Result<()> {
    ensure!(
        writer.add(frame, Source::Live)?,
        "an extension blocked it or holds it back; see `hooks-codex status`"
    );
    Ok(())
}

/// A saved frame has no place in a rollout to take its id from.
fn fresh_id() -> Id {
    Id(fastrand::i64(..))
}
