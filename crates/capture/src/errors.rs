//! Finds the telling lines in a command's output, and recognises an error when it comes back.

use std::collections::BTreeSet;

use anyhow::Result;
use memchr::{memchr, memmem, memrchr};

use crate::home::{Entry, Home};
use crate::{files, redact, text};

/// A line with none of these is no error. One pass per cue keeps ordinary output cheap.
const CUES: &str = "err|fail|fatal|panic|exception|not |n't |no such|no module|denied|refused|unable|missing|invalid|\
    undefined|unknown|expected|received|unresolved|fault|timed out|already|assert|unused|●|.go:|.py:";
const STRONG: &str = "error:|error[|error ts|error cs|exception:|exception in|fatal:|panic|not found|no such file|\
    denied|cannot find|undefined|segmentation fault|refused|already in use|assertion|●|.go:|expected:|received:|expected `|\
    [error] |execution failed|eresolve ";
/// Lines that only say that something above them failed.
const BOILERPLATE: &str = "could not compile|aborting due to|to rerun|test result:|make: ***|]: ***|complete log|\
    exit code|exit status|exited with|build failed|command failed|elifecycle|for more information|rust_backtrace|\
    failures:|=====|short test summary| 0 failed| 0 errors|npm err! code|npm error code|npm err! path|npm error path|\
    [info] build failure|[error] compilation error|[help 1]|npm notice";
/// Lines that many different errors share, and what marks the line below that tells them apart.
const HEADINGS: &str = "execution failed for task=> |runtime error=.go:|eresolve =Found: |│ error:=\"|nullpointerexception=.java:";
const HEADING_REACH: usize = 8;
/// Jest and Playwright put this between a suite and a test.
const TEST_JOINT: &str = "›";
const LINE_BYTES: usize = 240;
const CANDIDATE_LIMIT: usize = 200;

/// Up to three lines that say what went wrong, in their order.
pub fn telling_lines(output: &str) -> Vec<String> {
    let mut lines = candidates(output);
    if lines.is_empty() {
        let last = output
            .lines()
            .rev()
            .map(plain)
            .filter(|line| !line.is_empty())
            .take(2);
        return last.collect::<Vec<_>>().into_iter().rev().collect();
    }
    let strong = |line: &str| {
        text::mentions(&line.to_ascii_lowercase(), STRONG)
            || line.contains("FAIL")
            || names_failed_test(line)
    };
    if lines.iter().any(|line| strong(line)) {
        lines.retain(|line| strong(line));
    }
    lines.truncate(3);
    lines
}

/// Whether output says by itself, without an exit code, that the command failed.
pub fn reports_failure(output: &str) -> bool {
    output.lines().any(|line| {
        text::after_any(
            line.trim_start(),
            "error:|error[|FAILED |FAIL |--- FAIL|Traceback (|test result: FAILED",
        )
        .is_some()
    })
}

/// The signatures of the error lines in `output` that some project has solved before.
pub fn solved_in(home: &Home, output: &str) -> Vec<u32> {
    let lines = candidates(output);
    if lines.is_empty() {
        return Vec::new();
    }
    let Ok(known) = std::fs::read(home.path(Entry::KnownErrors)) else {
        return Vec::new();
    };
    let lines = lines.join("\n");
    let redacted = redact::secrets(&lines, Vec::new());
    let signatures = redacted.lines().filter_map(signature);
    signatures
        .filter(|signature| memmem::find(&known, &signature.to_le_bytes()).is_some())
        .collect()
}

/// Lets the tool hook know, without asking the store, that these errors have a fix. The list is
/// only a filter: an entry too many costs one needless question.
pub fn mark_solved(home: &Home, signatures: &BTreeSet<u32>) -> Result<()> {
    if signatures.is_empty() {
        return Ok(());
    }
    let path = home.path(Entry::KnownErrors);
    let known = files::found(fs_err::read(&path))?.unwrap_or_default();
    let known: BTreeSet<_> = known
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    let new: Vec<u8> = signatures
        .difference(&known)
        .flat_map(|signature| signature.to_le_bytes())
        .collect();
    files::append(&path, &new).map(drop)
}

