//! How much of a table each [`Source`] holds.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use crate::source::Source;

/// `R` orders the entries of one source, the first to give way first.
pub(super) struct Shares<K, R> {
    /// Whose the next new entry is.
    pub claimant: Option<Source>,
    owners: HashMap<K, Source>,
    entries: HashMap<Source, BTreeSet<(R, K)>>,
    by_size: BTreeSet<(usize, Source)>,
}

impl<K, R> Default for Shares<K, R> {
    fn default() -> Self {
        let (claimant, owners, entries, by_size) = Default::default();
        Self { claimant, owners, entries, by_size }
    }
}

impl<K: Copy + Ord + Hash, R: Copy + Ord> Shares<K, R> {
    /// Does nothing in a table that has no claimants.
    pub(super) fn insert(&mut self, key: K, rank: R) {
        if let Some(source) = self.claimant {
            self.owners.insert(key, source);
            self.change(source, |own| own.insert((rank, key)));
        }
    }

    pub(super) fn rerank(&mut self, key: K, old: R, new: R) {
        if let Some(&source) = self.owners.get(&key) {
            self.change(source, |own| own.remove(&(old, key)) && own.insert((new, key)));
        }
    }

    pub(super) fn remove(&mut self, key: K, rank: R) {
        if let Some(source) = self.owners.remove(&key) {
            self.change(source, |own| own.remove(&(rank, key)));
        }
    }

    /// The first entry of the largest source, if that would still hold as much as the claimant.
    pub(super) fn surplus(&self) -> Option<K> {
        let (size, largest) = self.by_size.last()?;
        let first = self.entries.get(largest)?.first()?;
        (*size > self.size(self.claimant) + 1).then_some(first.1)
    }

    /// `first`, unless its source holds less than the claimant does: then the claimant's own first.
    pub(super) fn no_poorer(&self, first: (R, K)) -> (R, K) {
        let is_poorer = self.size(self.owners.get(&first.1).copied()) < self.size(self.claimant);
        let own = self.claimant.and_then(|it| self.entries.get(&it)?.first().copied());
        own.filter(|_| is_poorer).unwrap_or(first)
    }

    fn size(&self, source: Option<Source>) -> usize {
        source.and_then(|it| self.entries.get(&it)).map_or(0, BTreeSet::len)
    }

    fn change(&mut self, source: Source, change: impl FnOnce(&mut BTreeSet<(R, K)>) -> bool) {
        let own = self.entries.entry(source).or_default();
        self.by_size.remove(&(own.len(), source));
        change(own);
        if own.is_empty() {
            self.entries.remove(&source);
        } else {
            self.by_size.insert((own.len(), source));
        }
    }
}
