//! One occurrence of a rule's literal, with the text around it.

pub struct Hit<'a> {
    pub before: &'a str,
    /// From the literal on.
    pub rest: &'a str,
    /// As the rule spells it, whatever its letter case in the text.
    pub literal: &'a str,
}

impl<'a> Hit<'a> {
    pub fn after(&self) -> &'a str {
        &self.rest[self.literal.len()..]
    }

    pub fn line_before(&self) -> &'a str {
        self.before.rsplit('\n').next().unwrap_or_default()
    }

    /// The end of an escape, as in `\nsk-` or `%3Dsk-`, also starts a word.
    pub fn starts_word(&self) -> bool {
        let back = |count: usize| self.before.bytes().nth_back(count);
        let follows_letter = back(0).is_some_and(|byte| byte.is_ascii_alphanumeric());
        !follows_letter || back(1) == Some(b'\\') || back(2) == Some(b'%')
    }
}

/// The ASCII letters, digits and `extra` characters that `text` starts with.
pub fn leading<'a>(text: &'a str, extra: &str) -> &'a str {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || extra.contains(c));
    &text[..text.len() - rest.len()]
}

/// The ASCII letters, digits and `extra` characters that `text` ends with.
pub fn trailing<'a>(text: &'a str, extra: &str) -> &'a str {
    let rest = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || extra.contains(c));
    &text[rest.len()..]
}
