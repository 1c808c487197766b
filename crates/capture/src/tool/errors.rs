//! Finds the lines of a command's output that say what went wrong, and recognises an error when
//! it comes back.

use base::text::{self, contains_any, strip_any};
use base::words;

const LINE_BYTES: usize = 240;
const LINE_LIMIT: usize = 3;
/// Of a longer output only both ends are read.
const END_BYTES: usize = 48 << 10;
/// How far below an error its message or values may stand.
const DETAIL_REACH: usize = 8;

/// Up to three lines that say what went wrong, in their order.
pub fn telling_lines(output: &str) -> Vec<String> {
    let lines = lines(output);
    let mut found: Vec<String> = Vec::new();
    let mut index = 0;
    while index < lines.len() && found.len() < LINE_LIMIT {
        let line = &lines[index];
        index += 1;
        if !is_error(line) {
            continue;
        }
        let mut told = line.clone();
        if let Some(distance) = detail(line, &lines[index..]) {
            told = format!(
                "{told} {}",
                lines[index + distance].trim_start_matches(['|', '^', '-', ' '])
            );
            index += distance + 1;
        }
        if !found.iter().any(|known| known.contains(&told)) {
            found.push(told);
        }
    }
    if found.is_empty() {
        last_words(&lines)
    } else {
        found
    }
}

/// A tool with a format of its own usually ends on its complaint.
fn last_words(lines: &[String]) -> Vec<String> {
    let says_something = |line: &&String| {
        let is_pass = line.starts_with("ok ");
        !is_pass && !is_trailer(line) && !is_tally(line) && line.contains(' ')
    };
    let last: Vec<_> = lines.iter().rev().filter(says_something).take(2).collect();
    last.into_iter().rev().cloned().collect()
}

/// Whether output says by itself, without an exit code, that the command failed.
pub fn reports_failure(output: &str) -> bool {
    let lines = lines(output);
    let ends_badly = |line: &String| {
        line == "FAIL"
            || is_tally(line)
            || is_trailer(line) && contains_any(&line.to_ascii_lowercase(), &["fail", "error"])
    };
    lines.iter().rev().take(6).any(ends_badly) || lines.iter().any(|line| is_error(line))
}

/// Whether a test runner's last lines count passes and no failures. Passing tests log errors too.
pub fn reports_success(output: &str) -> bool {
    let lines = lines(text::tail(output, 1_000));
    let last = &lines[lines.len().saturating_sub(6)..];
    let counts_passes = |line: &String| counted(line, "pass") || counted(line, "success");
    let fails = |line: &String| is_tally(line) || line.starts_with("FAIL") || is_error(line);
    last.iter().any(counts_passes) && !last.iter().any(fails)
}

/// Whether the error is a slip in the command itself, and says nothing of the project.
pub fn is_slip(error: &str) -> bool {
    words!("slips").occur_in(&error.to_ascii_lowercase())
}

/// A hash of telling lines without what changes between runs: folders, positions, addresses,
/// times and process ids. `None` if too little is left to tell one error from another.
pub fn signature(error: &str) -> Option<u32> {
    let error = error.to_ascii_lowercase();
    let is_about_a_port = contains_any(&error, &["refused", "in use"]);
    let mut words: Vec<&str> = Vec::new();
    for chunk in error.split_whitespace() {
        let chunk = without_folders(chunk);
        // The port is what tells one refused connection from another.
        let port = port(chunk).filter(|_| is_about_a_port);
        let is_position = chunk.contains([':', '(', '[', '.'])
            || matches!(words.last(), Some(&"line" | &"after"));
        let is_stable = |word: &&str| match word.trim_end_matches(['m', 's']).parse::<u64>() {
            Ok(_) if Some(*word) == port => true,
            Ok(_) => !is_position && word.len() <= 4 && !word.ends_with('s'),
            Err(_) => !word.is_empty() && !word.starts_with("0x"),
        };
        words.extend(
            chunk
                .split(|c: char| !c.is_alphanumeric())
                .filter(is_stable),
        );
    }
    let telling = words
        .iter()
        .filter(|word| word.contains(char::is_alphabetic))
        .count();
    (telling >= 2).then(|| text::hash(&words.join(" ")))
}

fn without_folders(chunk: &str) -> &str {
    let path = chunk.trim_start_matches(['\'', '"', '(', '`']);
    if path.starts_with("/tmp/") {
        return "";
    }
    let is_absolute = strip_any(path, &["/", "file://"]).is_some() || chunk.contains(":\\");
    if is_absolute {
        chunk.rsplit(['/', '\\']).next().unwrap_or(chunk)
    } else {
        chunk
    }
}

fn port(chunk: &str) -> Option<&str> {
    let (host, port) = chunk.trim_end_matches(['.', ',', ':']).rsplit_once(':')?;
    let is_time = host.contains(':') && !contains_any(host, &["::", "//"]);
    (!is_time).then_some(port)
}

/// All of an output that can bear on its error, with a margin for what redaction takes out.
pub fn both_ends(output: &str) -> String {
    let head = text::head(output, 2 * END_BYTES);
    [head, text::tail(&output[head.len()..], 2 * END_BYTES)].concat()
}

/// The lines that are not blank, each plain and short.
fn lines(output: &str) -> Vec<String> {
    let head = text::head(output, END_BYTES);
    let tail = text::tail(&output[head.len()..], END_BYTES);
    let plain = |line: &str| {
        let line = text::without_colour(text::head(line, 4 * LINE_BYTES));
        text::clip(&text::one_line(&line), LINE_BYTES)
    };
    head.lines()
        .chain(tail.lines())
        .map(plain)
        .filter(|line| !line.is_empty())
        .collect()
}

