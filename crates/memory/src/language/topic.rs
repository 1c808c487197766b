//! What a rule is about, so that a restated rule counts once and a reversed one gives way.

use std::collections::BTreeSet;

use capture::text::{hash, listed, mentions};
use serde::{Deserialize, Serialize};

use super::phrases::{Phrases, words};
use super::terms;

static NEGATION: Phrases = Phrases::new(
    "never|dont|do not|avoid|stop|no longer|no more|must not|should not|under no circumstances",
);
static CONTRAST: Phrases =
    Phrases::new("instead of|rather than|, not|and not|not|, never|and never|over");
static REASON: Phrases = Phrases::new("because|since|, it|, its|, they");
const FILLER: &str = "always ever remember use using prefer forward going future rule repo repository project codebase actually \
    instead anymore anything make sure want need must btw hey oh switch stick file files folder directory keep mind forget drop scrap said \
    directly longer feel free allowed";
/// Choosing one of a group drops the others.
const RIVALS: &str = "npm pnpm yarn bun|tabs spaces|pip uv poetry pipenv|jest vitest mocha|pytest unittest|rebase merge|single double|british american";
const LANGUAGES: &str =
    "english german french spanish portuguese italian dutch polish russian japanese chinese korean";

#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Topic {
    forbids: bool,
    /// "Forget the rule about …" ends a rule of either kind.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cancels: bool,
    /// What it demands or forbids.
    about: BTreeSet<u32>,
    /// The Y of "X instead of Y".
    rejected: BTreeSet<u32>,
    /// `about`, with a choice among rivals, or the X of "use X for Y", left open.
    slot: BTreeSet<u32>,
}

impl Topic {
    pub fn of(rule: &str) -> Self {
        let said = words(&spelled_out(rule)).replace("go back to", "use");
        let said = REASON
            .split(&said)
            .filter(|(before, _)| !content(before).is_empty())
            .map_or(&*said, |(before, _)| before);
        let negated = NEGATION
            .split(said)
            .filter(|(before, _)| !before.contains("use ") && !before.contains("always "));
        let (main, rejected) = CONTRAST
            .split(said)
            .filter(|_| negated.is_none())
            .unwrap_or((said, ""));
        let main = negated.map_or(main.to_owned(), |(before, after)| {
            format!("{before} {after}")
        });
        let purpose = main
            .split_once("use ")
            .and_then(|(_, rest)| rest.split_once(" for "))
            .map(|(_, purpose)| purpose);
        let purpose = purpose
            .filter(|purpose| !content(purpose).is_empty())
            .map(|purpose| format!("choice {purpose}"));
        let open = main
            .split(' ')
            .map(|word| choices(word, &main).unwrap_or(word))
            .collect::<Vec<_>>()
            .join(" ");
        let about = content(&main);
        // A rule made of common words alone is only ever the same as itself.
        let about = if about.is_empty() {
            BTreeSet::from([hash(said)])
        } else {
            about
        };
        let cancels = mentions(said, "the rule|what i said");
        Self {
            forbids: negated.is_some(),
            cancels,
            about,
            rejected: content(rejected),
            slot: content(&purpose.unwrap_or(open)),
        }
    }

    pub fn restates(&self, other: &Self) -> bool {
        self.forbids == other.forbids && self.about == other.about
    }

    /// "Stop using X" leaves "never use X" standing.
    pub fn agrees_with(&self, other: &Self) -> bool {
        !self.cancels && self.forbids == other.forbids
    }

    /// Whether this rule leaves nothing of an `older` one.
    pub fn overrides(&self, older: &Self) -> bool {
        let covers = |part: &BTreeSet<u32>, slack| {
            !part.is_empty()
                && part.is_subset(&older.about)
                && older.about.len() <= part.len() + slack
        };
        match (self.forbids, older.forbids) {
            _ if self.restates(older) => true,
            _ if self.cancels => covers(&self.about, 2),
            (true, true) => false,
            (false, false) => {
                covers(&self.rejected, 2) || (!self.slot.is_empty() && self.slot == older.slot)
            }
            (true, false) => covers(&self.about, 1),
            // "Always push" leaves "never force push" standing.
            (false, true) => covers(&self.about, 0),
        }
    }
}

