//! Keeps failure from staying silent: a small log, and the faults that are still unresolved.
//! Recording never fails, since there is nobody left to tell.

use serde::{Deserialize, Serialize};

use base::home::{Entry, Home};
use base::time::DAY;
use base::{files, text};

const LOG_LIMIT: u64 = 64 << 10;
const MESSAGE_LIMIT: usize = 500;

/// A part that failed the last time it ran.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fault {
    pub at: i64,
    pub part: String,
    pub message: String,
}

impl Fault {
    pub fn new(part: &str, error: &anyhow::Error) -> Self {
        let message = format!("{error:#}");
        let redacted = redact::redact(text::head(&message, 64 << 10));
        let message = text::clip(&text::one_line(&redacted), MESSAGE_LIMIT);
        Self {
            at: base::time::now(),
            part: part.to_owned(),
            message,
        }
    }

    /// Adds it to the log, whose older half goes when it is full.
    pub fn log(&self, home: &Home) {
        let path = home.path(Entry::Log);
        let line = serde_json::to_string(self).unwrap_or_default() + "\n";
        let length =
            files::append(&path, line.as_bytes()).and_then(|file| Ok(file.metadata()?.len()));
        if length.is_ok_and(|length| length > LOG_LIMIT) {
            let log = std::fs::read_to_string(&path).unwrap_or_default();
            let newer = text::tail(&log, LOG_LIMIT as usize / 2)
                .split_once('\n')
                .unwrap_or_default()
                .1;
            let _ = std::fs::write(&path, newer);
        }
    }

    /// Logs it and keeps it on record until [`clear`].
    pub fn raise(&self, home: &Home) {
        self.log(home);
        clear(home, &self.part);
        let _ = files::append(
            &home.fault(&self.part),
            &serde_json::to_vec(self).unwrap_or_default(),
        );
    }
}

pub fn clear(home: &Home, part: &str) {
    let _ = std::fs::remove_file(home.fault(part));
}

/// Raises or clears the fault of `part` by how its work went.
pub fn track<T>(home: &Home, part: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
    match &result {
        Ok(_) => clear(home, part),
        Err(error) => Fault::new(part, error).raise(home),
    }
    result
}

pub fn faults(home: &Home) -> Vec<Fault> {
    let paths = files::ours(&home.path(Entry::Faults)).unwrap_or_default();
    paths
        .iter()
        .filter_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok())
        .collect()
}

pub fn recent_log(home: &Home) -> Vec<Fault> {
    let log = std::fs::read_to_string(home.path(Entry::Log)).unwrap_or_default();
    log.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// What to tell the user about a fault, at most once a day. `unrecorded` is for one that could
/// not be written down, such as a full disk.
pub fn daily_notice(home: &Home, unrecorded: Option<Fault>) -> Option<String> {
    let fault = faults(home)
        .into_iter()
        .max_by_key(|fault| fault.at)
        .or(unrecorded)?;
    let stamp = home.path(Entry::Notified);
    if files::modified(&stamp).is_some_and(|at| (base::time::now() - at).abs() < DAY) {
        return None;
    }
    let _ = files::remove(&stamp).and_then(|()| files::append(&stamp, b""));
    let remedy = if fault.message.contains("`hooks-codex ") {
        ""
    } else {
        ". Run `hooks-codex verify` to mend it."
    };
    Some(format!("Memory has a problem: {}{remedy}", fault.message))
}
