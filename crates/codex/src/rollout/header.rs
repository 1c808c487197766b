//! The first line of a rollout, which says whose thread it is.

use std::path::PathBuf;

use base::home::PROGRAM;

use crate::json::Object;

#[derive(Clone, Debug)]
pub struct Header {
    pub id: String,
    /// What hooks call `session_id`: for a subagent, its parent's id.
    pub session: String,
    pub started: i64,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    pub remote: Option<String>,
    pub role: Role,
    pub forked_from: Option<String>,
    /// For a fork or a revert: the id in the name of the file that has the earlier turns, and
    /// how many bytes of it count.
    pub base: Option<(String, u64)>,
    /// The newer of Codex's two formats.
    pub is_paginated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Interactive,
    /// A question on the side of another thread.
    SideChat,
    /// `codex exec`, an automation, or one of our chats.
    Scripted,
    /// It works for its parent, which wrote its prompts.
    Subagent,
    /// A review, a guardian or other work of Codex's own.
    Internal,
}

impl Header {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = Object::parse(line)
            .ok()
            .filter(|line| line.tag("type") == "session_meta")?;
        let meta = line.object("payload");
        let id = meta.text("id")?;
        let spawn = meta
            .object("source")
            .object("subagent")
            .object("thread_spawn");
        let named_session = meta.text("session_id").filter(|session| *session != id);
        let parent = named_session
            .or(spawn.text("parent_thread_id"))
            .or(meta.text("parent_thread_id"));
        let git = meta.object("git");
        let base = meta.object("history_base");
        Some(Self {
            role: role(&meta, parent.is_some()),
            session: parent.unwrap_or_else(|| id.clone()),
            id,
            started: line.time()?,
            cwd: meta.text("cwd")?.into(),
            branch: git.text("branch"),
            remote: git.text("repository_url"),
            forked_from: meta.text("forked_from_id"),
            base: base.text("thread_id").zip(base.get("end_byte_offset")),
            is_paginated: meta.tag("history_mode") == "paginated",
        })
    }
}

fn role(meta: &Object, has_parent: bool) -> Role {
    let source = meta.object("source");
    let is_scripted = matches!(meta.tag("source"), "exec" | "mcp")
        || meta.tag("thread_source") == "automation"
        || [PROGRAM, "codex_exec"].contains(&meta.tag("originator"));
    if has_parent && source.object("subagent").raw("thread_spawn").is_some() {
        Role::Subagent
    } else if source.raw("subagent").or(source.raw("internal")).is_some() {
        Role::Internal
    } else if is_scripted {
        Role::Scripted
    } else if meta.get("attached_thread") == Some(true) {
        Role::SideChat
    } else {
        Role::Interactive
    }
}
