//! Long random tokens that have no telling name. Hashes, ids and paths are not secrets.

use std::ops::Range;

use base::{text, words};

use crate::hit::trailing;

const SHORTEST: usize = 24;
/// Services make ids such as `user_2abc…` with a shorter random part than their keys.
const SHORTEST_AFTER_PREFIX: usize = 30;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let is_token_byte =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'_' | b'-');
    let mut ranges = Vec::new();
    let mut start = 0;
    for run in text.as_bytes().split(|byte| !is_token_byte(byte)) {
        let range = start..start + run.len();
        start = range.end + 1;
        if run.len() >= SHORTEST && is_secret(text, range.clone()) {
            ranges.push(range);
        }
    }
    ranges
}

fn is_secret(text: &str, range: Range<usize>) -> bool {
    let token = &text[range.clone()];
    let before = text::tail(&text[..range.start], 80);
    is_random(token) && !is_path(before, token, &text[range.end..]) && !is_id(before, token)
}

/// Names have long runs of small letters, and hex has one letter case. Random text has neither.
fn is_random(token: &str) -> bool {
    let bytes = token.as_bytes();
    let share = |count: usize| count as f32 / bytes.len() as f32;
    let share_of = |class: fn(&u8) -> bool| share(bytes.iter().filter(|byte| class(byte)).count());
    let lower_runs = bytes
        .split(|byte| !byte.is_ascii_lowercase())
        .map(<[u8]>::len);
    let in_words = share(lower_runs.filter(|length| *length >= 3).sum());
    let joiners = share_of(|byte| !byte.is_ascii_alphanumeric());
    share_of(u8::is_ascii_uppercase) >= 0.15
        && share_of(u8::is_ascii_lowercase) >= 0.15
        && bytes.iter().any(u8::is_ascii_digit)
        && in_words < 0.45
        && joiners < 0.12
}

fn is_path(before: &str, token: &str, after: &str) -> bool {
    let is_folder_name =
        |part: &str| part.len() >= 3 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let has_folder = token.contains('/')
        && (before.ends_with(['.', '~', ':']) || token.split('/').any(is_folder_name));
    let has_ending = after
        .strip_prefix('.')
        .is_some_and(|ending| ending.starts_with(|c: char| c.is_ascii_lowercase()));
    has_folder || has_ending || before.ends_with('\\') && !token.starts_with('n')
}

fn is_id(before: &str, token: &str) -> bool {
    let names_an_id = |name: &str| words!("id-names").has(&name.to_ascii_lowercase());
    if let Some((prefix, body)) = token.split_once(['_', '-']) {
        let is_word = prefix.len() >= 2 && prefix.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_code =
            prefix.bytes().all(|byte| byte.is_ascii_uppercase()) && body.starts_with("kw");
        if names_an_id(prefix) || is_code || is_word && body.len() < SHORTEST_AFTER_PREFIX {
            return true;
        }
    }
    let name = trailing(
        before.trim_end_matches([' ', ':', '=', '"', '\'', '`', '\\', ',']),
        "-",
    );
    names_an_id(name)
        || name.ends_with("Id")
        || name.ends_with("Hash")
        || name.rsplit('-').next().is_some_and(names_an_id)
}
