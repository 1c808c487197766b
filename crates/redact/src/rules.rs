//! The rules, and the search for the places where each applies.

use std::ops::Range;

use base::words::Words;
use base::{text, words};
use memchr::memmem;

use crate::hit::Hit;
use crate::{assignment, command, prose, shape};

/// How far a rule looks. This keeps the work linear on any input.
pub const WINDOW: usize = 512;

struct Rule {
    /// The rule runs wherever one of these occurs.
    literals: Words,
    match_case: bool,
    /// The secret, as a slice of the hit.
    find: for<'a> fn(&Hit<'a>) -> Option<&'a str>,
}

const RULES: &[Rule] = &[
    Rule {
        literals: words!("key-prefixes"),
        match_case: true,
        find: shape::provider_key,
    },
    Rule {
        literals: Words("eyJ"),
        match_case: true,
        find: shape::jwt,
    },
    Rule {
        literals: Words("://"),
        match_case: true,
        find: shape::url_credentials,
    },
    Rule {
        literals: Words("@"),
        match_case: true,
        find: shape::bare_credentials,
    },
    Rule {
        literals: Words(":5432:\n:5433:\n:6432:\n:*:"),
        match_case: true,
        find: shape::pgpass,
    },
    Rule {
        literals: Words("\"AC\n'AC"),
        match_case: true,
        find: shape::twilio_token,
    },
    Rule {
        literals: words!("webhooks"),
        match_case: false,
        find: shape::webhook,
    },
    Rule {
        literals: Words("authorization"),
        match_case: false,
        find: shape::authorization,
    },
    Rule {
        literals: Words("bearer "),
        match_case: false,
        find: shape::bearer,
    },
    Rule {
        literals: Words("cookie"),
        match_case: false,
        find: shape::cookie_header,
    },
    Rule {
        literals: words!("password-programs"),
        match_case: false,
        find: command::password_argument,
    },
    Rule {
        literals: words!("logins"),
        match_case: false,
        find: command::login,
    },
    Rule {
        literals: words!("login-calls"),
        match_case: false,
        find: prose::argument,
    },
    Rule {
        literals: words!("name-parts"),
        match_case: false,
        find: assignment::find,
    },
    Rule {
        literals: words!("labels"),
        match_case: false,
        find: prose::stated,
    },
    Rule {
        literals: words!("labels"),
        match_case: false,
        find: prose::nearby,
    },
    Rule {
        literals: words!("foreign-labels"),
        match_case: false,
        find: prose::foreign,
    },
];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let pairs = Pairs::of(lower.as_bytes());
    let mut ranges = Vec::new();
    for rule in RULES {
        let haystack = if rule.match_case { text } else { &lower };
        for literal in rule
            .literals
            .iter()
            .filter(|literal| pairs.may_hold(literal))
        {
            let mut done = 0;
            for at in memmem::find_iter(haystack.as_bytes(), literal) {
                if at < done {
                    continue;
                }
                if let Some(secret) = secret_at(text, at, literal, rule) {
                    done = secret.end;
                    ranges.push(secret);
                }
            }
        }
    }
    ranges
}

fn secret_at(text: &str, at: usize, literal: &str, rule: &Rule) -> Option<Range<usize>> {
    let hit = Hit {
        before: text::tail(&text[..at], WINDOW / 4),
        rest: text::head(&text[at..], WINDOW),
        literal,
    };
    let mut secret = text::range_of(text, (rule.find)(&hit)?);
    // A secret that fills the window goes on beyond it.
    if secret.end == at + hit.rest.len() {
        let beyond = &text[secret.end..];
        secret.end += beyond
            .find(|c: char| c.is_whitespace() || c == '"')
            .unwrap_or(beyond.len());
    }
    Some(secret)
}

/// The pairs of neighbouring bytes in a text. Most literals have a pair that it lacks, which
/// spares a search.
struct Pairs([u64; 64]);

impl Pairs {
    fn of(lower: &[u8]) -> Self {
        let mut pairs = [0; 64];
        for pair in lower.windows(2) {
            pairs[Self::slot(pair[0])] |= 1 << Self::slot(pair[1]);
        }
        Self(pairs)
    }

    fn may_hold(&self, literal: &str) -> bool {
        let slot = |byte: u8| Self::slot(byte.to_ascii_lowercase());
        literal
            .as_bytes()
            .windows(2)
            .all(|pair| self.0[slot(pair[0])] >> slot(pair[1]) & 1 == 1)
    }

    fn slot(byte: u8) -> usize {
        usize::from(byte & 31 | (byte >> 1 & 32))
    }
}
