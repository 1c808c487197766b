//! What a reply comes to: its plain sentences, and those that explain or leave work open.

use base::{text, words};

use super::phrases::{Phrases, spoken};
use super::{memory_lines, prompt, sentences};

static DECISIONS: Phrases = Phrases::new(words!("decisions"));
static EXPLANATIONS: Phrases = Phrases::new(words!("explanations"));
static CHOICES: Phrases = Phrases::new(words!("choices"));
static PROMISES: Phrases = Phrases::new(words!("promises"));
static LEFT_TO_DO: Phrases = Phrases::new(words!("left-to-do"));
static FILLER: Phrases = Phrases::new(words!("filler"));
static DOUBTS: Phrases = Phrases::new(words!("doubts"));

/// Words that explain, in scripts that put no spaces between words.
const UNSPACED_EXPLANATIONS: [&str; 6] = ["因为", "因為", "原因", "导致", "導致", "ため"];
const OPEN_ITEM: &str = "Left to do: ";
const EXCLAMATIONS: [&str; 8] = [
    "done",
    "perfect",
    "excellent",
    "great",
    "good",
    "clean",
    "sure",
    "absolutely",
];

#[derive(PartialEq, PartialOrd, Eq, Ord)]
pub enum Worth {
    Nothing,
    Report,
    DecisionOrFix,
    Promise,
}

/// One sentence of a reply, without its Markdown.
pub struct Sentence {
    pub text: String,
    /// Its words, as lists of phrases are matched against them.
    said: String,
}

impl Sentence {
    fn new(text: &str) -> Self {
        let text = plain(text);
        Self {
            said: spoken(&text),
            text,
        }
    }

    /// Whether it gives a reason, a cause or a place.
    pub fn explains(&self) -> bool {
        EXPLANATIONS.occur_in(&self.said) || text::contains_any(&self.text, &UNSPACED_EXPLANATIONS)
    }

    pub fn is_open_item(&self) -> bool {
        self.text.starts_with(OPEN_ITEM)
    }

    pub fn is_choice(&self) -> bool {
        self.states(&CHOICES)
    }

    /// Whether it cannot be understood without the sentence before it.
    pub fn refers_back(&self) -> bool {
        matches!(
            self.said.split(' ').next(),
            Some("it" | "its" | "this" | "that" | "thats" | "they" | "these" | "so" | "but")
        )
    }

    fn decides(&self) -> bool {
        self.states(&DECISIONS)
    }

    /// Whether it holds one of the phrases, and its clause does not deny it.
    fn states(&self, phrases: &Phrases) -> bool {
        let Some((before, _)) = phrases.split(&self.said) else {
            return false;
        };
        !DOUBTS.occur_in(before.rsplit(',').next().unwrap_or(before))
    }

    fn is_filler(&self) -> bool {
        let is_exclamation =
            EXCLAMATIONS.contains(&self.said.as_str()) || prompt::says_nothing(&self.text);
        let only_introduces =
            self.text.ends_with([':', '：']) && self.text.len() < 60 && !self.explains();
        let is_only_a_path =
            self.text.contains('/') && !self.text.contains(' ') && self.text.is_ascii();
        is_exclamation
            || is_only_a_path
            || only_introduces
            || sentences::is_question(&self.text)
            || FILLER.occur_in(&self.said)
    }
}

/// The sentences that say something, without code, tables, headings, filler and memory lines.
pub fn sentences(reply: &str) -> impl Iterator<Item = Sentence> {
    let lines = with_open_items(reply).filter(|(line, _)| !is_heading(line));
    let sentences = lines.flat_map(|(line, is_open_item)| {
        sentences::of_line(line)
            .enumerate()
            .map(move |(index, sentence)| match index {
                // Without its heading, such an item would read as work that was done.
                0 if is_open_item => Sentence::new(&format!("{OPEN_ITEM}{sentence}")),
                _ => Sentence::new(sentence),
            })
    });
    sentences.filter(|sentence| !sentence.is_filler())
}

/// The paragraphs and list items of a reply, except for headings and what is left to do.
pub fn paragraphs(reply: &str) -> impl Iterator<Item = &str> {
    let lines =
        with_open_items(reply).filter(|(line, is_open_item)| !is_open_item && !is_heading(line));
    lines.map(|(line, _)| line)
}

/// The lines of prose, each with whether it is an item in a list of what is left to do.
fn with_open_items(reply: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut is_in_list = false;
    let lines = prose_lines(reply).filter(|line| !line.trim().is_empty());
    lines.map(move |line| {
        let is_open_item = is_in_list && sentences::list_item(line).is_some();
        if !is_open_item {
            is_in_list = opens_list(line) && Sentence::new(line).states(&LEFT_TO_DO);
        }
        (line, is_open_item)
    })
}

fn opens_list(line: &str) -> bool {
    is_heading(line) || line.trim_end_matches(['*', ' ']).ends_with(':')
}

fn prose_lines(reply: &str) -> impl Iterator<Item = &str> {
    let is_prose =
        |line: &&str| !line.trim_start().starts_with('|') && memory_lines::parse(line).is_none();
    sentences::unfenced(reply)
        .filter(is_prose)
        .map(|line| line.trim_start_matches(['>', ' ']))
}

fn is_heading(line: &str) -> bool {
    let line = sentences::list_item(line).unwrap_or(line.trim());
    let is_bold = line.starts_with("**")
        && line.trim_end_matches(':').ends_with("**")
        && line.matches("**").count() == 2;
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
        || is_bold && !line.ends_with(".**")
}

