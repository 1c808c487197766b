//! Stored times are milliseconds since the epoch. People read them in their own time zone.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serializer};

pub fn timestamp(at: i64) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

pub fn local(at: i64) -> DateTime {
    offset(timestamp(at)).to_datetime(timestamp(at))
}

pub fn date(at: i64) -> String {
    local(at).date().to_string()
}

pub fn date_and_time(at: i64) -> String {
    local(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn start_of(day: Date) -> Option<i64> {
    let midnight = |offset: Offset| offset.to_timestamp(day.at(0, 0, 0, 0)).ok();
    // The first guess is near enough to find the offset that holds on that day.
    Some(midnight(offset(midnight(offset(midnight(Offset::UTC)?))?))?.as_millisecond())
}

/// The C library reads one file for this. jiff lists the whole zone database, which takes a millisecond.
#[cfg(unix)]
fn offset(at: Timestamp) -> Offset {
    // SAFETY: zero is a valid `tm`, both pointers outlive the call, and we never change the environment.
    let local = unsafe {
        let mut local = std::mem::zeroed();
        libc::localtime_r(&(at.as_second() as _), &mut local);
        local
    };
    Offset::from_seconds(local.tm_gmtoff as i32).unwrap_or(Offset::UTC)
}

#[cfg(not(unix))]
fn offset(at: Timestamp) -> Offset {
    jiff::tz::TimeZone::system().to_offset(at)
}

/// With `#[serde(with)]`, a time is RFC 3339.
pub fn serialize<S: Serializer>(at: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{:.3}", timestamp(*at)))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    Timestamp::deserialize(deserializer).map(Timestamp::as_millisecond)
}
