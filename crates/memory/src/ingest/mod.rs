//! Everything that feeds the writer. A turn passes these files in this order:
//!
//! 1. `inbox` takes each record that a hook left.
//! 2. `reading` goes through the rollout that the record names, from its bookmark.
//! 3. `drafting` puts each entry through the gate and makes a draft of a frame.
//! 4. `storing` hands the draft to the writer, which stores it and derives from it.
//!
//! `import` and `foreign` bring in history and the frames of other stores, and `saving` what is
//! saved on purpose. `upkeep` does first whatever the store owes: an `upgrade`, a `rebuild`, a
//! `cleanup`. `moves` follows a repository to a new remote or folder, and `repair` replaces a
//! damaged store.

mod cleanup;
mod drafting;
pub mod export;
mod first_release;
pub mod foreign;
pub mod import;
mod inbox;
mod moves;
mod reading;
mod rebuild;
pub mod repair;
pub mod saving;
mod set_aside;
mod storing;
mod upgrade;
mod upkeep;
mod wake;

pub use moves::merge;
pub(crate) use wake::write_derived;
pub use wake::{catch_up, queue_unseen, run, with_writer};
