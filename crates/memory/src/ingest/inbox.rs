//! Empties the inbox into the store. A record is deleted only after its commit, and a frame that
//! comes twice is stored once, so a kill at any point loses and doubles nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use base::files;
use base::settings::Lifecycle;
use capture::echoes::SessionSecrets;
use capture::gate::Patterns;
use capture::health::Fault;
use capture::inbox::{self, Captured, Record};
use codex::rollout::{Header, Role, locate};
use codex::wrappers::{self, Writer as Author};
use serde_json::json;

use super::drafting::{self, Draft};
use super::first_release;
use super::reading::{self, Outcome, Reading};
use super::storing::Storing;
use super::{cleanup, moves, rebuild, set_aside};
use crate::derive::VERSION;
use crate::frame::{Frame, Id, Kind, Source};
use crate::store::error;
use crate::writer::Writer;

const RECORDS_A_BATCH: usize = 256;
/// A hook that waits for a long rollout sees it this many frames at a time.
const LIVE_BATCH: usize = 300;

pub fn drain(writer: &mut Writer) -> Result<()> {
    writer.commit()?;
    for paths in inbox::pending(&writer.home)?.chunks(RECORDS_A_BATCH) {
        if attempt(writer, paths, true)?.is_err() {
            paths.iter().try_for_each(|path| isolate(writer, path))?;
        }
        paths.iter().try_for_each(|path| files::remove(path))?;
    }
    Ok(())
}

/// Stores one record of a batch that failed. If it fails alone, and without its rollout too, it is set aside.
fn isolate(writer: &mut Writer, path: &Path) -> Result<()> {
    let alone = [path.to_owned()];
    let Err(first) = attempt(writer, &alone, true)? else {
        return Ok(());
    };
    let problem = match attempt(writer, &alone, false)? {
        Ok(()) => first.context("a rollout could not be read"),
        Err(error) => {
            let moved = set_aside::take(&writer.home, path)?;
            error.context(format!("a damaged record was moved to {}", moved.display()))
        }
    };
    Fault::new("ingest", &problem).log(&writer.home);
    Ok(())
}

/// The outer error is the store's or the disk's, and stops ingest. The inner one is a record's.
fn attempt(writer: &mut Writer, paths: &[PathBuf], with_rollouts: bool) -> Result<Result<()>> {
    let taken = catch_unwind(AssertUnwindSafe(|| {
        take_batch(writer, paths, with_rollouts)
    }));
    match taken.unwrap_or_else(|_| Err(anyhow!("it made ingest panic"))) {
        Ok(()) => writer.commit().map(Ok),
        Err(error) => {
            writer.roll_back();
            let is_disk_full = error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::StorageFull);
            if error::is_its_fault(&error) || is_disk_full {
                Err(error)
            } else {
                Ok(Err(error))
            }
        }
    }
}

fn take_batch(writer: &mut Writer, paths: &[PathBuf], with_rollouts: bool) -> Result<()> {
    let mut records = Vec::new();
    for path in paths {
        records.extend(inbox::parse(&fs_err::read(path)?)?);
    }
    let mut storing = Storing::default();
    for (index, record) in records.iter().enumerate() {
        if writer
            .store
            .project(&record.project.id)?
            .is_some_and(|project| project.derived != VERSION)
        {
            rebuild::project(writer, &record.project.id, &Patterns::default())?;
        }
        moves::follow(writer, &record.project)?;
        // The rollout goes first: it has the earlier turns, and the tool calls before a reply.
        // What it has gained since is left for the next record, so that all things keep their order.
        let has_successor = records[index + 1..]
            .iter()
            .any(|later| later.transcript == record.transcript);
        let until = (has_successor || matches!(record.captured, Captured::Compaction(_)))
            .then_some(record.at);
        let rollout = record.transcript.as_deref().filter(|_| with_rollouts);
        let read = rollout
            .map(|path| read_rollout(writer, &mut storing, path, record, until))
            .transpose()?;
        take_record(
            writer,
            &mut storing,
            record,
            read.flatten().as_ref(),
            &records[..index],
        )?;
    }
    if records.iter().any(|record| {
        matches!(
            record.captured,
            Captured::Reply(_) | Captured::Compaction(_)
        )
    }) {
        cleanup::remove_old_files(&writer.home)?;
    }
    Ok(())
}

/// Reads the rollout that a hook named, and those of its subagents. `None` if there is no such rollout.
fn read_rollout(
    writer: &mut Writer,
    storing: &mut Storing,
    named: &Path,
    record: &Record,
    until: Option<i64>,
) -> Result<Option<Outcome>> {
    let mut read = |path: &Path| {
        let name = reading::name(path);
        let saved = writer
            .store
            .bookmarks(name..=name)?
            .pop()
            .map(|(_, _, bookmark)| bookmark);
        let Some(mut reading) =
            Reading::open(&writer.home, &writer.gate, path, saved, Some(record), until)?
        else {
            return anyhow::Ok(None);
        };
        while let Some(piece) = reading.next_piece()? {
            let is_safe_to_commit = piece.is_bookmark();
            storing.take(writer, piece)?;
            if is_safe_to_commit && writer.batch.frames() >= LIVE_BATCH {
                writer.commit()?;
            }
        }
        Ok(Some(reading.outcome()))
    };
    let outcome = locate::current(named)
        .map(|path| read(&path))
        .transpose()?
        .flatten();
    for subagent in outcome.iter().flat_map(|outcome| &outcome.subagents) {
        read(subagent)?;
    }
    let is_open = match record.captured {
        Captured::Reply(_) => false,
        // These fire before their turn is in the file, so a turn that ends there is the one before.
        Captured::Prompt(_) | Captured::Compaction(_) => true,
        Captured::End | Captured::Nothing => outcome
            .as_ref()
            .is_some_and(|outcome| outcome.bookmark.turn.is_open),
    };
    let length = outcome.as_ref().map_or(0, |outcome| outcome.length);
    writer
        .store
        .watch(&record.project.id, named, is_open.then_some(length))?;
    Ok(outcome)
}

