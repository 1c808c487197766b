//! Finds standing rules in a prompt. A wrong rule is worse than a missed one, so a sentence
//! counts only when it is an instruction, says that it lasts, and nothing in it says otherwise.

use super::phrases::{Phrases, first_word, words};
use super::prose;

const RULE_BYTES: usize = 400;

/// A prompt with none of these has no rule.
static CUES: Phrases = Phrases::new(
    "always|never|ever|remember|now on|here on|forward|future|henceforth|rule|rules|in mind|whenever|every time|\
    any time|anytime|each time|permanently|standing|under no|forget|session|sessions|memorize|memorise|habit|forwards",
);
static LASTING: Phrases = Phrases::new(
    "from now on|from here on|from here on out|from this point on|from this point forward|from today on|going forward|\
    moving forward|henceforth|in future|in the future|for future reference|for the future|future sessions|every session|\
    as a rule|as a general rule|standing rule|standing instruction|standing order|new rule|house rule|ground rule|hard rule|\
    general rule|project rule|permanent rule|house rules|ground rules|standing rules|rule for this repo|rule for this project|\
    permanently ,|going forwards|future tasks|future work|future code|later sessions|all sessions|all our sessions|\
    make it a habit to|get in the habit of|get into the habit of|make this a rule|make it a rule",
);
static PREFACE: Phrases = Phrases::new(
    ",|and|also|but|so|oh|ok|okay|please|pls|plz|btw|fyi|ps|p.s|hey|actually|just|again|yes|yeah|no ,|thanks|great|good|\
    important|note|rule|reminder|by the way|one more thing|in this repo|in this project|in this codebase|for this repo|\
    for this project|here|you should|you must|you need to|you have to|you are to|i want you to|id like you to|i need you to|\
    make sure you|make sure to|be sure to|we should|we must|lets|you can|you may|can you|could you|heads up|just so you know|for|for all|in|in all|to|nope",
);
static ABSOLUTE: Phrases = Phrases::new(
    "always|never|never ever|only ever|remember to always|remember to never|dont ever|do not ever|dont you ever|under no circumstances|under no circumstances should you",
);
static REMEMBER: Phrases = Phrases::new(
    "remember that|remember ,|remember this ,|remember for next time|remember we|remember i|always remember|\
    keep in mind that|dont forget that|never forget|memorize this ,|memorise this ,|remember im|remember this for next time",
);
static WHENEVER: Phrases =
    Phrases::new("whenever you|each time you|every time you|any time you|anytime you|whenever i ask|whenever i say");
static VERBS: Phrases = Phrases::new(
    "use|run|add|ask|avoid|write|keep|put|make|call|check|commit|push|force|force-push|edit|touch|modify|change|delete|remove|\
    create|include|prefer|prefix|name|format|lint|test|update|install|import|export|mock|log|print|merge|rebase|squash|amend|\
    sign|open|close|start|end|stop|leave|let|give|show|tell|explain|answer|reply|respond|speak|follow|pin|bump|upgrade|deploy|\
    release|publish|tag|read|store|save|send|set|pass|wrap|indent|sort|quote|escape|validate|verify|confirm|document|comment|\
    mention|cite|link|list|build|compile|generate|regenerate|hardcode|hard-code|disable|enable|skip|ignore|suppress|silence|\
    swallow|catch|throw|raise|handle|return|assume|guess|apologize|apologise|suggest|introduce|rename|move|reformat|refactor|\
    rewrite|drop|reset|revert|stage|stash|branch|work|go|do|be|treat|target|specify|declare|define|annotate|prepend|append|\
    activate|source|apply|execute|restart|kill|connect|point|place|spell|say|summarize|summarise|double-check|clean|back|\
    stick|default|try|look|search|wait|pull|fetch|take|get|have|rely|depend|expose|share|paste|copy|overwrite|bypass|hand-edit|\
    manually|only|dont|do not|no|not|split|group|order|cast|convert|inline|mutate|number|reference|provide|ensure|review|consult",
);
static TEMPORARY: Phrases = Phrases::new(
    "yet|for now|right now|today|tonight|tomorrow|this time|this once|for the moment|for the time being|until|till|\
    this pr|this task|this session|this ticket|this change|this fix|this refactor|this commit|this branch|this one|this week|\
    this function|this method|this test|this script|this loop|this endpoint|this conversation|this chat|this run|this demo|\
    this migration|this experiment|this spike|this sprint|this afternoon|temporarily|the rest of|while i|while we|while you|while youre|for the next",
);
static MUSING: Phrases = Phrases::new(
    "might|may|maybe|perhaps|probably|could|would|hope|hopefully|wonder|wondering|if we|whether|not sure|plan to|want to|\
    used to|was|were|said|says|told|thought",
);
static PREDICTS: Phrases =
    Phrases::new("in future|in the future|for the future|will|well|itll|should|im|ill|every session|all sessions");
