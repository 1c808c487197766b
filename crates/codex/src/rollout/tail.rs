//! Looks at the end of a running thread's rollout, for what a hook's event leaves out.

use std::path::Path;

use memchr::{memchr, memmem, memrchr};

use super::{Command, Header, Role, decode};
use crate::json::Object;

/// The line is nearly always in the first stretch. The last is for a command with a huge output.
const STRETCHES: [u64; 3] = [16 << 10, 256 << 10, 4 << 20];

/// The command of a tool call, with its exit code and all of its output.
pub fn command(rollout: &Path, call: &str) -> Option<Command> {
    let mark = format!(r#""id":"{call}""#);
    last_line(rollout, &mark, |payload| {
        let item = payload.object("item");
        Command::of(&item).filter(|_| item.tag("type") == "CommandExecution")
    })
}

/// Whether a script started the turn that is running.
pub fn is_scripted(rollout: &Path, header: &Header, is_new_thread: bool) -> bool {
    let trigger = |payload: &Object| {
        Some(decode::is_scripted(
            payload.object("turn_attribution").tag("turn_trigger"),
        ))
    };
    let by_turn = if is_new_thread {
        None
    } else {
        last_line(rollout, r#""type":"task_started""#, trigger).flatten()
    };
    by_turn.unwrap_or(header.role == Role::Scripted)
}

/// What `read` makes of the payload of the last line that holds `mark` and suits it.
fn last_line<T>(rollout: &Path, mark: &str, read: impl Fn(&Object) -> Option<T>) -> Option<T> {
    for stretch in STRETCHES {
        let bytes = base::files::end_of(rollout, stretch)?;
        for at in memmem::rfind_iter(&bytes, mark) {
            let start = memrchr(b'\n', &bytes[..at]).unwrap_or(0);
            let end = memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |rest| at + rest);
            let line = String::from_utf8_lossy(&bytes[start..end]);
            let found = Object::parse(&line)
                .ok()
                .and_then(|line| read(&line.object("payload")));
            if found.is_some() {
                return found;
            }
        }
        if (bytes.len() as u64) < stretch {
            break;
        }
    }
    None
}
