//! What a prompt recalls: up to three frames, and only when the evidence is strong.

use std::ops::ControlFlow;

use anyhow::Result;
use capture::text;

use super::query::{self, Query};
use super::rank::{Effort, Ranking, idf, rank};
use super::search::{self, Hit};
use super::standing;
use crate::context::Context;
use crate::context::Note;
use crate::frame::{Frame, Importance, Kind};
use crate::language::{prompt, prose, summary};
use crate::shown::Held;
use crate::store::key::FrameKey;
use crate::store::{Project, Store};

const FRAME_LIMIT: usize = 3;
const CANDIDATES: usize = 6;
/// Bounds the reading when the best frames are all held already.
const CANDIDATES_READ: usize = 60;
const DECISIONS_READ: usize = 30;
const EFFORT: Effort = Effort {
    sessions: 24,
    postings: 20_000,
};
/// The evidence that the best frame needs, and the share of it that the others do.
const THRESHOLD: f32 = 0.95;
const FOLLOWER_SHARE: f32 = 0.8;
/// One sentence of many matches by chance more easily than a whole prompt.
const SENTENCE_DISCOUNT: f32 = 0.9;
const PHRASE_EVIDENCE: f32 = 0.2;
/// Frames with more words than this match more by chance.
const PLAIN_LENGTH: f32 = 25.0;
const LENGTH_PENALTY: f32 = 0.07;
/// Terms count fully within one window of words, and less elsewhere in the frame or next to it.
const WINDOW_WORDS: usize = 40;
const SCATTERED_SHARE: f32 = 0.3;
const NEARBY_SHARE: f32 = 0.5;
/// Even the smallest memory has some room for chance.
const CHANCE_FRAMES: f32 = 20.0;
/// A small memory lacks most words, so one that it has never seen counts fully against a match
/// only from this many frames on.
const UNSEEN_FRAMES: f32 = 500.0;
const UNSEEN_LEAST: f32 = 0.4;
/// A prompt that asks memory for something is more likely to have its answer there.
const ASKED_FACTOR: f32 = 1.15;
/// Two words, or one and two weak ones.
const LEAST_MATCHED: f32 = 1.7;

