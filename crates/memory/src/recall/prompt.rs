//! What a prompt recalls. A question gets the turn that answers it. A request for work gets only
//! an explanation that bears on it. A chore, a template or a few words get nothing.

use anyhow::Result;
use base::text;

use super::asker::Asker;
use super::context::Context;
use super::find::query::Query;
use super::find::rank::{Effort, Ranking, rank};
use super::find::search::{self, Hit};
use super::{correction, evidence, passage};
use crate::frame::{Frame, GLOBAL, Importance, Kind};
use crate::language::{gist, prompt, sentences};
use crate::rule::{Sort, scope};
use crate::shown::Told;
use crate::store::key::FrameKey;
use crate::store::{ProjectRow, Stored};

const CANDIDATES: usize = 6;
/// Bounds the reading when the best frames are all in the session's context already.
const CANDIDATES_READ: usize = 60;
const EFFORT: Effort = Effort {
    sessions: 24,
    postings: 20_000,
};
/// A longer prompt is a request, even if it asks something too.
const QUESTION_BYTES: usize = 400;
/// A request this short says less than the session's own context does.
const SHORT_BYTES: usize = 80;
const PASSAGE_BYTES: usize = 360;
const ASKED_BYTES: usize = 160;
const TURN_LIMIT: usize = 2;
/// The evidence that the best turn needs, and the share of it that the next one does.
const THRESHOLD: f32 = 0.95;
const FOLLOWER_SHARE: f32 = 0.8;

fn knob(name: &str, default: f32) -> f32 {
    std::fs::read_to_string(format!("/tmp/w/knobs/{name}"))
        .ok()
        .and_then(|t| t.trim().parse().ok())
        .unwrap_or(default)
}

/// One line to tell.
struct Line {
    key: FrameKey,
    frame: Frame,
    text: String,
    score: Option<f32>,
    terms: Vec<String>,
}

struct Search<'a> {
    asker: &'a Asker<'a>,
    project: &'a ProjectRow,
    prompt: &'a str,
    query: Query,
    ranking: Ranking,
    wants_answer: bool,
}

pub fn recall(asker: &Asker, prompt: &str, context: &mut Context) -> Result<()> {
    context.reason = "this project has no memory yet";
    let Some(project) = &asker.project else {
        return Ok(());
    };
    let query = Query::new(without_slash_command(prompt));
    let wants_answer = query.asks_back || query.is_question && prompt.len() <= QUESTION_BYTES;
    context.reason = "the prompt asks no question, and is too short to say what it is about";
    if query.terms.is_empty()
        || prompt::is_chatter(prompt)
        || !wants_answer && prompt.len() <= SHORT_BYTES
    {
        return Ok(());
    }
    let own = asker.own.as_ref().filter(|_| asker.compacted_at.is_none());
    let mut ranking = rank(asker.store, project, &query, EFFORT, own.map(|own| own.key))?;
    ranking.candidates.truncate(CANDIDATES_READ);
    let search = Search {
        asker,
        project,
        prompt,
        query,
        ranking,
        wants_answer,
    };
    let hits = search.hits()?;
    context.reason = if hits.is_empty() {
        "nothing matched that the session does not already hold"
    } else {
        "no match was strong enough"
    };
    let mut turns = search.turns(&hits)?;
    search.add_correction(&mut turns)?;
    // Of two turns that may conflict, the later holds.
    turns.sort_by_key(|lines| std::cmp::Reverse(lines[0].frame.at));
    context.allow_quoted(usize::MAX);
    for line in turns.into_iter().flatten() {
        let label = search.label(&line)?;
        let told = Told {
            score: line.score,
            terms: line.terms,
            ..Told::new(line.frame.id, &label)
        };
        context
            .quoted
            .add(told, line.frame.at, &line.text, PASSAGE_BYTES);
    }
    Ok(())
}

/// A command's name is the same for every task that it is used on.
fn without_slash_command(prompt: &str) -> &str {
    let (first, rest) = prompt
        .split_once(char::is_whitespace)
        .unwrap_or((prompt, ""));
    if first.starts_with('/') && first.matches('/').count() == 1 {
        rest
    } else {
        prompt
    }
}

