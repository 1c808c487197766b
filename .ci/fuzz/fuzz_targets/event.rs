#![no_main]

use capture::{errors, shell};
use codex::event::Payload;

libfuzzer_sys::fuzz_target!(|stdin: &[u8]| {
    if let Ok(payload) = Payload::parse(stdin) {
        payload.is_delegated();
        shell::only_looks(&payload.command);
        shell::core(&payload.command);
        errors::telling_lines(&payload.tool_output)
            .iter()
            .for_each(|line| _ = errors::signature(line));
    }
});
