//! Ranks a project's frames for a query, from the index alone.
//!
//! A frame scores BM25 with some credit for its neighbours, plus its session's BM25, plus a bonus
//! in the period that the query names. Sessions are scored first, and only the frames of the best
//! ones are looked at, so the cost follows the postings read and not the size of the store.

use anyhow::Result;
use base::text;
use base::time::DAY;

use super::likeness::Likeness;
use super::query::Query;
use crate::store::extents::Extent;
use crate::store::key::{FIRST_ACTIVITY, FrameKey, SessionKey};
use crate::store::postings::{List, Weight, term_key};
use crate::store::{ProjectRow, Store};

const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.7;
/// Very short frames gain nothing more from being shorter.
const SHORTEST: f32 = 0.3;
const NEIGHBOUR_CREDIT: f32 = 0.1;
const SESSION_WEIGHT: f32 = 0.6;
const SESSION_SATURATION: f32 = 1.2;
const SESSION_LENGTH_WEIGHT: f32 = 0.3;
/// How much of a term's rarity is counted in sessions rather than frames.
const SESSION_RARITY: f32 = 0.3;
const PERIOD_BONUS: f32 = 1.0;
/// People talk about a day for some days after it.
const PERIOD_SLACK: i64 = 3 * DAY;
/// Rarity is judged as if the memory held at least this many frames.
const SMALLEST_MEMORY: f32 = 300.0;
/// The rarest terms are read, as many as fit in a mask and, past the first few, in the budget.
const TERMS_READ: usize = 32;
const TERMS_ALWAYS_READ: usize = 4;

#[derive(Clone)]
pub struct Ranking {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// By term of the query, with its weight.
    pub rarity: Vec<f32>,
    /// By term, how many frames have it.
    pub counts: Vec<u32>,
    /// The term of each bit of a mask.
    pub read: Vec<usize>,
    /// The best frame's own score, by which scores were divided.
    pub scale: f32,
    /// How many sessions the project has had.
    pub sessions: usize,
}

#[derive(Clone)]
pub struct Candidate {
    pub key: FrameKey,
    pub score: f32,
    /// The terms in the frames before and after it.
    pub nearby: u32,
    pub words: f32,
    pub likeness: Option<Likeness>,
}

/// How much work a ranking may be.
#[derive(Clone, Copy)]
pub struct Effort {
    pub sessions: usize,
    pub postings: u32,
    /// A term that more frames have is not read at all.
    pub commonest: u32,
}

impl Ranking {
    /// Measures the scores against another project's best frame, so that they can be compared.
    pub fn rescale(&mut self, scale: f32) {
        for candidate in &mut self.candidates {
            candidate.score *= self.scale / scale;
        }
        self.scale = scale;
    }
}

