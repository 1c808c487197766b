//! A session at a glance, for people.

use anyhow::Result;
use serde::Serialize;

use crate::frame::{Frame, is_saved_session};
use crate::store::{ProjectRow, Session, Store};

#[derive(Serialize)]
pub struct Outline {
    pub session: String,
    pub project: String,
    #[serde(with = "crate::time")]
    pub started: i64,
    #[serde(with = "crate::time")]
    pub ended: i64,
    pub branch: Option<String>,
    /// Who and where it came from through sync.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub origin: String,
    pub goal: Option<String>,
    pub outcome: Option<String>,
    pub unfinished: bool,
    pub files: Vec<String>,
    /// The last check that still fails.
    pub failure: Option<String>,
}

impl Outline {
    /// Of the session at `index` among those that [`threads`] gives.
    pub fn of(
        store: &Store,
        project: &ProjectRow,
        sessions: &[Session],
        index: usize,
    ) -> Result<Self> {
        let session = &sessions[index];
        let work = &session.work;
        let summary = |place| {
            anyhow::Ok(
                store
                    .frame_at(project, session, place)?
                    .as_ref()
                    .map(Frame::summary),
            )
        };
        let first = store.frame_at(project, session, Some(0))?;
        Ok(Self {
            origin: first.as_ref().map(Frame::origin).unwrap_or_default(),
            goal: summary(work.goal().or(Some(0)))?,
            outcome: summary(work.outcome.or(work.plan))?,
            unfinished: session.is_unfinished(),
            files: changed_files(store, project, std::slice::from_ref(session))?.1,
            failure: summary(
                session
                    .red_check(sessions[..index].iter())
                    .map(|failure| failure.place),
            )?,
            started: session.started,
            ended: session.ended,
            branch: work
                .branch
                .clone()
                .or(first.and_then(|first| first.details.branch)),
            session: session.id.clone(),
            project: project.id.clone(),
        })
    }
}

/// The latest sessions in which something happened, newest first. What commands saved is none.
pub fn threads(store: &Store, project: &ProjectRow, limit: usize) -> Result<Vec<Session>> {
    let mut sessions = store.sessions(project, limit.saturating_add(2))?;
    sessions.retain(|session| !is_saved_session(&session.id));
    sessions.truncate(limit);
    Ok(sessions)
}

/// The latest edit of some sessions, and the files that they changed. Both are newest first.
pub fn changed_files(
    store: &Store,
    project: &ProjectRow,
    sessions: &[Session],
) -> Result<(Option<Frame>, Vec<String>)> {
    let mut latest = None;
    let mut files: Vec<String> = Vec::new();
    for session in sessions {
        let mut places: Vec<_> = session
            .work
            .edits
            .iter()
            .rev()
            .map(|(_, place)| *place)
            .collect();
        places.dedup();
        for place in places {
            let Some(edit) = store.frame_at(project, session, Some(place))? else {
                continue;
            };
            for file in edit.text.lines() {
                if !files.iter().any(|known| known == file) {
                    files.push(file.to_owned());
                }
            }
            latest = latest.or(Some(edit));
        }
    }
    Ok((latest, files))
}
