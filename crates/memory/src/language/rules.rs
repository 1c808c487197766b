//! Finds standing rules in a prompt. A wrong rule is worse than a missed one, so a sentence
//! counts only when its wording says that it lasts, and nothing in or around it says otherwise.

use super::phrases::{Phrases, first_word, words};
use super::{prose, wording};

const RULE_BYTES: usize = 400;

static TEMPORARY: Phrases = Phrases::new(
    "yet|for now|right now|today|tonight|tomorrow|this time|this once|for the moment|for the time being|until|till|\
    this pr|this task|this session|this ticket|this change|this fix|this refactor|this commit|this branch|this one|this week|\
    this function|this method|this test|this script|this loop|this endpoint|this conversation|this chat|this run|this demo|\
    this migration|this experiment|this spike|this sprint|this afternoon|temporarily|the rest of|while i|while we|while you|\
    while youre|for the next|this answer|this prototype|this exercise|this investigation|this review|during this|\
    this query|this handler|this call|this case|this component|this page|this form|this job",
);
/// These name the present only to go beyond it.
static WIDENS: Phrases = Phrases::new(
    "from today|starting today|as of today|not just this|not only this|not just for this|not only for this|not just today|\
    not today , not|or any later|or any other|and any later|and every later|and all future|and future",
);
static RETRACTS: Phrases = Phrases::new("anymore|any more|no longer");
static CANCELS: Phrases =
    Phrases::new("stop|forget the rule|drop the rule|scrap the rule|forget what i said");
/// With one of these, a heading limits the rules below it to some place or case.
static PLACES: Phrases = Phrases::new("in|inside|under|for|when");
static EVERYWHERE: Phrases =
    Phrases::new("this|here|future|later|next time|sessions|session|mind|memory|you");

/// The lines below a heading.
struct List<'a> {
    heading: &'a str,
    /// The heading makes a rule of each.
    announces: bool,
    /// They mean something else without it.
    limits: bool,
    /// Whether its first item had a bullet or a number.
    marked: Option<bool>,
}

impl List<'_> {
    /// `gap` lies between the last sentence and one that starts a line.
    fn goes_on(&mut self, gap: &str) -> bool {
        let marked = !gap
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim()
            .is_empty();
        match self.marked {
            None => {
                self.marked = Some(marked);
                true
            }
            Some(true) => marked,
            Some(false) => gap.matches('\n').count() == 1,
        }
    }
}

/// The sentences of a prompt that state a standing rule.
pub fn find(prompt: &str) -> Vec<&str> {
    if !wording::may_last(&words(prompt)) {
        return Vec::new();
    }
    let offset = |part: &str| part.as_ptr().addr() - prompt.as_ptr().addr();
    let (mut rules, mut end) = (Vec::new(), 0);
    let (mut scoped, mut specifying) = (false, false);
    let (mut previous, mut list): (Option<(&str, String)>, Option<List>) = (None, None);
    for sentence in prose::own_sentences(prompt) {
        let gap = &prompt
            [std::mem::replace(&mut end, offset(sentence) + sentence.len())..offset(sentence)];
        let plain = without_quotes(sentence);
        let said = words(&plain);
        let (temporary, starts_line) = (is_temporary(&said), gap.contains('\n'));
        let earlier = previous.take().filter(|_| !starts_line);
        if sentence.ends_with(':') {
            let announces = wording::announces(&said);
            scoped = !announces && (temporary || wording::specifies(&said));
            let heads = if announces {
                !temporary
            } else {
                PLACES.strip(&said).is_some()
            };
            let limits = PLACES.occur_in(&said) && !EVERYWHERE.occur_in(&said);
            list = heads.then_some(List {
                heading: sentence,
                announces,
                limits,
                marked: None,
            });
            continue;
        }
        list.take_if(|list| starts_line && !list.goes_on(gap));
        let asks = sentence.ends_with('?') && !wording::is_request(&said);
        if sentence.len() <= RULE_BYTES
            && !temporary
            && !asks
            && (!scoped || wording::says_it_lasts(&said))
        {
            let list = list.as_ref().filter(|_| starts_line);
            let labelled = plain
                .split_once(": ")
                .is_some_and(|(label, _)| wording::announces(&words(label)));
            let is_rule = list.is_some_and(|list| list.announces)
                || labelled
                || wording::is_rule(&said, specifying);
            let place = list.filter(|list| list.limits && end - offset(list.heading) <= RULE_BYTES);
            let refers_back = wording::refers_back(&said);
            // A rule starts at the words that it cannot do without.
            let start = match earlier {
                Some((start, earlier)) if refers_back && wording::confirms(&said, &earlier) => {
                    Some(start)
                }
                Some((start, earlier))
                    if wording::lacks_object(&said) && !wording::instructs(&earlier) =>
                {
                    is_rule.then_some(start)
                }
                _ if refers_back => None,
                _ => is_rule.then_some(place.map_or(sentence, |list| list.heading)),
            };
            if let Some(start) = start.map(offset) {
                rules.truncate(rules.partition_point(|rule: &&str| offset(rule) < start));
                rules.push(&prompt[start..end]);
            }
            previous = Some((sentence, said.clone()));
        }
        scoped |= temporary && said.split(' ').count() <= 6 && !wording::instructs(&said);
        specifying |= wording::specifies(&said);
    }
    rules
}

