use anyhow::Result;
use base::home::Home;
use memory::rule::{Sort, scope};

use crate::here::Here;
use crate::listing;
use crate::out::Out;

/// List this project's notes, newest first
///
/// A note is a fact that the model or a teammate saved. `forget`, `rules edit` and `rules retire` take its id.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex notes\n  hooks-codex notes --all --json")]
pub struct Notes {
    /// Also list those that were retired, with when and why
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Notes {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let mut notes = here.store.statements(scope(&here.project.id))?;
        notes.retain(|row| row.sort == Sort::Note && (self.all || row.stands()));
        let if_empty = "No notes yet. The model saves one when it finds out something that lasts.";
        listing::print(&here, out, notes, self.json, if_empty)
    }
}
