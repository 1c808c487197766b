//! Where hooks leave what they captured, so that they never wait for the database.
//!
//! Each record is a file of its own, written under a draft name and then renamed. Hooks need no
//! lock, and a killed hook cannot tear another's record. Names sort by time and end in a tag of
//! the project: `<microseconds>-<pid>-<tag>.json`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use base::home::{self, Entry, Home};
use base::{child, files, text};

const VERSION: u32 = 1;
/// The verb of the memory CLI that empties the inbox.
pub const INGEST_VERB: &str = "ingest";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: i64,
    pub session: String,
    pub turn: String,
    pub cwd: PathBuf,
    pub project: Project,
    pub transcript: Option<PathBuf>,
    pub captured: Captured,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Captured {
    Prompt(String),
    /// Empty when the turn ended without a message.
    Reply(String),
    /// With its trigger.
    Compaction(String),
    /// The session is over, perhaps in the middle of a turn.
    End,
    /// No text: only look at the project and the transcript again.
    Nothing,
}

impl Record {
    /// Asks ingest to look at a project, and at a rollout that no hook will announce.
    pub fn look_at(project: &Project, transcript: Option<PathBuf>) -> Self {
        Self {
            at: base::time::now(),
            session: String::new(),
            turn: String::new(),
            cwd: PathBuf::new(),
            project: project.clone(),
            transcript,
            captured: Captured::Nothing,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(default)]
    record: T,
}

pub fn append(home: &Home, record: &Record) -> Result<()> {
    let micros = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros();
    let name = format!(
        "{micros:017}-{}-{}",
        std::process::id(),
        tag(&record.project.id)
    );
    let path = home.path(Entry::Inbox).join(name);
    let draft = path.with_extension("draft");
    let written = files::append(
        &draft,
        &serde_json::to_vec(&Versioned {
            version: VERSION,
            record,
        })?,
    );
    if written.is_err() {
        let _ = std::fs::remove_file(&draft);
    }
    drop(written?);
    Ok(fs_err::rename(&draft, path.with_extension("json"))?)
}

/// `None` for a record that only a newer version understands.
pub fn parse(bytes: &[u8]) -> Result<Option<Record>> {
    // Only the first value counts, so garbage after a whole record does not cost it.
    let mut values = serde_json::Deserializer::from_slice(bytes);
    let Versioned::<serde_json::Value> { version, record } = Versioned::deserialize(&mut values)?;
    let captured = &record["captured"];
    let is_new_kind = !captured.is_null() && Captured::deserialize(captured).is_err();
    if version > VERSION || is_new_kind {
        return Ok(None);
    }
    Ok(Some(Record::deserialize(record)?))
}

/// Whether a record is one that this version can take in, or else can set aside as damaged.
fn is_for_this_version(path: &Path) -> bool {
    !std::fs::read(path).is_ok_and(|bytes| matches!(parse(&bytes), Ok(None)))
}

/// Finished records, oldest first. Those of a newer version stay where they are, and wait for it.
pub fn pending(home: &Home) -> Result<Vec<PathBuf>> {
    let mut paths = files::ours(&home.path(Entry::Inbox))?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    });
    paths.retain(|path| is_for_this_version(path));
    Ok(paths)
}

/// Deletes what killed hooks left half-written at least `age` milliseconds ago.
pub fn remove_drafts(home: &Home, age: i64) -> Result<()> {
    let old =
        |path: &PathBuf| files::modified(path).is_some_and(|at| base::time::now() - at >= age);
    let paths = files::ours(&home.path(Entry::Inbox))?;
    let drafts = paths.into_iter().filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "draft")
    });
    drafts.filter(old).try_for_each(|path| files::remove(&path))
}

pub fn belongs_to(path: &Path, project: &Project) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.ends_with(&tag(&project.id)) || stem.ends_with(&tag(&project.local))
}

fn tag(project: &str) -> String {
    format!("{:08x}", text::hash(project))
}

/// The lock that the one process which writes to the store holds.
pub fn writer_lock(home: &Home) -> PathBuf {
    home.lock("writer")
}

/// Starts ingest without waiting for it. A writer at work needs no second one: it looks at the
/// inbox again after it lets go of the lock.
pub fn wake_ingest(home: &Home) -> Result<()> {
    if files::lock(&writer_lock(home), Duration::ZERO)?.is_none() {
        return Ok(());
    }
    child::detach(
        Command::new(home::memory_cli()?)
            .arg(INGEST_VERB)
            .args([&home.data, &home.config]),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn records_come_back_in_order_and_a_torn_one_is_refused(
            texts in prop::collection::vec(any::<String>(), 1..5),
            cut: prop::sample::Index,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::at(folder.path());
            let record = |text: &String| Record {
                at: 1,
                session: text.clone(),
                turn: String::new(),
                cwd: folder.path().into(),
                project: Project::of(folder.path()),
                transcript: None,
                captured: Captured::Prompt(text.clone()),
            };
            let records: Vec<_> = texts.iter().map(record).collect();
            records.iter().for_each(|record| append(&home, record).unwrap());
            let files: Vec<_> = pending(&home).unwrap().iter().map(|path| std::fs::read(path).unwrap()).collect();
            prop_assert_eq!(files.iter().map(|bytes| parse(bytes).unwrap().unwrap()).collect::<Vec<_>>(), records);
            prop_assert!(parse(&files[0][..cut.index(files[0].len())]).is_err());
        }
    }
}
