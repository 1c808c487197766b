//! In code mode the model calls its tools from JavaScript. A legacy rollout has only that script,
//! so the commands are read from its literals. One that the script computes cannot be known.

pub enum Nested {
    Command {
        line: String,
        workdir: Option<String>,
    },
    Poll(u64),
}

pub fn calls(script: &str) -> Vec<Nested> {
    script.split("tools.").skip(1).filter_map(call).collect()
}

fn call(text: &str) -> Option<Nested> {
    let (tool, arguments) = text.split_once('(')?;
    match tool {
        "exec_command" | "shell_command" => Some(Nested::Command {
            line: string(field(arguments, "cmd").or(field(arguments, "command"))?)?,
            workdir: field(arguments, "workdir").and_then(string),
        }),
        "write_stdin" => {
            let digits = field(arguments, "session_id")?
                .split(|c: char| !c.is_ascii_digit())
                .next()?;
            digits.parse().ok().map(Nested::Poll)
        }
        _ => None,
    }
}

/// The text from the value of a key on.
fn field<'a>(arguments: &'a str, key: &str) -> Option<&'a str> {
    let mut after_keys = arguments
        .match_indices(key)
        .map(|(at, _)| &arguments[at + key.len()..]);
    let value =
        after_keys.find_map(|rest| rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':'))?;
    Some(value.trim_start())
}

/// The string literal that `text` starts with.
fn string(text: &str) -> Option<String> {
    let mut chars = text.chars();
    let quote = chars.next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(value),
            '\\' => value.push(match chars.next()? {
                'n' => '\n',
                't' => '\t',
                escaped => escaped,
            }),
            c => value.push(c),
        }
    }
}
