//! The shapes for which Codex drops the whole file, our entries included.

use anyhow::{Result, anyhow};
use jsonc_parser::ast::{ObjectProp, Value as Node};
use jsonc_parser::common::Ranged;

/// Codex ignores any other event, whatever it holds.
const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PreCompact",
    "PostCompact",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "Interrupt",
    "SessionEnd",
    "PreModelRequest",
    "PostModelRequest",
];

/// An offset, and what is wrong there.
type Fault = (usize, String);

pub fn check(text: &str) -> Result<()> {
    file(&super::document::tree(text)?).map_err(|(offset, fault)| {
        let line = text[..offset].rsplit('\n').next().unwrap_or_default();
        anyhow!(
            "{fault} at line {} column {}",
            text[..offset].matches('\n').count() + 1,
            line.chars().count() + 1
        )
    })
}

fn file(root: &Node) -> Result<(), Fault> {
    for member in members(root, "the file")? {
        match member.name.as_str() {
            "description" => expect(member, is_text_or_null(&member.value), "a string")?,
            "hooks" => {
                let events = members(&member.value, "\"hooks\"")?
                    .iter()
                    .filter(|event| EVENTS.contains(&event.name.as_str()));
                for event in events {
                    elements(event)?.iter().try_for_each(group)?;
                }
            }
            key => {
                return Err((
                    member.start(),
                    format!("Codex allows only \"description\" and \"hooks\", not {key:?}"),
                ));
            }
        }
    }
    Ok(())
}

fn group(node: &Node) -> Result<(), Fault> {
    members(node, "a group")?
        .iter()
        .try_for_each(|member| match member.name.as_str() {
            "matcher" => expect(member, is_text_or_null(&member.value), "a string"),
            "hooks" => elements(member)?.iter().try_for_each(handler),
            _ => Ok(()),
        })
}

fn handler(node: &Node) -> Result<(), Fault> {
    let members = members(node, "a hook")?;
    let text = |key| {
        members
            .iter()
            .find(|member| member.name.as_str() == key)
            .and_then(|member| member.value.as_string_lit())
    };
    let kind = text("type").map_or("", |kind| &kind.value);
    if !["command", "prompt", "agent", "mcp_tool"].contains(&kind) {
        return Err((
            node.start(),
            "a hook needs a \"type\" of command, mcp_tool, prompt or agent".into(),
        ));
    }
    if kind == "command" && text("command").is_none() {
        return Err((
            node.start(),
            "a command hook needs a \"command\" string".into(),
        ));
    }
    members
        .iter()
        .filter(|member| kind == "command" && member.value.as_null_keyword().is_none())
        .try_for_each(|member| {
            let value = &member.value;
            match member.name.as_str() {
                "timeout" | "additionalContextLimit" => expect(
                    member,
                    value
                        .as_number_lit()
                        .is_some_and(|number| number.value.parse::<u64>().is_ok()),
                    "a whole number",
                ),
                "statusMessage" | "commandWindows" => {
                    expect(member, is_text_or_null(value), "a string")
                }
                "async" => expect(member, value.as_boolean_lit().is_some(), "true or false"),
                "onFailure" => expect(
                    member,
                    value
                        .as_string_lit()
                        .is_some_and(|text| ["continue", "block"].contains(&&*text.value)),
                    "continue or block",
                ),
                _ => Ok(()),
            }
        })
}

fn members<'a>(node: &'a Node<'a>, what: &str) -> Result<&'a [ObjectProp<'a>], Fault> {
    let members = &node
        .as_object()
        .ok_or_else(|| (node.start(), format!("{what} must be an object")))?
        .properties;
    let mut seen = std::collections::HashSet::new();
    let is_read = |name: &str| {
        let keys = [
            "description",
            "hooks",
            "matcher",
            "type",
            "command",
            "timeout",
        ];
        EVENTS.contains(&name) || keys.contains(&name)
    };
    match members
        .iter()
        .find(|member| is_read(member.name.as_str()) && !seen.insert(member.name.as_str()))
    {
        Some(second) => Err((
            second.start(),
            format!("{:?} appears twice", second.name.as_str()),
        )),
        None => Ok(members),
    }
}

fn elements<'a>(member: &'a ObjectProp<'a>) -> Result<&'a [Node<'a>], Fault> {
    expect(member, member.value.as_array().is_some(), "an array")?;
    Ok(member.value.as_array().map_or(&[], |array| &array.elements))
}

fn expect(member: &ObjectProp, holds: bool, what: &str) -> Result<(), Fault> {
    if holds {
        Ok(())
    } else {
        Err((
            member.value.start(),
            format!("{:?} must be {what}", member.name.as_str()),
        ))
    }
}

fn is_text_or_null(node: &Node) -> bool {
    matches!(node, Node::StringLit(_) | Node::NullKeyword(_))
}