/// What a word of a rule was chosen from, if choosing it drops the others.
fn choices(word: &str, rule: &str) -> Option<&'static str> {
    let is_number = word.chars().all(|c| c.is_ascii_digit() || c == '.');
    match () {
        // In "port 80 is open" the number says what the rule is about.
        () if is_number => (mentions(rule, "use |port ") && !rule.contains(&format!("{word} is ")))
            .then_some("number"),
        () if listed(LANGUAGES, word) => {
            rule.contains(&format!(" in {word}")).then_some("language")
        }
        () => RIVALS.split('|').find(|group| listed(group, word)),
    }
}

/// Keeps the signs that tell `rm -i` from `rm`, and C++ from C.
fn spelled_out(rule: &str) -> String {
    let word = |word: &str| match word.trim_start_matches('`').strip_prefix('-') {
        Some(flag) if flag.contains(char::is_alphabetic) => {
            format!("flag{}", flag.trim_start_matches('-'))
        }
        _ => word.replace("++", "pp").replace('#', "sharp"),
    };
    rule.split_whitespace()
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}

fn content(words: &str) -> BTreeSet<u32> {
    let mut content = BTreeSet::new();
    for word in words.split(' ').filter(|word| !listed(FILLER, word)) {
        terms::each(word, |_, term| {
            content.extend(terms::stem(term).map(|stem| hash(&stem)))
        });
        // Stop words that turn a rule into another one.
        content.extend(listed("before after only", word).then(|| hash(word)));
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overrides((newer, older): (&str, &str)) -> bool {
        Topic::of(newer).overrides(&Topic::of(older))
    }

    #[test]
    fn a_restated_or_reversed_rule_gives_way() {
        for pair in [
            (
                "From now on use pnpm, not npm.",
                "Always use pnpm in this repo.",
            ),
            (
                "Don't ever edit the vendor folder.",
                "Never edit files in vendor/",
            ),
            ("Never use tabs.", "Always use tabs for indentation."),
            ("From now on use yarn.", "Always use pnpm."),
            (
                "From now on use ruff instead of black.",
                "Always format with black.",
            ),
            (
                "Always use tracing for logging.",
                "Always use slog for logging.",
            ),
            ("Always squash commits.", "Never squash commits."),
            (
                "You can push to main from now on.",
                "Never push directly to main.",
            ),
            (
                "From now on use Python 3.12 instead.",
                "Always use Python 3.11.",
            ),
            (
                "Remember that staging runs on port 9090.",
                "Remember that staging runs on port 8080.",
            ),
            ("From now on reply in English.", "Always reply in German."),
            (
                "Actually, go back to npm from now on.",
                "From now on, use pnpm instead of npm.",
            ),
        ] {
            assert!(overrides(pair), "{pair:?}");
        }
    }

    #[test]
    fn a_rule_about_something_else_stays() {
        for pair in [
            (
                "Always run cargo fmt before every commit to main.",
                "Always run cargo clippy before every commit to main.",
            ),
            ("Never force push to main.", "Never push to main."),
            ("Never use pnpm in CI.", "Always use pnpm."),
            ("Never use yarn.", "Never use npm."),
            (
                "Always use npm for the docs site.",
                "Always use pnpm for the app.",
            ),
            ("Never edit dist/", "Never edit vendor/"),
            ("Always use `rm -i`.", "Never use `rm -rf`."),
            ("Never use git rebase -i.", "Always use git rebase."),
            ("Never use C.", "Always use C++."),
            ("Always follow PEP 257.", "Always follow PEP 8."),
            (
                "Always update the French translations.",
                "Always update the German translations.",
            ),
            ("Never use SSL.", "Always use TLS."),
            ("Always push.", "Never force push."),
            (
                "Remember that port 443 is open.",
                "Remember that port 80 is open.",
            ),
        ] {
            assert!(!overrides(pair), "{pair:?}");
        }
    }
}
