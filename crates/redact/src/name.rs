//! What a variable's, field's or flag's name says about its value.

use base::text::contains_any;
use base::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    /// Any value is a secret.
    Strong,
    /// Only a value that looks random is.
    Weak,
    /// Only a long one is, such as a session's id.
    Faint,
    /// Only a number is.
    Pin,
}

/// `None` for a name that is no secret's.
pub fn strength(name: &str) -> Option<Strength> {
    let spaced = spaced(name);
    let parts: Vec<_> = spaced.split_whitespace().collect();
    let is_variable = is_upper_case(name);
    if let [.., "session" | "sess", "id"] = parts[..] {
        // Agents print their own session ids all the time, and those are no secret.
        return None;
    }
    for (index, part) in parts.iter().enumerate().rev() {
        if words!("about-a-secret").has(part) {
            return None;
        }
        let strength = part_strength(&parts, index, is_variable);
        if strength.is_some() {
            return strength;
        }
    }
    None
}

pub fn is_upper_case(name: &str) -> bool {
    !name.contains(|c: char| c.is_ascii_lowercase())
}

fn part_strength(parts: &[&str], index: usize, is_variable: bool) -> Option<Strength> {
    let part = parts[index];
    let previous = index.checked_sub(1).map(|index| parts[index]);
    let is_last = index + 1 == parts.len();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| part.ends_with(ending));
    match part {
        "pass" | "pw" if !is_last && !is_variable => None,
        "pass" if parts.len() == 1 && !is_variable => Some(Strength::Weak),
        _ if words!("password-names").has(part) => Some(Strength::Strong),
        _ if ends_with_any(&["password", "passwd", "secret"]) => Some(Strength::Strong),
        "bypass" | "compass" | "surpass" | "subpass" | "askpass" | "lowpass" | "highpass"
        | "renderpass" | "oldpwd" => None,
        _ if ends_with_any(&["pass", "pwd", "pw"]) => Some(Strength::Weak),
        "key" if previous.is_some_and(|kind| words!("key-kinds").has(kind)) => {
            Some(Strength::Strong)
        }
        "key" if is_variable => {
            let not_secret = ["primary", "foreign", "cache", "sort", "partition", "public"];
            (!contains_any(&parts.concat(), &not_secret)).then_some(Strength::Weak)
        }
        "pat" if is_variable && index > 0 => Some(Strength::Faint),
        "pin" if is_last => Some(Strength::Pin),
        "auth" | "sig" | "signature" | "salt" | "pepper" if is_last => Some(Strength::Weak),
        "creds" | "credential" | "credentials" | "secretkey" | "accesskey" | "privatekey" => {
            Some(Strength::Weak)
        }
        _ if part.ends_with("token") => Some(Strength::Weak),
        "sid" | "cookie" | "session" if is_last => Some(Strength::Faint),
        _ if ends_with_any(&["sessid", "sessionid"]) => Some(Strength::Faint),
        _ => None,
    }
}

/// The name in lower case, with a space between its words.
fn spaced(name: &str) -> String {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for c in name.chars() {
        if c.is_ascii_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
        follows_lower_case = c.is_ascii_lowercase();
    }
    spaced
}
