//! What hive-mind adds to the brief.

use anyhow::Result;
use capture::gate::Gate;
use capture::project::Project;
use capture::request::SECOND_MEMORY_WAIT;
use memory::frame::{Frame, Kind};
use serde::Deserialize;
use serde_json::json;

use crate::Cli;
use crate::import::{SESSION, parse_time};
use crate::tag::Tag;

#[derive(Deserialize)]
struct Recalled {
    content: String,
    #[serde(default)]
    created_at: String,
}

/// This project's frames and the memories that were saved on purpose, best first.
pub fn frames(cli: &Cli, gate: &Gate, project: &Project) -> Result<Vec<Frame>> {
    let arguments = json!({"query": project.id, "limit": 100, "scope": "personal"});
    // With no hits the answer is prose.
    let recalled: Vec<Recalled> =
        serde_json::from_str(&cli.call("recall_memory", arguments, SECOND_MEMORY_WAIT)?)
            .unwrap_or_default();
    let frame = |recalled: &Recalled| {
        let (tag, body) = Tag::split(&recalled.content);
        let is_ours = |tag: &Tag| {
            tag.project
                .as_ref()
                .map_or(cli.settings.recall_untagged, |id| *id == project.id)
        };
        tag.as_ref().is_none_or(is_ours).then(|| {
            let session = tag
                .and_then(|tag| tag.session)
                .unwrap_or_else(|| SESSION.to_owned());
            let at = parse_time(&recalled.created_at).unwrap_or_else(base::time::now);
            let text = gate.clean(body);
            Frame::new(
                Frame::copy_id(&session, &text),
                &project.id,
                &session,
                Kind::Note,
                at,
                text,
            )
        })
    };
    Ok(recalled
        .iter()
        .filter_map(frame)
        .filter(|frame| !frame.text.is_empty())
        .collect())
}
