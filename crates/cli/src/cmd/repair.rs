use anyhow::Result;
use capture::home::Home;
use memory::write::repair::repair;

use super::import::Import;
use crate::out::{Out, count};

/// Set a damaged store aside, salvage it and rebuild the rest from Codex's rollouts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex repair")]
pub struct Repair {}

impl Repair {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let Some(repaired) = repair(home)? else {
            return out.say("The store is sound; nothing to repair.");
        };
        out.say(format_args!(
            "Set the damaged store aside as {}.",
            repaired.set_aside.display()
        ))?;
        out.say(format_args!(
            "Salvaged {}.",
            count(repaired.salvaged, "frame")
        ))?;
        Import::default().run(home, out)
    }
}
