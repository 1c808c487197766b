//! The prefix of a captured frame: `[hm session:<id> src:codex event:<event> project:<id>] `.

use memory::frame::{Frame, Kind};

#[derive(Default)]
pub struct Tag {
    pub session: Option<String>,
    pub project: Option<String>,
    event: String,
}

impl Tag {
    /// A frame's tag and body. A memory that was saved on purpose has no tag.
    pub fn split(content: &str) -> (Option<Self>, &str) {
        let Some((fields, body)) = content
            .strip_prefix("[hm ")
            .and_then(|rest| rest.split_once(']'))
        else {
            return (content.starts_with("[hm").then(Self::default), content);
        };
        let field = |name: &str| {
            fields
                .split(' ')
                .find_map(|field| field.strip_prefix(name))
                .map(unescape)
        };
        (
            Some(Self {
                session: field("session:"),
                project: field("project:"),
                event: field("event:").unwrap_or_default(),
            }),
            body.trim_start(),
        )
    }

    pub fn kind(&self) -> Kind {
        match self.event.as_str() {
            "user-prompt-submit" => Kind::Prompt,
            "stop" => Kind::Reply,
            _ => Kind::Note,
        }
    }
}

pub fn tagged(frame: &Frame, body: &str) -> String {
    let event = if frame.kind == Kind::Prompt {
        "user-prompt-submit"
    } else {
        "stop"
    };
    format!(
        "[hm session:{} src:codex event:{event} project:{}] {body}",
        escape(&frame.session),
        escape(&frame.project)
    )
}

/// A project that is a folder may have spaces and brackets in its name.
fn escape(value: &str) -> String {
    value
        .replace('%', "%25")
        .replace(' ', "%20")
        .replace(']', "%5D")
}

fn unescape(value: &str) -> String {
    value
        .replace("%5D", "]")
        .replace("%20", " ")
        .replace("%25", "%")
}
