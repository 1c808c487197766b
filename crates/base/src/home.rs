//! Where things live. The environment is read here and nowhere else.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use directories::{BaseDirs, ProjectDirs};

use crate::{files, text};

pub const PROGRAM: &str = "hooks-codex";
pub const HOME_VARIABLE: &str = "HOOKS_CODEX_HOME";
const PAGE_PREFIX: &str = "hooks-codex-view";

/// What we create in the data folder, besides the pages. `uninstall --purge` deletes these and no more.
#[derive(Clone, Copy)]
pub enum Entry {
    Store,
    Inbox,
    Shown,
    SetAside,
    Faults,
    Locks,
    Log,
    Notified,
    Pauses,
    Forgotten,
    KnownErrors,
    Plugin,
    Chats,
    Sync,
    Forwarded,
    Events,
    Held,
    Journal,
    Echoes,
    Learned,
    Merges,
    Model,
    /// The SHA-256 of the model. Search by meaning is on while this file exists.
    ModelDigest,
}

impl Entry {
    pub const ALL: &[Self] = &[
        Self::Store,
        Self::Inbox,
        Self::Shown,
        Self::SetAside,
        Self::Faults,
        Self::Locks,
        Self::Log,
        Self::Notified,
        Self::Pauses,
        Self::Forgotten,
        Self::KnownErrors,
        Self::Plugin,
        Self::Chats,
        Self::Sync,
        Self::Forwarded,
        Self::Events,
        Self::Held,
        Self::Journal,
        Self::Echoes,
        Self::Learned,
        Self::Merges,
        Self::Model,
        Self::ModelDigest,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Store => "memory.db",
            Self::Inbox => "inbox",
            Self::Shown => "shown",
            Self::SetAside => "set-aside",
            Self::Faults => "faults",
            Self::Locks => "locks",
            Self::Log => "hooks-codex.log",
            Self::Notified => "notified",
            Self::Pauses => "pauses.json",
            Self::Forgotten => "forgotten.jsonl",
            Self::KnownErrors => "known-errors",
            Self::Plugin => "hooks-codex-plugin",
            Self::Learned => "learned",
            Self::Chats => "chats",
            Self::Sync => "sync",
            Self::Forwarded => "forwarded.json",
            Self::Events => "events",
            Self::Held => "held",
            Self::Journal => "saved.jsonl",
            Self::Echoes => "echoes",
            Self::Merges => "merged-projects.jsonl",
            Self::Model => "hooks-codex-model.safetensors",
            Self::ModelDigest => "hooks-codex-model.sha256",
        }
    }
}

/// The data folder and the settings file.
#[derive(Clone, Debug)]
pub struct Home {
    pub data: PathBuf,
    pub config: PathBuf,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        if let Some(folder) = variable(HOME_VARIABLE) {
            // Hooks run inside the user's repository, where a relative path would put memory.
            ensure!(
                folder.is_absolute(),
                "{HOME_VARIABLE} must be an absolute path, not {}",
                folder.display()
            );
            return Ok(Self::at(&folder));
        }
        let dirs = has_home().then(|| ProjectDirs::from("", "", PROGRAM));
        let dirs = dirs
            .flatten()
            .context("no home folder; set HOME or HOOKS_CODEX_HOME")?;
        Ok(Self {
            data: dirs.data_local_dir().to_owned(),
            config: dirs.config_dir().join("config.toml"),
        })
    }

    pub fn at(folder: &Path) -> Self {
        Self {
            data: folder.to_owned(),
            config: folder.join("config.toml"),
        }
    }

    pub fn path(&self, entry: Entry) -> PathBuf {
        self.data.join(entry.name())
    }

    pub fn lock(&self, name: &str) -> PathBuf {
        self.path(Entry::Locks).join(format!("{name}.{PROGRAM}"))
    }

    pub fn fault(&self, part: &str) -> PathBuf {
        self.path(Entry::Faults).join(format!("{part}.{PROGRAM}"))
    }

    /// The record of what a session was told.
    pub fn shown(&self, project: &str, session: &str) -> PathBuf {
        self.path(Entry::Shown)
            .join(format!("{}-{}.jsonl", tag(project), tag(session)))
    }

    /// Where `view` writes the page of a project.
    pub fn page(&self, project: &str) -> PathBuf {
        self.data
            .join(format!("{PAGE_PREFIX}-{}.html", tag(project)))
    }

    pub fn pages(&self) -> Result<Vec<PathBuf>> {
        let is_page = |name: &str| name.starts_with(PAGE_PREFIX) && name.ends_with(".html");
        let mut paths = files::list(&self.data)?;
        paths.retain(|path| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(is_page)
        });
        Ok(paths)
    }

    pub fn searches_by_meaning(&self) -> bool {
        self.path(Entry::ModelDigest).exists()
    }

    /// The database and the two files that SQLite keeps beside it.
    pub fn store_files(&self) -> [PathBuf; 3] {
        ["", "-wal", "-shm"]
            .map(|suffix| self.data.join(format!("{}{suffix}", Entry::Store.name())))
    }
}

