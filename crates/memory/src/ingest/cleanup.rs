//! What goes without being asked for: old chatter and duplicates, old files beside the store,
//! and whatever `retention_days` expires.

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use base::time::{self, DAY};
use capture::inbox;
use foldhash::HashSet;

use super::saving;
use crate::derive::VERSION;
use crate::forget;
use crate::frame::{Frame, GLOBAL, Kind, Source, USER_SESSION};
use crate::language::prompt;
use crate::rule::{self, Origin, Sort};
use crate::store::key::FrameKey;
use crate::writer::Writer;

const OLD: i64 = 30 * DAY;
/// Each run goes on where the last one stopped, which keeps it short.
const SESSIONS_A_RUN: i64 = 8;

/// Drops the chatter and the repeats of a few old sessions.
pub fn tidy(writer: &mut Writer, project: &str) -> Result<()> {
    writer.flush()?;
    let Some(project) = writer.store.project(project)? else {
        return Ok(());
    };
    let old = time::now() - OLD;
    for session in writer
        .store
        .untidy_sessions(&project, old, SESSIONS_A_RUN)?
    {
        writer.store.mark_tidied(session.key)?;
        let mut later = HashSet::default();
        for stored in writer.store.timeline(&project, session.key)?.iter().rev() {
            let frame = &stored.1;
            // A repeated command is part of the story of a failure, and a repeated rule has its date.
            let is_talk = matches!(frame.kind, Kind::Prompt | Kind::Reply);
            let is_repeated = !later.insert((frame.kind, frame.text.clone()));
            if is_talk && frame.at < old && (is_repeated || prompt::says_nothing(&frame.text)) {
                writer.remove(stored)?;
            }
        }
    }
    Ok(())
}

pub fn remove_old_files(home: &Home) -> Result<()> {
    let old = time::now() - crate::shown::KEPT_DAYS * DAY;
    // Events grow old when their observer was taken out of the settings.
    for entry in [Entry::Shown, Entry::Events] {
        for path in files::ours(&home.path(entry))? {
            if files::modified(&path).is_some_and(|at| at < old) {
                files::remove(&path)?;
            }
        }
    }
    inbox::remove_drafts(home, DAY)
}

/// Applies `retention_days` to every project, once a day.
pub fn expire(writer: &mut Writer) -> Result<()> {
    let Some(expiry) = writer.expiry() else {
        return Ok(());
    };
    if expiry <= writer.store.upkeep()?.expired {
        return Ok(());
    }
    writer.flush()?;
    let projects = writer.store.projects()?;
    // The rules of a project that awaits its rebuild are not all known yet.
    if projects.iter().any(|project| project.derived != VERSION) {
        return Ok(());
    }
    for id in projects
        .iter()
        .map(|project| project.id.as_str())
        .chain([GLOBAL])
    {
        keep_rules(writer, id, expiry)?;
    }
    let mut gone = Vec::new();
    for project in &projects {
        writer
            .store
            .each_frame(project, FrameKey::all_of(project.number), |stored| {
                if stored.1.at < expiry && !matches!(stored.1.kind, Kind::Rule | Kind::Amendment) {
                    gone.push(stored);
                }
            })?;
    }
    forget::erase(writer, &gone)?;
    writer
        .store
        .update_upkeep(|upkeep| upkeep.expired = expiry)?;
    writer.commit()
}

/// A rule outlives its prompt as a saved rule. So does the end of a saved one, which an expiring turn brought about.
fn keep_rules(writer: &mut Writer, project: &str, expiry: i64) -> Result<()> {
    for rule in writer
        .store
        .statements(rule::scope(project))?
        .into_iter()
        .filter(|row| row.sort == Sort::Rule)
    {
        let frame = match &rule.retired {
            None if rule.at < expiry && rule.about.source != Origin::Saved => {
                let mut saved = Frame::new(
                    rule.id.with("kept"),
                    project,
                    USER_SESSION,
                    Kind::Rule,
                    rule.at,
                    rule.text,
                );
                saved.details.occasion = rule.about.occasion;
                saved.details.folder = rule.about.folder;
                saved
            }
            Some(end)
                if end.at < expiry
                    && rule.about.source == Origin::Saved
                    && end.session != USER_SESSION =>
            {
                saving::amendment(rule.id.with("ended"), project, &rule, false, end.at + 1)
            }
            _ => continue,
        };
        writer.restore(frame, Source::Import)?;
    }
    Ok(())
}
