//! Secrets that are known by the name in front of them: in env files, JSON, YAML, XML, flags and code.

use base::text::{range_of, strip_any};
use base::words;

use crate::hit::{Hit, leading, trailing};
use crate::name::{self, Strength};
use crate::value::{
    Value, is_code, is_mixed, is_number, is_password_like, is_path, is_placeholder, several_words,
};

/// A secret's name, and the text on both sides of it.
struct Named<'a> {
    name: String,
    strength: Strength,
    before: &'a str,
    after: &'a str,
}

pub fn find<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let named = Named::at(hit)?;
    // Test runners print `--- PASS: TestName`.
    let is_verdict = named.name == "PASS" && !named.after.trim_start().starts_with('=');
    let is_file = named.before.ends_with('/')
        && !named.before.ends_with("//")
        && !named.after.starts_with('=');
    if is_verdict || is_file {
        return None;
    }
    if named.before.ends_with("${") {
        return fallback(named.after);
    }
    match named.assigned() {
        Some(assigned) => fallback_value(assigned).or_else(|| named.secret_in(assigned)),
        None => named
            .in_table()
            .or_else(|| named.terraform_default())
            .or_else(|| named.beside()),
    }
}

impl<'a> Named<'a> {
    fn at(hit: &Hit<'a>) -> Option<Self> {
        let start = trailing(hit.before, "_-");
        let end = leading(hit.rest, "_-");
        let before = &hit.before[..hit.before.len() - start.len()];
        let mut name = [start, end].concat();
        if name.eq_ignore_ascii_case("key") {
            // "api key: …" in prose, and `?key=…` in a URL.
            let word_before = trailing(before.trim_end_matches(' '), "");
            let kind = if before.ends_with(['?', '&']) {
                "api"
            } else {
                word_before
            };
            if words!("key-kinds").has(&kind.to_ascii_lowercase()) {
                name = format!("{}_key", kind.to_ascii_lowercase());
            }
        }
        Some(Self {
            strength: name::strength(&name)?,
            name,
            before,
            after: &hit.rest[end.len()..],
        })
    }

    fn is_flag(&self) -> bool {
        self.name.starts_with("--") || self.name.starts_with('-') && self.name.contains("pass")
    }

    fn is_element(&self) -> bool {
        self.before.ends_with('<')
    }

    /// As in `DB_PASSWORD=`.
    fn is_variable(&self) -> bool {
        name::is_upper_case(&self.name) && self.after.starts_with('=')
    }

