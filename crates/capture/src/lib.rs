//! What the hooks and the memory share: settings, project identity, the gate that all text
//! passes, and the inbox. It runs inside every hook, so nothing here is set up before it is needed.

pub mod block;
pub mod child;
pub mod errors;
pub mod extension;
pub mod files;
pub mod gate;
mod git;
pub mod health;
pub mod home;
pub mod inbox;
pub mod pipe;
pub mod project;
pub mod recall;
pub mod redact;
pub mod settings;
pub mod shell;
pub mod text;

use std::time::{SystemTime, UNIX_EPOCH};

pub const DAY: i64 = 86_400_000;

/// Milliseconds since the epoch, the unit of every stored time.
pub fn now() -> i64 {
    millis(SystemTime::now())
}

pub fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}