/// Text without bold marks, and with only the words of each link.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, target)) = rest.split_once("](") {
        let Some(((lead, words), (_, after))) = before.rsplit_once('[').zip(target.split_once(')'))
        else {
            break;
        };
        plain += lead;
        plain += words;
        rest = after;
    }
    (plain + rest).replace("**", "")
}

pub fn worth(reply: &str) -> Worth {
    if prompt::says_nothing(reply) {
        return Worth::Nothing;
    }
    let of_sentence = |sentence: Sentence| {
        if sentence.states(&PROMISES) {
            Worth::Promise
        } else if sentence.decides() {
            Worth::DecisionOrFix
        } else {
            Worth::Report
        }
    };
    // The start of a reply says what it is, and storing a long one should not take long.
    let start = text::head(reply, 2_000);
    let said = spoken(start);
    if !DECISIONS.occur_in(&said) && !PROMISES.occur_in(&said) {
        return Worth::Report;
    }
    sentences(start)
        .map(of_sentence)
        .max()
        .unwrap_or(Worth::Report)
}

/// The sentences that matter most, in their order and within `bytes`: the opening, then those
/// that explain or decide, then the close.
pub fn summarise(reply: &str, bytes: usize) -> String {
    let sentences: Vec<_> = sentences(reply).collect();
    let mut order: Vec<_> = (0..sentences.len()).collect();
    order.sort_by_cached_key(|&index| {
        let tells = sentences[index].explains() || sentences[index].decides();
        (index != 0, !tells, index + 1 != sentences.len(), index)
    });
    let mut room = bytes;
    let mut kept = Vec::new();
    for index in order {
        let length = sentences[index].text.len();
        if length < room || kept.is_empty() {
            room = room.saturating_sub(length + 1);
            kept.push(index);
        }
    }
    kept.sort_unstable();
    let mut summary = joined(kept.into_iter().map(|index| sentences[index].text.as_str()));
    if summary.is_empty() {
        summary = prose_lines(reply).collect::<Vec<_>>().join(" ");
    }
    text::clip(summary.trim(), bytes)
}

/// Sentences on one line. Items of a list have no full stop, and get a semicolon between them.
pub fn joined<'a>(sentences: impl IntoIterator<Item = &'a str>) -> String {
    let mut line = String::new();
    for sentence in sentences {
        if !line.is_empty() {
            let is_closed = line.ends_with(['.', '!', '?', ':', ';', '。', '：', '！', '…']);
            line += if is_closed { " " } else { "; " };
        }
        line += sentence;
    }
    line
}

/// What a reply says is left to do: such a sentence, or such a heading with its list.
pub fn left_to_do(reply: &str) -> Option<String> {
    let end = text::tail(reply, 4_000);
    if !LEFT_TO_DO.occur_in(&spoken(end)) {
        return None;
    }
    let mut found = Vec::new();
    for (line, is_open_item) in with_open_items(end) {
        if is_open_item {
            found.extend(sentences::list_item(line).map(plain));
        } else if !opens_list(line) {
            let open = sentences::of_line(line)
                .map(Sentence::new)
                .filter(|sentence| sentence.states(&LEFT_TO_DO) && !sentence.is_filler());
            found.extend(open.map(|sentence| sentence.text));
        }
    }
    (!found.is_empty()).then(|| joined(found.iter().map(String::as_str)))
}

/// Whether a reply says that the checks pass, and nowhere that one does not.
pub fn reports_green(reply: &str) -> bool {
    static GREEN: Phrases = Phrases::new(words!("green"));
    static RED: Phrases = Phrases::new(words!("red"));
    let said = spoken(text::head(reply, 4_000));
    GREEN.occur_in(&said) && !RED.occur_in(&said)
}

/// A plan's title and opening.
pub fn of_plan(plan: &str, bytes: usize) -> String {
    let title = plan
        .lines()
        .find(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches(['#', ' ']));
    let body = title
        .and_then(|title| plan.split_once(title))
        .map_or(plan, |(_, body)| body);
    let opening: Vec<_> = sentences(text::head(body, 4 * bytes))
        .map(|sentence| sentence.text)
        .collect();
    let parts = title.into_iter().chain(opening.iter().map(String::as_str));
    text::clip(&joined(parts), bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_has_the_opening_and_the_reason_and_no_dress() {
        let steps: String = (0..40)
            .map(|step| format!("Then I read module {step}. "))
            .collect();
        let reply = format!(
            "Perfect!\n## Summary\nI fixed [the login](/a.rs). {steps}\n```\nlet x = 1;\n```\n| a | b |\n\
             It broke **because** the clock was local. Want me to commit?\nMemory note: clocks are UTC"
        );
        assert_eq!(
            summarise(&reply, 70),
            "I fixed the login. It broke because the clock was local."
        );
    }

    #[test]
    fn what_is_left_is_a_sentence_or_a_list() {
        assert_eq!(
            left_to_do("Added it. I still need to wire the refunds.").unwrap(),
            "I still need to wire the refunds."
        );
        assert_eq!(
            left_to_do("Done.\n**Next steps:**\n- refunds\n- docs\nBye.").unwrap(),
            "refunds; docs"
        );
        assert_eq!(left_to_do("There is nothing left to do."), None);
    }
}
