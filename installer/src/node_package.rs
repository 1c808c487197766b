//! What `@waggle/hive-mind-hooks-codex` leaves in a Codex home.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hooks_json::HooksJson;

/// Its groups carry a marker, which a tool that rewrites the file may have dropped.
pub fn owns(group: &Value, command: &str, alone: bool) -> bool {
    let runs_its_script = command.replace('\\', "/").contains("/dist/hooks/");
    (group["_hiveMindShim"] == "@hive-mind/codex-hooks" && (alone || runs_its_script))
        || (runs_its_script && command.contains("hive-mind-hooks-codex"))
}

/// The hive-mind CLI that its hooks call.
pub fn cli_path(file: &HooksJson, codex_home: &Path) -> Option<PathBuf> {
    let handlers = file.node_handlers();
    let in_command = handlers.iter().find_map(|found| {
        let (_, rest) = found.handler["command"]
            .as_str()?
            .split_once("--cli-path ")?;
        rest.strip_prefix('"')
            .map_or(rest.split(' ').next(), |quoted| quoted.split('"').next())
            .map(PathBuf::from)
    });
    in_command.or_else(|| {
        let pointer: Value =
            serde_json::from_slice(&std::fs::read(codex_home.join("hive-mind-install.json")).ok()?)
                .ok()?;
        pointer["cli_path"]
            .as_str()
            .filter(|_| !handlers.is_empty())
            .map(PathBuf::from)
    })
}
