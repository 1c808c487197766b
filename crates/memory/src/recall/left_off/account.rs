//! Tells one piece of work: its goal, its outcome, what is left, its files and its failing check.

use anyhow::Result;

use crate::frame::{Frame, Kind, Speaker};
use crate::language::{gist, prompt};
use crate::recall::asker::Asker;
use crate::recall::context::Section;
use crate::recall::outline;
use crate::rule::Sort;
use crate::shown::Told;
use crate::store::{ProjectRow, Session};
use crate::work::Attempt;

const LINE_BYTES: usize = 200;
const OVERVIEW_BYTES: usize = 100;
const FILES_BYTES: usize = 140;
/// The date, label and quotes around a line.
const LINE_OVERHEAD: usize = 36;

pub struct Piece<'a> {
    /// The sessions that worked on it, newest first. There is at least one.
    pub sessions: &'a [Session],
    /// The sessions since then, which may have seen a failing check pass.
    pub later: &'a [Session],
}

struct Line {
    label: &'static str,
    frame: Frame,
    text: String,
}

/// Gathers the lines of a piece from the store.
struct Lines<'a> {
    asker: &'a Asker<'a>,
    project: &'a ProjectRow,
    lines: Vec<Line>,
}

impl<'a> Piece<'a> {
    pub fn latest(&self) -> &'a Session {
        &self.sessions[0]
    }

    fn first(&self) -> &'a Session {
        &self.sessions[self.sessions.len() - 1]
    }

    pub fn is_unfinished(&self) -> bool {
        self.latest().is_unfinished() || self.red_check().is_some()
    }

    pub fn has_something_left(&self) -> bool {
        self.left_to_do().is_some()
    }

    pub fn has_substance(&self) -> bool {
        let has_made_something =
            |session: &Session| !session.work.edits.is_empty() || session.work.plan.is_some();
        self.is_unfinished()
            || self.has_something_left()
            || self.sessions.iter().any(has_made_something)
    }

    fn red_check(&self) -> Option<(&'a Session, &'a Attempt)> {
        self.sessions
            .iter()
            .enumerate()
            .find_map(|(index, session)| {
                let since = self.later.iter().chain(&self.sessions[..index]);
                Some((session, session.red_check(since)?))
            })
    }

    /// It stands until a later session has worked on the same files.
    fn left_to_do(&self) -> Option<(&'a Session, u32)> {
        let index = self
            .sessions
            .iter()
            .position(|session| session.work.left_to_do.is_some())?;
        let session = &self.sessions[index];
        let was_edited_here =
            |(file, _): &&(u32, u32)| session.work.edits.iter().any(|(own, _)| own == file);
        let took_it_up =
            |later: &Session| later.work.edits.iter().filter(was_edited_here).count() >= 2;
        let is_outdated = self.later.iter().any(took_it_up)
            || self.sessions[..index]
                .iter()
                .any(|later| later.work.edits.len() >= 3);
        (!is_outdated).then_some((session, session.work.left_to_do?))
    }

    pub fn tell_in_full(
        &self,
        asker: &Asker,
        project: &ProjectRow,
        section: &mut Section,
    ) -> Result<()> {
        let mut lines = Lines {
            asker,
            project,
            lines: Vec::new(),
        };
        let (first, latest) = (self.first(), self.latest());
        let is_own = asker.is_own(&latest.id);
        lines.add("goal", first, first.work.objective, request)?;
        for (index, asked) in first.work.requests.iter().enumerate() {
            let label = match index {
                0 if first.work.objective.is_none() => "goal",
                _ if index + 1 == first.work.requests.len() => "latest request",
                _ => "later request",
            };
            lines.add(label, first, Some(asked.place), request)?;
        }
        if is_own {
            lines.add_constraints(latest)?;
        }
        for session in self.sessions.iter().rev() {
            for answer in &session.work.answers {
                lines.add("user's answer", session, Some(*answer), |frame| {
                    frame.text.clone()
                })?;
            }
        }
        if let Some(planned) = self
            .sessions
            .iter()
            .find(|session| session.work.plan.is_some())
        {
            lines.add("plan", planned, planned.work.plan, |plan| {
                gist::of_plan(&plan.text, 2 * LINE_BYTES)
            })?;
        }
        if latest.work.interruption.is_some() {
            lines.add("unfinished", latest, latest.work.interruption, |stop| {
                stop.text.clone()
            })?;
        } else if latest.is_unfinished() && !is_own {
            let asked = latest
                .work
                .requests
                .last()
                .map_or(0, |request| request.place);
            lines.add("unfinished", latest, Some(asked), |_| {
                "The turn has no reply.".to_owned()
            })?;
        } else {
            lines.add("outcome", latest, latest.work.outcome, outcome)?;
        }
        let (edit, files) = outline::changed_files(asker.store, project, self.sessions)?;
        if let Some(frame) = edit.filter(|edit| !asker.was_shown(edit.id)) {
            lines.lines.push(Line {
                label: "files changed",
                frame,
                text: file_list(&files),
            });
        }
        self.add_what_is_open(&mut lines)?;
        if let Some(Line { frame, .. }) = lines.lines.last()
            && let Some(machine) = frame.details.machine.clone()
        {
            lines.lines.push(Line {
                label: "on another machine",
                frame: frame.clone(),
                text: machine,
            });
        }
        lines.write(section);
        Ok(())
    }

    /// False if nothing is.
    pub fn tell_what_is_open(
        &self,
        asker: &Asker,
        project: &ProjectRow,
        section: &mut Section,
    ) -> Result<bool> {
        let mut lines = Lines {
            asker,
            project,
            lines: Vec::new(),
        };
        self.add_what_is_open(&mut lines)?;
        let has_any = !lines.lines.is_empty();
        lines.write(section);
        Ok(has_any)
    }

    fn add_what_is_open(&self, lines: &mut Lines) -> Result<()> {
        if let Some((session, place)) = self.left_to_do() {
            lines.add("left to do", session, Some(place), |reply| {
                gist::left_to_do(&reply.text).unwrap_or_default()
            })?;
        }
        if let Some((session, failure)) = self.red_check() {
            lines.add(
                "still fails",
                session,
                Some(failure.place),
                |failure| match &failure.details.folder {
                    Some(folder) => format!("in {folder}: {}", failure.summary()),
                    None => failure.summary(),
                },
            )?;
        }
        Ok(())
    }

    pub fn tell_in_a_line(
        &self,
        asker: &Asker,
        project: &ProjectRow,
        section: &mut Section,
    ) -> Result<()> {
        let goal = asker
            .store
            .frame_at(project, self.first(), self.first().work.goal())?;
        let Some(mut goal) = goal.filter(|goal| !asker.was_shown(goal.id)) else {
            return Ok(());
        };
        let latest = self.latest();
        let here = &asker.request.project;
        let place = match &latest.work.branch {
            Some(branch) => format!(" on {branch}"),
            None if latest.work.worktree.as_deref() == here.root.to_str() => String::new(),
            None => " in another worktree".to_owned(),
        };
        let state = match () {
            () if latest.work.interruption.is_some() => "interrupted",
            () if self.is_unfinished() => "unfinished",
            () if latest.work.committed_at.is_some() => "committed",
            () if latest.work.plan.is_some() && latest.work.edits.is_empty() => "planned",
            () => "answered",
        };
        cut_rules(asker, &mut goal)?;
        let text = request(&goal);
        if !text.is_empty() && !section.holds(&text) {
            section.add(
                Told::new(goal.id, &format!("goal{place}, {state}")),
                latest.work.active,
                &text,
                OVERVIEW_BYTES,
            );
        }
        Ok(())
    }
}