pub fn idf(total: f32, holding: f32) -> f32 {
    (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln()
}

#[derive(Clone, Copy, Default)]
struct SessionScore {
    bm25: f32,
    /// What a frame would score that had each term as strongly as any frame of the session.
    bound: f32,
    /// For the term being read.
    frames: u16,
    strongest: u8,
    chosen: bool,
}

pub fn rank(
    store: &Store,
    project: &ProjectRow,
    query: &Query,
    effort: Effort,
    without: Option<SessionKey>,
) -> Result<Ranking> {
    let (rarity, counts, lists) = read_lists(store, project, query, effort)?;
    let read = lists.iter().map(|(term, _)| *term).collect();
    if lists.is_empty() {
        return Ok(Ranking {
            candidates: Vec::new(),
            rarity,
            counts,
            read,
            scale: f32::MIN_POSITIVE,
            sessions: 0,
        });
    }
    let extents = store.extents(project.number)?;
    let strength = strengths(project);
    let (mut sessions, weights) =
        score_sessions(project, query, &extents, &lists, &rarity, &strength);
    if let Some(session) = without.and_then(|key| sessions.get_mut(key.number() as usize)) {
        *session = SessionScore::default();
    }
    let best = |value: fn(&SessionScore) -> f32| {
        sessions.iter().map(value).fold(f32::MIN_POSITIVE, f32::max)
    };
    let (best_bm25, best_bound) = (best(|session| session.bm25), best(|session| session.bound));
    let period = query
        .period
        .as_ref()
        .map(|period| (period, period.start..period.end + PERIOD_SLACK));
    let context = |number: usize, session: &SessionScore| {
        let dated = match &period {
            Some((exact, _)) if extents[number].overlaps(exact) => PERIOD_BONUS,
            Some((_, loose)) if extents[number].overlaps(loose) => PERIOD_BONUS / 2.0,
            _ => 0.0,
        };
        SESSION_WEIGHT * session.bm25 / best_bm25 + dated
    };
    let matched = sessions
        .iter()
        .enumerate()
        .filter(|(_, session)| session.bound > 0.0);
    let mut order: Vec<_> = matched
        .map(|(number, session)| {
            (
                session.bound / best_bound + context(number, session),
                number,
            )
        })
        .collect();
    if order.len() > effort.sessions {
        let age = |number: usize| (extents[number].last_hour(), number);
        order.select_nth_unstable_by(effort.sessions, |a, b| {
            b.0.total_cmp(&a.0).then_with(|| age(b.1).cmp(&age(a.1)))
        });
        order.truncate(effort.sessions);
    }
    order
        .iter()
        .for_each(|(_, number)| sessions[*number].chosen = true);

    let mut hits = Vec::new();
    for (bit, (_, list)) in lists.iter().enumerate() {
        let chosen = list.iter().filter(|posting| {
            sessions
                .get(posting.session as usize)
                .is_some_and(|session| session.chosen)
        });
        hits.extend(chosen.map(|posting| {
            (
                SessionKey::new(project.number, posting.session).frame(posting.place),
                bit as u8,
                posting.weight,
            )
        }));
    }
    hits.sort_unstable_by_key(|(key, ..)| *key);
    let mut candidates = score_frames(&hits, &weights, &strength);
    let scale = candidates
        .iter()
        .map(|candidate| candidate.score)
        .fold(f32::MIN_POSITIVE, f32::max);
    for candidate in &mut candidates {
        let number = candidate.key.session().number() as usize;
        candidate.score = candidate.score / scale + context(number, &sessions[number]);
    }
    let age = |candidate: &Candidate| {
        (
            extents[candidate.key.session().number() as usize].last_hour(),
            candidate.key,
        )
    };
    candidates.sort_unstable_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then_with(|| age(b).cmp(&age(a)))
    });
    Ok(Ranking {
        candidates,
        rarity,
        counts,
        read,
        scale,
        sessions: extents.len(),
    })
}

type Lists = Vec<(usize, List)>;

fn read_lists(
    store: &Store,
    project: &ProjectRow,
    query: &Query,
    effort: Effort,
) -> Result<(Vec<f32>, Vec<u32>, Lists)> {
    let key = |term: usize| term_key(project.number, text::hash(&query.terms[term].stem));
    let mut lists = (0..query.terms.len())
        .map(|term| Ok((term, store.open_block(key(term))?)))
        .collect::<Result<Lists>>()?;
    let total = (project.frames as f32).max(SMALLEST_MEMORY);
    let rarity: Vec<_> = lists
        .iter()
        .map(|(term, list)| query.terms[*term].weight * idf(total, list.count as f32))
        .collect();
    let counts = lists.iter().map(|(_, list)| list.count).collect();
    lists.retain(|(_, list)| (1..=effort.commonest).contains(&list.count));
    lists.sort_by(|a, b| rarity[b.0].total_cmp(&rarity[a.0]));
    let (mut taken, mut budget) = (0, effort.postings);
    lists.retain(|(_, list)| {
        let fits = taken < TERMS_ALWAYS_READ || (taken < TERMS_READ && list.count <= budget);
        (taken, budget) = if fits {
            (taken + 1, budget.saturating_sub(list.count))
        } else {
            (taken, budget)
        };
        fits
    });
    lists
        .iter_mut()
        .try_for_each(|(term, list)| store.complete(key(*term), list))?;
    Ok((rarity, counts, lists))
}

