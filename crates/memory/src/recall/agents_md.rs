//! What Codex tells the model by itself from AGENTS.md, so that a rule is not told twice.

use std::hash::{BuildHasher, Hasher};
use std::path::Path;

use base::{files, home};
use capture::project::Project;
use foldhash::HashSet;
use foldhash::fast::FixedState;
use unicode_normalization::UnicodeNormalization;

use crate::language::{sentences, stance};

/// In each folder Codex reads the first of these that exists.
const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
/// Codex reads no more of a project's files in all, unless the user raises its limit.
const PROJECT_BYTES: usize = 32 << 10;

/// Other signs count, since "Use C++" is not "Use C#".
const IGNORED: &str = ".,;:!?。，！？`*_\\\"'“”‘’";

/// The fingerprints of the sentences.
pub struct AgentsMd(HashSet<u64>);

impl AgentsMd {
    /// The user's own file, and those from the top of the project down to the session's `folder`.
    pub fn read(project: &Project, folder: Option<&str>) -> Self {
        let mut known = Self(HashSet::default());
        if let Ok(codex_home) = home::codex_home() {
            known.add(&text_in(&codex_home, PROJECT_BYTES));
        }
        let mut folders: Vec<_> = Path::new(folder.unwrap_or_default()).ancestors().collect();
        folders.reverse();
        let mut room = PROJECT_BYTES;
        for folder in folders {
            let text = text_in(&project.root.join(folder), room);
            room = room.saturating_sub(text.len());
            known.add(&text);
        }
        known
    }

    /// Whole sentences are compared, since "push to main" also stands in "never push to main".
    pub fn holds(&self, rule: &str) -> bool {
        let is_known = |sentence| self.0.contains(&fingerprint(sentence));
        !self.0.is_empty() && sentences::all(rule).all(is_known)
    }

    /// A sentence may be wrapped over several lines, or a line may lack its full stop.
    fn add(&mut self, text: &str) {
        let text = text
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace('\u{a0}', " ");
        let mut paragraph = String::new();
        let mut heading = "";
        for line in in_force(text.trim_start_matches('\u{feff}')).chain([""]) {
            let item = sentences::list_item(line);
            let is_heading =
                line.starts_with('#') || line.trim_end_matches(['*', ' ']).ends_with(':');
            if item.is_some() || line.trim().is_empty() || is_heading {
                self.0
                    .extend(sentences::of_line(&paragraph).map(fingerprint));
                paragraph.clear();
            }
            if is_heading {
                heading = line;
            }
            // Under "Never do these:", an item means the opposite of its words.
            if is_heading || line.trim().is_empty() || stance::negates(heading) {
                continue;
            }
            // The rest of a wrapped sentence is no sentence of its own.
            if item.is_some() || line.trim_start().starts_with(char::is_uppercase) {
                self.0.extend(sentences::of_line(line).map(fingerprint));
            }
            paragraph += item.unwrap_or(line.trim());
            paragraph.push(' ');
        }
    }
}

/// The lines that are not code, commented out or struck through.
fn in_force(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_comment = false;
    sentences::unfenced(text).filter(move |line| {
        let is_comment = is_in_comment || line.contains("<!--");
        is_in_comment = is_comment && !line.contains("-->");
        !is_comment && !line.contains("~~")
    })
}

fn text_in(folder: &Path, limit: usize) -> String {
    let bytes = NAMES
        .iter()
        .find_map(|name| files::start_of(&folder.join(name), limit as u64));
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Letter case, spacing, punctuation and Markdown make no difference.
fn fingerprint(sentence: &str) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    let letters = sentence
        .nfc()
        .filter(|c| !c.is_whitespace() && !IGNORED.contains(*c));
    letters
        .flat_map(char::to_lowercase)
        .for_each(|c| hasher.write_u32(c.into()));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_held_in_any_layout_but_not_as_part_of_a_sentence() {
        let mut file = AgentsMd(HashSet::default());
        file.add("\u{feff}1. Use **`pnpm`**\r\n   Applies to scripts.\r\n\r\n# Git\r\nBe brief. Never\r\npush to main.\r\n```\r\nSkip tests.\r\n```");
        file.add("Lint the cafe\u{301}.\u{a0}Sign it.\r- Test it");
        file.add("- Use C++\n- ~~Use yarn~~\n<!--\n- Use bun\n-->\n## Never do these\n- Squash");
        for rule in [
            "Lint the café",
            "Sign it",
            "Test it",
            "use pnpm.",
            "Never push to main",
            "Be brief. Use pnpm!",
        ] {
            assert!(file.holds(rule), "{rule}");
        }
        for rule in [
            "Push to main.",
            "Use C#",
            "Use yarn",
            "Use bun",
            "Squash",
            "Use npm.",
            "Skip tests.",
            "Be brief. Be kind.",
        ] {
            assert!(!file.holds(rule), "{rule}");
        }
    }
}
