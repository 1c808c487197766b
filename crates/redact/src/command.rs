//! Passwords that a program or a database takes without naming them.

use base::text::range_of;

use crate::hit::{Hit, leading};
use crate::shape::holds_secret_cookie;
use crate::value::{Value, is_password_like, is_placeholder};

/// The password among the arguments of the program that the hit names.
pub fn password_argument<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let after_name = &hit.after()[leading(hit.after(), "_-").len()..];
    if !after_name.starts_with(' ') {
        return None;
    }
    let arguments = arguments(after_name);
    let option = |flags: &[&str]| option(&arguments, flags);
    let secret = match hit.literal {
        // With a space after `-p`, the next word is a database.
        "mysql" | "mariadb" => arguments.iter().find_map(|word| word.strip_prefix("-p")),
        "mongo" | "login" | "7z" | "cqlsh" => option(&["-p"]),
        // Later options belong to the program that it runs.
        "sshpass" => option(&["-p"]).filter(|_| after_name.starts_with(" -p")),
        "sqlcmd" | "mosquitto" | "bcp" | "zip" | "ipmitool" => option(&["-P"]),
        "redis-cli" => option(&["-a"]),
        "openssl" => arguments
            .iter()
            .find_map(|word| word.strip_prefix("pass:"))
            .or(option(&["-k"]).filter(|word| is_password_like(word))),
        "smbclient" => Some(option(&["-U"])?.split_once('%')?.1),
        "htpasswd" => arguments
            .last()
            .copied()
            .filter(|word| is_password_like(word)),
        "http" => password_of(option(&["-a", "--auth"])?),
        "curl" | "wget" => web_secret(&arguments),
        _ => option(&["-w"]),
    }?;
    let is_real = !secret.starts_with('-') && !is_placeholder(unquoted(secret));
    is_real.then_some(secret)
}

fn web_secret<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    // Short options can be joined, as in `-su`.
    let ends_in_user = |word: &&str| {
        word.starts_with('-') && word.ends_with('u') && word[1..] == *leading(&word[1..], "")
    };
    let joined = arguments.iter().copied().find(ends_in_user).unwrap_or("-u");
    let user = option(arguments, &[joined, "-u", "--user", "-U", "--proxy-user"]);
    let cookies = option(arguments, &["-b", "--cookie"]).map(unquoted);
    user.and_then(password_of)
        .or(cookies.filter(|cookies| holds_secret_cookie(cookies)))
}

/// The second half of `user:password`, or the first if an API key stands there alone.
fn password_of(credentials: &str) -> Option<&str> {
    let (user, password) = unquoted(credentials).split_once(':')?;
    Some(if password.is_empty() && user.len() >= 20 {
        user
    } else {
        password
    })
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// The words up to the end of the command, with their quotes.
fn arguments(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if let Some(next_line) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
            rest = next_line;
            continue;
        }
        let (word, after) = rest.split_at(word_length(rest));
        if word.is_empty() || matches!(word, "|" | "||" | "&&" | ";") {
            return words;
        }
        words.push(word);
        rest = after;
    }
}

fn word_length(text: &str) -> usize {
    let mut open_quote = None;
    for (at, c) in text.char_indices() {
        match open_quote {
            _ if c == '\n' => return at,
            Some(quote) if c == quote => open_quote = None,
            None if c == '"' || c == '\'' => open_quote = Some(c),
            None if c.is_whitespace() || c == '`' => return at,
            _ => {}
        }
    }
    text.len()
}

/// The value of the first of the `flags`, written `-p X`, `-pX` or `--user=X`.
fn option<'a>(arguments: &[&'a str], flags: &[&str]) -> Option<&'a str> {
    for (index, word) in arguments.iter().enumerate() {
        for flag in flags {
            match word.strip_prefix(flag) {
                Some("") => return arguments.get(index + 1).copied(),
                Some(joined) if flag.len() == 2 => return Some(joined),
                Some(joined) if joined.starts_with('=') => return Some(&joined[1..]),
                _ => {}
            }
        }
    }
    None
}

/// Connection strings, SQL and pipes that carry a password.
pub fn login<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let secret = match hit.literal {
        "@tcp(" => {
            let userinfo = hit.before.rsplit([' ', '\n', '"', '\'']).next()?;
            userinfo.split_once(':')?.1
        }
        "jdbc:oracle:" | "sqlplus" => {
            let address = hit.after().split_whitespace().next()?;
            let (userinfo, _) = address.rsplit_once('@')?;
            userinfo.split_once('/')?.1
        }
        "identified by" => Value::quoted_at(hit.after())?,
        "chpasswd" => echoed(hit)?.split_once(':')?.1,
        "--password-stdin" | "sudo -s" => echoed(hit)?,
        _ => {
            let (_, second_argument) = hit.after().lines().next()?.split_once(',')?;
            Value::quoted_at(second_argument)?
        }
    };
    (!is_placeholder(secret)).then_some(secret)
}

/// What `echo` pipes into the command of the hit.
fn echoed<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let (_, arguments) = hit.line_before().rsplit_once("echo ")?;
    let value = Value::at(arguments.trim_start_matches("-n "))?.text;
    arguments[range_of(arguments, value).end..]
        .contains('|')
        .then_some(value)
}
