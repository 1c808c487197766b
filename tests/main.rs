//! The integration tests, in one binary. Each runs the built executables in a private home.

mod brief;
mod capture;
mod commands;
mod docs;
mod faults;
mod import;
mod install;
mod known_errors;
mod load;
mod mcp;
mod privacy;
#[cfg(target_os = "linux")]
mod real_codex;
mod recall;
mod support;
mod view;
