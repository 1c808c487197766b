//! An export has a frame on each line. Forgets and pauses travel in it too, or an import into a
//! new data folder would bring their text back. Their lines have a frame's fields and no text.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use base::home::Home;
use base::time;
use capture::gate::Gate;
use capture::pauses::{Pauses, Stretch};
use serde::Deserialize;
use serde_json::json;

use super::foreign::Intake;
use crate::forget;
use crate::frame::{Frame, GLOBAL, Id, Kind, Source};
use crate::tombstones::{self, Tombstone};
use crate::writer::Writer;

/// Far above the largest line that `export` writes.
const LINE_LIMIT: u64 = 64 << 20;

/// The lines for the pauses, and for the forgets that touched a project or, with `None`, any.
pub fn markers(home: &Home, project: Option<&str>) -> Result<Vec<Frame>> {
    let marker = |name: &str, at: i64, value| {
        let id = Id::of([name, &at.to_string()]);
        let mut frame = Frame::new(
            id,
            project.unwrap_or(GLOBAL),
            "",
            Kind::Note,
            at,
            String::new(),
        );
        frame.details.unknown.insert(name.to_owned(), value);
        frame
    };
    let mut lines = Vec::new();
    for tombstone in tombstones::list(home)? {
        let touches = |project| {
            tombstone.projects.is_empty()
                || tombstone.projects.contains(&crate::rule::scope(project))
        };
        if project.is_none_or(touches) {
            lines.push(marker("forget", tombstone.at, json!(tombstone)));
        }
    }
    for (from, until) in Pauses::load(home)?.stretches() {
        lines.push(marker(
            "pause",
            *from,
            json!([from, until.unwrap_or_else(time::now)]),
        ));
    }
    Ok(lines)
}

#[derive(Default)]
pub struct Imported {
    /// Lines that were frames or markers, and the frames among them that were new.
    pub lines: usize,
    pub frames: usize,
    pub first_bad_line: Option<usize>,
    /// Whether a frame is stored already, but in another project than the one that it names.
    pub has_renamed_project: bool,
}

pub fn import(writer: &mut Writer, path: &Path) -> Result<Imported> {
    let mut imported = Imported::default();
    let mut intake = Intake::default();
    let mut tombstones = Vec::new();
    let mut pauses = Vec::new();
    let mut input = BufReader::new(fs_err::File::open(path)?);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if input
            .by_ref()
            .take(LINE_LIMIT)
            .read_until(b'\n', &mut line)?
            == 0
        {
            break;
        }
        let text = String::from_utf8_lossy(&line);
        let json = text.trim_start_matches('\u{feff}').trim();
        let Ok(frame) = serde_json::from_str::<Frame>(json) else {
            imported.first_bad_line = imported
                .first_bad_line
                .or((!json.is_empty()).then_some(number));
            continue;
        };
        imported.lines += 1;
        if frame.text.is_empty() {
            let field = |name| frame.details.unknown.get(name);
            tombstones.extend(field("forget").and_then(|value| Tombstone::deserialize(value).ok()));
            pauses.extend(field("pause").and_then(|value| Stretch::deserialize(value).ok()));
        } else {
            let (id, project) = (frame.id, frame.project.clone());
            if intake.add(writer, frame, Source::Import)? {
                imported.frames += 1;
            } else if let Some(key) = writer.store.key_of(id)? {
                imported.has_renamed_project |=
                    writer.store.project_of(key.session())?.id != project;
            }
        }
    }
    pauses.retain(|(_, until)| until.is_some());
    if !pauses.is_empty() {
        Pauses::load(&writer.home)?.include(&writer.home, &pauses)?;
        writer.gate = Arc::new(Gate::load(&writer.home)?);
    }
    if !tombstones.is_empty() {
        forget::bury(writer, &tombstones)?;
    }
    Ok(imported)
}
