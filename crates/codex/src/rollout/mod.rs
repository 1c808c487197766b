//! A rollout is the file of JSON lines in which Codex records one thread. This module reads it as
//! a stream of [`Entry`] values, from a saved position.

mod code_mode;
mod decode;
mod header;
mod item;
pub mod locate;
mod raw_call;
mod reader;
pub mod tail;
#[cfg(test)]
mod tests;

pub use decode::{MESSAGE_TOOL, Position};
pub use header::{Header, Role};
pub use item::{Command, Entry, Item};
pub use reader::Reader;
