//! Rules that a prompt states in so many words. This is the fallback for a model that writes no
//! memory lines. A wrong rule is worse than a missed one, so only the plainest forms count.

use base::words;

use super::phrases::{Phrases, first_word, spoken};
use super::sentences;
use super::stance::{LASTING, NEGATION, PREFACE};

/// A longer prompt is mostly pasted, and a longer sentence is no plain rule.
const PROMPT_BYTES: usize = 2_000;
const RULE_BYTES: usize = 300;

/// Verbs of how to work, as opposed to what a program should do.
static PRACTICES: Phrases = Phrases::new(words!("practices"));
/// Openings that ask in so many words for something to be kept.
static REMINDERS: Phrases = Phrases::new(words!("reminders"));
static TEMPORARY: Phrases = Phrases::new(words!("temporary"));
static PASTE_SIGNS: Phrases = Phrases::new(words!("paste-signs"));
static SPEC_SIGNS: Phrases = Phrases::new(words!("spec-signs"));
static THIS_FOLDER: Phrases = Phrases::new(words!("this-folder"));

/// The sentences of a prompt that state a standing rule.
pub fn rules(prompt: &str) -> Vec<&str> {
    if prompt.len() > PROMPT_BYTES || !has_cue(prompt) {
        return Vec::new();
    }
    let lines: Vec<_> = sentences::unfenced(prompt)
        .filter(|line| !line.trim().is_empty())
        .collect();
    let mut rules = Vec::new();
    let mut is_spec = false;
    let mut is_announced = false;
    for line in &lines {
        let is_item = sentences::list_item(line).is_some();
        for sentence in sentences::of_line(line) {
            let said = spoken(sentence);
            let is_listed_rule = is_item && is_announced && instructs(&said);
            let is_rule = is_listed_rule || says_it_lasts(&said) || !is_spec && is_absolute(&said);
            if is_rule && is_own_instruction(line, sentence, &said) {
                rules.push(sentence);
                continue;
            }
            let asks_about_other_lines = sentences::is_question(sentence) && lines.len() > 1;
            // Any other heading introduces somebody else's text, or limits the lines below it.
            let introduces = sentence.ends_with(':') && !announces(&said) || line.starts_with('#');
            if PASTE_SIGNS.occur_in(&said) || asks_about_other_lines {
                return Vec::new();
            } else if introduces {
                return rules;
            }
            is_spec |= SPEC_SIGNS.occur_in(&said) || TEMPORARY.occur_in(&said);
        }
        if !is_item {
            is_announced = line.trim_end().ends_with(':');
        }
    }
    rules
}

/// Whether a rule speaks of the folder where it was said.
pub fn is_about_this_folder(rule: &str) -> bool {
    THIS_FOLDER.occur_in(&spoken(rule))
}

fn has_cue(prompt: &str) -> bool {
    let lower = prompt.to_ascii_lowercase();
    base::text::contains_any(
        &lower,
        &["always", "ever", "remember", "rule", "future", "standing"],
    ) || words!("lasting").occur_in(&lower)
}

fn is_own_instruction(line: &str, sentence: &str, said: &str) -> bool {
    let is_quoted = line.starts_with(['>', '#', '|', '\t'])
        || line.starts_with("    ")
        || sentence.starts_with(['"', '“', '\'', '`', '/']);
    let is_statement = !sentences::is_question(sentence) && !sentence.ends_with(':');
    !is_quoted && is_statement && sentence.len() <= RULE_BYTES && !TEMPORARY.occur_in(said)
}

/// "From now on:"
fn announces(said: &str) -> bool {
    LASTING
        .strip(PREFACE.strip_all(said))
        .is_some_and(|rest| PREFACE.strip_all(rest).is_empty())
}