impl Lines<'_> {
    /// Adds a line for the frame in a place, unless the session has been told of it.
    fn add(
        &mut self,
        label: &'static str,
        session: &Session,
        place: Option<u32>,
        text: impl Fn(&Frame) -> String,
    ) -> Result<()> {
        let frame = self.asker.store.frame_at(self.project, session, place)?;
        let Some(mut frame) = frame.filter(|frame| !self.asker.was_shown(frame.id)) else {
            return Ok(());
        };
        cut_rules(self.asker, &mut frame)?;
        let text = text(&frame);
        let is_repeat = self.lines.iter().any(|line| {
            base::text::head(&line.text, LINE_BYTES).contains(base::text::head(&text, LINE_BYTES))
        });
        if !text.is_empty() && !is_repeat {
            self.lines.push(Line { label, frame, text });
        }
        Ok(())
    }

    fn add_constraints(&mut self, session: &Session) -> Result<()> {
        for place in &session.work.constraints {
            let limits = |asked: &Frame| {
                prompt::constraints(&prompt::goal(&asked.text))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            self.add("constraint", session, Some(*place), limits)?;
        }
        Ok(())
    }

    /// What the short lines leave of their share of the room goes to the long ones.
    fn write(self, section: &mut Section) {
        let mut sizes: Vec<_> = self
            .lines
            .iter()
            .map(|line| line.text.len().min(limit(line)))
            .collect();
        sizes.sort_unstable();
        let mut room = section
            .room()
            .saturating_sub(LINE_OVERHEAD * (2 + sizes.len()));
        let mut share = usize::MAX;
        for (index, size) in sizes.iter().enumerate() {
            let fair = room / (sizes.len() - index);
            if *size > fair {
                share = fair;
                break;
            }
            room -= size;
        }
        for line in &self.lines {
            let bytes = share.max(60).min(limit(line));
            section.add(
                Told::new(line.frame.id, line.label),
                line.frame.at,
                &line.text,
                bytes,
            );
        }
    }
}

/// The brief tells a rule by itself, and only while it stands.
fn cut_rules(asker: &Asker, frame: &mut Frame) -> Result<()> {
    if frame.kind == Kind::Prompt {
        for rule in asker.store.stated_in(frame, Sort::Rule)? {
            frame.text = frame.text.replace(&rule.text, "");
        }
    }
    Ok(())
}

fn limit(line: &Line) -> usize {
    match line.frame.kind {
        Kind::Plan | Kind::Review | Kind::Failure => 2 * LINE_BYTES,
        Kind::Prompt if line.label != "goal" => LINE_BYTES * 2 / 3,
        _ => LINE_BYTES,
    }
}

fn request(asked: &Frame) -> String {
    match asked.speaker() {
        Speaker::Model => gist::of_plan(&asked.text, LINE_BYTES),
        _ => gist::plain(base::text::head(&prompt::goal(&asked.text), 4 * LINE_BYTES)),
    }
}

fn outcome(reply: &Frame) -> String {
    match reply.kind {
        Kind::Review => format!("Review: {}", reply.text),
        _ => gist::summarise(&reply.text, LINE_BYTES),
    }
}

/// As many whole names as fit in a line.
fn file_list(files: &[String]) -> String {
    let mut bytes = 0;
    let fits = |file: &&String| {
        bytes += file.len() + 2;
        bytes <= FILES_BYTES
    };
    let shown = files.iter().take_while(fits).count().max(1);
    match files.len() - shown {
        0 => files.join(", "),
        more => format!("{} and {more} more", files[..shown].join(", ")),
    }
}
