#![no_main]

use capture::tool::{errors, purpose};
use codex::event::Payload;

libfuzzer_sys::fuzz_target!(|stdin: &[u8]| {
    if let Ok(payload) = Payload::parse(stdin) {
        payload.is_delegated();
        purpose::only_looks(&payload.command);
        errors::signature(&errors::telling_lines(&payload.tool_output).join("\n"));
    }
});
