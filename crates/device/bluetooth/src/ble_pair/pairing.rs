//! The state of one connection, and setting it up.

use pqair_time::Duration;
use zeroize::Zeroize;

use super::channel::{Channel, MIN_BUFFER_LEN};
use super::frame::abort;
use super::l2cap::Deframer;
use super::message::{GIVES_RECEIPTS, Incoming, Kind, Message, VERSION};
use super::renewal::{Code, Renewal};
use super::schedule::Master;
use super::stream::{Receiver, Sender};
use super::{Backoff, Bond, PrintedSecret};
use crate::association::{Association, Rules};
use crate::ble::Link;
use crate::bytes::prefix;
use crate::digits::Notation;
use crate::error::ensure;
use crate::kem::Kem;
use crate::keys::Keys;
use crate::oob::Oob;
use crate::queue::Queue;
use crate::role::ByRole;
use crate::status::Status;
use crate::{Error, IoCapability, Kems, Outcome, Policy, Role, Work};

/// The peripheral's check goes with its nonce, which saves a flight.
pub(super) const RULES: Rules = Rules {
    first_check: Role::Responder,
    notation: Notation::Checked,
    nonce_mark: None,
    mark_is_downgrade: false,
    // Enough for slow links. The typing end's refusal to try a passkey twice is the real guard.
    passkey_lifetime: Duration::from_secs(300),
};

/// A reconnection has no flags, so an end that gives receipts begins its nonce with this.
pub(super) const RECEIPTS_MARK: [u8; 4] = *b"RCPT";

/// Values of an offer's out-of-band field, beside 0.
pub(super) const HAS_PEER_SECRET: u8 = 1;
pub(super) const HAS_PRINTED_SECRET: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Unstarted,
    /// Waiting for the peer's offer, or for a central's request to reconnect.
    Offer,
    /// The central's first key is of a KEM that was not chosen.
    SkippingKey,
    /// Waiting for the peer's key or ciphertext.
    Share,
    /// Both shares, or the request to reconnect, are due or here, and this step comes next.
    Computing(Work),
    Association,
    Open,
}

/// What only a new pairing needs, and not a reconnection.
pub(super) struct NewPairing<'a> {
    pub(super) kems: Kems<'a>,
    /// Our first choice, until the peer's offer has come.
    pub(super) kem: Kem<'a>,
    pub(super) backoff: &'a Backoff,
    pub(super) replaces: Option<Outcome>,
    pub(super) uses_printed_secret: bool,
}

impl<'a> NewPairing<'a> {
    pub(super) fn new(kems: Kems<'a>, backoff: &'a Backoff, buffer: &[u8]) -> Result<Self, Error> {
        let kem = kems.validate(buffer)?;
        let fits = |kem: Kem| kem.info().public_key_len.max(kem.info().ciphertext_len) <= 0xffff;
        ensure(kems.iter().all(fits), Error::InvalidAlgorithms)?;
        Ok(Self { kems, kem, backoff, replaces: None, uses_printed_secret: false })
    }
}

/// One end of one connection: a pairing or a reconnection, and then the protected channel.
///
/// Drive it as [`Handshake`](crate::Handshake) and [`Endpoint`](crate::ble::Endpoint) describe, and
/// go on doing so after [`Event::Complete`](crate::Event::Complete) for as long as the channel is
/// used. The channel can still fail then.
pub struct Pairing<'a> {
    pub(super) role: Role,
    pub(super) policy: Policy,
    pub(super) fresh: Option<NewPairing<'a>>,
    pub(super) bonds: &'a [Bond],
    pub(super) link: Link,
    pub(super) stage: Stage,
    pub(super) status: Status,

    pub(super) deframer: Deframer,
    pub(super) sender: Sender,
    pub(super) receiver: Receiver,
    /// Messages until the peer has them: at most an offer, a ciphertext and a commitment.
    pub(super) outgoing: Queue<Message, 3>,
    pub(super) incoming: Incoming,
    pub(super) abort: Option<[u8; 2]>,

    /// Each end's offer, or the central's request to reconnect.
    pub(super) greetings: ByRole<Message>,
    pub(super) is_reconnection: bool,
    pub(super) peer_gives_receipts: bool,
    pub(super) keys: Keys<'a>,
    pub(super) oob: Oob,
    pub(super) transcript: [u8; 32],
    pub(super) association: Association<'a>,
    pub(super) outcome: Option<Outcome>,
    pub(super) bond_used: Option<&'a Bond>,
    pub(super) renewal: Renewal,
    pub(super) master: Master,
    pub(super) channel: Channel,
}