/// A hash of an error line without what changes between runs: folders, positions, addresses,
/// times and process ids. `None` if too little is left to tell one error from another.
pub fn signature(line: &str) -> Option<u32> {
    let line = line.to_ascii_lowercase();
    let is_about_a_port = text::mentions(&line, "refused|in use");
    let mut words: Vec<&str> = Vec::new();
    for chunk in line.split_whitespace() {
        let absolute = chunk
            .trim_start_matches(['\'', '"', '(', '`'])
            .starts_with('/')
            || chunk.contains(":\\");
        let chunk = chunk
            .rsplit(['/', '\\'])
            .next()
            .filter(|_| absolute)
            .unwrap_or(chunk);
        // The port is what tells one refused connection from another.
        let port = chunk
            .rsplit_once(':')
            .filter(|(host, _)| {
                is_about_a_port
                    && (!host.contains(':') || host.contains("::") || host.contains("//"))
            })
            .map(|(_, port)| port.trim_end_matches(['.', ',', ':']));
        let positioned = chunk.contains([':', '(', '[']) || words.last() == Some(&"line");
        let volatile = |word: &str| match word.trim_end_matches(['m', 's']).parse::<u64>() {
            Ok(_) if Some(word) == port => false,
            Ok(_) => positioned || word.len() > 4 || word.ends_with('s') || chunk.contains('.'),
            Err(_) => word.starts_with("0x"),
        };
        words.extend(
            chunk
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty() && !volatile(word)),
        );
    }
    let telling = words
        .iter()
        .filter(|word| word.contains(char::is_alphabetic))
        .count();
    let is_error = text::mentions(&line, CUES) || names_failed_test(&line);
    (telling + usize::from(line.contains(TEST_JOINT)) >= 3 && is_error)
        .then(|| text::hash(&words.join(" ")))
}

fn candidates(output: &str) -> Vec<String> {
    let lower = output.as_bytes().to_ascii_lowercase();
    let mut starts = BTreeSet::new();
    for cue in CUES.split('|').chain([TEST_JOINT]) {
        let (finder, mut from) = (memmem::Finder::new(cue), 0);
        while let Some(hit) = finder.find(&lower[from..]).map(|offset| from + offset) {
            starts.insert(memrchr(b'\n', &lower[..hit]).map_or(0, |end| end + 1));
            from = memchr(b'\n', &lower[hit..]).map_or(lower.len(), |end| hit + end);
        }
    }
    let mut found: Vec<String> = Vec::new();
    let mut taken = 0;
    for start in starts {
        let mut lines = output[start..].split_inclusive('\n');
        let raw = lines.next().unwrap_or_default();
        // Passing tests often have "error" or "fails" in their names.
        if start < taken
            || raw.trim_end().ends_with(" ok")
            || text::mentions(text::head(raw, LINE_BYTES), "PASS|✓|✔")
        {
            continue;
        }
        let mut line = plain(raw).trim_start_matches(['|', '^', ' ']).to_owned();
        let lower = line.to_ascii_lowercase();
        // "FAIL" and a file or package, which any of its tests would print.
        let names_suite =
            (line == "FAIL" || line.starts_with("FAIL ")) && line.split(' ').count() <= 4;
        let is_progress =
            line.contains(TEST_JOINT) && !names_failed_test(&line) && !text::mentions(&lower, CUES);
        if names_suite
            || is_progress
            || lower.starts_with("warn")
            || text::mentions(&lower, BOILERPLATE)
        {
            continue;
        }
        // Rust and Go go on below with the place, the message or the values.
        taken = start + raw.len();
        for next in lines
            .take(3)
            .take_while(|_| text::mentions(&lower, "error|panicked at|--- fail"))
        {
            let announces = line.ends_with(':') && lower.contains("panicked at")
                || line.starts_with("--- FAIL") && !line.contains(".go:") && next.contains(".go:");
            if !announces && text::after_any(&plain(next), "--> |left: |right: ").is_none() {
                break;
            }
            (line, taken) = (format!("{line} {}", plain(next)), taken + next.len());
        }
        let mark = text::phrases(HEADINGS)
            .filter_map(|pair| pair.split_once('='))
            .find(|(heading, _)| lower.contains(heading));
        if let Some((_, mark)) = mark {
            let detail = output[taken..]
                .lines()
                .take(HEADING_REACH)
                .find(|next| next.contains(mark));
            line.extend(detail.map(|detail| format!(" {}", plain(detail))));
        }
        if !found.contains(&line) {
            found.push(line);
        }
        if found.len() == CANDIDATE_LIMIT {
            break;
        }
    }
    found
}

