//! Sends prompts and reply summaries on, in order. The cursor moves only past what hive-mind has
//! confirmed, so an outage loses nothing. A frame sent twice is stored once there.

use std::time::{Duration, Instant};

use anyhow::Result;
use base::home::{Entry, Home};
use base::{files, text};
use memory::frame::Source;
use memory::frame::{Frame, Kind};
use memory::store::{Cursor, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Cli, tag};

const CALL_WAIT: Duration = Duration::from_secs(15);
const STORE_WAIT: Duration = Duration::from_secs(5);
const TEXT_BYTES: usize = 40_000;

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
                since: files::modified(&home.config).unwrap_or_else(base::time::now),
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
            since: base::time::now(),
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
    let mut server = None;
    let mut sent = 0;
    loop {
        // No snapshot stays open across a call: it would hold up the writer's checkpoint.
        let store = Store::read(cli.home, STORE_WAIT)?;
        let mut progress = Progress::load(cli.home, &store)?;
        let next = progress.next(&store)?;
        drop(store);
        progress.save(cli.home)?;
        let Some((cursor, frame)) = next else { break };
        let server = match &mut server {
            Some(running) => running,
            None => server.insert(cli.start(CALL_WAIT)?),
        };
        let (tool, arguments) = call_for(&frame);
        server.call(tool, arguments, Instant::now() + CALL_WAIT)?;
        Progress { cursor, ..progress }.save(cli.home)?;
        sent += 1;
    }
    if let Some(server) = server {
        server.finish();
    }
    Ok(sent)
}

fn call_for(frame: &Frame) -> (&'static str, Value) {
    let body = match frame.kind {
        Kind::Compaction => return ("cleanup_frames", json!({"mode": "compact"})),
        Kind::Reply => frame.summary(),
        _ => frame.text.clone(),
    };
    let content = tag::tagged(frame, &text::clip(&text::printable(&body), TEXT_BYTES));
    (
        "save_memory",
        json!({"content": content, "importance": frame.importance, "source": "system"}),
    )
}
