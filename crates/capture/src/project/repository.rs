//! Finds the git or Jujutsu repository that a folder lies in.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use base::home;
use base::paths::resolved;
use serde::{Deserialize, Serialize};

use super::file;

pub struct Repository {
    /// The top of this worktree.
    pub root: PathBuf,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common: PathBuf,
}

/// When a repository was made, in nanoseconds. It tells a repository that has moved or has a new
/// remote from another one at the same path, without reading its history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Birth {
    /// Of its git directory, where the file system keeps that.
    pub created: Option<i64>,
    /// Of the `description` file that git writes once. Backups and copies keep it.
    pub described: Option<i64>,
}

impl Birth {
    pub fn is_same_as(self, other: Self) -> bool {
        let agree = |own: Option<i64>, other| own.is_some() && own == other;
        agree(self.created, other.created) || agree(self.described, other.described)
    }

    pub(super) fn was_before(self, millis: i64) -> bool {
        self.created
            .or(self.described)
            .is_some_and(|nanos| nanos / 1_000_000 < millis)
    }
}

impl Repository {
    pub fn discover(folder: &Path) -> Option<Self> {
        Self::nearest(folder).filter(|repository| !repository.is_dotfiles_above(folder))
    }

    fn nearest(folder: &Path) -> Option<Self> {
        folder
            .ancestors()
            .find_map(|root| Self::git(root).or_else(|| Self::jujutsu(root)))
    }

    /// A repository of the whole home folder does not make one project of all that lies below it.
    fn is_dotfiles_above(&self, folder: &Path) -> bool {
        folder != self.root && home::user_home().is_some_and(|home| resolved(&home) == self.root)
    }

    fn git(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() {
            dot_git
        } else {
            let pointer = file::text(&dot_git)?;
            resolved(&root.join(pointer.strip_prefix("gitdir:")?.trim()))
        };
        if !git_dir.join("HEAD").is_file() && !git_dir.join("config").is_file() {
            return None;
        }
        let common = follow(&git_dir, "commondir").unwrap_or_else(|| git_dir.clone());
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common,
        })
    }

    /// Jujutsu keeps a git directory in its store. A second workspace points at the first one's.
    fn jujutsu(root: &Path) -> Option<Self> {
        let dot_jj = Some(root.join(".jj")).filter(|folder| folder.is_dir())?;
        let repo = follow(&dot_jj, "repo").unwrap_or_else(|| dot_jj.join("repo"));
        let common = follow(&repo.join("store"), "git_target")?;
        // It has no current branch, so git's HEAD is not read.
        Some(Self {
            root: root.to_owned(),
            git_dir: dot_jj,
            common,
        })
    }

    /// The top of the repository that has this one as a submodule.
    pub fn superproject(&self) -> Option<PathBuf> {
        let is_absorbed = self.common.iter().any(|part| part == "modules");
        let outer = Self::discover(self.root.parent().filter(|_| is_absorbed)?)?;
        self.common.starts_with(&outer.common).then_some(outer.root)
    }

    pub fn birth(&self) -> Option<Birth> {
        let nanos =
            |time: SystemTime| Some(time.duration_since(UNIX_EPOCH).ok()?.as_nanos() as i64);
        let created = self.common.metadata().and_then(|folder| folder.created());
        let described = self
            .common
            .join("description")
            .metadata()
            .and_then(|file| file.modified());
        let birth = Birth {
            created: created.ok().and_then(nanos),
            described: described.ok().and_then(nanos),
        };
        birth.created.or(birth.described).map(|_| birth)
    }

    /// Whether it began as a clone, rather than with `git init`.
    pub fn was_cloned(&self) -> bool {
        let log = file::text(&self.common.join("logs/HEAD")).unwrap_or_default();
        log.lines()
            .next()
            .is_some_and(|first| first.contains("\tclone: from "))
    }
}

/// Whether the remote that Codex records in this folder is only that of the user's dotfiles.
pub fn is_below_dotfiles(folder: &Path) -> bool {
    let folder = resolved(folder);
    folder.is_dir()
        && Repository::nearest(&folder)
            .is_some_and(|repository| repository.is_dotfiles_above(&folder))
}

/// The folder that a one-line file in `folder` names.
fn follow(folder: &Path, pointer: &str) -> Option<PathBuf> {
    let target = file::text(&folder.join(pointer))?;
    Some(resolved(&folder.join(target.trim())))
}
