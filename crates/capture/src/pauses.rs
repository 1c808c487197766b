//! Every paused stretch, kept for good so that a later import leaves it out too.

use anyhow::{Context, Result};
use base::home::{Entry, Home};
use base::{files, time};

/// Its start and, once capture was resumed, its end.
pub type Stretch = (i64, Option<i64>);

pub struct Pauses(Vec<Stretch>);

impl Pauses {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.path(Entry::Pauses);
        let Some(bytes) = files::found(fs_err::read(&path))? else {
            return Ok(Self(Vec::new()));
        };
        let stretches = serde_json::from_slice(&bytes)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self(stretches))
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.0
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.0.last(), Some((_, None)))
    }

    pub fn cover(&self, at: i64) -> bool {
        self.0
            .iter()
            .any(|&(from, until)| from <= at && until.is_none_or(|until| at < until))
    }

    /// Pauses or resumes capture. False if it already was that way.
    pub fn set(&mut self, home: &Home, paused: bool) -> Result<bool> {
        if paused == self.is_paused() {
            return Ok(false);
        }
        match self.0.last_mut() {
            Some((_, until @ None)) => *until = Some(time::now()),
            _ => self.0.push((time::now(), None)),
        }
        self.save(home).map(|()| true)
    }

    /// If the clock has gone back during a pause, the pause starts earlier, so that it covers
    /// what Codex records from now on.
    pub(crate) fn follow_the_clock(&mut self, home: &Home) {
        let now = time::now();
        if let Some((from, None)) = self.0.last_mut().filter(|(from, _)| *from > now) {
            // Codex stamps a turn a moment before its first hook runs.
            *from = now - time::MINUTE;
            // On a disk that takes no writes, the pause still holds for this process.
            let _ = self.save(home);
        }
    }

    /// Adds finished stretches from an export.
    pub fn include(&mut self, home: &Home, stretches: &[Stretch]) -> Result<()> {
        let before = self.0.len();
        for stretch in stretches {
            if !self.0.iter().any(|(from, _)| *from == stretch.0) {
                self.0.insert(0, *stretch);
            }
        }
        if self.0.len() > before {
            self.save(home)
        } else {
            Ok(())
        }
    }

    fn save(&self, home: &Home) -> Result<()> {
        files::replace(&home.path(Entry::Pauses), &serde_json::to_vec(&self.0)?)
    }
}
