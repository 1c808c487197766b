//! Secrets in sentences: "the password for staging is X", "login admin / X", "Passwort: X".

use base::text::{self, range_of, strip_any};
use base::words;

use crate::hit::{Hit, leading, trailing};
use crate::value::{
    Value, is_code, is_mixed, is_number, is_numbered_term, is_password_like, is_placeholder,
    is_surely_password, several_words,
};

/// How many words after its label a password is still looked for. Other secrets stand closer.
const PASSWORD_REACH: usize = 12;
const TOKEN_REACH: usize = 3;

/// What a word says of the secret that it names.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Password,
    /// A word that has other meanings too, or that comes before a user's name and password.
    Login,
    Token,
    Pin,
}

/// The label that the hit starts, and the text after it.
fn label<'a>(hit: &Hit<'a>) -> Option<(Label, &'a str)> {
    let length = hit.literal.len() + leading(hit.after(), "_").len();
    if !trailing(hit.before, "_").is_empty() {
        return None;
    }
    let label = match hit.rest[..length].to_ascii_lowercase().as_str() {
        "password" | "passwords" | "pasword" | "passphrase" | "passcode" | "passwd" => {
            Label::Password
        }
        "pass" if hit.rest.starts_with("PASS") => return None,
        "pass" | "pw" | "pwd" | "creds" | "credentials" | "login" | "log in" | "sign in" => {
            Label::Login
        }
        "token" | "secret" | "cookie" | "totp" => Label::Token,
        "key" => {
            let kind = trailing(hit.before.trim_end_matches([' ', '-']), "").to_ascii_lowercase();
            // "My key", or "my Datadog key".
            let is_owned = hit
                .before
                .split_whitespace()
                .rev()
                .take(2)
                .any(|word| word.eq_ignore_ascii_case("my"));
            let is_secret = words!("key-kinds").has(&kind) || kind == "this" || is_owned;
            is_secret.then_some(Label::Token)?
        }
        "pin" => Label::Pin,
        _ => return None,
    };
    Some((label, &hit.rest[length..]))
}

/// "The password for staging is X", "set the password to X", "with password X".
pub fn stated<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let (label, after) = label(hit)?;
    let rest = past_the_owner(strip_any(after, &["'s ", "’s ", " "])?)?;
    let verbs = [
        "is now ",
        "is still ",
        "is set to ",
        "is: ",
        "is ",
        "are ",
        "was ",
        "will be ",
        "should be ",
    ];
    let statement = strip_any(rest, &verbs);
    let value = Value::at(statement.or(strip_any(rest, &["to ", " "])).unwrap_or(rest))?;
    let secret = if value.is_quoted {
        value.text
    } else {
        value.text.trim_end_matches(['.', '?', ':'])
    };
    let is_stated_password = label == Label::Password && statement.is_some();
    if is_placeholder(secret) || is_code(secret) && !(value.is_quoted && is_stated_password) {
        return None;
    }
    if hit.rest.starts_with("passphrase")
        && !value.is_quoted
        && let Some(phrase) = statement.and_then(passphrase)
    {
        return Some(phrase);
    }
    let is_secret = match label {
        Label::Password if value.is_quoted => {
            is_stated_password || rest.starts_with("to ") || is_mixed(secret)
        }
        Label::Password if is_mixed(secret) => secret.len() >= 6 && !is_numbered_term(secret),
        Label::Password if is_stated_password => {
            let stands_alone = ends_clause(rest, value.text) && !describes(secret);
            secret.len() >= 4 && (is_number(secret) || stands_alone)
        }
        Label::Password => is_netrc(hit),
        Label::Pin => statement.is_some() && is_number(secret) && secret.len() >= 4,
        Label::Login if hit.literal == "pw" => statement.is_some() && is_short_password(secret),
        Label::Login if hit.literal != "cred" => false,
        Label::Login | Label::Token => is_token(secret),
    };
    is_secret.then_some(secret)
}

