#![no_main]

use capture::block;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let key = format!("ghp_{}", "a1".repeat(18));
    let planted = format!("{text} {key}");
    assert!(!redact::redact(&block::strip(&planted)).ends_with(&key));
    assert_eq!(
        block::line("2027-01-02", "user", text, 200).lines().count(),
        1
    );
});
