//! Finds frames by their words: a `query` is `rank`ed from the index, and `search` reads the best.

pub mod query;
pub(super) mod rank;
pub mod search;
