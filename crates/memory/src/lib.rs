//! The memory. Its modules are listed from the bottom up, and each imports only those above it.
//!
//! - `time`, `language` and `json_lines` read dates, text and files.
//! - `frame`, `rule`, `work`, `tombstones`, `merges` and `shown` are what is stored.
//! - `store` holds all SQL.
//! - `derive` makes the index, the rules, each session's work and the fixes from frames.
//! - `writer` is the one way into the store, and `forget` the way out.
//! - `ingest` feeds the writer from the inbox, rollouts and exports, and keeps the store in order.
//! - `semantic` keeps the model and the vectors for search by meaning.
//! - `recall` finds, selects and renders what is told.

pub mod derive;
pub mod forget;
pub mod frame;
pub mod ingest;
mod json_lines;
pub mod language;
mod merges;
pub mod recall;
pub mod rule;
pub mod semantic;
pub mod shown;
pub mod store;
pub mod time;
pub mod tombstones;
pub mod work;
pub mod writer;
