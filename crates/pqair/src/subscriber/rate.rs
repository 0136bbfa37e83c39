//! A limit on the log's lines of each kind.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pqair_gateway::metrics::LINES_LEFT_OUT;
use tracing::callsite::Identifier;

/// A kind that has been quiet may spend this much of its rate at once.
const BURST: Duration = Duration::from_secs(10);

/// A kind of line is where in the code it is logged, with its cause if it has one.
pub struct Limiter<K = (Identifier, String)> {
    /// What a line costs.
    interval: Duration,
    kinds: Mutex<HashMap<K, Bucket>>,
}

struct Bucket {
    /// When the lines so far will have been paid for.
    spent_until: Instant,
    /// How many have been left out, and the first of them.
    left_out: Option<(u64, String)>,
}

impl<K: Hash + Eq> Limiter<K> {
    pub fn new(lines_a_second: u32) -> Self {
        Self { interval: Duration::from_secs(1) / lines_a_second, kinds: Mutex::default() }
    }

    /// Whether the line may be printed.
    pub fn admit(&self, kind: K, message: &str, now: Instant) -> bool {
        let mut kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        let bucket = kinds.entry(kind).or_insert(Bucket { spent_until: now, left_out: None });
        let is_admitted = bucket.spent_until < now + BURST;
        if is_admitted {
            bucket.spent_until = bucket.spent_until.max(now) + self.interval;
        } else {
            bucket.left_out.get_or_insert_with(|| (0, message.to_owned())).0 += 1;
            LINES_LEFT_OUT.count(["rate"]);
        }
        is_admitted
    }

    pub fn take_left_out(&self) -> Vec<(u64, String)> {
        let mut kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        kinds.values_mut().filter_map(|it| it.left_out.take()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_has_a_burst_and_then_its_rate_and_takes_nothing_from_another() {
        let (limiter, start) = (Limiter::new(2), Instant::now());
        let admitted = |kind, secs| {
            let now = start + Duration::from_secs(secs);
            (0..100).filter(|number| limiter.admit(kind, &format!("line {number}"), now)).count()
        };
        assert_eq!([admitted('a', 0), admitted('a', 3)], [20, 6]);
        assert_eq!(limiter.take_left_out(), [(174, "line 20".into())]);
        assert_eq!(limiter.take_left_out(), []);
        assert_eq!([admitted('b', 3), admitted('a', 3600)], [20, 20]);
    }
}
