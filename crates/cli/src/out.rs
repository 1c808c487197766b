//! What commands print. Stored text passes `printable`, so it never drives the terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Result, ensure};
use base::text;
use capture::block::MARGIN;
use memory::frame::{Frame, Kind};
use memory::time;
use serde::Serialize;

/// Marks a frame whose rule or note no longer stands.
pub const RETIRED: &str = "since retired";

#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub struct Out {
    stdout: BufWriter<AutoStream<Stdout>>,
    colour: bool,
}

impl Out {
    pub fn new() -> Self {
        let stdout = io::stdout();
        let colour = AutoStream::choice(&stdout) != ColorChoice::Never;
        // Without colour nothing is painted, so there is nothing to strip.
        let stream = if colour {
            AutoStream::always(stdout)
        } else {
            AutoStream::always_ansi(stdout)
        };
        Self {
            colour,
            stdout: BufWriter::with_capacity(64 << 10, stream),
        }
    }

    /// Text made safe, and in a style if this is a terminal.
    pub fn paint(&self, style: Style, text: &str) -> String {
        let text = text::printable(text);
        if self.colour {
            format!("\u{1b}[{}m{text}\u{1b}[0m", style as u8)
        } else {
            text
        }
    }

    pub fn say(&mut self, line: impl Display) -> Result<()> {
        self.painted(&text::printable(&line.to_string()))
    }

    /// A line whose parts have passed `paint` or `printable`.
    pub fn painted(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.stdout, "{line}")?)
    }

    /// One line of JSON. Characters that JSON allows raw but a terminal obeys are escaped.
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value)?;
        let is_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if json.is_ascii() || !json.contains(is_control) {
            return self.painted(&json);
        }
        self.painted(
            &json
                .chars()
                .map(|c| {
                    if is_control(c) {
                        format!("\\u{:04x}", c as u32)
                    } else {
                        c.into()
                    }
                })
                .collect::<String>(),
        )
    }

    /// A frame's id, time and kind, and then `more`.
    pub fn heading(&mut self, frame: &Frame, more: &str) -> Result<()> {
        let label = if frame.kind == Kind::Note {
            frame.label()
        } else {
            frame.kind.name()
        };
        let mut parts = vec![
            time::date_and_time(frame.at),
            label.to_owned(),
            frame.origin(),
            more.to_owned(),
        ];
        parts.retain(|part| !part.is_empty());
        let rest = parts.join("  ").replace('\n', " ");
        self.painted(&format!(
            "{}  {}",
            self.paint(Style::Yellow, &frame.id.to_string()),
            self.paint(Style::Dim, &rest)
        ))
    }

    /// Stored text, behind the margin that keeps it from being captured again.
    pub fn quote(&mut self, stored: &str) -> Result<()> {
        stored
            .lines()
            .try_for_each(|line| self.say(format_args!("{MARGIN}{line}")))
    }

    /// The answer to a question of yes or no, or `None` if the input has ended.
    pub fn ask(&mut self, question: &str) -> Result<Option<bool>> {
        self.flush()?;
        write!(io::stderr(), "{question} [y/N] ")?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            remark("");
            return Ok(None);
        }
        Ok(Some(matches!(
            answer.trim().to_lowercase().as_str(),
            "y" | "yes"
        )))
    }

    /// Asks before something is deleted.
    pub fn confirm(&mut self, question: &str) -> Result<()> {
        let is_confirmed = self.ask(question)? == Some(true);
        ensure!(
            is_confirmed,
            "nothing was deleted; --yes skips the question"
        );
        Ok(())
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {}", text::printable(message));
}

/// A remark for the person, apart from the data on stdout.
pub fn remark(message: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(message));
}