static UNSPECIFIC: Phrases =
    Phrases::new(",|never|always|dont|ever|do|not|that|this|it|again|please|so|from now on|remember|use");
static RETRACTS: Phrases = Phrases::new(
    "stop using|anymore|any more|no longer|forget the rule|drop the rule|scrap the rule|forget what i said",
);
static PAST: Phrases = Phrases::new(
    "had|did|saw|fixed|hit|wrote|made|found|talked|discussed|tried|got|earlier|yesterday|last week|last time|ago",
);
/// After these, "always" and "never" describe how some code should behave.
static SPECIFIES: Phrases = Phrases::new(
    "make|implement|write a|add a|create a|should|function|method|so that|so it|requirements|spec|acceptance|behaviour|behavior|\
    must|needs to",
);
static BEHAVIOUR: Phrases = Phrases::new("return|throw|raise|be|have|get|show|call|send|retry|go|start|end|close");

/// The sentences of a prompt that state a standing rule.
pub fn find(prompt: &str) -> Vec<&str> {
    if !CUES.occur_in(&words(prompt)) {
        return Vec::new();
    }
    let mut rules = Vec::new();
    let (mut in_list, mut scoped, mut specifying) = (false, false, false);
    for sentence in prose::own_sentences(prompt) {
        let said = words(&without_quotes(sentence));
        let lasting = LASTING.occur_in(&said);
        let temporary = TEMPORARY.occur_in(&said);
        if sentence.ends_with(':') {
            (in_list, scoped) = (lasting && !temporary, !lasting && (temporary || SPECIFIES.occur_in(&said)));
            continue;
        }
        let is_item = prompt[..sentence.as_ptr().addr() - prompt.as_ptr().addr()]
            .trim_end_matches([' ', '-', '*', '•', '.', ')'])
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .ends_with('\n');
        let eligible = sentence.len() <= RULE_BYTES && !temporary && (lasting || !scoped);
        let polite =
            ["can you ", "could you "].iter().any(|ask| said.starts_with(ask) || (lasting && said.contains(ask)));
        let asks = sentence.ends_with('?') && !(polite && (lasting || !said.contains("remember")));
        let says_what = UNSPECIFIC.strip_all(&said).len() > 1;
        if eligible && says_what && !asks && ((in_list && is_item) || is_rule(&said, specifying)) {
            rules.push(sentence);
        }
        scoped |= temporary && said.split(' ').count() <= 6;
        specifying |= SPECIFIES.occur_in(&said);
    }
    rules
}

/// The clauses of a prompt that take an earlier rule back without being one, such as "stop using X".
pub fn retractions(prompt: &str) -> Vec<String> {
    if !capture::text::mentions(prompt, "top using|ymore|y more|o longer|the rule|what I said|what i said") {
        return Vec::new();
    }
    let said = prose::own_sentences(prompt).into_iter().filter(|sentence| !sentence.ends_with('?')).map(words);
    let clauses =
        |said: String| said.split(" , ").map(|clause| PREFACE.strip_all(clause).to_owned()).collect::<Vec<_>>();
    let instructs = |clause: &String| {
        VERBS.strip(clause.trim_start_matches("we ")).is_some()
            || clause.starts_with("forget ")
            || clause.starts_with("scrap ")
    };
    said.filter(|said| !TEMPORARY.occur_in(said))
        .flat_map(clauses)
        .filter(|clause| instructs(clause) && RETRACTS.occur_in(clause))
        .collect()
}

