//! A progress bar on a terminal. It clears itself when it is dropped.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base::files;
use indicatif::{ProgressBar, ProgressStyle};

pub struct Progress(ProgressBar);

impl Progress {
    pub fn over(paths: &[PathBuf]) -> Result<Self> {
        Self::of_bytes(paths.iter().map(|path| files::length(path) as u64).sum())
    }

    pub fn of_bytes(total: u64) -> Result<Self> {
        Self::new(
            total,
            "{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
        )
    }

    pub fn of_frames(total: usize) -> Result<Self> {
        Self::new(
            total as u64,
            "{wide_bar} {human_pos}/{human_len} frames, {eta} left",
        )
    }

    fn new(total: u64, template: &str) -> Result<Self> {
        let style = ProgressStyle::with_template(template)?;
        Ok(Self(ProgressBar::new(total).with_style(style)))
    }

    pub fn advance(&self, done: &Path) {
        self.0.inc(files::length(done) as u64);
    }

    pub fn advance_by(&self, count: usize) {
        self.0.inc(count as u64);
    }

    pub fn reading(&self, source: impl Read) -> impl Read {
        self.0.wrap_read(source)
    }
}
