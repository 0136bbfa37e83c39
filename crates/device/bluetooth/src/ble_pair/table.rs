//! A peripheral's bonds in its flash, and who may add one.

use pqair_crypto::Secret;
use pqair_storage::{Kind, Record, Slot, Storage};
use pqair_time::Instant;

use super::pairing::NewPairing;
use super::renewal::CODE;
use super::{BOND_LEN, Backoff, Bond, Pairing};
use crate::error::ensure;
use crate::{BACKOFF_LEN, Error, Kems, Policy, Role};

/// The first byte of the table's own record. The backoff follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    New = 0,
    /// It has had a bond. So the loss of the last one does not make it look new.
    Owned = 1,
    /// A factory reset has begun, and is to be finished even if power fails.
    Resetting = 2,
}

/// The bonds of a peripheral, each in a place of its own, and the window in which one more may pair.
///
/// It renews a bond at each reconnection, and stores the [`Backoff`] too. Power may fail during any
/// call. Damage to the storage loses only the bond that it hits. Give each call the same storage.
#[derive(Debug)]
pub struct BondTable<'a> {
    first: Slot,
    capacity: u8,
    backoff: &'a Backoff,
    phase: Phase,
    /// Until when a pairing may begin. One that has begun may end later, unless this is cleared.
    window_end: Option<Instant>,
}

impl<'a> BondTable<'a> {
    /// Bytes that each of its slots needs.
    pub const SLOT_LEN: usize = Record::slot_len(1 + BACKOFF_LEN);

    /// The slots of a table with this many places.
    pub const fn slots(capacity: u8) -> u16 {
        Record::SLOTS * (1 + capacity as u16)
    }

    /// At start-up, takes up the table whose [slots](Self::slots) begin at `first`, and restores
    /// `backoff` from it. The window is closed. A later firmware may give a greater `capacity`.
    pub fn open(
        storage: &mut dyn Storage,
        first: Slot,
        capacity: u8,
        backoff: &'a Backoff,
        now: Instant,
    ) -> Result<Self, Error> {
        let last = first.0.checked_add(Self::slots(capacity) - 1);
        let last = Slot(last.ok_or(pqair_storage::Error::TooLong)?);
        // Storage that is too small shows now, and not when the last place is first needed.
        if let Err(error @ pqair_storage::Error::TooLong) =
            storage.read(last, Self::SLOT_LEN - 1, &mut [0])
        {
            return Err(error.into());
        }
        let mut table = Self { first, capacity, backoff, phase: Phase::New, window_end: None };
        let mut stored = Secret::<{ 1 + BACKOFF_LEN }>::zeroed();
        table.own_record().load(storage, stored.expose_mut())?;
        let [phase, attempts @ ..] = stored.expose();
        // A record of a later version brings the longest wait, and is no reason to stop.
        let _ = backoff.restore_bytes(attempts, now);
        if *phase == Phase::Resetting as u8 {
            table.reset(storage)?;
        } else if *phase != Phase::New as u8 {
            table.phase = Phase::Owned;
        } else if table.places().any(|place| !table.is_free(storage, place)) {
            table.note_owner(storage);
        }
        Ok(table)
    }

    /// How many places it has.
    pub fn capacity(&self) -> usize {
        self.capacity.into()
    }

    /// Whether it has had no bond since the factory, or since a [reset](Self::reset). A product
    /// that opens its window at start-up should do so only then.
    pub fn is_new(&self) -> bool {
        self.phase == Phase::New
    }

    /// Lets one central pair, if it begins before `until`.
    pub fn open_window(&mut self, storage: &mut dyn Storage, until: Instant) -> Result<(), Error> {
        self.free_place(storage).map(|_| self.window_end = Some(until))
    }

    /// Lets nobody pair, not even a central that has begun.
    pub fn close_window(&mut self) {
        self.window_end = None;
    }

    /// Whether a central may begin to pair.
    pub fn is_window_open(&self, now: Instant) -> bool {
        self.window_end.is_some_and(|end| now < end)
    }

    /// Makes the peripheral's end of one connection. It lets the holders of the bonds reconnect, and
    /// while the window is open it also pairs, as [`Pairing::new`] does with `kems` and `policy`.
    ///
    /// `bonds` is overwritten with a copy of each place. Revoke those when the connection has ended.
    pub fn accept<'p>(
        &self,
        storage: &mut dyn Storage,
        (kems, policy): (Kems<'p>, Policy),
        bonds: &'p mut [Bond],
        buffer: &'p mut [u8],
        now: Instant,
    ) -> Result<Pairing<'p>, Error>
    where
        'a: 'p,
    {
        ensure(kems.role() == Role::Responder, Error::InvalidAlgorithms)?;
        let bonds = bonds.get_mut(..self.capacity()).ok_or(Error::BufferTooSmall)?;
        for (place, bond) in bonds.iter_mut().enumerate() {
            // A place that cannot be read locks out no other.
            *bond = self.get(storage, place).ok().flatten().unwrap_or(Bond::NONE);
        }
        let fresh = self.is_window_open(now).then(|| NewPairing::new(kems, self.backoff, buffer));
        Pairing::blank(Role::Responder, policy, fresh.transpose()?, (bonds, Some(&CODE)), buffer)
    }

