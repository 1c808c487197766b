//! What a shell command is for.

use crate::home::PROGRAM;
use crate::text::listed;

const LOOKS: &str = "ls ll rg grep egrep ag cat bat head tail sed awk find fd tree wc pwd cd echo printf nl stat file which \
    type du df sort uniq cut tr less more diff jq true date whoami uname printenv readlink realpath basename dirname \
    sleep test [ ps xargs dir get-content get-childitem select-string select-object";
const GIT_LOOKS: &str =
    "status diff log show blame grep ls-files ls-tree rev-parse describe shortlog reflog cat-file";
const PACKAGE_TOOLS: &str = "pip pip3 npm pnpm yarn cargo gem brew apt conda";
const PACKAGE_LOOKS: &str = "show list ls view info freeze why tree search";

/// Whether a command only looks around, so that neither it nor its outcome is worth remembering.
pub fn only_looks(command: &str) -> bool {
    let writes = command.contains("sed -i") || redirects_to_file(command);
    !writes
        && steps(command).iter().all(
            |step| match step.split_whitespace().collect::<Vec<_>>()[..] {
                ["git", "-C", _, verb, ..]
                | ["git", "--no-pager", verb, ..]
                | ["git", verb, ..] => listed(GIT_LOOKS, verb),
                // One that is given by its path may be the program under work.
                [tool, "--version" | "--help"] | ["command", "-v", tool] => {
                    !tool.contains(['/', '\\'])
                }
                [tool, verb, ..] if listed(PACKAGE_TOOLS, program(tool)) => {
                    listed(PACKAGE_LOOKS, verb)
                }
                [first, ..] => listed(LOOKS, &program(first).to_ascii_lowercase()),
                [] => true,
            },
        )
}

/// Whether a command reads memory back, which must not become memory again.
pub fn runs_our_cli(command: &str) -> bool {
    steps(command)
        .iter()
        .filter_map(|step| step.split_whitespace().next())
        .any(|first| program(first) == PROGRAM)
}

/// Whether a command's exit code is that of a filter or an `|| true` after the real work.
pub fn hides_exit_code(command: &str) -> bool {
    command.contains(['|', ';']) && steps(command).last().is_some_and(|last| only_looks(last))
}

/// What a command runs, without the variables, folder change and filters around it. Two commands
/// with the same core are tries at the same thing.
pub fn core(command: &str) -> String {
    let steps = steps(command);
    let Some(step) = steps.iter().rev().find(|step| !only_looks(step)) else {
        return command.to_owned();
    };
    // `.venv/bin/pytest` is `pytest`.
    let step = step
        .split(' ')
        .next()
        .and_then(|first| first.rfind("bin/"))
        .map_or(*step, |at| &step[at + 4..]);
    let words = step
        .split_whitespace()
        .filter(|word| !listed("2>&1 -q --quiet -v --verbose", word));
    let core = words
        .collect::<Vec<_>>()
        .join(" ")
        .replacen("python3 ", "python ", 1);
    crate::text::after_any(
        &core,
        "python -m |npx |uv run |poetry run |pnpm exec |bundle exec ",
    )
    .unwrap_or(&core)
    .to_owned()
}

/// The simple commands of a pipeline or list, without leading variable assignments.
fn steps(command: &str) -> Vec<&str> {
    let (mut quote, mut previous) = (None, ' ');
    let separates = |c: char| {
        let escaped = std::mem::replace(&mut previous, c);
        match quote {
            _ if escaped == '\\' => {}
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            None => return matches!(c, '|' | ';' | '\n') || (c == '&' && escaped != '>'),
            Some(_) => {}
        }
        false
    };
    command
        .split(separates)
        .map(without_assignments)
        .filter(|step| !step.is_empty())
        .collect()
}

fn without_assignments(step: &str) -> &str {
    let mut step = step.trim();
    while let Some((_, rest)) = step
        .split_once(' ')
        .filter(|(first, _)| first.contains('='))
    {
        step = rest.trim_start();
    }
    step
}

fn redirects_to_file(command: &str) -> bool {
    command.split(" >").skip(1).any(|target| {
        !target.trim_start().starts_with(['&', '=']) && !target.trim_start().starts_with("/dev/")
    })
}

fn program(word: &str) -> &str {
    let name = word
        .trim_matches(['"', '\'', '('])
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_around_is_told_from_doing() {
        for command in [
            "ls -la",
            "cd src && rg 'a|b' . 2>&1 | head",
            "git --no-pager diff",
            "sed -n 1,9p x >/dev/null",
            "pip show x",
            "node --version",
        ] {
            assert!(only_looks(command), "{command}");
        }
        for command in [
            "cargo test | tail",
            "sed -i s/a/b/ x",
            "echo A=1 > .env",
            "git stash",
            "cd x; make",
            "pip install x",
        ] {
            assert!(!only_looks(command), "{command}");
        }
    }

    #[test]
    fn retries_share_a_core() {
        assert_eq!(
            core("cd api && RUST_LOG=1 cargo test -q 2>&1 | tail -20"),
            "cargo test"
        );
        assert_eq!(core("python3 -m pytest -q"), "pytest");
        assert_eq!(core(".venv/bin/python app.py"), core("python3 app.py"));
    }
}
