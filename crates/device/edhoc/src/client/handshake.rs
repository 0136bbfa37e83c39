//! EDHOC over CoAP in the forward flow (RFC 9528, appendix A.2).

use super::{Client, Error, Event, Fault, Phase, RetrySafety, Work, split_tail};
use crate::bytes::{part, put, shift};
use crate::cbor::Writer;
use crate::coap::{Code, MESSAGE_1_PREFIX, Overflow};
use crate::edhoc::{self, ConnectionId, Ead, ErrorMessage, Method, Observer, Received, Resources};

/// `C_I`. A client has one handshake at a time, so the shortest will do. As a constant, it would
/// lie in a section that the compiler shares among all those of its size, and link them all.
static OWN_ID: ConnectionId = ConnectionId::ZERO;

/// Shows the observer a message that has been read.
#[inline(never)]
fn show(
    observer: &mut dyn Observer,
    number: u8,
    read: &Result<Received<'_>, edhoc::Error>,
    outcome: &mut Option<Event>,
) -> Result<(), Fault> {
    let received = read.as_ref().map_err(|error| Fault::note(outcome, error))?;
    observer
        .received(number, received)
        .as_ref()
        .copied()
        .map_err(|error| Fault::note(outcome, error))
}

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> Client<K, B> {
    /// Makes the next handshake's ephemeral key now, while no handshake is under way.
    pub fn prepare(&mut self, resources: &mut Resources<'_, '_>) -> Result<(), Error> {
        Ok(self.initiator.prepare(resources)?)
    }

    /// Does the [pending work](Self::pending_work), if there is any.
    pub fn compute(&mut self, resources: &mut Resources<'_, '_>) {
        let (mut resources, observer) = resources.split();
        self.compute_with(&mut resources, &[], observer.unwrap_or(&mut ()));
    }

    /// The same, with authorisation data for the message that this step writes. `observer` is
    /// shown what the server's messages bring, and the keys.
    #[inline(never)]
    pub fn compute_with(
        &mut self,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        observer: &mut dyn Observer,
    ) {
        let done = match self.pending_work() {
            None => Ok(()),
            Some(Work::WriteMessage1) => self.write_message_1(resources, ead),
            Some(work @ (Work::ReadMessage2 | Work::ReadMessage4)) => {
                self.read(work == Work::ReadMessage4, resources, observer)
            }
            Some(work) => self.write_later(work == Work::WriteMessage5, resources, ead, observer),
        };
        self.settle(done);
    }

    pub(super) fn start_handshake(&mut self) {
        self.message_layer.stop();
        self.contexts.unconfirmed().clear();
        self.phase = Phase::Working(Work::WriteMessage1);
    }

    /// Starts a full handshake if the outcome is a refusal to resume, and says whether it has.
    pub(super) fn fall_back(&mut self) -> bool {
        use edhoc::Error::{NoCommonSuite, Refused};
        let refused = match self.outcome {
            Some(Event::Failed(Error::Edhoc(Refused(_) | NoCommonSuite))) => true,
            Some(Event::Failed(Error::Unprotected(code))) => code != Code::UNAVAILABLE,
            _ => false,
        };
        let falls_back = refused && self.is_shaking_hands() && self.initiator.fall_back();
        if falls_back {
            (self.answer, self.outcome) = (0..0, None);
            self.start_handshake();
        }
        falls_back
    }

    fn write_message_1(
        &mut self,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
    ) -> Result<(), Fault> {
        let (space, _) = split_tail(self.buffer.as_mut(), self.request_len);
        let (prefix, space) = space.split_first_mut().ok_or(Fault::BufferTooSmall)?;
        *prefix = MESSAGE_1_PREFIX;
        let len = self.initiator.write_first(resources, &OWN_ID, ead, space)?;
        self.send(Phase::AwaitingMessage2, 0..1 + len);
        Ok(())
    }

    /// Reads message 2, or message 4.
    fn read(
        &mut self,
        fourth: bool,
        resources: &mut Resources<'_, '_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Fault> {
        let message = part(self.buffer.as_mut(), self.answer.clone());
        if !fourth && ErrorMessage::code_of(message).is_some() {
            let renegotiated = self.initiator.renegotiate(resources.config(), message);
            renegotiated.as_ref().map_err(|error| Fault::note(&mut self.outcome, error))?;
            self.phase = Phase::Working(Work::WriteMessage1);
            return Ok(());
        }
        self.answer = 0..0;
        let mut read = self.initiator.read(fourth, resources, message);
        self.initiator.show_peer(&mut read);
        show(observer, if fourth { 4 } else { 2 }, &read, &mut self.outcome)?;
        if fourth && self.initiator.method() != Some(Method::Kem) {
            self.connected |= self.contexts.confirm();
            return self.finish_handshake();
        }
        self.phase = Phase::Working(if fourth { Work::WriteMessage5 } else { Work::WriteMessage3 });
        Ok(())
    }

    /// Writes message 3, or message 5.
    fn write_later(
        &mut self,
        fifth: bool,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        observer: &mut dyn Observer,
    ) -> Result<(), Fault> {
        let (space, _) = split_tail(self.buffer.as_mut(), self.request_len);
        let len = self.initiator.write_later(fifth, resources, ead, space)?;
        let is_last = fifth || self.initiator.method() != Some(Method::Kem);
        if is_last {
            self.derive_context(observer)?;
            // Message 4 confirms a message 3 that goes alone, but nothing follows message 5.
            let has_request = self.request_len != 0 || fifth && self.settings.confirm;
            if self.settings.combined && has_request && self.is_worth_combining(len) {
                self.initiator.wipe();
                return self.start_request(len);
            }
        }
        Ok(self.send_named(if fifth { Phase::AwaitingEnd } else { Phase::AwaitingMessage4 }, len)?)
    }

    /// Out of line, so that its keys do not lie on the stack under the signature's.
    #[inline(never)]
    fn derive_context(&mut self, observer: &mut dyn Observer) -> Result<(), Fault> {
        let keys = self.initiator.keys();
        let session = keys.as_ref().map_err(|fault| *fault)?;
        self.negotiated = Some((session.suite_index(), session.method()));
        let context = self.contexts.unconfirmed();
        context.derive_from(session)?;
        context.expires = self.heard + session.lifetime();
        observer.keyed(session);
        Ok(())
    }

    fn finish_handshake(&mut self) -> Result<(), Fault> {
        self.initiator.reset();
        (self.phase, self.answer) = (Phase::Idle, 0..0);
        match (self.request_len, self.contexts.unconfirmed().is_keyed()) {
            (0, false) => {}
            (0, true) if !self.settings.confirm => self.outcome = Some(Event::Unconfirmed),
            _ => return self.start_request(0),
        }
        Ok(())
    }

    /// If our last message fits one block alone but not with the request, two requests cost no more round
    /// trips, and need no block-wise transfer outside OSCORE, which some servers lack.
    fn is_worth_combining(&mut self, message_len: usize) -> bool {
        // With a shared key the server proves nothing before message 4. An impostor that was sent
        // the request now could open it after a later theft of that key.
        if self.initiator.method() == Some(Method::Psk) {
            return false;
        }
        let block = self.settings.block_size.bytes();
        let tag_len = self.contexts.newest().tag_len();
        message_len > block || message_len + self.request_len + tag_len <= block
    }

    /// Puts `C_R` before the message at the buffer's start, and sends both.
    fn send_named(&mut self, phase: Phase, len: usize) -> Result<(), Overflow> {
        let mut encoded = [0; 1 + ConnectionId::MAX_LEN];
        let mut writer = Writer::new(&mut encoded);
        writer.identifier(self.initiator.peer_id().ok_or(Overflow)?.as_bytes());
        let (id, (space, _)) = (writer.written()?, self.split_buffer());
        shift(space, 0..len, id.len())?;
        put(space, 0, id)?;
        self.send(phase, 0..id.len() + len);
        Ok(())
    }

    /// Tells the server why we give up, so that it can free the handshake, if we know its name.
    pub(super) fn abort(&mut self) -> Option<()> {
        let Some(Event::Failed(Error::Edhoc(error))) = &self.outcome else { return None };
        self.initiator.peer_id()?;
        let len = error.write_refusal(split_tail(self.buffer.as_mut(), self.request_len).0).ok()?;
        self.send_named(Phase::Aborting, len).ok()
    }

    /// Acts on a whole response that OSCORE does not cover.
    pub(super) fn take_unprotected(&mut self, code: Code) -> Result<(), Fault> {
        self.message_layer.stop();
        let message = part(self.buffer.as_mut(), self.answer.clone());
        let (refusal, is_empty) = (ErrorMessage::code_of(message), message.is_empty());
        match (self.phase, refusal) {
            (Phase::AwaitingMessage2, refusal) if code.is_success() || refusal.is_some() => {
                self.phase = Phase::Working(Work::ReadMessage2);
                Ok(())
            }
            (_, Some(refusal)) if self.is_shaking_hands() => {
                Err(Fault::note(&mut self.outcome, &edhoc::Error::Refused(refusal)))
            }
            (Phase::AwaitingMessage4, None) if code.is_success() && !is_empty => {
                self.phase = Phase::Working(Work::ReadMessage4);
                Ok(())
            }
            (Phase::AwaitingMessage4 | Phase::AwaitingEnd, None) if code.is_success() => {
                self.take_empty_answer(code)
            }
            _ => self.take_status(code),
        }
    }

    /// Acts on a success without a message, which anyone on the path could have sent. The new
    /// context stays unconfirmed until a protected response comes.
    fn take_empty_answer(&mut self, code: Code) -> Result<(), Fault> {
        let needs_message_4 = match self.initiator.method() {
            // The server has yet to prove who it is.
            Some(Method::Kem | Method::Psk) => true,
            _ => self.settings.require_message_4,
        };
        if self.phase == Phase::AwaitingMessage4 && needs_message_4 {
            return Err(Fault::Unprotected(code));
        }
        self.finish_handshake()
    }

    /// Acts on a status that ends the exchange, which anyone on the path could have sent.
    fn take_status(&mut self, code: Code) -> Result<(), Fault> {
        let is_sent = self.retry_safety == RetrySafety::Sent;
        if is_sent {
            self.unprotected_status = code;
        }
        // What a server says when it has restarted, or has dropped us to make room.
        let is_lost = matches!(code, Code::UNAUTHORIZED | Code::BAD_REQUEST | Code::INCOMPLETE);
        if !is_lost || !core::mem::take(&mut self.may_restart) {
            return Err(Fault::Unprotected(code));
        }
        self.abandon();
        if is_sent {
            self.request_len = 0;
        }
        self.start_handshake();
        Ok(())
    }
}
