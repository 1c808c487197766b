//! Our hooks.json entries. Codex's trust covers the command, timeout, matcher and status text, so
//! changing any of them makes every user trust the hooks again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base::home;
use base::paths::{absolute, resolved};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use codex::event::Event;
use serde::Serialize;

pub const DEFAULT_TIMEOUT: u64 = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    #[serde(skip)]
    pub event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matcher: Option<&'static str>,
    pub hooks: [Handler; 1],
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename = "command", rename_all = "camelCase")]
pub struct Handler {
    command: String,
    command_windows: String,
    timeout: u64,
    status_message: &'static str,
}

impl Handler {
    /// The command that Codex runs on this platform.
    pub fn effective_command(&self) -> &str {
        if cfg!(windows) {
            &self.command_windows
        } else {
            &self.command
        }
    }
}

pub fn groups(folder: &Path, timeout: u64) -> Result<Vec<Group>> {
    let group = |event: Event| {
        let path = event.program_in(folder);
        let path = path
            .to_str()
            .with_context(|| format!("{} is not valid Unicode", path.display()))?;
        let status_message = match event {
            Event::SessionStart => "Recalling project memory",
            Event::UserPromptSubmit => "Searching project memory",
            Event::PostToolUse => "Checking for a known fix",
            Event::Stop => "Saving to project memory",
            Event::PreCompact => "Saving memory before compaction",
            Event::SubagentStart => "Recalling your rules",
            Event::SessionEnd => "Saving the last turn",
        };
        let handler = Handler {
            command: shlex::try_quote(path)?.into(),
            command_windows: windows_command(path),
            timeout: timeout.min(event.longest_timeout()),
            status_message,
        };
        // SessionStart has no matcher: a list of sources would miss those that Codex adds.
        Ok(Group {
            event,
            matcher: (event == Event::PostToolUse).then_some("Bash"),
            hooks: [handler],
        })
    };
    Event::ALL.into_iter().map(group).collect()
}

/// The `requirements.toml` block that deploys the hooks under lockdown.
pub fn managed_block(groups: &[Group]) -> String {
    let quoted = |text: &str| toml_edit::Value::from(text).to_string();
    let mut block = "[features]\nhooks = true\n".to_owned();
    for Group {
        event,
        matcher,
        hooks: [handler],
    } in groups
    {
        block += &format!("\n[[hooks.{}]]\n", event.name());
        block += &matcher
            .map(|matcher| format!("matcher = {}\n", quoted(matcher)))
            .unwrap_or_default();
        block += &format!(
            "[[hooks.{}.hooks]]\ntype = \"command\"\ncommand = {}\ncommandWindows = {}\ntimeout = {}\nstatusMessage = {}\n",
            event.name(),
            quoted(&handler.command),
            quoted(&handler.command_windows),
            handler.timeout,
            quoted(handler.status_message),
        );
    }
    block
}

/// The executable that a command runs, if it is our hook for `event`.
pub fn program(command: &str, event: Event) -> Option<PathBuf> {
    let is_assignment = |word: &String| {
        word.split_once('=')
            .is_some_and(|(name, _)| !name.contains(['/', '\\']))
    };
    let quoted = shlex::split(command)
        .into_iter()
        .flatten()
        .find(|word| !is_assignment(word));
    // A bare Windows path is no shell word: its backslashes are not escapes.
    let bare = command
        .split(' ')
        .next()
        .filter(|word| word.get(1..3) == Some(":\\"))
        .map(str::to_owned);
    let path = bare.or(quoted)?;
    (path.rsplit(['/', '\\']).next()?.trim_end_matches(".exe") == event.program_name())
        .then(|| path.into())
}

/// Whether the user has joined commands of their own to a hook. Such an entry is theirs.
pub fn runs_more(command: &str) -> bool {
    let words = shlex::split(command.trim_end().trim_end_matches("|| true")).unwrap_or_default();
    let ends_first =
        |word: &String| word.ends_with(';') || ["&&", "||", "|", "&"].contains(&word.as_str());
    command.trim().contains('\n') || words.iter().rev().skip(1).any(ends_first)
}

/// Where the hook executables are: `given`, else beside this program. A package manager's
/// symlinks outlive an upgrade and the versioned folder behind them does not, so they win.
pub fn folder(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(given) = given {
        return Ok(absolute(given)?);
    }
    let real = resolved(&home::memory_cli()?)
        .parent()
        .context("this program has no folder")?
        .to_owned();
    let leads_here = |folder: &PathBuf| {
        Event::MAIN
            .iter()
            .all(|event| resolved(&event.program_in(folder)) == resolved(&event.program_in(&real)))
    };
    let folders = home::program_folders()
        .into_iter()
        .filter_map(|folder| absolute(&folder).ok());
    Ok(folders
        .filter(|folder| *folder != real)
        .find(leads_here)
        .unwrap_or(real))
}