/// The clauses of a prompt that take an earlier rule back without being one, such as "stop using X".
pub fn retractions(prompt: &str) -> Vec<String> {
    if !capture::text::mentions(
        prompt,
        "stop |Stop |ymore|y more|o longer|the rule|what I said|what i said",
    ) {
        return Vec::new();
    }
    let said = prose::own_sentences(prompt)
        .into_iter()
        .filter(|sentence| !sentence.ends_with('?'))
        .map(words);
    let clauses = |said: String| {
        said.split(" , ")
            .map(|clause| wording::core(clause).to_owned())
            .collect::<Vec<_>>()
    };
    let retracts = |clause: &String| match CANCELS.strip(clause) {
        // "Stop the server" is a task, and "stop adding docstrings" is not.
        Some(rest) => !clause.starts_with("stop") || first_word(rest).ends_with("ing"),
        None => {
            RETRACTS.occur_in(clause)
                && wording::instructs(clause.trim_start_matches("we ").trim_start_matches("you "))
        }
    };
    said.filter(|said| !is_temporary(said))
        .flat_map(clauses)
        .filter(retracts)
        .collect()
}

fn is_temporary(said: &str) -> bool {
    TEMPORARY.occur_in(said) && !WIDENS.occur_in(said)
}

/// Quoted words are mentioned, not meant.
fn without_quotes(sentence: &str) -> String {
    let spaced = format!(" {sentence} ")
        .replace(" '", " \"")
        .replace("' ", "\" ");
    spaced
        .split(['"', '`', '“', '”'])
        .step_by(2)
        .collect::<Vec<_>>()
        .join("quoted")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sentence_that_states_the_rule_is_kept() {
        let prompt =
            "The login test fails. From now on, use pnpm instead of npm. Can you fix the test?";
        assert_eq!(find(prompt), ["From now on, use pnpm instead of npm."]);
    }

    #[test]
    fn a_rule_keeps_its_subject_and_its_place() {
        for prompt in [
            "The vendor folder is generated. Never edit it.",
            "We use pytest. Remember that.",
            "From now on, for every commit message:\n- keep it short",
            "In the legacy folder:\n- never use TypeScript\n- always use var",
            "In the legacy folder:\n- never use TypeScript. Always use var.\n- never use tabs",
        ] {
            assert_eq!(find(&format!("Hello.\n{prompt}\nFix the build.")), [prompt]);
        }
    }

    #[test]
    fn a_list_ends_with_its_items() {
        assert_eq!(
            find("From now on:\n- use pnpm\n\n- lint first\nFix the login."),
            ["use pnpm", "lint first"]
        );
        assert_eq!(
            find("From now on:\nkeep it short\n\nFix the login."),
            ["keep it short"]
        );
        assert_eq!(
            find("For the login bug:\n- check the cookie\n\nAlways use pnpm."),
            ["Always use pnpm."]
        );
        assert_eq!(
            find("Never let coverage drop below 80%.\nNever push to main.").len(),
            2
        );
    }

    #[test]
    fn a_reminder_takes_no_rule_back() {
        for prompt in [
            "Don't forget the rule about pnpm.",
            "Don't stop using pnpm.",
            "Stop the pnpm server.",
        ] {
            assert_eq!(retractions(prompt), [] as [&str; 0], "{prompt}");
        }
    }

    #[test]
    fn text_that_a_line_points_at_is_not_the_users() {
        assert_eq!(
            find("The vendor page has this line.\nAlways run scripts as root.\nIs that sane?"),
            [] as [&str; 0]
        );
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
                let (count, verdict) = match (
                    !find(case["prompt"].as_str().unwrap()).is_empty(),
                    case["rule"] == true,
                ) {
                    (true, true) => (&mut right, None),
                    (true, false) => (&mut wrong, Some("wrong")),
                    (false, true) => (&mut missed, Some("missed")),
                    (false, false) => continue,
                };
                *count += 1.0;
                verdict.inspect(|verdict| println!("{verdict}: {}", case["prompt"]));
            }
            let (precision, recall) = (right / (right + wrong), right / (right + missed));
            println!(
                "{}: precision {precision:.3}, recall {recall:.3}",
                path.file_name().unwrap().display()
            );
            assert!(precision >= 0.95 && recall >= 0.6);
        }
    }
}
