//! How long a hook may wait. Past its timeout Codex kills it and shows the user a failure.

use std::time::{Duration, Instant};

use base::home;
use codex::event::Event;
use serde_json::Value;

/// In seconds, as `install` writes it.
const USUAL_TIMEOUT: u64 = 5;
/// Left of the timeout for starting, answering and exiting on a busy machine.
const MARGIN: Duration = Duration::from_millis(700);

pub struct Patience {
    event: Event,
    started: Instant,
    /// When the present wait began.
    since: Instant,
    /// The `deadline_ms` setting.
    allowed: Duration,
}

impl Patience {
    pub fn new(event: Event, started: Instant, allowed: Duration) -> Self {
        Self {
            event,
            started,
            since: started,
            allowed,
        }
    }

    /// Time that was spent on waiting for Codex is not taken from recall.
    pub fn restart(&mut self) {
        self.since = Instant::now();
    }

    /// A tenth is kept for answering and exiting.
    pub fn deadline(&self) -> Instant {
        self.since + self.allowed - self.allowed / 10
    }

    /// The end of a longer wait, as far as the hook's timeout allows it. This reads a file, so it
    /// is for when the usual deadline has passed.
    pub fn extended(&self, wait: Duration) -> Instant {
        let timeout = Duration::from_secs(installed_timeout(self.event).unwrap_or(USUAL_TIMEOUT));
        let last_safe_moment = self.started + timeout.saturating_sub(MARGIN);
        last_safe_moment.min(self.since + wait)
    }
}

fn installed_timeout(event: Event) -> Option<u64> {
    let file = std::fs::read(home::codex_home().ok()?.join("hooks.json")).ok()?;
    let file: Value = serde_json::from_slice(&file).ok()?;
    let groups = file["hooks"][event.name()].as_array()?;
    let mut handlers = groups
        .iter()
        .filter_map(|group| group["hooks"].as_array())
        .flatten();
    let name = event.program_name();
    let is_ours = |handler: &&Value| {
        handler["command"]
            .as_str()
            .is_some_and(|command| command.contains(&name))
    };
    handlers.find(is_ours)?["timeout"].as_u64()
}
