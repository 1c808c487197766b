//! Which project a folder belongs to: its normalised remote, else its repository, else itself.

mod config;
mod file;
mod head;
mod remote;
mod repository;

use std::path::{Path, PathBuf};

use base::paths::{self, resolved};
use base::time;
use codex::rollout::Header;
use serde::{Deserialize, Serialize};

pub use remote::{canonical, id as id_of_remote, is_portable};
pub use repository::Birth;
use repository::Repository;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// `host/path` of the remote, or an absolute path.
    pub id: String,
    /// The id that it has without a remote. All worktrees of a repository share it.
    pub local: String,
    /// The top of the worktree. File names are stored relative to it.
    pub root: PathBuf,
    pub branch: Option<String>,
    /// The project that has this one as a submodule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub birth: Option<Birth>,
}

impl Project {
    pub fn of(cwd: &Path) -> Self {
        let cwd = resolved(cwd);
        let Some(repository) = Repository::discover(&cwd) else {
            return Self::folder(&cwd);
        };
        let local = remote::local_id(&repository.common);
        let url = config::remote_url(&repository);
        let remote = url.and_then(|url| remote::id(&url, Path::new(&local)));
        Self {
            id: remote.unwrap_or_else(|| local.clone()),
            local,
            root: paths::lossy(&repository.root),
            branch: head::branch(&repository.git_dir),
            parent: repository.superproject().map(|root| Self::of(&root).id),
            birth: repository.birth(),
        }
    }

    /// The project of recorded work. The folder may be gone, or hold another repository by now.
    pub fn of_recorded(cwd: &Path, thread: &Header) -> Self {
        let mut project = if cwd.is_dir() {
            Self::of(cwd)
        } else {
            Self::folder(cwd)
        };
        // The header describes only the repository where the thread began.
        let began_here = match project.birth {
            Some(_) if cwd != thread.cwd => resolved(&thread.cwd).starts_with(&project.root),
            _ => cwd.starts_with(&thread.cwd),
        };
        project.branch = thread.branch.clone().filter(|_| began_here);
        let url = thread
            .remote
            .as_deref()
            .filter(|_| began_here && !repository::is_below_dotfiles(cwd));
        match url.and_then(|url| remote::id(url, Path::new(&project.local))) {
            Some(recorded) if !project.was_renamed_since(thread.started) => project.id = recorded,
            None if project.cloned_at().is_some_and(|at| at > thread.started) => {
                project.id = project.local.clone()
            }
            _ => {}
        }
        project
    }

    /// A project that is known only by its id.
    pub fn named(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            local: id.to_owned(),
            ..Self::default()
        }
    }

    fn folder(root: &Path) -> Self {
        Self {
            root: paths::lossy(root),
            ..Self::named(&paths::spelled(root))
        }
    }

    /// The folder of `cwd` within the project. `None` at the top and outside it.
    pub fn folder_of(&self, cwd: &Path) -> Option<String> {
        let below = |path: &Path| {
            Some(
                path.strip_prefix(&self.root)
                    .ok()?
                    .to_string_lossy()
                    .replace('\\', "/"),
            )
        };
        below(cwd)
            .or_else(|| below(&paths::lossy(&resolved(cwd))))
            .filter(|folder| !folder.is_empty())
    }

    /// Whether a branch is the one that work starts from and is merged into.
    pub fn is_default_branch(&self, branch: &str) -> bool {
        let of_remote =
            || file::text(&Path::new(&self.local).join(".git/refs/remotes/origin/HEAD"));
        let is_named =
            |head: String| head.trim().strip_prefix("ref: refs/remotes/origin/") == Some(branch);
        matches!(branch, "main" | "master" | "trunk" | "develop")
            || of_remote().is_some_and(is_named)
    }

    /// Memory filed under `local` since this time is this repository's, from before it had a
    /// remote. Anything older belongs to whatever stood at the path before it.
    pub fn here_since(&self) -> i64 {
        self.cloned_at()
            .or_else(|| created(Path::new(&self.local)))
            .unwrap_or(0)
    }

    /// Whether this very repository stood here at `time`, so that another remote then was its old name.
    fn was_renamed_since(&self, time: i64) -> bool {
        self.id != self.local && self.birth.is_some_and(|birth| birth.was_before(time))
    }

    fn cloned_at(&self) -> Option<i64> {
        let repository = Repository::discover(&self.root).filter(Repository::was_cloned)?;
        Some(created(&repository.common).unwrap_or(i64::MAX))
    }
}

fn created(path: &Path) -> Option<i64> {
    let created = path.metadata().and_then(|metadata| metadata.created());
    created.ok().map(time::millis)
}
