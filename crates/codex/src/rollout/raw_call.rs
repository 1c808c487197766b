//! Tool calls in legacy rollouts, which hold only what the model sent and what it was told.

use std::collections::BTreeMap;

use base::text::strip_any;
use serde_json::Value;

use super::code_mode::{self, Nested};
use super::item::command_line;
use super::{Command, Item};
use crate::json::Object;

/// Bounds the calls that wait for an output which never comes.
const OPEN_LIMIT: usize = 64;

enum Call {
    Shell(Command),
    /// Asks the running command of this process for more output.
    Poll(u64),
    Patch(Vec<String>),
    /// The ids and texts of questions to the user.
    Questions(Vec<(String, String)>),
    /// The calls in a script of code mode.
    Script(Vec<Call>),
    /// Asks the running script of this cell for more output.
    Wait(String),
}

/// What the model was told of a command.
#[derive(Default)]
struct Told {
    exit_code: Option<i64>,
    /// The process of a command that still runs.
    running: Option<u64>,
    output: String,
}

/// The calls that have not ended yet.
#[derive(Default)]
pub struct Calls {
    by_id: BTreeMap<String, Call>,
    /// Commands by their process, each with its slot.
    running: BTreeMap<u64, (String, Command)>,
    /// Scripts by their cell, each with its call's id and what it has printed so far.
    cells: BTreeMap<String, (String, Vec<Call>, Vec<String>)>,
}

impl Calls {
    pub fn are_open(&self) -> bool {
        !(self.by_id.is_empty() && self.running.is_empty() && self.cells.is_empty())
    }

    /// Drops a call that an event has reported.
    pub fn close(&mut self, id: &str) {
        self.by_id.remove(id);
        self.running.retain(|_, (slot, _)| slot != id);
    }

    /// Takes in a call or its output, and returns what has ended with it, by slot.
    pub fn take(&mut self, item: &Object) -> Vec<(String, Item)> {
        let id = item.tag("call_id").to_owned();
        if !item.tag("type").ends_with("_call_output") {
            if let Some(call) = parse(item).filter(|_| self.by_id.len() < OPEN_LIMIT) {
                self.by_id.insert(id, call);
            }
            return Vec::new();
        }
        let printed = item.texts("output");
        match self.by_id.remove(&id) {
            Some(Call::Questions(questions)) => answers(&id, questions, &printed.concat()),
            Some(Call::Script(calls)) => self.end_script(id, calls, Vec::new(), printed),
            Some(Call::Wait(cell)) => match self.cells.remove(&cell) {
                Some((id, calls, earlier)) => self.end_script(id, calls, earlier, printed),
                None => Vec::new(),
            },
            Some(call) => {
                let told = read_told(&printed.concat()).pop();
                Vec::from_iter(told.and_then(|told| self.end(id, call, told)))
            }
            None => Vec::new(),
        }
    }

    fn end(&mut self, slot: String, call: Call, told: Told) -> Option<(String, Item)> {
        let (slot, mut command) = match call {
            Call::Shell(command) => (slot, command),
            Call::Poll(process) => self.running.remove(&process)?,
            Call::Patch(files) if told.exit_code == Some(0) => {
                return Some((slot, Item::Edit { files }));
            }
            _ => return None,
        };
        command.output += &told.output;
        command.exit_code = told.exit_code;
        if let (Some(process), None) = (told.running, told.exit_code) {
            self.running.insert(process, (slot, command));
            return None;
        }
        Some((slot, Item::Command(command)))
    }

    fn end_script(
        &mut self,
        id: String,
        calls: Vec<Call>,
        mut printed: Vec<String>,
        latest: Vec<String>,
    ) -> Vec<(String, Item)> {
        let status = latest
            .first()
            .and_then(|text| text.lines().next())
            .unwrap_or_default()
            .to_owned();
        let without_status = |text: &String| match text.split_once("Output:\n") {
            Some((_, output)) if text.starts_with("Script ") => output.to_owned(),
            _ => text.clone(),
        };
        printed.extend(latest.iter().map(without_status));
        if let Some(cell) = status.strip_prefix("Script running with cell ID ") {
            self.cells
                .insert(cell.trim().to_owned(), (id, calls, printed));
            return Vec::new();
        }
        let mut results: Vec<_> = printed.iter().flat_map(|text| read_told(text)).collect();
        if results.len() != calls.len() {
            // The script printed what it liked. Its output belongs to a command only if there is one.
            let output = if calls.len() == 1 {
                printed.concat()
            } else {
                String::new()
            };
            results = calls
                .iter()
                .map(|_| Told {
                    output: output.clone(),
                    ..Told::default()
                })
                .collect();
        }
        let ended = calls.into_iter().zip(results).enumerate();
        ended
            .filter_map(|(index, (call, told))| self.end(format!("{id} {index}"), call, told))
            .collect()
    }
}

