//! The fail-open runtime of the hook executables.
//!
//! Whatever happens, a hook reads its stdin, says why on stderr, prints only what Codex accepts
//! and exits 0. Exit 2 would block the user's prompt or loop Stop for ever. Arguments are ignored,
//! and output avoids `println!`, which panics on a closed pipe.

mod hook;
mod memory_cli;
mod patience;
mod stderr;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use base::home::Home;
use base::pipe::{self, End};
use base::settings::Settings;
use capture::gate::Gate;
use capture::health::{self, Fault};
pub use codex::event::Event;
use codex::event::Payload;

use hook::Hook;
use memory_cli::MemoryCli;
use patience::Patience;

const STDIN_LIMIT: usize = 64 << 20;
/// On a busy machine Codex can take seconds to send the event.
const STDIN_WAIT: Duration = Duration::from_secs(10);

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
fn serve(program: Event) -> Option<String> {
    let started = Instant::now();
    // Started first, the memory CLI loads while this process does its own work.
    let recalls = matches!(program, Event::SessionStart | Event::UserPromptSubmit);
    let memory = recalls.then(MemoryCli::start);
    let setup = Home::from_env().map(|home| (Gate::load(&home), home));
    let allowed = match &setup {
        Ok((Ok(gate), _)) => gate.settings.deadline(),
        _ => Settings::default().deadline(),
    };
    let mut patience = Patience::new(program, started, allowed);
    let payload = read_payload(&patience);
    patience.restart();

    let (gate, home) = setup
        .inspect_err(|error| stderr::say(program, &format!("{error:#}")))
        .ok()?;
    let named = payload.as_ref().ok().and_then(|payload| payload.event);
    let event = named
        .filter(|event| event.served_by() == program)
        .unwrap_or(program);
    match (gate, payload) {
        (Ok(gate), Ok(payload)) => {
            let told = Hook::new(event, &home, &gate, payload, patience).handle(program, memory);
            event.output(&told.context, &told.notice)
        }
        (Err(error), _) => {
            let fault = stderr::raise(
                event,
                &home,
                "settings",
                &error.context("nothing is captured"),
            );
            let notice = (event == Event::SessionStart)
                .then(|| health::daily_notice(&home, Some(fault)))??;
            event.output("", &notice)
        }
        (_, Err(error)) => {
            let fault = Fault::new(event.name(), &error);
            stderr::say(event, &fault.message);
            fault.log(&home);
            None
        }
    }
}

fn read_payload(patience: &Patience) -> Result<Payload> {
    let is_event =
        |bytes: &[u8]| bytes.trim_ascii_end().ends_with(b"}") && Payload::parse(bytes).is_ok();
    let mut stdin = pipe::Reader::new(io::stdin(), STDIN_LIMIT);
    let mut end = stdin.read(patience.deadline(), |_| false)?;
    if end == End::TimedOut && !is_event(&stdin.bytes) {
        end = stdin.read(patience.extended(STDIN_WAIT), is_event)?;
    }
    match (Payload::parse(&stdin.bytes), end) {
        (_, End::TooLong) => bail!(
            "the event is larger than {} MB and was not captured",
            STDIN_LIMIT >> 20
        ),
        (Err(_), End::TimedOut) => bail!("stdin held no whole event in time"),
        (payload, _) => payload,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_does_not_escape() {
        assert!(std::panic::catch_unwind(|| super::fail_open(|| panic!("a bug"))).is_ok());
    }
}