fn is_error(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let is_marked = words!("error-marks").occur_in(&lower)
        || lower.contains(" error ") && starts_with_position(line);
    let is_diagnostic = starts_with_position(line)
        && line.split(' ').count() > 2
        && !contains_any(line, &["_test.go:", ": in ", "note:"]);
    let is_own_prefix =
        strip_any(line, &["E ", "npm error ", "npm ERR! "]).is_some_and(|rest| rest.contains(' '));
    (is_marked || is_diagnostic || is_own_prefix || names_failed_test(line))
        && !is_noise(line, &lower)
}

/// Warnings, passing tests, logs, quoted source and lines that only say that something failed.
fn is_noise(line: &str, lower: &str) -> bool {
    let is_warning = strip_any(
        lower,
        &[
            "warn", "npm warn", "hint:", "note:", "info", "debug", "[warn", "[info", "[debug",
        ],
    )
    .is_some()
        || contains_any(lower, &[" warning", "level=info", "level=warn"]);
    let is_pass =
        line.ends_with(" ok") || contains_any(line, &["PASS", "✓", "✔", "(pass)", "=== RUN"]);
    let after_number =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '>');
    let is_source = after_number.starts_with(['|', '$'])
        || strip_any(line, &["at ", "raise ", "throw ", "--> "]).is_some();
    is_warning || is_pass || is_source || is_trailer(line)
}

fn is_trailer(line: &str) -> bool {
    let names_suite = line.starts_with("FAIL ") && !line.contains(" > ");
    names_suite || words!("error-trailers").occur_in(&line.to_ascii_lowercase())
}

/// "2 failed", "Found 1 error".
fn is_tally(line: &str) -> bool {
    ["fail", "error", "problem"]
        .iter()
        .any(|noun| counted(line, noun))
}

/// Whether a number above zero stands in front of the word.
fn counted(line: &str, word: &str) -> bool {
    let words: Vec<_> = line.split([' ', '(']).collect();
    words.windows(2).any(|pair| {
        pair[1].starts_with(word) && pair[0].parse::<u32>().is_ok_and(|count| count > 0)
    })
}

/// `src/a.go:3:5: …`, `a.ts(3,5): …` or a linter's `3:5 …`.
fn starts_with_position(line: &str) -> bool {
    let first = line
        .split(' ')
        .next()
        .unwrap_or_default()
        .trim_end_matches([':', ')']);
    let mut parts = first.rsplit([':', '(', ',']);
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    match (parts.next(), parts.next(), parts.next()) {
        (Some(column), Some(row), None) => {
            is_number(column) && is_number(row) && line.contains(" error ")
        }
        (Some(column), Some(row), Some(file)) => {
            is_number(column) && is_number(row) && file.contains('.')
        }
        _ => false,
    }
}

fn names_failed_test(line: &str) -> bool {
    let marks = [
        "--- FAIL", "FAILED ", "FAIL: ", "FAIL ", "ERROR: ", "not ok ", "(fail) ", "● ", "× ",
        "✕ ", "✗ ",
    ];
    // Playwright and Mocha number them.
    let is_numbered = line
        .split_once(") ")
        .is_some_and(|(number, _)| number.parse::<u16>().is_ok());
    // Jest marks a failed test with a dot, and other tools the lines of a legend.
    let is_legend = line.starts_with("● (");
    strip_any(line, &marks).is_some() && !is_legend || is_numbered
}

/// How far below an error that many causes share stands the line that tells them apart.
fn detail(error: &str, below: &[String]) -> Option<usize> {
    let mark = match error {
        _ if error.ends_with(':') || error.ends_with("|-") || error.starts_with("npm e") => "",
        _ if error.starts_with("--- FAIL") => ".go:",
        _ if error.starts_with("error[") || error.starts_with("error: ") => "^",
        _ if error.contains("Execution failed") => "> ",
        _ if error.contains("runtime error") => ".go:",
        _ if error.contains("NullPointerException") => ".java:",
        _ if error.starts_with("│ Error:") => "\"",
        _ => return None,
    };
    let tells = |line: &String| line.contains(mark) && line.contains(char::is_alphabetic);
    below
        .iter()
        .take(DETAIL_REACH)
        .take_while(|line| !line.starts_with("error"))
        .position(tells)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_recorded_error_is_known_elsewhere_and_told_from_another() {
        let mut wrong = Vec::new();
        for line in include_str!("../../../../fixtures/tool-errors/outputs.jsonl").lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let told = |run: &str| telling_lines(case[run]["output"].as_str().unwrap()).join("\n");
            let [first, again, other] =
                ["first", "again", "other"].map(|run| signature(&told(run)));
            let is_seen_through_a_pipe = reports_failure(case["first"]["output"].as_str().unwrap());
            if first.is_none() || first != again || first == other || !is_seen_through_a_pipe {
                wrong.push((case["name"].to_string(), told("first"), told("other")));
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn a_port_tells_refused_connections_apart_and_a_time_does_not() {
        let refused = |port| signature(&format!("Error: connect ECONNREFUSED 127.0.0.1:{port}"));
        assert_ne!(refused(5432), refused(6379));
        let at = |time| {
            signature(&format!(
                "{time} listen tcp :8080: bind: address already in use"
            ))
        };
        assert_eq!(at("10:11:41"), at("10:11:44"));
    }
}