impl<'a> Pairing<'a> {
    /// Pairs with one of `kems`: as the central with decapsulators, and as the peripheral with
    /// encapsulators.
    ///
    /// `buffer` needs [`Kems::buffer_len`] bytes, and at least [`MIN_BUFFER_LEN`].
    pub fn new(
        kems: Kems<'a>,
        policy: Policy,
        backoff: &'a Backoff,
        buffer: &'a mut [u8],
    ) -> Result<Self, Error> {
        let fresh = NewPairing::new(kems, backoff, buffer)?;
        Self::blank(kems.role(), policy, Some(fresh), (&[], None), buffer)
    }

    /// As the central, reconnects with `bond`. `buffer` needs [`MIN_BUFFER_LEN`] bytes. Call
    /// [`renew_bond`](Self::renew_bond) next, for forward secrecy.
    pub fn reconnect(bond: &'a Bond, buffer: &'a mut [u8]) -> Result<Self, Error> {
        ensure(bond.serves(Role::Initiator), Error::InvalidBond)?;
        let mut pairing = Self::blank(Role::Initiator, NO_USER, None, (&[], None), buffer)?;
        pairing.bond_used = Some(bond);
        Ok(pairing)
    }

    /// As the peripheral, lets the holders of `bonds` reconnect, and nobody pair. `buffer` needs
    /// [`MIN_BUFFER_LEN`] bytes.
    pub fn bonded_only(bonds: &'a [Bond], buffer: &'a mut [u8]) -> Result<Self, Error> {
        Self::blank(Role::Responder, NO_USER, None, (bonds, None), buffer)
    }

    /// It takes so much, since setting a field afterwards would cost a copy of it all on the stack.
    #[inline(never)]
    pub(super) fn blank(
        role: Role,
        policy: Policy,
        fresh: Option<NewPairing<'a>>,
        (bonds, renewal): (&'a [Bond], Option<&'static Code>),
        buffer: &'a mut [u8],
    ) -> Result<Self, Error> {
        ensure(buffer.len() >= MIN_BUFFER_LEN, Error::BufferTooSmall)?;
        let mut keys = Keys::new(buffer);
        if let Some(fresh) = &fresh {
            fresh.kem.lay_out(&mut keys);
        }
        Ok(Self {
            role,
            policy,
            fresh,
            bonds,
            link: Link::UNKNOWN,
            stage: Stage::Unstarted,
            status: Status::new(),
            deframer: Deframer::new(),
            sender: Sender::new(),
            receiver: Receiver::new(),
            outgoing: Queue::new(),
            incoming: Incoming::NONE,
            abort: None,
            greetings: ByRole::from_fn(|_| Message::long(Kind::Offer, 0)),
            is_reconnection: false,
            peer_gives_receipts: false,
            keys,
            oob: Oob::new(),
            transcript: [0; 32],
            association: Association::new(role),
            outcome: None,
            bond_used: None,
            renewal: Renewal::new(renewal),
            master: Master::new(),
            channel: Channel::new(),
        })
    }

    /// Before the start, has a peripheral that pairs also let the holders of `bonds` reconnect.
    pub fn accept_bonds(&mut self, bonds: &'a [Bond]) -> Result<(), Error> {
        ensure(self.role == Role::Responder, Error::CallOutOfOrder)?;
        self.before_fresh_start()?;
        self.bonds = bonds;
        Ok(())
    }

