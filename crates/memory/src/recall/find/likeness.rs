//! Adds the evidence of meaning to a ranking by words.
//!
//! The sketches of the whole project are scanned for the nearest frames. Those and the best
//! frames by words are then compared by their full vectors, each frame by its best window.

use anyhow::Result;
use encoder::{Centre, Vector};
use foldhash::HashMap;

use super::rank::{Candidate, Ranking};
use crate::store::key::{FrameKey, SessionKey};
use crate::store::{ProjectRow, Store};

/// How many of the nearest windows are compared in full, unless a filter needs more.
pub const NEAREST: usize = 150;
/// How many of the best frames by words are compared too.
const BEST_BY_WORDS: usize = 40;
const WEIGHT: f32 = 2.7;
/// Words count for less when even the best frame scores under this share of the query's rarity.
const GOOD_MATCH: f32 = 0.15;
/// A frame gains this share of what the nearest frame of its session does.
const SESSION_SHARE: f32 = 0.5;
/// The frame of this rank is as near as chance makes it. Only nearer ones gain.
const CHANCE_RANK: usize = 40;
/// The frame of this rank shows how near the crowd is, by a name or a topic that many share.
const CROWD_RANK: usize = 20;
const NEUTRAL_VECTORS: usize = 20;
/// What a frame needs to be found with no shared word.
const FOUND_SIMILARITY: f32 = 0.25;
/// To be told unasked it needs more, and a lead on the crowd that grows as the crowd comes nearer.
const CLOSE_SIMILARITY: f32 = 0.3;
const CLOSE_LEAD: f32 = 0.2;
const CROWD_FACTOR: f32 = 1.25;

/// How near a frame's meaning is to the query's.
#[derive(Clone, Copy, Debug)]
pub struct Likeness {
    pub similarity: f32,
    /// The similarity of the crowd.
    crowd: f32,
    /// The similarity of what is left once all that the near frames share is taken away.
    distinction: f32,
    /// The number of its nearest window.
    pub window: usize,
}

impl Likeness {
    pub fn is_found(self) -> bool {
        self.similarity >= FOUND_SIMILARITY
    }

    pub fn is_close(self) -> bool {
        self.similarity >= CLOSE_SIMILARITY
            && self.similarity >= CROWD_FACTOR * self.crowd + CLOSE_LEAD
    }
}

/// Raises the candidates that are near the `question` in meaning, and adds those that share no
/// word. There is a ranking for each project, and all of them stay on one scale.
pub fn blend(
    store: &Store,
    projects: &[ProjectRow],
    question: &Vector,
    windows: usize,
    without: Option<SessionKey>,
    rankings: &mut [Ranking],
) -> Result<()> {
    let mut compared = Vec::new();
    for (project, ranking) in projects.iter().zip(&*rankings) {
        let mut keys = nearest(store, project, question, windows, without)?;
        keys.extend(
            ranking
                .candidates
                .iter()
                .take(BEST_BY_WORDS)
                .map(|candidate| candidate.key),
        );
        keys.sort_unstable();
        keys.dedup();
        compared.push(compare(store, question, &keys)?);
    }
    let all = compared.iter().flat_map(HashMap::values);
    let chance = value_at(CHANCE_RANK, all.map(|likeness| likeness.distinction));
    let scale_of = |ranking: &Ranking| {
        ranking
            .scale
            .max(GOOD_MATCH * ranking.rarity.iter().sum::<f32>())
    };
    let scale = rankings.iter().map(scale_of).fold(0.0, f32::max);
    for (ranking, compared) in rankings.iter_mut().zip(compared) {
        ranking.rescale(scale);
        add_gains(ranking, compared, chance);
    }
    Ok(())
}

fn add_gains(ranking: &mut Ranking, mut compared: HashMap<FrameKey, Likeness>, chance: f32) {
    let gain = |likeness: &Likeness| WEIGHT * (likeness.distinction - chance).max(0.0);
    let mut session_gains = HashMap::default();
    for (key, likeness) in &compared {
        let best = session_gains.entry(key.session()).or_insert(0.0f32);
        *best = best.max(gain(likeness));
    }

    for candidate in &mut ranking.candidates {
        candidate.likeness = compared.remove(&candidate.key);
    }
    let mut wordless: Vec<_> = compared
        .into_iter()
        .filter(|(_, likeness)| likeness.is_found())
        .collect();
    wordless.sort_unstable_by_key(|(key, _)| std::cmp::Reverse(*key));
    ranking
        .candidates
        .extend(wordless.into_iter().map(|(key, likeness)| Candidate {
            key,
            score: 0.0,
            nearby: 0,
            words: 0.0,
            likeness: Some(likeness),
        }));
    for candidate in &mut ranking.candidates {
        let of_session = session_gains.get(&candidate.key.session()).unwrap_or(&0.0);
        candidate.score +=
            candidate.likeness.as_ref().map_or(0.0, gain) + SESSION_SHARE * of_session;
    }
    ranking
        .candidates
        .sort_by(|a, b| b.score.total_cmp(&a.score));
}

/// The frames of the `count` windows whose sketches differ least from the question's.
fn nearest(
    store: &Store,
    project: &ProjectRow,
    question: &Vector,
    count: usize,
    without: Option<SessionKey>,
) -> Result<Vec<FrameKey>> {
    let sought = question.sketch();
    let mut found = Vec::new();
    let mut farthest = u32::MAX;
    // Of equals the later frames are kept.
    let keep_nearest = |found: &mut Vec<(u32, FrameKey)>| {
        found.sort_unstable_by_key(|(distance, key)| (*distance, std::cmp::Reverse(*key)));
        found.truncate(count);
    };
    store.each_sketch(project.number, |key, sketch| {
        let distance = sought.distance(sketch);
        if distance > farthest || Some(key.session()) == without {
            return;
        }
        found.push((distance, key));
        if found.len() == 2 * count {
            keep_nearest(&mut found);
            farthest = found[count - 1].0;
        }
    })?;
    keep_nearest(&mut found);
    Ok(found.into_iter().map(|(_, key)| key).collect())
}

/// The likeness of each frame that has vectors.
fn compare(
    store: &Store,
    question: &Vector,
    keys: &[FrameKey],
) -> Result<HashMap<FrameKey, Likeness>> {
    let frames = keys
        .iter()
        .map(|key| store.vectors(*key))
        .collect::<Result<Vec<_>>>()?;
    let centre = Centre::of(frames.iter().flatten(), NEUTRAL_VECTORS);
    let distinct_question = centre.remove_from(question);
    let mut compared = HashMap::default();
    for (key, vectors) in keys.iter().zip(&frames) {
        let similarities = vectors.iter().map(|vector| question.similarity(vector));
        let Some((window, similarity)) =
            similarities.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            continue;
        };
        let distinction = distinct_question.similarity(&centre.remove_from(&vectors[window]));
        compared.insert(
            *key,
            Likeness {
                similarity,
                crowd: 0.0,
                distinction,
                window,
            },
        );
    }
    let crowd = value_at(
        CROWD_RANK,
        compared.values().map(|likeness| likeness.similarity),
    );
    for likeness in compared.values_mut() {
        likeness.crowd = crowd;
    }
    Ok(compared)
}

/// The value of a rank, counted from the greatest. It is 0 if there are too few, and never less.
fn value_at(rank: usize, values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    values.get(rank).map_or(0.0, |value| value.max(0.0))
}
