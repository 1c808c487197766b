//! The part of the upgrade from store 1 that cannot wait, and is done in the transaction that
//! changes the schema: the first session after it must get its rules. The rest follows as for any
//! store whose derived data is out of date.

use std::path::PathBuf;

use anyhow::Result;
use base::home;
use capture::gate::Patterns;
use capture::project;
use codex::rollout::{Reader, Role, locate};
use codex::wrappers;
use foldhash::HashMap;

use super::{drafting, moves, rebuild};
use crate::frame::{GLOBAL, Kind, MODEL_SESSION, Speaker, USER_SESSION};
use crate::writer::{Writer, journal};

pub fn carry_over(writer: &mut Writer) -> Result<()> {
    let mut rollouts = None;
    let rules = writer.store.take_first_release_rules()?;
    for same_frame in rules.chunk_by(|a, b| a.0 == b.0) {
        let key = same_frame[0].0;
        let project = writer.store.project_of(key.session())?;
        let Some(mut frame) = writer.store.frame(&project, key)? else {
            continue;
        };
        if frame.kind == Kind::Prompt {
            frame.details.former_rules = same_frame.iter().map(|(_, rule)| rule.clone()).collect();
            let by_text = drafting::speaker(wrappers::writer(&frame.text));
            let is_scripted = is_scripted(
                rollouts.get_or_insert_with(rollouts_by_thread),
                &frame.session,
            );
            frame.set_speaker(if is_scripted {
                Speaker::Script
            } else {
                by_text
            });
            writer.store.put_frame(key, &frame)?;
        }
        rebuild::redact_again(&mut frame, &Patterns::default(), &mut Default::default());
        writer.batch.state_rules(&writer.store, key, &frame)?;
    }
    writer.flush()?;

    let mut saved = Vec::new();
    for session in [USER_SESSION, MODEL_SESSION] {
        saved.extend(
            writer
                .store
                .resolve(session)?
                .into_iter()
                .filter(|frame| frame.exists_nowhere_else()),
        );
    }
    journal::append(&writer.home, &saved)?;

    // More spellings of a remote are one project now.
    for old in writer
        .store
        .projects()?
        .into_iter()
        .filter(|project| project.id != GLOBAL)
    {
        let id = project::canonical(&old.id);
        if id != old.id {
            moves::move_frames(writer, &old.id, &id, |_, _| true)?;
        }
    }
    Ok(())
}

fn rollouts_by_thread() -> HashMap<String, PathBuf> {
    const ID_BYTES: usize = 36;
    let with_thread = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.split(['.', '_']).next()?;
        Some((base::text::tail(name, ID_BYTES).to_owned(), path))
    };
    home::codex_home()
        .iter()
        .flat_map(|home| locate::all(home))
        .filter_map(with_thread)
        .collect()
}

fn is_scripted(rollouts: &HashMap<String, PathBuf>, session: &str) -> bool {
    let reader = rollouts
        .get(session)
        .and_then(|path| Reader::open(path).ok()?);
    reader.is_some_and(|reader| reader.header().role == Role::Scripted)
}