/// A name as it stands in the name of a file.
pub fn tag(name: &str) -> String {
    format!("{:016x}", text::digest([name]))
}

pub fn user_home() -> Option<PathBuf> {
    let dirs = has_home().then(BaseDirs::new)??;
    Some(dirs.home_dir().to_owned())
}

/// Without `HOME`, the C library is asked for the user's entry. If the password file lacks it, as
/// in many containers, a statically linked glibc loads other name services and crashes.
#[cfg(target_os = "linux")]
fn has_home() -> bool {
    if variable("HOME").is_some() {
        return true;
    }
    let user = rustix::process::getuid().as_raw().to_string();
    let entries = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    entries
        .lines()
        .any(|entry| entry.split(':').nth(2) == Some(&user))
}

#[cfg(not(target_os = "linux"))]
fn has_home() -> bool {
    true
}

/// The thread whose model has started this program, if the user has not.
pub fn model_thread() -> Option<String> {
    variable("CODEX_THREAD_ID").map(|id| id.to_string_lossy().into_owned())
}

pub fn codex_home() -> Result<PathBuf> {
    match variable("CODEX_HOME") {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => Ok(user_home()
            .context("no home folder; set CODEX_HOME")?
            .join(".codex")),
    }
}

/// Where models are downloaded from. Hugging Face's own tools take a mirror from the same variable.
pub fn model_hub() -> String {
    let mirror = variable("HF_ENDPOINT").map(|url| url.to_string_lossy().into_owned());
    let url = mirror.as_deref().unwrap_or("https://huggingface.co");
    url.trim_end_matches('/').to_owned()
}

/// The administrator's policy file for Codex.
pub fn system_requirements() -> PathBuf {
    match variable("ProgramData").filter(|_| cfg!(windows)) {
        Some(folder) => folder.join(r"OpenAI\Codex\requirements.toml"),
        None => "/etc/codex/requirements.toml".into(),
    }
}

/// The git settings outside any repository, weakest first.
pub fn git_configs() -> Vec<PathBuf> {
    let mut files = Vec::new();
    if variable("GIT_CONFIG_NOSYSTEM").is_none() {
        files.push(variable("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into()));
    }
    if let Some(file) = variable("GIT_CONFIG_GLOBAL") {
        files.push(file);
    } else if let Some(home) = user_home() {
        let xdg = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
        files.extend([xdg.join("git/config"), home.join(".gitconfig")]);
    }
    files
}

/// The variables that hold a provider's key. Hooks inherit them from Codex.
pub fn api_key_variables() -> Vec<std::ffi::OsString> {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Config {
        model_providers: std::collections::BTreeMap<String, Provider>,
    }
    #[derive(serde::Deserialize)]
    struct Provider {
        env_key: Option<String>,
    }
    let text = codex_home().and_then(|home| Ok(fs_err::read_to_string(home.join("config.toml"))?));
    let config: Config = text
        .ok()
        .and_then(|text| toml::from_str(&text).ok())
        .unwrap_or_default();
    let is_key = |name: &str| {
        name.ends_with("_API_KEY") || name.ends_with("OPENAI_KEY") || name == "CODEX_ACCESS_TOKEN"
    };
    let known = env::vars_os()
        .map(|(name, _)| name)
        .filter(|name| is_key(&name.to_string_lossy().to_ascii_uppercase()));
    known
        .chain(
            config
                .model_providers
                .into_values()
                .filter_map(|provider| Some(provider.env_key?.into())),
        )
        .collect()
}

/// The memory CLI, which is installed beside the hooks.
pub fn memory_cli() -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(cli_file_name()))
}

/// The folders that this program may have been reached through, before any symlink is resolved.
pub fn program_folders() -> Vec<PathBuf> {
    let invoked = env::args_os()
        .next()
        .map(PathBuf::from)
        .filter(|path| path.components().count() > 1);
    let on_path = env::var_os("PATH")
        .map(|path| env::split_paths(&path).collect::<Vec<_>>())
        .unwrap_or_default();
    invoked
        .and_then(|path| Some(path.parent()?.to_owned()))
        .into_iter()
        .chain(on_path)
        .collect()
}

pub fn cli_file_name() -> String {
    format!("{PROGRAM}{}", env::consts::EXE_SUFFIX)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
