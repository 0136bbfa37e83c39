//! Counting connections against their limits, and sharing handshakes out among addresses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pqair_host::Peer;
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;

use super::{Limits, descriptors};
use crate::fault::Fault;
use crate::source::Source;
use crate::sync::lock;

/// What a [`Server`](super::Server) holds at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gauges {
    /// Connections that wait for their handshake to begin.
    pub waiting: usize,
    /// Connections that have begun it, and have not been admitted.
    pub handshakes: usize,
    /// Connections that have been admitted.
    pub connections: usize,
}

pub(super) struct Admission {
    counts: Mutex<Counts>,
    /// How many steps of one source's handshakes may be queued for the workers.
    turns: usize,
    /// Wakes the listener when there may be room, or it is to stop.
    pub changed: Notify,
    /// Wakes all who wait for the last connection to end.
    emptied: Notify,
}

#[derive(Default)]
struct Counts {
    limits: Limits,
    /// What the system's descriptors allow, admitted or not.
    most_connections: usize,
    gauges: Gauges,
    is_draining: bool,
    last_id: u64,
    by_source: HashMap<Source, Handshakes>,
    /// The last has the most handshakes, and of equals the oldest.
    by_load: BTreeSet<(usize, Reverse<u64>, Source)>,
    by_identity: HashMap<Option<String>, Vec<Arc<Signals>>>,
}

/// Those of one source.
struct Handshakes {
    /// Oldest first.
    pending: BTreeMap<u64, (Instant, Arc<Signals>)>,
    turns: Arc<Semaphore>,
}

/// What a connection is told from outside its task.
#[derive(Default)]
pub(super) struct Signals {
    /// It has not been admitted, and must end at once.
    pub evicted: Notify,
    /// One of the flags has been raised.
    pub raised: Notify,
    pub must_recheck: AtomicBool,
    pub must_drain: AtomicBool,
    pub is_cut_off: AtomicBool,
}

impl Signals {
    fn raise(&self, flag: fn(&Self) -> &AtomicBool) {
        flag(self).store(true, Ordering::SeqCst);
        self.raised.notify_one();
    }
}

/// One connection's share of the limits, until it is dropped.
pub(super) struct Permit {
    admission: Arc<Admission>,
    source: Source,
    id: u64,
    /// Once it is admitted, the identity that it counts against.
    admitted: Option<Option<String>>,
    pub signals: Arc<Signals>,
}

/// A handshake that may begin.
pub(super) struct Place {
    pub permit: Permit,
    /// Its source's turns at the workers.
    pub turns: Arc<Semaphore>,
    /// Whether another has been evicted for it, and still holds its descriptor.
    pub has_evicted: bool,
}

impl Admission {
    pub(super) fn new(workers: usize) -> Arc<Self> {
        let (counts, changed, emptied) = Default::default();
        // Twice as many, so that no worker idles while a turn is handed on.
        Arc::new(Self { counts, turns: 2 * workers.max(1), changed, emptied })
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        lock(&self.counts)
    }

    pub(super) fn set_limits(&self, limits: Limits, most_connections: usize) {
        let mut counts = self.counts();
        (counts.limits, counts.most_connections) = (limits, most_connections);
        self.changed.notify_one();
    }

    pub(super) fn gauges(&self) -> Gauges {
        self.counts().gauges
    }

    pub(super) fn is_draining(&self) -> bool {
        self.counts().is_draining
    }

    pub(super) fn set_waiting(&self, waiting: usize) {
        self.counts().gauges.waiting = waiting;
    }

    /// Whether a connection may wait behind this many others.
    pub(super) fn may_wait(&self, waiting: usize) -> bool {
        let counts = self.counts();
        waiting < counts.limits.waiting && (waiting == 0 || counts.has_descriptor(waiting))
    }

