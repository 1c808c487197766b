//! Drives Codex with no terminal: named chats, heartbeats, and plugins as tools. Each command
//! starts an app-server and ends it, so nothing stays running. A leaf: the core does not know it.

mod heartbeat;
mod named;
pub mod plugins;
mod turn;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base::home::{self, Home};
use base::paths::resolved;
use base::settings::Settings;
use codex::app_server::AppServer;

pub use heartbeat::Heartbeat;
pub use named::{Chat, Status};

/// The Codex that chats run in, with a home of its own.
pub struct Host {
    home: Home,
    settings: Settings,
    codex_home: PathBuf,
    default_cwd: PathBuf,
}

impl Host {
    pub fn new(home: &Home) -> Result<Self> {
        let settings = Settings::load(home)?;
        let how = |problem: &str| {
            format!(
                "{problem}. Chats need a Codex home of their own. In {} write:\n\n  [chat]\n  codex_home = \"~/.codex-chat\"\n  \
                 default_cwd = \"~/work\"\n\nThen create it, log in and install the hooks there, so that chats remember:\n\n  \
                 mkdir ~/.codex-chat\n  CODEX_HOME=~/.codex-chat codex login\n  CODEX_HOME=~/.codex-chat hooks-codex install --trust",
                home.config.display()
            )
        };
        let codex_home = settings
            .chat
            .codex_home
            .clone()
            .with_context(|| how("chat.codex_home is not set"))?;
        let default_cwd = settings
            .chat
            .default_cwd
            .clone()
            .with_context(|| how("chat.default_cwd is not set"))?;
        let own = [
            home::codex_home().ok(),
            home::user_home().map(|folder| folder.join(".codex")),
        ];
        ensure!(
            own.iter()
                .flatten()
                .all(|own| resolved(own) != resolved(&codex_home)),
            how("chat.codex_home is your own Codex home")
        );
        ensure!(
            codex_home.is_dir(),
            how(&format!("{} does not exist", codex_home.display()))
        );
        Ok(Self {
            home: home.clone(),
            settings,
            codex_home,
            default_cwd,
        })
    }

    fn program(&self) -> &Path {
        self.settings
            .chat
            .codex_bin
            .as_deref()
            .unwrap_or("codex".as_ref())
    }

    fn server(&self) -> Result<AppServer> {
        AppServer::start(
            Command::new(self.program())
                .env("CODEX_HOME", &self.codex_home)
                .current_dir(&self.codex_home),
        )
    }
}
