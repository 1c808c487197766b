//! What a prompt does for its session: set a goal, limit the work, or just keep things going.

use super::phrases::{Phrases, words};
use super::{prose, rules};

static CHATTER: Phrases = Phrases::new(
    ",|ok|okay|k|yes|yep|yeah|yup|y|no|nope|n|sure|fine|good|great|nice|cool|perfect|awesome|thanks|thank you|thx|ty|please|pls|\
    go|on|ahead|continue|proceed|carry|keep|going|do|it|that|this|so|and|now|then|next|again|try|retry|done|all|right|alright|\
    lgtm|looks|sounds|to me|never mind|nevermind|hi|hello|hey|hmm|wait|stop|got|understood|noted|will|for it|with|a lot|\
    resume|finish|up|where you left off|where we left off|where were we|the|rest|work|works|lets|just|bye|thats|for now|\
    youre welcome|no problem|from there|very much|worked|there|are you there|can you see|can you hear me|repo|project|\
    pick|step|steps|from|yesterday|today|tonight|tomorrow|last time|where i left off|is all|for|one|much|more|see you|\
    good night|that helps|helpful|as planned|the plan|yes please|where you were|where we were|where you stopped|can you",
);
static LIMITS: Phrases = Phrases::new(
    "dont|do not|must|mustnt|never|without|avoid|only|keep|make sure|leave|no new|not allowed|has to|should not|shouldnt|stay",
);

static LOOKS_BACK: Phrases = Phrases::new(
    "did we|didnt we|do we|dont we|have we|had we|are we|arent we|were we|we did|we had|we used|we made|we decided|we chose|\
    we fixed|we discussed|we talked|did you|you did|what was|what were|why was|why were|where was|what caused|whats our|\
    what is our|last time|seen this before|remind me|same way|same approach|same as",
);

/// Whether a prompt points at earlier work.
pub fn asks_back(prompt: &str) -> bool {
    LOOKS_BACK.occur_in(&words(prompt))
}

/// Text such as "ok, go on" that says nothing by itself.
pub fn is_chatter(text: &str) -> bool {
    text.len() <= 80 && CHATTER.strip_all(&words(text)).is_empty()
}

pub fn is_thanks(prompt: &str) -> bool {
    let said = if is_chatter(prompt) {
        words(prompt)
    } else {
        String::new()
    };
    capture::text::mentions(&said, "thank|thx|bye")
        && !capture::text::mentions(&said, "go|continue|proceed|next|again|do it")
}

/// Whether a prompt asks for something, beyond chatter and standing rules.
pub fn is_goal(prompt: &str) -> bool {
    prompt.len() > 500 || !is_chatter(&goal(prompt))
}

/// A prompt without its standing rules, which the brief shows by themselves, and only while they stand.
pub fn goal(prompt: &str) -> String {
    rules::find(prompt)
        .into_iter()
        .fold(prompt.to_owned(), |rest, rule| rest.replacen(rule, "", 1))
        .trim()
        .to_owned()
}

/// The sentences that limit how the work may be done.
pub fn constraints(prompt: &str) -> impl Iterator<Item = &str> {
    let limits = |sentence: &&str| {
        !sentence.ends_with('?') && !is_chatter(sentence) && LIMITS.occur_in(&words(sentence))
    };
    prose::own_sentences(prompt).into_iter().filter(limits)
}
