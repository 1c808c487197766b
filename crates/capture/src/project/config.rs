//! The remote's URL, from git's settings as git reads them.

use std::path::Path;

use base::{home, paths, settings};
use glob::{MatchOptions, Pattern};

use super::repository::Repository;
use super::{file, head};

/// Git's own limit.
const INCLUDE_DEPTH: usize = 10;
const SECTIONS_READ: [&str; 4] = ["remote", "url", "include", "includeif"];

struct Setting {
    section: String,
    subsection: String,
    key: String,
    value: String,
}

impl Setting {
    fn is(&self, section: &str, key: &str) -> bool {
        self.section == section && self.key == key
    }
}

/// The URL of `origin`, else of the first remote, after `insteadOf` as Codex records it.
pub fn remote_url(repository: &Repository) -> Option<String> {
    let mut config = Config {
        repository,
        url: String::new(),
        settings: Vec::new(),
    };
    config.read(&repository.common.join("config"), 0);
    let mut urls = config
        .settings
        .iter()
        .filter(|setting| setting.is("remote", "url"));
    let origin = urls.clone().find(|setting| setting.subsection == "origin");
    config.url = origin.or(urls.next())?.value.clone();
    for path in home::git_configs() {
        config.read(&path, 0);
    }
    let Config { url, settings, .. } = config;
    let aliases = settings
        .iter()
        .filter(|alias| alias.is("url", "insteadof") && url.starts_with(&alias.value));
    Some(match aliases.max_by_key(|alias| alias.value.len()) {
        Some(alias) => format!("{}{}", alias.subsection, &url[alias.value.len()..]),
        None => url,
    })
}

struct Config<'a> {
    repository: &'a Repository,
    url: String,
    settings: Vec<Setting>,
}

impl Config<'_> {
    fn read(&mut self, path: &Path, depth: usize) {
        // Files that include each other several times would otherwise multiply.
        if depth > INCLUDE_DEPTH || self.settings.len() > 10_000 {
            return;
        }
        let Some((text, folder)) = file::text(path).zip(path.parent()) else {
            return;
        };
        for setting in parse(&text) {
            let includes = setting.is("include", "path")
                || setting.is("includeif", "path") && self.holds(&setting.subsection, folder);
            let included = includes.then(|| settings::expand(setting.value.as_ref()));
            self.settings.push(setting);
            if let Some(Ok(included)) = included {
                self.read(&folder.join(included), depth + 1);
            }
        }
    }

    /// Whether the condition of an `includeIf` in a file of `folder` holds.
    fn holds(&self, condition: &str, folder: &Path) -> bool {
        let git_dir = &self.repository.git_dir;
        match condition.split_once(':') {
            Some((kind @ ("gitdir" | "gitdir/i"), pattern)) => {
                let git_dir = git_dir.to_string_lossy().replace('\\', "/");
                matches(&folder_pattern(pattern, folder), &git_dir, kind == "gitdir")
            }
            Some(("onbranch", pattern)) => {
                head::branch(git_dir).is_some_and(|branch| matches(pattern, &branch, true))
            }
            Some(("hasconfig", test)) => test
                .strip_prefix("remote.*.url:")
                .is_some_and(|pattern| matches(pattern, &self.url, true)),
            _ => false,
        }
    }
}

fn folder_pattern(pattern: &str, config_folder: &Path) -> String {
    let below = |folder: &Path, rest: &str| {
        format!("{}/{rest}", paths::resolved(folder).display()).replace('\\', "/")
    };
    match (pattern.split_once('/'), home::user_home()) {
        (Some(("~", rest)), Some(home)) => below(&home, rest),
        (Some((".", rest)), _) => below(config_folder, rest),
        _ if Path::new(pattern).has_root() => pattern.to_owned(),
        _ => format!("**/{pattern}"),
    }
}

fn matches(pattern: &str, text: &str, case_sensitive: bool) -> bool {
    let all_below = if pattern.ends_with('/') { "**" } else { "" };
    let options = MatchOptions {
        case_sensitive,
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    Pattern::new(&format!("{pattern}{all_below}"))
        .is_ok_and(|pattern| pattern.matches_with(text, options))
}

fn parse(config: &str) -> Vec<Setting> {
    let mut section = String::new();
    let mut subsection = "";
    let mut settings = Vec::new();
    for line in config.trim_start_matches('\u{feff}').lines() {
        let mut line = line.trim();
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let (name, quoted) = header.split_once([' ', '\t', '.']).unwrap_or((header, ""));
            section = name.to_ascii_lowercase();
            subsection = quoted.trim().trim_matches('"');
            line = rest;
        }
        if let Some((key, value)) = line
            .split_once('=')
            .filter(|_| SECTIONS_READ.contains(&section.as_str()))
        {
            settings.push(Setting {
                section: section.clone(),
                subsection: subsection.to_owned(),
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
