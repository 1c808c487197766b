//! The verbs.

mod chat;
mod completions;
mod demo;
mod export;
mod forget;
mod forward;
mod handoff;
mod import;
mod install;
mod learn;
mod log;
mod mcp;
mod notes;
mod pause;
mod plugins;
mod projects;
mod recall;
mod remember;
mod repair;
mod rules;
mod search;
mod semantic;
mod show;
mod status;
mod sync;
mod uninstall;
mod verify;
mod view;
mod why;

use std::io::Write;

use anyhow::Result;
use base::home::Home;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::out::Out;

/// Memory for OpenAI Codex: your rules, past decisions and where you left off
#[derive(Parser)]
#[command(
    name = "hooks-codex",
    version,
    max_term_width = 100,
    disable_help_subcommand = true
)]
#[command(
    after_help = "Examples:\n  hooks-codex demo\n  hooks-codex install --trust\n  hooks-codex search rate limit"
)]
pub struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Install(install::Install),
    Verify(verify::Verify),
    Uninstall(uninstall::Uninstall),
    Demo(demo::Demo),
    Import(import::Import),
    Learn(learn::Learn),
    Semantic(semantic::Semantic),
    Status(status::Status),
    Log(log::Log),
    Show(show::Show),
    Search(search::Search),
    Rules(rules::Rules),
    Notes(notes::Notes),
    Projects(projects::Projects),
    Recall(recall::Recall),
    Why(why::Why),
    Handoff(handoff::Handoff),
    View(view::View),
    Remember(remember::Remember),
    Forget(forget::Forget),
    Export(export::Export),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Repair(repair::Repair),
    Mcp(mcp::Mcp),
    Forward(forward::Forward),
    Sync(sync::Sync),
    Chat(chat::Chat),
    Plugins(plugins::Plugins),
    Completions(completions::Completions),
    Man(completions::Man),
}

/// The verbs as `--help` lists them. clap can group options, but not verbs.
const GROUPS: [(&str, &str); 6] = [
    ("Every day", "search log view status why"),
    (
        "Change what is remembered",
        "remember rules notes forget pause resume",
    ),
    (
        "Set up",
        "demo install verify import learn semantic uninstall",
    ),
    ("Look closer", "show recall handoff projects export repair"),
    ("Connect", "sync mcp chat plugins forward"),
    ("For your shell", "completions man"),
];

impl Cli {
    /// Reads the arguments, or exits with help or an error.
    pub(crate) fn from_arguments() -> Self {
        let mut command = Self::command();
        let template = help_template(&command);
        command = command.help_template(template);
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }

    pub(crate) fn run(self) -> Result<()> {
        let (home, out) = (&Home::from_env()?, &mut Out::new());
        let done = match self.verb {
            Verb::Install(verb) => verb.run(home, out),
            Verb::Verify(verb) => verb.run(home, out),
            Verb::Uninstall(verb) => verb.run(home, out),
            Verb::Demo(verb) => verb.run(out),
            Verb::Import(verb) => verb.run(home, out),
            Verb::Learn(verb) => verb.run(home, out),
            Verb::Semantic(verb) => verb.run(home, out),
            Verb::Status(verb) => verb.run(home, out),
            Verb::Log(verb) => verb.run(home, out),
            Verb::Show(verb) => verb.run(home, out),
            Verb::Search(verb) => verb.run(home, out),
            Verb::Rules(verb) => verb.run(home, out),
            Verb::Notes(verb) => verb.run(home, out),
            Verb::Projects(verb) => verb.run(home, out),
            Verb::Recall(verb) => verb.run(home, out),
            Verb::Why(verb) => verb.run(home, out),
            Verb::Handoff(verb) => verb.run(home, out),
            Verb::View(verb) => verb.run(home, out),
            Verb::Remember(verb) => verb.run(home, out),
            Verb::Forget(verb) => verb.run(home, out),
            Verb::Export(verb) => verb.run(home, out),
            Verb::Pause(verb) => verb.run(home, out),
            Verb::Resume(verb) => verb.run(home, out),
            Verb::Repair(verb) => verb.run(home, out),
            Verb::Mcp(verb) => verb.run(),
            Verb::Forward(verb) => verb.run(home, out),
            Verb::Sync(verb) => verb.run(home, out),
            Verb::Chat(verb) => verb.run(home, out),
            Verb::Plugins(verb) => verb.run(home, out),
            Verb::Completions(verb) => verb.run(out),
            Verb::Man(verb) => verb.run(out),
        };
        done.and(out.flush().map_err(Into::into))
    }
}

fn help_template(command: &clap::Command) -> String {
    let (header, literal) = (
        command.get_styles().get_header(),
        command.get_styles().get_literal(),
    );
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        template += &format!("\n{header}{title}:{header:#}\n");
        for verb in names
            .split(' ')
            .filter_map(|name| command.find_subcommand(name))
        {
            let about = verb.get_about().cloned().unwrap_or_default();
            template += &format!("  {literal}{:<12}{literal:#} {about}\n", verb.get_name());
        }
    }
    template + &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}")
}