fn parse(item: &Object) -> Option<Call> {
    let arguments = item.text("arguments").unwrap_or_default();
    let arguments = Object::parse(&arguments).unwrap_or_default();
    Some(match item.tag("name") {
        "apply_patch" => Call::Patch(patched_files(
            &item.text("input").or(arguments.text("input"))?,
        )),
        "exec_command" | "shell" | "shell_command" => {
            let line =
                command_line(&arguments, "cmd").or_else(|| command_line(&arguments, "command"))?;
            shell(line, arguments.text("workdir"))
        }
        "write_stdin" => Call::Poll(arguments.get("session_id")?),
        "wait" => Call::Wait(arguments.raw("cell_id")?.trim_matches('"').to_owned()),
        "request_user_input" => {
            let question = |asked: &Object| asked.text("id").zip(asked.text("question"));
            Call::Questions(
                arguments
                    .objects("questions")
                    .iter()
                    .filter_map(question)
                    .collect(),
            )
        }
        "exec" => {
            let call = |nested| match nested {
                Nested::Command { line, workdir } => shell(line, workdir),
                Nested::Poll(process) => Call::Poll(process),
            };
            Call::Script(
                code_mode::calls(&item.text("input")?)
                    .into_iter()
                    .map(call)
                    .collect(),
            )
        }
        _ => return None,
    })
}

/// Older models send a patch through the shell.
fn shell(line: String, workdir: Option<String>) -> Call {
    let files = patched_files(&line);
    if !files.is_empty() {
        return Call::Patch(files);
    }
    Call::Shell(Command {
        line,
        folder: workdir.map(Into::into),
        ..Command::default()
    })
}

fn patched_files(patch: &str) -> Vec<String> {
    let verbs = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];
    patch
        .lines()
        .filter_map(|line| strip_any(line, &verbs))
        .map(str::to_owned)
        .collect()
}

fn answers(id: &str, questions: Vec<(String, String)>, printed: &str) -> Vec<(String, Item)> {
    let given = Object::parse(printed).unwrap_or_default().object("answers");
    let answered = |(index, (key, question)): (usize, (String, String))| {
        let chosen: Vec<String> = given.object(&key).get("answers")?;
        Some((
            format!("{id} {index}"),
            Item::Answer {
                question,
                answer: chosen.join("\n"),
            },
        ))
    };
    questions
        .into_iter()
        .enumerate()
        .filter_map(answered)
        .collect()
}

/// The results in a tool's output, which is JSON or a few header lines and then the text.
fn read_told(printed: &str) -> Vec<Told> {
    if printed.trim_start().starts_with(['{', '[']) {
        let values = serde_json::Deserializer::from_str(printed)
            .into_iter::<Value>()
            .map_while(Result::ok);
        let results = values.flat_map(|value| match value {
            Value::Array(results) => results,
            result => vec![result],
        });
        return results.filter_map(|result| told_in_json(&result)).collect();
    }
    let Some((head, output)) = printed.split_once("Output:") else {
        return Vec::new();
    };
    let field = |names: &[&str]| head.lines().find_map(|line| strip_any(line, names));
    let told = Told {
        exit_code: field(&["Exit code: ", "Process exited with code "])
            .and_then(|code| code.parse().ok()),
        running: field(&["Process running with session ID "])
            .and_then(|process| process.parse().ok()),
        output: output.trim_start_matches('\n').to_owned(),
    };
    Vec::from_iter((told.exit_code.is_some() || told.running.is_some()).then_some(told))
}

fn told_in_json(result: &Value) -> Option<Told> {
    let exit_code = result["exit_code"]
        .as_i64()
        .or(result["metadata"]["exit_code"].as_i64());
    let running = result["session_id"].as_u64();
    let output = result["output"].as_str().unwrap_or_default().to_owned();
    (exit_code.is_some() || running.is_some()).then_some(Told {
        exit_code,
        running,
        output,
    })
}