pub fn write(
    store: &Store,
    project: &Project,
    prompt: &str,
    held: &Held,
    context: &mut Context,
) -> Result<()> {
    let query = Query::new(prompt);
    context.reason = "the prompt has too few words to search by";
    if query.terms.is_empty()
        || (query.terms.len() < 2 && !query.is_question)
        || prompt::is_chatter(prompt)
    {
        return Ok(());
    }
    let own = held
        .own
        .as_ref()
        .filter(|_| held.never_compacted())
        .map(|own| own.key);
    let mut ranking = rank(store, project, &query, EFFORT, own)?;
    ranking.candidates.truncate(CANDIDATES_READ);
    let mut texts = Vec::new();
    let hits = search::read(store, project, &query, &ranking, CANDIDATES, |_, frame| {
        standing::drop_reversed(store, project, frame)?;
        let new = !texts.contains(&text::hash(&frame.text));
        texts.push(text::hash(&frame.text));
        Ok(new && !held.has(frame) && !matches!(frame.kind, Kind::Command | Kind::Edit))
    })?;
    let mut strong: Vec<_> = hits
        .iter()
        .map(|hit| (hit, evidence(project, &query, &ranking, hit)))
        .collect();
    context.reason = if hits.is_empty() {
        "nothing matched that the session does not already hold"
    } else {
        "no match was strong enough"
    };
    if !strong
        .iter()
        .take(2)
        .any(|(_, evidence)| *evidence >= THRESHOLD)
    {
        return Ok(());
    }
    strong.retain(|(_, evidence)| *evidence >= THRESHOLD * FOLLOWER_SHARE);

    let mut groups: Vec<Vec<(Frame, Note)>> = Vec::new();
    for (hit, evidence) in strong {
        let note = |frame: &Frame| Note {
            score: Some(evidence),
            ..Note::of(frame, &frame.label())
        };
        let mut group = Vec::new();
        let answer = answer(store, project, hit)?;
        // The same words asked before bring only their answer, and a question is no use without it.
        let is_answered =
            hit.frame.text.ends_with('?') && answer.as_ref().is_some_and(|answer| held.has(answer));
        if !hit.frame.text.eq_ignore_ascii_case(prompt) && !is_answered {
            group.push((
                hit.frame.clone(),
                Note {
                    terms: hit.matched_words(),
                    ..note(&hit.frame)
                },
            ));
        }
        group.extend(
            answer
                .filter(|answer| !held.has(answer))
                .map(|answer| (answer.clone(), note(&answer))),
        );
        group.retain(|(frame, _)| {
            !groups
                .iter()
                .flatten()
                .any(|(known, _)| known.text == frame.text)
        });
        groups.push(group);
    }
    groups.retain(|group| !group.is_empty());
    let best = groups.first().and_then(|group| group.last());
    let revised = best
        .map(|(frame, _)| revision(store, project, &query, &ranking, frame))
        .transpose()?
        .flatten();
    if let Some(later) = revised.filter(|later| {
        !held.has(later)
            && groups
                .iter()
                .flatten()
                .all(|(known, _)| known.id != later.id)
    }) {
        let note = Note::of(&later, &later.label());
        groups.insert(0, vec![(later, note)]);
    }
    later_decisions_first(&mut groups);
    let chosen = fill(groups);
    let count = chosen.len();
    for (index, (frame, note)) in chosen.into_iter().enumerate() {
        let bytes = (context.room() / (count - index))
            .saturating_sub(40)
            .max(60);
        let matches = query.matches(&frame.text);
        let passage = match frame.kind {
            Kind::Failure => frame.summary(),
            Kind::Reply if note.terms.is_empty() => summary::summarise(&frame.text, bytes),
            _ => query::passage(&frame.text, &matches, |term| ranking.rarity[term], bytes),
        };
        context.add(note, frame.at, &passage, bytes);
    }
    Ok(())
}

/// The rarity of the terms that a frame shares with the prompt, against that of all the prompt's
/// terms and against what chance would turn up in a memory of this size.
fn evidence(project: &Project, query: &Query, ranking: &Ranking, hit: &Hit) -> f32 {
    let mut share = vec![0.0; query.terms.len()];
    hit.nearby
        .iter()
        .for_each(|term| share[*term] = NEARBY_SHARE);
    hit.matches
        .iter()
        .for_each(|found| share[found.term] = SCATTERED_SHARE.max(share[found.term]));
    query::densest(
        &hit.matches,
        |term| ranking.rarity[term],
        |first, next| next.position - first.position < WINDOW_WORDS,
    )
    .iter()
    .for_each(|found| share[found.term] = 1.0);
    let chance = idf(project.frames as f32 + CHANCE_FRAMES, 0.0);
    let unseen = (project.frames as f32 / UNSEEN_FRAMES).clamp(UNSEEN_LEAST, 1.0);
    // "How do we deploy?" has only the one word to match.
    let subjects = query.terms.iter().filter(|term| term.weight == 1.0).count();
    let is_asked = (query.asks_back || (query.is_question && subjects == 1))
        && hit
            .matches
            .iter()
            .any(|found| query.terms[found.term].weight == 1.0);
    let (least, factor) = if is_asked {
        (1.0, ASKED_FACTOR)
    } else {
        (LEAST_MATCHED, 1.0)
    };
    let of = |mut terms: Vec<usize>, phrases: f32| {
        terms.sort_unstable();
        terms.dedup();
        let weight_matched: f32 = terms
            .iter()
            .filter(|term| share[**term] > 0.0)
            .map(|term| query.terms[*term].weight)
            .sum();
        let matched: f32 = terms
            .iter()
            .map(|term| share[*term] * ranking.rarity[*term])
            .sum();
        let total: f32 = terms
            .iter()
            .map(|term| ranking.rarity[*term] * if ranking.seen[*term] { 1.0 } else { unseen })
            .sum();
        if weight_matched < least {
            0.0
        } else {
            (matched + PHRASE_EVIDENCE * phrases.min(matched)) / (total * chance).sqrt()
        }
    };
    let sentences = query
        .sentences
        .iter()
        .filter(|terms| terms.len() >= 2)
        .map(|terms| SENTENCE_DISCOUNT * of(terms.clone(), hit.phrases));
    factor * sentences.fold(of((0..query.terms.len()).collect(), hit.phrases), f32::max)
        / (hit.words / PLAIN_LENGTH).max(1.0).powf(LENGTH_PENALTY)
}

