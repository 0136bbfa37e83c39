//! Dates and validity periods, as a user gives them.

use std::ops::RangeInclusive;

use pqair_pki::UnixTime;

pub(super) const DAY_SECS: u64 = 86_400;
/// New certificates start this much early, so that a peer whose clock is slow accepts them.
const CLOCK_SKEW_SECS: u64 = 3_600;

/// A period of so many days from `start`, or else from now.
pub fn validity(start: Option<UnixTime>, days: u32) -> RangeInclusive<UnixTime> {
    let from = start.unwrap_or_else(UnixTime::now).as_secs();
    let end = UnixTime::from_secs(from.saturating_add(u64::from(days) * DAY_SECS));
    let early = UnixTime::from_secs(from.saturating_sub(CLOCK_SKEW_SECS));
    start.unwrap_or(early)..=end.min(UnixTime::NEVER)
}

/// Reads `2031-05-01`, `2031-05-01T12:00:00Z`, or seconds since 1970 after an `@`.
pub fn parse(text: &str) -> Result<UnixTime, String> {
    let text = text.trim().to_ascii_uppercase();
    let time = match text.strip_prefix('@') {
        Some(secs) => secs.parse().ok().map(UnixTime::from_secs),
        None if text.len() == "YYYY-MM-DD".len() => {
            UnixTime::from_rfc3339(&format!("{text}T00:00:00Z"))
        }
        None => UnixTime::from_rfc3339(&text.replacen(' ', "T", 1)),
    };
    if time > Some(UnixTime::NEVER) {
        return Err("that is after the year 9999; `@` takes seconds, not milliseconds".into());
    }
    time.ok_or_else(|| {
        "write a time from 1970 on, in UTC, as 2031-05-01, 2031-05-01T12:00:00Z or @1935403200"
            .into()
    })
}
