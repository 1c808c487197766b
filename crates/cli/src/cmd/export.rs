use anyhow::Result;
use base::home::Home;
use base::text;
use memory::frame::Frame;
use memory::ingest::export;
use memory::time;

use crate::here::Here;
use crate::out::Out;

/// Print memory, oldest session first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex export --all-projects > memory.jsonl\n  hooks-codex export --format markdown"
)]
pub struct Export {
    /// Every project, and the global rules
    #[arg(long)]
    all_projects: bool,
    /// JSON Lines, which `import` reads back, or Markdown
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Jsonl,
    Markdown,
}

impl Export {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let markdown = self.format == Format::Markdown;
        for project in if self.all_projects {
            here.store.projects()?
        } else {
            Vec::from_iter(here.row()?)
        } {
            if markdown {
                out.say(format_args!("# {}\n", literal(&project.id)))?;
            }
            let mut sessions = here.store.sessions(&project, usize::MAX)?;
            sessions.sort_by(|a, b| (a.started, &a.id).cmp(&(b.started, &b.id)));
            for session in sessions {
                if markdown {
                    out.say(format_args!(
                        "## {}, session {}\n",
                        time::date(session.started),
                        literal(&session.id)
                    ))?;
                }
                for (_, frame) in here.store.timeline(&project, session.key)? {
                    if markdown {
                        write_markdown(out, &frame)?
                    } else {
                        out.json(&frame.with_summary())?
                    }
                }
            }
        }
        if !markdown {
            let project = (!self.all_projects).then_some(here.project.id.as_str());
            for marker in export::markers(home, project)? {
                out.json(&marker)?;
            }
        }
        Ok(())
    }
}

/// Stored text goes in a fence longer than any that it holds, so its markup stays text.
fn write_markdown(out: &mut Out, frame: &Frame) -> Result<()> {
    let body = text::printable(&frame.text);
    let fence = "`".repeat(longest_ticks(&body).max(2) + 1);
    let origin = frame.origin();
    let origin = if origin.is_empty() {
        origin
    } else {
        format!(", {}", literal(&origin))
    };
    out.say(format_args!(
        "**{}**, {}, `{}`{origin}\n\n{fence}text\n{body}\n{fence}\n",
        frame.kind.name(),
        time::date_and_time(frame.at),
        frame.id
    ))
}

fn literal(name: &str) -> String {
    let name = text::one_line(name);
    let ticks = "`".repeat(longest_ticks(&name) + 1);
    format!("{ticks} {name} {ticks}")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
