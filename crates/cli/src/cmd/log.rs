use anyhow::Result;
use base::home::Home;
use base::text;
use memory::recall::outline::Outline;
use memory::time;

use crate::here::Here;
use crate::out::{self, Out, Style};

/// List this project's sessions, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex log\n  hooks-codex log --limit 100 --json")]
pub struct Log {
    /// The most sessions to list
    #[arg(long, short = 'n', default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let outlines = here
            .row()?
            .map(|project| Outline::latest(&here.store, &project, self.limit))
            .transpose()?
            .unwrap_or_default();
        if self.json {
            return out.json(&outlines);
        }
        if outlines.is_empty() {
            out::remark("This project has no sessions yet.");
        }
        for outline in outlines {
            let state = if outline.unfinished {
                "  unfinished"
            } else {
                ""
            };
            let (ended, branch) = (
                time::date_and_time(outline.ended),
                outline.branch.unwrap_or_default(),
            );
            let when = format!("{ended}  {branch}{state}  {}", outline.origin);
            out.painted(&format!(
                "{}  {}",
                out.paint(Style::Yellow, &outline.session),
                out.paint(Style::Dim, when.trim_end())
            ))?;
            let files = (!outline.files.is_empty()).then(|| outline.files.join(", "));
            for (label, line) in [
                ("goal", outline.goal),
                ("outcome", outline.outcome),
                ("files", files),
                ("fails", outline.failure),
            ] {
                line.map(|line| {
                    out.quote(&format!(
                        "{label}: {}",
                        text::clip(&text::one_line(&line), 160)
                    ))
                })
                .transpose()?;
            }
        }
        Ok(())
    }
}
