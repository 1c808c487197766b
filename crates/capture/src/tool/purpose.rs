//! What a command line is for.

use base::home::PROGRAM;
use base::words;
use serde::{Deserialize, Serialize};

use super::shell::{self, Step, program};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It only reads, so neither it nor its outcome is worth remembering.
    Look,
    Check(CheckKind),
    Commit,
    /// Any other work on branches, remotes or pull requests.
    VersionControl,
    /// It installs, generates, migrates or starts something.
    Setup,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CheckKind {
    Test,
    Lint,
    Build,
}

/// A step that does more than look.
#[derive(Clone, Debug)]
pub struct Action {
    pub purpose: Purpose,
    /// The program by its bare name, then its arguments without those that only change what it prints.
    pub words: Vec<String>,
}

impl Action {
    /// The words that are no options: the program, its verb and what it works on.
    pub fn operands(&self) -> impl Iterator<Item = &str> + Clone {
        let says_nothing =
            |word: &&str| word.starts_with('-') || matches!(*word, "run" | "." | "./...");
        self.words
            .iter()
            .map(String::as_str)
            .filter(move |word| !says_nothing(word))
    }
}

pub fn actions(line: &str) -> Vec<Action> {
    let action = |step: &Step| {
        let purpose = Some(purpose(step)).filter(|purpose| *purpose != Purpose::Look)?;
        let (first, arguments) = step.command().split_first()?;
        let is_cosmetic =
            |word: &&String| matches!(word.as_str(), "-q" | "--quiet" | "-v" | "--verbose");
        let mut words = vec![program(first).to_owned()];
        words.extend(arguments.iter().filter(|word| !is_cosmetic(word)).cloned());
        Some(Action { purpose, words })
    };
    shell::steps(line).iter().filter_map(action).collect()
}

/// Whether a command only reads. Reading memory back counts, since that must not become memory again.
pub fn only_looks(line: &str) -> bool {
    let steps = shell::steps(line);
    let runs_our_cli = |step: &Step| {
        step.command()
            .first()
            .is_some_and(|first| program(first) == PROGRAM)
    };
    steps.iter().any(runs_our_cli) || steps.iter().all(|step| purpose(step) == Purpose::Look)
}

/// The folder that a line changes into before its work.
pub fn changed_folder(line: &str) -> Option<String> {
    match &shell::steps(line).first()?.words[..] {
        [cd, folder] if cd == "cd" => Some(folder.clone()),
        _ => None,
    }
}

/// Whether the exit code is that of a filter or an `|| true` after the real work.
pub fn hides_exit_code(line: &str) -> bool {
    let steps = shell::steps(line);
    let last_work = steps
        .iter()
        .rposition(|step| purpose(step) != Purpose::Look);
    last_work.is_some_and(|index| steps[index + 1..].iter().any(|step| !step.follows_success))
}

/// Whether the end of the real work's output, where it would report a failure, is still shown.
pub fn shows_the_end(line: &str) -> bool {
    let filters = |step: &Step| {
        step.command()
            .first()
            .is_some_and(|first| ["grep", "rg", "wc", "sed", "awk"].contains(&program(first)))
    };
    !shell::steps(line).iter().any(filters)
}

