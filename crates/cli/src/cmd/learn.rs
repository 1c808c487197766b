use anyhow::{Context, Result, ensure};
use base::home::{self, Home};
use base::text::count;
use memory::ingest::{self, saving};
use memory::recall::rules;
use memory::time;

use crate::here::Here;
use crate::learn::batches::{self, Batch};
use crate::learn::model::Model;
use crate::learn::proposals::{self, Proposal};
use crate::out::{self, Out};

/// Have your own Codex find lasting preferences in what you have typed in this project
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex learn\n  hooks-codex learn --yes")]
pub struct Learn {
    /// Do not ask, and accept every proposal
    #[arg(long, short)]
    yes: bool,
}

impl Learn {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        ensure!(
            home::model_thread().is_none(),
            "this ran in Codex's shell, and only the user can save rules"
        );
        let batches = batches::unread(home, &Here::open(home)?)?;
        if batches.is_empty() {
            return out.say("This project has no prompts that `learn` has not read.");
        }
        let prompts: usize = batches.iter().map(|batch| batch.prompts.len()).sum();
        let tokens: usize = batches.iter().map(Batch::tokens).sum();
        out.say(format_args!(
            "This sends {}, redacted, through your own Codex: {} and about {} of input.",
            count(prompts, "prompt"),
            count(batches.len(), "request"),
            count(tokens.next_multiple_of(100), "token"),
        ))?;
        ensure!(self.accepts(out, "Go on?")?, "nothing was sent");

        let mut model = Model::start()?;
        let mut accepted = 0;
        for (number, batch) in (1..).zip(&batches) {
            out::remark(&format!("Reading batch {number} of {}.", batches.len()));
            let learned = self.learn_from(home, out, &mut model, batch);
            accepted += learned.context("stopped; `hooks-codex learn` goes on from this batch")?;
            batch.mark_as_read(home)?;
        }
        out.say(format_args!(
            "Accepted {}. `hooks-codex rules` lists your rules.",
            count(accepted, "proposal")
        ))
    }

    /// Returns how many proposals were accepted.
    fn learn_from(
        &self,
        home: &Home,
        out: &mut Out,
        model: &mut Model,
        batch: &Batch,
    ) -> Result<usize> {
        let Here { project, store } = Here::open(home)?;
        let standing = rules::standing(&store, &project, usize::MAX)?;
        let known = rules::all_statements(&store, &project)?;
        drop(store);
        let reply = model.ask(&batch.request(&standing))?;
        let mut accepted = 0;
        for proposal in proposals::checked(&reply, &batch.prompts, &known) {
            describe(out, &proposal)?;
            if !self.accepts(out, "Accept?")? {
                continue;
            }
            ingest::with_writer(home, |writer| match &proposal {
                Proposal::Save(rule) => saving::learn(writer, &project, rule),
                Proposal::Retire { rule, .. } => saving::amend(writer, *rule, false).map(drop),
            })?;
            accepted += 1;
        }
        Ok(accepted)
    }

    fn accepts(&self, out: &mut Out, question: &str) -> Result<bool> {
        if self.yes {
            std::io::Write::flush(out)?;
            return Ok(true);
        }
        out.ask(question)?
            .context("there was no answer; --yes skips the questions")
    }
}

fn describe(out: &mut Out, proposal: &Proposal) -> Result<()> {
    match proposal {
        Proposal::Save(rule) => {
            let scope = if rule.is_global() {
                " for all projects"
            } else {
                ""
            };
            let occasion = rule
                .about
                .occasion
                .as_ref()
                .map(|occasion| format!(" ({occasion})"));
            let date = time::date(rule.at);
            out.say(format_args!(
                "A rule{scope}, typed on {date}{}:",
                occasion.unwrap_or_default()
            ))?;
            out.quote(&rule.text)
        }
        Proposal::Retire { words, since, .. } => {
            out.say(format_args!(
                "Retire this rule, since you typed \"{since}\":"
            ))?;
            out.quote(words)
        }
    }
}
