//! Finds frames: a `query` is `rank`ed by its words and by `likeness` of meaning, and `search`
//! reads the best.

pub(super) mod likeness;
pub mod query;
pub(super) mod rank;
pub mod search;
mod spelling;
