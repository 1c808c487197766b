use anyhow::Result;
use base::home::{self, Home};
use memory::ingest;
use memory::ingest::saving::{self, Saved};

use crate::here;
use crate::out::Out;

/// Save a standing rule
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex remember \"Run the linter before every commit\"\n  hooks-codex remember --global \"Answer in British English\""
)]
pub struct Remember {
    /// The rule, in your own words
    #[arg(required = true)]
    text: Vec<String>,
    /// For every project
    #[arg(long)]
    global: bool,
}

impl Remember {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let cwd = std::env::current_dir()?;
        let project = here::project()?;
        let thread = home::model_thread();
        let (saved, scope) = match &thread {
            Some(thread) => (Saved::Note(Some(thread)), project.id.as_str()),
            None if self.global => (Saved::GlobalRule, "in every project"),
            None => (Saved::Rule, project.id.as_str()),
        };
        let text = self.text.join(" ");
        let save = |writer: &mut _| saving::remember(writer, &project, &cwd, saved, &text);
        let (frame, replaced) = ingest::with_writer(home, save)?;
        out.heading(&frame, scope)?;
        out.quote(&frame.text)?;
        if thread.is_some() {
            out.say(
                "This ran in Codex's shell, so it is a note of this project. \
                 Only the user can save a rule.",
            )?;
        }
        for rule in replaced {
            let id = rule.id;
            out.say(format_args!(
                "It replaces this rule (undo: hooks-codex rules restore {id}):"
            ))?;
            out.quote(&rule.text)?;
        }
        Ok(())
    }
}
