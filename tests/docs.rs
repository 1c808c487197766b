//! Keeps the reference pages current. `UPDATE_DOCS=1 cargo test docs` rewrites docs/commands.md.

use clap::CommandFactory;

use crate::support::*;

fn describe(command: &mut clap::Command, level: usize, page: &mut String) {
    for verb in command.get_subcommands_mut() {
        let help = verb.render_help().to_string();
        assert!(
            level > 2 || help.contains("Examples:"),
            "{} has no example",
            verb.get_name()
        );
        let help: Vec<_> = help
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.ends_with("Print help"))
            .collect();
        let help = help.join("\n").replace("Options:\n\n", "");
        *page += &format!(
            "\n{} {}\n\n```text\n{}\n```\n",
            "#".repeat(level),
            verb.get_name(),
            help.trim_end_matches("Options:").trim_end()
        );
        describe(verb, level + 1, page);
    }
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let mut command = cli::Cli::command().term_width(100);
    command.build();
    let mut page = "# Commands\n\nCommands work on the project of the current folder. Ids resolve in any project, and `pause` is global.\n".to_owned();
    describe(&mut command, 2, &mut page);
    let path = fixture("../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        write(&path, &page);
    }
    assert_eq!(read(&path), page);
}

#[test]
fn every_setting_is_documented_and_the_example_is_valid() {
    let (lab, page) = (Lab::new(), read(&fixture("../docs/settings.md")));
    // The error for an unknown key lists the keys that its table takes.
    for table in [
        "",
        "[hive_mind]",
        "[[extension]]",
        "[sync]",
        "[[sync.remote]]",
        "[chat]",
        "[plugins.x]",
    ] {
        write(&lab.home.config, &format!("{table}\nunknown = 1"));
        let problem = lab.json(&["status"])["problems"][0].to_string();
        let keys: Vec<_> = problem
            .split_once("expected")
            .unwrap()
            .1
            .split('`')
            .skip(1)
            .step_by(2)
            .collect();
        assert!(!keys.is_empty());
        keys.iter().for_each(|key| {
            assert!(
                ["`{}`", "[{}]", ".{}]", "[{}."]
                    .iter()
                    .any(|form| page.contains(&form.replace("{}", key))),
                "{key} is not documented"
            )
        });
    }
    write(
        &lab.home.config,
        page.split_once("```toml\n")
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .0,
    );
    assert_eq!(lab.json(&["status"])["problems"], json!([]));
}

#[test]
fn the_help_lists_every_verb_once_with_the_everyday_ones_first() {
    let help = Lab::new().run(&["--help"]);
    assert_has(&help, &["Every day:\n  search "]);
    for verb in cli::Cli::command().get_subcommands() {
        let entry = format!("\n  {} ", verb.get_name());
        assert_eq!(help.matches(&entry).count(), 1, "{entry}");
    }
}
