//! Extractive summaries, and what makes a reply worth more than others.

use capture::text;

use super::phrases::{Phrases, words};
use super::{prompt, prose};
use crate::frame::Importance;

pub const BYTES: usize = 400;

static DECISION: Phrases = Phrases::new(
    "decided|decision ,|decision is|we chose|i chose|ive chosen|weve chosen|settled on|opted|we agreed|agreed to|agreed on|\
    went with|going with|lets go with|let us go with|let us use|well go with|ill go with|we will use|well use|lets use|lets stick with|switched to|\
    switched from|we picked|i picked|we are using|standardised on|standardized on",
);
static FIX: Phrases = Phrases::new(
    "fixed|the fix|resolved|root cause|caused by|the cause|the bug was|the problem was|the issue was|now passes|now pass",
);
static RULE: Phrases = Phrases::new(
    "from now on|going forward|must never|must always|will always|will never|ill always|ill never|always use|never use|never commit|never edit",
);
static CONCLUSION: Phrases = Phrases::new(
    "in short|in summary|summary ,|conclusion|result ,|therefore|overall|bottom line|still|remaining|next step",
);
static DOUBT: Phrases = Phrases::new(
    "not|havent|hasnt|isnt|wasnt|cant|cannot|couldnt|nothing|if|whether|once|until|before|no",
);
static OFFER: Phrases = Phrases::new(
    "let me know|if you want|if youd like|if you like|would you like|want me to|happy to|feel free|hope this",
);

fn states(phrases: &Phrases, sentence: &str, said: &str) -> bool {
    !sentence.ends_with('?')
        && phrases
            .split(said)
            .is_some_and(|(before, _)| !DOUBT.occur_in(before.rsplit(',').next().unwrap_or(before)))
}

fn with_words<'a>(
    sentences: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (&'a str, String)> {
    sentences
        .into_iter()
        .map(|sentence| (sentence, words(sentence)))
}

pub fn importance(reply: &str) -> Importance {
    let worth = |(sentence, said): (&str, String)| match () {
        () if states(&RULE, sentence, &said) => Importance::Critical,
        () if states(&DECISION, sentence, &said) || states(&FIX, sentence, &said) => {
            Importance::Important
        }
        () => Importance::Normal,
    };
    if prompt::is_chatter(reply) {
        return Importance::Temporary;
    }
    with_words(prose::sentences(reply))
        .map(worth)
        .max()
        .unwrap_or(Importance::Normal)
}

/// The first of the sentences that states a decision.
pub fn decision<'a>(sentences: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let decides = |(sentence, said): &(&str, String)| {
        said.split(' ').count() >= 4 && states(&DECISION, sentence, said)
    };
    with_words(sentences)
        .find(decides)
        .map(|(sentence, _)| sentence)
}

/// The sentences that matter most, in their order and within `bytes`: decisions and fixes, then
/// the conclusion, then the opening.
pub fn summarise(reply: &str, bytes: usize) -> String {
    if reply.len() <= bytes {
        return reply.to_owned();
    }
    let sentences = with_words(prose::sentences(reply));
    let sentences: Vec<_> = sentences
        .filter(|(sentence, said)| !sentence.ends_with(':') && !OFFER.occur_in(said))
        .collect();
    let mut order: Vec<_> = (0..sentences.len()).collect();
    order.sort_by_cached_key(|&index| {
        let (sentence, said) = &sentences[index];
        let telling = [&DECISION, &FIX, &RULE]
            .iter()
            .any(|phrases| states(phrases, sentence, said));
        let closes = index + 1 == sentences.len() || CONCLUSION.occur_in(said);
        (!telling, !closes, index != 0, sentences.len() - index)
    });
    let mut room = bytes;
    let mut kept: Vec<(usize, String)> = Vec::new();
    for index in order {
        let sentence = text::clip(sentences[index].0, bytes * 2 / 3);
        if sentence.len() < room && !kept.iter().any(|(_, known)| *known == sentence) {
            room -= sentence.len() + 1;
            kept.push((index, sentence));
        }
        if room < 24 {
            break;
        }
    }
    kept.sort();
    let summary = kept
        .into_iter()
        .map(|(_, sentence)| sentence)
        .collect::<Vec<_>>()
        .join(" ");
    if summary.is_empty() {
        text::clip(reply, bytes)
    } else {
        summary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_keeps_the_conclusion() {
        let reply = format!(
            "I looked at the login flow. {}\n```\nlet x = 1;\n```\nThe clock was in local time. Let me know if you want more.",
            (0..40)
                .map(|step| format!("Then I read module {step}. "))
                .collect::<String>()
        );
        let summary = summarise(&reply, 120);
        assert!(
            summary.starts_with("I looked at the login flow.")
                && summary.ends_with("The clock was in local time."),
            "{summary}"
        );
        assert!(summary.len() <= 120);
    }

    #[test]
    fn importance_follows_what_a_reply_holds() {
        for (reply, expected) in [
            ("ok", Importance::Temporary),
            ("Never mind.", Importance::Temporary),
            ("The module has three files.", Importance::Normal),
            ("I have not fixed it.", Importance::Normal),
            ("Fixed the token clock.", Importance::Important),
            ("We decided to use Postgres.", Importance::Important),
            (
                "From now on I will run the linter first.",
                Importance::Critical,
            ),
        ] {
            assert_eq!(importance(reply), expected, "{reply}");
        }
    }
}
