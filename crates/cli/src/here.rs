//! The project of the current folder, and an up-to-date snapshot of the store.

use std::time::Duration;

use anyhow::Result;
use base::home::Home;
use capture::project::Project;
use memory::frame::GLOBAL;
use memory::ingest;
use memory::store::{ProjectRow, Store};

pub const READ_WAIT: Duration = Duration::from_secs(2);

pub struct Here {
    pub project: Project,
    pub store: Store,
}

pub fn project() -> Result<Project> {
    Ok(Project::of(&std::env::current_dir()?))
}

impl Here {
    pub fn open(home: &Home) -> Result<Self> {
        Self::at(home, project()?)
    }

    /// Where nothing can be written, as in Codex's sandbox, this reads what is there.
    pub fn at(home: &Home, project: Project) -> Result<Self> {
        let behind = ingest::catch_up(home, &project).err();
        let store = Store::read(home, READ_WAIT)?;
        let forbidden = |error: &anyhow::Error| {
            use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
            error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem))
        };
        if let Some(error) = behind.filter(|error| !forbidden(error)) {
            crate::out::warn(&format!("the latest turns may be missing: {error:#}"));
        }
        Ok(Self { project, store })
    }

    /// `None` while it has no memory.
    pub fn row(&self) -> Result<Option<ProjectRow>> {
        self.store.project(&self.project.id)
    }

    /// Every project, or this one and what was remembered for all.
    pub fn scope(&self, all_projects: bool) -> Result<Vec<ProjectRow>> {
        if all_projects {
            self.store.projects()
        } else {
            Ok(self
                .row()?
                .into_iter()
                .chain(self.store.project(GLOBAL)?)
                .collect())
        }
    }
}
