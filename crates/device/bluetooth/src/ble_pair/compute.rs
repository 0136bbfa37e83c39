//! Which slow step is due, and doing it.

use core::cell::Cell;

use pqair_crypto::Random;
use pqair_crypto::hash::sha256;

use super::Bond;
use super::frame::Receipt;
use super::message::{Kind, Message, OFFER_FIELDS_LEN, VERSION};
use super::pairing::{Pairing, Stage};
use super::schedule::{Binding, TRANSCRIPT_LABEL, hint};
use crate::association::{Message as Step, Progress};
use crate::bytes::{array_at, same};
use crate::{Error, Event, Role, Work};

/// What one step of the association has brought.
pub(super) struct Advance {
    pub(super) has_verified_check: bool,
    /// For the central's Check, if the step has made or verified that.
    pub(super) receipt: Receipt,
}

impl<'a> Pairing<'a> {
    #[inline(never)]
    pub(super) fn next_work(&self) -> Option<Work> {
        let makes_key = self.role == Role::Initiator && self.fresh.is_some();
        match self.stage {
            Stage::Open if self.has_record_to_open() => Some(Work::Authenticate),
            _ if !self.status.is_running() || self.renewal.waits => None,
            _ if makes_key && !self.keys.has_own_share => Some(Work::GenerateKey),
            Stage::Computing(work) => Some(work),
            // It is finished here only if a bond had to be stored before the channel opens.
            Stage::Association => (self.association.has_work() || self.association.is_finished())
                .then_some(Work::Authenticate),
            _ => None,
        }
    }

    pub(super) fn work(
        &mut self,
        work: Work,
        random: &mut dyn Random,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        match work {
            Work::Authenticate if self.stage == Stage::Open => return self.open_record(),
            Work::Authenticate => return self.associate(random),
            Work::HashTranscript if self.is_reconnection => return self.bind_bond(random),
            _ => {}
        }
        let kem = self.fresh.as_ref().ok_or(Error::CallOutOfOrder)?.kem;
        if work == Work::HashTranscript {
            self.bind_exchange(kem.code());
            return Ok(());
        }
        kem.run(work, &mut self.keys, random, scratch)?;
        match work {
            Work::GenerateKey if self.stage == Stage::Unstarted => {}
            Work::GenerateKey => self.send_share(),
            Work::CheckKey => self.stage = Stage::Computing(Work::Encapsulate),
            _ => {
                if work == Work::Encapsulate {
                    self.send_ciphertext(kem.code());
                }
                self.status.report(Event::SharedSecret);
                self.stage = Stage::Computing(Work::HashTranscript);
            }
        }
        Ok(())
    }

    /// If the central's first key did not serve, it has had our offer already.
    fn send_ciphertext(&mut self, chosen: u8) {
        if self.greetings.initiator.body().get(OFFER_FIELDS_LEN) == Some(&chosen) {
            self.send_greeting();
        }
        self.send_share();
    }

    fn bind_exchange(&mut self, chosen: u8) {
        let (central, peripheral) = (&self.greetings.initiator, &self.greetings.responder);
        let pieces = [
            TRANSCRIPT_LABEL,
            &central.header(),
            central.body(),
            &peripheral.header(),
            peripheral.body(),
            &[chosen],
            self.keys.share(Role::Initiator),
            self.keys.share(Role::Responder),
        ];
        sha256(&pieces, &mut self.transcript);
        self.keys.extract(&self.transcript, self.oob.secrets());
        self.stage = Stage::Association;
    }

    /// Names the bond, or finds the one that was named, and takes it as the shared secret.
    fn bind_bond(&mut self, random: &mut dyn Random) -> Result<(), Error> {
        let bond = match self.bond_used {
            Some(bond) => self.request_reconnection(bond, random).map(|()| bond)?,
            None => {
                let mut bonds = self.bonds.iter().enumerate();
                let Some((place, bond)) = bonds.find(|(_, bond)| self.is_named(bond)) else {
                    return (self.renewal.code.ok_or(Error::UnknownBond)?.catch_up)(self);
                };
                self.renewal.place = Some(place as u16);
                bond
            }
        };
        self.use_bond(bond, bond.secret());
        Ok(())
    }

    /// Whether the central's request to reconnect names `bond`.
    #[inline(never)]
    pub(super) fn is_named(&self, bond: &Bond) -> bool {
        let request = self.greetings.initiator.body();
        let (salt, named): (_, [u8; 8]) = (array_at(request, 2), array_at(request, 10));
        bond.serves(Role::Responder) && same(&hint(bond, &salt), &named)
    }

    #[inline(never)]
    pub(super) fn use_bond(&mut self, bond: &'a Bond, secret: &[u8]) {
        let request = &self.greetings.initiator;
        sha256(&[TRANSCRIPT_LABEL, &request.header(), request.body()], &mut self.transcript);
        self.keys.extract_without_exchange(&self.transcript, secret);
        self.bond_used = Some(bond);
        self.outcome = Some(bond.outcome());
        self.stage = Stage::Association;
    }

    fn request_reconnection(&mut self, bond: &Bond, random: &mut dyn Random) -> Result<(), Error> {
        let mut salt = [0; 8];
        random.fill(&mut salt)?;
        let fields = [VERSION, self.receiver.window];
        self.greetings.initiator =
            Message::short(Kind::Reconnect, &[&fields, &salt, &hint(bond, &salt)]);
        self.send_greeting();
        Ok(())
    }

    /// The receipt for the central's check passes through these frames, and may never be sent.
    fn associate(&mut self, random: &mut dyn Random) -> Result<(), Error> {
        const STACK_WORDS: usize = pqair_crypto::per_core([128, 128, 160, 128]);
        pqair_crypto::wiping_stack::<STACK_WORDS, _>(|| {
            if let Some(code) = self.renewal.code {
                return (code.advance)(self, random);
            }
            let step = self.advance(random)?;
            if self.association.is_finished() {
                self.open_channel(step.receipt);
            }
            Ok(())
        })
    }

    #[inline(never)]
    pub(super) fn advance(&mut self, random: &mut dyn Random) -> Result<Advance, Error> {
        let binding = Binding {
            transcript: &self.transcript,
            key: self.keys.shared_secret(),
            after_check: Cell::default(),
        };
        let progress = self.association.advance(&binding, random, &mut self.status)?;
        if let Progress::Send(step, value) = progress {
            let kind = match step {
                Step::Commitment => Kind::Commitment,
                Step::Nonce => Kind::Nonce,
                Step::Check => Kind::Check,
            };
            self.outgoing.push(Message::short(kind, &[&value]));
        }
        self.peer_gives_receipts |= self.association.peer_bears_mark();
        Ok(Advance {
            has_verified_check: matches!(progress, Progress::Verified(Step::Check)),
            receipt: binding.after_check.get(),
        })
    }

    #[inline(never)]
    pub(super) fn open_channel(&mut self, receipt: Receipt) {
        self.master.derive(self.keys.shared_secret(), self.association.nonces());
        self.receiver.acknowledged_by_reply();
        match self.role {
            _ if !self.peer_gives_receipts => {}
            Role::Initiator => self.sender.await_receipt(receipt),
            Role::Responder => self.give_receipt(receipt),
        }
        self.keys.wipe_shared_secret();
        self.oob.wipe();
        self.association.wipe();
        self.stage = Stage::Open;
        self.status.report(Event::KeyConfirmed);
        // Until its receipt, the peripheral may still hold the bond that would open our records.
        if !(self.renewal.applies && self.role == Role::Initiator) {
            self.status.complete();
        }
    }
}
