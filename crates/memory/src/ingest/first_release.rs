//! Tells when two frames are the same words, one stored by the first release and one by this.
//!
//! That release made an id from a frame's redacted text, and its frames keep those ids. Reading
//! their rollout again must neither double them nor bring back what was forgotten of them.

use std::ops::Range;

use anyhow::Result;
use base::text;
use base::time::{self, MINUTE};
use capture::block;
use capture::gate::{self, Gate};
use codex::wrappers;

use super::drafting::{COMMAND_BYTES, Draft};
use crate::frame::{Frame, Id, Kind};
use crate::store::{Store, Stored};
use crate::tombstones::Tombstone;
use crate::writer::Writer;

/// A hook's copy was stamped a moment before or after the rollout's.
const TIME_SLACK: i64 = 10 * MINUTE;
/// With more secrets than this in a text, it is tried only with all or none of them redacted.
const SECRETS_TRIED: usize = 5;

pub enum Verdict {
    New,
    /// It is stored already, or was dropped on purpose.
    Settled,
}

/// The frames of one session that a frame of the other generation may be a copy of.
#[derive(Default)]
pub struct Counterparts {
    /// The session, and whether these are of the first release.
    loaded: Option<(String, bool)>,
    frames: Vec<Stored>,
    /// The new ids of what the first release forgot.
    lost: Vec<Id>,
}

impl Counterparts {
    /// Decides on a rollout's draft, and brings a stored copy of it up to date.
    pub fn reconcile(&mut self, writer: &mut Writer, draft: &mut Draft) -> Result<Verdict> {
        let may_be_forgotten = writer
            .tombstones
            .first_release_forgot_in(&draft.frame.project);
        self.load(&writer.store, &draft.frame)?;
        if self.frames.is_empty() && !may_be_forgotten || !existed_then(draft.frame.kind) {
            return Ok(Verdict::New);
        }
        if self
            .frames
            .iter()
            .any(|(_, old)| old.details.alias == Some(draft.frame.id))
        {
            return Ok(Verdict::Settled);
        }
        let former_ids = former_ids(&writer.gate, draft);
        let by_id = self
            .frames
            .iter()
            .position(|(_, old)| old.details.alias.is_none() && former_ids.contains(&old.id));
        if let Some(index) = by_id.or_else(|| self.nearest_alike(&draft.frame)) {
            let updated = updated(writer, &self.frames[index].1, &draft.frame);
            if updated.text != self.frames[index].1.text {
                writer
                    .store
                    .update_upkeep(|upkeep| upkeep.owes_scrub = true)?;
            }
            writer.replace(&self.frames[index], &updated)?;
            self.frames[index].1 = updated;
            return Ok(Verdict::Settled);
        }
        let is_forgotten = former_ids
            .iter()
            .any(|id| writer.tombstones.hold(*id, &draft.frame));
        // What that release read and no longer has was forgotten, cleaned up or blocked. It
        // missed many tool calls of legacy rollouts, though, whose slots are numbered.
        let was_understood = draft.call.as_ref().is_none_or(|call| {
            draft.frame.kind == Kind::Failure && may_be_forgotten && !call.contains(' ')
        });
        let was_dropped = draft.was_read_before && was_understood && !self.frames.is_empty();
        if is_forgotten || was_dropped {
            self.lost.extend(
                (may_be_forgotten && !writer.tombstones.hold_own(draft.frame.id))
                    .then_some(draft.frame.id),
            );
            return Ok(Verdict::Settled);
        }
        for id in former_ids {
            writer.tombstones.cut_rules(&mut draft.frame, id);
        }
        Ok(Verdict::New)
    }

    /// Whether the store has another store's frame under an id of the other generation.
    pub fn has_copy_of(&mut self, store: &Store, frame: &Frame) -> Result<bool> {
        if let Some(alias) = frame.details.alias {
            return Ok(store.key_of(alias)?.is_some());
        }
        if !existed_then(frame.kind) {
            return Ok(false);
        }
        self.load(store, frame)?;
        let is_alias = |(_, other): &Stored| other.details.alias == Some(frame.id);
        Ok(self.frames.iter().any(is_alias) || self.nearest_alike(frame).is_some())
    }

