//! `config.toml`. It is read from the user's own folder only, never from a repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::home::{self, Home};

/// Room for context below Codex's limit, whatever the budgets add up to.
const BUDGET_LIMIT: usize = 8_000;

/// An unknown key is an error: it may be a mistyped exclusion.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub deadline_ms: u64,
    pub brief_bytes: usize,
    pub prompt_bytes: usize,
    pub memory_lines: bool,
    pub exclude: Vec<PathBuf>,
    pub redact: Vec<String>,
    pub retention_days: Option<u32>,
    pub allow_destructive_actions: Permission,
    pub hive_mind: HiveMind,
    pub extension: Vec<Extension>,
    pub sync: Sync,
    pub chat: Chat,
    pub plugins: BTreeMap<String, PluginSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            deadline_ms: 250,
            brief_bytes: 2_400,
            prompt_bytes: 1_200,
            memory_lines: true,
            exclude: Vec::new(),
            redact: Vec::new(),
            retention_days: None,
            allow_destructive_actions: Permission::Never,
            hive_mind: HiveMind::default(),
            extension: Vec::new(),
            sync: Sync::default(),
            chat: Chat::default(),
            plugins: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Never,
    Always,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HiveMind {
    pub cli_path: Option<PathBuf>,
    pub node_path: Option<PathBuf>,
    pub pass_api_keys: bool,
    pub recall_untagged: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sync {
    pub author: Option<String>,
    pub machine: Option<String>,
    pub background_minutes: Option<u32>,
    pub remote: Vec<Remote>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remote {
    pub url: String,
    pub key_file: PathBuf,
    /// Set for a team's remote, which holds this one project.
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chat {
    pub codex_home: Option<PathBuf>,
    pub default_cwd: Option<PathBuf>,
    pub codex_bin: Option<PathBuf>,
    pub visible_replies: VisibleReplies,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VisibleReplies {
    #[default]
    Automatic,
    MessageTool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSettings {
    pub marketplace: Option<String>,
    pub name: Option<String>,
    pub enabled: Option<bool>,
    pub allow_destructive_actions: Option<Permission>,
}

/// The moments at which an extension can be called.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    BeforePromptBuild,
    LlmInput,
    LlmOutput,
    AfterToolCall,
    ToolResult,
    BeforeMessageWrite,
    BeforeCompaction,
    AfterCompaction,
    AgentEnd,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub name: String,
    pub command: Vec<String>,
    pub events: Vec<Lifecycle>,
    #[serde(default = "default_timeout")]
    pub timeout_ms: u64,
}

fn default_timeout() -> u64 {
    5_000
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self> {
        let Some(text) = files::found(fs_err::read_to_string(&home.config))? else {
            return Ok(Self::default());
        };
        Self::parse(&text).with_context(|| format!("cannot use {}", home.config.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut settings: Self = toml::from_str(text).map_err(|error| {
            let before = crate::text::head(text, error.span().map_or(0, |span| span.start));
            anyhow!(
                "line {}: {}",
                before.matches('\n').count() + 1,
                error.message()
            )
        })?;
        ensure!(
            (1..=60_000).contains(&settings.deadline_ms),
            "deadline_ms must be between 1 and 60000"
        );
        ensure!(
            settings.brief_bytes <= BUDGET_LIMIT,
            "brief_bytes must be at most {BUDGET_LIMIT}"
        );
        ensure!(
            settings.prompt_bytes <= BUDGET_LIMIT,
            "prompt_bytes must be at most {BUDGET_LIMIT}"
        );
        ensure!(
            settings.retention_days != Some(0),
            "retention_days must be 1 or more; leave it out to keep everything"
        );
        ensure!(
            settings.sync.background_minutes != Some(0),
            "background_minutes must be 1 or more"
        );
        let Self {
            exclude,
            hive_mind,
            sync,
            chat,
            ..
        } = &mut settings;
        let single = [
            ("cli_path", &mut hive_mind.cli_path),
            ("node_path", &mut hive_mind.node_path),
            ("codex_home", &mut chat.codex_home),
            ("default_cwd", &mut chat.default_cwd),
        ];
        let paths = single
            .into_iter()
            .filter_map(|(key, path)| Some((key, path.as_mut()?)));
        let paths = paths.chain(exclude.iter_mut().map(|folder| ("exclude", folder)));
        for (key, path) in paths.chain(
            sync.remote
                .iter_mut()
                .map(|remote| ("key_file", &mut remote.key_file)),
        ) {
            *path = absolute(key, path)?;
        }
        chat.codex_bin = chat.codex_bin.as_deref().map(expand).transpose()?;
        check_extensions(&settings.extension)?;
        Ok(settings)
    }

    /// Whether ingest must pass stored frames on to other programs.
    pub fn passes_on(&self) -> bool {
        !self.extension.is_empty() || self.hive_mind.cli_path.is_some()
    }

    pub fn extensions(&self, event: Lifecycle) -> impl Iterator<Item = &Extension> {
        self.extension
            .iter()
            .filter(move |extension| extension.events.contains(&event))
    }

    pub fn deadline(&self) -> Duration {
        Duration::from_millis(self.deadline_ms)
    }
}

/// A relative path would mean another place in every session, so it is refused.
fn absolute(key: &str, path: &Path) -> Result<PathBuf> {
    let path = expand(path)?;
    ensure!(
        path.has_root(),
        "{key}: {} must be an absolute path or start with ~/",
        path.display()
    );
    Ok(path)
}

/// Puts the home folder in place of a leading `~`.
pub fn expand(path: &Path) -> Result<PathBuf> {
    let Ok(rest) = path.strip_prefix("~") else {
        return Ok(path.to_owned());
    };
    Ok(home::user_home()
        .context("no home folder for ~")?
        .join(rest))
}

fn check_extensions(extensions: &[Extension]) -> Result<()> {
    for (
        index,
        Extension {
            name,
            command,
            timeout_ms,
            ..
        },
    ) in extensions.iter().enumerate()
    {
        ensure!(
            extensions[..index]
                .iter()
                .all(|earlier| earlier.name != *name),
            "two extensions are named {name:?}"
        );
        ensure!(
            !command.is_empty(),
            "extension {name:?} has an empty command"
        );
        ensure!(
            (1..=60_000).contains(timeout_ms),
            "timeout_ms of extension {name:?} must be between 1 and 60000"
        );
    }
    Ok(())
}