    /// Acts on [`Event::StoreBond`](crate::Event::StoreBond) for a pairing that [`accept`](Self::accept)
    /// made. A new bond closes the window. If the bond cannot be stored, the pairing fails too.
    pub fn store_bond(
        &mut self,
        storage: &mut dyn Storage,
        pairing: &mut Pairing,
    ) -> Result<(), Error> {
        let bond = pairing.bond_to_store().ok_or(Error::CallOutOfOrder)?;
        let place = match pairing.renewal.place {
            Some(place) => self.renew(storage, place.into(), &bond),
            None if self.window_end.is_none() => Err(Error::NotPairable),
            None => self.insert(storage, &bond).inspect(|_| self.close_window()),
        };
        pairing.renewal.place = Some(place.inspect_err(|error| pairing.fail(*error))? as u16);
        pairing.bond_stored()
    }

    /// Acts on [`Event::StoreBackoff`](crate::Event::StoreBackoff). If this fails before the pairing
    /// is complete, cancel that, or a reset would hide the attempt.
    pub fn store_backoff(&self, storage: &mut dyn Storage) -> Result<(), Error> {
        Ok(self.own_record().save(storage, &[&[self.phase as u8], &self.backoff.to_bytes()])?)
    }

    /// The bond in a place, if there is one. A damaged bond is none.
    pub fn get(&self, storage: &mut dyn Storage, place: usize) -> Result<Option<Bond>, Error> {
        let mut bytes = Secret::<BOND_LEN>::zeroed();
        let is_stored = self.record(place)?.load(storage, bytes.expose_mut())?.is_some();
        let serves = is_stored && self.phase != Phase::Resetting;
        serves.then(|| Bond::from_bytes(bytes.expose())).transpose()
    }

    /// Adds a peripheral's bond that was stored elsewhere, unless the table has it, and returns its
    /// place. Then erase the old copy, before any central connects.
    pub fn insert(&mut self, storage: &mut dyn Storage, bond: &Bond) -> Result<usize, Error> {
        ensure(bond.serves(Role::Responder), Error::InvalidBond)?;
        let holds =
            |place: &usize| matches!(&self.get(storage, *place), Ok(Some(it)) if it == bond);
        if let Some(place) = self.places().find(holds) {
            return Ok(place);
        }
        let place = self.free_place(storage)?;
        self.record(place)?.save(storage, &[bond.as_bytes()])?;
        if self.is_new() {
            self.note_owner(storage);
        }
        Ok(place)
    }

    /// Erases the bond in a place, which a later pairing may then take. End its connection too.
    pub fn remove(&mut self, storage: &mut dyn Storage, place: usize) -> Result<(), Error> {
        Ok(self.record(place)?.remove(storage)?)
    }

    /// The factory reset. It erases every bond and closes the window, and keeps the backoff. If power
    /// fails, either no bond is touched or [`open`](Self::open) finishes it. End any connection too.
    pub fn reset(&mut self, storage: &mut dyn Storage) -> Result<(), Error> {
        (self.phase, self.window_end) = (Phase::Resetting, None);
        // A slot that has worn out must not keep the others from being erased.
        let mut outcome = self.store_backoff(storage);
        for place in self.places() {
            outcome = outcome.and(self.remove(storage, place));
        }
        outcome?;
        self.phase = Phase::New;
        self.store_backoff(storage).inspect_err(|_| self.phase = Phase::Resetting)
    }

    /// Another connection, or the owner, may have changed the place since the pairing read it.
    fn renew(&self, storage: &mut dyn Storage, place: usize, bond: &Bond) -> Result<usize, Error> {
        let old = self.get(storage, place)?.ok_or(Error::UnknownBond)?;
        if old != *bond {
            ensure(old.next() == *bond, Error::UnknownBond)?;
            self.record(place)?.save(storage, &[bond.as_bytes()])?;
        }
        Ok(place)
    }

    /// The bond is stored by now. If this is not, the next start-up tries again.
    fn note_owner(&mut self, storage: &mut dyn Storage) {
        self.phase = Phase::Owned;
        let _ = self.store_backoff(storage);
    }

    fn free_place(&mut self, storage: &mut dyn Storage) -> Result<usize, Error> {
        if self.phase == Phase::Resetting {
            self.reset(storage)?;
        }
        let mut refusal = Error::TableFull;
        for place in self.places() {
            match self.get(storage, place) {
                Ok(None) => return Ok(place),
                Ok(Some(_)) => {}
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    /// What cannot be read now may still be somebody's.
    fn is_free(&self, storage: &mut dyn Storage, place: usize) -> bool {
        matches!(self.get(storage, place), Ok(None))
    }

    fn places(&self) -> core::ops::Range<usize> {
        0..self.capacity()
    }

    fn own_record(&self) -> Record {
        Record::new(Kind::BOND_TABLE, self.first)
    }

    fn record(&self, place: usize) -> Result<Record, Error> {
        ensure(place < self.capacity(), Error::NoSuchPlace)?;
        Ok(Record::new(Kind::BOND, Slot(self.first.0.wrapping_add(Self::slots(place as u8)))))
    }
}