/// Skips "for the staging database" in "the password for the staging database is X".
fn past_the_owner(text: &str) -> Option<&str> {
    if strip_any(text, &["for ", "of ", "on "]).is_none() {
        return Some(text);
    }
    let clause = text.split(['\n', ',']).next()?;
    let links = [" is", " was ", " to ", ": "]
        .iter()
        .filter_map(|link| clause.find(link));
    let link = links.min().filter(|at| *at < 60)?;
    Some(&text[link + 1..])
}

fn passphrase(statement: &str) -> Option<&str> {
    let phrase = several_words(statement.split(['\n', '.', ',', ';']).next()?)?;
    // "Correct horse battery staple" opens with a word that could describe it.
    let is_description = phrase
        .trim_start_matches("correct ")
        .split(' ')
        .any(describes);
    (!is_description).then_some(phrase)
}

fn ends_clause(text: &str, word: &str) -> bool {
    let after = &text[range_of(text, word).end..];
    let goes_on = strip_any(after, &[" and ", " for ", " so ", " but "]).is_some();
    !after.starts_with(' ') || word.ends_with('.') || goes_on
}

/// Whether a word says something about a password rather than being one.
fn describes(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let endings = ["ed", "ing", "ly", "ble", "sensitive"];
    words!("predicates").has(&word) || endings.iter().any(|ending| word.ends_with(ending))
}

/// `machine HOST login NAME password X`, on one line or several.
fn is_netrc(hit: &Hit) -> bool {
    let mut earlier = hit.before.split_whitespace().rev();
    earlier.nth(1) == Some("login") && matches!(earlier.nth(1), Some("machine"))
}

fn is_short_password(word: &str) -> bool {
    word.len() >= 6
        && word.is_ascii()
        && is_mixed(word)
        && !is_numbered_term(word)
        && !is_placeholder(word)
}

fn is_token(word: &str) -> bool {
    let is_name = word
        .split(['_', '-', '/', '.'])
        .all(|part| part.len() < 8 || !is_mixed(part));
    word.len() >= 12
        && word.is_ascii()
        && !word.contains(' ')
        && !is_name
        && !is_numbered_term(word)
}

/// A word that looks like a secret, close to a label, whatever the sentence between them says.
pub fn nearby<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let (label, after) = label(hit)?;
    let is_in_path = hit.before.ends_with('.')
        || after.starts_with(['-', '('])
        || after.starts_with('.') && !leading(&after[1..], "").is_empty();
    if is_in_path {
        return None;
    }
    match label {
        Label::Password | Label::Login => {
            let reach = if hit.literal == "pass" && label == Label::Login {
                TOKEN_REACH
            } else {
                PASSWORD_REACH
            };
            let following = candidates(after)
                .take(reach)
                .find(|word| is_surely_password(word));
            following
                .or_else(|| below(after).filter(|word| is_surely_password(word)))
                .or_else(|| in_pair(after))
                .or_else(|| before_label(hit, label))
        }
        Label::Token => {
            let following = candidates(after)
                .take(TOKEN_REACH)
                .find(|word| is_surely_password(word));
            following
                .or_else(|| below(after).filter(|word| is_token(word) && is_password_like(word)))
                .or_else(|| before_label(hit, label))
        }
        Label::Pin => None,
    }
}

/// The words in the rest of the sentence.
fn candidates(text: &str) -> impl Iterator<Item = &str> {
    let line = text.lines().next().unwrap_or_default();
    let sentence = line.split(". ").next().unwrap_or_default();
    let parts =
        sentence.split(|c: char| c.is_whitespace() || !c.is_ascii() || ":=,;\"'`".contains(c));
    // `admin/X` is a user and a password, and `src/auth/x` is a path.
    let words = parts.map(|part| part.split_once('/').map_or(part, |(_, second)| second));
    words.map(undressed).filter(|word| !word.is_empty())
}

