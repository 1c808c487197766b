//! Tool calls in legacy rollouts, which hold only what the model sent and what it was told.

use super::Item;
use crate::json::Object;

pub enum Call {
    Shell(String),
    Patch(Vec<String>),
}

impl Call {
    pub fn parse(item: &Object) -> Option<Self> {
        let input = match item.tag("name") {
            "apply_patch" => item.text("input")?,
            "exec_command" | "shell" | "shell_command" => {
                let arguments = item.text("arguments")?;
                let arguments = Object::parse(&arguments).ok()?;
                script(&arguments, "cmd").or_else(|| script(&arguments, "command"))?
            }
            _ => return None,
        };
        let file = |line: &str| {
            let verbs = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];
            verbs
                .iter()
                .find_map(|verb| line.strip_prefix(verb))
                .map(str::to_owned)
        };
        let files: Vec<_> = input.lines().filter_map(file).collect();
        Some(if files.is_empty() {
            Self::Shell(input)
        } else {
            Self::Patch(files)
        })
    }

    /// `None` when the call was declined, failed to apply or is still running.
    pub fn finish(self, told: &str) -> Option<Item> {
        let (exit_code, output) = outcome(told)?;
        match self {
            Self::Shell(command) => Some(Item::Command {
                command,
                exit_code,
                output,
            }),
            Self::Patch(files) => (exit_code == 0).then_some(Item::Edit { files }),
        }
    }
}

fn outcome(told: &str) -> Option<(i64, String)> {
    if let Ok(json) = Object::parse(told) {
        return Some((
            json.object("metadata").get("exit_code")?,
            json.text("output")?,
        ));
    }
    let (head, output) = told.split_once("Output:")?;
    let code = |line: &str| {
        line.strip_prefix("Exit code: ")
            .or(line.strip_prefix("Process exited with code "))?
            .parse()
            .ok()
    };
    Some((
        head.lines().find_map(code)?,
        output.trim_start_matches('\n').to_owned(),
    ))
}

/// A command as the model wrote it, from a string or from `[shell, "-lc", script]`.
pub fn script(object: &Object, key: &str) -> Option<String> {
    object.text(key).or_else(|| {
        let mut words: Vec<String> = object.get(key)?;
        match words.iter().rev().nth(1).map(String::as_str) {
            Some("-lc" | "-Command" | "/c") => words.pop(),
            Some("-c") if words.len() == 3 && words[0].ends_with("sh") => words.pop(),
            _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
        }
    })
}
