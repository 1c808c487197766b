use std::ops::Range;

use anyhow::{Context, Result};
use base::home::Home;
use base::text;
use capture::block::MARGIN;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use memory::frame::Kind;
use memory::language::dates;
use memory::recall::find::search::{self, Filter};

use crate::here::Here;
use crate::out::{self, Out, RETIRED, Style};

const PASSAGE_BYTES: usize = 280;

/// Find what was said or done, by its words and, if that is on, its meaning
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hooks-codex search rate limit last week\n  hooks-codex search --kind fix --file src/db.rs timeout\n  hooks-codex search --since 2026-11-01 --json -- --force"
)]
pub struct Search {
    /// Words, and optionally a date such as "yesterday" or "in May"; nothing in it is syntax
    #[arg(required_unless_present_any = ["since", "until", "kind", "branch", "file"])]
    query: Vec<String>,
    /// The most frames to print
    #[arg(long, short = 'n', default_value_t = 10)]
    limit: usize,
    /// Search every project
    #[arg(long)]
    all_projects: bool,
    /// Only from this day on: 2026-11-04, "last week", "3 days ago"
    #[arg(long, value_name = "DATE", value_parser = period)]
    since: Option<Range<i64>>,
    /// Only up to and including this day
    #[arg(long, value_name = "DATE", value_parser = period)]
    until: Option<Range<i64>>,
    /// Only these kinds
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = kind())]
    kind: Vec<Kind>,
    /// Only what was said on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only frames that name this path, or whose session changed it
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Print a JSON array of frames
    #[arg(long)]
    json: bool,
}

pub fn period(text: &str) -> Result<Range<i64>> {
    dates::parse(text, base::time::now()).context(
        "write a date as 2026-11-04, \"4 November 2026\", monday, \"last week\" or \"2 hours ago\"",
    )
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let kinds = || Kind::ALL.into_iter().filter(|kind| kind.is_searchable());
    let named = move |name: String| {
        kinds()
            .find(|kind| kind.name().eq_ignore_ascii_case(&name))
            .ok_or("no such kind")
    };
    PossibleValuesParser::new(kinds().map(Kind::name)).try_map(named)
}

impl Search {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let here = Here::open(home)?;
        let projects = here.scope(self.all_projects)?;
        let (query, mended) = search::query(home, &here.store, &projects, &self.query.join(" "))?;
        let dated = self.since.is_some() || self.until.is_some();
        let period = dated.then(|| {
            self.since.map_or(i64::MIN, |days| days.start)
                ..self.until.map_or(i64::MAX, |days| days.end)
        });
        let file = self
            .file
            .map(|file| file.trim_start_matches("./").to_owned());
        let filter = Filter {
            period,
            kinds: self.kind,
            branch: self.branch,
            file,
        };
        let hits = search::search(&here.store, &projects, &query, &filter, self.limit)?;
        if self.json {
            return out.json(
                &hits
                    .iter()
                    .map(|hit| hit.frame.with_summary())
                    .collect::<Vec<_>>(),
            );
        }
        if hits.is_empty() {
            here.remark_on_nothing("Nothing matches.")?;
        } else if !mended.is_empty() {
            out::remark(&format!("Also searched for: {}", mended.join(" ")));
        }
        for hit in hits {
            let whereabouts = hit.frame.whereabouts();
            let mut remarks = vec![whereabouts.as_str()];
            if here.store.holds_retired(&hit.frame)? {
                remarks.push(RETIRED);
            }
            if self.all_projects {
                remarks.push(hit.frame.project.as_str());
            }
            if hit.matches.is_empty() && hit.likeness.is_some() {
                remarks.push("by meaning");
            }
            out.heading(&hit.frame, remarks.join("  ").trim_start())?;
            let passage = text::one_line(&hit.passage(&query, PASSAGE_BYTES));
            let (mut line, mut done) = (MARGIN.to_owned(), 0);
            for found in query.matches(&passage) {
                let start = found.range.start.max(done);
                line += &passage[done..start];
                done = found.range.end.max(start);
                line += &out.paint(Style::Bold, &passage[start..done]);
            }
            out.painted(&(line + &passage[done..]))?;
        }
        Ok(())
    }
}
