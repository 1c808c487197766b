use anyhow::{Result, ensure};
use base::home::Home;
use base::settings::Settings;
use base::text;
use base::text::count;
use clap::ArgGroup;
use memory::forget::{self, Plan, Target};
use memory::frame::Frame;
use memory::ingest;
use memory::store::Named;

use crate::here::Here;
use crate::out::Out;

const FRAMES_SHOWN: usize = 20;

/// Show what would go, then remove it for good
#[derive(clap::Args)]
#[command(group = ArgGroup::new("target").required(true))]
#[command(
    after_help = "Examples:\n  hooks-codex forget 3f9c2a71d04be856\n  hooks-codex forget --matching \"old-host.internal\" --all-projects\n  hooks-codex forget --project --yes"
)]
pub struct Forget {
    /// Ids of frames, rules or notes, or their starts
    #[arg(group = "target", value_name = "ID")]
    ids: Vec<String>,
    /// A whole session
    #[arg(long, group = "target", value_name = "ID")]
    session: Option<String>,
    /// Everything of this project
    #[arg(long, group = "target")]
    project: bool,
    /// Every frame of this project that contains this text, in any letter case
    #[arg(
        long,
        group = "target",
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    matching: Option<String>,
    /// With --matching, look in every project
    #[arg(long, conflicts_with_all = ["ids", "session", "project"])]
    all_projects: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        ensure!(
            !ingest::repair::is_unfinished(home)?,
            "the store is not whole; run `hooks-codex repair` first"
        );
        if self.yes {
            self.ids
                .iter()
                .try_for_each(|id| here.store.check_start_is_sure(id))?;
        }
        let target = match (self.session, self.matching) {
            (Some(session), _) => {
                Target::Session(here.store.whole_id(&session, &[Named::Session], None)?)
            }
            (_, Some(text)) => Target::Matching(
                text,
                here.scope(self.all_projects)?
                    .into_iter()
                    .map(|project| project.id)
                    .collect(),
            ),
            _ if self.project => Target::Project(here.project.id.clone()),
            _ => {
                let ids = self
                    .ids
                    .iter()
                    .map(|id| here.id(id, &[Named::Frame, Named::Statement]));
                Target::Ids(ids.collect::<Result<_>>()?)
            }
        };
        let plan = Plan::new(home, &here.store, &target)?;
        drop(here);
        if plan.is_empty() {
            return out.say("Nothing matches.");
        }
        for frame in plan.frames.values().chain(&plan.held).take(FRAMES_SHOWN) {
            out.heading(frame, &frame.project)?;
            out.quote(&text::clip(&text::one_line(&frame.text), 160))?;
        }
        if plan.frames.len() > FRAMES_SHOWN {
            out.say(format_args!(
                "and {} more",
                plan.frames.len() - FRAMES_SHOWN
            ))?;
        }
        for rule in &plan.statements {
            out.say(format_args!(
                "{}  cut out of the text that states it",
                rule.id
            ))?;
            out.quote(&rule.text)?;
        }
        let what = count(
            plan.frames.len() + plan.held.len() + plan.statements.len(),
            "frame",
        );
        if !self.yes {
            out.confirm(&format!("Forget {what}?"))?;
        }
        ingest::with_writer(home, |writer| forget::carry_out(writer, &plan))?;
        out.say(format_args!(
            "Forgot {what}. Codex's own rollouts keep their copy, but no import brings it back."
        ))?;
        let settings = Settings::load(home)?;
        let is_teammates = |frame: &Frame| frame.details.author.is_some();
        let any_own = !(plan.statements.is_empty() && plan.frames.values().all(is_teammates));
        let elsewhere = [
            (
                settings.hive_mind.cli_path.is_some(),
                "hive-mind keeps its copy of what was forwarded.",
            ),
            (
                plan.frames.values().any(is_teammates),
                "A teammate's frames are forgotten only on this machine.",
            ),
            (
                !settings.sync.remote.is_empty() && any_own,
                "Run `hooks-codex sync` to forget it on the remote and your other machines. A git host may keep old data.",
            ),
        ];
        elsewhere
            .iter()
            .filter(|(applies, _)| *applies)
            .try_for_each(|(_, note)| out.say(note))
    }
}
