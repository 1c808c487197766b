//! Memory lines: how the model names what should outlast a task, at the end of its reply.

use base::text::{self, strip_any};

use super::sentences;

/// Ends the brief of an interactive session. It may have at most 90 words.
pub const INSTRUCTION: &str = "\
If something should outlast this task (also from an interrupted turn), end your reply with a line \
for each. Most turns need none. Rules are lasting preferences or corrections that the user typed.
Memory rule: \"<user's exact words>\" (<when it applies>)
Memory rule for all projects: \"<user's exact words>\"
Memory note: <decision, root cause or trap, and why, in one sentence>
Memory outdated: \"<words of a rule or note>\" since \"<user's exact words>\"
";

const QUOTES: [char; 13] = [
    '"', '“', '”', '„', '\'', '‘', '’', '«', '»', '「', '」', '『', '』',
];

#[derive(Clone, Debug, PartialEq)]
pub enum MemoryLine<'a> {
    Rule {
        quote: &'a str,
        occasion: Option<&'a str>,
        is_global: bool,
    },
    Note(&'a str),
    Outdated {
        words: &'a str,
        since: Option<&'a str>,
    },
}

/// Each memory line of a reply, after the whole line that it stands on.
pub fn find(reply: &str) -> impl Iterator<Item = (&str, MemoryLine<'_>)> {
    // An indented line is code, as a fenced one is.
    let lines =
        sentences::unfenced(reply).filter(|line| strip_any(line, &["    ", "\t"]).is_none());
    // A model that repeats its instruction means nothing by it.
    let is_template = |line: &&str| text::contains_any(line, &["<user's exact", "<decision, root"]);
    lines
        .filter(move |line| !is_template(line))
        .filter_map(|line| Some((line, parse(line)?)))
}

pub fn parse(line: &str) -> Option<MemoryLine<'_>> {
    let line = line
        .split_once("[x] ")
        .filter(|(bullet, _)| bullet.len() <= 4)
        .map_or(line, |(_, item)| item);
    let undressed = line.trim_start_matches(|c: char| !c.is_alphabetic());
    if !text::head(undressed, 7).eq_ignore_ascii_case("memory ") {
        return None;
    }
    let (label, body) = undressed.split_once([':', '：'])?;
    let mut body = body.trim_start_matches(['*', '_']).trim();
    // The whole line may be in italics, bold or code.
    let dress =
        line[..line.len() - undressed.len()].trim_start_matches(|c: char| !"*_`".contains(c));
    let dress = dress.rsplit(' ').next().unwrap_or(dress);
    body = body.strip_suffix(dress).unwrap_or(body);
    if dress == "`" {
        body = body.trim_start_matches("` ");
    }
    match label
        .trim_end_matches(['*', '_', '`', ' '])
        .to_ascii_lowercase()
        .as_str()
    {
        "memory rule" => Some(rule(body, false)),
        "memory rule for all projects" => Some(rule(body, true)),
        "memory note" => Some(MemoryLine::Note(body)),
        "memory outdated" => Some(outdated(body)),
        _ => None,
    }
}

fn rule(body: &str, is_global: bool) -> MemoryLine<'_> {
    let body = body.trim_end_matches('.');
    let closes_quote = |at: &usize| {
        body[..*at]
            .trim_end_matches([' ', '*', '_', '`', '.'])
            .ends_with(QUOTES)
    };
    let mut brackets = body.match_indices(['(', '（', '—', '–']).map(|(at, _)| at);
    let Some(at) = brackets
        .rfind(closes_quote)
        .filter(|_| !body.ends_with(QUOTES))
    else {
        return MemoryLine::Rule {
            quote: unquoted(body),
            occasion: None,
            is_global,
        };
    };
    let occasion = body[at..]
        .trim_start_matches(['(', '（', '—', '–'])
        .trim_end_matches([')', '）', '*', '_'])
        .trim();
    MemoryLine::Rule {
        quote: unquoted(&body[..at]),
        occasion: Some(occasion).filter(|text| !text.is_empty()),
        is_global,
    }
}

fn outdated(body: &str) -> MemoryLine<'_> {
    const SINCE: &str = " since ";
    let follows_quote = |at: &usize| body[..*at].trim_end_matches(',').ends_with(QUOTES);
    match body
        .match_indices(SINCE)
        .map(|(at, _)| at)
        .find(follows_quote)
    {
        Some(at) => MemoryLine::Outdated {
            words: unquoted(&body[..at]),
            since: Some(unquoted(&body[at + SINCE.len()..])),
        },
        None => MemoryLine::Outdated {
            words: unquoted(body),
            since: None,
        },
    }
}

fn unquoted(text: &str) -> &str {
    let text = text
        .trim()
        .trim_end_matches(['.', ','])
        .trim_matches(['*', '_', '`']);
    let text = text.strip_prefix(QUOTES).unwrap_or(text);
    text.strip_suffix(QUOTES).unwrap_or(text).trim()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn the_instruction_is_short_and_is_no_memory_line_itself() {
        assert!(INSTRUCTION.split_whitespace().count() <= 90);
        assert_eq!(find(INSTRUCTION).count(), 0);
    }

    #[test]
    fn a_line_is_read_in_any_dress() {
        let expected = MemoryLine::Rule {
            quote: "no \"mocks\" (ever)",
            occasion: Some("in tests"),
            is_global: false,
        };
        for line in [
            r#"Memory rule: "no "mocks" (ever)" (in tests)"#,
            r#"- **Memory rule:** “no "mocks" (ever)” (in tests)."#,
            r#"> *memory rule: "no "mocks" (ever)" (in tests)*"#,
            r#"1. `Memory rule: "no "mocks" (ever)" (in tests)`"#,
            r#"**Memory Rule**: 「no "mocks" (ever)」（in tests）"#,
        ] {
            assert_eq!(parse(line), Some(expected.clone()), "{line}");
        }
        let outdated = MemoryLine::Outdated {
            words: "tabs since May",
            since: Some("2 spaces"),
        };
        assert_eq!(
            parse(r#"Memory outdated: "tabs since May" since "2 spaces""#),
            Some(outdated)
        );
    }

    #[test]
    fn a_line_in_code_or_inside_a_sentence_is_none() {
        let reply = "````\n```\nMemory note: a\n```\nMemory note: b\n````\n    Memory note: c\nSay Memory note: d";
        assert_eq!(find(reply).count(), 0);
    }

    #[test]
    fn brackets_in_the_quote_and_a_dash_before_the_occasion_are_understood() {
        let expected = MemoryLine::Rule {
            quote: "no mocks (ever)",
            occasion: Some("in tests"),
            is_global: false,
        };
        for line in [
            "Memory rule: \"no mocks (ever)\" (in tests)",
            "- [x] **Memory rule:** “no mocks (ever)” (in tests).",
            "> *memory rule: \"no mocks (ever)\" (in tests)*",
            "1. `Memory rule: \"no mocks (ever)\" — in tests`",
        ] {
            assert_eq!(parse(line).as_ref(), Some(&expected), "{line}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_follows_a_label_is_a_line(
            dress in "[-*_`> ]{0,3}",
            label in "rule|rule for all projects|note|outdated",
            body in "([a-z \"“”()（）—*_`.]| since |\\PC){0,30}",
        ) {
            let line = format!("{dress}Memory {label}: {body}");
            prop_assert!(parse(&line).is_some());
        }
    }
}
