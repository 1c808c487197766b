//! The projects that the user has merged. The list lies beside the store, so that a frame from
//! before a merge goes to the right project even when it comes from a rollout or a sync again.

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use serde::{Deserialize, Serialize};

use crate::frame::Frame;
use crate::json_lines;

#[derive(Serialize, Deserialize)]
struct Merge {
    from: String,
    to: String,
    at: i64,
}

/// Oldest first.
pub(crate) struct Merges(Vec<Merge>);

impl Merges {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(Self(json_lines::read(&home.path(Entry::Merges), 0)?))
    }

    pub fn record(&mut self, home: &Home, from: &str, to: &str) -> Result<()> {
        let merge = Merge {
            from: from.to_owned(),
            to: to.to_owned(),
            at: base::time::now(),
        };
        // The line end in front parts it from a line that a crash has torn.
        let line = format!("\n{}\n", serde_json::to_string(&merge)?);
        files::append(&home.path(Entry::Merges), line.as_bytes())?.sync_all()?;
        self.0.push(merge);
        Ok(())
    }

    pub fn refile(&self, frame: &mut Frame) {
        for merge in &self.0 {
            if frame.project == merge.from && frame.at <= merge.at {
                frame.project.clone_from(&merge.to);
            }
        }
    }
}
