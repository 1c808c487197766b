//! A session at a glance, for people.

use anyhow::Result;
use serde::Serialize;

use crate::frame::Frame;
use crate::store::{Project, Session, Store};

#[derive(Serialize)]
pub struct Outline {
    pub session: String,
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
    /// The last command that still fails.
    pub failure: Option<String>,
}

impl Outline {
    /// Newest first.
    pub fn latest(store: &Store, project: &Project, limit: usize) -> Result<Vec<Self>> {
        store
            .sessions(project, limit)?
            .into_iter()
            .map(|session| Self::of(store, project, session))
            .collect()
    }

    pub fn of(store: &Store, project: &Project, session: Session) -> Result<Self> {
        let progress = &session.progress;
        let summary = |place: Option<u32>| {
            anyhow::Ok(
                store
                    .frame_at(project, &session, place)?
                    .as_ref()
                    .map(Frame::summary),
            )
        };
        Ok(Self {
            origin: store
                .frame_at(project, &session, Some(0))?
                .map(|first| first.origin())
                .unwrap_or_default(),
            goal: summary(Some(progress.goals.first().map_or(0, |(place, _)| *place)))?,
            outcome: summary(progress.outcome)?,
            unfinished: progress.unfinished.is_some(),
            files: changed_files(store, project, std::slice::from_ref(&session))?.1,
            failure: summary(progress.failing.last().map(|failing| failing.last))?,
            started: session.started,
            ended: session.ended,
            session: session.id,
            branch: session.branch,
        })
    }
}

/// The latest edit of some sessions, and the files that they changed. Both are newest first.
pub fn changed_files(
    store: &Store,
    project: &Project,
    sessions: &[Session],
) -> Result<(Option<Frame>, Vec<String>)> {
    let (mut latest, mut files) = (None, Vec::new());
    let edits = |session: &Session| {
        session
            .progress
            .edits
            .iter()
            .rev()
            .map(|(_, place)| session.key.frame(*place))
            .collect::<Vec<_>>()
    };
    let mut keys: Vec<_> = sessions.iter().flat_map(edits).collect();
    keys.dedup();
    for key in keys {
        let Some(edit) = store.frame(project, key)? else {
            continue;
        };
        for file in edit.text.lines().map(str::to_owned) {
            files.extend((!files.contains(&file)).then_some(file));
        }
        latest = latest.or(Some(edit));
    }
    Ok((latest, files))
}
