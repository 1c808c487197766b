use std::io::{Cursor, Seek};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const TOOLS: &str = include_str!("../../../../fixtures/rollouts/exec-tools-resume.jsonl");
const STEERED: &str =
    include_str!("../../../../fixtures/rollouts/app-server-compact-steer-interrupt.jsonl");
const LEGACY: &str = include_str!("../../../../fixtures/rollouts/legacy-history-mode.jsonl");

fn read(file: &[u8], position: Position) -> (Vec<Record>, Position) {
    let reader = Reader::start(Cursor::new(file.to_vec()), position, |input, bytes| {
        input.seek_relative(bytes as i64)
    });
    let Some(mut reader) = reader.unwrap() else {
        return Default::default();
    };
    let batches =
        std::iter::from_fn(|| Some(reader.read().unwrap()).filter(|batch| !batch.is_empty()));
    (batches.flatten().collect(), reader.position())
}

fn items(file: &str) -> Vec<Item> {
    read(file.as_bytes(), Position::default())
        .0
        .into_iter()
        .map(|record| record.item)
        .collect()
}

fn command(command: &str, exit_code: i64, output: &str) -> Item {
    Item::Command {
        command: command.into(),
        exit_code,
        output: output.into(),
    }
}

#[test]
fn paginated_files_give_commands_with_exit_codes_and_edits() {
    let expected = [
        Item::Prompt("first prompt".into()),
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
        Item::Prompt("legacy prompt".into()),
        command("echo hi", 0, "hi\n"),
        Item::Reply("legacy done".into()),
        Item::Completed,
    ];
    assert_eq!(items(LEGACY), expected);
}

#[test]
fn steering_keeps_both_prompts_and_an_interrupt_ends_the_turn() {
    let expected = [
        Item::Prompt("five".into()),
        Item::Prompt("steer me".into()),
        Item::Reply("steered".into()),
        Item::Completed,
        Item::Prompt("six".into()),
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

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn reading_in_two_parts_cut_anywhere_gives_each_record_once(
        file in prop::sample::select(vec![TOOLS, STEERED, LEGACY]),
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
