//! A record in one slot, for a value whose predecessor must stay for a while.

use super::{Found, HEADER_LEN, Kind, check, write};
use crate::{Error, MappedStorage, Slot, Storage};

/// A value that is there whole or not at all. Unlike a [`Record`](super::Record), it is lost if
/// power fails while it is replaced, so its owner keeps the old one in another slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SingleRecord {
    kind: Kind,
    slot: Slot,
}

impl SingleRecord {
    /// The record that lives in `slot`.
    pub const fn new(kind: Kind, slot: Slot) -> Self {
        Self { kind, slot }
    }

    /// Finds the record, if there is one.
    pub fn find(&self, storage: &mut dyn Storage) -> Result<Option<Found>, Error> {
        match check(storage, self.slot)? {
            Some(found) if found.kind.number != self.kind.number => Err(Error::WrongKind),
            Some(found) if found.kind.version > self.kind.version => Err(Error::NewerVersion),
            found => Ok(found),
        }
    }

    /// Makes `pieces` the record, as the one that [follows](Found::follows) `predecessor`.
    pub fn save(
        &self,
        storage: &mut dyn Storage,
        predecessor: Option<Found>,
        pieces: &[&[u8]],
    ) -> Result<(), Error> {
        let generation = predecessor.map_or(0, |old| old.generation.wrapping_add(1));
        write(storage, self.slot, self.kind, generation, pieces)
    }

    /// Erases the record.
    pub fn remove(&self, storage: &mut dyn Storage) -> Result<(), Error> {
        storage.erase(self.slot)
    }
}

impl Found {
    /// Whether it was saved with `other` as its predecessor.
    pub fn follows(&self, other: &Self) -> bool {
        self.generation == other.generation.wrapping_add(1)
    }

    /// Its content, where it lies.
    pub fn in_place<'s>(&self, storage: &'s dyn MappedStorage) -> &'s [u8] {
        let content = HEADER_LEN..HEADER_LEN + self.content_len();
        storage.slot(self.slot).get(content).unwrap_or_default()
    }
}