fn purpose(step: &Step) -> Purpose {
    let Some((first, arguments)) = step.command().split_first() else {
        return Purpose::Look;
    };
    let name = program(first).to_ascii_lowercase();
    let has_option = |options: &[&str]| {
        arguments
            .iter()
            .any(|word| options.contains(&word.as_str()))
    };
    if words!("looking").has(&name) && !first.starts_with("./") {
        let edits_in_place = name == "sed" && arguments.iter().any(|word| word.starts_with("-i"));
        let runs_more = name == "find" && has_option(&["-delete", "rm", "chmod", "mv"]);
        let copies_into_file = name == "tee"
            && arguments
                .iter()
                .any(|word| !word.starts_with(['-', '/']) && !word.ends_with(".log"));
        let changes_files = step.writes_file || edits_in_place || runs_more || copies_into_file;
        return if changes_files {
            Purpose::Other
        } else {
            Purpose::Look
        };
    }
    // A program that is given by its path may be the one under work.
    if name == "command" || has_option(&["--version", "--help"]) && !first.contains(['/', '\\']) {
        return Purpose::Look;
    }
    let verbs = verbs(arguments);
    let verb = verbs.first().copied().unwrap_or_default();
    let is_runner = words!("runners").has(&name);
    let has_verbs = is_runner || words!("other-tools").has(&name);
    match (name.as_str(), verb) {
        _ if has_verbs && words!("looking-verbs").has(verb) => Purpose::Look,
        ("git" | "jj", "commit") => Purpose::Commit,
        ("git", "submodule" | "lfs") => Purpose::Setup,
        ("git" | "gh" | "jj", _) => Purpose::VersionControl,
        ("docker", "build") | ("rustc" | "gcc" | "javac", _) | ("make", "") => {
            Purpose::Check(CheckKind::Build)
        }
        ("node", _) if has_option(&["--test"]) => Purpose::Check(CheckKind::Test),
        (_, "fmt") | ("prettier" | "black", _) if has_option(&["--check"]) => {
            Purpose::Check(CheckKind::Lint)
        }
        _ if has_option(&["--fix", "--write"]) || verb.ends_with(":fix") => Purpose::Other,
        _ if verbs
            .iter()
            .flat_map(|verb| verb.split(':'))
            .any(|part| words!("setup-verbs").has(part))
            && !verb.contains("test") =>
        {
            Purpose::Setup
        }
        _ => {
            let runs_script = matches!(name.as_str(), "sh" | "bash" | "python");
            let telling = verbs
                .iter()
                .map(|verb| program(verb))
                .filter(|_| is_runner || runs_script);
            check_kind(telling.chain([name.as_str()])).map_or(Purpose::Other, Purpose::Check)
        }
    }
}

/// The first few arguments that can be a verb or a task's name.
fn verbs(arguments: &[String]) -> Vec<&str> {
    const TAKE_A_VALUE: [&str; 8] = [
        "-C", "-c", "-f", "-e", "-F", "--filter", "--cwd", "--prefix",
    ];
    let mut verbs = Vec::new();
    let mut words = arguments
        .iter()
        .map(String::as_str)
        .take_while(|word| *word != "--");
    while let Some(word) = words.next().filter(|_| verbs.len() < 2) {
        if TAKE_A_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with(['-', '+']) && word != "run" {
            verbs.push(word);
        }
    }
    verbs
}

/// Only whole parts of a name count: `test:unit` is a test, and `app:latest` is none.
fn check_kind<'a>(names: impl Iterator<Item = &'a str>) -> Option<CheckKind> {
    let mut parts = names.flat_map(|name| name.split(|c: char| !c.is_ascii_alphanumeric()));
    let kind_of = |part: &str| {
        words!("checks")
            .iter()
            .find_map(|entry| entry.strip_prefix(part)?.strip_prefix('='))
    };
    Some(match parts.find_map(kind_of)? {
        "test" => CheckKind::Test,
        "lint" => CheckKind::Lint,
        _ => CheckKind::Build,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_around_is_told_from_doing() {
        for line in [
            "ls -la",
            "cd src && rg 'a|b' . 2>&1 | head",
            "git --no-pager diff",
            "git -C api log",
            "sed -n 1,9p x >/dev/null",
            "pip show x",
            "node --version",
            "find . | xargs grep x",
            "echo 'a > b'",
        ] {
            assert!(only_looks(line), "{line}");
        }
        for line in [
            "cargo test | tail",
            "sed -i s/a/b/ x",
            "echo A=1>.env",
            "git stash",
            "cd x; make",
            "pip install x",
            "find . -name '*.pyc' -delete",
            "ls | xargs -0 rm",
            "cat <<EOF > a\nls\nEOF",
        ] {
            assert!(!only_looks(line), "{line}");
        }
    }

    #[test]
    fn a_check_is_known_by_whole_words() {
        let is_check = |line| matches!(actions(line)[0].purpose, Purpose::Check(_));
        for line in [
            "pnpm --filter api test:unit",
            "uv run pytest -x",
            "sh check.sh",
            "./run-tests.sh",
            "env A=1 go vet ./...",
            "mise run test:ci",
        ] {
            assert!(is_check(line), "{line}");
        }
        for line in [
            "docker run app:latest",
            "pip install pytest",
            "pnpm add -D vitest",
            "curl localhost/test",
            "bun run lint:fix",
            "mkdir tests",
        ] {
            assert!(!is_check(line), "{line}");
        }
    }

    #[test]
    fn retries_have_the_same_words() {
        let words = |line| actions(line).remove(0).words.join(" ");
        assert_eq!(
            words("cd api && RUST_LOG=1 cargo test -q 2>&1 | tail -20"),
            "cargo test"
        );
        assert_eq!(words("python3 -m pytest -q"), "pytest");
        assert_eq!(words(".venv/bin/python app.py"), words("python3 app.py"));
    }
}
