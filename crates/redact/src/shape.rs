//! Secrets that are known by their own shape, or by the format that they stand in.

use base::text::contains_any;

use crate::hit::{Hit, leading, trailing};
use crate::value::{is_mixed, is_number, is_password_like, is_placeholder};

pub fn provider_key<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let joiners = match hit.literal {
        dotted if dotted.ends_with('.') => "_-.",
        // A PEM block in base64.
        "LS0tLS1CRUdJTi" => "+/=",
        _ => "_-",
    };
    let key = leading(hit.rest, joiners).trim_end_matches('.');
    let body = key.get(hit.literal.len()..)?;
    let digits = body.bytes().filter(u8::is_ascii_digit).count();
    let has_long_part = body.split(['_', '-', '.']).any(|part| part.len() >= 16);
    let is_random = has_long_part || body.len() >= 16 && digits >= 4;
    (hit.starts_word() && is_random).then_some(key)
}

pub fn jwt<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let token = leading(hit.rest, "_-.=").trim_end_matches('.');
    let is_whole = token.len() >= 20 && token.contains('.') || token.len() > 200;
    (hit.starts_word() && is_whole).then_some(token)
}

pub fn webhook<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    Some(leading(hit.after(), "/_-:@")).filter(|path| path.len() >= 16)
}

pub fn url_credentials<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let url = hit
        .after()
        .split(|c: char| c.is_whitespace() || c == '"')
        .next()?;
    // Passwords are often pasted unescaped, so the last @ that starts no path segment ends one.
    let mut heads = url.rmatch_indices('@').map(|(at, _)| &url[..at]);
    let userinfo = heads.find(|head| !head.ends_with('/') && !head.contains("://"))?;
    let Some((user, password)) = userinfo.split_once(':') else {
        let is_token = userinfo.len() >= 20 && !userinfo.contains('/') && !is_placeholder(userinfo);
        return is_token.then_some(userinfo);
    };
    let is_port = password
        .split_once(['/', '?'])
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    if user.contains('/') || is_port {
        return None;
    }
    if user.len() >= 20 && matches!(password, "" | "x" | "x-oauth-basic") {
        return Some(user);
    }
    (!is_placeholder(password)).then_some(password)
}

/// `app:X@db.example.com`, a URL without its scheme.
pub fn bare_credentials<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let userinfo = hit
        .before
        .rsplit(|c: char| c.is_whitespace() || "\"'`=(".contains(c))
        .next()?;
    let (user, password) = userinfo.split_once(':')?;
    let is_user = !user.is_empty() && user == leading(user, "_-") && user != "mailto";
    // An image is written `name:tag@sha256:…`, and a package `npm:name@1.2`.
    let host = leading(hit.after(), ".-");
    let is_host = host.starts_with(char::is_alphabetic) && !host.starts_with("sha256")
        || host.matches('.').count() == 3;
    (is_user && is_host && !password.contains(['/', '-']) && is_password_like(password))
        .then_some(password)
}

/// A line of `.pgpass`: `host:port:database:user:X`.
pub fn pgpass<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let host = trailing(hit.before, ".-_*");
    let starts_entry =
        !host.is_empty() && !hit.before[..hit.before.len() - host.len()].ends_with([':', '/']);
    let entry = hit
        .after()
        .split(|c: char| c.is_whitespace() || "\"'`".contains(c))
        .next()?;
    let [database, user, password] = entry.splitn(3, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let has_names = [database, user]
        .iter()
        .all(|name| !name.is_empty() && !is_number(name));
    (starts_entry && has_names && !is_placeholder(password)).then_some(password)
}

/// Twilio's token is plain hex, and is known by the account id in front of it.
pub fn twilio_token<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let is_hex = |text: &str| text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let account = Some(leading(hit.after(), "")).filter(|account| is_hex(account))?;
    let next = hit.after()[account.len()..].trim_start_matches(['"', '\'', ',', ' ', '\n', ':']);
    Some(leading(next, "")).filter(|token| is_hex(token))
}

pub fn bearer<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let token = header_token(hit.after());
    let is_word = token
        .bytes()
        .skip(1)
        .all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_secret = token.len() >= if is_word { 20 } else { 8 };
    (is_secret && !is_placeholder(token)).then_some(token)
}

pub fn authorization<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    const SCHEMES: [&str; 8] = [
        "bearer",
        "basic",
        "token",
        "apikey",
        "api-key",
        "negotiate",
        "ntlm",
        "bot",
    ];
    let field = header_field(hit)?;
    let scheme = leading(field, "-");
    if SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()) {
        let token = header_token(field[scheme.len()..].trim_start_matches(' '));
        return (token.len() >= 6 && !is_placeholder(token)).then_some(token);
    }
    let token = header_token(field);
    (token.len() >= 8 && token.contains(|c: char| c.is_ascii_digit())).then_some(token)
}

pub fn cookie_header<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let cookies = header_field(hit)?.split(['\n', '\r', '"', '\'']).next()?;
    holds_secret_cookie(cookies).then_some(cookies)
}

/// Whether a list of cookies has more than settings such as `theme=dark`.
pub fn holds_secret_cookie(cookies: &str) -> bool {
    let is_secret = |(name, value): (&str, &str)| {
        let name = name.trim().to_ascii_lowercase();
        let value = value.split(' ').next().unwrap_or_default();
        let is_random = value.len() >= 8 && is_mixed(value) || value.len() >= 20;
        let has_telling_name = contains_any(&name, &["sess", "sid", "auth", "token"]);
        name == leading(&name, "_-.") && !is_placeholder(value) && (is_random || has_telling_name)
    };
    cookies
        .split(';')
        .filter_map(|cookie| cookie.split_once('='))
        .any(is_secret)
}

fn header_field<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let field = hit
        .after()
        .trim_start_matches(['"', '\'', '\\'])
        .strip_prefix([':', '='])?;
    Some(field.trim_start_matches([' ', '"', '\'', '\\']))
}

fn header_token(text: &str) -> &str {
    leading(text, "_-.~+/=:").trim_end_matches(['.', ':'])
}
