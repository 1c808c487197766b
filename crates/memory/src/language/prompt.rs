//! What a prompt does for its session: set a goal, limit the work, ask, or just keep things going.

use base::words;

use super::phrases::{Phrases, spoken};
use super::{sentences, wording};

static CHATTER: Phrases = Phrases::new(words!("chatter"));
static CHORES: Phrases = Phrases::new(words!("chores"));
static LIMITS: Phrases = Phrases::new(words!("limits"));
static LOOKING_BACK: Phrases = Phrases::new(words!("looking-back"));
static POINTERS: Phrases = Phrases::new(words!("pointers"));
static REQUESTS: Phrases = Phrases::new(words!("requests"));
static RETRACTIONS: Phrases = Phrases::new(words!("retractions"));
static QUESTION_OPENERS: Phrases = Phrases::new(words!("question-openers"));

const CHORE_BYTES: usize = 50;

/// Whether a prompt points at earlier work.
pub fn asks_back(prompt: &str) -> bool {
    prompt.len() < 500 && LOOKING_BACK.occur_in(&spoken(prompt))
}

/// Whether a prompt asks for a fact. "Can you …?" asks for work, also at the end of a prompt.
pub fn is_question(prompt: &str) -> bool {
    let opening = spoken(base::text::head(prompt, 80));
    let is_request = || REQUESTS.occur_in(&spoken(base::text::tail(prompt, 400)));
    QUESTION_OPENERS.strip(&opening).is_some() || sentences::is_question(prompt) && !is_request()
}

/// Whether a prompt opens by taking back the one before it.
pub fn takes_back(prompt: &str) -> bool {
    RETRACTIONS.occur_in(&spoken(base::text::head(prompt, 120)))
}

/// Whether a prompt is one sentence that can be understood without the conversation.
pub fn stands_alone(prompt: &str) -> bool {
    sentences::all(prompt).count() == 1 && !POINTERS.occur_in(&spoken(prompt))
}

/// A prompt without the words that it shares with every other of its kind: the name of a slash
/// command, and all of a link but its last part.
pub fn subject(prompt: &str) -> String {
    let (first, rest) = prompt
        .split_once(char::is_whitespace)
        .unwrap_or((prompt, ""));
    let is_command = first.starts_with('/') && first.matches('/').count() == 1;
    let words = if is_command { rest } else { prompt }.split_inclusive(char::is_whitespace);
    let shortened = words.map(|word| match word.rsplit_once('/') {
        Some((start, last)) if start.contains("://") => last,
        _ => word,
    });
    shortened.collect()
}

/// Text such as "ok, go on", "option 3" or a bare slash command, which says nothing by itself.
pub fn is_chatter(text: &str) -> bool {
    if text.len() > 80 {
        return false;
    }
    let is_command = |word: &&str| word.starts_with(['/', '$']) && word.matches('/').count() <= 1;
    let is_choice = |word: &&str| {
        word.chars()
            .filter(|c| c.is_alphabetic())
            .map(char::len_utf8)
            .sum::<usize>()
            <= 1
    };
    let words: Vec<_> = text
        .split_whitespace()
        .filter(|word| !is_command(word) && !is_choice(word))
        .collect();
    let said = spoken(&words.join(" "));
    CHATTER.strip_all(&said).is_empty() || CHATTER.strip_all(&spoken(text)).is_empty()
}

/// A short order or report that only moves finished work about in git, such as "commit this".
/// It may name one thing, but "push notifications fail" is about something else.
pub fn is_chore(text: &str) -> bool {
    if text.len() > CHORE_BYTES || sentences::is_question(text) {
        return false;
    }
    let is_name = |word: &&str| !CHORES.occur_in(word) && !words!("chore-objects").has(word);
    let said = spoken(text);
    let rest = CHORES.strip(CHATTER.strip_all(&said));
    rest.is_some_and(|rest| rest.split_whitespace().filter(is_name).count() <= 1)
}

/// Chatter, unless it has a number: "4100" can be the whole answer.
pub fn says_nothing(text: &str) -> bool {
    is_chatter(text) && !text.contains(|c: char| c.is_ascii_digit())
}

pub fn names_a_chore(text: &str) -> bool {
    CHORES.occur_in(&spoken(text))
}

/// Whether a prompt asks for something, beyond chatter and standing rules.
pub fn is_goal(prompt: &str) -> bool {
    prompt.len() > 500 || !is_chatter(&goal(prompt))
}

/// A prompt without its standing rules, which the brief shows by themselves, and only while they stand.
pub fn goal(prompt: &str) -> String {
    let mut rest = prompt.to_owned();
    for rule in wording::rules(prompt) {
        rest = rest.replacen(rule, "", 1);
    }
    rest.trim().to_owned()
}

/// The sentences that limit how the work may be done.
pub fn constraints(prompt: &str) -> impl Iterator<Item = &str> {
    let limits =
        |sentence: &&str| !sentences::is_question(sentence) && LIMITS.occur_in(&spoken(sentence));
    // A long prompt is mostly pasted.
    let typed = if prompt.len() > 2_000 { "" } else { prompt };
    sentences::unfenced(typed)
        .flat_map(sentences::of_line)
        .filter(limits)
}
