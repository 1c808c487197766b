//! Whether each hook is registered exactly once, can be run, and is trusted.

use std::path::PathBuf;

use codex::event::Event;
use toml_edit::DocumentMut;

use super::{Answers, Check, Status};
use crate::hooks_json::{self, HooksJson};
use crate::trust::Listed;
use crate::{Site, entry, node_package, plugin};

const INSTALL: &str = "run `hooks-codex install`";
const ADD: &str = "run `hooks-codex install --trust` to add it";
const TRUST: &str = "trust it under /hooks in Codex, or run `hooks-codex install --trust`";

pub(super) struct Registered {
    /// Of hooks.json, or the plugin.
    pub source: Check,
    pub hooks: Vec<Check>,
    /// In the order of `Event::MAIN`, if every hook has one that can be run.
    pub commands: Option<Vec<String>>,
}

/// One registration of one of our hooks.
struct Hook<'a> {
    command: String,
    program: PathBuf,
    source: PathBuf,
    /// `None` if Codex does not list it, or cannot be asked.
    listed: Option<&'a Listed>,
}

pub(super) fn check(site: &Site, config: &DocumentMut, answers: Option<&Answers>) -> Registered {
    let is_plugin = plugin::is_installed(config);
    let paths: Vec<_> = [site.hooks_json()]
        .into_iter()
        .chain(is_plugin.then(|| plugin::hooks_file(site)))
        .collect();
    let files: Vec<_> = paths
        .iter()
        .map(|path| hooks_json::read(path).and_then(|bytes| HooksJson::parse(bytes.as_deref())))
        .collect();
    let listed = answers.map_or(&[][..], |answers| &answers.listing.hooks);
    let mut registered = Registered {
        source: source(site, config, answers, &files[0]),
        hooks: Vec::new(),
        commands: Some(Vec::new()),
    };
    for event in Event::ALL {
        let mut written = Vec::new();
        for (path, file) in paths.iter().zip(&files) {
            for found in file
                .iter()
                .flat_map(HooksJson::ours)
                .filter(|found| found.event == event)
            {
                let for_windows = found.handler["commandWindows"]
                    .as_str()
                    .filter(|_| cfg!(windows));
                let command = for_windows
                    .or(found.handler["command"].as_str())
                    .unwrap_or_default()
                    .to_owned();
                written.extend(found.program.map(|program| Hook {
                    command,
                    program,
                    source: path.clone(),
                    listed: None,
                }));
            }
        }
        let ours = listed
            .iter()
            .filter(|hook| hook.is_for(event))
            .filter_map(|hook| {
                let command = hook.command.clone()?;
                let as_written = written
                    .iter()
                    .find(|written| written.command == command)
                    .map(|written| written.program.clone());
                Some(Hook {
                    program: as_written.or_else(|| entry::program(&command, event))?,
                    command,
                    source: hook.source_path.clone(),
                    listed: Some(hook),
                })
            });
        let ours: Vec<_> = ours.collect();
        let hooks = if ours.is_empty() { written } else { ours };
        let mut check = judge(event, &hooks, answers);
        if is_plugin {
            check.remedy = check
                .remedy
                .replace("hooks-codex install", "hooks-codex install --plugin");
        }
        registered.hooks.push(check);
        if !Event::MAIN.contains(&event) {
            continue;
        }
        let command = hooks
            .into_iter()
            .find(|hook| which::which(&hook.program).is_ok())
            .map(|hook| hook.command);
        registered.commands = registered
            .commands
            .zip(command)
            .map(|(commands, command)| [commands, vec![command]].concat());
    }
    let is_node = |hook: &&Listed| {
        hook.enabled
            && node_package::owns(
                &serde_json::Value::Null,
                hook.command.as_deref().unwrap_or_default(),
                true,
            )
    };
    if files[0]
        .as_ref()
        .is_ok_and(|file| !file.node_handlers().is_empty())
        || listed.iter().any(|hook| is_node(&hook))
    {
        let detail = "the hooks of @waggle/hive-mind-hooks-codex are registered too, so turns are captured twice";
        registered
            .hooks
            .push(Check::fail("node package", detail, INSTALL));
    }
    registered
}

