//! What the hooks and the memory share. It runs inside every hook, so nothing here is set up
//! before it is needed.
//!
//! - `project` says whose memory a folder is.
//! - `gate` decides what may be stored, with the help of `pauses`, `exclusions` and `echoes`.
//! - `inbox` carries what a hook captured to the memory, and `request` what it wants to know.
//! - `tool` reads shell commands and their output.

pub mod block;
pub mod echoes;
mod exclusions;
pub mod extension;
pub mod gate;
pub mod health;
pub mod inbox;
pub mod pauses;
pub mod project;
pub mod reminder;
pub mod request;
pub mod tool;
