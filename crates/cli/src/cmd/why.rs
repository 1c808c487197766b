use anyhow::Result;
use base::home::Home;
use base::text;
use base::text::count;
use base::time::DAY;
use capture::health;
use memory::shown::{self, Injection, Told};
use memory::time;

use crate::here::Here;
use crate::out::{Out, Style};

/// Explain what the latest session was last told, or why it was told nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex why\n  hooks-codex why --json")]
pub struct Why {
    /// Print a JSON array, newest first
    #[arg(long)]
    json: bool,
}

impl Why {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let mut history = shown::history(home, &here.project.id, base::time::now() - 30 * DAY)?
            .into_iter()
            .rev();
        let latest = history.next();
        // After a silence, also what came before it.
        let earlier = latest
            .as_ref()
            .filter(|latest| latest.notes.is_empty())
            .and_then(|_| history.find(|earlier| !earlier.notes.is_empty()));
        let mut injections: Vec<_> = latest.into_iter().chain(earlier).collect();
        for told in injections
            .iter_mut()
            .flat_map(|injection| &mut injection.notes)
        {
            // A pattern that was added since may hide some of the words that matched.
            let text = here
                .store
                .find(told.frame)?
                .map(|(_, frame)| frame.text)
                .unwrap_or_default();
            told.terms.retain(|term| text.contains(term));
        }
        if self.json {
            return out.json(&injections);
        }
        let since = injections.first().map_or(0, |latest| latest.at);
        for fault in health::faults(home).iter().filter(|fault| fault.at > since) {
            out.say(format_args!(
                "{}  a hook failed: {}",
                time::date_and_time(fault.at),
                fault.message
            ))?;
        }
        if injections.is_empty() {
            out.say("No hook has asked for memory in this project lately. `hooks-codex verify` checks that they run.")?;
        }
        injections
            .iter()
            .try_for_each(|injection| explain(&here, injection, out))
    }
}

fn explain(here: &Here, injection: &Injection, out: &mut Out) -> Result<()> {
    let outcome = if injection.bytes == 0 {
        format!("nothing, because {}", injection.reason)
    } else {
        count(injection.bytes, "byte")
    };
    let title = format!(
        "{}  {} injected {outcome}",
        time::date_and_time(injection.at),
        injection.event
    );
    out.painted(&out.paint(Style::Bold, &title))?;
    for note in &injection.notes {
        let Some((_, frame)) = here.store.find(note.frame)? else {
            continue;
        };
        let reason = reason(note);
        out.heading(&frame, &reason)?;
        let shown = here
            .store
            .statement(note.id)?
            .map_or_else(|| frame.summary(), |rule| rule.text);
        out.quote(&text::clip(&text::one_line(&shown), 200))?;
    }
    Ok(())
}

/// What found a line: its words, its meaning or both.
fn reason(note: &Told) -> String {
    let Some(score) = note.score else {
        return format!("as: {}", note.label);
    };
    let mut evidence = Vec::new();
    if !note.terms.is_empty() {
        evidence.push(format!(
            "matched {} (score {score:.2})",
            note.terms.join(", ")
        ));
    }
    if let Some(similarity) = note.similarity {
        evidence.push(format!("is near in meaning (similarity {similarity:.2})"));
    }
    if evidence.is_empty() {
        return "answers a question that matched".to_owned();
    }
    evidence.join(" and ")
}
