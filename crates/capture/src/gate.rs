//! The one gate for text. Whatever is written, from any source, passes it first.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::home::{self, Home};
use base::paths::{normalised, resolved};
use base::settings::{self, Settings};
use base::text;
use regex_lite::Regex;

use crate::block;
use crate::echoes::SessionSecrets;
use crate::exclusions::Exclusions;
use crate::pauses::Pauses;
use crate::project::Project;

const HEAD_BYTES: usize = 20_000;
const TAIL_BYTES: usize = 12_000;
/// Text this far past a cut is redacted too, so that no cut falls inside an unseen secret.
const MARGIN_BYTES: usize = 32_000;
/// Stands where the middle of a long text was left out.
const CUT_MARK: &str = "\n[… cut …]\n";

pub struct Gate {
    pub settings: Settings,
    pub pauses: Pauses,
    pub patterns: Patterns,
    exclusions: Exclusions,
    codex_homes: Vec<PathBuf>,
}

/// Why work stays out of memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Paused,
    Excluded,
    CodexOwnWork,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Paused => "capture is paused until `hooks-codex resume`",
            Self::Excluded => "this folder is excluded in the settings",
            Self::CodexOwnWork => "this is Codex's own memory work",
        })
    }
}

impl Gate {
    /// Fails if the settings or the pauses cannot be read. Then nothing may be captured.
    pub fn load(home: &Home) -> Result<Self> {
        let settings = Settings::load(home)?;
        let unusable = || format!("cannot use {}", home.config.display());
        let mut pauses = Pauses::load(home)?;
        pauses.follow_the_clock(home);
        let codex_home = home::codex_home().ok();
        Ok(Self {
            pauses,
            patterns: Patterns::new(&settings).with_context(unusable)?,
            exclusions: Exclusions::new(&settings.exclude).with_context(unusable)?,
            codex_homes: codex_home
                .into_iter()
                .flat_map(|folder| [resolved(&folder), folder])
                .collect(),
            settings,
        })
    }

    /// Why work that was done in `cwd` at a time may not be stored, if it may not.
    pub fn refusal(&self, at: i64, cwd: &Path, project: &Project) -> Option<Refusal> {
        if self.is_codex_own_work(cwd) {
            Some(Refusal::CodexOwnWork)
        } else if self.pauses.cover(at) {
            Some(Refusal::Paused)
        } else {
            self.excludes_session(cwd, project)
                .then_some(Refusal::Excluded)
        }
    }

    /// Excluding a repository covers its worktrees.
    pub fn excludes_session(&self, cwd: &Path, project: &Project) -> bool {
        self.excludes(cwd) || self.excludes(project.local.as_ref())
    }

    pub fn is_codex_own_work(&self, cwd: &Path) -> bool {
        self.codex_homes
            .iter()
            .any(|codex_home| codex::event::is_consolidation(cwd, codex_home))
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.exclusions.cover(path)
    }

    /// Whether a command runs in an excluded folder, or names a path in one.
    pub fn excludes_command(&self, command: &str, folder: &Path) -> bool {
        if self.exclusions.is_empty() {
            return false;
        }
        let words = command.split(|c: char| c.is_whitespace() || "\"'=;&|<>()".contains(c));
        let mut folder = folder.to_owned();
        let mut changes_folder = false;
        for word in words.filter(|word| !word.is_empty()).take(1_000) {
            let spelled = word.strip_prefix("-C").unwrap_or(word);
            let spelled = spelled.replace("${HOME}", "~").replace("$HOME", "~");
            let path =
                normalised(&folder.join(settings::expand(spelled.as_ref()).unwrap_or_default()));
            let is_path = word.contains(['/', '\\']) || path.exists();
            if is_path && self.excludes(&path) {
                return true;
            }
            if std::mem::replace(&mut changes_folder, word == "cd") {
                folder = path;
            }
        }
        self.excludes(&folder)
    }

    /// Text that belongs to no running session, as it may be stored.
    pub fn clean(&self, raw: &str) -> String {
        self.clean_in(&mut SessionSecrets::default(), raw)
    }

    /// Text as it may be stored: without our own recalled block, redacted, then cut to head and tail.
    pub fn clean_in(&self, session: &mut SessionSecrets, raw: &str) -> String {
        clean(&self.patterns, session, raw)
    }
}

/// Like [`Gate::clean_in`], with a choice of the user's patterns.
pub fn clean(patterns: &Patterns, session: &mut SessionSecrets, raw: &str) -> String {
    let plain = text::without_colour(raw);
    let unechoed = block::strip(&plain);
    let shortened = without_far_middle(&unechoed);
    let mut secrets = redact::find(&shortened);
    for secret in &secrets {
        session.learn(&shortened[secret.clone()]);
    }
    secrets.extend(session.echoes.find(&shortened));
    secrets.extend(patterns.find(&shortened));
    cut(redact::replace(&shortened, secrets).trim())
}

/// Only the two ends of a long text.
pub fn cut(text: &str) -> String {
    if text.len() <= HEAD_BYTES + TAIL_BYTES + CUT_MARK.len() {
        return text.to_owned();
    }
    [
        text::head(text, HEAD_BYTES),
        CUT_MARK,
        text::tail(text, TAIL_BYTES),
    ]
    .concat()
}

/// A huge text without the part that is cut anyway, which spares looking for secrets in it.
fn without_far_middle(text: &str) -> Cow<'_, str> {
    let is_huge = |text: &str| text.len() > HEAD_BYTES + TAIL_BYTES + 2 * MARGIN_BYTES;
    if !is_huge(text) {
        return text.into();
    }
    // A block can begin in the middle and reach into the tail.
    let whole = redact::replace(text, redact::find_blocks(text));
    if !is_huge(&whole) {
        return whole;
    }
    // The word or line that this rough cut splits could be the remains of a secret.
    let head = text::head(&whole, HEAD_BYTES + MARGIN_BYTES);
    let head_end = head
        .rfind(char::is_whitespace)
        .filter(|end| *end > HEAD_BYTES);
    let tail = text::tail(&whole, TAIL_BYTES + MARGIN_BYTES);
    let tail_start = tail.find('\n').filter(|start| *start < MARGIN_BYTES);
    [
        &head[..head_end.unwrap_or(head.len())],
        CUT_MARK,
        &tail[tail_start.unwrap_or(0)..],
    ]
    .concat()
    .into()
}

/// The user's own `redact` patterns.
#[derive(Clone, Default)]
pub struct Patterns(Vec<Regex>);

impl Patterns {
    pub fn new(settings: &Settings) -> Result<Self> {
        let compile = |(index, pattern): (usize, &String)| {
            Regex::new(pattern).with_context(|| format!("redact pattern {}", index + 1))
        };
        settings
            .redact
            .iter()
            .enumerate()
            .map(compile)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let matches = self.0.iter().flat_map(|pattern| pattern.find_iter(text));
        matches.map(|found| found.range()).collect()
    }

    /// Redacts what they match in text that was stored before they were set.
    pub fn mask(&self, text: &mut String) {
        if let Cow::Owned(masked) = redact::replace(text, self.find(text)) {
            *text = masked;
        }
    }
}
