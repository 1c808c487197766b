//! Secrets that are known by the name in front of them: assignments, flags and prose.

use super::MARK;
use super::rules::{Hit, run};
use crate::text::{after_any, listed, mentions};

const PASSWORDS: &str =
    "password passwd passphrase passcode pwd pw pass requirepass storepass keypass secret apikey";
/// Before "key", these make it a credential and not a map key.
const KEY_KINDS: &str = "api access private secret signing encryption master license licence auth client account app subscription";
/// After the telling word, these name something about the secret, not the secret.
const ABOUT: &str = "file path dir url uri endpoint name id ids count length len size type kind field header prefix ttl \
    expiry expires limit budget policy rate mode method provider regex pattern label hint error reset required enabled usage";
const NOT_VALUES: &str = "true false null nil none undefined string str bool boolean int number any text bytes varchar secretstr \
    required optional failed passed skipped yes no await new self this the todo";
const PREDICATES: &str = "wrong correct incorrect invalid valid empty blank null set unset weak strong short long fine ok okay \
    secure insecure safe unsafe secret private public different same optional mandatory there here not now still too also in \
    on at a an the it that this what known unknown shown hidden sent kept lost right bad good old new gone visible \
    plaintext present absent necessary important sensitive random unique stale login me you them us none true false \
    never always but when with by from if";
const ALGORITHMS: &str = "argon2 argon2i argon2d argon2id bcrypt pbkdf2 sha sha1 sha2 sha3 sha224 sha256 sha384 sha512 \
    base64 base64url utf utf8 utf16 oauth oauth2 varchar varchar2 nvarchar nvarchar2";

#[derive(PartialEq)]
enum Name {
    /// Any value is a secret.
    Strong,
    /// Only a value that looks random is.
    Weak,
}

pub fn assignment<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let suffix = run(hit.rest, "_-");
    let rest = &hit.rest[suffix.len()..];
    let prefix = &hit.before[hit
        .before
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        .len()..];
    let is_flag = prefix.starts_with("--") || (prefix.starts_with('-') && hit.literal == "pass");
    let is_element = hit.before[..hit.before.len() - prefix.len()].ends_with('<');
    let unquoted = rest
        .trim_start_matches(['"', '\'', '\\', ']', '`', '*'])
        .trim_start_matches([' ', '\t']);
    let lead = &hit.before[..hit.before.len() - prefix.len()];
    let mut name = [prefix, suffix].concat();
    if name.eq_ignore_ascii_case("key") {
        // "api key: …" in prose, and `?key=…` in a URL.
        let kind = if lead.ends_with(['?', '&']) {
            Some("api")
        } else {
            lead.strip_suffix(' ')
                .and_then(|lead| lead.rsplit([' ', '\n']).next())
        };
        name = format!(
            "{}_key",
            kind.filter(|kind| listed(KEY_KINDS, &kind.to_ascii_lowercase()))
                .unwrap_or_default()
                .to_ascii_lowercase()
        );
    }
    let assigned = match after_any(unquoted, ":=|=>|=|:|：") {
        Some(assigned) if !assigned.starts_with(['=', ':']) => assigned,
        None if is_flag && rest.starts_with(' ') && !unquoted.starts_with('-') => rest,
        None if is_element && rest.starts_with('>') => {
            Some(&rest[1..]).filter(|inner| inner.contains("</"))?
        }
        None => {
            return tabulated(&name, rest)
                .or_else(|| variable_default(&name, lead, rest))
                .or_else(|| beside(&name, rest));
        }
        _ => return None,
    };
    let strength = classify(&name)?;
    let spaced = assigned.starts_with([' ', '\t']);
    let assigned = after_any(assigned, "** ")
        .unwrap_or(assigned)
        .trim_start_matches([' ', '\t']);
    // Step over a type annotation, or the marker of a YAML block.
    let annotated = assigned[run(assigned, "&").len()..]
        .strip_prefix(" = ")
        .filter(|_| unquoted.starts_with(':'));
    let block = assigned
        .strip_prefix(['|', '>'])
        .and_then(|rest| after_any(rest, "\n|-\n|\r\n|-\r\n"));
    let below =
        Some(assigned.trim_start()).filter(|next| next.starts_with('"') && rest.starts_with('"'));
    let alone_below = after_any(assigned, "\n|\r\n")
        .filter(|next| is_lone_secret(next.lines().next().unwrap_or_default()));
    let assigned = annotated
        .or(block)
        .or(below)
        .or(alone_below)
        .unwrap_or(assigned)
        .trim_start_matches(' ');
    let (mut secret, quoted) = value(assigned)?;
    if !quoted && (is_element || lead.ends_with(['?', '&'])) {
        secret = secret.split(['&', '<']).next()?;
    }
    if is_placeholder(secret)
        || after_any(secret, "/|./|~/|../").is_some_and(|path| {
            !looks_random(path)
                || (path.contains('.') && (path.contains('/') || strength == Name::Weak))
        })
    {
        return None;
    }
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase()) && rest.starts_with('=');
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    let rest_of_line = if quoted {
        ""
    } else {
        assigned[secret.len()..].lines().next().unwrap_or_default()
    };
    let ends_line = rest_of_line.trim().is_empty() || rest_of_line.starts_with(" #");
    let is_yaml = spaced
        && rest.starts_with(':')
        && lead
            .rsplit('\n')
            .next()
            .is_some_and(|indent| indent.trim_matches([' ', '-']).is_empty());
    if strength == Name::Strong
        && is_yaml
        && !quoted
        && let Some(whole) = several_words(assigned, block.is_some())
    {
        return Some(whole);
    }
    let found = match strength {
        // Short ones are patterns, not personal access tokens.
        Name::Weak if hit.literal == "_pat" => secret.len() >= 20 && is_lone_secret(secret),
        Name::Weak if quoted => {
            secret.len() >= 8
                && !secret.contains(' ')
                && (secret.len() >= 16 || looks_random(secret))
        }
        Name::Weak if is_variable => !is_number && secret.len() >= 6,
        Name::Weak => {
            secret.len() >= 8 && (looks_random(secret) || secret.len() >= 20) && !is_code(secret)
        }
        Name::Strong if quoted || is_variable || is_element => true,
        Name::Strong if is_number => secret.len() >= 4,
        Name::Strong if is_code(secret) => false,
        Name::Strong if looks_random(secret) => true,
        Name::Strong if is_flag => {
            !spaced || !listed("flag option argument is and or to in for on with", secret)
        }
        Name::Strong => (ends_line || !spaced) && classify(secret).is_none(),
    };
    found.then_some(secret)
}

