//! One memory across machines, through any git remote. A leaf: the core does not know it.
//!
//! Each machine writes one branch of its own, as a chain of commits that each add one encrypted
//! segment. Nothing is ever merged: memory is the union of all segments, minus their tombstones.

mod git;
mod key;
mod pull;
mod push;
mod segment;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base::home::{Entry, Home};
use base::settings::{Remote, Settings};
use base::{files, text};
use capture::pauses::Pauses;
use capture::project;
use memory::frame::Id;
use serde::Serialize;

use git::Git;
pub use git::user_email;
use key::Key;
use state::State;

/// The name of its fault.
pub const PART: &str = "sync";

/// What one sync with one remote moved.
#[derive(Debug, Default, Serialize)]
pub struct Moved {
    pub remote: String,
    pub frames_received: usize,
    pub forgets_received: usize,
    pub frames_sent: usize,
    pub forgets_sent: usize,
    pub segments_rewritten: usize,
    /// After a forget: the other branches that still hold its text, and the machine of each.
    pub still_held: BTreeMap<String, String>,
    /// Our own branch, if it holds forgotten text because the remote refused to have it rewritten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewrite_refused: Option<String>,
}

/// One remote, and our mirror of it.
struct Link<'a> {
    home: &'a Home,
    settings: &'a Settings,
    remote: &'a Remote,
    key: Key,
    git: Git<'a>,
    folder: PathBuf,
}

impl<'a> Link<'a> {
    fn open(
        home: &'a Home,
        settings: &'a Settings,
        remote: &'a Remote,
        key: Key,
        in_background: bool,
    ) -> Result<Self> {
        let folder = folder(home, remote);
        let git = Git::open(&folder, &remote.url, in_background)?;
        Ok(Self {
            home,
            settings,
            remote,
            key,
            git,
            folder,
        })
    }

    fn covers(&self, project: &str) -> bool {
        self.remote.project.as_ref().map_or_else(
            || project::is_portable(project),
            |shared| project::canonical(shared) == project::canonical(project),
        )
    }

    /// Whether this remote holds the project that a tombstone names by this hash.
    fn is_shared(&self, project: Id) -> bool {
        let is_it = |shared: &String| {
            [shared, &project::canonical(shared)]
                .iter()
                .any(|id| memory::rule::scope(id) == project)
        };
        self.remote.project.as_ref().is_none_or(is_it)
    }

    /// Tries `work` once more if the remote turns out to use git's other hash.
    fn with_its_hash<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match work() {
            Err(error) if git::is_hash_mismatch(&error) => {
                self.git.switch_hash().and_then(|()| work())
            }
            done => done,
        }
    }

    fn sync(&self) -> Result<Moved> {
        let mut moved = Moved {
            remote: shown(self.remote),
            ..Moved::default()
        };
        let tips = self.git.fetch()?;
        let mut state = State::load(self, &tips)?;
        let rewritten = self.pull(&mut state, &tips, &mut moved)?;
        self.push(&mut state, &mut moved)?;
        self.git.tidy(rewritten || moved.segments_rewritten > 0)?;
        if moved.forgets_sent > 0 && !self.git.in_background {
            moved.still_held = self.holders(&state, &tips)?;
        }
        Ok(moved)
    }
}

/// Pulls and pushes. In the background git asks nothing and is given a deadline.
pub fn run(
    home: &Home,
    settings: &Settings,
    remote: &Remote,
    in_background: bool,
) -> Result<Moved> {
    let synced = || {
        ensure!(
            !Pauses::load(home)?.is_paused(),
            "capture is paused; run `hooks-codex resume` first"
        );
        let _lock = lock(home)?;
        let link = Link::open(
            home,
            settings,
            remote,
            Key::read(&remote.key_file)?,
            in_background,
        )?;
        link.with_its_hash(|| link.sync())
    };
    synced().with_context(|| format!("cannot sync with {}", shown(remote)))
}

/// Checks that the remote answers and that the key opens it, and only then writes a missing key.
/// True if it did.
pub fn join(home: &Home, settings: &Settings, remote: &Remote) -> Result<bool> {
    let _lock = lock(home)?;
    let (is_new, was_joined) = (!remote.key_file.exists(), folder(home, remote).exists());
    let key = if is_new {
        Key::generate()
    } else {
        Key::read(&remote.key_file)?
    };
    let checked = Link::open(home, settings, remote, key, false).and_then(|link| {
        link.with_its_hash(|| link.git.fetch())?
            .iter()
            .try_for_each(|(machine, tip)| link.read(machine, tip, None).map(drop))?;
        if is_new {
            link.key.write(&remote.key_file)
        } else {
            Ok(())
        }
    });
    if checked.is_err() && !was_joined {
        files::remove(&folder(home, remote))?;
    }
    checked
        .map(|()| is_new)
        .with_context(|| format!("cannot join {}", shown(remote)))
}

/// Drops the mirror. The state stays, so that joining again goes on with the same branch.
pub fn leave(home: &Home, remote: &Remote) -> Result<()> {
    let _lock = lock(home)?;
    files::remove(&git::mirror(&folder(home, remote)))
}

/// Whether a background sync is due. Asking counts as the try, so an outage is not retried every turn.
pub fn claim_background_turn(home: &Home, settings: &Settings) -> bool {
    let Some(minutes) = settings
        .sync
        .background_minutes
        .filter(|_| !settings.sync.remote.is_empty())
    else {
        return false;
    };
    let stamp = home.lock("background-sync");
    let is_recent = files::modified(&stamp)
        .is_some_and(|at| (base::time::now() - at).abs() < i64::from(minutes) * 60_000);
    !is_recent
        && Pauses::load(home).is_ok_and(|pauses| !pauses.is_paused())
        && files::replace(&stamp, b"").is_ok()
}

/// The URL without any credentials.
pub fn shown(remote: &Remote) -> String {
    redact::redact(&remote.url).into_owned()
}

fn folder(home: &Home, remote: &Remote) -> PathBuf {
    home.path(Entry::Sync).join(format!(
        "{:016x}",
        text::digest([&*remote.url, remote.project.as_deref().unwrap_or_default()])
    ))
}

fn lock(home: &Home) -> Result<std::fs::File> {
    files::lock(&home.lock("sync"), Duration::from_secs(30))?
        .context("another sync is still running")
}
