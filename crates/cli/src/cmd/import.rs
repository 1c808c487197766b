use std::path::{Path, PathBuf};

use anyhow::Result;
use capture::home::{self, Home};
use indicatif::{ProgressBar, ProgressStyle};
use memory::write::{Writer, import};

use crate::out::{Out, count};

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

pub fn history(codex_home: &Path) -> Result<Vec<PathBuf>> {
    import::find(
        &codex::rollout::folders(codex_home)
            .into_iter()
            .filter(|folder| folder.exists())
            .collect::<Vec<_>>(),
    )
}

impl Import {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let files = if self.paths.is_empty() {
            history(&home::codex_home()?)?
        } else {
            import::find(&self.paths)?
        };
        let (stores, files): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|path| hive::import::is_store(path));
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
        let style = ProgressStyle::with_template(
            "{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
        )?;
        let bar = ProgressBar::new(files.iter().map(|path| size(path)).sum()).with_style(style);
        let summary = Writer::run(home, |writer| {
            let mut summary = writer.import(&files, |path| bar.inc(size(path)))?;
            for store in &stores {
                summary.frames += hive::import::run(writer, store, &crate::here::place()?.id)?;
                summary.files += 1;
            }
            Ok(summary)
        });
        bar.finish_and_clear();
        let summary = summary?;
        if self.json {
            out.json(&summary)?;
        } else {
            out.say(format_args!(
                "Imported {} from {}.",
                count(summary.frames, "new frame"),
                count(summary.files, "file")
            ))?;
            for (reason, paths) in &summary.skipped {
                out.say(format_args!(
                    "Skipped in {}: {reason}",
                    count(paths.len(), "file")
                ))?;
                paths
                    .iter()
                    .take(EXAMPLES_SHOWN)
                    .try_for_each(|path| out.say(format_args!("  {}", path.display())))?;
            }
        }
        let all_refused =
            !self.paths.is_empty() && summary.unusable > 0 && summary.unusable == summary.files;
        if all_refused {
            Err(anyhow::Error::msg(crate::Reported))
        } else {
            Ok(())
        }
    }
}