/// The reply that followed a prompt, past any steering.
fn answer(store: &Store, project: &Project, hit: &Hit) -> Result<Option<Frame>> {
    if hit.frame.kind != Kind::Prompt {
        return Ok(None);
    }
    let following = store.frames(project, FrameKey(hit.key.0 + 1)..=FrameKey(hit.key.0 + 2))?;
    let reply = following
        .into_iter()
        .map(|(_, frame)| frame)
        .find(|frame| frame.kind == Kind::Reply);
    Ok(reply.filter(|reply| reply.importance > Importance::Temporary))
}

/// The latest decision on the same subject as a recalled one, which may have replaced it in other words.
fn revision(
    store: &Store,
    project: &Project,
    query: &Query,
    ranking: &Ranking,
    recalled: &Frame,
) -> Result<Option<Frame>> {
    let Some(decision) = summary::decision(prose::sentences(&recalled.text)) else {
        return Ok(None);
    };
    let subject = query
        .matches(decision)
        .into_iter()
        .map(|found| found.term)
        .filter(|term| query.terms[*term].weight == 1.0);
    let Some(subject) = subject.max_by(|a, b| ranking.rarity[*a].total_cmp(&ranking.rarity[*b]))
    else {
        return Ok(None);
    };
    let (mut found, mut read) = (None, 0);
    store.each_highlight(project, false, |later| {
        read += 1;
        found = (later.at > recalled.at
            && query
                .matches(&later.text)
                .iter()
                .any(|found| found.term == subject))
        .then_some(later.frame);
        Ok(
            if found.is_some() || later.at <= recalled.at || read == DECISIONS_READ {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            },
        )
    })?;
    found.map_or(Ok(None), |key| store.frame(project, key))
}

/// Decisions that match one prompt may conflict, and the later one holds. They keep the places
/// that they have among the other frames.
fn later_decisions_first(groups: &mut [Vec<(Frame, Note)>]) {
    let decides = |(frame, _): &(Frame, Note)| {
        frame.importance >= Importance::Important
            || summary::decision(prose::sentences(&frame.text)).is_some()
    };
    let places: Vec<_> = (0..groups.len())
        .filter(|index| groups[*index].iter().any(decides))
        .collect();
    let mut decisions: Vec<_> = places
        .iter()
        .map(|index| std::mem::take(&mut groups[*index]))
        .collect();
    decisions.sort_by_key(|group| std::cmp::Reverse(group[0].0.at));
    places
        .into_iter()
        .zip(decisions)
        .for_each(|(index, group)| groups[index] = group);
}

/// The first frames that fit. Where only one of a question and its answer does, it is the answer.
fn fill(groups: Vec<Vec<(Frame, Note)>>) -> Vec<(Frame, Note)> {
    let mut chosen = Vec::new();
    for group in groups {
        let surplus = group.len().saturating_sub(FRAME_LIMIT - chosen.len());
        chosen.extend(group.into_iter().skip(surplus));
    }
    chosen
}
