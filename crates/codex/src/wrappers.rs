//! What Codex's clients put around a prompt or a reply, and who wrote a prompt.

use base::text::strip_any;

/// Who wrote a prompt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writer {
    Person,
    /// `codex exec`, an automation, a heartbeat or a chat.
    Script,
    /// A plan of the model's comes back as a prompt once the user approves it.
    Model,
}

/// Who wrote a prompt, as far as its own text shows.
pub fn writer(prompt: &str) -> Writer {
    let prompt = prompt.trim_start();
    let names_automation = prompt
        .lines()
        .nth(1)
        .is_some_and(|line| line.starts_with("Automation ID:"));
    let opening = base::text::head(prompt, 48).to_ascii_lowercase();
    let plan_openings = [
        "please implement this plan:",
        "a previous agent produced the plan below",
        "implement the following plan:",
    ];
    if prompt.starts_with("<heartbeat>") || prompt.starts_with("Automation: ") && names_automation {
        Writer::Script
    } else if strip_any(&opening, &plan_openings).is_some() {
        Writer::Model
    } else {
        Writer::Person
    }
}

/// What the user typed, without the files, tabs and pages that a client lists in front of it.
pub fn typed(prompt: &str) -> &str {
    let prompt = prompt.trim_start();
    if !prompt.starts_with(['#', '<']) {
        return prompt;
    }
    let headings = ["## My request for Codex:", "## My request:"];
    let last = |heading: &&str| {
        prompt
            .rmatch_indices(heading)
            .map(|(at, _)| at..at + heading.len())
            .find(|found| starts_line(prompt, found.start))
    };
    let Some(heading) = headings
        .iter()
        .filter_map(last)
        .max_by_key(|found| found.start)
    else {
        return without_context_tags(prompt);
    };
    let request = prompt[heading.end..].trim_start();
    // Comments on a diff can be the whole request.
    match prompt[..heading.start].split_once("# Diff comments") {
        Some((_, comments)) if request.is_empty() => comments.trim_start_matches(':').trim(),
        _ => request,
    }
}

fn starts_line(text: &str, at: usize) -> bool {
    at == 0 || text[..at].ends_with('\n')
}

/// Skips leading sections such as `<in-app-browser-context>…</in-app-browser-context>`.
fn without_context_tags(mut prompt: &str) -> &str {
    while let Some(tag) = prompt
        .strip_prefix('<')
        .and_then(|rest| rest.split(['>', ' ']).next())
    {
        let is_context = tag.ends_with("-context") || tag.ends_with("_context") || tag == "image";
        match prompt.split_once(&format!("</{tag}>")) {
            Some((_, rest)) if is_context => prompt = rest.trim_start(),
            _ => break,
        }
    }
    prompt
}

/// A reply without the desktop app's directives, such as `::git-push{cwd="/w"}`.
pub fn without_directives(reply: &str) -> String {
    let mut kept = String::with_capacity(reply.len());
    let mut rest = reply;
    while let Some(at) = rest.find("::") {
        kept += &rest[..at];
        rest = &rest[at..];
        let stands_apart = kept.is_empty() || kept.ends_with(char::is_whitespace);
        let directive = directive(rest).filter(|_| stands_apart);
        match directive {
            // It carries a review's finding.
            Some(comment) if comment.starts_with("::code-comment") => kept += &finding(comment),
            Some(_) => {}
            None => kept += "::",
        }
        rest = &rest[directive.map_or(2, str::len)..];
    }
    kept += rest;
    let end = kept.find("\n<oai-mem-citation>").unwrap_or(kept.len());
    kept[..end].trim_end().to_owned()
}

fn directive(text: &str) -> Option<&str> {
    let after_name = text[2..].trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-');
    let body = after_name
        .strip_prefix('{')
        .filter(|_| after_name.len() + 2 < text.len())?;
    let mut is_quoted = false;
    let mut previous = ' ';
    for (at, c) in base::text::head(body, 8 << 10).char_indices() {
        match c {
            '"' if previous != '\\' => is_quoted = !is_quoted,
            '}' if !is_quoted => return Some(&text[..text.len() - body.len() + at + 1]),
            '\n' if !is_quoted => break,
            _ => {}
        }
        previous = c;
    }
    None
}

fn finding(comment: &str) -> String {
    let field = |name: &str| comment.split_once(name)?.1.split('"').next();
    [field("title=\""), field("body=\"")]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_is_the_prompt() {
        for wrapped in [
            "\n# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request for Codex:\nFix it.",
            "# Context from my IDE setup:\n## My request:\nin a selection\n## My request:\r\nFix it.",
            "<in-app-browser-context>\nurl\n</in-app-browser-context>\n\n## My request for Codex:\nFix it.",
            "<in-app-browser-context source=\"x\">url</in-app-browser-context>\nFix it.",
            "# Diff comments:\n\nFix it.\n\n## My request for Codex:\n",
        ] {
            assert_eq!(typed(wrapped), "Fix it.", "{wrapped}");
        }
        let talk = "Why does it print\n## My request for Codex:\nhere?";
        assert_eq!(typed(talk), talk);
    }

    #[test]
    fn directives_go_and_code_stays() {
        let reply =
            "Pushed `a::b{c}`.\n\n::git-stage{cwd=\"/w}\"} ::git-push{cwd=\"/w\" branch=\"b\"}";
        assert_eq!(without_directives(reply), "Pushed `a::b{c}`.");
        let comment = "::code-comment{title=\"[P1] Leak\" body=\"Not closed.\" file=\"a.rs\"}";
        assert_eq!(without_directives(comment), "[P1] Leak: Not closed.");
    }
}
