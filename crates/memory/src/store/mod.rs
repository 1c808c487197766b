//! The SQLite store. All SQL is in this folder, with one file for each subject.

mod arrivals;
pub mod codex_threads;
mod connection;
mod dead_bytes;
pub mod error;
pub mod extents;
mod frames;
mod ids;
pub mod key;
pub mod postings;
mod projects;
mod rollouts;
pub mod salvage;
mod sessions;
mod statements;
mod upkeep;
mod vectors;

pub use arrivals::Cursor;
pub use connection::Store;
pub(crate) use connection::rollback_journal;
pub use frames::Stored;
pub use ids::Named;
pub use projects::{KnownRepository, ProjectRow};
pub use sessions::{Session, Totals};
pub use upkeep::Upkeep;
