//! What a prompt recalls. A question gets the turn that answers it (`answer`). A request for work
//! gets only what was found out about the code that it names (`background`).

mod answer;
mod background;
mod correction;
mod evidence;
mod finding;

use anyhow::Result;
use base::text;
use codex::wrappers::{self, Writer};

use super::asker::Asker;
use super::context::Context;
use super::find::likeness::{self, Likeness};
use super::find::query::Query;
use super::find::rank::{Effort, Ranking, rank};
use super::find::search::{self, Hit};
use crate::frame::{Frame, Kind};
use crate::language::prompt;
use crate::rule::Sort;
use crate::shown::{Lack, Miss, Told};
use crate::store::ProjectRow;
use crate::store::key::{FrameKey, SessionKey};

const CANDIDATES: usize = 6;
/// Bounds the reading when the best frames are all in the session's context already.
const CANDIDATES_READ: usize = 60;
const EFFORT: Effort = Effort {
    sessions: 24,
    postings: 20_000,
    commonest: u32::MAX,
};
/// A longer prompt is a request, even if it asks something too.
const QUESTION_BYTES: usize = 400;
const PASSAGE_BYTES: usize = 360;
const TURN_LIMIT: usize = 2;
const MISS_LIMIT: usize = 2;
/// A word is common if more frames have it than this, and than this share of them.
const RARE_FRAMES: f32 = 12.0;
const RARE_SHARE: f32 = 0.01;
/// In frames.
const SMALL_MEMORY: i64 = 400;

/// One line to tell.
struct Line {
    key: FrameKey,
    frame: Frame,
    text: String,
    score: Option<f32>,
    terms: Vec<String>,
    similarity: Option<f32>,
}

/// The lines that come from one earlier turn.
type Turn = Vec<Line>;

struct Search<'a> {
    asker: &'a Asker<'a>,
    project: &'a ProjectRow,
    prompt: &'a str,
    query: Query,
    ranking: Ranking,
}

pub fn recall(asker: &Asker, prompt: &str, context: &mut Context) -> Result<()> {
    context.reason = "this project has no memory yet";
    let Some(project) = &asker.project else {
        return Ok(());
    };
    context.reason = "the prompt does not say what it is about";
    let prompt = prompt::subject(prompt);
    let query = Query::new(&prompt);
    let is_automation = wrappers::writer(&prompt) == Writer::Script;
    if query.terms.is_empty()
        || prompt::is_chatter(&prompt)
        || prompt::is_chore(&prompt)
        || is_automation
    {
        return Ok(());
    }
    let own = asker.own.as_ref().filter(|_| asker.compacted_at.is_none());
    let own = own.map(|own| own.key);
    // In the middle of a conversation, most questions are about what has just been said.
    let is_question = query.asks_back || query.is_question && prompt.len() <= QUESTION_BYTES;
    let may_ask_memory = is_question && (asker.own.is_none() || prompt::stands_alone(&prompt));
    let meaning = may_ask_memory.then(|| asker.meaning_of(&prompt)).flatten();
    let query = query.with_meaning(meaning);
    let mut search = Search {
        asker,
        project,
        prompt: &prompt,
        ranking: rank(asker.store, project, &query, EFFORT, own)?,
        query,
    };
    let asks_memory = may_ask_memory && search.weigh_question(own)?;
    search.ranking.candidates.truncate(CANDIDATES_READ);
    let hits = search.hits(asks_memory)?;
    let mut turns = if asks_memory {
        search.answers(&hits)?
    } else {
        search.background(&hits)?
    };
    if turns.is_empty() {
        context.reason = if hits.is_empty() {
            "nothing matched that the session does not already hold"
        } else if search.holds_the_best_match()? {
            "the best match is already in the session's context"
        } else {
            "no match was strong enough"
        };
        context.misses = search.misses(&hits, asks_memory);
    }
    search.add_corrections(&mut turns)?;
    // Of two turns that may conflict, the later holds.
    turns.sort_by_key(|lines| std::cmp::Reverse(lines[0].frame.at));
    context.allow_quoted(usize::MAX);
    for line in turns.into_iter().flatten() {
        let label = search.label(&line)?;
        let told = Told {
            score: line.score,
            terms: line.terms,
            similarity: line.similarity,
            ..Told::new(line.frame.id, &label)
        };
        context
            .quoted
            .add(told, line.frame.at, &line.text, PASSAGE_BYTES);
    }
    Ok(())
}

impl Line {
    fn new(key: FrameKey, frame: &Frame, text: String) -> Self {
        Self {
            key,
            frame: frame.clone(),
            text,
            score: None,
            terms: Vec::new(),
            similarity: None,
        }
    }

    fn is_from_turn_of(&self, frame: &Frame) -> bool {
        self.frame.session == frame.session && self.frame.is_in_turn_of(frame)
    }
}

