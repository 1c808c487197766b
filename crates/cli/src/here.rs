//! The project of the current folder, and an up-to-date snapshot of the store.

use std::time::Duration;

use anyhow::{Context, Result};
use base::home::Home;
use capture::project::Project;
use memory::frame::{GLOBAL, Id};
use memory::ingest;
use memory::recall::agents_md::AgentsMd;
use memory::store::{Named, ProjectRow, Store};

use crate::out;

pub const READ_WAIT: Duration = Duration::from_secs(2);

/// About what the first few sessions leave.
const NEW_PROJECT_FRAMES: i64 = 100;

pub struct Here {
    pub project: Project,
    pub store: Store,
}

pub fn project() -> Result<Project> {
    Ok(Project::of(&std::env::current_dir()?))
}

/// What Codex would read in the current folder.
pub fn agents_md(project: &Project) -> Result<AgentsMd> {
    let folder = project.folder_of(&std::env::current_dir()?);
    Ok(AgentsMd::read(project, folder.as_deref()))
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
            out::warn(&format!("the latest turns may be missing: {error:#}"));
        }
        Ok(Self { project, store })
    }

    /// `None` while it has no memory.
    pub fn row(&self) -> Result<Option<ProjectRow>> {
        self.store.project(&self.project.id)
    }

    /// The id of a frame, rule or note from its start.
    pub fn id(&self, given: &str, kinds: &[Named]) -> Result<Id> {
        let whole = self.store.whole_id(given, kinds, None)?;
        let noun = if kinds.contains(&Named::Frame) {
            "frame, rule or note"
        } else {
            "rule or note"
        };
        whole
            .parse()
            .ok()
            .with_context(|| format!("no {noun} has the id {given}"))
    }

    /// What to tell the user if this project has just begun, and one of a like name has more memory.
    pub fn hint_at_similar_project(&self) -> Result<Option<String>> {
        let own_frames = self.row()?.map_or(0, |own| own.frames);
        if own_frames >= NEW_PROJECT_FRAMES {
            return Ok(None);
        }
        let projects = self.store.projects()?;
        let is_similar = |other: &&ProjectRow| {
            other.id != GLOBAL
                && other.frames > own_frames
                && has_like_name(&other.id, &self.project.id)
        };
        let Some(largest) = projects
            .iter()
            .filter(is_similar)
            .max_by_key(|other| other.frames)
        else {
            return Ok(None);
        };
        Ok(Some(format!(
            "{} has a similar name and more memory. If it is the same project, run: hooks-codex projects merge {}",
            largest.id,
            shlex::try_quote(&largest.id)?
        )))
    }

    /// Says that a command has found nothing.
    pub fn remark_on_nothing(&self, message: &str) -> Result<()> {
        out::remark(message);
        if let Some(hint) = self.hint_at_similar_project()? {
            out::remark(&hint);
        }
        Ok(())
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

/// Whether the last parts of two ids are the same, or one only adds to the other, as `shop-v2` does to `shop`.
fn has_like_name(one: &str, other: &str) -> bool {
    let words = |id: &str| -> Vec<String> {
        let name = id.rsplit(['/', '\\']).next().unwrap_or(id);
        let words = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let (one, other) = (words(one), words(other));
    let has_names = !one.is_empty() && !other.is_empty();
    has_names && (one.starts_with(&other) || other.starts_with(&one))
}