    /// Before the start, says that the pairing is to replace `bond`. One that would be weaker is
    /// then refused at the offers, before the user or the peer takes it for a success.
    pub fn replacing(&mut self, bond: &Bond) -> Result<(), Error> {
        self.before_fresh_start()?.replaces = (!bond.is_revoked()).then(|| bond.outcome());
        Ok(())
    }

    /// Before the start, makes the pairing depend on the peripheral's printed secret. Both ends
    /// must call this, and neither may use other out-of-band data.
    pub fn use_printed_secret(&mut self, secret: &PrintedSecret) -> Result<(), Error> {
        self.before_oob()?;
        ensure(self.oob.is_empty(), Error::CallOutOfOrder)?;
        self.before_fresh_start()?.uses_printed_secret = true;
        self.oob.store(Role::Responder, &secret.0)
    }

    pub(super) fn expect_unstarted(&self) -> Result<(), Error> {
        ensure(self.stage == Stage::Unstarted && self.status.is_running(), Error::CallOutOfOrder)
    }

    fn before_fresh_start(&mut self) -> Result<&mut NewPairing<'a>, Error> {
        self.expect_unstarted()?;
        self.fresh.as_mut().ok_or(Error::CallOutOfOrder)
    }

    pub(super) fn before_oob(&mut self) -> Result<(), Error> {
        ensure(!self.before_fresh_start()?.uses_printed_secret, Error::CallOutOfOrder)
    }

    /// The bond to store after a new pairing, once it is complete.
    pub fn new_bond(&self) -> Option<Bond> {
        let outcome =
            self.outcome.filter(|_| self.status.is_complete() && !self.is_reconnection)?;
        let mut secret = pqair_crypto::Secret::zeroed();
        self.master.bond_secret(&mut secret);
        Some(Bond::new(self.role, outcome, secret.expose()))
    }

    /// The bond with which a complete reconnection began, as it was before any renewal.
    pub fn bond_used(&self) -> Option<&'a Bond> {
        self.bond_used.filter(|_| self.status.is_complete())
    }

    /// Fills `out`, of at most 8,160 bytes, with a key for the application's own use. Both ends get
    /// the same for one `label`, and each connection gives another.
    pub fn export_key(&self, label: &[u8], out: &mut [u8]) -> Result<(), Error> {
        ensure(self.status.is_complete(), Error::CallOutOfOrder)?;
        self.master.export(label, out)
    }

    pub(super) fn oob_field(&self) -> u8 {
        match &self.fresh {
            Some(fresh) if fresh.uses_printed_secret => HAS_PRINTED_SECRET,
            _ if self.oob.issued_by(self.role.peer()).is_some() => HAS_PEER_SECRET,
            _ => 0,
        }
    }

    pub(super) fn make_offer(&mut self, kems: Kems) {
        let fields =
            [VERSION, self.receiver.window, self.policy.io as u8, self.oob_field(), GIVES_RECEIPTS];
        let list = kems.list();
        self.greetings[self.role] =
            Message::short(Kind::Offer, &[&fields, prefix(&list, kems.iter().count())]);
    }

    pub(super) fn send_greeting(&mut self) {
        self.receiver.state_window();
        self.outgoing.push(self.greetings[self.role]);
    }

    pub(super) fn send_share(&mut self) {
        let kind = if self.role == Role::Initiator { Kind::Key } else { Kind::Ciphertext };
        self.outgoing.push(Message::long(kind, self.keys.share(self.role).len()));
    }

    #[inline(never)]
    pub(super) fn fail(&mut self, error: Error) {
        if self.status.failure().is_none() && self.stage != Stage::Unstarted {
            self.abort = abort(error);
        }
        self.status.fail(error);
        self.outgoing.clear();
        self.sender = Sender::new();
        self.keys.wipe();
        self.oob.wipe();
        self.association.wipe();
        self.master.wipe();
        self.renewal.receipt.zeroize();
    }
}

const NO_USER: Policy = Policy::new(IoCapability::NoInputNoOutput);
