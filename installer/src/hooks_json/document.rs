//! JSON text that is edited by splicing. New values take the file's indentation and line ends,
//! and removing an appended value gives back the bytes from before.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

#[derive(Clone, Copy)]
pub enum Step {
    Key(&'static str),
    Index(usize),
}

pub struct Document {
    text: String,
    value: Value,
    /// One level of indentation and the line end; `None` for a file on one line.
    layout: Option<(String, &'static str)>,
}

/// Where a value is, and its members. An object's members include their keys.
struct Span {
    range: Range<usize>,
    members: Vec<Range<usize>>,
    /// Its own index among its parent's members.
    index: usize,
}

pub fn tree(text: &str) -> Result<Node<'_>> {
    jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?
        .value
        .context("it is empty")
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser that gives positions also takes comments, which Codex does not.
        let value: Value = serde_json::from_str(text).context("it is not valid JSON")?;
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let indent = text
            .trim()
            .lines()
            .map(indentation)
            .find(|indent| !indent.is_empty());
        let one_line = !text.trim().contains('\n') && value != serde_json::json!({});
        Ok(Self {
            text: text.to_owned(),
            value,
            layout: (!one_line).then(|| (indent.unwrap_or("  ").to_owned(), newline)),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn source(&self, path: &[Step]) -> Result<&str> {
        Ok(&self.text[self.span(path)?.range])
    }

    /// Adds the last key of `path` with an `empty` value if it is missing.
    pub fn ensure(&mut self, path: &[Step], empty: &Value) -> Result<()> {
        match path {
            [parent @ .., Step::Key(key)] if self.span(path).is_err() => {
                self.append(parent, Some(key), empty)
            }
            _ => Ok(()),
        }
    }

    pub fn append(
        &mut self,
        container: &[Step],
        key: Option<&str>,
        value: &impl Serialize,
    ) -> Result<()> {
        let Span { range, members, .. } = self.span(container)?;
        let outer = self.indentation_at(range.start);
        let (unit, newline) = self
            .layout
            .as_ref()
            .map_or(("", ""), |(unit, newline)| (unit, newline));
        let own_line = members
            .last()
            .map(|last| self.indentation_at(last.start))
            .filter(|indent| indent.len() > outer.len());
        let inner = own_line.map_or_else(|| format!("{outer}{unit}"), str::to_owned);
        let key = key
            .map(|key| format!("\"{key}\":{}", if newline.is_empty() { "" } else { " " }))
            .unwrap_or_default();
        let member = format!("{newline}{inner}{key}{}", self.render(value, &inner)?);
        match members.last() {
            Some(last) => self.splice(last.end..last.end, &format!(",{member}")),
            None => self.splice(
                range.start + 1..range.end - 1,
                &format!("{member}{newline}{outer}"),
            ),
        }
    }

    pub fn replace(&mut self, path: &[Step], value: &impl Serialize) -> Result<()> {
        let range = self.span(path)?.range;
        self.splice(
            range.clone(),
            &self.render(value, self.indentation_at(range.start))?,
        )
    }

    pub fn replace_source(&mut self, path: &[Step], source: &str) -> Result<()> {
        self.splice(self.span(path)?.range, source)
    }

    pub fn remove(&mut self, path: &[Step]) -> Result<()> {
        let (index, Span { range, members, .. }) =
            (self.span(path)?.index, self.span(&path[..path.len() - 1])?);
        match (index, members.get(1)) {
            (0, None) => self.splice(range.start + 1..range.end - 1, ""),
            (0, Some(next)) => self.splice(members[0].start..next.start, ""),
            _ => self.splice(members[index - 1].end..members[index].end, ""),
        }
    }

    fn span(&self, path: &[Step]) -> Result<Span> {
        let root = tree(&self.text)?;
        let (mut node, mut index) = (&root, 0);
        for step in path {
            (index, node) = match (step, node) {
                (Step::Key(key), Node::Object(object)) => {
                    let mut members = object.properties.iter().enumerate();
                    members
                        .rfind(|(_, member)| member.name.as_str() == *key)
                        .map(|(index, member)| (index, &member.value))
                }
                (Step::Index(index), Node::Array(array)) => {
                    array.elements.get(*index).map(|element| (*index, element))
                }
                _ => bail!("it has another shape than Codex reads"),
            }
            .context("an entry is missing")?;
        }
        let members = match node {
            Node::Object(object) => object
                .properties
                .iter()
                .map(|member| member.start()..member.end())
                .collect(),
            Node::Array(array) => array
                .elements
                .iter()
                .map(|element| element.start()..element.end())
                .collect(),
            _ => Vec::new(),
        };
        Ok(Span {
            range: node.start()..node.end(),
            members,
            index,
        })
    }

    fn indentation_at(&self, offset: usize) -> &str {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
        if self.layout.is_some() {
            indentation(line)
        } else {
            ""
        }
    }

    fn render(&self, value: &impl Serialize, indent: &str) -> Result<String> {
        let Some((unit, newline)) = &self.layout else {
            return Ok(serde_json::to_string(value)?);
        };
        let mut pretty = Vec::new();
        value.serialize(&mut Serializer::with_formatter(
            &mut pretty,
            PrettyFormatter::with_indent(unit.as_bytes()),
        ))?;
        Ok(String::from_utf8(pretty)?.replace('\n', &format!("{newline}{indent}")))
    }

    fn splice(&mut self, range: Range<usize>, with: &str) -> Result<()> {
        self.text.replace_range(range, with);
        self.value = serde_json::from_str(&self.text)?;
        Ok(())
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
