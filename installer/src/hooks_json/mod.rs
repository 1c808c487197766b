//! Edits hooks.json as text, so that every byte outside our entries stays as it is.
//!
//! Codex's trust is positional. Ours are appended last and updated in place, and a group that is
//! removed from in front of others leaves `{"hooks": []}` behind to keep their numbers.

mod document;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use codex::event::Event;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::entry::{self, Group};
use crate::node_package;
use document::{Document, Step};

const SIZE_LIMIT: u64 = 4 << 20;

pub struct HooksJson {
    document: Document,
    /// What was wrong with a file that Codex would have dropped.
    pub mended: Option<&'static str>,
    /// What we replaced of the Node package, by event.
    pub displaced: Displaced,
    /// Other people's handlers that moved up in their group: event, group, and old and new index.
    pub moved: Vec<(Event, usize, usize, usize)>,
}

pub type Displaced = BTreeMap<String, NodeEntry>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeEntry {
    /// A whole group, or one handler of a group that has others.
    is_group: bool,
    text: String,
}

/// A handler and its position.
pub struct Found {
    pub event: Event,
    pub group: usize,
    pub index: usize,
    pub handler: Value,
    pub program: Option<PathBuf>,
    matcher: Value,
    alone: bool,
}

impl Found {
    fn path(&self, whole_group: bool) -> Vec<Step> {
        let path = [
            Step::Key("hooks"),
            Step::Key(self.event.name()),
            Step::Index(self.group),
            Step::Key("hooks"),
            Step::Index(self.index),
        ];
        path[..if whole_group { 3 } else { 5 }].to_vec()
    }
}

/// The file's bytes, or `None` if there is none.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(metadata) = base::files::found(fs_err::metadata(path))? else {
        return Ok(None);
    };
    ensure!(
        metadata.is_file() && metadata.len() <= SIZE_LIMIT,
        "{} is not a file of at most {} MB",
        path.display(),
        SIZE_LIMIT >> 20
    );
    Ok(Some(fs_err::read(path)?))
}

impl HooksJson {
    /// Refuses, with line and column, what Codex would drop and we cannot mend.
    pub fn parse(bytes: Option<&[u8]>) -> Result<Self> {
        let text = str::from_utf8(bytes.unwrap_or(b"{}\n")).context("it is not UTF-8")?;
        let (text, mended) = match text.strip_prefix('\u{feff}') {
            _ if text.trim_start_matches('\u{feff}').trim().is_empty() => {
                ("{}\n", Some("was empty"))
            }
            Some(rest) => (rest, Some("began with a byte order mark")),
            None => (text, None),
        };
        Ok(Self {
            document: Document::parse(text)?,
            mended,
            displaced: Displaced::new(),
            moved: Vec::new(),
        })
    }

    pub fn text(&self) -> &str {
        self.document.text()
    }

    pub fn check_shape(&self) -> Result<()> {
        shape::check(self.text())
    }

    /// Our handlers, in file order.
    pub fn ours(&self) -> Vec<Found> {
        Event::ALL
            .into_iter()
            .flat_map(|event| self.claimed(event))
            .filter(|found| found.program.is_some())
            .collect()
    }

    pub fn node_handlers(&self) -> Vec<Found> {
        Event::ALL
            .into_iter()
            .flat_map(|event| self.claimed(event))
            .filter(|found| found.program.is_none())
            .collect()
    }

    /// Leaves exactly one entry for each event, and none of the Node package's.
    pub fn merge(&mut self, groups: &[Group]) -> Result<()> {
        for group in groups {
            let event = group.event;
            while let Some(extra) = self.surplus(event) {
                self.displace(&extra)?;
                self.remove(&extra)?;
            }
            let Some(found) = self.claimed(event).pop() else {
                self.append(event, group)?;
                continue;
            };
            self.displace(&found)?;
            self.update(&found, group)?;
        }
        Ok(())
    }

    /// Changes only the values that differ, unless the entry has lost its shape.
    fn update(&mut self, found: &Found, group: &Group) -> Result<()> {
        const KEYS: [&str; 5] = [
            "type",
            "command",
            "commandWindows",
            "timeout",
            "statusMessage",
        ];
        let intact =
            KEYS.iter().all(|key| !found.handler[key].is_null()) && found.handler["async"] != true;
        if found.alone && !(intact && found.matcher == json!(group.matcher)) {
            return self.document.replace(&found.path(true), group);
        }
        if !intact {
            return self.document.replace(&found.path(false), &group.hooks[0]);
        }
        let wanted = serde_json::to_value(&group.hooks[0])?;
        for key in KEYS
            .into_iter()
            .filter(|key| found.handler[key] != wanted[key])
        {
            self.document.replace(
                &[found.path(false), vec![Step::Key(key)]].concat(),
                &wanted[key],
            )?;
        }
        Ok(())
    }

