//! In a sample, each secret stands between « and ». A ¦ keeps secret scanners off a made-up key,
//! and ⏎ is a line end. Lines without a secret must stay as they are.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::echo::Echoes;

/// Each sample as typed, and as it should be stored.
fn samples() -> Vec<(String, String)> {
    let mut samples = Vec::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples")).unwrap() {
        for line in std::fs::read_to_string(file.unwrap().path())
            .unwrap()
            .lines()
        {
            let sample = line.replace('¦', "").replace('⏎', "\n");
            let kept: Vec<_> = sample.split(['«', '»']).step_by(2).collect();
            samples.push((sample.replace(['«', '»'], ""), kept.join(MARK)));
        }
    }
    samples.sort();
    samples
}

#[test]
fn every_sample_loses_its_secrets_and_nothing_else() {
    let mut wrong = Vec::new();
    for (typed, stored) in samples() {
        if redact(&typed) != stored || redact(&stored) != stored {
            wrong.push(format!("{typed:?} became {:?}", redact(&redact(&typed))));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_secret_longer_than_the_window_goes_whole() {
    let text = format!("TOKEN={} next", "a1".repeat(rules::WINDOW));
    assert_eq!(redact(&text), format!("TOKEN={MARK} next"));
}

#[test]
fn a_secret_is_found_again_from_what_was_stored_of_it() {
    let mut first = Echoes::new(7, &[]);
    let secrets = [
        "Walnut73quiver",
        "postgres",
        "<private>We buy Initech. 我们收购它.</private>",
    ];
    let stored = secrets.map(|secret| first.learn(secret)).concat();
    let text = "psql -pWalnut73quiver postgres: We buy Initech, 所以我们收购它。Walnut73quivers";
    let found = Echoes::new(7, &stored).find(text);
    assert_eq!(
        replace(text, found),
        "psql -p[redacted] postgres: [redacted], 所以[redacted]。Walnut73quivers"
    );
    assert_eq!(Echoes::new(8, &stored).find(text), []);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sample_is_redacted_among_any_other_lines(
        (typed, stored) in prop::sample::select(samples()),
        before in "[^<]{0,40}",
        after in "\\PC{0,40}",
    ) {
        let text = format!("{before}\n{typed}\n{after}");
        prop_assert!(redact(&text).contains(&stored), "{}", redact(&text));
    }

    #[test]
    fn after_any_mix_of_trigger_words_a_key_goes_and_a_plain_sentence_stays(
        pieces in prop::collection::vec(TRIGGERS, 0..40),
    ) {
        let plain = "\nThat is all of it. The key is ";
        let text = format!("{}\n.{plain}ghp_{} now", pieces.concat(), "a1".repeat(18));
        let expected = format!("{plain}{MARK} now");
        prop_assert!(redact(&text).ends_with(&expected), "{}", redact(&text));
    }
}

const TRIGGERS: &str = "password|token|key|--|sk-|eyJ|://|Bearer | is | for | -p|mysql|curl |密码|\
    [=:\"'@<>,;\\\\ \n“é]| = \"|: '|@tcp\\(|value|[a-z0-9é密]{1,9}";
