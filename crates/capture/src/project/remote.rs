//! One id for all the spellings of a remote.

use std::path::Path;

use base::paths::{self, resolved};

/// These hosts ignore the letter case of a path.
const CASELESS_HOSTS: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "dev.azure.com"];

/// Whether a project id means the same on every machine: it names a host, or a bare repository
/// that serves as a remote.
pub fn is_portable(id: &str) -> bool {
    let folder = Path::new(id);
    !is_path(id) || folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

fn is_path(id: &str) -> bool {
    id.starts_with(['/', '\\']) || id.get(1..2) == Some(":")
}

/// `/a/.git` and `/a` are one project, so `git init` keeps a folder's memory.
pub fn local_id(git_dir: &Path) -> String {
    let inner = [".git", ".jj/repo/store/git"]
        .into_iter()
        .find(|inner| git_dir.ends_with(inner));
    let depth = inner.map_or(0, |inner| Path::new(inner).iter().count());
    paths::spelled(git_dir.ancestors().nth(depth).unwrap_or(git_dir))
}

/// A relative path in `url` starts from `base`.
pub fn id(url: &str, base: &Path) -> Option<String> {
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
    let authority = authority.rsplit('@').next()?.to_lowercase();
    // An SSH port says nothing about the web address of the same repository; a web port names a server.
    let host = match authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
    {
        Some((host, port)) if !scheme.starts_with("http") || port == "80" || port == "443" => host,
        _ => &authority,
    };
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path
        .strip_suffix(".git")
        .unwrap_or(path)
        .trim_end_matches('/');
    Some(canonical(&format!("{host}/{path}")))
}

/// The one id of a repository whose host serves SSH and HTTPS under different names or paths.
pub fn canonical(id: &str) -> String {
    let Some((host, path)) = id.split_once('/').filter(|_| !is_path(id)) else {
        return id.to_owned();
    };
    let mut parts: Vec<_> = path.split('/').collect();
    let host = match (host, &parts[..]) {
        ("ssh.github.com", _) => "github.com",
        ("altssh.gitlab.com", _) => "gitlab.com",
        ("altssh.bitbucket.org", _) => "bitbucket.org",
        ("ssh.dev.azure.com" | "vs-ssh.visualstudio.com", ["v3", ..]) => {
            parts.remove(0);
            "dev.azure.com"
        }
        (old_azure, _) if old_azure.ends_with(".visualstudio.com") => {
            parts.retain(|part| *part != "DefaultCollection");
            parts.insert(0, old_azure.trim_end_matches(".visualstudio.com"));
            "dev.azure.com"
        }
        // Bitbucket Data Center, perhaps below a path of its own.
        (_, ["scm", key, name] | [_, "scm", key, name]) if !host.contains("gitlab") => {
            let server = host.split(':').next().unwrap_or(host);
            return format!("{server}/{key}/{name}").to_lowercase();
        }
        _ => host,
    };
    if host == "dev.azure.com" {
        // The project's name may be left out if the repository has the same.
        if let [_, "_git", name] = parts[..] {
            parts[1] = name;
        }
        parts.retain(|part| *part != "_git");
    }
    let id = format!("{host}/{}", parts.join("/"));
    if CASELESS_HOSTS.contains(&host) {
        id.to_lowercase()
    } else {
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(url: &str) -> String {
        super::id(url, Path::new("/work")).unwrap()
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

    #[test]
    fn ssh_and_https_are_one_project_on_hosts_that_spell_them_apart() {
        for (ssh, https) in [
            (
                "ssh://git@ssh.github.com:443/acme/api.git",
                "https://github.com/acme/api",
            ),
            (
                "git@ssh.dev.azure.com:v3/acme/Shop/api",
                "https://acme@dev.azure.com/acme/Shop/_git/api",
            ),
            (
                "acme@vs-ssh.visualstudio.com:v3/acme/shop/api",
                "https://acme.visualstudio.com/DefaultCollection/shop/_git/api",
            ),
            (
                "git@ssh.dev.azure.com:v3/acme/api/api",
                "https://dev.azure.com/acme/_git/api",
            ),
            (
                "ssh://git@example.com:7999/shop/api.git",
                "https://example.com/scm/SHOP/api.git",
            ),
        ] {
            assert_eq!(id(ssh), id(https));
            assert_eq!(canonical(&id(ssh)), id(ssh));
        }
    }
}