fn source(
    site: &Site,
    config: &DocumentMut,
    answers: Option<&Answers>,
    file: &anyhow::Result<HooksJson>,
) -> Check {
    if plugin::is_installed(config) {
        return match answers.is_some_and(|answers| answers.feature_is_off("plugins")) {
            true => Check::fail(
                "plugin",
                "`[features] plugins = false` turns the plugin off",
                "remove it from Codex's config.toml",
            ),
            false if !plugin::is_enabled(config) => Check::fail(
                "plugin",
                format!("{} is disabled", plugin::ID),
                "run `hooks-codex install --plugin`",
            ),
            false => Check::ok("plugin", format!("{} is installed", plugin::ID)),
        };
    }
    let path = site.hooks_json();
    let dropped = |why: String, remedy| {
        Check::fail(
            "hooks.json",
            format!("Codex drops all of {}: {why}", path.display()),
            remedy,
        )
    };
    let mut warnings = answers.iter().flat_map(|answers| &answers.listing.warnings);
    let warning = warnings.find(|warning| {
        warning.contains("failed to")
            && warning.contains(
                &*base::paths::resolved(&site.codex_home)
                    .join("hooks.json")
                    .to_string_lossy(),
            )
    });
    match file
        .as_ref()
        .map_err(|error| format!("{error:#}"))
        .and_then(|file| {
            file.check_shape()
                .map(|()| file.mended)
                .map_err(|error| error.to_string())
        }) {
        Ok(Some(fault)) => dropped(format!("it {fault}"), INSTALL),
        Err(why) => dropped(why, "mend the file"),
        Ok(None) => match warning {
            Some(warning) => dropped(warning.clone(), "mend the file"),
            None if path.exists() => {
                Check::ok("hooks.json", format!("{} is well formed", path.display()))
            }
            None => Check::ok("hooks.json", format!("there is no {}", path.display())),
        },
    }
}

fn judge(event: Event, hooks: &[Hook], answers: Option<&Answers>) -> Check {
    let name = event.name();
    let enabled: Vec<_> = hooks
        .iter()
        .filter(|hook| hook.listed.is_none_or(|listed| listed.enabled))
        .collect();
    let hook = match (&enabled[..], hooks) {
        (_, []) if event == Event::SubagentStart => {
            return Check::new(
                name,
                Status::Warn,
                "not installed, so a subagent may get no rules",
                ADD,
            );
        }
        (_, []) if event == Event::SessionEnd => {
            return Check::new(
                name,
                Status::Warn,
                "not installed, so an aborted last turn is stored late",
                ADD,
            );
        }
        (_, []) => return Check::fail(name, "not installed", INSTALL),
        ([], _) => return Check::fail(name, "disabled", "enable it under /hooks in Codex"),
        ([hook], _) => hook,
        (several, _) => {
            let sources: Vec<_> = several
                .iter()
                .map(|hook| hook.source.display().to_string())
                .collect();
            let detail = format!(
                "registered twice or more, so it runs twice: {}",
                sources.join(", ")
            );
            return Check::fail(
                name,
                detail,
                format!("{INSTALL}, and remove it from any other file"),
            );
        }
    };
    if which::which(&hook.program).is_err() {
        return Check::fail(
            name,
            format!(
                "dead path: {} is missing or not executable",
                hook.program.display()
            ),
            INSTALL,
        );
    }
    let Some(listed) = hook.listed else {
        return match answers {
            Some(_) => Check::fail(
                name,
                "installed, but Codex does not load it",
                "mend the failure above",
            ),
            None => Check::new(
                name,
                Status::Skip,
                "installed; whether Codex runs it was not checked",
                "",
            ),
        };
    };
    let matches_all = matches!(listed.matcher.as_deref(), None | Some("" | "*"));
    let narrowed = match event {
        Event::UserPromptSubmit | Event::Stop => false,
        Event::PostToolUse => {
            !matches_all
                && !listed
                    .matcher
                    .as_deref()
                    .unwrap_or_default()
                    .contains("Bash")
        }
        Event::SessionStart | Event::PreCompact | Event::SubagentStart | Event::SessionEnd => {
            !matches_all
        }
    };
    match listed.trust_status.as_str() {
        "modified" => Check::fail(name, "modified since it was trusted", TRUST),
        "trusted" | "managed" if narrowed || listed.is_async => Check::fail(
            name,
            "a matcher or `async` was added, so it misses events",
            INSTALL,
        ),
        status @ ("trusted" | "managed") => Check::ok(name, status),
        status => Check::fail(name, status, TRUST),
    }
}
