//! The stretches of a frame that get a vector each. A window is short enough to be about one
//! thing, and to be quoted whole. The store knows a window only by its number, so a change here
//! needs a new `derive::VERSION`.

use base::text;

use crate::frame::Frame;
use crate::language::{gist, prompt, sentences};

const WINDOW_BYTES: usize = 300;
/// A long prompt is mostly pasted, and the rest of a long reply is still found by its words.
const WINDOWS_OF_A_PROMPT: usize = 4;
const WINDOWS_OF_A_REPLY: usize = 16;
/// The windows are sought only in the start of a huge frame.
const READ_BYTES: usize = 32_000;

pub fn of(frame: &Frame) -> Vec<String> {
    let start = text::head(&frame.text, READ_BYTES);
    if prompt::is_chatter(start) {
        return Vec::new();
    }
    if frame.kind.is_markdown() {
        let sentences: Vec<_> = gist::sentences(start).collect();
        packed(
            sentences.iter().map(|sentence| sentence.text.as_str()),
            WINDOWS_OF_A_REPLY,
        )
    } else {
        packed(
            sentences::unfenced(start).flat_map(sentences::of_line),
            WINDOWS_OF_A_PROMPT,
        )
    }
}

fn packed<'a>(sentences: impl Iterator<Item = &'a str>, limit: usize) -> Vec<String> {
    let mut windows: Vec<String> = Vec::new();
    for sentence in sentences {
        let is_full = windows.len() == limit;
        match windows.last_mut() {
            Some(last) if last.len() + sentence.len() < WINDOW_BYTES => {
                *last = gist::joined([last.as_str(), sentence]);
            }
            _ if is_full => break,
            _ => windows.push(text::clip(sentence, 2 * WINDOW_BYTES)),
        }
    }
    windows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Id, Kind};

    fn windows(kind: Kind, text: &str) -> Vec<String> {
        of(&Frame::new(
            Id(1),
            "project",
            "session",
            kind,
            0,
            text.to_owned(),
        ))
    }

    #[test]
    fn a_window_holds_whole_sentences_and_no_code_or_chatter() {
        let reply = "Perfect!\n## Cause\nThe path was wrong.\n```\nlet x = 1;\n```\nIt is set now. Shall I commit?";
        assert_eq!(
            windows(Kind::Reply, reply),
            ["The path was wrong. It is set now."]
        );
        assert_eq!(
            windows(Kind::Prompt, "why is it slow?"),
            ["why is it slow?"]
        );
        assert!(windows(Kind::Prompt, "ok go on").is_empty());
    }

    #[test]
    fn a_huge_frame_has_few_windows() {
        let text = "The cache is filled at the start. ".repeat(10_000);
        assert_eq!(windows(Kind::Prompt, &text).len(), WINDOWS_OF_A_PROMPT);
        assert_eq!(windows(Kind::Reply, &text).len(), WINDOWS_OF_A_REPLY);
    }
}
