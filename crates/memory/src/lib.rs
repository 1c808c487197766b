//! The memory: frames, the SQLite store, what writes to it and what recalls from it.

pub mod frame;
pub mod language;
pub mod progress;
pub mod recall;
pub mod store;
pub mod time;
pub mod write;
