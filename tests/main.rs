//! The integration tests, in one binary. Each runs the built executables in a private home.

mod brief;
mod capture;
mod commands;
mod docs;
#[cfg(unix)]
mod extensions;
mod faults;
#[cfg(unix)]
mod hive_mind;
mod import;
mod install;
#[cfg(target_os = "linux")]
mod interruptions;
mod known_errors;
mod load;
mod mcp;
mod mending;
mod privacy;
mod projects;
#[cfg(target_os = "linux")]
mod real_codex;
mod recall;
mod rollouts;
mod rules;
mod seeing;
mod semantic;
mod support;
#[cfg(unix)]
mod sync;
mod upgrade;
mod view;
#[cfg(unix)]
mod view_in_browser;
