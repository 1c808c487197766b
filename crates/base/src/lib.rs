//! The plumbing that every other crate builds on. It knows nothing of Codex's events or of memory.
//! It runs inside every hook, so nothing here is set up before it is needed.

pub mod child;
pub mod files;
pub mod home;
pub mod paths;
pub mod pipe;
pub mod settings;
pub mod text;
pub mod time;
pub mod words;