/// A value of more than one word: an indented block, a passphrase, or words joined by dots.
fn several_words(text: &str, is_block: bool) -> Option<&str> {
    if is_block {
        let lines = text
            .split_inclusive('\n')
            .enumerate()
            .take_while(|(index, line)| {
                *index == 0 || (line.starts_with(' ') && !line.contains(": "))
            });
        return Some(text[..lines.map(|(_, line)| line.len()).sum()].trim_end());
    }
    let line = text.lines().next()?.split(" #").next()?.trim_end();
    let words: Vec<_> = line.split([' ', '.']).collect();
    let is_plain = |word: &&str| {
        !word.is_empty()
            && word.chars().all(char::is_alphanumeric)
            && classify(word).is_none_or(|_| words.last() != Some(word))
    };
    let is_talk = |word: &&str| {
        listed(
            "a an the it is be must should to of for not at no or and self this config env",
            &word.to_ascii_lowercase(),
        )
    };
    (words.len() >= 3 && words.iter().all(is_plain) && !words.iter().any(is_talk)).then_some(line)
}

/// The next cell of a table, or what follows a dash.
fn tabulated<'a>(name: &str, rest: &'a str) -> Option<&'a str> {
    let cell = after_any(rest.trim_start_matches(' '), "\t|- |– ").or(rest.strip_prefix(" | "))?;
    let cell = cell
        .split(['\t', '|', '\n'])
        .next()?
        .trim()
        .trim_matches('`');
    (classify(name) == Some(Name::Strong) && is_lone_secret(cell)).then_some(cell)
}

/// Terraform's `variable "db_password" { default = "…" }`.
fn variable_default<'a>(name: &str, lead: &str, rest: &'a str) -> Option<&'a str> {
    let body = rest
        .strip_prefix("\" {")
        .filter(|_| lead.ends_with("variable \""))?
        .split('}')
        .next()?;
    let (secret, quoted) = value(
        body.split("default")
            .skip(1)
            .find_map(|rest| rest.trim_start().strip_prefix('='))?
            .trim_start(),
    )?;
    (quoted
        && (classify(name)? == Name::Strong || is_lone_secret(secret))
        && !is_placeholder(secret))
    .then_some(secret)
}