    /// Writes a tombstone under the new ids, which holds whatever redaction becomes.
    pub fn record_losses(&mut self, writer: &mut Writer) -> Result<()> {
        if self.lost.is_empty() {
            return Ok(());
        }
        let ids = std::mem::take(&mut self.lost);
        // Each machine works this out for itself, so sync need not send it.
        let tombstone = Tombstone {
            at: time::now(),
            ids,
            arrived: true,
            whole_frames: true,
            ..Tombstone::default()
        };
        writer.tombstones.record(&writer.home, &tombstone)
    }

    fn load(&mut self, store: &Store, frame: &Frame) -> Result<()> {
        let wants_old = !is_of_first_release(frame);
        if self
            .loaded
            .as_ref()
            .is_some_and(|(session, old)| *session == frame.session && *old == wants_old)
        {
            return Ok(());
        }
        self.loaded = Some((frame.session.clone(), wants_old));
        self.frames.clear();
        for session in store.sessions_named(&frame.session)? {
            let project = store.project_of(session.key)?;
            // A session that began under this release has no older frames, which spares reading it.
            if wants_old
                && store
                    .first_frame(&project, session.key)?
                    .is_none_or(|first| !is_of_first_release(&first))
            {
                continue;
            }
            let frames = store.frames(&project, session.key.frames())?;
            self.frames.extend(
                frames
                    .into_iter()
                    .filter(|(_, other)| is_of_first_release(other) == wants_old),
            );
        }
        Ok(())
    }

    fn nearest_alike(&self, frame: &Frame) -> Option<usize> {
        let is_command = |kind| matches!(kind, Kind::Command | Kind::Failure);
        let is_alike = |other: &Frame| match frame.kind {
            kind if is_command(kind) => {
                is_command(other.kind)
                    && other.at == frame.at
                    && are_alike(
                        &frame.command_and_error().0.replace("; ", " "),
                        &other.command_and_error().0.replace("; ", " "),
                    )
            }
            Kind::Edit => {
                other.kind == Kind::Edit && other.at == frame.at && other.text == frame.text
            }
            kind => {
                other.kind == kind
                    && (other.at - frame.at).abs() < TIME_SLACK
                    && are_alike(&unwrapped(other), &unwrapped(frame))
            }
        };
        let others = self.frames.iter().map(|(_, other)| other).enumerate();
        let candidates =
            others.filter(|(_, other)| other.details.alias.is_none() && is_alike(other));
        candidates
            .min_by_key(|(_, other)| (other.at - frame.at).abs())
            .map(|(index, _)| index)
    }
}

fn is_of_first_release(frame: &Frame) -> bool {
    frame.details.turn.is_none() || frame.details.alias.is_some()
}

fn existed_then(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Prompt
            | Kind::Reply
            | Kind::Note
            | Kind::Command
            | Kind::Failure
            | Kind::Edit
            | Kind::Interruption
    )
}

/// A frame's text without the wrappers and directives that the first release kept.
pub fn unwrapped(frame: &Frame) -> String {
    let text = match frame.kind {
        Kind::Prompt => wrappers::typed(&frame.text).to_owned(),
        Kind::Reply => wrappers::without_directives(&frame.text),
        _ => String::new(),
    };
    if text.is_empty() {
        frame.text.clone()
    } else {
        text
    }
}

/// Whether two texts differ only in what was redacted from them.
pub fn are_alike(one: &str, other: &str) -> bool {
    let ends = |text: &'_ str| {
        let first = text.find(redact::MARK);
        let last = text.rfind(redact::MARK).map(|at| at + redact::MARK.len());
        (first.unwrap_or(text.len()), last.unwrap_or(0))
    };
    if !one.contains(redact::MARK) && !other.contains(redact::MARK) {
        return one == other;
    }
    let ((one_head, one_tail), (other_head, other_tail)) = (ends(one), ends(other));
    let heads_agree = one.starts_with(&other[..other_head]) || other.starts_with(&one[..one_head]);
    let tails_agree = one.ends_with(&other[other_tail..]) || other.ends_with(&one[one_tail..]);
    heads_agree && tails_agree
}

