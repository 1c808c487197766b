use std::time::Duration;

use anyhow::{Context, Result};
use base::files;
use base::home::Home;
use base::settings::Settings;
use base::text::count;
use capture::health;

use crate::here::Here;
use crate::out::Out;

/// Send what is waiting to hive-mind now
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex forward\n  hooks-codex forward --history")]
pub struct Forward {
    /// Also send every older prompt and reply, of every project
    #[arg(long)]
    history: bool,
}

impl Forward {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let settings = Settings::load(home)?;
        let cli = hive::Cli::configured(home, &settings)
            .context("no hive-mind CLI is set; run `hooks-codex install --cli-path PATH`")?;
        drop(Here::open(home)?);
        let lock = files::lock(&home.lock(hive::PART), Duration::from_secs(60))?;
        let _lock = lock.context("ingest is forwarding; `hooks-codex status` shows the backlog")?;
        if self.history {
            hive::forward::begin(home, true)?;
        }
        let sent = health::track(home, hive::PART, hive::forward::run(&cli))?;
        out.say(format_args!(
            "Made {} to hive-mind; nothing is waiting.",
            count(sent, "call")
        ))
    }
}
