use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base::files;
use base::home::Home;

use crate::here::Here;
use crate::out::{self, Out};

/// Write this project's memory as one self-contained page, and open it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex view\n  hooks-codex view --output memory.html")]
pub struct View {
    /// Write the page here, or with - to stdout, and do not open it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl View {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let brief = super::recall::preview(home, &here.project, None)?;
        let page = crate::view::page(home, &here, &brief.text())?;
        let path = match &self.output {
            Some(path) if path == Path::new("-") => return Ok(out.write_all(page.as_bytes())?),
            Some(path) => std::path::absolute(path)?,
            None => home.page(&here.project.id),
        };
        files::replace_privately(&path, page.as_bytes())?;
        out.say(format_args!("Wrote {}", path.display()))?;
        if let Some(Err(error)) = self.output.is_none().then(|| open::that_detached(&path)) {
            out::warn(&format!("no browser opened it: {error}"));
        }
        Ok(())
    }
}
