//! What the text in a secret's place looks like: a value, a placeholder or code.

use base::text::strip_any;
use base::words;

use crate::hit::leading;
use crate::{MARK, name};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// Without its quotes.
    pub text: &'a str,
    pub is_quoted: bool,
}

impl<'a> Value<'a> {
    /// The value that `text` starts with.
    pub fn at(text: &'a str) -> Option<Self> {
        let quotes = ["\\\"", "\"", "'", "`", "“"];
        let quote = quotes.into_iter().find(|quote| text.starts_with(quote));
        let inner = match quote {
            Some(quote) => quoted(&text[quote.len()..], quote)?,
            None => bare(text)?,
        };
        // A quote that a space follows closes some text, and opens none.
        (!inner.is_empty() && !inner.starts_with(' ')).then_some(Self {
            text: inner,
            is_quoted: quote.is_some(),
        })
    }

    pub fn quoted_at(text: &'a str) -> Option<&'a str> {
        let value = Self::at(text.trim_start())?;
        value.is_quoted.then_some(value.text)
    }
}

fn quoted<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let line = text.lines().next()?;
    let closing = if quote == "“" { "”" } else { quote };
    let mut ends = line.match_indices(closing).map(|(at, _)| at);
    let end = ends.find(|at| !line[..*at].ends_with('\\'));
    Some(&line[..end.unwrap_or(line.len())])
}

fn bare(text: &str) -> Option<&str> {
    let word = text
        .split(|c: char| c.is_whitespace() || "\"'`".contains(c))
        .next()?;
    let word = word.split("\\n").next()?;
    // In a connection string or an object, the next field follows without a space.
    let starts_field = |at: &usize| {
        let next = &word[at + 1..];
        next[leading(next, "_").len()..].starts_with(['=', ':'])
    };
    let end = word
        .match_indices([';', ','])
        .map(|(at, _)| at)
        .find(starts_field);
    Some(word[..end.unwrap_or(word.len())].trim_end_matches([',', ';', ')', '}']))
}

/// Something that stands in for a secret: a variable, a template or a mask.
pub fn is_placeholder(value: &str) -> bool {
    let is_template = value.starts_with('{')
        || value.starts_with('<') && !is_mixed(value.trim_matches(['<', '>']));
    let is_mask = value.chars().all(|c| "*.…xX|>".contains(c))
        || value.starts_with(MARK.trim_end_matches(']'));
    is_variable(value)
        || is_template
        || is_mask
        || words!("not-values").has(&value.to_ascii_lowercase())
}

fn is_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else {
        return false;
    };
    let is_upper = name
        .bytes()
        .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_lower = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'));
    name.starts_with(['{', '(']) || is_upper || is_lower
}

/// Letters mixed with digits, or with symbols that names do not have.
pub fn is_mixed(value: &str) -> bool {
    let is_odd = |c: char| c.is_ascii_digit() || "!@#%^+".contains(c);
    value.contains(char::is_alphabetic) && value.contains(is_odd)
}

pub fn is_number(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit())
}

/// A call, an index, a type, a field or a file name.
pub fn is_code(value: &str) -> bool {
    let name = leading(value, "_.:/&");
    let rest = &value[name.len()..];
    if rest.is_empty() {
        return name.trim_end_matches('.').contains(['.', ':', '&']) && !is_mixed(value);
    }
    let is_applied =
        rest.starts_with(['(', '[', '<', '{']) && !name.starts_with(|c: char| c.is_ascii_digit());
    // A password can hold a bracket too, but then one random word follows it.
    let argument = &rest[rest.ceil_char_boundary(1)..];
    is_applied && (!is_mixed(argument) || argument.contains(['(', ',', '.', ':']))
}

/// A path, as opposed to a secret that happens to start with a slash.
pub fn is_path(value: &str) -> bool {
    let Some(path) = strip_any(value, &["/", "./", "~/", "../"]) else {
        return false;
    };
    let is_below_a_top_folder =
        strip_any(path, &["home/", "Users/", "tmp/", "var/", "opt/"]).is_some();
    !is_mixed(path) || is_below_a_top_folder || path.contains('.') && path.contains('/')
}

/// A name such as `sha256sum` or `1Password`, whose digits belong to a well-known term.
pub fn is_numbered_term(word: &str) -> bool {
    let mut rest = word.to_ascii_lowercase();
    let mut terms: Vec<_> = words!("numbered-terms")
        .iter()
        .filter(|term| rest.contains(term))
        .collect();
    terms.sort_by_key(|term| std::cmp::Reverse(term.len()));
    for term in &terms {
        rest = rest.replace(term, "");
    }
    !terms.is_empty() && !is_mixed(&format!("a{rest}"))
}

/// A word that is taken for a password where only its place suggests one.
pub fn is_password_like(word: &str) -> bool {
    let is_ticket_or_standard = word.contains('-') && !word.contains(char::is_lowercase);
    word.len() >= 8
        && is_mixed(word)
        && !word.contains([' ', ':', '=', '.'])
        && !word.starts_with(['/', '#', '-', '@'])
        && !is_ticket_or_standard
        && !is_code(word)
        && !is_placeholder(word)
        && !is_numbered_term(word)
}

/// A word that is taken for a password anywhere near talk of one. Names, versions, hashes and
/// measures such as `1500ms` are not.
pub fn is_surely_password(word: &str) -> bool {
    if !word.is_ascii()
        || word.contains(['/', '\\', '(', '[', '{', '<', '|'])
        || !is_password_like(word)
    {
        return false;
    }
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let letters = word.bytes().filter(u8::is_ascii_alphabetic).count();
    let has_symbol = word
        .trim_end_matches('!')
        .contains(['!', '@', '#', '$', '%', '^', '&', '*', '+']);
    let is_joined_name = word.contains(['_', '-']) && !has_symbol;
    let is_hash = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let humps = word.as_bytes().windows(4).filter(|four| {
        four[0].is_ascii_alphanumeric()
            && four[1].is_ascii_uppercase()
            && four[2..].iter().all(u8::is_ascii_lowercase)
    });
    let is_camel_name = humps.count() >= 2 && !has_symbol;
    let has_enough_digits =
        digits >= 2 || digits == 1 && word.contains(['!', '@', '#', '$', '%', '&', '*']);
    has_enough_digits && letters >= 4 && !is_joined_name && !is_hash && !is_camel_name
}

/// A value of three or more plain words, as a passphrase is.
pub fn several_words(text: &str) -> Option<&str> {
    let line = text.lines().next()?.split(" #").next()?.trim_end();
    let parts: Vec<_> = line.split([' ', '.']).collect();
    let is_plain = |part: &&str| {
        let is_word = !part.is_empty() && part.chars().all(char::is_alphanumeric);
        is_word && !words!("talk").has(&part.to_ascii_lowercase())
    };
    let names_a_field = name::strength(parts.last()?).is_some();
    (parts.len() >= 3 && parts.iter().all(is_plain) && !names_a_field).then_some(line)
}
