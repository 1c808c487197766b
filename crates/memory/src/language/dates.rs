//! The period that a query names: "yesterday", "last week", "3 days ago", "in May 2023", "2026-11-04".

use std::ops::Range;

use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::time;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const COUNTS: &str = "a one two three four five six seven eight nine ten";

/// The period, and the query without the words that name it.
pub fn extract(query: &str, now: i64) -> Option<(Range<i64>, String)> {
    let chunks: Vec<_> = query.split_whitespace().collect();
    let lower: Vec<_> = chunks
        .iter()
        .map(|chunk| {
            chunk
                .trim_matches(|c: char| !c.is_alphanumeric())
                .to_ascii_lowercase()
        })
        .collect();
    let words: Vec<_> = lower.iter().map(String::as_str).collect();
    let today = std::cell::LazyCell::new(|| time::local(now).date());
    (0..words.len()).find_map(|at| {
        let (used, days) =
            relative(&words[at..], || *today).or_else(|| absolute(&words[at..], || *today))?;
        let rest = [&chunks[..at], &chunks[at + used..]].concat().join(" ");
        Some((time::start_of(days.start)?..time::start_of(days.end)?, rest))
    })
}

/// A text that is nothing but a date. It may be shorter than in a query, where "may" or "2 weeks" is no date.
pub fn parse(text: &str, now: i64) -> Option<Range<i64>> {
    let text = text.trim().to_ascii_lowercase();
    let today = time::local(now).date();
    let is_today = position(WEEKDAYS, &text) == Some(today.weekday().to_monday_zero_offset());
    let wordings = if is_today {
        vec!["today".to_owned()]
    } else {
        vec![
            text.clone(),
            format!("on {text}"),
            format!("in {text}"),
            format!("past {text}"),
        ]
    };
    let whole = |wording: &String| extract(wording, now).filter(|(_, rest)| rest.is_empty());
    let in_words = wordings.iter().find_map(whole).map(|(period, _)| period);
    in_words
        .or_else(|| in_digits(&text))
        .or_else(|| moment(&text, now).map(|at| at..at))
}

/// "2026-12" or "2027-1-2".
fn in_digits(text: &str) -> Option<Range<i64>> {
    let (start, length) = match text.matches('-').count() {
        1 => (
            Date::strptime("%Y-%m-%d", format!("{text}-1")).ok()?,
            1.month(),
        ),
        _ => (Date::strptime("%Y-%m-%d", text).ok()?, 1.day()),
    };
    let end = start
        .checked_add(length)
        .ok()
        .filter(|_| start.year() >= 1970)?;
    Some(time::start_of(start)?..time::start_of(end)?)
}

/// "2 hours ago", or a date with a time of day.
fn moment(text: &str, now: i64) -> Option<i64> {
    if let Ok(duration) = text.parse::<SignedDuration>() {
        return now.checked_sub(duration.abs().as_millis().try_into().ok()?);
    }
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Some(exact.as_millisecond());
    }
    let local: DateTime = text.parse().ok()?;
    let since_midnight = local.time().duration_since(Time::midnight());
    Some(time::start_of(local.date())? + since_midnight.as_millis() as i64)
}

fn position(list: &str, word: &str) -> Option<i8> {
    list.split(' ')
        .position(|name| name == word)
        .map(|index| index as i8)
}

/// How many words it takes, and the days that they mean.
fn relative(words: &[&str], today: impl Fn() -> Date) -> Option<(usize, Range<Date>)> {
    let count = |word: &str| {
        word.parse::<i16>()
            .ok()
            .or(position(COUNTS, word).map(|index| index.max(1).into()))
            .map(i32::from)
    };
    let unit = |word: &str| {
        [("day", 1), ("week", 7), ("month", 30), ("year", 365)]
            .into_iter()
            .find(|(name, _)| word.trim_end_matches('s') == *name)
            .map(|(_, days)| days)
    };
    let weekday = || i32::from(today().weekday().to_monday_zero_offset());
    let (used, from, to) = match *words {
        ["today" | "tonight", ..] => (1, 0, 0),
        ["this", "morning" | "afternoon" | "evening", ..] => (2, 0, 0),
        ["last", "night", ..] => (2, 1, 0),
        ["yesterday", ..] => (1, 1, 1),
        ["this", "week", ..] => (2, weekday(), 0),
        ["this", "month", ..] => (2, i32::from(today().day()) - 1, 0),
        // People mean either the calendar's last one or the days just gone.
        ["last" | "past", "week", ..] => (2, weekday() + 7, (weekday() + 1).min(3)),
        ["last" | "past", "month", ..] => (
            2,
            i32::from(today().day()) + 30,
            i32::from(today().day()).min(14),
        ),
        [number, span, "ago", ..] => {
            let (days, slack) = (count(number)?.checked_mul(unit(span)?)?, unit(span)? / 2);
            (3, days + slack, days - slack)
        }
        ["last" | "past", number, span, ..] if unit(span).is_some() => {
            (3, count(number)?.checked_mul(unit(span)?)?, 0)
        }
        ["last" | "on", name, ..] => {
            let days = (-i32::from(position(WEEKDAYS, name)?) + weekday() - 1).rem_euclid(7) + 1;
            (2, days, days)
        }
        _ => return None,
    };
    let back = |days: i32| {
        today()
            .checked_sub(jiff::SignedDuration::from_hours(24 * i64::from(days)))
            .ok()
    };
    Some((used, back(from)?..back(to - 1)?))
}

