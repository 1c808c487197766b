use std::path::PathBuf;

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};

use crate::here::Here;
use crate::out::{self, Out};

/// Write this project's memory as one self-contained page, and open it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex view\n  hooks-codex view --output memory.html")]
pub struct View {
    /// Write the page here, and do not open it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl View {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let page = crate::view::page(
            &here,
            &super::recall::preview(home, &here.project, None)?.text(),
        )?;
        let path = self
            .output
            .as_ref()
            .map_or(Ok(home.path(Entry::Page)), std::path::absolute)?;
        files::replace_privately(&path, page.as_bytes())?;
        out.say(format_args!("Wrote {}", path.display()))?;
        if let Some(Err(error)) = self.output.is_none().then(|| open::that_detached(&path)) {
            out::warn(&format!("no browser opened it: {error}"));
        }
        Ok(())
    }
}
