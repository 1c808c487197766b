//! The fail-open runtime of the hook executables.
//!
//! Whatever happens, a hook reads its stdin, says why on stderr, prints only what Codex accepts
//! and exits 0. Exit 2 would block the user's prompt or loop Stop for ever. Arguments are ignored,
//! and output avoids `println!`, which panics on a closed pipe.

mod hook;
mod memory_cli;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use capture::gate::Gate;
use capture::health::{self, Fault};
use capture::home::{self, Home};
use capture::pipe::{self, End};
use capture::settings::Settings;
pub use codex::event::Event;
use codex::event::Payload;

use hook::Hook;
use memory_cli::MemoryCli;

const STDIN_LIMIT: usize = 64 << 20;

// Inlined so that each executable holds only the code of its own event.
#[inline(always)]
pub fn run(event: Event) {
    fail_open(|| serve(event));
}

#[inline(always)]
fn fail_open(work: impl FnOnce() -> Option<String>) {
    // The default panic hook has already said why on stderr.
    if let Ok(Some(output)) = panic::catch_unwind(AssertUnwindSafe(work)) {
        let _ = io::stdout().write_all((output + "\n").as_bytes());
    }
}

#[inline(always)]
fn serve(event: Event) -> Option<String> {
    let started = Instant::now();
    // Started first, the memory CLI loads while this process does its own work.
    let memory =
        matches!(event, Event::SessionStart | Event::UserPromptSubmit).then(MemoryCli::start);
    let setup = Home::from_env().map(|home| (Gate::load(&home), home));
    let allowed = match &setup {
        Ok((Ok(gate), _)) => gate.settings.deadline(),
        _ => Settings::default().deadline(),
    };
    // A tenth is kept for starting, answering and exiting.
    let deadline = started + allowed - allowed / 10;
    let payload = read_payload(deadline, allowed);
    let (gate, home) = setup
        .inspect_err(|error| say(event, &format!("{error:#}")))
        .ok()?;
    let (context, fault) = match (gate, payload) {
        (Err(error), _) => (
            String::new(),
            Some(raise(
                event,
                &home,
                "settings",
                &error.context("nothing is captured"),
            )),
        ),
        (_, Err(error)) => {
            let fault = Fault::new(event.name(), &error);
            say(event, &fault.message);
            fault.log(&home);
            (String::new(), None)
        }
        (Ok(gate), Ok(payload)) => {
            Hook::new(event, &home, &gate, payload, deadline).handle(event, memory)
        }
    };
    let notice = (event == Event::SessionStart)
        .then(|| health::daily_notice(&home, fault))
        .flatten();
    event.output(&context, &notice.unwrap_or_default())
}

fn read_payload(deadline: Instant, allowed: Duration) -> Result<Payload> {
    let (bytes, end) = pipe::read(io::stdin(), STDIN_LIMIT, deadline, |_| false)?;
    match (Payload::parse(&bytes), end) {
        (_, End::TooLong) => bail!(
            "the event is larger than {} MB and was not captured",
            STDIN_LIMIT >> 20
        ),
        (Err(_), End::TimedOut) => {
            bail!("stdin held no whole event after {} ms", allowed.as_millis())
        }
        (payload, _) => payload,
    }
}

fn raise(event: Event, home: &Home, part: &str, error: &anyhow::Error) -> Fault {
    let fault = Fault::new(part, error);
    say(event, &fault.message);
    fault.raise(home);
    fault
}

fn say(event: Event, reason: &str) {
    let _ = io::stderr().write_all(format!("{}: {reason}\n", home::hook_name(event)).as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_does_not_escape() {
        assert!(std::panic::catch_unwind(|| super::fail_open(|| panic!("a bug"))).is_ok());
    }
}
