//! What the hooks inject and what `search` finds. Nothing here writes to the store.
//!
//! `answer` opens the store and learns what the `asker` has in its context already. Then one of
//! `brief`, `prompt`, `known_error` and `notice` selects what to tell, and `context` renders it.

pub mod agents_md;
mod answer;
mod asker;
mod brief;
pub mod context;
pub mod find;
mod known_error;
mod left_off;
mod notice;
pub mod outline;
mod passage;
mod prompt;
pub mod rules;

pub use answer::{Recalled, answer};
