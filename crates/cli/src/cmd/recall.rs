use anyhow::Result;
use capture::gate::Gate;
use capture::home::Home;
use capture::project::Project;
use capture::recall::{Question, Request};
use memory::context::Context;
use memory::frame::Frame;
use memory::recall;

use crate::for_hooks::ask_hive_mind;
use crate::here::Here;
use crate::out::Out;

/// Print what a hook would inject; stores nothing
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

pub fn preview(home: &Home, project: &Project, prompt: Option<&str>) -> Result<Context> {
    let gate = Gate::load(home)?;
    let (question, bytes) = match prompt {
        Some(prompt) => (
            Question::Prompt(gate.clean(prompt)),
            gate.settings.prompt_bytes,
        ),
        None => (
            Question::Brief {
                source: String::new(),
                transcript: None,
            },
            gate.settings.brief_bytes,
        ),
    };
    let request = Request {
        project: project.clone(),
        session: None,
        question,
        bytes,
        wait_ms: 0,
        second_memory: false,
    };
    recall::answer(home, &request, || {
        ask_hive_mind(home, &gate, project).unwrap_or_default()
    })
}

impl Recall {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let context = preview(
            home,
            &here.place,
            (!self.prompt.is_empty())
                .then(|| self.prompt.join(" "))
                .as_deref(),
        )?;
        if !self.json {
            return context.text().lines().try_for_each(|line| out.say(line));
        }
        let mut frames: Vec<Frame> = Vec::new();
        for note in context.notes {
            frames.extend(
                here.store
                    .find(note.frame)?
                    .map(|(_, frame)| frame)
                    .filter(|frame| !frames.contains(frame)),
            );
        }
        out.json(&frames.iter().map(Frame::with_summary).collect::<Vec<_>>())
    }
}
