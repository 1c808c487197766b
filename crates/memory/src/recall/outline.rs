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
        store.sessions(project, limit)?.into_iter().map(|session| Self::of(store, project, session)).collect()
    }

    pub fn of(store: &Store, project: &Project, session: Session) -> Result<Self> {
        let progress = &session.progress;
        let summary =
            |place: Option<u32>| anyhow::Ok(store.frame_at(project, &session, place)?.as_ref().map(Frame::summary));
        Ok(Self {
            goal: summary(progress.goals.map(|(first, _)| first).or(Some(0)))?,
            outcome: summary(progress.outcome)?,
            unfinished: progress.unfinished.is_some(),
            files: changed_files(store, project, &session)?.1,
            failure: summary(progress.failing.last().map(|failing| failing.last))?,
            started: session.started,
            ended: session.ended,
            session: session.id,
            branch: session.branch,
        })
    }
}

/// A session's latest edit, and the files that it changed, latest first.
pub fn changed_files(store: &Store, project: &Project, session: &Session) -> Result<(Option<Frame>, Vec<String>)> {
    let (mut latest, mut files) = (None, Vec::new());
    let mut places: Vec<_> = session.progress.edits.iter().rev().map(|(_, place)| *place).collect();
    places.dedup();
    for place in places {
        let Some(edit) = store.frame_at(project, session, Some(place))? else { continue };
        for file in edit.text.lines().map(str::to_owned) {
            files.extend((!files.contains(&file)).then_some(file));
        }
        latest = latest.or(Some(edit));
    }
    Ok((latest, files))
}
