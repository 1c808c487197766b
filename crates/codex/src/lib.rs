//! Codex's side of the contract: hook events, hook output, rollouts and the app-server.
//! Nothing here decides what is remembered.

pub mod app_server;
pub mod event;
pub mod fake;
mod json;
pub mod rollout;
pub mod wrappers;