    /// A place for a handshake from `source`, while `waiting` others hold descriptors. If there is
    /// none, it gives the time at which an old handshake can give way.
    pub(super) fn begin(
        self: &Arc<Self>,
        source: Source,
        waiting: usize,
    ) -> Result<Place, Instant> {
        let (mut counts, now) = (self.counts(), Instant::now());
        let has_room =
            counts.gauges.handshakes < counts.limits.handshakes && counts.has_descriptor(waiting);
        if counts.is_draining {
            return Err(now + counts.limits.grace);
        } else if !has_room {
            counts.evict_for(Some(source), now)?;
        }
        counts.last_id += 1;
        let (id, signals) = (counts.last_id, Arc::<Signals>::default());
        let turns = counts.change(source, self.turns, |handshakes| {
            handshakes.pending.insert(id, (now, signals.clone()));
            handshakes.turns.clone()
        });
        let permit = Permit { admission: self.clone(), source, id, admitted: None, signals };
        Ok(Place { permit, turns, has_evicted: !has_room })
    }

    /// Frees a descriptor, if a handshake can spare its own.
    pub(super) fn relieve(&self) {
        let _ = self.counts().evict_for(None, Instant::now());
    }

    /// Has every connection judge its peer again before it moves another byte.
    pub(super) fn recheck_all(&self) {
        let counts = self.counts();
        let all = counts.pending().chain(counts.by_identity.values().flatten());
        all.for_each(|it| it.raise(|it| &it.must_recheck));
    }

    /// Ends the connections of one identity, and gives their number.
    pub(super) fn cut_off(&self, identity: &str) -> usize {
        let counts = self.counts();
        // One that has just been identified may not have been admitted yet.
        counts.pending().for_each(|it| it.raise(|it| &it.must_recheck));
        let own = counts.by_identity.get(&Some(identity.to_owned())).into_iter().flatten();
        own.map(|it| it.raise(|it| &it.is_cut_off)).count()
    }

    /// Ends all handshakes, has the other connections finish, and waits until they have.
    pub(super) async fn drain(&self) {
        {
            let mut counts = self.counts();
            counts.is_draining = true;
            counts.pending().for_each(|it| it.evicted.notify_one());
            counts.by_identity.values().flatten().for_each(|it| it.raise(|it| &it.must_drain));
        }
        self.changed.notify_one();
        let emptied = self.emptied.notified();
        if self.gauges().connections > 0 {
            emptied.await;
        }
    }
}

impl Counts {
    fn has_descriptor(&self, waiting: usize) -> bool {
        self.gauges.handshakes + self.gauges.connections + waiting < self.most_connections
    }

    fn pending(&self) -> impl Iterator<Item = &Arc<Signals>> {
        self.by_source.values().flat_map(|it| it.pending.values()).map(|(_, signals)| signals)
    }

    /// Only the source with the most handshakes ever loses one: at once to a source with fewer, and
    /// otherwise once its grace is over. Among equals none gives way early, or none might finish.
    fn evict_for(&mut self, newcomer: Option<Source>, now: Instant) -> Result<(), Instant> {
        let grace = self.limits.grace;
        let &(load, Reverse(id), source) = self.by_load.last().ok_or(now + grace)?;
        let own = newcomer.map(|it| self.by_source.get(&it).map_or(0, |it| it.pending.len()));
        let (since, signals) = &self.by_source[&source].pending[&id];
        if own.is_none_or(|own| load <= own + 1) && now < *since + grace {
            return Err(*since + grace);
        }
        signals.evicted.notify_one();
        self.remove(source, id);
        Ok(())
    }

    /// Returns false if that handshake has been removed before.
    fn remove(&mut self, source: Source, id: u64) -> bool {
        self.change(source, 0, |handshakes| handshakes.pending.remove(&id).is_some())
    }

