//! Which rules hold for a session, and how they are told.

use std::path::Path;

use anyhow::Result;
use base::home::{self, PROGRAM};
use base::time;
use capture::project::Project;
use foldhash::HashSet;

use super::agents_md::AgentsMd;
use super::asker::Asker;
use super::context::{Context, Section};
use super::find::query::Query;
use crate::frame::{GLOBAL, Id};
use crate::language::{prompt, quote};
use crate::rule::{Reason, Sort, Statement, scope};
use crate::shown::{Injection, RulesTold, Told};
use crate::store::Store;

const HEADING: &str = "The user's rules. Follow them unless the request or AGENTS.md says otherwise. If two conflict, the later holds.";
const RETIRED_HEADING: &str = "The user has taken these rules back:";
/// More than this cannot fit into the largest brief.
const READ_FOR_BRIEF: usize = 200;
const READ_FOR_PROMPT: usize = 500;
/// The least that a line adds to its rule: the date, the label and the quotes.
const LINE_OVERHEAD: usize = 22;
/// Of the rules that did not fit, a prompt brings no more than this.
const TOUCHED_LIMIT: usize = 3;
/// Unrelated rules and prompts are seldom more alike than this. Each step beyond it counts as a word.
const CHANCE_SIMILARITY: f32 = 0.1;
const SIMILARITY_OF_A_WORD: f32 = 0.1;

/// The project's own scope, its parent's if it is a submodule, and the global one.
fn scopes(project: &Project) -> Vec<Id> {
    let names = [
        Some(project.id.as_str()),
        project.parent.as_deref(),
        Some(GLOBAL),
    ];
    names.into_iter().flatten().map(scope).collect()
}

/// Every row of the project's scopes, whether it stands or not.
pub fn all_statements(store: &Store, project: &Project) -> Result<Vec<Statement>> {
    let mut rows = Vec::new();
    for scope in scopes(project) {
        rows.extend(store.statements(scope)?);
    }
    Ok(rows)
}

/// The standing rules of each scope, up to `limit` of each. The scopes take turns, each with its
/// newest first, so that a cut at the end spares none of them.
pub fn standing(store: &Store, project: &Project, limit: usize) -> Result<Vec<Statement>> {
    let mut ranked = Vec::new();
    let own = scope(&project.id);
    for scope in scopes(project) {
        let mut rules = store.standing(scope, Sort::Rule, limit)?;
        // A parent's folder is no folder of its submodule.
        rules.retain(|rule| rule.about.folder.is_none() || scope == own);
        ranked.extend(rules.into_iter().enumerate());
    }
    ranked.sort_by_key(|(rank, rule)| (*rank, !rule.is_global()));
    let mut said = HashSet::default();
    let mut rules: Vec<_> = ranked.into_iter().map(|(_, rule)| rule).collect();
    rules.retain(|rule| said.insert((quote::folded(&rule.text), rule.about.folder.clone())));
    Ok(rules)
}

/// Tells as many rules as fit in `room`.
pub(super) fn for_brief(asker: &Asker, room: usize, injection: &mut Injection) -> Result<Section> {
    let more = format!("There are more; run: {} rules\n", program());
    let rules = untold(asker, READ_FOR_BRIEF)?;
    let mut trial = Section::new(room.saturating_sub(more.len()));
    trial.heading(HEADING);
    let mut fitting: Vec<_> = rules.iter().filter(|rule| tell(&mut trial, rule)).collect();
    fitting.sort_by_key(|rule| std::cmp::Reverse(rule.at));

    let mut section = Section::new(room);
    tell_retired(asker, &mut section)?;
    section.heading(HEADING);
    let told = fitting
        .iter()
        .filter(|rule| tell(&mut section, rule))
        .count();
    let is_cut = told < rules.len();
    if is_cut {
        section.say(&more);
    }
    injection.rules = Some(RulesTold {
        changes: asker.store.upkeep()?.statements,
        cut_at: is_cut.then(time::now),
    });
    Ok(section)
}

/// Tells an open session the rules that are new or retired, and those that did not fit into its
/// brief but that its prompt touches.
pub(super) fn catch_up(
    asker: &Asker,
    prompt: &str,
    context: &mut Context,
    injection: &mut Injection,
) -> Result<()> {
    let Some(before) = asker.held.rules_told else {
        return Ok(());
    };
    let changes = asker.store.upkeep()?.statements;
    let mut section = Section::new(context.room() * 2 / 3);
    if changes != before.changes {
        tell_retired(asker, &mut section)?;
    }
    section.heading(HEADING);
    let mut cut_at = before.cut_at;
    let mut left_out = Vec::new();
    for rule in untold(asker, READ_FOR_PROMPT)? {
        if before.cut_at.is_some_and(|cut_at| rule.at <= cut_at) {
            left_out.push(rule);
        } else if !tell(&mut section, &rule) {
            cut_at = Some(time::now());
        }
    }
    for rule in touched(asker, prompt, &left_out)? {
        tell(&mut section, rule);
    }
    context.rules = section;
    if changes != before.changes || cut_at != before.cut_at {
        injection.rules = Some(RulesTold { changes, cut_at });
    }
    Ok(())
}

