//! Which rules and notes stand. A scope's rows are gone through in the order of their times, so
//! the order in which they arrived does not matter.

use anyhow::Result;
use foldhash::HashMap;

use crate::frame::Id;
use crate::language::quote;
use crate::language::stance::Stance;
use crate::rule::{Reason, Retirement, Sort, Statement};
use crate::store::Store;

/// Fewer letters than this name no rule in particular.
const SHORTEST_NAME: usize = 4;

pub fn settle(store: &Store, scope: Id) -> Result<()> {
    let stored = store.statements(scope)?;
    let mut ledger = Ledger {
        rows: stored.clone(),
        by_action: HashMap::default(),
    };
    for index in 0..stored.len() {
        ledger.take(index);
    }
    for (before, after) in stored.iter().zip(&ledger.rows) {
        if before.retired != after.retired {
            store.save_retirement(after)?;
        }
    }
    store.update_upkeep(|upkeep| upkeep.statements += 1)
}

struct Ledger {
    rows: Vec<Statement>,
    /// The rules and notes so far, by the words of what they demand or forbid.
    by_action: HashMap<String, Vec<(usize, Stance)>>,
}

impl Ledger {
    fn take(&mut self, index: usize) {
        self.rows[index].retired = None;
        if let Some(flaw) = self.rows[index].about.flaw {
            return self.retire(index, index, flaw);
        }
        match self.rows[index].sort {
            Sort::Rule | Sort::Note => self.state(index),
            Sort::Outdated => self.outdate(index),
            Sort::Amendment => self.amend(index),
            Sort::Refused => {}
        }
    }

    /// A rule retires an earlier one only if it has the same words, or plainly negates or replaces them.
    fn state(&mut self, index: usize) {
        let stance = Stance::of(&self.rows[index].text);
        let is_rule = self.rows[index].sort == Sort::Rule;
        let mut ended = Vec::new();
        for (earlier, other) in self.rivals(index, &stance.action) {
            if other.forbids != stance.forbids {
                ended.extend(is_rule.then_some((*earlier, Reason::Replaced)));
            } else if other.replaced.is_none() || other.replaced == stance.replaced {
                ended.push((*earlier, Reason::Restated));
            }
        }
        if let Some(replaced) = stance.replaced.as_ref().filter(|_| is_rule) {
            let demanded = self
                .rivals(index, replaced)
                .filter(|(_, other)| !other.forbids);
            ended.extend(demanded.map(|(earlier, _)| (*earlier, Reason::Replaced)));
        }
        for (earlier, reason) in ended {
            self.retire(earlier, index, reason);
        }
        let same_action = self.by_action.entry(stance.action.clone()).or_default();
        same_action.retain(|(earlier, _)| self.rows[*earlier].stands());
        same_action.push((index, stance));
    }

    /// The standing rows of the same sort and folder that are about this action.
    fn rivals(&self, index: usize, action: &str) -> impl Iterator<Item = &(usize, Stance)> {
        let row = &self.rows[index];
        let is_rival = move |other: &Statement| {
            other.stands() && other.sort == row.sort && other.about.folder == row.about.folder
        };
        let same_action = self.by_action.get(action).into_iter().flatten();
        same_action.filter(move |(earlier, _)| *earlier != index && is_rival(&self.rows[*earlier]))
    }

    /// Retires the one rule or note that has the line's words. If several have them, none goes.
    fn outdate(&mut self, index: usize) {
        let line = &self.rows[index];
        let words = quote::folded(&line.text);
        let may_retire = |row: &Statement| match row.sort {
            // The user must have taken it back after they said it.
            Sort::Rule => line.about.since > Some(row.at),
            _ => row.about.frame != line.about.frame,
        };
        let candidates = self.rows[..index]
            .iter()
            .enumerate()
            .filter(|(_, row)| row.stands() && may_retire(row));
        let mut named: Vec<_> = candidates
            .map(|(earlier, row)| (earlier, quote::folded(&row.text)))
            .collect();
        named.retain(|(_, text)| text.contains(&words));
        if named.iter().any(|(_, text)| *text == words) {
            named.retain(|(_, text)| *text == words);
        }
        if let [(earlier, _)] = named[..]
            && words.len() >= SHORTEST_NAME
        {
            self.retire(earlier, index, Reason::Outdated);
        }
    }

    fn amend(&mut self, index: usize) {
        let Some(amendment) = self.rows[index].about.amendment else {
            return;
        };
        let earlier = &self.rows[..index];
        // A rule's id changes with its text, as when more of it is redacted.
        let by_text = || {
            earlier.iter().rposition(|row| {
                matches!(row.sort, Sort::Rule | Sort::Note) && row.text == self.rows[index].text
            })
        };
        let Some(target) = earlier
            .iter()
            .position(|row| row.id == amendment.rule)
            .or_else(by_text)
        else {
            return;
        };
        if amendment.stands {
            self.rows[target].retired = None;
            self.state(target);
        } else {
            self.retire(target, index, Reason::ByCommand);
        }
    }

    fn retire(&mut self, index: usize, by: usize, reason: Reason) {
        let Statement { at, id, about, .. } = &self.rows[by];
        self.rows[index].retired = Some(Retirement {
            at: *at,
            reason,
            by: *id,
            session: about.session.clone(),
        });
    }
}