    /// The text after the name's own closing quotes and markup.
    fn after_dress(&self) -> &'a str {
        self.after
            .trim_start_matches(['"', '\'', '\\', ']', '`', '*'])
            .trim_start_matches([' ', '\t'])
    }

    /// What follows the sign that gives the name its value.
    fn assigned(&self) -> Option<&'a str> {
        let rest = self.after_dress();
        if let Some(assigned) = strip_any(rest, &[":=", "=>", "=", ":", "："]) {
            return (!assigned.starts_with(['=', ':'])).then_some(assigned);
        }
        if self.is_flag() && self.after.starts_with(' ') && !rest.starts_with('-') {
            return Some(self.after);
        }
        let content = self.after.strip_prefix('>')?;
        (self.is_element() && content.contains("</")).then_some(content)
    }

    fn secret_in(&self, assigned: &'a str) -> Option<&'a str> {
        let is_spaced = assigned.starts_with([' ', '\t']);
        let assigned = assigned
            .strip_prefix("** ")
            .unwrap_or(assigned)
            .trim_start_matches([' ', '\t']);
        let is_yaml = is_spaced && self.after.starts_with(':') && self.starts_line();
        if let Some(block) = yaml_block(assigned).filter(|_| self.strength == Strength::Strong) {
            return Some(block);
        }
        let assigned = self.past_the_lead_in(assigned);
        let mut value = Value::at(assigned)?;
        if !value.is_quoted && (self.is_element() || self.before.ends_with(['?', '&'])) {
            value.text = value.text.split(['&', '<']).next()?;
        }
        if is_placeholder(value.text) || is_path(value.text) {
            return None;
        }
        if self.strength == Strength::Strong
            && is_yaml
            && !value.is_quoted
            && let Some(phrase) = several_words(assigned)
        {
            return Some(phrase);
        }
        let rest_of_line = assigned[range_of(assigned, value.text).end..]
            .lines()
            .next()
            .unwrap_or_default();
        let ends_line = rest_of_line.trim().is_empty() || rest_of_line.starts_with(" #");
        let is_secret = match self.strength {
            Strength::Strong => self.is_password(value, is_spaced && !ends_line),
            Strength::Weak => self.is_token(value),
            Strength::Faint => is_long_id(value.text),
            Strength::Pin => is_number(value.text) && value.text.len() >= 4,
        };
        is_secret.then_some(value.text)
    }

    fn starts_line(&self) -> bool {
        let indent = self.before.rsplit('\n').next().unwrap_or_default();
        indent.trim_matches([' ', '-']).is_empty()
    }

    /// Steps over a type annotation, or the line end before a value that stands below its name.
    fn past_the_lead_in(&self, assigned: &'a str) -> &'a str {
        let after_type = assigned[leading(assigned, "&").len()..].strip_prefix(" = ");
        if let Some(value) = after_type.filter(|_| self.after_dress().starts_with(':')) {
            return value;
        }
        let below = assigned.trim_start();
        let is_json = self.after.starts_with('"') && below.starts_with('"');
        let is_alone = is_password_like(below.lines().next().unwrap_or_default());
        if is_json || is_alone { below } else { assigned }
    }

    /// `is_in_sentence` is for text such as "password: required for login".
    fn is_password(&self, value: Value, is_in_sentence: bool) -> bool {
        if value.is_quoted || self.is_variable() || self.is_element() {
            return true;
        }
        match value.text {
            text if is_number(text) => text.len() >= 4,
            text if is_code(text) => false,
            text if is_mixed(text) => true,
            text if self.is_flag() => !words!("talk").has(text),
            text => !is_in_sentence && name::strength(text).is_none(),
        }
    }

    fn is_token(&self, Value { text, is_quoted }: Value) -> bool {
        if text.starts_with(['/', '~', '.']) && text.contains('.') {
            false
        } else if is_quoted {
            text.len() >= 8 && !text.contains(' ') && (text.len() >= 16 || is_mixed(text))
        } else if self.is_variable() {
            text.len() >= 6 && !is_number(text)
        } else {
            let is_signature = text.contains('(') && text.contains(')');
            text.len() >= 8
                && (is_mixed(text) || text.len() >= 20)
                && !is_code(text)
                && !is_signature
        }
    }

    /// The next cell of a table, or what follows a dash.
    fn in_table(&self) -> Option<&'a str> {
        let after_dash = strip_any(self.after.trim_start_matches(' '), &["\t", "- ", "– "]);
        let cell = after_dash.or(self.after.strip_prefix(" | "))?;
        let cell = cell
            .split(['\t', '|', '\n'])
            .next()?
            .trim()
            .trim_matches('`');
        (self.strength == Strength::Strong && is_password_like(cell)).then_some(cell)
    }

    /// Terraform's `variable "db_password" { default = "…" }`.
    fn terraform_default(&self) -> Option<&'a str> {
        let body = self
            .after
            .strip_prefix("\" {")
            .filter(|_| self.before.ends_with("variable \""))?;
        let body = body.split('}').next()?;
        let mut defaults = body.split("default").skip(1);
        let secret =
            Value::quoted_at(defaults.find_map(|rest| rest.trim_start().strip_prefix('='))?)?;
        let is_secret = self.strength == Strength::Strong || is_password_like(secret);
        (is_secret && !is_placeholder(secret)).then_some(secret)
    }

    /// A value that follows its name without a sign: as a `value` field, as the next argument of a
    /// call, as what code falls back on, or as the next word after a setting's name.
    fn beside(&self) -> Option<&'a str> {
        if matches!(self.strength, Strength::Faint | Strength::Pin) {
            return None;
        }
        let name = &self.name;
        let is_setting = name.contains('_') && !name.ends_with("_key")
            || name.matches('_').count() > 1
            || name == "requirepass";
        if let Some(secret) = value_field(self.after) {
            let is_named_as_secret = is_setting || name.contains(char::is_uppercase);
            return (is_random(secret) || is_named_as_secret && !is_placeholder(secret))
                .then_some(secret);
        }
        let after_call = self.after.trim_start_matches(['"', '\'', ')', ']', ' ']);
        let next_argument =
            strip_any(self.after, &["\",", "',"]).or(strip_any(after_call, &["||", "??", "or "]));
        let secret = match next_argument {
            Some(argument) => Value::quoted_at(argument)?,
            None if is_setting => Value::at(self.after.strip_prefix(' ')?)?.text,
            None => return None,
        };
        is_random(secret).then_some(secret)
    }
}

fn fallback_value(assigned: &str) -> Option<&str> {
    let variable = assigned.trim_start_matches([' ', '"']).strip_prefix("${")?;
    fallback(&variable[leading(variable, "_.").len()..])
}

/// The default in `${DB_PASS:-…}` or Spring's `${DB_PASS:…}`, from the text after the name.
fn fallback(after_name: &str) -> Option<&str> {
    let default = after_name
        .strip_prefix(':')?
        .split('}')
        .next()?
        .trim_start_matches(['-', '=']);
    (is_random(default) && !default.contains('$')).then_some(default)
}

/// The indented lines below `|` or `>`.
fn yaml_block(assigned: &str) -> Option<&str> {
    let marker = assigned.strip_prefix(['|', '>'])?;
    let block = strip_any(marker.trim_start_matches('-'), &["\n", "\r\n"])?;
    let lines = block
        .split_inclusive('\n')
        .take_while(|line| line.starts_with(' ') && !line.contains(": "));
    let length = lines.map(str::len).sum();
    Some(block[..length].trim()).filter(|block| !is_placeholder(block))
}

fn value_field(after_name: &str) -> Option<&str> {
    let is_filler = |c: char| c.is_whitespace() || "\"'\\,:=".contains(c);
    let field = strip_any(
        after_name.trim_start_matches(is_filler),
        &["value", "--value", "--body"],
    )?;
    let assigned = field
        .trim_start_matches(['"', '\''])
        .strip_prefix([':', '=', ' '])?;
    Some(Value::at(assigned.trim_start_matches(' '))?.text)
}

fn is_random(value: &str) -> bool {
    let is_one_word = !value.contains([' ', '=']) && !value.starts_with('/');
    value.len() >= 6 && is_one_word && is_mixed(value) && !is_code(value) && !is_placeholder(value)
}

/// Long and random, and no UUID.
fn is_long_id(value: &str) -> bool {
    let longest_run = value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .map(str::len)
        .max();
    longest_run >= Some(16) && is_mixed(value) && !is_code(value)
}
