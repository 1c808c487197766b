use std::io::Write;

use anyhow::Result;
use base::home::PROGRAM;
use clap::CommandFactory;
use clap_mangen::roff::{Roff, roman};

use super::Cli;
use crate::out::Out;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex completions bash > ~/.local/share/bash-completion/completions/hooks-codex"
)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex man > ~/.local/share/man/man1/hooks-codex.1")]
pub struct Man {}

impl Completions {
    pub fn run(self, out: &mut Out) -> Result<()> {
        // The generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), PROGRAM, &mut script);
        Ok(out.write_all(&script)?)
    }
}

impl Man {
    /// One page, with each command's help as a part of it.
    pub fn run(self, out: &mut Out) -> Result<()> {
        let mut command = Cli::command();
        command.build();
        let page = clap_mangen::Man::new(command.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        let mut roff = Roff::new();
        roff.control("SH", ["COMMANDS"]);
        for verb in command.get_subcommands_mut() {
            roff.control("SS", [verb.get_name()])
                .control("nf", [])
                .text([roman(verb.render_help().to_string())])
                .control("fi", []);
        }
        Ok(roff.to_writer(out)?)
    }
}
