//! One self-contained page of a project's memory. Stored text reaches it escaped, or as JSON that
//! the script puts into text nodes, and its policy allows no request and no other script.

use anyhow::Result;
use base::time::DAY;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use memory::recall::outline::Outline;
use memory::recall::rules;
use memory::time;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::here::Here;
use base::text::count;

const SCRIPT: &str = include_str!("page.js");
const STYLE: &str = include_str!("page.css");
/// A browser holds all of them, so older sessions are left to `search`.
const FRAME_LIMIT: usize = 50_000;
const CHART_DAYS: usize = 90;

pub fn page(here: &Here, brief: &str) -> Result<String> {
    let project = here.row()?;
    let (mut sessions, mut times, mut total) = (Vec::new(), Vec::new(), 0);
    if let Some(project) = &project {
        total = here.store.count(project)?;
        for session in here.store.sessions(project, usize::MAX)? {
            if times.len() >= FRAME_LIMIT {
                break;
            }
            let frames = here.store.timeline(project, session.key)?;
            times.extend(frames.iter().map(|(_, frame)| frame.at));
            let frames: Vec<_> = frames
                .iter()
                .map(|(_, frame)| {
                    json!([
                        frame.id,
                        frame.kind.name(),
                        frame.at,
                        frame.text,
                        frame.origin()
                    ])
                })
                .collect();
            sessions.push(
                json!({"outline": Outline::of(&here.store, project, session)?, "frames": frames}),
            );
        }
    }
    let rules = rules::standing(&here.store, &here.project, usize::MAX)?;
    let script = SCRIPT.replace("\r\n", "\n");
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
                header {
                    div {
                        h1 { (here.project.id) }
                        p.quiet {
                            @if times.len() < total as usize { "The latest " (times.len()) " of " }
                            (count(total, "frame")) " in " (count(sessions.len(), "session")) ", as of " (time::date_and_time(base::time::now()))
                        }
                    }
                    input #search type="search" placeholder="Search memory (press /)" aria-label="Search memory" autocomplete="off";
                }
                main {
                    section #timeline {
                        h2 #found aria-live="polite" { "Sessions" }
                        div #list {}
                        button #more hidden { "Show more" }
                        noscript { "The timeline needs JavaScript." }
                    }
                    aside {
                        section { h2 { "Activity" } (chart(&times)) }
                        section {
                            h2 { "Standing rules" }
                            @if rules.is_empty() { p.quiet { "None yet." } }
                            @for rule in &rules {
                                div.frame { div.meta { (time::date(rule.at)) button data-forget=(rule.id) { "Copy forget" } } p { (rule.text) } }
                            }
                        }
                        section {
                            h2 { "What the next session is told" }
                            @if brief.is_empty() { p.quiet { "Nothing yet." } } @else { pre { (brief) } }
                        }
                    }
                }
                p #copied role="status" {}
                script #data type="application/json" { (PreEscaped(serde_json::to_string(&sessions)?.replace('<', "\\u003c"))) }
                script { (PreEscaped(script)) }
            }
        }
    };
    Ok(page.into_string())
}

/// Frames a day, up to the day of the newest.
fn chart(times: &[i64]) -> Markup {
    let newest = times.iter().copied().max().unwrap_or_else(base::time::now);
    let first = time::start_of(time::local(newest).date()).unwrap_or(newest)
        - (CHART_DAYS as i64 - 1) * DAY;
    let mut days = [0; CHART_DAYS];
    times
        .iter()
        .filter(|at| **at >= first)
        .for_each(|at| days[(((at - first) / DAY) as usize).min(CHART_DAYS - 1)] += 1);
    let busiest = days.into_iter().max().unwrap_or(0);
    let date = |day: usize| time::date(first + day as i64 * DAY + DAY / 2);
    html! {
        svg viewBox=(format!("0 0 {} 60", CHART_DAYS * 4)) role="img" aria-label=(format!("Frames a day over {CHART_DAYS} days, at most {busiest}")) {
            @for (day, frames) in days.into_iter().enumerate() {
                @let height = (frames * 60 / busiest.max(1)).max(if frames > 0 { 3 } else { 1 });
                rect.idle[frames == 0] x=(day * 4) y=(60 - height) width="3" height=(height) { title { (date(day)) ": " (count(frames, "frame")) } }
            }
        }
        div.meta { span { (date(0)) } span { "up to " (count(busiest, "frame")) " a day" } span { (date(CHART_DAYS - 1)) } }
    }
}
