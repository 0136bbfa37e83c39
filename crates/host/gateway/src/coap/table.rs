//! The gateway's storage, bounded in count, size and time.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use pqair_edhoc::server::Buffer;
use pqair_edhoc::server::many::Table;
use pqair_time::{Duration, Instant};

use super::shares::Shares;

/// A buffer that takes only as much memory as it holds.
#[derive(Debug)]
pub(super) struct GrowingBuffer {
    bytes: Vec<u8>,
    limit: usize,
}

impl GrowingBuffer {
    pub(super) fn up_to(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit }
    }
}

impl AsRef<[u8]> for GrowingBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsMut<[u8]> for GrowingBuffer {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl Buffer for GrowingBuffer {
    fn capacity(&self) -> usize {
        self.limit
    }

    fn resize(&mut self, len: usize) {
        self.bytes.reserve_exact(len.saturating_sub(self.bytes.len()));
        self.bytes.resize(len, 0);
        self.bytes.shrink_to_fit();
    }
}

/// The order in which entries give way: the retired first, and then the oldest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    active: bool,
    since: Instant,
    serial: u64,
}

pub(super) struct BoundedTable<K, V> {
    /// Boxed, so that no secret is left behind when the map grows.
    entries: HashMap<K, (Rank, Box<V>)>,
    order: BTreeSet<(Rank, K)>,
    make: Box<dyn Fn() -> V + Send>,
    capacity: usize,
    lifetime: Duration,
    grace: Duration,
    now: Instant,
    serial: u64,
    pub shares: Shares<K, Rank>,
    /// How many that were still at work have given way to a newcomer, for the owner to take.
    pub displaced: usize,
    /// The keys that have expired or given way, for the owner to drain.
    pub evicted: Vec<K>,
}

impl<K: Copy + Ord + Hash, V> BoundedTable<K, V> {
    /// An entry lasts for `lifetime` after it was last claimed, and is safe from newcomers for
    /// `grace`.
    pub(super) fn new(
        capacity: usize,
        lifetime: Duration,
        grace: Duration,
        make: impl Fn() -> V + Send + 'static,
    ) -> Self {
        let (entries, order, serial, shares, displaced, evicted) = Default::default();
        let (make, now) = (Box::new(make), Instant::ZERO);
        Self {
            entries,
            order,
            make,
            capacity,
            lifetime,
            grace,
            now,
            serial,
            shares,
            displaced,
            evicted,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(_, value)| &**value)
    }

    /// The next to give way.
    fn first(&self) -> Option<(Rank, K)> {
        self.order.first().copied()
    }

    /// What makes room for a newcomer: a retired entry, or else one of a source that holds more
    /// than its share, or else one that has had its time.
    fn victim(&self) -> Option<K> {
        let first @ (rank, key) = self.first()?;
        if !rank.active {
            return Some(key);
        }
        let (rank, key) = self.shares.no_poorer(first);
        self.shares.surplus().or((self.now - rank.since >= self.grace).then_some(key))
    }

    fn oldest(&self) -> Option<(Rank, K)> {
        let (first, key) = self.first()?;
        let least = Rank { active: true, since: Instant::ZERO, serial: 0 };
        let active = self.order.range((least, key)..).next().copied();
        Some(active.filter(|(rank, _)| rank.since < first.since).unwrap_or((first, key)))
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.oldest().map(|(rank, _)| rank.since + self.lifetime)
    }

    /// Sets the clock, and evicts what has expired.
    pub(super) fn advance(&mut self, now: Instant) {
        self.now = now;
        while let Some((rank, key)) = self.oldest()
            && rank.since + self.lifetime <= now
        {
            self.evict(key);
        }
    }

    pub(super) fn evict(&mut self, key: K) {
        self.remove(&key);
        self.evicted.push(key);
    }

    fn rerank(&mut self, key: K, active: bool) -> Option<&mut V> {
        let (rank, value) = self.entries.get_mut(&key)?;
        self.order.remove(&(*rank, key));
        self.serial += 1;
        let new = Rank { active, since: self.now, serial: self.serial };
        self.shares.rerank(key, std::mem::replace(rank, new), new);
        self.order.insert((*rank, key));
        Some(value)
    }
}

impl<K: Copy + Ord + Hash, V> Table<K, V> for BoundedTable<K, V> {
    fn find(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|(_, value)| &mut **value)
    }

    fn claim(&mut self, key: K) -> Option<&mut V> {
        if !self.entries.contains_key(&key) {
            if self.len() >= self.capacity {
                let victim = self.victim()?;
                self.displaced += usize::from(self.entries.get(&victim)?.0.active);
                self.evict(victim);
            }
            let rank = Rank { active: true, since: self.now, serial: 0 };
            self.shares.insert(key, rank);
            self.entries.insert(key, (rank, Box::new((self.make)())));
        }
        self.rerank(key, true)
    }

    fn retire(&mut self, key: &K) {
        self.rerank(*key, false);
    }

    fn remove(&mut self, key: &K) {
        if let Some((rank, _)) = self.entries.remove(key) {
            self.order.remove(&(rank, *key));
            self.shares.remove(*key, rank);
        }
    }
}
