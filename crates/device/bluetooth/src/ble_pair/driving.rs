//! The calls that drive a pairing, and putting its messages into frames.

use pqair_crypto::Random;
use pqair_time::Instant;

use super::frame::{DATA_HEADER_LEN, Report};
use super::l2cap::LENGTH_LEN;
use super::message::{Incoming, Kind};
use super::pairing::{Pairing, Stage};
use super::stream::INITIAL_WINDOW;
use crate::ble::Characteristic::{PairToCentral, PairToPeripheral};
use crate::ble::{Endpoint, Link, Route, write_whole};
use crate::bytes::{copy, prefix};
use crate::{Digits, Error, Event, Handshake, OobData, Outcome, Role, Work};

/// Phones and computers queue far more than a small peripheral does.
const CENTRAL_WINDOW: u8 = 64;

impl Pairing<'_> {
    fn route_from(&self, sender: Role) -> Route {
        match sender {
            _ if self.link.is_l2cap => Route::L2cap,
            Role::Initiator => Route::WriteCommand(PairToPeripheral),
            Role::Responder => Route::Notify(PairToCentral),
        }
    }

    /// The next frame as its bearer has it.
    fn next_value(&mut self, out: &mut [u8], now: Instant) -> Result<Option<usize>, Error> {
        let value = out.get_mut(..self.link.value_len().min(out.len())).unwrap_or_default();
        let prefix_len = if self.link.is_l2cap { LENGTH_LEN } else { 0 };
        let (length, frame) = value.split_at_mut_checked(prefix_len).unwrap_or_default();
        let Some(len) = self.next_frame(frame, now)? else { return Ok(None) };
        copy(length, &(len as u16).to_be_bytes());
        Ok(Some(prefix_len + len))
    }

    fn next_report(&mut self) -> Option<Report> {
        // One report serves in place of two, if it waits for the receipt that is being made.
        if self.peer_gives_receipts
            && self.association.has_heard_all()
            && (self.renewal.waits || self.next_work().is_some())
        {
            return None;
        }
        let report = self.receiver.take_report()?;
        self.sender.sent_report();
        let is_between_messages = matches!(self.incoming, Incoming::Header { filled: 0, .. });
        let receipt = self.channel.receipt.filter(|_| is_between_messages && !report.resend);
        Some(Report { receipt, ..report })
    }

    fn next_frame(&mut self, frame: &mut [u8], now: Instant) -> Result<Option<usize>, Error> {
        if let Some(abort) = self.abort.take() {
            return write_whole(frame, &[&abort]).map(Some);
        }
        if self.status.failure().is_some() {
            return Ok(None);
        }
        if let Some(report) = self.next_report() {
            return report.write(frame).map(Some);
        }
        let (header, space) = frame
            .split_first_chunk_mut::<DATA_HEADER_LEN>()
            .filter(|(_, space)| !space.is_empty())
            .ok_or(Error::BufferTooSmall)?;
        let (position, offset) = self.sender.next();
        *header = offset.to_bytes();
        // Waiting for the work in hand lets all the messages of one flight share their frames.
        let takes_turns = self.stage != Stage::Open;
        if !takes_turns || self.next_work().is_none() {
            let allowed = self.sender.allowance(space.len(), self.link.is_l2cap, takes_turns);
            let len = self.copy_stream(position, space.get_mut(..allowed).unwrap_or_default());
            if len > 0 {
                if self.sender.sent(len, now) && takes_turns {
                    self.status.restart_timer(now);
                    self.receiver.acknowledged_by_reply();
                }
                return Ok(Some(DATA_HEADER_LEN + len));
            }
        }
        Ok(self.sender.take_probe().then_some(DATA_HEADER_LEN))
    }

    /// Fills `out` from the messages that are queued, leaving out their first `skip` bytes.
    fn copy_stream(&self, mut skip: usize, out: &mut [u8]) -> usize {
        let mut len = 0;
        for message in self.outgoing.iter() {
            let body = match message.kind {
                Kind::Key | Kind::Ciphertext => self.keys.share(self.role),
                Kind::Record => self.outgoing_record(),
                _ => message.body(),
            };
            for piece in [&message.header(), prefix(body, message.body_len.into())] {
                let unsent = piece.get(skip..).unwrap_or_default();
                len += copy(out.get_mut(len..).unwrap_or_default(), unsent);
                skip = skip.saturating_sub(piece.len());
            }
        }
        len
    }
}

