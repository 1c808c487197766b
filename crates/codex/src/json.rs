//! A tolerant view of one JSON object. Codex adds and retypes fields between versions, so a
//! field of the wrong type reads as absent and values that nobody asks for are never decoded.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
pub struct Object<'a>(#[serde(borrow)] BTreeMap<&'a str, &'a RawValue>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json.trim_start_matches('\u{feff}'))
    }

    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|value| value.get())
    }

    /// A string without escapes, such as a type tag, or "".
    pub fn tag(&self, key: &str) -> &'a str {
        let unquoted = |raw: &'a str| raw.strip_prefix('"')?.strip_suffix('"');
        self.raw(key).and_then(unquoted).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let raw = self.raw(key).filter(|raw| raw.starts_with('"'))?;
        // Read as bytes, half a surrogate pair is replaced instead of refused.
        serde_json::Deserializer::from_str(raw)
            .deserialize_bytes(LossyText)
            .ok()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    /// The time of a rollout's line, in milliseconds since the epoch.
    pub fn time(&self) -> Option<i64> {
        let time: jiff::Timestamp = self.tag("timestamp").parse().ok()?;
        Some(time.as_millisecond())
    }

    /// A string, or the `text` of each part of a list.
    pub fn texts(&self, key: &str) -> Vec<String> {
        match self.text(key) {
            Some(text) => vec![text],
            None => self
                .objects(key)
                .iter()
                .filter_map(|part| part.text("text"))
                .collect(),
        }
    }

    pub fn object(&self, key: &str) -> Self {
        self.raw(key)
            .and_then(|raw| Self::parse(raw).ok())
            .unwrap_or_default()
    }

    pub fn objects(&self, key: &str) -> Vec<Self> {
        self.raw(key)
            .and_then(|raw| serde_json::from_str(raw).ok())
            .unwrap_or_default()
    }
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
