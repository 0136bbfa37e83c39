//! From frames to messages, and what each message does. Nothing here hashes.

use pqair_time::Instant;

use super::bond::ensure_no_weaker;
use super::channel::{MAX_MESSAGE_LEN, TAG_LEN};
use super::frame::Frame;
use super::message::{
    GIVES_RECEIPTS, HEADER_LEN, Incoming, Kind, MAX_OFFER_LEN, Message, OFFER_FIELDS_LEN,
    RECONNECT_LEN, VERSION,
};
use super::pairing::{HAS_PEER_SECRET, HAS_PRINTED_SECRET, Pairing, RECEIPTS_MARK, RULES, Stage};
use crate::association::{Message as Step, Rules};
use crate::bytes::{array_at, copy, prefix};
use crate::capabilities::Capabilities;
use crate::error::ensure;
use crate::kem::choose;
use crate::role::ByRole;
use crate::{Error, Method, Outcome, Role, Work};

impl Pairing<'_> {
    pub(super) fn receive_bytes(&mut self, mut bytes: &[u8], now: Instant) -> Result<(), Error> {
        if self.status.deadline().is_none() {
            self.status.restart_timer(now);
        }
        if !self.link.is_l2cap {
            return self.receive_frame(Frame::parse(bytes)?, now);
        }
        while let Some(frame) = self.deframer.next(&mut bytes)? {
            self.receive_frame(frame, now)?;
        }
        Ok(())
    }

    fn receive_frame(&mut self, frame: Frame, now: Instant) -> Result<(), Error> {
        match frame {
            Frame::Abort(code) => return Err(Error::PeerRefused(code)),
            Frame::Report(report) => self.sender.take_report(report),
            Frame::Data { offset, bytes } => {
                let fresh = self.receiver.admit(offset, bytes, self.channel.has_unread());
                if !fresh.is_empty() {
                    self.receive_data(fresh, now)?;
                }
            }
        }
        self.release_delivered();
        // A central that renews its bond completes only now.
        if self.stage == Stage::Open && !self.sender.awaits_receipt() {
            self.status.complete();
        }
        Ok(())
    }

    fn release_delivered(&mut self) {
        while self.outgoing.peek().is_some_and(|oldest| self.sender.release(oldest.len())) {
            self.outgoing.pop();
        }
    }

    fn receive_data(&mut self, bytes: &[u8], now: Instant) -> Result<(), Error> {
        if self.stage != Stage::Open {
            // The ends take turns, so a reply shows that the peer has all of ours.
            self.sender.acknowledge_all();
            self.release_delivered();
            ensure(self.outgoing.is_empty(), Error::OutOfTurn)?;
            self.status.restart_timer(now);
        }
        let mut rest = bytes;
        while !rest.is_empty() && !self.channel.has_unread() {
            rest = rest.get(self.take(rest, now)?..).unwrap_or_default();
        }
        self.receiver.consumed(bytes.len() - rest.len(), !rest.is_empty());
        if self.link.is_l2cap {
            self.receiver.count_bytes(bytes.len());
        } else {
            // A peer that gives no receipts keeps no places for its reports either.
            self.receiver.count_frame(self.stage != Stage::Open || !self.peer_gives_receipts);
        }
        Ok(())
    }

    /// Takes bytes up to the end of a header or a body, and says how many.
    fn take(&mut self, bytes: &[u8], now: Instant) -> Result<usize, Error> {
        match core::mem::replace(&mut self.incoming, Incoming::NONE) {
            Incoming::Header { bytes: mut header, filled } => {
                let taken = copy(header.get_mut(filled..).unwrap_or_default(), bytes);
                self.incoming = if filled + taken < HEADER_LEN {
                    Incoming::Header { bytes: header, filled: filled + taken }
                } else {
                    let message = Incoming::parse_header(&header)?;
                    self.admit(&message)?;
                    Incoming::Body { message, filled: 0 }
                };
                Ok(taken)
            }
            Incoming::Body { mut message, filled } => {
                let missing = usize::from(message.body_len) - filled;
                let piece = prefix(bytes, missing);
                let place = match message.kind {
                    Kind::Key if self.stage == Stage::SkippingKey => &mut [],
                    Kind::Key | Kind::Ciphertext => self.keys.share_mut(self.role.peer()),
                    Kind::Record => self.incoming_record(),
                    _ => &mut message.short_body,
                };
                copy(place.get_mut(filled..).unwrap_or_default(), piece);
                if piece.len() < missing {
                    self.incoming = Incoming::Body { message, filled: filled + piece.len() };
                } else {
                    self.act_on(&message, now)?;
                }
                Ok(piece.len())
            }
        }
    }

    /// Refuses a message by its header, before any of its body is stored.
    fn admit(&self, message: &Message) -> Result<(), Error> {
        let is_peripheral = self.role == Role::Responder;
        let share_len = self.keys.share(self.role.peer()).len();
        let (least, most) = match (message.kind, self.stage) {
            (Kind::Offer, Stage::Offer) => (OFFER_FIELDS_LEN + 1, MAX_OFFER_LEN),
            (Kind::Reconnect, Stage::Offer) if is_peripheral => (RECONNECT_LEN, RECONNECT_LEN),
            (Kind::Key, Stage::SkippingKey) => (1, usize::MAX),
            (Kind::Key, Stage::Share) if is_peripheral => (share_len, share_len),
            (Kind::Ciphertext, Stage::Share) if !is_peripheral && self.keys.has_own_share => {
                (share_len, share_len)
            }
            (Kind::Commitment | Kind::Nonce | Kind::Check, Stage::Association) => (16, 16),
            // These follow the ciphertext, or the request to reconnect, in the same flight.
            (Kind::Commitment, Stage::Computing(_)) if !is_peripheral => (16, 16),
            (Kind::Nonce, Stage::Computing(_)) if self.is_reconnection => (16, 16),
            // The central's first record may be right behind its check.
            (Kind::Record, Stage::Association | Stage::Open)
                if self.association.has_heard_all() =>
            {
                (TAG_LEN, TAG_LEN + MAX_MESSAGE_LEN)
            }
            _ => return Err(Error::OutOfTurn),
        };
        ensure((least..=most).contains(&message.body_len.into()), Error::Malformed)
    }

    fn act_on(&mut self, message: &Message, now: Instant) -> Result<(), Error> {
        let value = array_at(message.body(), 0);
        match message.kind {
            Kind::Offer => self.negotiate(message, now)?,
            Kind::Reconnect => {
                self.take_greeting(message)?;
                self.begin_reconnection();
                // No greeting of ours will state it.
                self.receiver.correct_window();
            }
            Kind::Key if self.stage == Stage::SkippingKey => {
                self.send_greeting();
                self.stage = Stage::Share;
            }
            Kind::Key => self.stage = Stage::Computing(Work::CheckKey),
            Kind::Ciphertext => self.stage = Stage::Computing(Work::Decapsulate),
            Kind::Commitment => self.association.deliver(Step::Commitment, value)?,
            Kind::Nonce => self.association.deliver(Step::Nonce, value)?,
            Kind::Check => self.association.deliver(Step::Check, value)?,
            Kind::Record => self.channel.hold(message.body_len),
        }
        // No reply follows these, to acknowledge them.
        if self.association.has_heard_all() {
            self.receiver.acknowledge();
        }
        Ok(())
    }

    pub(super) fn begin_reconnection(&mut self) {
        self.is_reconnection = true;
        self.association.begin_with_secret(Rules { nonce_mark: Some(RECEIPTS_MARK), ..RULES });
        self.stage = Stage::Computing(Work::HashTranscript);
    }

    fn take_greeting(&mut self, greeting: &Message) -> Result<(), Error> {
        let [version, window] = array_at(greeting.body(), 0);
        ensure(version == VERSION, Error::Unsupported)?;
        ensure(window > 0, Error::Malformed)?;
        self.sender.window = window;
        self.greetings[self.role.peer()] = *greeting;
        Ok(())
    }

    fn negotiate(&mut self, offer: &Message, now: Instant) -> Result<(), Error> {
        self.take_greeting(offer)?;
        ensure(self.fresh.is_some(), Error::NotPairable)?;
        let method = self.settle_method(offer)?;
        let fresh = self.fresh.as_mut().ok_or(Error::NotPairable)?;
        let list =
            |role: Role| self.greetings[role].body().get(OFFER_FIELDS_LEN..).unwrap_or_default();
        let code = choose(list(Role::Initiator), list(Role::Responder))?;
        let kem = fresh.kems.find(code)?;
        let outcome = Outcome::new(kem.info(), method);
        if let Some(old) = fresh.replaces {
            ensure_no_weaker(outcome, old)?;
        }
        self.association.count_attempt(fresh.backoff, now, &mut self.status)?;
        let first_key_serves = list(Role::Initiator).first() == Some(&code);
        let is_peripheral = self.role == Role::Responder;
        if is_peripheral || !first_key_serves {
            kem.lay_out(&mut self.keys);
        }
        fresh.kem = kem;
        self.outcome = Some(outcome);
        self.stage =
            if is_peripheral && !first_key_serves { Stage::SkippingKey } else { Stage::Share };
        Ok(())
    }

    fn settle_method(&mut self, offer: &Message) -> Result<Method, Error> {
        let [_, _, io, peer_oob, flags] = array_at(offer.body(), 0);
        self.peer_gives_receipts = flags & GIVES_RECEIPTS != 0;
        let own_oob = self.oob_field();
        ensure(peer_oob <= HAS_PRINTED_SECRET, Error::Malformed)?;
        let peer = Capabilities::decode(io, u8::from(peer_oob != 0), true)?;
        let own = self.policy.capabilities(own_oob != 0);
        let method = if own_oob == HAS_PRINTED_SECRET || peer_oob == HAS_PRINTED_SECRET {
            ensure(own_oob == peer_oob, Error::OobMissing)?;
            Method::PrintedSecret
        } else {
            self.oob.settle(self.role, peer_oob == HAS_PEER_SECRET)?;
            own.strict_method_with(peer)
        };
        self.policy.permit(method)?;
        self.association.begin(method, ByRole::seen_from(self.role, own, peer), RULES);
        Ok(method)
    }
}