/// A word that is taken for a password where only its place suggests one.
pub fn is_lone_secret(word: &str) -> bool {
    word.len() >= 8
        && looks_random(word)
        && !word.contains([' ', ':', '=', '.'])
        && !word.starts_with(['/', '#'])
        && (word.contains(char::is_lowercase) || !word.contains('-'))
        && !is_code(word)
        && !is_placeholder(word)
        && !names_an_algorithm(word)
}

fn names_an_algorithm(word: &str) -> bool {
    listed(ALGORITHMS, &run(word, "").to_ascii_lowercase())
}

/// A value that is not assigned to its name but follows it: as a `value` field, as the next
/// argument of a call, or as the next word after a setting's name.
fn beside<'a>(name: &str, rest: &'a str) -> Option<&'a str> {
    let is_filler = |c: char| c.is_whitespace() || "\"'\\,:=".contains(c);
    let is_setting = name.contains('_') && !name.ends_with("_key")
        || name.matches('_').count() > 1
        || name == "requirepass";
    let field = after_any(rest.trim_start_matches(is_filler), "value|--value|--body")
        .filter(|field| field.starts_with(is_filler));
    let (secret, must_look_random) = match (field, after_any(rest, "\",|',")) {
        (Some(field), _) => {
            let separator = field
                .trim_start_matches(['"', '\''])
                .strip_prefix([':', '=', ' '])?;
            (
                value(separator.trim_start_matches(' '))?.0,
                !is_setting && !name.contains(char::is_uppercase),
            )
        }
        (_, Some(argument)) => (
            value(argument.trim_start())
                .filter(|(_, quoted)| *quoted)?
                .0,
            true,
        ),
        _ => (
            value(rest.strip_prefix(' ').filter(|_| is_setting)?)?.0,
            true,
        ),
    };
    let is_random = looks_random(secret)
        && secret.len() >= 6
        && !secret.contains([' ', '='])
        && !is_code(secret)
        && !secret.starts_with('/');
    ((is_random || !must_look_random) && classify(name).is_some() && !is_placeholder(secret))
        .then_some(secret)
}

/// "The password for staging is X", "set the password to X", "with password X".
pub fn prose<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let is_password = hit.literal.starts_with("pass");
    let contracted = after_any(hit.after(), "'s |’s ");
    let mut rest = contracted.or(hit.after().strip_prefix(' '))?;
    if hit.literal == "key"
        && !hit
            .before
            .split_whitespace()
            .next_back()
            .is_some_and(|kind| listed(KEY_KINDS, &kind.trim_matches('_').to_ascii_lowercase()))
    {
        return None;
    }
    if after_any(rest, "for |of |on ").is_some() {
        let clause = rest.split(['\n', ',']).next()?;
        let link = [" is", " was ", " to ", ": "]
            .iter()
            .filter_map(|link| clause.find(link))
            .min()
            .filter(|at| *at < 60)?;
        rest = &rest[link + 1..];
    }
    let stated = after_any(
        rest,
        "is now |is still |is set to |is: |is |are |was |will be |should be ",
    );
    let (secret, quoted) = value(stated.or(after_any(rest, "to | ")).unwrap_or(rest))?;
    let after = &rest[secret.as_ptr().addr() - rest.as_ptr().addr() + secret.len()..];
    let ends_clause = after.is_empty()
        || !after.starts_with(' ')
        || secret.ends_with('.')
        || after_any(after, " and | for | so | but ").is_some();
    let secret = if quoted {
        secret
    } else {
        secret.trim_end_matches(['.', '?', ':'])
    };
    if is_placeholder(secret) || (is_code(secret) && !(quoted && is_password && stated.is_some())) {
        return None;
    }
    let clause = stated.and_then(|stated| stated.split(['\n', '.', ',', ';']).next());
    let phrase = clause
        .filter(|_| hit.literal == "passphrase" && !quoted)
        .and_then(|clause| several_words(clause, false));
    // "Correct horse battery staple" opens with a word that could describe it.
    if let Some(phrase) = phrase.filter(|phrase| {
        !phrase
            .trim_start_matches("correct ")
            .split(' ')
            .any(describes)
    }) {
        return Some(phrase);
    }
    let word = secret.to_ascii_lowercase();
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    let found = match is_password {
        true if quoted => stated.is_some() || rest.starts_with("to ") || looks_random(secret),
        true if looks_random(secret) => secret.len() >= 6 && !names_an_algorithm(secret),
        true => {
            stated.is_some()
                && secret.len() >= 4
                && (is_number || (ends_clause && !describes(&word)))
        }
        false => {
            secret.len() >= 12
                && !word.ends_with("-encoded")
                && !secret.contains(' ')
                && looks_random(secret)
        }
    };
    found.then_some(secret)
}

