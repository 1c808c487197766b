//! The secrets that a session has shown, by their hashes, so that the gate knows them when the
//! session repeats them without their names. A session that has shown none has no file.

use std::path::PathBuf;

use anyhow::Result;
use base::home::{Entry, Home};
use base::{files, text};
use redact::echo::Echoes;

/// The default belongs to no session, and is for text that stands alone.
#[derive(Default)]
pub struct SessionSecrets {
    pub(crate) echoes: Echoes,
    file: Option<PathBuf>,
    unsaved: Vec<u8>,
}

impl SessionSecrets {
    /// A fork has its `parent`'s context, and can repeat its secrets too.
    pub fn load(home: &Home, session: &str, parent: Option<&str>) -> Self {
        let file_of = |session| home.path(Entry::Echoes).join(base::home::tag(session));
        let read = |session| std::fs::read(file_of(session)).unwrap_or_default();
        let mut stored = read(session);
        let inherited = parent
            .filter(|_| stored.is_empty())
            .map(read)
            .unwrap_or_default();
        stored.extend(&inherited);
        let salt = text::digest([&*home.data.to_string_lossy()]);
        Self {
            echoes: Echoes::new(salt, &stored),
            file: Some(file_of(session)),
            unsaved: inherited,
        }
    }

    /// Takes note of the secrets in text that is not stored itself, such as a file that was read.
    pub fn notice(&mut self, text: &str) {
        let text = text::head(text, 64 << 10);
        for secret in redact::find(text) {
            self.learn(&text[secret]);
        }
    }

    pub(crate) fn learn(&mut self, secret: &str) {
        let stored = self.echoes.learn(secret);
        self.unsaved.extend(stored);
    }

    pub fn save(&mut self) -> Result<()> {
        if let Some(file) = self.file.as_ref().filter(|_| !self.unsaved.is_empty()) {
            files::append(file, &std::mem::take(&mut self.unsaved))?;
        }
        Ok(())
    }
}
