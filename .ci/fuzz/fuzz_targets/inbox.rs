#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(Some(record)) = capture::inbox::parse(file) {
        let again = serde_json::json!({"version": 1, "record": record}).to_string();
        let parsed = capture::inbox::parse(again.as_bytes()).unwrap();
        assert_eq!(parsed, Some(record));
    }
});
