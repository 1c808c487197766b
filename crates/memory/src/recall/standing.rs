//! The rules that stand: the project's and the global ones, without those that a later rule
//! restates or reverses. It is worked out on reading, so the order of arrival does not matter.

use std::ops::ControlFlow;

use anyhow::Result;
use foldhash::HashSet;

use crate::frame::{Frame, GLOBAL};
use crate::language::topic::Topic;
use crate::store::{Highlight, Project, Store};

pub struct Rule {
    pub rule: Highlight,
    /// The frame that states it.
    pub frame: Frame,
}

/// Newest first. It stops reading once it has `bytes` of rules.
pub fn rules(store: &Store, project: Option<&Project>, bytes: usize) -> Result<Vec<Rule>> {
    let global = store.project(GLOBAL)?;
    let mut found = Vec::new();
    for project in project.into_iter().chain(&global) {
        let (mut seen, mut newer, mut size) = (HashSet::default(), Vec::<Topic>::new(), 0);
        store.each_highlight(project, true, |rule| {
            if seen.insert(rule.topic.clone()) {
                let topic = serde_json::from_str(&rule.topic)?;
                if !newer.iter().any(|newer| newer.overrides(&topic)) {
                    size += rule.text.len() + LINE_OVERHEAD;
                    found.push((project, rule));
                }
                newer.push(topic);
            }
            Ok(if size > bytes { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
    }
    found.sort_by_key(|(_, rule)| std::cmp::Reverse(rule.at));
    let (mut rules, mut newer) = (Vec::new(), Vec::<Topic>::new());
    for (project, rule) in found {
        // Only here do a project's rules and the global ones meet.
        if global.is_some() {
            let topic = serde_json::from_str(&rule.topic)?;
            if newer.iter().any(|newer| newer.overrides(&topic)) {
                continue;
            }
            newer.push(topic);
        }
        rules.extend(store.frame(project, rule.frame)?.map(|frame| Rule { rule, frame }));
    }
    Ok(rules)
}

/// The date, label and quotes around a rule in the brief.
const LINE_OVERHEAD: usize = 20;
