//! Ranked frames with the words that matched.

use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use base::home::Home;
use foldhash::{HashMap, HashSet};

use super::likeness::{self, Likeness};
use super::query::{self, Match, Query};
use super::rank::{Effort, Ranking, rank};
use super::spelling;
use crate::frame::{Frame, Kind};
use crate::language::prompt;
use crate::semantic::{Meaning, windows};
use crate::store::key::FrameKey;
use crate::store::{ProjectRow, Store};

/// Words that stand together in the query count for more when they do in a frame too.
const PHRASE_WEIGHT: f32 = 0.5;
const PHRASE_DISTANCE: usize = 4;
/// Frames read beyond the limit, since their text can still move them up.
const SPARE: usize = 20;
const RUNS_SHOWN: usize = 2;
/// The model may have to come from a slow disk.
const MODEL_WAIT: Duration = Duration::from_secs(2);
/// A filter may turn down most of the frames that are near in meaning.
const NEAREST_FOR_A_FILTER: usize = 2_000;

pub struct Hit {
    pub key: FrameKey,
    pub frame: Frame,
    pub score: f32,
    pub matches: Vec<Match>,
    /// The terms of the query in the frames next to it.
    pub nearby: Vec<usize>,
    pub words: f32,
    /// The rarity of the pairs of terms that stand together.
    pub phrases: f32,
    pub likeness: Option<Likeness>,
}

impl Hit {
    pub fn passage(&self, query: &Query, bytes: usize) -> String {
        if let Some(window) = self.telling_window() {
            return base::text::clip(&window, bytes);
        }
        match self.frame.kind {
            Kind::Failure | Kind::Edit => base::text::clip(&self.frame.summary(), bytes),
            _ => query::passage(
                &self.frame.text,
                &self.matches,
                |term| query.terms[term].weight,
                bytes,
            ),
        }
    }

    /// Whether its meaning alone is enough to tell it.
    pub fn is_close(&self) -> bool {
        self.likeness.is_some_and(Likeness::is_close)
    }

    /// The part of a long frame that is nearest in meaning, if that says more than its words do.
    pub fn telling_window(&self) -> Option<String> {
        let likeness = self
            .likeness
            .filter(|_| self.matches.is_empty() || self.is_close())?;
        let windows = windows::of(&self.frame);
        let is_long = windows.len() > 1;
        windows.into_iter().nth(likeness.window).filter(|_| is_long)
    }

    /// One word for each term that matched.
    pub fn matched_words(&self) -> Vec<String> {
        let mut seen = HashSet::default();
        let first = self.matches.iter().filter(|found| seen.insert(found.term));
        first
            .map(|found| {
                self.frame.text[found.range.clone()]
                    .trim_matches('_')
                    .to_owned()
            })
            .collect()
    }
}

#[derive(Default)]
pub struct Filter {
    pub period: Option<Range<i64>>,
    pub kinds: Vec<Kind>,
    pub branch: Option<String>,
    /// Part of a path that the frame names or that its session changed.
    pub file: Option<String>,
}

impl Filter {
    fn is_empty(&self) -> bool {
        self.period.is_none()
            && self.kinds.is_empty()
            && self.branch.is_none()
            && self.file.is_none()
    }

    fn accepts(&self, store: &Store, key: FrameKey, frame: &Frame) -> Result<bool> {
        let plain = self
            .period
            .as_ref()
            .is_none_or(|period| period.contains(&frame.at))
            && (self.kinds.is_empty() || self.kinds.contains(&frame.kind))
            && (self.branch.is_none() || self.branch == frame.details.branch);
        match &self.file {
            Some(file) if plain && !frame.text.contains(file) => Ok(store
                .changed_files(key.session())?
                .iter()
                .any(|changed| changed.contains(file))),
            _ => Ok(plain),
        }
    }
}

/// Counts the hits that are runs of one command, so that a dozen of them do not crowd out what was said.
#[derive(Default)]
struct Runs(HashMap<(Kind, String), usize>);

impl Runs {
    fn are_enough_like(&mut self, frame: &Frame) -> bool {
        if frame.kind.is_speech() {
            return false;
        }
        let shape = frame.text.replace(|c: char| c.is_ascii_digit(), "");
        let count = self.0.entry((frame.kind, shape)).or_default();
        *count += 1;
        *count > RUNS_SHOWN
    }
}

/// The query for what someone has typed to search, and the words that were added to it for slips.
pub fn query(
    home: &Home,
    store: &Store,
    projects: &[ProjectRow],
    typed: &str,
) -> Result<(Query, Vec<String>)> {
    let meaning = Meaning::of(home, typed, MODEL_WAIT).map(Rc::new);
    let mended = spelling::mended_words(store, projects, typed)?;
    let words = format!("{typed} {}", mended.join(" "));
    Ok((Query::new(words.trim_end()).with_meaning(meaning), mended))
}

