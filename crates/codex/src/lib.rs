//! Codex's side of the contract: hook events, hook output, rollouts and the app-server.
//! Nothing here decides what is remembered.

pub mod app_server;
pub mod event;
mod json;
pub mod model;
pub mod rollout;
pub mod stand_in;
