use std::path::{Path, PathBuf};

use anyhow::Result;
use base::home::{self, Home};
use base::text::count;
use memory::ingest::import::Summary;
use memory::ingest::{self, import};

use crate::out::Out;
use crate::progress::Progress;

const EXAMPLES_SHOWN: usize = 3;

/// Add Codex's history, an export or a hive-mind store to memory
#[derive(clap::Args, Default)]
#[command(
    after_help = "Examples:\n  hooks-codex import\n  hooks-codex import ~/old-laptop/.codex/sessions memory.jsonl"
)]
pub struct Import {
    /// Rollouts, exports, folders of them, or .mind stores [default: every rollout in the Codex home]
    paths: Vec<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn history(codex_home: &Path) -> Vec<PathBuf> {
    codex::rollout::locate::all(codex_home).collect()
}

impl Import {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let files = if self.paths.is_empty() {
            history(&home::codex_home()?)
        } else {
            import::find(&self.paths)?
        };
        let (stores, files): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|path| hive::import::is_store(path));
        let progress = Progress::over(&files)?;
        let summary = ingest::with_writer(home, |writer| {
            let mut summary = import::run(writer, &files, |path| progress.advance(path))?;
            for store in &stores {
                summary.frames += hive::import::run(writer, store, &crate::here::project()?.id)?;
                summary.files += 1;
            }
            Ok(summary)
        })?;
        drop(progress);
        if self.json {
            out.json(&summary)?;
        } else {
            print(out, &summary)?;
        }
        if summary.frames > 0 && !self.json {
            out.say(
                "To find your lasting preferences in it, run `hooks-codex learn` in a project.",
            )?;
        }
        let is_all_refused = summary.unusable > 0 && summary.unusable == summary.files;
        if is_all_refused && !self.paths.is_empty() {
            return Err(anyhow::Error::msg(crate::Reported));
        }
        Ok(())
    }
}

pub fn print(out: &mut Out, summary: &Summary) -> Result<()> {
    let frames = count(summary.frames, "new frame");
    out.say(format_args!(
        "Imported {frames} from {}.",
        count(summary.files, "file")
    ))?;
    for (reason, paths) in &summary.skipped {
        out.say(format_args!(
            "Skipped in {}: {reason}",
            count(paths.len(), "file")
        ))?;
        for path in paths.iter().take(EXAMPLES_SHOWN) {
            out.say(format_args!("  {}", path.display()))?;
        }
        if paths.len() > EXAMPLES_SHOWN {
            out.say(format_args!("  and {} more", paths.len() - EXAMPLES_SHOWN))?;
        }
    }
    Ok(())
}