fn undressed(word: &str) -> &str {
    word.trim_start_matches(['(', '*'])
        .trim_end_matches([')', '*', '.', '?'])
}

/// The word that stands alone on the next line that is neither blank nor a fence.
fn below(after: &str) -> Option<&str> {
    let mut lines = after.lines().map(str::trim);
    lines
        .next()
        .filter(|rest_of_line| rest_of_line.len() < 60)?;
    let line = lines.find(|line| !line.is_empty() && strip_any(line, &["```", "~~~"]).is_none())?;
    Some(line.trim_matches(['`', '"', '\''])).filter(|word| !word.contains(char::is_whitespace))
}

/// The second half of "admin / X".
fn in_pair(after: &str) -> Option<&str> {
    let pair = strip_any(after, &[" with ", " as ", " is ", " are ", ": ", " "])?;
    let (user, rest) = pair.split_once(" / ")?;
    let password = undressed(Value::at(rest)?.text);
    (!user.contains(char::is_whitespace) && is_password_like(password)).then_some(password)
}

/// "X is the password", "use X as the token", "use admin / X to log in".
fn before_label<'a>(hit: &Hit<'a>, label: Label) -> Option<&'a str> {
    let line = hit.line_before();
    let links = [" is ", " as ", " was ", " to ", " for "]
        .iter()
        .filter_map(|link| line.rfind(link));
    let link = links
        .max()
        .filter(|at| line[*at..].split_whitespace().count() <= 4)?;
    let word = line[..link]
        .rsplit([' ', '/'])
        .next()?
        .trim_matches(['"', '\'', '`', '*']);
    let is_plainly_named =
        label == Label::Password && strip_any(&line[link..], &[" is the ", " as "]).is_some();
    (is_surely_password(word) || is_plainly_named && is_password_like(word)).then_some(word)
}

/// A password among the arguments of a call such as `login("me", "X")`.
pub fn argument<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let arguments = hit.after().split([')', '\n']).next()?;
    let mut quoted = arguments.split(['"', '\'']).skip(1).step_by(2);
    quoted.find(|word| is_surely_password(word))
}

/// The one word that is all the rest of a line, in a script that has spaces between words.
fn only_word(text: &str) -> Option<&str> {
    let word = text.lines().next()?.trim_end();
    let is_one_word = word.chars().all(|c| c.is_alphanumeric() && c < '\u{e00}');
    (is_one_word && word.chars().count() >= 8 && !is_placeholder(word)).then_some(word)
}

/// A password after its label in another language. Only its look tells it from the words around it.
pub fn foreign<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let after = hit.after();
    let is_part_of_word =
        hit.literal.is_ascii() && after.starts_with(|c: char| c.is_ascii_alphabetic());
    if is_part_of_word {
        return None;
    }
    let assigned = after
        .trim_start_matches(['*', '"', ' '])
        .strip_prefix([':', '：', '=', '是', '为', '為', 'は', '는', '은']);
    let value =
        assigned.map(|rest| rest.trim_start_matches([' ', '*', '"', '\'', '`', ':', '：', '「']));
    let direct = value.and_then(|value| {
        value
            .split(|c: char| !c.is_ascii_graphic() || "\"'`".contains(c))
            .next()
    });
    let direct = direct.map(|word| word.trim_end_matches(['.', ',']));
    let is_password = |word: &&str| {
        is_short_password(word) && !is_code(word) || is_number(word) && word.len() >= 6
    };
    let close = || {
        candidates(text::head(after, 160))
            .take(PASSWORD_REACH / 2)
            .find(|word| is_surely_password(word))
    };
    direct
        .filter(is_password)
        .or_else(|| {
            value
                .filter(|_| after.trim_start().starts_with([':', '=']))
                .and_then(only_word)
        })
        .or_else(close)
        .or_else(|| below(after).filter(|word| is_surely_password(word)))
}
