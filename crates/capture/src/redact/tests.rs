use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn redact(text: &str) -> String {
    secrets(&blocks(text), Vec::new()).into_owned()
}

/// A sample as typed, and as it should be stored.
fn expand(sample: &str) -> (String, String) {
    let sample = sample.replace('¦', "");
    let stored = sample
        .split(['«', '»'])
        .step_by(2)
        .collect::<Vec<_>>()
        .join(MARK);
    (sample.replace(['«', '»'], ""), stored)
}

fn samples() -> Vec<(String, String)> {
    RULES
        .iter()
        .flat_map(|rule| rule.samples.lines())
        .map(expand)
        .collect()
}

#[test]
fn every_rule_redacts_its_samples_and_leaves_its_counter_samples() {
    let kept = RULES
        .iter()
        .flat_map(|rule| rule.counter_samples.lines())
        .map(expand);
    let wrong: Vec<_> = samples()
        .into_iter()
        .chain(kept)
        .filter(|(typed, stored)| redact(typed) != *stored)
        .collect();
    assert!(
        wrong.is_empty(),
        "{:#?}",
        wrong
            .iter()
            .map(|(typed, _)| (typed, redact(typed)))
            .collect::<Vec<_>>()
    );
}

#[test]
fn secrets_that_span_lines_go_whole() {
    for sample in [
        "a «<PRIVATE>b <private>c</private> d</Private >» e",
        "a «<private>never closed\nmore»",
        "key:\n«-----BEGIN RSA PRIVATE¦ KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----»\nwhy?",
        "«-----BEGIN OPENSSH PRIVATE¦ KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAE»\nit was cut off",
        "- name: DB_PASSWORD\n  value: «swordfish»\nprivate_key: |\n  «hunter2\n  second»\nuser: me",
        "{\"password\":\n  \"«hunter2»\"}",
        "Password:\n«k8Jd3Hs9»\nthanks",
        "Update the secret:\nk8s/prod/app.yaml",
        "password:\n  min_length: 12",
        "let key: PKey<Private> = load(); and the rest",
        "ssh -i <private key> says -----BEGIN PRIVATE KEY----- is missing",
    ] {
        let (typed, stored) = expand(sample);
        assert_eq!(redact(&typed), stored);
    }
}

#[test]
fn a_secret_longer_than_the_window_goes_whole() {
    assert_eq!(
        redact(&format!("TOKEN={} next", "a1".repeat(WINDOW))),
        format!("TOKEN={MARK} next")
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sample_is_redacted_among_any_other_lines(
        (typed, stored) in prop::sample::select(samples()),
        before in "[^<]{0,40}",
        after in "\\PC{0,40}",
    ) {
        let redacted = redact(&format!("{before}\n{typed}\n{after}"));
        prop_assert!(redacted.contains(&stored), "{redacted}");
        prop_assert_eq!(redact(&stored), stored);
    }

    #[test]
    fn any_mix_of_trigger_words_is_survived_and_other_text_is_kept(
        pieces in prop::collection::vec("password|token|key|--|sk-|eyJ|://|Bearer | is | for | -p|mysql|[=:\"'@<>,;\\\\ \n“é]| = \"|: '|@tcp\\(|value|[a-z0-9é密]{1,9}", 0..40),
    ) {
        let text = pieces.concat();
        let mut rest = text.as_str();
        for kept in redact(&text).split(MARK) {
            let at = rest.find(kept);
            prop_assert!(at.is_some());
            rest = &rest[at.unwrap() + kept.len()..];
        }
    }
}