impl Endpoint for Pairing<'_> {
    fn start(&mut self, link: Link) -> Result<(), Error> {
        self.expect_unstarted()?;
        let is_central = self.role == Role::Initiator;
        self.link = link;
        self.receiver.window =
            link.window.unwrap_or(if is_central { CENTRAL_WINDOW } else { INITIAL_WINDOW });
        self.stage = Stage::Offer;
        if let Some(fresh) = &self.fresh {
            self.make_offer(fresh.kems);
        }
        if self.bond_used.is_some() {
            self.begin_reconnection();
        } else if is_central {
            self.send_greeting();
            if self.keys.has_own_share {
                self.send_share();
            }
        }
        Ok(())
    }

    fn set_mtu(&mut self, att_mtu: u16) {
        self.link.set_att_mtu(att_mtu);
    }

    fn receive(&mut self, route: Route, bytes: &[u8], now: Instant) {
        self.handle_timeout(now);
        let route = match route {
            Route::Write(characteristic) => Route::WriteCommand(characteristic),
            route => route,
        };
        let is_listening = self.stage != Stage::Unstarted && self.status.failure().is_none();
        if is_listening
            && route == self.route_from(self.role.peer())
            && let Err(error) = self.receive_bytes(bytes, now)
        {
            self.fail(error);
        }
    }

    fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<(Route, usize)> {
        let len = self.next_value(out, now).inspect_err(|error| self.fail(*error)).ok()??;
        Some((self.route_from(self.role), len))
    }
}

impl Handshake for Pairing<'_> {
    fn pending_work(&self) -> Option<Work> {
        self.next_work()
    }

    fn compute(&mut self, random: &mut dyn Random, scratch: &mut [u32]) {
        if let Some(Err(error)) = self.next_work().map(|work| self.work(work, random, scratch)) {
            self.fail(error);
        }
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.status.poll()
    }

    fn deadline(&self) -> Option<Instant> {
        self.status.deadline().into_iter().chain(self.sender.deadline()).min()
    }

    fn handle_timeout(&mut self, now: Instant) {
        if self.sender.handle_timeout(now) || self.status.is_overdue(now) {
            self.fail(Error::Timeout);
        }
    }

    /// This closes an open channel too, and wipes its keys.
    fn cancel(&mut self) {
        self.fail(Error::Cancelled);
    }

    /// After a reconnection, how the bond came about.
    fn outcome(&self) -> Option<Outcome> {
        self.outcome.filter(|_| self.status.is_complete())
    }

    fn confirm(&mut self, numbers_match: bool) -> Result<(), Error> {
        if !self.association.confirm(numbers_match)? {
            self.fail(Error::UserRefused);
        }
        Ok(())
    }

    fn passkey_len(&self) -> u8 {
        self.association.passkey_len()
    }

    fn enter_passkey(&mut self, passkey: Digits) -> Result<(), Error> {
        if !self.association.enter_passkey(passkey, &mut self.status)? {
            self.fail(Error::PasskeyReused);
        }
        Ok(())
    }

    fn issue_oob(&mut self, random: &mut dyn Random, out: &mut OobData) -> Result<(), Error> {
        self.before_oob()?;
        self.oob.issue_secret(self.role, random, out)
    }

    fn accept_oob(&mut self, data: &mut OobData) -> Result<(), Error> {
        self.before_oob()?;
        self.oob.take(self.role.peer(), data)
    }
}
