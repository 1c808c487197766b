//! Adding a remote changes a project's id, and its memory moves along.

use anyhow::Result;
use capture::project::Project;

use super::Writer;
use crate::frame::{Frame, Source};

impl Writer {
    /// Files what a repository remembered before it had a remote under that remote.
    pub(super) fn adopt(&mut self, project: &Project) -> Result<()> {
        if project.id == project.local || self.store.project(&project.local)?.is_none() {
            return Ok(());
        }
        self.begin()?;
        self.flush()?;
        let mut frames = Vec::new();
        for session in self.store.adoptable(project)? {
            frames.extend(
                self.store
                    .timeline(&self.store.project_of(session.key)?, session.key)?,
            );
        }
        let since = project.here_since();
        frames.retain(|(_, frame)| frame.at >= since);
        self.remove(&frames)?;
        for (_, frame) in frames {
            self.put(
                &Frame {
                    project: project.id.clone(),
                    ..frame
                },
                Source::Import,
            )?;
        }
        Ok(())
    }
}
