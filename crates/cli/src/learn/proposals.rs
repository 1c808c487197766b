//! What the model's reply proposes, as far as the user's own words bear it out.

use foldhash::HashSet;
use memory::derive::checked_rule;
use memory::frame::{Frame, Id};
use memory::language::memory_lines::{self, MemoryLine};
use memory::language::quote;
use memory::rule::{Sort, Statement};

/// A model that overuses the lines can propose no more than this for a batch.
const LINES_A_BATCH: usize = 30;

pub enum Proposal {
    Save(Box<Statement>),
    Retire {
        rule: Id,
        words: String,
        since: String,
    },
}

/// A rule among the `known` ones is not proposed again, even if it was retired.
pub fn checked(reply: &str, prompts: &[Frame], known: &[Statement]) -> Vec<Proposal> {
    let prompts: Vec<_> = prompts.iter().collect();
    let rules: Vec<_> = known.iter().filter(|row| row.sort == Sort::Rule).collect();
    let is_the_users_choice = |rule: &&&Statement| rule.about.flaw.is_none();
    let mut seen: HashSet<_> = rules
        .iter()
        .filter(is_the_users_choice)
        .map(|rule| quote::folded(&rule.text))
        .collect();
    let mut proposals = Vec::new();
    for (_, line) in memory_lines::find(reply).take(LINES_A_BATCH) {
        match line {
            MemoryLine::Rule {
                quote,
                occasion,
                is_global,
            } => {
                let rule = checked_rule(&prompts, quote, occasion, is_global);
                let new = rule.filter(|rule| seen.insert(quote::folded(&rule.text)));
                proposals.extend(new.map(|rule| Proposal::Save(Box::new(rule))));
            }
            MemoryLine::Outdated {
                words,
                since: Some(since),
            } => {
                proposals.extend(retirement(&rules, &prompts, words, since));
            }
            _ => {}
        }
    }
    proposals
}

/// The words must name one standing rule, and the user must have taken it back after stating it.
fn retirement(
    rules: &[&Statement],
    prompts: &[&Frame],
    words: &str,
    since: &str,
) -> Option<Proposal> {
    let is_named = |rule: &&&Statement| rule.stands() && quote::locate(&rule.text, words).is_some();
    let named: Vec<_> = rules.iter().filter(is_named).collect();
    let [rule] = named[..] else { return None };
    let mut later = prompts.iter().filter(|prompt| prompt.at > rule.at);
    later.find_map(|prompt| quote::locate(prompt.typed()?, since))?;
    Some(Proposal::Retire {
        rule: rule.id,
        words: rule.text.clone(),
        since: since.to_owned(),
    })
}
