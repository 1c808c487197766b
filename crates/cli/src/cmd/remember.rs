use anyhow::Result;
use capture::home::Home;
use memory::frame::{GLOBAL, Kind};
use memory::write::Writer;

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
        let place = here::place()?;
        let project = if self.global { GLOBAL } else { &place.id };
        let frame = Writer::run(home, |writer| {
            writer.remember(&place, project, Kind::Rule, &self.text.join(" "))
        })?;
        out.heading(
            &frame,
            if self.global {
                "in every project"
            } else {
                project
            },
        )?;
        out.quote(&frame.text)
    }
}