    /// Keeps the totals in step with a change to one source. If that is new, it gets `turns`.
    fn change<T>(
        &mut self,
        source: Source,
        turns: usize,
        change: impl FnOnce(&mut Handshakes) -> T,
    ) -> T {
        let new = || Handshakes { pending: BTreeMap::new(), turns: Semaphore::new(turns).into() };
        let handshakes = self.by_source.entry(source).or_insert_with(new);
        let load = |it: &Handshakes| {
            it.pending.keys().next().map(|oldest| (it.pending.len(), Reverse(*oldest), source))
        };
        self.gauges.handshakes -= handshakes.pending.len();
        load(handshakes).map(|before| self.by_load.remove(&before));
        let changed = change(handshakes);
        self.gauges.handshakes += handshakes.pending.len();
        match load(handshakes) {
            Some(after) => drop(self.by_load.insert(after)),
            None => drop(self.by_source.remove(&source)),
        }
        changed
    }
}

impl Permit {
    /// Admits the connection, or leaves it pending and says why.
    pub(super) fn admit(&mut self, peer: Option<&Peer>) -> Result<(), Fault> {
        let (mut counts, identity) = (self.admission.counts(), peer.map(|it| it.identity().into()));
        let own = counts.by_identity.get(&identity).filter(|_| peer.is_some()).map_or(0, Vec::len);
        let (limits, admitted) = (counts.limits, counts.gauges.connections);
        let capacity = counts.most_connections.saturating_sub(descriptors::FOR_REFUSALS);
        if counts.is_draining {
            return Err(Fault::ShuttingDown);
        } else if admitted >= limits.connections || own >= limits.connections_per_identity {
            return Err(Fault::Full);
        } else if admitted >= capacity {
            return Err(Fault::OutOfFiles(capacity));
        } else if !counts.remove(self.source, self.id) {
            return Err(Fault::Crowded);
        }
        counts.gauges.connections += 1;
        counts.by_identity.entry(identity.clone()).or_default().push(self.signals.clone());
        self.admitted = Some(identity);
        self.admission.changed.notify_one();
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = self.admission.counts();
        self.admission.changed.notify_one();
        let Some(identity) = &self.admitted else {
            counts.remove(self.source, self.id);
            return;
        };
        match counts.by_identity.get_mut(identity) {
            Some(own) if own.len() > 1 => own.retain(|it| !Arc::ptr_eq(it, &self.signals)),
            _ => drop(counts.by_identity.remove(identity)),
        }
        counts.gauges.connections -= 1;
        if counts.gauges.connections == 0 {
            self.admission.emptied.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn admission(handshakes: usize) -> Arc<Admission> {
        let (admission, grace) = (Admission::new(1), Duration::from_secs(3600));
        admission.set_limits(Limits { handshakes, grace, ..Limits::default() }, 1000);
        admission
    }

    fn begin(admission: &Arc<Admission>, address: &str) -> Option<Place> {
        admission
            .begin(Source::of((address.parse::<std::net::IpAddr>().unwrap(), 1).into()), 0)
            .ok()
    }

    #[test]
    fn a_network_of_64_bits_is_one_source_and_gives_way_until_the_shares_are_even() {
        let admission = admission(8);
        let flood = |host| begin(&admission, &format!("2001:db8::{host}:0:0:1"));
        let mut flood: Vec<_> = (0..20).map_while(flood).collect();
        assert_eq!(flood.len(), 8);
        let others: Vec<_> = (0..20).map_while(|_| begin(&admission, "2001:db8:0:1::1")).collect();
        assert_eq!((others.len(), admission.gauges().handshakes), (4, 8));
        let is_evicted = |it: &mut Place| it.permit.admit(None).is_err();
        assert!(flood.iter_mut().map(is_evicted).eq([[true; 4], [false; 4]].concat()));
    }

    #[test]
    fn sources_with_one_handshake_each_keep_them_through_their_grace() {
        let admission = admission(4);
        let from = |host| begin(&admission, &format!("192.0.2.{host}"));
        let mut crowd: Vec<_> = (0..20).map_while(from).collect();
        assert_eq!(crowd.len(), 4);
        crowd.pop();
        assert!(from(20).is_some());
        drop(crowd);
        assert_eq!(admission.gauges(), Gauges::default());
    }
}
