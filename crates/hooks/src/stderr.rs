//! What a hook says about itself. `eprintln!` would panic on a closed pipe.

use std::io::{self, Write};

use base::home::Home;
use capture::health::Fault;
use codex::event::Event;

pub fn say(event: Event, reason: &str) {
    let _ = io::stderr().write_all(format!("{}: {reason}\n", event.program_name()).as_bytes());
}

/// Says what failed, and keeps it on record.
pub fn raise(event: Event, home: &Home, part: &str, error: &anyhow::Error) -> Fault {
    let fault = Fault::new(part, error);
    say(event, &fault.message);
    fault.raise(home);
    fault
}
