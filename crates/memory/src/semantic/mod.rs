//! What search by meaning keeps: the `model`, and the vectors that `embedding` makes of each
//! frame's `windows`. `Meaning` is the vector of a question. All of it is off until it is asked for.

pub mod embedding;
mod meaning;
pub mod model;
pub(crate) mod windows;

pub use meaning::Meaning;

/// The name of its lock and of its faults.
pub const PART: &str = "semantic";
