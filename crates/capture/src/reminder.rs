//! What one hook leaves for a later hook of the same session. A reminder is a small file, so that
//! a hook with nothing to do learns that from one system call.

use std::path::PathBuf;

use base::files;
use base::home::{Entry, Home};

#[derive(Clone, Copy)]
pub enum Reminder {
    /// The brief missed its deadline, and goes out with the next prompt.
    Brief,
    /// The prompt states a rule, so the user is told at the end of the turn.
    Changes,
}

impl Reminder {
    /// A reminder that cannot be written is dropped: the hook has already said what is wrong.
    pub fn leave(self, home: &Home, session: &str, detail: &str) {
        let path = self.path(home, session);
        let _ = files::remove(&path).and_then(|()| files::append(&path, detail.as_bytes()));
    }

    /// Its detail, if it was left.
    pub fn take(self, home: &Home, session: &str) -> Option<String> {
        let path = self.path(home, session);
        let detail = std::fs::read_to_string(&path).ok()?;
        std::fs::remove_file(path).ok()?;
        Some(detail)
    }

    fn path(self, home: &Home, session: &str) -> PathBuf {
        let ending = match self {
            Self::Brief => "brief",
            Self::Changes => "changes",
        };
        home.path(Entry::Shown)
            .join(format!("{}.{ending}", base::home::tag(session)))
    }
}
