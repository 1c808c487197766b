//! One self-contained page of a project's memory. Stored text reaches it escaped, or as JSON that
//! the script puts into text nodes, and its policy allows no request and no other script.

mod chart;
mod markdown;
mod statements;
mod timeline;
mod words;

use anyhow::Result;
use base::home::Home;
use base::text::{self, count};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capture::gate::Gate;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use memory::frame::Kind;
use memory::time;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::here::Here;
use timeline::Timeline;
use words::Words;

/// Each module comes after those that it imports.
const MODULES: [&str; 3] = [
    include_str!("matching.js"),
    include_str!("cards.js"),
    include_str!("page.js"),
];
const STYLE: &str = include_str!("page.css");

pub fn page(home: &Home, here: &Here, brief: &str) -> Result<String> {
    let mut words = Words::default();
    let timeline = Timeline::read(home, here, &mut words)?;
    let statements = statements::panels(here, &mut words)?;
    let data = json!({"sessions": timeline.sessions, "words": words.into_json()});
    let script = script();
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'",
        BASE64_STANDARD.encode(Sha256::digest(&script))
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { "Memory of " (here.project.id) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                a #skip href="#timeline" { "Skip to the sessions" }
                (header(home, here, &timeline)?)
                main {
                    aside {
                        (statements)
                        details #brief .panel open {
                            summary { h2 { "What the next session is told" } }
                            pre { (brief) }
                        }
                        @if !timeline.times.is_empty() {
                            details #activity .panel open { summary { h2 { "Activity" } } (chart::chart(&timeline.times)) }
                        }
                    }
                    (sessions(here, &timeline)?)
                }
                p #copied role="status" {}
                script #data type="application/json" { (PreEscaped(data.to_string().replace('<', "\\u003c"))) }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    // A character such as U+202E would reverse the rest of its line.
    Ok(text::printable(&page.into_string()))
}

/// The modules as one, since a page that stands alone has nowhere to import from.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    lines
        .filter(|line| !line.starts_with("import "))
        .collect::<Vec<_>>()
        .join("\n")
}

fn header(home: &Home, here: &Here, timeline: &Timeline) -> Result<Markup> {
    let gate = Gate::load(home)?;
    let is_excluded = gate.excludes_session(&std::env::current_dir()?, &here.project);
    let kinds = Kind::ALL.into_iter().filter(|kind| kind.is_searchable());
    Ok(html! {
        header {
            h1 { (here.project.id) }
            p.quiet {
                (count(timeline.sessions.len(), "session")) " with " (count(timeline.times.len(), "frame"))
                ", as of " (time::date_and_time(base::time::now()))
            }
            @if gate.pauses.is_paused() {
                p.notice { "Capture is paused, so nothing new is remembered. Run " code { "hooks-codex resume" } " to go on." }
            } @else if is_excluded {
                p.notice { "Your settings exclude this folder, so nothing new is remembered." }
            }
            form #filters role="search" {
                input #search type="search" placeholder="Search memory (press /)" aria-label="Search memory" autocomplete="off";
                label { "From " input #from type="date"; }
                label { "To " input #to type="date"; }
                label { "Kind " select #kind { option value="" { "any" } @for kind in kinds { option { (kind.name()) } } } }
                label { "Branch " select #branch { option value="" { "any" } @for branch in &timeline.branches { option value=(branch) { (branch) } } } }
            }
        }
    })
}

fn sessions(here: &Here, timeline: &Timeline) -> Result<Markup> {
    Ok(html! {
        div #timeline tabindex="-1" {
            section #results hidden {
                h2 #found aria-live="polite" {}
                @if timeline.left_out > 0 {
                    p.notice {
                        "This search is partial: the page leaves out " (count(timeline.left_out, "older session")) ". "
                        code { "hooks-codex search" } " covers them all."
                    }
                }
                div #hits {}
                button #more-hits hidden { "Show more matches" }
            }
            section {
                h2 #listed { "Sessions" }
                @if timeline.sessions.is_empty() { (first_steps(here)?) }
                div #list {}
                button #more hidden { "Show more sessions" }
                @if timeline.left_out > 0 {
                    p.quiet { "The page leaves out " (count(timeline.left_out, "older session")) ". " code { "hooks-codex log" } " lists them." }
                }
                noscript { "The timeline needs JavaScript." }
            }
        }
    })
}

fn first_steps(here: &Here) -> Result<Markup> {
    Ok(html! {
        div.frame {
            p { "No sessions yet. To fill this page:" }
            ol {
                li { "Run " code { "hooks-codex install --trust" } " once, and check it with " code { "hooks-codex verify" } "." }
                li { "Work with Codex in this project, or add your earlier sessions with " code { "hooks-codex import" } "." }
                li { "Run " code { "hooks-codex view" } " again." }
            }
            @if let Some(hint) = here.hint_at_similar_project()? { p.notice { (hint) } }
        }
    })
}
