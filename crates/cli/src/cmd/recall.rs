use anyhow::Result;
use base::home::Home;
use capture::block::MARGIN;
use capture::gate::Gate;
use capture::project::Project;
use capture::request::{Question, Request};
use memory::frame::Frame;
use memory::recall;
use memory::recall::Recalled;

use crate::for_hooks::ask_hive_mind;
use crate::here::Here;
use crate::out::{self, Out};
use crate::told;

/// Print what a new session or a prompt would be told; stores nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex recall\n  hooks-codex recall why did we pick postgres"
)]
pub struct Recall {
    /// A prompt [default: none, which gives the brief of a new session]
    prompt: Vec<String>,
    /// Print a JSON array of the frames
    #[arg(long)]
    json: bool,
}

pub fn preview(home: &Home, project: &Project, prompt: Option<&str>) -> Result<Recalled> {
    let gate = Gate::load(home)?;
    let cwd = std::env::current_dir()?;
    let question = match prompt {
        Some(prompt) => Question::Prompt(gate.clean(prompt)),
        None => Question::Brief(String::new()),
    };
    let request = Request {
        project: project.clone(),
        folder: project.folder_of(&cwd),
        session: None,
        transcript: None,
        reverts: Vec::new(),
        is_captured: gate.refusal(base::time::now(), &cwd, project).is_none(),
        questions: vec![question],
        wait_ms: 0,
    };
    let elsewhere = || ask_hive_mind(home, &gate, project).unwrap_or_default();
    recall::answer(home, &gate.settings, &request, elsewhere)
}

impl Recall {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let prompt = (!self.prompt.is_empty()).then(|| self.prompt.join(" "));
        let recalled = preview(home, &here.project, prompt.as_deref())?;
        if !self.json {
            explain_silence(&here, &recalled, prompt.is_some())?;
            return recalled.text().lines().try_for_each(|line| out.say(line));
        }
        let mut frames: Vec<Frame> = Vec::new();
        for told in recalled.contexts.iter().flat_map(|context| context.told()) {
            let frame = here.store.find(told.frame)?.map(|(_, frame)| frame);
            frames.extend(frame.filter(|frame| !frames.contains(frame)));
        }
        out.json(&frames.iter().map(Frame::with_summary).collect::<Vec<_>>())
    }
}

/// This goes to stderr, so that stdout is only ever what a hook would inject.
fn explain_silence(here: &Here, recalled: &Recalled, is_prompt: bool) -> Result<()> {
    for context in recalled
        .contexts
        .iter()
        .filter(|context| context.told().next().is_none())
    {
        let reason = if is_prompt {
            context.reason
        } else {
            "there are no rules, notes or recent work to tell"
        };
        here.remark_on_nothing(&format!("Nothing is recalled, because {reason}."))?;
        for miss in &context.misses {
            if let Some((_, frame)) = here.store.find(miss.frame)? {
                out::remark(&format!("{} {}", frame.id, told::describe(miss)));
                out::remark(&format!("{MARGIN}{}", told::short(&frame.summary())));
            }
        }
    }
    Ok(())
}
