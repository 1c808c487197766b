//! The one gate for text. Whatever is written, from any source, passes it first.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex_lite::Regex;

use crate::home::{self, Entry, Home};
use crate::project::{Project, resolved};
use crate::settings::Settings;
use crate::{block, files, redact, text};

const HEAD_BYTES: usize = 20_000;
const TAIL_BYTES: usize = 12_000;
/// Text this far past a cut is redacted too, so that no cut falls inside an unseen secret.
const MARGIN_BYTES: usize = 32_000;
const CUT_MARK: &str = "\n[… cut …]\n";

pub struct Gate {
    pub settings: Settings,
    pauses: Pauses,
    excluded: Vec<PathBuf>,
    patterns: Vec<Regex>,
    codex_homes: Vec<PathBuf>,
}

impl Gate {
    /// Fails if the settings or the pauses cannot be read. Then nothing may be captured.
    pub fn load(home: &Home) -> Result<Self> {
        let settings = Settings::load(home)?;
        let compile = |(index, pattern): (usize, &String)| {
            Regex::new(pattern).with_context(|| {
                format!(
                    "cannot use {}: redact pattern {}",
                    home.config.display(),
                    index + 1
                )
            })
        };
        let both_spellings = |path: &PathBuf| [path.clone(), resolved(path)];
        Ok(Self {
            pauses: Pauses::load(home)?,
            excluded: settings.exclude.iter().flat_map(both_spellings).collect(),
            patterns: settings
                .redact
                .iter()
                .enumerate()
                .map(compile)
                .collect::<Result<_>>()?,
            codex_homes: home::codex_home().iter().flat_map(both_spellings).collect(),
            settings,
        })
    }

    pub fn is_paused(&self, at: i64) -> bool {
        self.pauses
            .0
            .iter()
            .any(|&(from, until)| from <= at && until.is_none_or(|until| at < until))
    }

    /// Whether work in `cwd` stays out of memory. Excluding a repository covers its worktrees.
    pub fn excludes(&self, cwd: &Path, project: &Project) -> bool {
        !self.excluded.is_empty()
            && [cwd, &resolved(cwd), Path::new(&project.local)]
                .iter()
                .any(|path| self.excludes_folder(path))
    }

    pub fn excludes_folder(&self, path: &Path) -> bool {
        self.excluded.iter().any(|folder| path.starts_with(folder))
    }

    pub fn is_codex_internal(&self, cwd: &Path) -> bool {
        self.codex_homes
            .iter()
            .any(|codex_home| codex::event::is_consolidation(cwd, codex_home))
    }

    /// Text as it may be stored: without our own recalled block, redacted, then cut to head and tail.
    pub fn clean(&self, raw: &str) -> String {
        let plain = text::without_colour(raw);
        let unechoed = block::strip(&plain);
        let whole = redact::blocks(&unechoed);
        let cut = |head: &str, tail: &str| {
            [
                text::head(head, HEAD_BYTES),
                CUT_MARK,
                text::tail(tail, TAIL_BYTES),
            ]
            .concat()
        };
        if whole.len() > HEAD_BYTES + TAIL_BYTES + 2 * MARGIN_BYTES {
            // The word that the rough cut splits could be the remains of a secret.
            let head = text::head(&whole, HEAD_BYTES + MARGIN_BYTES);
            let tail = text::tail(&whole, TAIL_BYTES + MARGIN_BYTES);
            let head = head
                .rfind(char::is_whitespace)
                .filter(|end| *end > HEAD_BYTES)
                .map_or(head, |end| &head[..end]);
            let tail = tail
                .find('\n')
                .filter(|start| *start < MARGIN_BYTES)
                .map_or(tail, |start| &tail[start..]);
            return cut(self.redact(head).trim_start(), self.redact(tail).trim_end());
        }
        let redacted = self.redact(&whole);
        match redacted.trim() {
            long if long.len() > HEAD_BYTES + TAIL_BYTES + CUT_MARK.len() => cut(long, long),
            short => short.to_owned(),
        }
    }

    fn redact(&self, text: &str) -> String {
        let own = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern.find_iter(text))
            .map(|found| found.range());
        redact::secrets(text, own.collect()).into_owned()
    }
}

/// Every paused stretch, kept for good so that a later import leaves it out too.
pub struct Pauses(Vec<(i64, Option<i64>)>);

impl Pauses {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.path(Entry::Pauses);
        let Some(bytes) = files::found(fs_err::read(&path))? else {
            return Ok(Self(Vec::new()));
        };
        serde_json::from_slice(&bytes)
            .map(Self)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    /// When the current pause began.
    pub fn since(&self) -> Option<i64> {
        self.0
            .last()
            .filter(|(_, until)| until.is_none())
            .map(|(from, _)| *from)
    }

    /// Pauses or resumes capture. False if it already was that way.
    pub fn set(home: &Home, paused: bool) -> Result<bool> {
        let mut pauses = Self::load(home)?;
        match (pauses.0.last_mut(), paused) {
            (Some((_, until @ None)), false) => *until = Some(crate::now()),
            (None | Some((_, Some(_))), true) => pauses.0.push((crate::now(), None)),
            _ => return Ok(false),
        }
        files::replace(&home.path(Entry::Pauses), &serde_json::to_vec(&pauses.0)?)?;
        Ok(true)
    }
}
