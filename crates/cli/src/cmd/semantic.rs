use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use base::files;
use base::home::Home;
use base::text::count;
use capture::health;
use indicatif::DecimalBytes;
use memory::ingest;
use memory::semantic::{PART, embedding, model};
use memory::store::Store;

use crate::here::{Here, READ_WAIT};
use crate::out::{self, Out};
use crate::progress::Progress;
use crate::published_model::{NAME, Published, VOCABULARY, WEIGHTS};

/// Longer than a detached ingest lives.
const EMBEDDER_WAIT: Duration = Duration::from_secs(330);

/// Turn search by meaning on or off, or say how it stands
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hooks-codex semantic on
  hooks-codex semantic on --from ~/models/all-MiniLM-L6-v2
  hooks-codex semantic off")]
pub struct Semantic {
    #[command(subcommand)]
    switch: Option<Switch>,
}

#[derive(clap::Subcommand)]
enum Switch {
    /// Download a small model (91 MB), and embed what is stored
    #[command(after_help = "Examples:\n  hooks-codex semantic on")]
    On {
        /// Take model.safetensors and vocab.txt of all-MiniLM-L6-v2 from this folder instead
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Remove the model and the vectors
    #[command(after_help = "Examples:\n  hooks-codex semantic off")]
    Off,
}

impl Semantic {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        match self.switch {
            Some(Switch::On { from }) => turn_on(home, from.as_deref(), out),
            Some(Switch::Off) => {
                model::remove(home)?;
                out.say("Search by meaning is off. The model and the vectors are removed.")
            }
            None => {
                let state = state(home, &Here::open(home)?.store)?;
                out.say(format_args!("Search by meaning is {state}."))
            }
        }
    }
}

/// For `status` and `verify` too. It fails if the model does not work.
pub fn state(home: &Home, store: &Store) -> Result<String> {
    if !home.searches_by_meaning() {
        return Ok("off; `hooks-codex semantic on` turns it on".to_owned());
    }
    model::open_checked(home)?;
    Ok(match embedding::backlog(store)? {
        0 => "on".to_owned(),
        waiting => format!("on, with {} yet to embed", count(waiting, "frame")),
    })
}

fn turn_on(home: &Home, from: Option<&Path>, out: &mut Out) -> Result<()> {
    files::check_writable(&home.data)?;
    // Taken first, since a detached process would do the work unseen and on one core.
    let _lock = embedder_lock(home)?;
    ingest::with_writer(home, |_| Ok(()))?;
    if from.is_some() || model::open_checked(home).is_err() {
        install(home, from)?;
    }
    let progress = Progress::of_frames(embedding::backlog(&Store::read(home, READ_WAIT)?)?)?;
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut embedded = 0;
    let done = embedding::run(home, threads, |frames| {
        embedded += frames;
        progress.advance_by(frames);
    });
    drop(progress);
    health::track(home, PART, done)?;
    out.say(format_args!(
        "Search by meaning is on. Embedded {}; new turns are embedded as they come.",
        count(embedded, "frame")
    ))
}

fn install(home: &Home, from: Option<&Path>) -> Result<()> {
    if from.is_none() {
        out::remark(&format!(
            "Downloading {NAME} ({}).",
            DecimalBytes(WEIGHTS.bytes)
        ));
    }
    let get = |file: Published| from.map_or_else(|| file.download(), |folder| file.read(folder));
    let vocabulary = String::from_utf8(get(VOCABULARY)?)?;
    model::install(home, &get(WEIGHTS)?, &vocabulary)
}

fn embedder_lock(home: &Home) -> Result<std::fs::File> {
    if let Some(lock) = files::lock(&home.lock(PART), Duration::from_secs(1))? {
        return Ok(lock);
    }
    out::remark("Waiting for another hooks-codex, which is embedding.");
    files::lock(&home.lock(PART), EMBEDDER_WAIT)?.context("it has not finished; try again later")
}