/// How strongly a frame holds a term, for each value of a posting's weight.
fn strengths(project: &ProjectRow) -> [f32; 256] {
    let average = (project.words as f32 / project.frames.max(1) as f32).max(1.0);
    std::array::from_fn(|byte| {
        let weight = Weight(byte as u8);
        let repeated = [1.0, 1.35, 1.55, 1.7][usize::from(weight.occurrences()) - 1];
        repeated / (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * (weight.words() / average).max(SHORTEST))
    })
}

fn saturate(strength: f32) -> f32 {
    strength / (strength + SATURATION)
}

/// The sessions by number, and each list's weight.
fn score_sessions(
    project: &ProjectRow,
    query: &Query,
    extents: &[Extent],
    lists: &Lists,
    rarity: &[f32],
    strength: &[f32; 256],
) -> (Vec<SessionScore>, Vec<f32>) {
    let mut sessions = vec![SessionScore::default(); extents.len()];
    let average = (project.words as f32 / extents.len() as f32).max(1.0);
    let mut touched = Vec::new();
    let weigh = |(term, list): &(usize, List)| {
        for posting in list.iter() {
            let Some(session) = sessions.get_mut(posting.session as usize) else {
                continue;
            };
            if session.frames == 0 {
                touched.push(posting.session);
                session.strongest = posting.weight.0;
            } else if strength[usize::from(posting.weight.0)]
                > strength[usize::from(session.strongest)]
            {
                session.strongest = posting.weight.0;
            }
            session.frames = session.frames.saturating_add(1);
        }
        let session_rarity =
            query.terms[*term].weight * idf(extents.len() as f32, touched.len() as f32);
        let weight = (1.0 - SESSION_RARITY) * rarity[*term] + SESSION_RARITY * session_rarity;
        for number in touched.drain(..).map(|number| number as usize) {
            let session = &mut sessions[number];
            let length = 1.0 - SESSION_LENGTH_WEIGHT
                + SESSION_LENGTH_WEIGHT * extents[number].words as f32 / average;
            let frames = f32::from(std::mem::take(&mut session.frames));
            session.bm25 += session_rarity * frames / (frames + SESSION_SATURATION * length);
            session.bound += weight * saturate(strength[usize::from(session.strongest)]);
        }
        weight
    };
    let weights = lists.iter().map(weigh).collect();
    (sessions, weights)
}

/// `hits` holds each frame's key, list and weight, sorted by key.
fn score_frames(
    hits: &[(FrameKey, u8, Weight)],
    weights: &[f32],
    strength: &[f32; 256],
) -> Vec<Candidate> {
    let frames: Vec<_> = hits.chunk_by(|a, b| a.0 == b.0).collect();
    let score = |(index, own): (usize, &&[(FrameKey, u8, Weight)])| {
        let (key, _, weight) = own[0];
        let (mut held, mut nearby) = ([0.0f32; TERMS_READ], 0);
        for (other, bit, weight) in frames[index.saturating_sub(2)..frames.len().min(index + 2)]
            .iter()
            .copied()
            .flatten()
        {
            let distance = key.0 - other.0;
            let credit = match distance {
                0 => 1.0,
                _ if key.place() >= FIRST_ACTIVITY => continue,
                1 | 2 => NEIGHBOUR_CREDIT,
                _ => 0.0,
            };
            held[usize::from(*bit)] += credit * strength[usize::from(weight.0)];
            nearby |= u32::from(distance.abs() == 1) << bit;
        }
        let score = weights
            .iter()
            .zip(held)
            .map(|(weight, held)| weight * saturate(held))
            .sum();
        Candidate {
            key,
            score,
            nearby,
            words: weight.words(),
            likeness: None,
        }
    };
    frames.iter().enumerate().map(score).collect()
}
