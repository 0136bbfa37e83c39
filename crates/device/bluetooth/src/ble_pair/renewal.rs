//! Renewing a bond at each reconnection, so that what is stored opens no earlier connection.
//!
//! The central stores the next bond before its Check, and the peripheral before its receipt. So the
//! peripheral is never ahead, and one step behind at most, since it catches up before it answers.

use pqair_crypto::{Random, RandomError, Secret};

use super::frame::Receipt;
use super::pairing::Pairing;
use super::schedule::Master;
use super::{Bond, pairing};
use crate::bytes::copy;
use crate::error::ensure;
use crate::{Error, Event, Role};

/// Follows the mark for receipts in a nonce, so that the Checks cover it.
const RENEWAL_MARK: [u8; 4] = *b"NEXT";

/// The code is held by pointer, so that a program that never renews a bond leaves it out.
pub(super) struct Code {
    pub(super) advance: fn(&mut Pairing, &mut dyn Random) -> Result<(), Error>,
    pub(super) catch_up: fn(&mut Pairing) -> Result<(), Error>,
}

pub(super) static CODE: Code = Code {
    advance: |pairing, random| pairing.advance_and_store(random),
    catch_up: |pairing| pairing.catch_up(),
};

#[derive(Default)]
pub(super) struct Renewal {
    pub(super) code: Option<&'static Code>,
    /// Whether both ends have offered it.
    pub(super) applies: bool,
    /// Whether nothing goes on until the application has stored a bond.
    pub(super) waits: bool,
    /// How many steps that bond is ahead of the one that the pairing was given.
    steps: u8,
    /// Where the peer's bond is, among the peripheral's.
    pub(super) place: Option<u16>,
    /// For the central's Check, while the peripheral stores its bond.
    pub(super) receipt: Receipt,
}

impl Renewal {
    pub(super) fn new(code: Option<&'static Code>) -> Self {
        Self { code, ..Self::default() }
    }
}

/// Puts the mark in the one nonce of a reconnection.
struct Marking<'r>(&'r mut dyn Random);

impl Random for Marking<'_> {
    fn fill(&mut self, nonce: &mut [u8]) -> Result<(), RandomError> {
        self.0.fill(nonce)?;
        copy(nonce.get_mut(pairing::RECEIPTS_MARK.len()..).unwrap_or_default(), &RENEWAL_MARK);
        Ok(())
    }
}

impl Pairing<'_> {
    /// Before the start, promises to act on [`Event::StoreBond`]. A reconnection with a peer that does
    /// so too then renews the bond, and a peripheral stores a new bond before it proves that it has it.
    ///
    /// Without this, a stolen bond opens every recorded reconnection. A
    /// [`BondTable`](super::BondTable) calls it for you.
    pub fn renew_bond(&mut self) -> Result<(), Error> {
        self.expect_unstarted()?;
        self.renewal.code = Some(&CODE);
        Ok(())
    }

    /// After [`Event::StoreBond`], the bond to store. In a reconnection it takes the place of the
    /// old one, of which no copy may remain.
    pub fn bond_to_store(&self) -> Option<Bond> {
        self.expect_bond_to_wait().ok()?;
        let Some(old) = self.bond_used else {
            let (mut master, mut secret) = (Master::new(), Secret::zeroed());
            master.derive(self.keys.shared_secret(), self.association.nonces());
            master.bond_secret(&mut secret);
            return Some(Bond::new(self.role, self.outcome?, secret.expose()));
        };
        let next = old.next();
        Some(if self.renewal.steps > 1 { next.next() } else { next })
    }

    /// Says that a loss of power can no longer undo the storing, and lets the handshake go on. If
    /// the storing has failed, cancel instead: the old bond and the new one both still serve.
    pub fn bond_stored(&mut self) -> Result<(), Error> {
        self.expect_bond_to_wait().map(|()| self.renewal.waits = false)
    }

    /// Whether this is a complete reconnection, and both ends have stored the next bond.
    pub fn has_renewed(&self) -> bool {
        self.renewal.applies && self.status.is_complete()
    }

    /// At a peripheral that is complete, the place of the peer's bond among those that it was
    /// given, or in its [`BondTable`](super::BondTable). Unlike [`Bond::id`], this outlasts a renewal.
    pub fn bond_place(&self) -> Option<usize> {
        self.renewal.place.filter(|_| self.status.is_complete()).map(usize::from)
    }

    fn expect_bond_to_wait(&self) -> Result<(), Error> {
        ensure(self.renewal.waits && self.status.is_running(), Error::CallOutOfOrder)
    }

    fn ask_to_store(&mut self) {
        self.renewal.steps += 1;
        self.renewal.waits = true;
        self.status.report(Event::StoreBond);
    }

    /// The central has renewed its bond, and its last Check never came. Only a holder of the next
    /// bond can have made this hint, so a replay of it does no harm.
    fn catch_up(&mut self) -> Result<(), Error> {
        let bonds = self.bonds;
        let place = bonds.iter().position(|bond| !bond.is_revoked() && self.is_named(&bond.next()));
        let (place, bond) =
            place.zip(place.and_then(|it| bonds.get(it))).ok_or(Error::UnknownBond)?;
        self.renewal.place = Some(place as u16);
        self.use_bond(bond, bond.next().secret());
        self.ask_to_store();
        Ok(())
    }

    /// One step of the association, which stops for the bond once the peer's Check has held.
    fn advance_and_store(&mut self, random: &mut dyn Random) -> Result<(), Error> {
        if self.association.is_finished() {
            let receipt = core::mem::take(&mut self.renewal.receipt);
            self.open_channel(receipt);
            return Ok(());
        }
        let is_central = self.role == Role::Initiator;
        let marks = self.is_reconnection && (is_central || self.renewal.applies);
        let step = if marks { self.advance(&mut Marking(random))? } else { self.advance(random)? };
        let nonce = self.association.nonces()[self.role.peer()];
        self.renewal.applies = self.association.peer_bears_mark()
            && nonce
                .get(pairing::RECEIPTS_MARK.len()..)
                .is_some_and(|it| it.starts_with(&RENEWAL_MARK));
        if step.has_verified_check
            && (self.renewal.applies || !(is_central || self.is_reconnection))
        {
            self.renewal.receipt = step.receipt;
            self.ask_to_store();
        } else if self.association.is_finished() {
            self.open_channel(step.receipt);
        }
        Ok(())
    }
}
