//! The memory: frames, the SQLite store, what writes to it and what recalls from it.
//! Imports point one way: `recall` to `write` to `store`.

mod analysis;
pub mod context;
mod fix;
pub mod frame;
pub mod language;
pub mod progress;
pub mod recall;
pub mod shown;
pub mod store;
pub mod time;
pub mod tombstones;
pub mod write;