fn absolute(words: &[&str], today: impl Fn() -> Date) -> Option<(usize, Range<Date>)> {
    let word = |at: usize| words.get(at).copied().unwrap_or_default();
    if word(0).len() == 10 && word(0).as_bytes()[4] == b'-' {
        let day: Date = word(0).parse().ok()?;
        return Some((1, day..day.tomorrow().ok()?));
    }
    let day = |at| {
        word(at)
            .trim_end_matches(char::is_alphabetic)
            .parse::<i8>()
            .ok()
            .filter(|day| (1..=31).contains(day))
    };
    let announced = matches!(word(0), "in" | "during");
    let month_at = usize::from(day(0).is_some() || announced);
    let name = word(month_at);
    let month = MONTHS
        .split(' ')
        .position(|month| month == name || (name.len() == 3 && month.starts_with(name)))?
        as i8
        + 1;
    let year_at = month_at + 1 + usize::from(day(0).is_none() && day(month_at + 1).is_some());
    let day = day(0).or(day(month_at + 1));
    let year = word(year_at)
        .parse::<i16>()
        .ok()
        .filter(|year| (1970..3000).contains(year));
    if day.is_none() && year.is_none() && !announced {
        return None;
    }
    let in_year = |year| Date::new(year, month, day.unwrap_or(1)).ok();
    let start = match year {
        Some(year) => in_year(year)?,
        None => in_year(today().year())
            .filter(|start| *start <= today())
            .or(in_year(today().year() - 1))?,
    };
    let end = start
        .checked_add(if day.is_some() { 1.day() } else { 1.month() })
        .ok()?;
    Some((year_at + usize::from(year.is_some()), start..end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_takes_a_date_in_short_forms() {
        // A Wednesday.
        let now = time::start_of(jiff::civil::date(2027, 1, 6)).unwrap() + 12 * base::time::HOUR;
        let start = |text| parse(text, now).map(|period| time::date_and_time(period.start));
        for (text, expected) in [
            ("Monday", "2027-01-04 00:00"),
            ("wednesday", "2027-01-06 00:00"),
            ("december", "2026-12-01 00:00"),
            ("2026-12", "2026-12-01 00:00"),
            ("2027-1-2", "2027-01-02 00:00"),
            ("1 week", "2026-12-30 00:00"),
            ("2 hours ago", "2027-01-06 10:00"),
            ("2027-01-04T10:00", "2027-01-04 10:00"),
        ] {
            assert_eq!(start(text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(
            [start("01/02/2027"), start("1-2"), start("soon")],
            [None, None, None]
        );
    }

    #[test]
    fn periods_are_read_and_taken_out_of_the_query() {
        let wednesday = time::start_of(jiff::civil::date(2027, 1, 13)).unwrap() + 3_600_000;
        let read = |query| {
            extract(query, wednesday).map(|(days, rest)| {
                format!(
                    "{}..{} {rest}",
                    time::date(days.start),
                    time::date(days.end)
                )
            })
        };
        assert_eq!(
            read("cache bug yesterday?").unwrap(),
            "2027-01-12..2027-01-13 cache bug"
        );
        assert_eq!(
            read("last week login").unwrap(),
            "2027-01-04..2027-01-11 login"
        );
        assert_eq!(read("x two days ago").unwrap(), "2027-01-11..2027-01-12 x");
        assert_eq!(read("x on Friday").unwrap(), "2027-01-08..2027-01-09 x");
        assert_eq!(read("x in May").unwrap(), "2026-05-01..2026-06-01 x");
        assert_eq!(
            read("x 3rd June, 2023").unwrap(),
            "2023-06-03..2023-06-04 x"
        );
        assert_eq!(read("x 2026-11-04").unwrap(), "2026-11-04..2026-11-05 x");
        assert_eq!(read("it may fail on the last day"), None);
    }
}
