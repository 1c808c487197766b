use anyhow::Result;
use base::home::{self, Home};
use base::text::count;
use memory::ingest::{self, repair};

use super::import;
use crate::out::Out;
use crate::progress::Progress;

/// Rebuild a damaged or lost store from what is left and from Codex's history
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex repair\n  hooks-codex repair --rebuild")]
pub struct Repair {
    /// Also derive the index, rules and fixes anew, and apply your `redact` patterns for good
    #[arg(long)]
    rebuild: bool,
}

impl Repair {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let rollouts = import::history(&home::codex_home()?);
        let progress = Progress::over(&rollouts)?;
        let repaired = repair::repair(home, &rollouts, |path| progress.advance(path))?;
        drop(progress);
        if let Some(repaired) = &repaired {
            for path in &repaired.set_aside {
                out.say(format_args!(
                    "Set the damaged store aside as {}.",
                    path.display()
                ))?;
            }
            out.say(format_args!(
                "Salvaged {}.",
                count(repaired.salvaged, "frame")
            ))?;
            import::print(out, &repaired.imported)?;
            out.say(
                "If you once imported an export, import it again, in case some of it was lost.",
            )?;
        }
        if self.rebuild {
            ingest::with_writer(home, repair::rebuild)?;
            out.say("Rebuilt the index, the rules and the fixes from the stored frames.")?;
        } else if repaired.is_none() {
            out.say("The store is sound; nothing to repair.")?;
        }
        Ok(())
    }
}
