//! The part of a reply that can help a new task. On real work that is a run of sentences from one
//! paragraph which explains something or names code. A short line is nearly always status, and
//! items of a list that are strung together make no sense.

use crate::language::gist::{self, Sentence};
use crate::recall::find::query::Query;
use crate::recall::passage::{self, EXPLANATION_FACTOR};

const SHORTEST_BYTES: usize = 150;
/// A reply this short has no status around its point, so a shorter explanation counts there.
const BRIEF_REPLY_BYTES: usize = 300;
const LEAST_CODE_SPANS: usize = 2;

pub struct Finding {
    pub text: String,
    pub explains: bool,
    pub is_decision: bool,
    /// It is a decision, or stands in a brief reply.
    pub is_whole_point: bool,
    worth: f32,
}

/// The finding of up to `bytes` that has most of the query, among those that are `wanted`.
pub fn best(
    query: &Query,
    reply: &str,
    worth: impl Fn(usize) -> f32 + Copy,
    bytes: usize,
    is_wanted: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    let shortest = if reply.len() <= BRIEF_REPLY_BYTES {
        0
    } else {
        SHORTEST_BYTES
    };
    let mut best: Option<Finding> = None;
    for paragraph in gist::paragraphs(reply).filter(|paragraph| paragraph.len() >= shortest) {
        let sentences: Vec<_> = gist::sentences(paragraph).collect();
        for start in 0..sentences.len() {
            if start > 0 && sentences[start].refers_back() {
                continue;
            }
            let run = run_of(&sentences[start..], bytes);
            let Some(found) =
                Finding::of(run, shortest, |text| passage::weight(query, text, worth))
            else {
                continue;
            };
            let to_beat = best.as_ref().map_or(0.0, |best| best.worth);
            if found.worth > to_beat && is_wanted(&found) {
                best = Some(found);
            }
        }
    }
    best
}

/// As many sentences as fit, without a last one that only leads on to something.
fn run_of(sentences: &[Sentence], bytes: usize) -> &[Sentence] {
    let mut used = 0;
    let fits = |sentence: &&Sentence| {
        used += sentence.text.len() + 1;
        used <= bytes
    };
    match &sentences[..sentences.iter().take_while(fits).count()] {
        [before @ .., last] if last.text.ends_with([':', '：']) => before,
        run => run,
    }
}

impl Finding {
    fn of(run: &[Sentence], shortest: usize, weigh: impl Fn(&str) -> f32) -> Option<Self> {
        let text = gist::joined(run.iter().map(|sentence| sentence.text.as_str()));
        if text.len() < shortest {
            return None;
        }
        let is_decision = run.iter().any(Sentence::is_choice);
        let explains = is_decision || run.iter().any(Sentence::explains);
        let names_code =
            text.len() >= SHORTEST_BYTES && text.matches('`').count() >= 2 * LEAST_CODE_SPANS;
        let factor = if explains { EXPLANATION_FACTOR } else { 1.0 };
        (explains || names_code).then(|| Self {
            worth: factor * weigh(&text),
            explains,
            is_decision,
            is_whole_point: is_decision || shortest == 0,
            text,
        })
    }
}
