//! hive-mind as a second memory: forwarding to it, recalling from it and importing its stores.
//! A leaf: the core does not know it.

mod cli;
pub mod forward;
pub mod import;
pub mod recall;
mod server;
mod tag;

pub use cli::{Cli, locate};

/// The name of its fault, and of the lock of whoever forwards.
pub const PART: &str = "hive-mind";
