//! Reads a repository's own files. Running `git` would cost more than a whole hook, and would
//! let a repository's settings run commands.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::home;
use crate::project::resolved;

const FILE_LIMIT: u64 = 4 << 20;

pub struct Repository {
    /// The top of this worktree.
    pub root: PathBuf,
    /// The git directory that all worktrees share.
    pub common: PathBuf,
    head: String,
}

impl Repository {
    pub fn discover(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|root| {
            let dot_git = root.join(".git");
            let git_dir = match dot_git.metadata().ok()?.is_dir() {
                true => dot_git,
                false => resolved(&root.join(read(&dot_git)?.strip_prefix("gitdir:")?.trim())),
            };
            let head = read(&git_dir.join("HEAD"))
                .or_else(|| git_dir.join("config").is_file().then(String::new))?;
            let common = read(&git_dir.join("commondir"))
                .map(|relative| resolved(&git_dir.join(relative.trim())));
            Some(Self {
                root: root.to_owned(),
                common: common.unwrap_or(git_dir),
                head,
            })
        })
    }

    pub fn branch(&self) -> Option<String> {
        // A repository with reftables keeps a placeholder in HEAD.
        self.head
            .trim()
            .strip_prefix("ref: refs/heads/")
            .filter(|name| *name != ".invalid")
            .map(str::to_owned)
    }

    /// The URL of `origin`, else of the first remote, after `insteadOf` as Codex records it.
    pub fn remote(&self) -> Option<String> {
        let mut settings = parse(&read(&self.common.join("config"))?);
        let urls = || {
            settings
                .iter()
                .filter(|setting| setting.section == "remote" && setting.key == "url")
        };
        let url = urls()
            .find(|setting| setting.subsection == "origin")
            .or(urls().next())?
            .value
            .clone();
        settings.extend(
            home::global_git_configs()
                .iter()
                .filter_map(|file| read(file))
                .flat_map(|text| parse(&text)),
        );
        let aliases = settings
            .iter()
            .filter(|setting| setting.section == "url" && setting.key == "insteadof");
        Some(
            match aliases
                .filter(|alias| url.starts_with(&alias.value))
                .max_by_key(|alias| alias.value.len())
            {
                Some(alias) => format!("{}{}", alias.subsection, &url[alias.value.len()..]),
                None => url,
            },
        )
    }

    /// Whether it began as a clone, rather than with `git init`.
    pub fn was_cloned(&self) -> bool {
        let log = read(&self.common.join("logs/HEAD")).unwrap_or_default();
        log.lines()
            .next()
            .is_some_and(|first| first.contains("\tclone: from "))
    }
}

fn read(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for ever.
    let length = path
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file())?
        .len()
        .min(FILE_LIMIT);
    let mut bytes = Vec::with_capacity(length as usize);
    std::fs::File::open(path)
        .ok()?
        .take(length)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

struct Setting {
    section: String,
    subsection: String,
    key: String,
    value: String,
}

fn parse(config: &str) -> Vec<Setting> {
    let (mut section, mut subsection) = (String::new(), "");
    let mut settings = Vec::new();
    for line in config.trim_start_matches('\u{feff}').lines() {
        let mut line = line.trim();
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let (name, quoted) = header.split_once([' ', '\t', '.']).unwrap_or((header, ""));
            (section, subsection, line) = (
                name.to_ascii_lowercase(),
                quoted.trim().trim_matches('"'),
                rest,
            );
        }
        if let Some((key, value)) = line
            .split_once('=')
            .filter(|_| section == "remote" || section == "url")
        {
            let (section, subsection) = (section.clone(), subsection.to_owned());
            settings.push(Setting {
                section,
                subsection,
                key: key.trim().to_ascii_lowercase(),
                value: unquote(value),
            });
        }
    }
    settings
}

fn unquote(raw: &str) -> String {
    let (mut value, mut quoted) = (String::new(), false);
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' => value.extend(chars.next()),
            '#' | ';' if !quoted => break,
            c => value.push(c),
        }
    }
    value.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn config_is_read_as_git_reads_it() {
        let config = "\u{feff}[Remote \"origin\"]\r\n\t# url = old\r\n\tURL = \"/a b#c\" ; note\r\n[remote.two] url=C:\\\\x\n";
        let urls = parse(config)
            .into_iter()
            .filter(|setting| setting.key == "url");
        let urls: Vec<_> = urls
            .map(|setting| format!("{} {}", setting.subsection, setting.value))
            .collect();
        assert_eq!(urls, ["origin /a b#c", r"two C:\x"]);
    }
}
