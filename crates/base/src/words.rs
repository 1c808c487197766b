//! Word lists. Each is a data file with one phrase a line, searched as it stands: building a set
//! from it would cost a short-lived process more than all its look-ups.

use memchr::memmem;

#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

/// The list in `words/<name>.txt` of the calling crate.
#[macro_export]
macro_rules! words {
    ($name:literal) => {
        $crate::words::Words(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/words/",
            $name,
            ".txt"
        )))
    };
}

impl Words {
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.lines()
    }

    /// Whether `word` is one of the phrases.
    pub fn has(self, word: &str) -> bool {
        let list = self.0.as_bytes();
        let is_whole_line = |at: usize| {
            let starts_line = at == 0 || list[at - 1] == b'\n';
            starts_line && list.get(at + word.len()) == Some(&b'\n')
        };
        !word.is_empty() && memmem::find_iter(list, word).any(is_whole_line)
    }

    /// Whether any of the phrases stands anywhere in `text`.
    pub fn occur_in(self, text: &str) -> bool {
        self.iter().any(|phrase| text.contains(phrase))
    }
}
