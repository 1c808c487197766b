use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::wrappers::Writer;

const TOOLS: &str = include_str!("../../../../fixtures/rollouts/exec-tools-resume.jsonl");
const STEERED: &str =
    include_str!("../../../../fixtures/rollouts/app-server-compact-steer-interrupt.jsonl");
const LEGACY: &str = include_str!("../../../../fixtures/rollouts/legacy-history-mode.jsonl");

const POLLED: &str = include_str!("../../../../fixtures/legacy-cases/2-polled-command.jsonl");

fn read(bytes: &[u8], position: Position) -> (Vec<Entry>, Position) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Some(mut reader) = Reader::resume(file.path(), &position).unwrap() else {
        return Default::default();
    };
    let batches =
        std::iter::from_fn(|| Some(reader.read().unwrap()).filter(|batch| !batch.is_empty()));
    (batches.flatten().collect(), reader.position())
}

/// The items, without what depends on how the thread was recorded.
fn items(file: &str) -> Vec<Item> {
    let plain = |entry: Entry| match entry.item {
        Item::Command(command) => Item::Command(Command {
            folder: None,
            ..command
        }),
        Item::Prompt(text, _) => prompt(&text),
        item => item,
    };
    read(file.as_bytes(), Position::default())
        .0
        .into_iter()
        .map(plain)
        .collect()
}

fn prompt(text: &str) -> Item {
    Item::Prompt(text.into(), Writer::Person)
}

fn command(line: &str, exit_code: i64, output: &str) -> Item {
    Item::Command(Command {
        line: line.into(),
        folder: None,
        exit_code: Some(exit_code),
        output: output.into(),
    })
}

#[test]
fn paginated_files_give_commands_with_exit_codes_and_edits() {
    let expected = [
        prompt("first prompt"),
        command("echo hi", 0, "hi\n"),
        command("echo boom >&2; exit 3", 3, "boom\n"),
        Item::Edit {
            files: vec!["/home/dev/project/a.txt".into()],
        },
    ];
    assert_eq!(items(TOOLS)[..4], expected);
}

#[test]
fn legacy_files_give_the_same_records_and_no_injected_text() {
    let expected = [
        prompt("legacy prompt"),
        command("echo hi", 0, "hi\n"),
        Item::Reply("legacy done".into()),
        Item::Completed,
    ];
    assert_eq!(items(LEGACY), expected);
}

#[test]
fn steering_keeps_both_prompts_and_an_interrupt_ends_the_turn() {
    let expected = [
        prompt("five"),
        prompt("steer me"),
        Item::Reply("steered".into()),
        Item::Completed,
        prompt("six"),
        Item::Interrupted,
    ];
    assert!(items(STEERED).ends_with(&expected));
}

#[test]
fn turns_that_a_fork_copied_are_not_its_own() {
    let header = r#"{"timestamp":"2027-01-02T17:00:00Z","type":"session_meta","payload":{"id":"01a2d771-0810-72f3-93fb-01959c2eccca","forked_from_id":"parent","cwd":"/p"}}"#;
    assert_eq!(items(&format!("{header}\n{LEGACY}")), []);
}

#[test]
fn a_last_reply_after_a_call_that_got_no_output_is_read_once() {
    let is_kept = |line: &&str| {
        !["task_started", "task_complete", "_call_output"]
            .iter()
            .any(|kind| line.contains(kind))
    };
    let file = LEGACY
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n");
    let (records, position) = read(file.as_bytes(), Position::default());
    assert_eq!(
        records.last().unwrap().item,
        Item::Reply("legacy done".into())
    );
    assert_eq!(read(file.as_bytes(), position).0, []);
}

#[test]
fn a_file_of_raw_items_alone_gives_its_prompts_commands_and_replies() {
    let raw: Vec<_> = LEGACY
        .lines()
        .filter(|line| !line.contains("\"event_msg\""))
        .collect();
    let expected = [
        prompt("legacy prompt"),
        command("echo hi", 0, "hi\n"),
        Item::Reply("legacy done".into()),
    ];
    assert_eq!(items(&raw.join("\n")), expected);
}

#[test]
fn a_file_that_was_replaced_by_a_longer_one_is_read_from_its_start() {
    let (_, position) = read(LEGACY.as_bytes(), Position::default());
    let whole = read(TOOLS.as_bytes(), Position::default()).0;
    assert_eq!(read(TOOLS.as_bytes(), position).0, whole);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn reading_in_two_parts_cut_anywhere_gives_each_record_once(
        file in prop::sample::select(vec![TOOLS, STEERED, LEGACY, POLLED]),
        cut: prop::sample::Index,
    ) {
        let file = file.as_bytes();
        let (mut records, position) = read(&file[..cut.index(file.len())], Position::default());
        records.extend(read(file, position).0);
        prop_assert_eq!(records, read(file, Position::default()).0);
    }

    #[test]
    fn a_line_of_garbage_costs_no_record(garbage: Vec<u8>, line: prop::sample::Index) {
        let mut lines: Vec<&[u8]> = LEGACY.lines().map(str::as_bytes).collect();
        lines.insert(1 + line.index(lines.len()), &garbage);
        let expected = read(LEGACY.as_bytes(), Position::default()).0;
        prop_assert_eq!(read(&lines.join(&b'\n'), Position::default()).0, expected);
    }
}