/// Whether a word says something about a password rather than being one.
fn describes(word: &str) -> bool {
    listed(PREDICATES, word)
        || ["ed", "ing", "ly", "ble", "sensitive"]
            .iter()
            .any(|ending| word.ends_with(ending))
}

/// The value that `text` starts with, and whether it was quoted.
pub fn value(text: &str) -> Option<(&str, bool)> {
    let Some(quote) = ["\\\"", "\"", "'", "`", "“"]
        .into_iter()
        .find(|quote| text.starts_with(quote))
    else {
        let bare = text
            .split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`'))
            .next()?;
        let bare = bare.split("\\n").next()?;
        // In a connection string or an object, the next field follows without a space.
        let next_field = |(at, _): &(usize, &str)| {
            bare[at + 1..][run(&bare[at + 1..], "_").len()..].starts_with(['=', ':'])
        };
        let bare = &bare[..bare
            .match_indices([';', ','])
            .find(next_field)
            .map_or(bare.len(), |(at, _)| at)];
        return Some((bare.trim_end_matches([',', ';', ')', '}']), false))
            .filter(|(bare, _)| !bare.is_empty());
    };
    let line = text[quote.len()..].lines().next()?;
    let closing = if quote == "“" { "”" } else { quote };
    let end = line
        .match_indices(closing)
        .map(|(at, _)| at)
        .find(|at| !line[..*at].ends_with('\\'));
    Some((&line[..end.unwrap_or(line.len())], true)).filter(|(inner, _)| !inner.is_empty())
}

/// Something that stands in for a secret: a variable, a template or a mask.
pub fn is_placeholder(value: &str) -> bool {
    let one_case = |name: &str| {
        let all = |case: fn(&u8) -> bool| name.bytes().all(|byte| case(&byte) || byte == b'_');
        all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            || all(u8::is_ascii_lowercase)
    };
    value
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(['{', '(']) || one_case(name))
        || value.starts_with(MARK.trim_end_matches(']'))
        || value.starts_with('{')
        || (value.starts_with('<') && !looks_random(value.trim_matches(['<', '>'])))
        || value.chars().all(|c| "*.…xX".contains(c))
        || listed(NOT_VALUES, &value.to_ascii_lowercase())
}

fn classify(name: &str) -> Option<Name> {
    let mut spaced = String::new();
    for (index, c) in name.char_indices() {
        if c.is_ascii_uppercase()
            && name[..index].ends_with(|previous: char| previous.is_ascii_lowercase())
        {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    let parts: Vec<_> = spaced.split_whitespace().collect();
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
    let strength = |index: usize| match parts[index] {
        "pass" if parts.len() == 1 && !is_variable => Some(Name::Weak),
        part if listed(PASSWORDS, part)
            || ["password", "passwd", "secret"]
                .iter()
                .any(|word| part.ends_with(word)) =>
        {
            Some(Name::Strong)
        }
        "key" if index > 0 && listed(KEY_KINDS, parts[index - 1]) => Some(Name::Strong),
        "key"
            if is_variable && !mentions(&spaced, "primary|foreign|cache|sort|partition|public") =>
        {
            Some(Name::Weak)
        }
        "pat" if is_variable && index > 0 => Some(Name::Weak),
        "auth" | "sig" | "signature" if index + 1 == parts.len() => Some(Name::Weak),
        part if part.ends_with("token")
            || listed(
                "creds credential credentials secretkey accesskey privatekey",
                part,
            ) =>
        {
            Some(Name::Weak)
        }
        _ => None,
    };
    let (index, strength) = (0..parts.len())
        .rev()
        .find_map(|index| Some((index, strength(index)?)))?;
    (!parts[index + 1..].iter().any(|part| listed(ABOUT, part))).then_some(strength)
}

/// Letters mixed with digits, or with symbols that names do not have.
fn looks_random(value: &str) -> bool {
    value.contains(char::is_alphabetic)
        && value.contains(|c: char| c.is_ascii_digit() || "!@#%^+".contains(c))
}

/// A call, an index, a type, a field or a file name.
fn is_code(value: &str) -> bool {
    let name = run(value, "_.:/&");
    let applied = value[name.len()..].starts_with(['(', '[', '<'])
        && !looks_random(value.rsplit(['(', '[', '<']).next().unwrap_or_default());
    let dotted = name.len() == value.len()
        && name.trim_end_matches('.').contains(['.', ':', '&'])
        && !looks_random(value);
    (applied && !name.starts_with(|c: char| c.is_ascii_digit())) || dotted
}
