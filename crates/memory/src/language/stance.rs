//! What a rule demands or forbids, in its own words. Two rules conflict only if those words are
//! the same. Nothing here guesses at topics: a guess may add a rule, but never hide one.

use base::words;

use super::phrases::Phrases;

pub static PREFACE: Phrases = Phrases::new(words!("prefaces"));
pub static LASTING: Phrases = Phrases::new(words!("lasting"));
pub static NEGATION: Phrases = Phrases::new(words!("negations"));
static CONTRAST: Phrases = Phrases::new(words!("contrasts"));

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stance {
    pub forbids: bool,
    /// "use pnpm", of "From now on, always use pnpm instead of npm."
    pub action: String,
    /// "use npm", of the same rule.
    pub replaced: Option<String>,
}

impl Stance {
    pub fn of(rule: &str) -> Self {
        let mut said = exact_words(rule);
        if let Some((before, after)) = LASTING.split(&said) {
            said = format!("{before} {after}").trim().to_owned();
        }
        let said = PREFACE.strip_all(&said);
        let said = said.strip_prefix("always ").unwrap_or(said);
        if let Some(action) = NEGATION.strip(said) {
            let action = action
                .trim_end_matches(" anymore")
                .replacen("using ", "use ", 1);
            return Self {
                forbids: true,
                action,
                replaced: None,
            };
        }
        let contrast = CONTRAST
            .split(said)
            .filter(|(action, _)| action.split(' ').count() >= 2);
        let (action, rejected) = contrast.unzip();
        let action = action.unwrap_or(said);
        let verb = action.split(' ').next().unwrap_or_default();
        Self {
            forbids: false,
            action: action.to_owned(),
            replaced: rejected.map(|rejected| format!("{verb} {rejected}")),
        }
    }
}

/// Whether any word of the text turns what follows it around.
pub fn negates(text: &str) -> bool {
    let said = exact_words(text);
    NEGATION.occur_in(&said)
        || said
            .split(' ')
            .any(|word| matches!(word, "no" | "not" | "without"))
}

/// Lower-case words that keep the signs which tell `rm -i` from `rm`, and C++ from C.
fn exact_words(text: &str) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let words = lower
        .split_whitespace()
        .map(|word| word.trim_matches(|c| ".,;:!?\"`*“”".contains(c)));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