/// Stores what only the hook has. `earlier` are the records before it in its batch.
fn take_record(
    writer: &mut Writer,
    storing: &mut Storing,
    record: &Record,
    rollout: Option<&Outcome>,
    earlier: &[Record],
) -> Result<()> {
    let (session, project) = (&record.session, &record.project.id);
    let header = rollout.map(|outcome| &outcome.header);
    let copy = |record, kind, text| HookCopy {
        record,
        header,
        kind,
        text,
    };
    match &record.captured {
        // Codex keeps a prompt that another hook blocked out of its rollout, and so do we.
        Captured::Prompt(_) if rollout.is_some() => {}
        Captured::Prompt(text) => {
            take_copy(writer, storing, copy(record, Kind::Prompt, text), 1)?;
            writer
                .store
                .note_session(session, None, Some(&record.project.local), Some(true))?;
        }
        Captured::Reply(text) => {
            // The turn ran, so its prompt was not blocked. Should the rollout lack it, the hook's copy serves.
            let seen = rollout.map(|outcome| outcome.bookmark.seen_of(&record.turn));
            let prompt = earlier
                .iter()
                .find(|other| other.session == *session && other.turn == record.turn);
            if let Some(
                prompt @ Record {
                    captured: Captured::Prompt(asked),
                    ..
                },
            ) = prompt
                && seen.is_some_and(|seen| seen.is_none_or(|turn| !turn.has_prompt))
                && writer
                    .store
                    .key_of(Id::in_turn(session, &record.turn, "prompt 1"))?
                    .is_none()
            {
                take_copy(writer, storing, copy(prompt, Kind::Prompt, asked), 1)?;
            }
            let replies = seen.flatten().map_or(0, |turn| turn.replies);
            take_copy(
                writer,
                storing,
                copy(record, Kind::Reply, text),
                replies.max(1),
            )?;
            writer
                .store
                .note_session(session, None, Some(&record.project.local), Some(false))?;
            writer.outbox.note(
                Lifecycle::AgentEnd,
                session,
                project,
                json!({"outcome": "success", "success": true}),
            );
        }
        Captured::Compaction(trigger) => {
            let id = Id::in_turn(session, &record.turn, &format!("compaction {}", record.at));
            let text = format!("Context compacted ({trigger}).");
            writer.add(
                frame_of(record, header, id, Kind::Compaction, text),
                Source::Live,
            )?;
            writer.outbox.note(
                Lifecycle::BeforeCompaction,
                session,
                project,
                json!({"trigger": trigger, "compacted_count": -1}),
            );
            cleanup::tidy(writer, project)?;
        }
        Captured::End | Captured::Nothing => {}
    }
    Ok(())
}

/// A prompt or a reply as a hook saw it.
struct HookCopy<'a> {
    record: &'a Record,
    header: Option<&'a Header>,
    kind: Kind,
    text: &'a str,
}

/// Stores a hook's copy in the first free slot from `number` on, unless
/// one of the slots before that holds it already.
fn take_copy(
    writer: &mut Writer,
    storing: &mut Storing,
    copy: HookCopy,
    mut number: u32,
) -> Result<()> {
    let HookCopy {
        record,
        header,
        kind,
        text: captured,
    } = copy;
    // The rollout may have shown secrets that the hook did not know.
    let parent = header.and_then(|header| header.forked_from.as_deref());
    let mut secrets = SessionSecrets::load(&writer.home, &record.session, parent);
    let text = writer.gate.clean_in(&mut secrets, captured);
    // A hand-typed event has no turn.
    let turn = if record.turn.is_empty() {
        format!("{} {}", record.project.id, record.at)
    } else {
        record.turn.clone()
    };
    let is_rewritten = writer
        .gate
        .settings
        .extensions(Lifecycle::BeforeMessageWrite)
        .next()
        .is_some();
    let id = loop {
        let id = Id::in_turn(&record.session, &turn, &format!("{} {number}", kind.name()));
        match writer.store.find(id)? {
            Some((_, stored))
                if is_rewritten && header.is_some()
                    || first_release::are_alike(&stored.text, &text) =>
            {
                return Ok(());
            }
            None if header.is_some() || !writer.tombstones.hold_own(id) => break id,
            _ => number += 1,
        }
    };
    let mut frame = frame_of(record, header, id, kind, text);
    frame.details.turn = Some(turn);
    if kind == Kind::Prompt {
        let is_scripted = header.is_some_and(|header| header.role == Role::Scripted);
        frame.set_speaker(drafting::speaker(if is_scripted {
            Author::Script
        } else {
            wrappers::writer(captured)
        }));
    }
    storing
        .take_draft(writer, Draft::new(frame, captured.to_owned(), Source::Live))
        .map(drop)
}

fn frame_of(record: &Record, header: Option<&Header>, id: Id, kind: Kind, text: String) -> Frame {
    let mut frame = Frame::new(
        id,
        &record.project.id,
        &record.session,
        kind,
        record.at,
        text,
    );
    drafting::place(
        &mut frame,
        &record.project,
        &record.cwd,
        record.project.branch.clone(),
    );
    frame.details.turn = Some(record.turn.clone());
    frame.details.aside = header.is_some_and(|header| header.role == Role::SideChat);
    frame
}
