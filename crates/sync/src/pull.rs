//! Takes in what other machines wrote. Everything is checked before anything is stored.

use anyhow::{Result, ensure};
use base::text;
use memory::frame::Source;
use memory::ingest::foreign::Intake;
use memory::tombstones::{Reach, Tombstone};
use memory::writer::Writer;
use memory::{forget, ingest};

use crate::git::Tips;
use crate::segment::{BRANCHES, Sealed, Segment, file_name};
use crate::state::{Read, State};
use crate::{Link, Moved};

const NAME_BYTES: usize = 80;

/// The new segments of one branch, still sealed to keep them small.
pub struct News {
    pub sealed: Vec<Sealed>,
    tombstones: Vec<Tombstone>,
    segments: u32,
    /// Segments that we had read were replaced.
    rewritten: bool,
}

impl Link<'_> {
    /// True if a branch was rewritten.
    pub(crate) fn pull(&self, state: &mut State, tips: &Tips, moved: &mut Moved) -> Result<bool> {
        let mut all = Vec::new();
        for (branch, tip) in tips {
            let known = state.read.get(branch);
            if known.is_none_or(|known| known.commit != *tip) {
                all.push((branch, tip, self.read(branch, tip, known)?));
            }
        }
        if all.is_empty() {
            return Ok(false);
        }
        state.store = ingest::with_writer(self.home, |writer| {
            let arrived: Vec<_> = all
                .iter()
                .flat_map(|(.., news)| &news.tombstones)
                .cloned()
                .collect();
            moved.forgets_received = forget::bury(writer, &arrived)?;
            for (branch, _, news) in &all {
                for sealed in &news.sealed {
                    moved.frames_received += self.store(writer, self.unseal(branch, sealed)?)?;
                }
            }
            writer.commit()?;
            writer.store.last_arrival()
        })?;
        for (branch, tip, news) in &all {
            state.read.insert(
                branch.to_string(),
                Read {
                    commit: tip.to_string(),
                    segments: news.segments,
                },
            );
        }
        state.save(self)?;
        Ok(all.iter().any(|(.., news)| news.rewritten))
    }

    /// Reads and checks what a branch has gained since it was `known`.
    pub(crate) fn read(&self, branch: &str, tip: &str, known: Option<&Read>) -> Result<News> {
        let mut sealed = self
            .git
            .files(tip, known.map(|known| known.commit.as_str()))?;
        sealed.sort_by(|a, b| a.name.cmp(&b.name));
        let had = known.map_or(0, |known| known.segments);
        let mut news = News {
            sealed: Vec::new(),
            tombstones: Vec::new(),
            segments: had,
            rewritten: false,
        };
        for file in &sealed {
            let segment = self.unseal(branch, file)?;
            ensure!(
                segment.number <= news.segments,
                "{} is missing from branch {BRANCHES}{branch}",
                file_name(news.segments)
            );
            let advice = if segment.team {
                "it is a team's remote; join it with --project"
            } else {
                "it is one person's remote; join it without --project"
            };
            ensure!(segment.team == self.remote.project.is_some(), advice);
            news.rewritten |= segment.number < had;
            news.segments = news.segments.max(segment.number + 1);
            // On a shared remote, a forget reaches only the frames of whoever forgot.
            let reach = if segment.team {
                Reach::Author(self.teammate(&segment))
            } else {
                Reach::Everyone
            };
            for mut tombstone in segment.tombstones {
                tombstone
                    .projects
                    .retain(|project| self.is_shared(*project));
                news.tombstones
                    .extend((!tombstone.projects.is_empty()).then(|| Tombstone {
                        reach: reach.clone(),
                        arrived: true,
                        ..tombstone
                    }));
            }
        }
        Ok(News { sealed, ..news })
    }

    /// The segment's author, unless that is this user.
    pub(crate) fn teammate(&self, segment: &Segment) -> Option<String> {
        let is_ours = segment.author.is_some() && segment.author == self.settings.sync.author;
        (segment.team && !is_ours).then(|| name(segment.author.as_deref().unwrap_or("unknown")))
    }

    fn store(&self, writer: &mut Writer, segment: Segment) -> Result<usize> {
        let author = self.teammate(&segment);
        let mut intake = Intake::default();
        let mut added = 0;
        for mut frame in segment
            .frames
            .into_iter()
            .filter(|frame| self.covers(&frame.project))
        {
            frame.details.author.clone_from(&author);
            frame.details.machine = Some(name(
                frame.details.machine.as_deref().unwrap_or(&segment.machine),
            ));
            added += usize::from(intake.add(writer, frame, Source::Sync)?);
        }
        Ok(added)
    }
}

fn name(given: &str) -> String {
    text::clip(&text::one_line(given), NAME_BYTES)
}