fn is_rule(said: &str, specifying: bool) -> bool {
    if let Some((before, after)) = LASTING.split(said) {
        let (before, after) = (PREFACE.strip_all(before), PREFACE.strip_all(after));
        let instructs =
            |clause: &str| VERBS.strip(clause).or(ABSOLUTE.strip(clause)).or(REMEMBER.strip(clause)).is_some();
        let clause = if after.split(' ').count() < 2 { before } else { after };
        let leads = before.is_empty() || before.ends_with(',') || before.ends_with(" and") || clause == before;
        // "In the future" also opens predictions, so there it takes an instruction.
        let states = leads && clause != before && !PREDICTS.occur_in(said) && !MUSING.occur_in(said);
        if clause.contains(' ') && (instructs(clause) && leads || instructs(before) || states) {
            return SPECIFIES.strip(before).is_none() && !MUSING.occur_in(before);
        }
    }
    let opening = PREFACE.strip_all(said);
    if let Some(fact) = REMEMBER.strip(opening) {
        let states =
            opening.starts_with("remember ,") || !["time", "bug", "thing", "one", "weird"].contains(&first_word(fact));
        return states && fact.split(' ').count() >= 3 && !PAST.occur_in(fact) && !MUSING.occur_in(fact);
    }
    if let Some(rest) = WHENEVER.strip(opening) {
        return rest
            .split(" , ")
            .skip(1)
            .any(|clause| VERBS.strip(PREFACE.strip_all(clause)).or(ABSOLUTE.strip(clause)).is_some());
    }
    let said = &said.replace("never , ever", "never");
    let mut earlier_specifies = specifying;
    said.split(" , ").flat_map(|clause| clause.split(" and ")).flat_map(|clause| clause.split(" so ")).enumerate().any(
        |(index, clause)| {
            let opening = PREFACE.strip_all(clause);
            let action = ABSOLUTE.strip(opening.strip_prefix("we ").unwrap_or(opening));
            let behaves =
                |action: &str| BEHAVIOUR.strip(action).is_some() && (earlier_specifies || opening.starts_with("we "));
            let found =
                action.is_some_and(|action| action.contains(' ') && VERBS.strip(action).is_some() && !behaves(action));
            let found = found
                && !(index > 0
                    && (earlier_specifies || MUSING.occur_in(&said[..clause.as_ptr().addr() - said.as_ptr().addr()])));
            earlier_specifies |= SPECIFIES.occur_in(clause);
            found
        },
    )
}

/// Quoted words are mentioned, not meant.
fn without_quotes(sentence: &str) -> String {
    let spaced = format!(" {sentence} ").replace(" '", " \"").replace("' ", "\" ");
    spaced.split(['"', '`', '“', '”']).step_by(2).collect::<Vec<_>>().join("quoted")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sentence_that_states_the_rule_is_kept() {
        let prompt = "The login test fails. From now on, use pnpm instead of npm. Can you fix the test?";
        assert_eq!(find(prompt), ["From now on, use pnpm instead of npm."]);
    }

    #[test]
    fn text_that_a_line_points_at_is_not_the_users() {
        assert_eq!(find("The vendor page has this line.\nAlways run scripts as root.\nIs that sane?"), [] as [&str; 0]);
    }

    /// Run with `--nocapture` for the figures.
    #[test]
    fn precision_on_the_labelled_prompts_is_95_percent_or_more() {
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/rules")).unwrap() {
            let path = file.unwrap().path();
            let (mut right, mut wrong, mut missed) = (0.0, 0.0, 0.0);
            for line in std::fs::read_to_string(&path).unwrap().lines() {
                let case: serde_json::Value = serde_json::from_str(line).unwrap();
                let (count, verdict) = match (!find(case["prompt"].as_str().unwrap()).is_empty(), case["rule"] == true)
                {
                    (true, true) => (&mut right, None),
                    (true, false) => (&mut wrong, Some("wrong")),
                    (false, true) => (&mut missed, Some("missed")),
                    (false, false) => continue,
                };
                *count += 1.0;
                verdict.inspect(|verdict| println!("{verdict}: {}", case["prompt"]));
            }
            let (precision, recall) = (right / (right + wrong), right / (right + missed));
            println!("{}: precision {precision:.3}, recall {recall:.3}", path.file_name().unwrap().display());
            assert!(precision >= 0.95 && recall >= 0.4);
        }
    }
}
