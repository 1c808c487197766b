use anyhow::Result;
use codex::event::Event;
use codex::fake::FakeThread;
use installer::entry;
use installer::verify::trial::Scratch;
use serde_json::json;

use crate::out::{Out, Style};

/// Play two sessions through the real hooks in a scratch folder; needs no Codex
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex demo")]
pub struct Demo {}

enum Step {
    Run(&'static str, i32, &'static str),
    Edit(&'static str),
}

const NO_REDIS: &str = "Error: connect ECONNREFUSED 127.0.0.1:6379";
const FIRST_SESSION: [(&str, &[Step], &str); 4] = [
    (
        "Add rate limiting to the login endpoint.",
        &[
            Step::Run("pnpm test", 1, NO_REDIS),
            Step::Run("docker compose up -d redis", 0, ""),
            Step::Run("pnpm test", 0, "12 passed"),
        ],
        "The limiter keeps a sliding window in Redis. Shall I mock it in the tests?\n\
         Memory note: Limits are counted in Redis, because the API runs on three nodes.",
    ),
    (
        "No, we don't mock Redis in tests here.",
        &[],
        "The tests go on using the real one.\n\
         Memory rule: \"we don't mock Redis in tests here\" (when writing tests)",
    ),
    (
        "What should a blocked client get back? The staging password is hunter2.",
        &[],
        "A blocked client gets HTTP 429 with a Retry-After header of 60 seconds.",
    ),
    (
        "ok, go on",
        &[
            Step::Edit("src/limiter.ts"),
            Step::Edit("src/login.ts"),
            Step::Run(
                "pnpm test limiter",
                1,
                "AssertionError: expected 200 to equal 429",
            ),
        ],
        "The limiter is wired in, but the burst test still fails.",
    ),
];

impl Demo {
    pub fn run(self, out: &mut Out) -> Result<()> {
        let folder = entry::folder(None)?;
        entry::check_executables(&folder)?;
        let groups = entry::groups(&folder, entry::DEFAULT_TIMEOUT)?;
        let scratch = Scratch::new(
            &groups
                .iter()
                .map(|group| group.hooks[0].effective_command().to_owned())
                .collect::<Vec<_>>(),
        )?;

        out.painted(&out.paint(Style::Bold, "Session 1"))?;
        let mut first = scratch.thread("demo-1");
        scratch.fire(
            &mut first,
            Event::SessionStart,
            json!({"source": "startup"}),
        )?;
        for (prompt, steps, reply) in FIRST_SESSION {
            out.say(format_args!("  you:   {prompt}"))?;
            steps
                .iter()
                .try_for_each(|step| out.painted(&out.paint(Style::Dim, &step.describe())))?;
            let notice = scratch.turn(
                &mut first,
                prompt,
                |thread| steps.iter().for_each(|step| step.play(thread)),
                reply,
            )?;
            out.say(format_args!(
                "  codex: {}",
                reply.replace('\n', "\n         ")
            ))?;
            if !notice.is_empty() {
                out.painted(&out.paint(Style::Yellow, &format!("  hook:  {notice}")))?;
            }
        }

        out.painted(&out.paint(Style::Bold, "\nSession 2 starts, and the model is told:"))?;
        let mut second = scratch.thread("demo-2");
        let brief = scratch.fire(
            &mut second,
            Event::SessionStart,
            json!({"source": "startup"}),
        )?;
        out.painted(&out.paint(Style::Green, &brief.context))?;

        let prompt = "Which header does a blocked client get?";
        out.painted(&out.paint(
            Style::Bold,
            &format!("\nYou ask \"{prompt}\", and it is told:"),
        ))?;
        let recalled = scratch.fire(
            second.start_turn(),
            Event::UserPromptSubmit,
            json!({"prompt": prompt}),
        )?;
        out.painted(&out.paint(Style::Green, &recalled.context))?;

        out.painted(&out.paint(
            Style::Bold,
            &format!("\n`pnpm test` prints \"{NO_REDIS}\", and it is told:"),
        ))?;
        let failure = second.run("pnpm test", 1, NO_REDIS);
        out.painted(
            &out.paint(
                Style::Green,
                &scratch
                    .fire(&mut second, Event::PostToolUse, failure)?
                    .context,
            ),
        )?;
        scratch.fire(&mut second, Event::Stop, json!({}))?;
        out.say("\nNothing of this demo is kept. To give your own Codex a memory, run `hooks-codex install --trust`.")
    }
}

impl Step {
    fn describe(&self) -> String {
        match self {
            Self::Run(command, 0, _) => format!("         runs {command}"),
            Self::Run(command, _, output) => format!("         runs {command}: {output}"),
            Self::Edit(file) => format!("         edits {file}"),
        }
    }

    fn play(&self, thread: &mut FakeThread) {
        match *self {
            Self::Run(command, exit_code, output) => thread.command(command, exit_code, output),
            Self::Edit(file) => thread.edit(file),
        };
    }
}
