//! Which project a folder belongs to: its normalised remote, else its repository, else itself.

use std::path::{Path, PathBuf};

use codex::rollout::Thread;
use serde::{Deserialize, Serialize};

use crate::git::Repository;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// `host/path` of the remote, or an absolute path.
    pub id: String,
    /// The id that it has without a remote.
    pub local: String,
    /// The top of the worktree; file names are stored relative to it.
    pub root: PathBuf,
    pub branch: Option<String>,
}

impl Project {
    pub fn of(cwd: &Path) -> Self {
        let cwd = resolved(cwd);
        let Some(repository) = Repository::discover(&cwd) else {
            return Self::folder(cwd);
        };
        let local = local_id(&repository.common);
        let id = repository
            .remote()
            .and_then(|url| remote_id(&url, Path::new(&local)));
        Self {
            id: id.unwrap_or_else(|| local.clone()),
            local,
            branch: repository.branch(),
            root: repository.root,
        }
    }

    /// The project of recorded work. The folder may be gone, or hold another repository by now.
    pub fn of_recorded(cwd: &Path, thread: &Thread) -> Self {
        let mut project = if cwd.is_dir() {
            Self::of(cwd)
        } else {
            Self::folder(cwd.to_owned())
        };
        // The header describes only the repository where the thread began.
        let in_repository = project.root.join(".git").exists();
        let began_here = if in_repository && cwd != thread.cwd {
            resolved(&thread.cwd).starts_with(&project.root)
        } else {
            cwd.starts_with(&thread.cwd)
        };
        let recorded = thread.remote.as_deref().filter(|_| began_here);
        match recorded.and_then(|url| remote_id(url, Path::new(&project.local))) {
            Some(id) => project.id = id,
            None if project.cloned_at().is_some_and(|at| at > thread.started) => {
                project.id = project.local.clone()
            }
            None => {}
        }
        project.branch = thread.branch.clone().filter(|_| began_here);
        project
    }

    fn folder(root: PathBuf) -> Self {
        let id = root.to_string_lossy().into_owned();
        Self {
            local: id.clone(),
            id,
            root,
            branch: None,
        }
    }

    /// Memory filed under `local` since this time is this repository's, from before it had a
    /// remote. Anything older belongs to whatever stood at the path before it.
    pub fn here_since(&self) -> i64 {
        self.cloned_at()
            .or_else(|| created(Path::new(&self.local)))
            .unwrap_or(0)
    }

    fn cloned_at(&self) -> Option<i64> {
        let repository = Repository::discover(&self.root).filter(Repository::was_cloned)?;
        Some(created(&repository.common).unwrap_or(i64::MAX))
    }
}

/// Whether a project id means the same on every machine: it names a host, or a bare repository
/// that serves as a remote.
pub fn is_portable(id: &str) -> bool {
    let is_path = id.starts_with(['/', '\\']) || id.get(1..2) == Some(":");
    !is_path || (Path::new(id).join("HEAD").is_file() && Path::new(id).join("objects").is_dir())
}

/// A path that holds without the current folder. Symlinks stay, unless `..` has to go through them.
pub fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let climbs = path
        .components()
        .any(|part| part == std::path::Component::ParentDir);
    Ok(if climbs {
        resolved(&path)
    } else {
        path.components().collect()
    })
}

/// The path with symlinks resolved, or as it is if it does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn created(path: &Path) -> Option<i64> {
    path.metadata()
        .and_then(|metadata| metadata.created())
        .ok()
        .map(crate::millis)
}

/// `/a/.git` and `/a` are one project, so `git init` keeps a folder's memory.
fn local_id(git_dir: &Path) -> String {
    let folder = git_dir
        .parent()
        .filter(|_| git_dir.ends_with(".git"))
        .unwrap_or(git_dir);
    folder.to_string_lossy().into_owned()
}

fn remote_id(url: &str, base: &Path) -> Option<String> {
    let on_disk = |path: &str| Some(local_id(&resolved(&base.join(path))));
    let (scheme, authority, path) = match (url.split_once("://"), url.split_once(':')) {
        _ if url.is_empty() => return None,
        (Some(("file", path)), _) => return on_disk(path),
        (Some((scheme, rest)), _) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            (scheme, authority, path)
        }
        (None, Some((host, path))) if host.len() > 1 && !host.contains(['/', '\\']) => {
            ("ssh", host, path)
        }
        _ => return on_disk(url),
    };
    let authority = authority
        .rsplit('@')
        .next()
        .unwrap_or(authority)
        .to_lowercase();
    // An SSH port says nothing about the web address of the same repository; a web port names a server.
    let host = match authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
    {
        Some((host, port)) if !scheme.starts_with("http") || port == "80" || port == "443" => host,
        _ => &authority,
    };
    let path = path
        .split(['?', '#'])
        .next()
        .unwrap_or(path)
        .trim_matches('/');
    let id = format!(
        "{host}/{}",
        path.strip_suffix(".git")
            .unwrap_or(path)
            .trim_end_matches('/')
    );
    Some(
        if text::listed("github.com gitlab.com bitbucket.org", host) {
            id.to_lowercase()
        } else {
            id
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(url: &str) -> String {
        remote_id(url, Path::new("/work")).unwrap()
    }

    #[test]
    fn every_spelling_of_a_remote_is_one_project() {
        for url in [
            "https://user:p@ss@GitHub.com:443/Acme/API.git/",
            "git@github.com:acme/api.git",
            "ssh://git@github.com:2222/acme/api",
            "https://github.com/acme/api?token=x",
        ] {
            assert_eq!(id(url), "github.com/acme/api");
        }
    }

    #[test]
    fn host_port_and_the_whole_path_tell_projects_apart() {
        assert_eq!(id("https://example.com/a/b/api.git"), "example.com/a/b/api");
        assert_eq!(
            id("http://example.com:3000/Acme/api"),
            "example.com:3000/Acme/api"
        );
    }
}
