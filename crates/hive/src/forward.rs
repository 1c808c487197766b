//! Sends prompts and reply summaries on, in order. The cursor moves only past what hive-mind has
//! confirmed, so an outage loses nothing. A frame sent twice is stored once there.

use std::time::Duration;

use anyhow::Result;
use capture::home::{Entry, Home};
use capture::{files, text};
use memory::frame::Source;
use memory::frame::{Frame, Kind};
use memory::store::{Cursor, Store};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Cli, tag};

const CALL_WAIT: Duration = Duration::from_secs(15);
const STORE_WAIT: Duration = Duration::from_secs(5);
/// The text travels in one argument, and Windows allows 32,767 characters for the whole line.
const TEXT_BYTES: usize = if cfg!(windows) { 7_000 } else { 40_000 };

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    cursor: Cursor,
    /// Frames from before this are history.
    since: i64,
    /// The user asked for all history up to this serial.
    history_until: i64,
}

impl Progress {
    fn load(home: &Home, store: &Store) -> Result<Self> {
        let saved = std::fs::read(home.path(Entry::Forwarded))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Ok(match saved {
            Some(saved) if store.knows(&saved.cursor)? => saved,
            // The store was repaired, and its serials are new.
            Some(saved) => Self {
                since: saved.since,
                ..Self::default()
            },
            None => Self {
                since: files::modified(&home.config).unwrap_or_else(capture::now),
                ..Self::default()
            },
        })
    }

    fn save(&self, home: &Home) -> Result<()> {
        files::replace(&home.path(Entry::Forwarded), &serde_json::to_vec(self)?)
    }

    /// Moves past what is not to be sent, and returns the next frame that is.
    fn next(&mut self, store: &Store) -> Result<Option<(Cursor, Frame)>> {
        loop {
            let arrivals = store.arrivals(&self.cursor, 256)?;
            if arrivals.is_empty() {
                return Ok(None);
            }
            for (cursor, source) in arrivals {
                let asked_for = cursor.serial <= self.history_until;
                let wanted = |frame: &Frame| match frame.kind {
                    Kind::Prompt | Kind::Reply => {
                        frame.details.author.is_none() && (asked_for || frame.at >= self.since)
                    }
                    kind => kind == Kind::Compaction && frame.at >= self.since,
                };
                if let Some((_, frame)) = (asked_for || source == Source::Live)
                    .then(|| store.find(cursor.id))
                    .transpose()?
                    .flatten()
                    .filter(|(_, frame)| wanted(frame))
                {
                    return Ok(Some((cursor, frame)));
                }
                self.cursor = cursor;
            }
        }
    }
}

/// Marks where forwarding begins: now, or with `history` at the very start.
pub fn begin(home: &Home, history: bool) -> Result<()> {
    let store = Store::read(home, STORE_WAIT)?;
    if history {
        Progress {
            cursor: Cursor::default(),
            history_until: store.last_arrival()?.serial,
            ..Progress::load(home, &store)?
        }
        .save(home)
    } else if home.path(Entry::Forwarded).exists() {
        Ok(())
    } else {
        Progress {
            cursor: store.last_arrival()?,
            since: capture::now(),
            history_until: 0,
        }
        .save(home)
    }
}

/// How many calls are waiting.
pub fn backlog(home: &Home) -> Result<usize> {
    let store = Store::read(home, STORE_WAIT)?;
    let (mut progress, mut count) = (Progress::load(home, &store)?, 0);
    while let Some((cursor, _)) = progress.next(&store)? {
        (progress.cursor, count) = (cursor, count + 1);
    }
    Ok(count)
}

pub fn is_due(home: &Home) -> bool {
    let behind = |store: Store| {
        Ok::<_, anyhow::Error>(Progress::load(home, &store)?.cursor != store.last_arrival()?)
    };
    Store::read(home, STORE_WAIT)
        .and_then(behind)
        .unwrap_or(false)
}

/// Sends until nothing is left or a call fails. Returns the number of calls.
pub fn run(cli: &Cli) -> Result<usize> {
    let mut sent = 0;
    loop {
        // No snapshot stays open across a call: it would hold up the writer's checkpoint.
        let store = Store::read(cli.home, STORE_WAIT)?;
        let mut progress = Progress::load(cli.home, &store)?;
        let next = progress.next(&store)?;
        drop(store);
        progress.save(cli.home)?;
        let Some((cursor, frame)) = next else {
            return Ok(sent);
        };
        if frame.kind == Kind::Compaction {
            cli.call("cleanup_frames", json!({"mode": "compact"}), CALL_WAIT)?;
        } else {
            let body = text::clip(
                &text::printable(&if frame.kind == Kind::Reply {
                    frame.summary()
                } else {
                    frame.text.clone()
                }),
                TEXT_BYTES,
            );
            cli.call(
                "save_memory",
                json!({"content": tag::tagged(&frame, &body), "importance": frame.importance, "source": "system"}),
                CALL_WAIT,
            )?;
        }
        Progress { cursor, ..progress }.save(cli.home)?;
        // A SessionStart that is waiting for its turn takes it here.
        std::thread::sleep(Duration::from_millis(3));
        sent += 1;
    }
}