    /// Takes our entries out, and puts the Node package's back. Lists that we emptied go too,
    /// unless the `original` file had them.
    pub fn unmerge(&mut self, original: Option<&Self>, displaced: &Displaced) -> Result<()> {
        let had_ours = !self.ours().is_empty();
        let before = original.map_or(&Value::Null, |original| original.document.value());
        for event in Event::ALL {
            let mut node = displaced.get(event.name()).filter(|_| {
                self.claimed(event)
                    .iter()
                    .all(|found| found.program.is_some())
            });
            let mut touched = false;
            while let Some(found) = self.ours().into_iter().rfind(|found| found.event == event) {
                touched = true;
                let is_only = self.claimed(event).len() == 1;
                match node.take_if(|_| is_only) {
                    Some(NodeEntry {
                        is_group: true,
                        text,
                    }) if !found.alone => {
                        self.document.replace(
                            &found.path(false),
                            &serde_json::from_str::<Value>(text)?["hooks"][0],
                        )?;
                    }
                    Some(NodeEntry { is_group, text }) => {
                        self.document.replace_source(&found.path(*is_group), text)?
                    }
                    None => self.remove(&found)?,
                }
            }
            if touched
                && self.document.value()["hooks"][event.name()] == json!([])
                && before["hooks"][event.name()].is_null()
            {
                self.document
                    .remove(&[Step::Key("hooks"), Step::Key(event.name())])?;
            }
        }
        if had_ours && self.document.value()["hooks"] == json!({}) && before["hooks"].is_null() {
            self.document.remove(&[Step::Key("hooks")])?;
        }
        Ok(())
    }

    /// Takes out our entries and the Node package's, for the plugin route.
    pub fn clear(&mut self) -> Result<()> {
        for event in Event::ALL {
            while let Some(found) = self.claimed(event).pop() {
                self.displace(&found)?;
                self.remove(&found)?;
            }
        }
        Ok(())
    }

    /// Puts the Node package's groups back where none of ours marks their place.
    pub fn append_displaced(&mut self, displaced: &Displaced) -> Result<()> {
        for event in Event::ALL {
            if let Some(NodeEntry { is_group, text }) = displaced
                .get(event.name())
                .filter(|_| self.claimed(event).is_empty())
            {
                let entry: Value = serde_json::from_str(text)?;
                self.append(
                    event,
                    &if *is_group {
                        entry
                    } else {
                        json!({"hooks": [entry]})
                    },
                )?;
            }
        }
        Ok(())
    }

    pub fn is_blank(&self) -> bool {
        *self.document.value() == json!({})
    }

    /// The event's handlers that are ours or the Node package's.
    fn claimed(&self, event: Event) -> Vec<Found> {
        let mut claimed = Vec::new();
        for (group, body) in self.document.value()["hooks"][event.name()]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
        {
            let handlers = body["hooks"].as_array().map_or(&[][..], Vec::as_slice);
            for (index, handler) in handlers.iter().enumerate() {
                let command = handler["command"].as_str().unwrap_or_default();
                let (program, alone) = (
                    entry::program(command, event).filter(|_| !entry::runs_more(command)),
                    handlers.len() == 1,
                );
                if program.is_some() || node_package::owns(body, command, alone) {
                    claimed.push(Found {
                        event,
                        group,
                        index,
                        handler: handler.clone(),
                        program,
                        matcher: body["matcher"].clone(),
                        alone,
                    });
                }
            }
        }
        claimed
    }

    /// One entry too many. Ours are kept before the Node package's, since they may be trusted.
    fn surplus(&self, event: Event) -> Option<Found> {
        let mut claimed = self.claimed(event);
        claimed.sort_by_key(|found| found.program.is_none());
        claimed.pop().filter(|_| !claimed.is_empty())
    }

    /// Keeps the text of an entry of the Node package that is about to go.
    fn displace(&mut self, found: &Found) -> Result<()> {
        if found.program.is_none() {
            let text = self.document.source(&found.path(found.alone))?.to_owned();
            self.displaced.insert(
                found.event.name().into(),
                NodeEntry {
                    is_group: found.alone,
                    text,
                },
            );
        }
        Ok(())
    }

    fn append(&mut self, event: Event, group: &impl Serialize) -> Result<()> {
        let list = [Step::Key("hooks"), Step::Key(event.name())];
        self.document.ensure(&list[..1], &json!({}))?;
        self.document.ensure(&list, &json!([]))?;
        self.document.append(&list, None, group)
    }

    fn remove(&mut self, found: &Found) -> Result<()> {
        let groups = &self.document.value()["hooks"][found.event.name()];
        let length = |list: &Value| list.as_array().map_or(0, Vec::len);
        if !found.alone {
            let later = found.index + 1..length(&groups[found.group]["hooks"]);
            self.moved
                .extend(later.map(|index| (found.event, found.group, index, index - 1)));
            self.document.remove(&found.path(false))
        } else if found.group + 1 == length(groups) {
            self.document.remove(&found.path(true))
        } else {
            self.document
                .replace_source(&found.path(true), r#"{"hooks": []}"#)
        }
    }
}
