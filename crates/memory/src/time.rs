//! Stored times are milliseconds since the epoch. People read them in their own time zone.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serializer};

pub fn timestamp(at: i64) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

pub fn local(at: i64) -> DateTime {
    TimeZone::system().to_datetime(timestamp(at))
}

pub fn date(at: i64) -> String {
    local(at).date().to_string()
}

pub fn date_and_time(at: i64) -> String {
    local(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn start_of(day: Date) -> Option<i64> {
    Some(day.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_millisecond())
}

/// With `#[serde(with)]`, a time is RFC 3339.
pub fn serialize<S: Serializer>(at: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{:.3}", timestamp(*at)))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    Timestamp::deserialize(deserializer).map(Timestamp::as_millisecond)
}