impl Search<'_> {
    /// Whether memory is what the question asks. If so, its meaning joins the ranking.
    fn weigh_question(&mut self, own: Option<SessionKey>) -> Result<bool> {
        let is_telling = |term: usize| {
            let is_known = self.ranking.counts[term] > 0;
            self.query.terms[term].is_subject() && is_known && self.is_rare(term)
        };
        let names_its_subject = self.query.asks_back || (0..self.query.terms.len()).any(is_telling);
        let asks_by_its_words = self.asker.own.is_none() || names_its_subject;
        let Some(vector) = self.query.vector() else {
            return Ok(asks_by_its_words);
        };
        let mut blended = self.ranking.clone();
        likeness::blend(
            self.asker.store,
            std::slice::from_ref(self.project),
            vector,
            likeness::NEAREST,
            own,
            std::slice::from_mut(&mut blended),
        )?;
        let mut best = blended
            .candidates
            .iter()
            .take(2)
            .filter_map(|candidate| candidate.likeness);
        let asks_memory = asks_by_its_words || best.any(Likeness::is_close);
        if asks_memory {
            self.ranking = blended;
        }
        Ok(asks_memory)
    }

    fn is_rare(&self, term: usize) -> bool {
        let limit = RARE_FRAMES.max(self.project.frames as f32 * RARE_SHARE);
        self.ranking.counts[term] as f32 <= limit
    }

    /// What was once asked for can lead to an answer, but is no help to a new task.
    fn hits(&self, with_prompts: bool) -> Result<Vec<Hit>> {
        let mut texts = Vec::new();
        search::read(
            self.asker.store,
            self.project,
            &self.query,
            &self.ranking,
            CANDIDATES,
            |_, frame| {
                let is_speech = frame.kind.is_speech() && frame.kind != Kind::Rule;
                let is_wanted = is_speech && (with_prompts || frame.kind != Kind::Prompt);
                if !is_wanted || frame.details.reverted || self.asker.has(frame) {
                    return Ok(false);
                }
                self.drop_retired(frame)?;
                let is_idle = prompt::is_chore(&frame.text) && !prompt::names_a_chore(self.prompt);
                if is_idle || frame.text.trim().is_empty() {
                    return Ok(false);
                }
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
        for row in self.asker.store.stated_in(frame, sort)? {
            if row.retired.is_some() || self.asker.was_shown(row.id) {
                frame.text = frame.text.replace(&row.text, "");
            }
        }
        Ok(())
    }

    fn evidence(&self, hit: &Hit) -> f32 {
        evidence::of(self.project, &self.query, &self.ranking, hit)
    }

    fn holds_the_best_match(&self) -> Result<bool> {
        let Some(best) = self
            .ranking
            .candidates
            .first()
            .filter(|_| !self.asker.held.shown.is_empty())
        else {
            return Ok(false);
        };
        let frame = self.asker.store.frame(self.project, best.key)?;
        Ok(frame.is_some_and(|frame| self.asker.was_shown(frame.id)))
    }

    fn misses(&self, hits: &[Hit], asks_memory: bool) -> Vec<Miss> {
        let miss = |hit: &Hit| {
            let score = self.evidence(hit);
            let lack = match asks_memory {
                true if score >= self.threshold() => Lack::Answer,
                false if score >= background::TIED_THRESHOLD => Lack::Finding,
                _ => Lack::Evidence,
            };
            Miss {
                frame: hit.frame.id,
                score,
                lack,
            }
        };
        let near = hits
            .iter()
            .filter(|hit| !hit.matches.is_empty() || hit.is_close());
        near.take(MISS_LIMIT).map(miss).collect()
    }

    /// The first few turns for which `lines_of` has something to tell.
    fn turns(
        &self,
        hits: &[Hit],
        lines_of: impl Fn(&Hit, f32) -> Result<Turn>,
    ) -> Result<Vec<Turn>> {
        let mut turns: Vec<Turn> = Vec::new();
        for hit in hits {
            let told = || turns.iter().flatten();
            if turns.len() == TURN_LIMIT || told().any(|line| line.is_from_turn_of(&hit.frame)) {
                continue;
            }
            let evidence = self.evidence(hit);
            let mut lines = lines_of(hit, evidence)?;
            lines.retain(|line| !told().any(|earlier| earlier.text == line.text));
            if lines.is_empty() || self.asker.was_deleted(&hit.frame.session)? {
                continue;
            }
            for line in &mut lines {
                line.score = Some(evidence);
                if line.frame.id == hit.frame.id {
                    line.terms = hit.matched_words();
                    line.similarity = hit
                        .likeness
                        .filter(|likeness| likeness.is_found())
                        .map(|likeness| likeness.similarity);
                }
            }
            turns.push(lines);
        }
        Ok(turns)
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
        if let Some(remark) = correction::missing_file(self.asker, line.key, &line.text)? {
            label += &format!(", {remark}");
        }
        Ok(label)
    }
}
