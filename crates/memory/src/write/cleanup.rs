//! What a compaction tidies away: old chatter, old duplicates, and whatever a retention expires.

use anyhow::Result;
use capture::home::Entry;
use capture::{DAY, files, inbox};
use foldhash::HashSet;

use super::Writer;
use crate::frame::Kind;
use crate::language::prompt;
use crate::store::key::SessionKey;

const OLD: i64 = 30 * DAY;
/// Each run goes on where the last one stopped, which keeps it short.
const SESSIONS_A_RUN: i64 = 8;
const EXPIRED_A_RUN: i64 = 500;

impl Writer {
    pub(super) fn clean_up(&mut self, project: &str) -> Result<()> {
        self.begin()?;
        self.flush()?;
        let now = capture::now();
        if let Some(project) = self.store.project(project)? {
            let sql = "SELECT key FROM sessions WHERE key BETWEEN ? AND ? AND started < ? AND tidied < ? LIMIT ?";
            let all = SessionKey::all_of(project.number);
            let keys = |before, tidied, limit| {
                self.store.all(
                    sql,
                    [all.start().0, all.end().0, before, tidied, limit],
                    |row| Ok(SessionKey(row.get(0)?)),
                )
            };
            let mut sessions = keys(now - OLD, 1, SESSIONS_A_RUN)?;
            sessions.extend(
                self.expiry()
                    .map(|expiry| keys(expiry, now - DAY, EXPIRED_A_RUN))
                    .transpose()?
                    .unwrap_or_default(),
            );
            let mut dropped = Vec::new();
            for session in sessions.into_iter().collect::<HashSet<_>>() {
                self.store.run(
                    "UPDATE sessions SET tidied = ? WHERE key = ?",
                    [now, session.0],
                )?;
                let mut later = HashSet::default();
                dropped.extend(
                    self.store
                        .timeline(&project, session)?
                        .into_iter()
                        .rev()
                        .filter(|(_, frame)| {
                            let repeated = !later.insert((frame.kind, frame.text.clone()));
                            let chatter = matches!(frame.kind, Kind::Prompt | Kind::Reply)
                                && prompt::is_chatter(&frame.text);
                            (frame.at < now - OLD && (repeated || chatter))
                                || self.has_expired(frame)
                        }),
                );
            }
            self.remove(&dropped)?;
        }
        let stale =
            |path: &std::path::PathBuf| files::modified(path).is_some_and(|at| at < now - OLD);
        // Events grow old when their observer was taken out of the settings.
        for entry in [Entry::Shown, Entry::Events] {
            files::ours(&self.home.path(entry))?
                .into_iter()
                .filter(stale)
                .try_for_each(|path| files::remove(&path))?;
        }
        inbox::remove_drafts(&self.home, DAY)
    }
}
