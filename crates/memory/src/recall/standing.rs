//! The rules that stand: the project's and the global ones, without those that a later rule
//! restates or reverses. It is worked out on reading, so the order of arrival does not matter.

use std::ops::ControlFlow;

use anyhow::Result;
use foldhash::HashSet;

use crate::analysis;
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
    // What is taken back in a project hides a global rule there too.
    let (mut found, mut retracted) = (Vec::new(), Vec::<(i64, Topic)>::new());
    for project in project.into_iter().chain(&global) {
        let (mut seen, mut newer, mut size) = (HashSet::default(), Vec::<Topic>::new(), 0);
        store.each_highlight(project, true, |rule| {
            if rule.text.is_empty() || seen.insert(rule.topic.clone()) {
                let topic = serde_json::from_str(&rule.topic)?;
                let overridden = newer
                    .iter()
                    .chain(
                        retracted
                            .iter()
                            .filter(|(at, later)| *at >= rule.at && !later.agrees_with(&topic))
                            .map(|(_, later)| later),
                    )
                    .any(|newer| newer.overrides(&topic));
                if rule.text.is_empty() {
                    retracted.push((rule.at, topic));
                    return Ok(ControlFlow::Continue(()));
                }
                if !overridden {
                    // One that could never fit must not keep the older ones out.
                    size += Some(rule.text.len() + LINE_OVERHEAD)
                        .filter(|line| *line < bytes / 2)
                        .unwrap_or(0);
                    found.push((project, rule));
                }
                newer.push(topic);
            }
            Ok(if size > bytes {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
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
        rules.extend(
            store
                .frame(project, rule.frame)?
                .map(|frame| Rule { rule, frame }),
        );
    }
    Ok(rules)
}

/// Cuts out of a frame the rules that later words have reversed, so that recall does not bring them back.
pub fn drop_reversed(store: &Store, project: &Project, frame: &mut Frame) -> Result<()> {
    let mut stated: Vec<_> = analysis::rules(frame)
        .into_iter()
        .map(|(_, rule)| (rule.to_owned(), Topic::of(rule)))
        .collect();
    if stated.is_empty() {
        return Ok(());
    }
    for project in [project].into_iter().chain(&store.project(GLOBAL)?) {
        store.each_highlight(project, true, |later| {
            if later.at <= frame.at {
                return Ok(ControlFlow::Break(()));
            }
            let topic: Topic = serde_json::from_str(&later.topic)?;
            let reversed = |(_, own): &mut (String, Topic)| {
                topic.overrides(own) && !(later.text.is_empty() && topic.agrees_with(own))
            };
            stated
                .extract_if(.., reversed)
                .for_each(|(rule, _)| frame.text = frame.text.replace(&rule, "").trim().to_owned());
            Ok(ControlFlow::Continue(()))
        })?;
    }
    Ok(())
}

/// The date, label and quotes around a rule in the brief.
const LINE_OVERHEAD: usize = 20;
