//! Splits a command line into the programs that it runs. It reads enough of a shell's grammar to
//! tell what a line is for, and runs nothing.

use base::words;

/// One program of a pipeline or list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// Without quotes and redirections.
    pub words: Vec<String>,
    /// Its output goes into a file.
    pub writes_file: bool,
    /// It runs only if the step before it succeeded.
    pub follows_success: bool,
}

impl Step {
    /// The program and its arguments, without variables and wrappers such as `env` or `uv run`.
    pub fn command(&self) -> &[String] {
        let mut rest = &self.words[..];
        let mut is_wrapped = false;
        while let [first, after @ ..] = rest {
            let pair = format!(
                "{} {}",
                program(first),
                after.first().map_or("", String::as_str)
            );
            let is_variable = first
                .split_once('=')
                .is_some_and(|(name, _)| !name.contains(['/', '-']));
            let is_wrappers_own = is_wrapped
                && first.starts_with(|c: char| c == '-' || c == '{' || c.is_ascii_digit());
            rest = match after {
                [_, wrapped @ ..] if words!("wrappers").has(&pair) => wrapped,
                _ if is_variable || is_wrappers_own || words!("wrappers").has(program(first)) => {
                    after
                }
                _ => break,
            };
            is_wrapped = true;
        }
        rest
    }
}

/// A program's name without its folder.
pub fn program(word: &str) -> &str {
    match word
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .trim_end_matches(".exe")
    {
        "python3" => "python",
        "pip3" => "pip",
        name => name,
    }
}

pub fn steps(line: &str) -> Vec<Step> {
    let mut parser = Parser::default();
    let mut chars = base::text::head(line, 8 << 10).chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if cfg!(unix) => parser
                .word
                .extend(chars.next().filter(|next| *next != '\n')),
            '\'' | '"' => {
                while let Some(inner) = chars.next().filter(|inner| *inner != c) {
                    let escaped = chars.next_if(|next| inner == '\\' && c == '"' && *next == '"');
                    parser.word.push(escaped.unwrap_or(inner));
                }
            }
            '#' if parser.word.is_empty() => while chars.next_if(|next| *next != '\n').is_some() {},
            // What follows is a here-document, which is data.
            '<' if chars.next_if_eq(&'<').is_some() => {
                let rest_of_line: String =
                    chars.by_ref().take_while(|next| *next != '\n').collect();
                parser.step.writes_file |=
                    rest_of_line.contains(" > ") || rest_of_line.contains(" >> ");
                break;
            }
            '>' => {
                // The digit in `2>` names a stream.
                if matches!(parser.word.as_str(), "1" | "2") {
                    parser.word.clear();
                }
                parser.end_word();
                while chars.next_if(|next| *next == '>').is_some() {}
                parser.word.extend(chars.next_if_eq(&'&'));
                parser.is_target = true;
            }
            '&' if chars.peek() == Some(&'>') => parser.end_word(),
            '&' => {
                let is_double = chars.next_if_eq(&'&').is_some();
                parser.end_step();
                parser.step.follows_success = is_double;
            }
            '|' | ';' | '\n' | '(' | ')' => parser.end_step(),
            c if c.is_whitespace() => parser.end_word(),
            c => parser.word.push(c),
        }
    }
    parser.end_step();
    parser.steps
}

#[derive(Default)]
struct Parser {
    steps: Vec<Step>,
    step: Step,
    word: String,
    /// The next word is where output is sent.
    is_target: bool,
}

impl Parser {
    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let word = std::mem::take(&mut self.word);
        if std::mem::take(&mut self.is_target) {
            self.step.writes_file |=
                base::text::strip_any(&word, &["&", "/dev/", "/tmp/", "$null"]).is_none();
        } else {
            self.step.words.push(word);
        }
    }

    fn end_step(&mut self) {
        self.end_word();
        if !self.step.words.is_empty() || self.step.writes_file {
            self.steps.push(std::mem::take(&mut self.step));
        }
    }
}