/// The rules that a prompt touches most, by its words and its meaning.
fn touched<'a>(asker: &Asker, prompt: &str, rules: &'a [Statement]) -> Result<Vec<&'a Statement>> {
    if rules.is_empty() || prompt::is_chatter(prompt) {
        return Ok(Vec::new());
    }
    let query = Query::new(prompt).with_meaning(asker.meaning_of(prompt));
    // The words come first, so that they are matched while the prompt is being encoded.
    let by_words: Vec<_> = rules
        .iter()
        .map(|rule| shared_words(&query, rule))
        .collect();
    let mut weighed = Vec::new();
    for (rule, by_words) in rules.iter().zip(by_words) {
        let weight = by_words + nearness(asker.store, &query, rule)?;
        if weight >= 1.0 {
            weighed.push((weight, rule));
        }
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(weighed
        .into_iter()
        .take(TOUCHED_LIMIT)
        .map(|(_, rule)| rule)
        .collect())
}

/// The weight of the prompt's words that stand in a rule or its occasion.
fn shared_words(query: &Query, rule: &Statement) -> f32 {
    let matches = query
        .matches(&rule.with_occasion())
        .into_iter()
        .map(|found| found.term);
    let terms: HashSet<_> = matches
        .filter(|term| !["alway", "never"].contains(&query.terms[*term].stem.as_str()))
        .collect();
    terms.into_iter().map(|term| query.terms[term].weight).sum()
}

/// How many shared words the likeness of a rule and a prompt is worth.
fn nearness(store: &Store, query: &Query, rule: &Statement) -> Result<f32> {
    let Some(prompt) = query.vector() else {
        return Ok(0.0);
    };
    let similarity = store
        .rule_vector(rule)?
        .map_or(0.0, |rule| rule.similarity(prompt));
    Ok((similarity - CHANCE_SIMILARITY).max(0.0) / SIMILARITY_OF_A_WORD)
}

fn untold(asker: &Asker, limit: usize) -> Result<Vec<Statement>> {
    let here = Path::new(asker.request.folder.as_deref().unwrap_or_default());
    // A session above a rule's folder may still work in it.
    let is_near = |folder: &String| here.starts_with(folder) || Path::new(folder).starts_with(here);
    let mut rules = standing(asker.store, &asker.request.project, limit)?;
    rules.retain(|rule| rule.about.folder.as_ref().is_none_or(is_near));
    rules
        .retain(|rule| !asker.was_shown(rule.id) && !asker.witnessed(&rule.about.session, rule.at));
    if !rules.is_empty() {
        let agents_md = AgentsMd::read(&asker.request.project, asker.request.folder.as_deref());
        rules.retain(|rule| !agents_md.holds(&rule.text));
    }
    Ok(rules)
}

fn tell(section: &mut Section, rule: &Statement) -> bool {
    if section.room() < rule.text.len() + LINE_OVERHEAD {
        return false;
    }
    let mut label = String::from(if rule.is_global() {
        "global rule"
    } else {
        "rule"
    });
    if let Some(folder) = &rule.about.folder {
        label += &format!(" for {folder}");
    }
    if let Some(occasion) = &rule.about.occasion {
        label += &format!("; the model added: {occasion}");
    }
    section.add_whole(
        Told {
            id: rule.id,
            ..Told::new(rule.about.frame, &label)
        },
        rule.at,
        &rule.text,
    )
}

/// The rules in the session's context that another session or a command has retired since.
fn tell_retired(asker: &Asker, section: &mut Section) -> Result<()> {
    if asker.held.rules_told.is_none() {
        return Ok(());
    }
    section.heading(RETIRED_HEADING);
    let rows = all_statements(asker.store, &asker.request.project)?;
    for rule in rows.into_iter().filter(|row| row.sort == Sort::Rule) {
        let said_it =
            asker.witnessed(&rule.about.session, rule.at) && !asker.knows_retired(rule.id);
        let is_in_context = asker.held.rules.contains(&rule.id) || said_it;
        let Some(end) = rule.retired.as_ref().filter(|_| is_in_context) else {
            continue;
        };
        if end.reason != Reason::Restated && !asker.is_own(&end.session) {
            section.add_whole(
                Told {
                    id: rule.id,
                    ..Told::new(rule.about.frame, "retired rule")
                },
                end.at,
                &rule.text,
            );
        }
    }
    Ok(())
}

/// This program as the model can run it. Codex's login shell may reset PATH.
pub(super) fn program() -> String {
    let Ok(path) = home::memory_cli() else {
        return PROGRAM.to_owned();
    };
    let is_always_found = ["/usr/bin", "/usr/local/bin", "/bin"]
        .iter()
        .any(|folder| path.parent() == Some(folder.as_ref()));
    let path = path.to_string_lossy();
    if is_always_found {
        PROGRAM.to_owned()
    } else if cfg!(windows) {
        format!("& '{}'", path.replace('\'', "''"))
    } else {
        shlex::try_quote(&path).map_or(PROGRAM.to_owned(), String::from)
    }
}