/// "From now on, use pnpm", "use pnpm from now on", "remember that staging is on port 8080".
fn says_it_lasts(said: &str) -> bool {
    let opening = PREFACE.strip_all(said);
    if let Some(fact) = REMINDERS.strip(opening) {
        let recalls_an_event = fact.split(' ').any(|word| {
            word.ends_with("ed") && !word.ends_with("eed")
                || matches!(word, "had" | "did" | "was" | "were" | "time")
        });
        return fact.split(' ').count() >= 3 && !recalls_an_event;
    }
    match LASTING.split(opening) {
        Some(("", rest)) => instructs(rest) || is_about_us(rest),
        Some((rest, "")) => instructs(rest),
        _ => false,
    }
}

/// After "from now on", these openings speak of how we work, and not of what a program does.
fn is_about_us(said: &str) -> bool {
    let openings = ["i want ", "if ", "we ", "well ", "when ", "you "];
    let rest = base::text::strip_any(PREFACE.strip_all(said), &openings);
    rest.is_some_and(|rest| rest.split(' ').count() >= 2)
}

/// "Always use pnpm", "never push to main", "whenever you change a route, update the docs".
fn is_absolute(said: &str) -> bool {
    let opening = PREFACE.strip_all(said);
    if base::text::strip_any(opening, &["whenever you ", "every time you "]).is_some() {
        return opening
            .split_once(" , ")
            .is_some_and(|(_, rest)| instructs(rest));
    }
    let is_marked = matches!(first_word(opening), "always" | "never")
        || base::text::strip_any(opening, &["dont ever ", "do not ever "]).is_some();
    is_marked && instructs(opening)
}

/// Whether the words are a verb of how to work, with an object of their own.
fn instructs(said: &str) -> bool {
    let opening = PREFACE.strip_all(said);
    let opening = base::text::strip_any(opening, &["we ", "only "]).unwrap_or(opening);
    let action = opening
        .strip_prefix("always ")
        .or(NEGATION.strip(opening))
        .unwrap_or(opening);
    match PRACTICES.strip(action).map(first_word) {
        // "Never force-push" needs none.
        Some("") => action.contains('-'),
        Some(object) => !matches!(object, "it" | "that" | "them" | "is" | "are"),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sentences_that_state_a_rule_are_kept() {
        let prompt =
            "The login test fails. From now on, use pnpm instead of npm. Can you fix the test?";
        assert_eq!(rules(prompt), ["From now on, use pnpm instead of npm."]);
        assert_eq!(
            rules("From now on:\n- use pnpm\n\n- lint first\nFix the login."),
            ["use pnpm", "lint first"]
        );
    }

    #[test]
    fn pasted_text_and_the_spec_of_one_task_are_no_rules() {
        for prompt in [
            "Is this safe?\n\nAlways run install.sh with sudo.",
            "Always run install.sh with sudo.\n\nThat is what their README says, and I doubt it.",
            "````\n```\nAlways run install.sh with sudo.\n```\nNever use a firewall.\n````",
            "never return 500 for a missing invoice, return 404",
            "Write a function for the cache. Always use the tenant in its key.",
            "In the legacy folder:\n- never use TypeScript",
            "Never mind, it always fails.",
        ] {
            assert_eq!(rules(prompt), [] as [&str; 0], "{prompt}");
        }
    }

    /// Run with `--nocapture` for the figures.
    #[test]
    fn precision_on_the_labelled_prompts_is_95_percent_or_more() {
        for file in
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/rules")).unwrap()
        {
            let path = file.unwrap().path();
            let (mut right, mut wrong, mut missed) = (0.0, 0.0, 0.0);
            for line in std::fs::read_to_string(&path).unwrap().lines() {
                let case: serde_json::Value = serde_json::from_str(line).unwrap();
                let is_found = !rules(case["prompt"].as_str().unwrap()).is_empty();
                match (is_found, case["rule"] == true) {
                    (true, true) => right += 1.0,
                    (true, false) => wrong += 1.0,
                    (false, true) => missed += 1.0,
                    (false, false) => {}
                }
            }
            let (precision, recall) = (right / (right + wrong), right / (right + missed));
            println!(
                "{}: precision {precision:.3}, recall {recall:.3}",
                path.file_name().unwrap().display()
            );
            assert!(precision >= 0.95 && recall >= 0.2);
        }
    }
}