pub fn check_executables(folder: &Path) -> Result<()> {
    for hook in Event::MAIN.map(|event| event.program_in(folder)) {
        for program in [
            hook.clone(),
            resolved(&hook).with_file_name(home::cli_file_name()),
        ] {
            ensure!(
                which::which(&program).is_ok(),
                "{} is missing or not executable; pass --hooks-dir with the folder that holds all the executables",
                program.display()
            );
        }
    }
    Ok(())
}

/// PowerShell needs `&` before a quoted path and cmd breaks on inner quotes, so the one form that
/// both run has no quotes: the path itself, its short name, or else an encoded PowerShell command.
fn windows_command(path: &str) -> String {
    let plain = |path: &String| {
        path.chars()
            .all(|c| c.is_alphanumeric() || r"\/:._-~".contains(c))
    };
    let mut spellings = [Some(path.to_owned()), short_name(path)]
        .into_iter()
        .flatten();
    if let Some(unquoted) = spellings.find(plain) {
        return unquoted;
    }
    // PowerShell ends a string at any of these quotes, unless it is doubled.
    let quoted = path
        .replace('\'', "''")
        .replace('‘', "‘‘")
        .replace('’', "’’");
    // Started this way, the hook has PowerShell's own pipes, and nothing recodes its output.
    let script = format!(
        "$p=[Diagnostics.ProcessStartInfo]::new('{quoted}');$p.UseShellExecute=$false;\
         [Diagnostics.Process]::Start($p).WaitForExit()"
    );
    let utf16: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encoded = BASE64_STANDARD.encode(utf16);
    format!("powershell -NoProfile -NonInteractive -InputFormat None -EncodedCommand {encoded}")
}

/// The path with its folder in 8.3 form. The file's name stays, since we know our hooks by it.
#[cfg(windows)]
fn short_name(path: &str) -> Option<String> {
    use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

    let (folder, file) = path.rsplit_once('\\')?;
    let long: Vec<u16> = folder.encode_utf16().chain([0]).collect();
    let mut short = [0; 1024];
    // SAFETY: `long` ends in a zero, and `short` is as long as stated.
    let length =
        unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    Some(format!(
        "{}\\{file}",
        String::from_utf16(
            short
                .get(..length as usize)
                .filter(|short| !short.is_empty())?
        )
        .ok()?
    ))
}

#[cfg(not(windows))]
fn short_name(_path: &str) -> Option<String> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// A change here costs every user their trust.
    #[test]
    fn what_trust_covers_is_frozen() {
        let groups = groups(Path::new("/opt/bin"), DEFAULT_TIMEOUT).unwrap();
        let lines: Vec<_> = groups
            .iter()
            .map(|group| serde_json::to_string(group).unwrap())
            .collect();
        insta::assert_snapshot!(lines.join("\n"), @r#"
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-session-start","commandWindows":"/opt/bin/hooks-codex-session-start","timeout":5,"statusMessage":"Recalling project memory"}]}
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-user-prompt-submit","commandWindows":"/opt/bin/hooks-codex-user-prompt-submit","timeout":5,"statusMessage":"Searching project memory"}]}
        {"matcher":"Bash","hooks":[{"type":"command","command":"/opt/bin/hooks-codex-post-tool-use","commandWindows":"/opt/bin/hooks-codex-post-tool-use","timeout":5,"statusMessage":"Checking for a known fix"}]}
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-stop","commandWindows":"/opt/bin/hooks-codex-stop","timeout":5,"statusMessage":"Saving to project memory"}]}
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-pre-compact","commandWindows":"/opt/bin/hooks-codex-pre-compact","timeout":5,"statusMessage":"Saving memory before compaction"}]}
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-session-start","commandWindows":"/opt/bin/hooks-codex-session-start","timeout":5,"statusMessage":"Recalling your rules"}]}
        {"hooks":[{"type":"command","command":"/opt/bin/hooks-codex-stop","commandWindows":"/opt/bin/hooks-codex-stop","timeout":3,"statusMessage":"Saving the last turn"}]}
        "#);
    }

    #[test]
    fn the_windows_command_never_has_quotes() {
        assert_eq!(
            windows_command(r"C:\bin\hooks-codex-stop.exe"),
            r"C:\bin\hooks-codex-stop.exe"
        );
        assert!(
            !windows_command(r"C:\Program Files (x86)\it's\hooks-codex-stop.exe")
                .contains(['"', '\'', '(', '&'])
        );
    }

    #[test]
    fn a_hook_is_ours_by_the_program_that_it_runs() {
        for command in [
            "'/a b/hooks-codex-stop'",
            "A=/x /bin/hooks-codex-stop || true",
            r"C:\bin\hooks-codex-stop.exe",
        ] {
            assert!(program(command, Event::Stop).is_some(), "{command}");
        }
        for command in [
            "echo hooks-codex-stop",
            "/bin/my-hooks-codex-stop",
            "/bin/hooks-codex-pre-compact",
        ] {
            assert!(program(command, Event::Stop).is_none(), "{command}");
        }
    }
}
