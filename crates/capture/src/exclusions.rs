//! The folders of the `exclude` setting, which may be given as glob patterns.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::paths::resolved;
use glob::{MatchOptions, Pattern};

const WILDCARDS: [char; 3] = ['*', '?', '['];

#[derive(Default)]
pub struct Exclusions {
    folders: Vec<PathBuf>,
    patterns: Vec<Pattern>,
}

impl Exclusions {
    pub fn new(entries: &[PathBuf]) -> Result<Self> {
        let mut exclusions = Self::default();
        for entry in entries {
            // A folder may have a bracket in its name, so every entry also counts as it is written.
            exclusions.folders.extend([entry.clone(), resolved(entry)]);
            let has_wildcard = |path: &Path| path.to_string_lossy().contains(WILDCARDS);
            if !has_wildcard(entry) || entry.exists() {
                continue;
            }
            let fixed = entry
                .ancestors()
                .find(|folder| !has_wildcard(folder))
                .unwrap_or(entry);
            let wild = entry.strip_prefix(fixed)?;
            for start in [fixed.to_owned(), resolved(fixed)] {
                let pattern = Path::new(&Pattern::escape(&start.to_string_lossy())).join(wild);
                let pattern = Pattern::new(&pattern.to_string_lossy());
                exclusions
                    .patterns
                    .push(pattern.with_context(|| format!("exclude: {}", entry.display()))?);
            }
        }
        Ok(exclusions)
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// Whether a path is, or lies below, an excluded folder.
    pub fn cover(&self, path: &Path) -> bool {
        !self.is_empty() && (self.cover_as_spelled(path) || self.cover_as_spelled(&resolved(path)))
    }

    fn cover_as_spelled(&self, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            case_sensitive: cfg!(target_os = "linux"),
            ..MatchOptions::new()
        };
        let matches = |folder: &Path| {
            let folder = folder.to_string_lossy();
            self.patterns
                .iter()
                .any(|pattern| pattern.matches_with(&folder, options))
        };
        self.folders.iter().any(|folder| path.starts_with(folder)) || path.ancestors().any(matches)
    }
}
