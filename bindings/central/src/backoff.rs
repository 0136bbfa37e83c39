//! The record of failed pairings: a `Backoff`'s bytes, and then their date in milliseconds since
//! 1970. Without a date, each start of the app would begin the wait anew.

use pqair_bluetooth::{BACKOFF_LEN, Backoff};
use pqair_time::{Duration, Instant};

use crate::{Kind, Step};

/// Longer than any wait. A session's clock begins here, so that it can name the record's date.
const LONG_AGO: Duration = Duration::from_secs(4096);

/// The peripheral counts the same failure, and rounds its wait up to a tick of its own clock.
const MARGIN: Duration = Duration::from_millis(1200);

pub(crate) fn instant(elapsed: Duration) -> Instant {
    Instant::after_origin(LONG_AGO + elapsed)
}

/// Says whether the record is whole. A damaged one brings the longest wait.
pub(crate) fn restore(backoff: &Backoff, record: &[u8], unix_time: Duration) -> bool {
    let (stored, age) = match record.split_last_chunk() {
        Some((stored, date)) if stored.len() == BACKOFF_LEN => {
            let date = Duration::from_millis(u64::from_be_bytes(*date));
            // A clock that was set back must not make the wait last until it has caught up.
            (stored, (unix_time - date).max(date - unix_time))
        }
        _ => (record, Duration::ZERO),
    };
    backoff.restore_bytes(stored, Instant::after_origin(LONG_AGO - age)).is_ok()
}

/// When both ends will take another attempt.
pub(crate) fn next_attempt(backoff: &Backoff) -> Instant {
    backoff.not_before() + MARGIN
}

pub(crate) fn store(backoff: &Backoff, unix_time: Duration) -> Step {
    let date = (unix_time.as_nanos() / 1_000_000).to_be_bytes();
    let bytes = [&backoff.to_bytes()[..], &date].concat().into();
    Step { kind: Kind::StoreBackoff, number: 0, bytes }
}
