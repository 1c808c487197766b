#![no_main]

use codex::rollout::Reader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Some(mut reader) = Reader::open(file.path()).unwrap() else {
        return;
    };
    while !reader.read().unwrap().is_empty() {}
    let mut again = Reader::resume(file.path(), &reader.position())
        .unwrap()
        .unwrap();
    assert_eq!(again.read().unwrap(), []);
});
