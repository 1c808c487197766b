use anyhow::Result;
use base::home::Home;
use capture::pauses::Pauses;

use crate::out::Out;

/// Stop capturing in every project; recall goes on
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex pause")]
pub struct Pause {}

/// Capture again; the paused stretch stays out of memory for good
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex resume")]
pub struct Resume {}

impl Pause {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        out.say(if Pauses::load(home)?.set(home, true)? {
            "Capture is paused until `hooks-codex resume`."
        } else {
            "Capture was already paused."
        })
    }
}

impl Resume {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        out.say(if Pauses::load(home)?.set(home, false)? {
            "Capture is on again."
        } else {
            "Capture was not paused."
        })
    }
}