/// Playwright numbers the tests that failed.
fn names_failed_test(line: &str) -> bool {
    line.contains(TEST_JOINT)
        && line
            .split_once(") ")
            .is_some_and(|(number, _)| number.parse::<u16>().is_ok())
}

/// One line without colour codes.
fn plain(line: &str) -> String {
    text::clip(
        &text::one_line(&text::without_colour(text::head(line, 4 * LINE_BYTES))),
        LINE_BYTES,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_lines_are_not_the_boilerplate() {
        let output = "   Compiling thiserror v2.0.1\nwarning: unused import: `Error`\n\
            \u{1b}[31merror[E0432]\u{1b}[0m: unresolved import `jwt`\n --> src/auth.rs:3:5\n  |\n\
            error: could not compile `api` due to 1 previous error\n";
        assert_eq!(
            telling_lines(output),
            ["error[E0432]: unresolved import `jwt` --> src/auth.rs:3:5"]
        );
        assert_eq!(telling_lines("step one\nboom\n"), ["step one", "boom"]);
    }

    #[test]
    fn a_failed_test_is_told_by_its_name_and_values() {
        let cargo = "thread 'cart' panicked at src/cart.rs:9:5:\nassertion `left == right` failed\n  left: 10\n right: 12\n";
        assert_eq!(telling_lines(cargo), [text::one_line(cargo)]);
        let jest =
            "FAIL src/cart.test.ts\n  ● cart › adds tax\n    Expected: 12\n    Received: 10\n";
        assert_eq!(
            telling_lines(jest),
            ["● cart › adds tax", "Expected: 12", "Received: 10"]
        );
        let go = "--- FAIL: TestTotal (0.00s)\n    cart_test.go:14: got 10, want 12\nFAIL\nFAIL\texample.com/cart\t0.004s\n";
        assert_eq!(
            telling_lines(go),
            ["--- FAIL: TestTotal (0.00s) cart_test.go:14: got 10, want 12"]
        );
    }

    #[test]
    fn errors_under_one_heading_are_told_apart() {
        for (output, one, other) in [
            (
                "[ERROR] COMPILATION ERROR :\n[ERROR] /a/App.java:[3,1] X\n[INFO] BUILD FAILURE",
                "package gson does not exist",
                "';' expected",
            ),
            (
                "FAILURE: Build failed with an exception.\nExecution failed for task ':app:jar'.\n> X",
                "invalid source release",
                "no lib",
            ),
            ("Error: connect ECONNREFUSED 127.0.0.1:X", "5432", "6379"),
            (
                "[1/2] [chromium] › a.spec.ts:3:5 › home loads\n  1) [chromium] › X.spec.ts:3:5 › works\n\n    Error: expect(received).toBe(expected)",
                "cart",
                "mail",
            ),
            (
                "panic: runtime error: nil pointer dereference\n\ngoroutine 1 [running]:\nmain.f()\n\t/a/X.go:9 +0x1",
                "cart",
                "mail",
            ),
            (
                "│ Error: Unsupported argument\n│ \n│ An argument named \"X\" is not expected here.",
                "acl",
                "tags",
            ),
            (
                "npm error ERESOLVE unable to resolve dependency tree\nnpm error\nnpm error Found: X@8.2.0",
                "react",
                "eslint",
            ),
            (
                "app.py:1:8: F401 [*] `X` imported but unused\nFound 1 error.",
                "os",
                "sys",
            ),
        ] {
            let first = |detail| signature(&telling_lines(&output.replace('X', detail))[0]);
            assert!(
                first(one).is_some() && first(one) != first(other),
                "{output}"
            );
        }
    }

    #[test]
    fn an_error_keeps_its_signature_when_only_its_place_changes() {
        let first =
            signature("/home/a/api/db.py:12: OperationalError: no such table: users (0.31s)");
        assert!(first.is_some());
        assert_eq!(
            first,
            signature("/srv/api/db.py:97: OperationalError: no such table: users (1.2s)")
        );
        assert_ne!(
            first,
            signature("/srv/api/db.py:97: OperationalError: no such table: orders (1.2s)")
        );
        assert_eq!(signature("AssertionError"), None);
        let at = |time| {
            signature(&format!(
                "{time} listen tcp :8080: bind: address already in use"
            ))
        };
        assert_eq!(at("10:11:41"), at("10:11:44"));
    }
}