/// The best frames of the projects, best first.
pub fn search(
    store: &Store,
    projects: &[ProjectRow],
    query: &Query,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    if query.terms.is_empty() {
        for project in projects {
            hits.extend(latest(store, project, query, filter, limit)?);
        }
    } else {
        for (project, ranking) in projects
            .iter()
            .zip(rankings(store, projects, query, filter, limit)?)
        {
            let mut runs = Runs::default();
            let is_wanted = |key, frame: &mut Frame| {
                Ok(filter.accepts(store, key, frame)? && !runs.are_enough_like(frame))
            };
            hits.extend(read(
                store,
                project,
                query,
                &ranking,
                limit.saturating_add(SPARE),
                is_wanted,
            )?);
        }
    }
    sort(&mut hits);
    hits.truncate(limit);
    Ok(hits)
}

/// One for each project, all on one scale.
fn rankings(
    store: &Store,
    projects: &[ProjectRow],
    query: &Query,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Ranking>> {
    let (sessions, windows) = if filter.is_empty() {
        (limit.saturating_add(100), likeness::NEAREST)
    } else {
        (usize::MAX, NEAREST_FOR_A_FILTER)
    };
    let effort = Effort {
        sessions,
        postings: u32::MAX,
        commonest: u32::MAX,
    };
    let rankings = projects
        .iter()
        .map(|project| rank(store, project, query, effort, None));
    let mut rankings = rankings.collect::<Result<Vec<_>>>()?;
    let scale = rankings
        .iter()
        .map(|ranking| ranking.scale)
        .fold(0.0, f32::max);
    rankings
        .iter_mut()
        .for_each(|ranking| ranking.rescale(scale));
    if let Some(vector) = query.vector() {
        likeness::blend(store, projects, vector, windows, None, &mut rankings)?;
    }
    Ok(rankings)
}

/// The best first, and of equals the latest.
fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then(b.frame.at.cmp(&a.frame.at))
    });
}

/// Reads the first `count` candidates that are `wanted`, and orders them with their text in view.
pub(crate) fn read(
    store: &Store,
    project: &ProjectRow,
    query: &Query,
    ranking: &Ranking,
    count: usize,
    mut wanted: impl FnMut(FrameKey, &mut Frame) -> Result<bool>,
) -> Result<Vec<Hit>> {
    let pair = |a: usize, b: usize| (a.min(b), a.max(b));
    let pairs: HashSet<_> = query
        .sentences
        .iter()
        .flat_map(|terms| terms.windows(2))
        .filter(|two| two[0] != two[1])
        .map(|two| pair(two[0], two[1]))
        .collect();
    let average = (project.words as f32 / project.frames.max(1) as f32).max(1.0);
    let mut hits = Vec::new();
    for candidate in &ranking.candidates {
        if hits.len() == count {
            break;
        }
        let Some(mut frame) = store.frame(project, candidate.key)? else {
            continue;
        };
        if !wanted(candidate.key, &mut frame)? {
            continue;
        }
        let matches = query.matches(&frame.text);
        let close = matches.iter().enumerate().flat_map(|(index, first)| {
            let following = matches[index + 1..]
                .iter()
                .take_while(|next| next.position - first.position <= PHRASE_DISTANCE);
            following.map(|next| pair(first.term, next.term))
        });
        let together: std::collections::BTreeSet<_> =
            close.filter(|close| pairs.contains(close)).collect();
        let phrases: f32 = together
            .iter()
            .map(|&(a, b)| ranking.rarity[a].min(ranking.rarity[b]))
            .sum();
        let score = candidate.score
            + PHRASE_WEIGHT * phrases / (1.3 + 1.2 * candidate.words / average) / ranking.scale;
        let nearby = ranking
            .read
            .iter()
            .enumerate()
            .filter(|(bit, _)| candidate.nearby >> bit & 1 == 1)
            .map(|(_, term)| *term)
            .collect();
        // Two words can share a hash, or the match was cut out; then the text has none.
        if !matches.is_empty() || candidate.likeness.is_some_and(Likeness::is_found) {
            hits.push(Hit {
                key: candidate.key,
                frame,
                score,
                matches,
                nearby,
                words: candidate.words,
                phrases,
                likeness: candidate.likeness,
            });
        }
    }
    sort(&mut hits);
    Ok(hits)
}

/// A query with no words, such as "yesterday", finds the newest frames of its period or filter.
fn latest(
    store: &Store,
    project: &ProjectRow,
    query: &Query,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    if query.period.is_none() && filter.is_empty() {
        return Ok(hits);
    }
    let period = query
        .period
        .clone()
        .or(filter.period.clone())
        .unwrap_or(i64::MIN..i64::MAX);
    for session in store
        .sessions(project, usize::MAX)?
        .iter()
        .filter(|session| session.started < period.end && session.ended >= period.start)
    {
        for (key, frame) in store.timeline(project, session.key)? {
            // Unless a kind is asked for, a period is told by what was said in it.
            let says_something = frame.kind.is_speech() && !prompt::is_chatter(&frame.text);
            let is_wanted = says_something || !filter.kinds.is_empty() || filter.file.is_some();
            if is_wanted && period.contains(&frame.at) && filter.accepts(store, key, &frame)? {
                hits.push(Hit {
                    key,
                    frame,
                    score: 0.0,
                    matches: Vec::new(),
                    nearby: Vec::new(),
                    words: 0.0,
                    phrases: 0.0,
                    likeness: None,
                });
            }
        }
        if hits.len() >= limit {
            break;
        }
    }
    Ok(hits)
}
