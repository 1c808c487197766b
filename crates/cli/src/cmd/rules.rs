use anyhow::Result;
use capture::home::Home;
use memory::frame::{Frame, GLOBAL, Importance, Kind};
use memory::recall::standing::{self, Rule};

use crate::here::Here;
use crate::out::{self, Out};

/// List the standing rules, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex rules\n  hooks-codex forget <id of a rule>")]
pub struct Rules {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Rules {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let alone = |Rule { rule, frame }| Frame {
            id: rule.id,
            text: rule.text,
            kind: Kind::Rule,
            importance: Importance::Critical,
            ..frame
        };
        let rules: Vec<_> = standing::rules(&here.store, here.project()?.as_ref(), usize::MAX)?
            .into_iter()
            .map(alone)
            .collect();
        if self.json {
            return out.json(&rules);
        }
        if rules.is_empty() {
            out::remark(
                "No rules yet. Tell Codex \"from now on ...\", or run `hooks-codex remember`.",
            );
        }
        for rule in rules {
            out.heading(
                &rule,
                if rule.project == GLOBAL {
                    "in every project"
                } else {
                    ""
                },
            )?;
            out.quote(&rule.text)?;
        }
        Ok(())
    }
}