/// The old frame, with its id, and with what the new reading knows of it.
fn updated(writer: &Writer, old: &Frame, new: &Frame) -> Frame {
    let mut frame = old.clone();
    let is_filtered = writer
        .gate
        .settings
        .extensions(base::settings::Lifecycle::BeforeMessageWrite)
        .next()
        .is_some();
    let marks = |frame: &Frame| frame.text.matches(redact::MARK).count();
    // The old text may have been cut or rewritten on purpose, so speech changes only to lose a secret.
    let loses_a_secret = marks(new) > marks(old) && are_alike(&unwrapped(old), &new.text);
    // The user's own patterns change stored text only when they ask for a rebuild.
    let is_masked = !writer.gate.patterns.find(&old.text).is_empty();
    if !is_filtered
        && !is_masked
        && (loses_a_secret || matches!(new.kind, Kind::Command | Kind::Failure))
    {
        frame.kind = new.kind;
        frame.importance = new.importance;
        frame.text = new.text.clone();
        frame.details.exit_code = new.details.exit_code;
        frame
            .details
            .former_rules
            .retain(|rule| new.text.contains(rule));
    }
    let details = &mut frame.details;
    details.alias = Some(new.id);
    details.turn = new.details.turn.clone();
    details.speaker = new.details.speaker;
    details.folder = new.details.folder.clone();
    details.worktree = new.details.worktree.clone();
    details.aside = new.details.aside;
    frame
}

/// The ids that the first release may have given to a draft. It redacted some of what is redacted now.
fn former_ids(gate: &Gate, draft: &Draft) -> Vec<Id> {
    let frame = &draft.frame;
    let turn = frame.details.turn.as_deref().unwrap_or_default();
    let turn = draft
        .call
        .as_ref()
        .map_or(turn.to_owned(), |call| format!("{turn} {call}"));
    let id = |kind: Kind, text: &str| Id::of([frame.session.as_str(), &turn, kind.name(), text]);
    let mut ids = vec![id(frame.kind, &frame.text)];
    let mut originals = vec![draft.raw.as_str(), wrappers::typed(&draft.raw)];
    originals.dedup();
    for text in originals.into_iter().flat_map(|raw| redactions(gate, raw)) {
        if matches!(frame.kind, Kind::Command | Kind::Failure) {
            let line = text::clip(&text::one_line(&text), COMMAND_BYTES);
            let with_error = format!("{line}\n{}", frame.command_and_error().1);
            ids.extend([
                id(Kind::Command, &line),
                id(Kind::Failure, with_error.trim_end()),
            ]);
        } else {
            ids.push(id(frame.kind, &text));
        }
    }
    ids
}

/// The text with each choice of its secrets redacted.
fn redactions(gate: &Gate, raw: &str) -> Vec<String> {
    let plain = text::without_colour(raw);
    let plain = block::strip(&plain);
    let mut secrets = redact::find(&plain);
    secrets.extend(gate.patterns.find(&plain));
    let choices: Vec<Vec<Range<usize>>> = if secrets.len() > SECRETS_TRIED {
        vec![Vec::new(), redact::find(&plain), secrets]
    } else {
        let chosen = |bits: usize| {
            secrets
                .iter()
                .enumerate()
                .filter(move |(index, _)| bits >> index & 1 == 1)
        };
        (0..1 << secrets.len())
            .map(|bits| chosen(bits).map(|(_, range)| range.clone()).collect())
            .collect()
    };
    choices
        .into_iter()
        .map(|choice| gate::cut(redact::replace(&plain, choice).trim()))
        .collect()
}
