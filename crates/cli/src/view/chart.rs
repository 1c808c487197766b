//! The chart of a project's activity.

use base::text::count;
use base::time::DAY;
use maud::{Markup, html};
use memory::time;

const CHART_DAYS: usize = 90;

/// Frames a day, up to the day of the newest.
pub fn chart(times: &[i64]) -> Markup {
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