impl Search<'_> {
    fn hits(&self) -> Result<Vec<Hit>> {
        let mut texts = Vec::new();
        search::read(
            self.asker.store,
            self.project,
            &self.query,
            &self.ranking,
            CANDIDATES,
            |_, frame| {
                let is_speech = frame.kind.is_speech() && frame.kind != Kind::Rule;
                if !is_speech || frame.details.reverted || self.asker.has(frame) {
                    return Ok(false);
                }
                self.drop_retired(frame)?;
                let is_new = !texts.contains(&text::hash(&frame.text));
                texts.push(text::hash(&frame.text));
                Ok(is_new)
            },
        )
    }

    /// Cuts out of a frame the rules and notes that no longer stand, so that recall does not bring them back.
    fn drop_retired(&self, frame: &mut Frame) -> Result<()> {
        let sort = match frame.kind {
            Kind::Prompt => Sort::Rule,
            Kind::Note => Sort::Note,
            _ => return Ok(()),
        };
        for scope in [scope(&frame.project), scope(GLOBAL)] {
            for row in self.asker.store.stated_at(scope, sort, frame.at)? {
                if row.about.frame == frame.id
                    && (row.retired.is_some() || self.asker.was_shown(row.id))
                {
                    frame.text = frame.text.replace(&row.text, "");
                }
            }
        }
        Ok(())
    }

    /// The lines of the turns that are worth telling, best first.
    fn turns(&self, hits: &[Hit]) -> Result<Vec<Vec<Line>>> {
        let weighed: Vec<_> = hits
            .iter()
            .map(|hit| {
                (
                    hit,
                    evidence::of(self.project, &self.query, &self.ranking, hit),
                )
            })
            .collect();
        let threshold = if self.wants_answer {
            knob("q", THRESHOLD)
        } else {
            knob("w", THRESHOLD)
        };
        if !weighed
            .iter()
            .take(2)
            .any(|(_, evidence)| *evidence >= threshold)
        {
            return Ok(Vec::new());
        }
        let mut turns: Vec<Vec<Line>> = Vec::new();
        for (hit, evidence) in weighed {
            let is_told = |line: &Line| {
                line.frame.session == hit.frame.session && line.frame.is_in_turn_of(&hit.frame)
            };
            if evidence < threshold * FOLLOWER_SHARE
                || turns.len() == TURN_LIMIT
                || turns.iter().flatten().any(is_told)
            {
                continue;
            }
            let mut lines = if self.wants_answer {
                self.answer(hit)?
            } else {
                Vec::from_iter(self.explanation(hit)?)
            };
            lines.retain(|line| !turns.iter().flatten().any(|told| told.text == line.text));
            if lines.is_empty() || self.asker.was_deleted(&hit.frame.session)? {
                continue;
            }
            for line in &mut lines {
                line.score = Some(evidence);
                if line.frame.id == hit.frame.id {
                    line.terms = hit.matched_words();
                }
            }
            turns.push(lines);
        }
        Ok(turns)
    }

    /// A hit with the other half of its turn, where it needs that to be understood.
    fn answer(&self, hit: &Hit) -> Result<Vec<Line>> {
        if hit.frame.kind != Kind::Prompt {
            return Ok(Vec::from_iter(self.quote(
                hit.key,
                &hit.frame,
                PASSAGE_BYTES,
            )));
        }
        let reply = self.reply_to(hit.key, &hit.frame)?;
        let reply = reply.filter(|(_, reply)| !self.asker.has(reply));
        let answer = reply.and_then(|(key, reply)| self.quote(key, &reply, PASSAGE_BYTES));
        // A question is no use without its answer, and the same words asked before bring only that.
        let is_question =
            prompt::is_question(&hit.frame.text) && sentences::all(&hit.frame.text).count() == 1;
        let is_useless =
            hit.frame.text.eq_ignore_ascii_case(self.prompt) || is_question && answer.is_none();
        let bytes = if answer.is_some() {
            ASKED_BYTES
        } else {
            PASSAGE_BYTES
        };
        let asked =
            (!is_useless).then(|| self.line(hit.key, &hit.frame, hit.passage(&self.query, bytes)));
        Ok(asked.into_iter().chain(answer).collect())
    }

    /// The reason or finding in a hit. What was once asked for, or reported as done, is no help to a new task.
    fn explanation(&self, hit: &Hit) -> Result<Option<Line>> {
        if hit.frame.kind == Kind::Prompt {
            return Ok(None);
        }
        let found = passage::choose(
            &self.query,
            &hit.frame.text,
            |term| self.ranking.rarity[term],
            PASSAGE_BYTES,
        );
        let found = found.filter(|found| {
            (found.explains || knob("ex", 1.0) == 0.0) && found.worth >= knob("pw", 0.0)
        });
        Ok(found.map(|found| self.line(hit.key, &hit.frame, found.text)))
    }

    fn add_correction(&self, turns: &mut Vec<Vec<Line>>) -> Result<()> {
        let Some(best) = turns.first().filter(|_| self.wants_answer) else {
            return Ok(());
        };
        let told: Vec<_> = best.iter().map(|line| line.text.as_str()).collect();
        let last = &best[best.len() - 1];
        let fact = (last.key, last.frame.clone());
        let Some((key, later)) =
            correction::later_change(self.asker, self.project, &fact, &told.join("\n"))?
        else {
            return Ok(());
        };
        let is_told = turns
            .iter()
            .flatten()
            .any(|line| line.frame.session == later.session && line.frame.is_in_turn_of(&later));
        if is_told || self.asker.has(&later) || self.asker.was_deleted(&later.session)? {
            return Ok(());
        }
        let subject = Query::new(&told.join("\n"));
        let mut lines = Vec::new();
        let reply = self.reply_to(key, &later)?;
        for (key, frame) in [(key, later)].into_iter().chain(reply) {
            let found = passage::choose(
                &subject,
                &frame.text,
                |term| subject.terms[term].weight,
                ASKED_BYTES,
            );
            let text =
                found.map_or_else(|| text::clip(&frame.text, ASKED_BYTES), |found| found.text);
            lines.push(self.line(key, &frame, text));
        }
        // There is no room for a third turn.
        turns.truncate(1);
        turns.push(lines);
        Ok(())
    }

    /// The reply or plan of a prompt's own turn, past any steering.
    fn reply_to(&self, key: FrameKey, asked: &Frame) -> Result<Option<Stored>> {
        if asked.kind != Kind::Prompt {
            return Ok(None);
        }
        let mut following = self
            .asker
            .store
            .frames(self.project, FrameKey(key.0 + 1)..=FrameKey(key.0 + 4))?;
        // The first release's frames may not know their turn. There the next prompt ends one.
        let is_same_turn = |frame: &Frame| {
            frame.is_in_turn_of(asked)
                && (asked.details.turn.is_some() || frame.kind != Kind::Prompt)
        };
        following.truncate(
            following
                .iter()
                .take_while(|(_, frame)| is_same_turn(frame))
                .count(),
        );
        let answers = |(_, frame): &Stored| {
            matches!(frame.kind, Kind::Reply | Kind::Plan)
                && frame.importance > Importance::Temporary
        };
        Ok(following.into_iter().find(answers))
    }

    fn quote(&self, key: FrameKey, frame: &Frame, bytes: usize) -> Option<Line> {
        let text = match frame.kind {
            Kind::Answer | Kind::Goal | Kind::Note => frame.text.clone(),
            _ => match passage::choose(
                &self.query,
                &frame.text,
                |term| self.ranking.rarity[term],
                bytes,
            ) {
                Some(found) if found.worth > 0.0 => found.text,
                _ => gist::summarise(&frame.text, bytes),
            },
        };
        (!text.is_empty()).then(|| self.line(key, frame, text))
    }

    fn line(&self, key: FrameKey, frame: &Frame, text: String) -> Line {
        Line {
            key,
            frame: frame.clone(),
            text,
            score: None,
            terms: Vec::new(),
        }
    }

    /// Whose words a line has, and what the model must know to weigh them.
    fn label(&self, line: &Line) -> Result<String> {
        let mut label = line.frame.label().to_owned();
        let here = &self.asker.request.project;
        if let Some(branch) = line
            .frame
            .details
            .branch
            .as_ref()
            .filter(|branch| Some(*branch) != here.branch.as_ref())
        {
            label += &format!(" on {branch}");
        }
        if line.frame.kind == Kind::Prompt
            && self
                .asker
                .store
                .was_interrupted(line.key.session(), &line.frame)?
        {
            label += ", in a turn that was interrupted";
        }
        if let Some(path) = correction::missing_path(self.asker, line.key, &line.text)? {
            label += &format!(", {path} no longer exists here");
        }
        Ok(label)
    }
}
