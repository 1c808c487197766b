//! The id of a frame or a rule.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use base::text;
use serde::{Deserialize, Serialize};

/// Sixteen hex digits, the same on every machine.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub i64);

impl Id {
    /// The id of what fills a slot of a turn, such as its second prompt or a tool call. It holds
    /// nothing of the text, so no change to redaction can change it or hint at a secret.
    pub fn in_turn(session: &str, turn: &str, slot: &str) -> Self {
        Self::of([session, turn, slot])
    }

    /// The id of something that is made from this one.
    pub fn with(self, part: &str) -> Self {
        Self::of([&self.to_string(), part])
    }

    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(text::digest(parts) as i64)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16);
        value
            .map(|value| Self(value as i64))
            .ok_or_else(|| anyhow!("an id is 16 hex digits"))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
