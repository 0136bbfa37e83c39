//! A CoAP client that runs EDHOC as the initiator whenever it must, and protects its requests
//! with OSCORE.
//!
//! ```
//! use pqair_edhoc::client::{Client, Error, Event, Request};
//! use pqair_edhoc::coap::{Code, Settings};
//! use pqair_edhoc::edhoc::Resources;
//! use pqair_time::{Io, drive};
//!
//! /// The outer error is the socket's.
//! fn report<'r, S: Io>(
//!     client: &mut Client<&mut [u8], &mut [u8]>,
//!     resources: &mut Resources<'r, 'r>,
//!     socket: &mut S,
//! ) -> Result<Result<Option<Code>, Error>, S::Error> {
//!     let mut datagram = [0; Settings::DEFAULT.datagram_len()];
//!     let reading = Request::new(Code::POST, "/temperature").with_payload(b"21.5");
//!     if let Err(error) = client.request(&reading) {
//!         return Ok(Err(error));
//!     }
//!     loop {
//!         match drive(client, resources, socket, &mut datagram)? {
//!             Event::Response => return Ok(Ok(client.response().map(|reply| reply.code()))),
//!             Event::Failed(error) => return Ok(Err(error)),
//!             _ => {}
//!         }
//!     }
//! }
//! ```

mod contexts;
mod error;
mod event;
mod handshake;
mod message_layer;
mod observation;
mod protected;
mod request;
mod stored;
mod transfer;

use core::ops::Range;

use contexts::Contexts;
pub use error::Error;
use error::Fault;
pub use event::Event;
use message_layer::{MessageLayer, Poll};
pub use observation::{Observation, Observing};
use pqair_crypto::Random;
pub use pqair_time::Work;
use pqair_time::{Instant, StateMachine};
pub use request::Request;
pub use stored::SLOT_LEN;
use transfer::Transfer;

use crate::bytes::put;
use crate::coap::{
    self, Code, Content, Header, Kind, Message, Overflow, RequestId, Settings, Writer, option,
};
use crate::edhoc::{ErrorMessage, Initiator, Method, Resources};
use crate::oscore::{Exchange, OptionValue};

/// Bytes of a [`Client`]'s buffer.
///
/// `message_len` is the [longest EDHOC message](crate::edhoc::max_message_len), and the others are
/// the longest payloads. A request's path and query may take 64 bytes more.
pub const fn buffer_len(message_len: usize, request_len: usize, response_len: usize) -> usize {
    const fn sealed(payload_len: usize) -> usize {
        let block = coap::BlockSize::MAX.bytes();
        Settings::OVERHEAD + if payload_len < block { payload_len } else { block }
    }
    let front = if message_len > response_len { message_len } else { response_len };
    front + sealed(request_len) + sealed(response_len) + request_len + 2 * 64
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    Working(Work),
    AwaitingMessage2,
    AwaitingMessage4,
    /// Message 5 went alone, and gets an empty answer.
    AwaitingEnd,
    AwaitingResponse {
        combined: bool,
    },
    Answered,
    /// An EDHOC error message is about to leave, once and unconfirmed. The outcome waits for that.
    Aborting,
}

/// Whether the present request can be sent again without running twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum RetrySafety {
    /// Its method is safe, or there is no request.
    Safe,
    /// It has an effect, but none of it has left.
    Unsent,
    /// It has an effect, and the server may have it.
    Sent,
}

/// What the exchange under way is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Request,
    /// A request that came with its ID, which must therefore be sent.
    NamedRequest,
    /// A GET that asks for notifications too.
    Registration,
    /// Fetching the rest of a notification.
    Notification,
}

/// One device's side of its exchanges with one server, a request at a time.
///
/// `K` is the storage of its [`Initiator`]. `B` is the one buffer, of [`buffer_len`]
/// bytes, in which every message is built, sent from and reassembled.
#[repr(C)] // Small fields first, where the shortest instructions reach them.
pub struct Client<K: AsMut<[u8]>, B> {
    /// Whether the present request may still fall back on a new handshake.
    may_restart: bool,
    connected: bool,
    retry_safety: RetrySafety,
    purpose: Purpose,
    /// The unprotected status that has left the request's outcome unknown, or else `EMPTY`.
    unprotected_status: Code,
    phase: Phase,
    /// Zero if there is no request.
    request_len: usize,
    response_len: usize,
    /// Bytes of EDHOC's message before the sealed request, in the body in flight.
    message_len: usize,
    body: Range<usize>,
    answer: Range<usize>,
    /// The request waits at the end. Before it lie the response so far, the body in flight and,
    /// if that is protected, its answer.
    buffer: B,
    /// Block-wise requests that were left unfinished, for the Request-Tag.
    abandoned: u32,
    /// The suite and the method of the newest context.
    negotiated: Option<(usize, Method)>,
    settings: Settings,
    outcome: Option<Event>,
    /// What opens the response to the protected request in flight, and that request's option.
    exchange: Exchange,
    option: OptionValue,
    request_id: RequestId,
    message_layer: MessageLayer,
    /// The transfer of the body in flight, outside OSCORE.
    outer: Transfer,
    /// The transfer of the request and its response, inside OSCORE.
    inner: Transfer,
    /// When the last datagram came, from which a new context's lifetime counts.
    heard: Instant,
    contexts: Contexts,
    initiator: Initiator<K>,
}

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> Client<K, B> {
    /// A client without a context. `random` seeds its message IDs, tokens and timers.
    pub fn new(
        settings: Settings,
        storage: K,
        buffer: B,
        random: &mut dyn Random,
    ) -> Result<Self, Error> {
        let message_layer = MessageLayer::new(random)?;
        Ok(Self {
            settings,
            phase: Phase::Idle,
            initiator: Initiator::new(storage),
            buffer,
            request_len: 0,
            response_len: 0,
            message_len: 0,
            body: 0..0,
            answer: 0..0,
            message_layer,
            outer: Transfer::NONE,
            inner: Transfer::NONE,
            contexts: Contexts::EMPTY,
            negotiated: None,
            heard: Instant::ZERO,
            may_restart: false,
            abandoned: 0,
            connected: false,
            retry_safety: RetrySafety::Safe,
            purpose: Purpose::Request,
            request_id: RequestId::NONE,
            unprotected_status: Code::EMPTY,
            outcome: None,
            exchange: Exchange::NONE,
            option: OptionValue::EMPTY,
        })
    }

    /// Starts a handshake without a request. It ends in [`Event::Connected`] or a failure.
    pub fn connect(&mut self) -> Result<(), Error> {
        self.begin()?;
        self.start_handshake();
        Ok(())
    }

    /// Starts a request, and before it a handshake if there is no context.
    ///
    /// If the server says that it has lost the context, the client runs EDHOC again, once. Nothing
    /// authenticates that word, so it repeats the request only if its method is
    /// [safe](Code::is_safe) or none of it had left. Any other ends in [`Error::OutcomeUnknown`].
    pub fn request(&mut self, request: &Request<'_>) -> Result<(), Error> {
        self.request_in_place(request, 0..0)
    }

    /// For the C interface: the same, for a request whose payload is `held` in the client's buffer,
    /// as the last response's is.
    #[doc(hidden)]
    #[inline(always)]
    pub fn request_in_place(
        &mut self,
        request: &Request<'_>,
        held: Range<usize>,
    ) -> Result<(), Error> {
        self.begin()?;
        self.request_len = request.write_at_end(self.buffer.as_mut(), held)?;
        if !request.is_safe() {
            self.retry_safety = RetrySafety::Unsent;
        }
        if let Some(id) = request.id {
            (self.purpose, self.request_id) = (Purpose::NamedRequest, *id);
        } else if request.registers {
            self.purpose = Purpose::Registration;
        }
        if self.contexts.newest().is_keyed() {
            let sent = self.start_request(0);
            self.settle(sent);
        } else {
            self.start_handshake();
        }
        Ok(())
    }

    /// Lends the whole buffer, in which to make the payload of a request
    /// [in place](Self::request_in_place). The last response is gone then.
    #[doc(hidden)]
    pub fn idle_buffer(&mut self) -> Result<&mut [u8], Error> {
        self.begin().map(|()| self.buffer.as_mut())
    }

    fn begin(&mut self) -> Result<(), Error> {
        if self.is_busy() {
            return Err(Error::Busy);
        }
        (self.phase, self.request_len, self.answer) = (Phase::Idle, 0, 0..0);
        (self.may_restart, self.outcome, self.purpose) = (true, None, Purpose::Request);
        (self.retry_safety, self.unprotected_status) = (RetrySafety::Safe, Code::EMPTY);
        Ok(())
    }

    fn is_busy(&self) -> bool {
        !matches!(self.phase, Phase::Idle | Phase::Answered)
    }

    /// Gives up the present request or handshake, without an event.
    pub fn cancel(&mut self) {
        if self.is_busy() {
            self.abandon();
            (self.outcome, self.unprotected_status) = (None, Code::EMPTY);
        }
    }

    /// The slow step that is due, if one is.
    pub fn pending_work(&self) -> Option<Work> {
        if let Phase::Working(work) = self.phase { Some(work) } else { None }
    }

    /// When [`poll_transmit`](Self::poll_transmit) must next be called, if nothing arrives.
    pub fn deadline(&self) -> Option<Instant> {
        self.message_layer.deadline()
    }

    /// Writes a datagram that is due at `now`, if one is, and returns its length. `out` needs
    /// [`Settings::datagram_len`] bytes.
    #[inline(never)]
    pub fn poll_transmit(&mut self, now: Instant, out: &mut [u8]) -> Option<usize> {
        let written = match self.message_layer.poll(&self.settings, now) {
            Poll::Nothing => return None,
            Poll::TimedOut => Err(Fault::TimedOut),
            Poll::Empty(header) => {
                return Writer::message(out, &header, Code::EMPTY).finish(&[]).ok();
            }
            Poll::Request(_) if self.drop_expired_context(now) => Err(Fault::Expired),
            Poll::Request(header) => self.write_datagram(header, out).map_err(Fault::from),
        };
        match self.phase {
            Phase::Aborting => self.abandon(),
            _ => self.settle(written.map(drop)),
        }
        written.ok()
    }

    fn write_datagram(&mut self, mut header: Header, out: &mut [u8]) -> Result<usize, Overflow> {
        let body = self.buffer.as_ref().get(self.body.clone()).ok_or(Overflow)?;
        let part = self.outer.next_part();
        // Any byte counts, since the last few of a tag can be guessed.
        let reaches_request = part.end > self.message_len;
        let payload = body.get(part).ok_or(Overflow)?;
        if let Phase::Aborting = self.phase {
            header.kind = Kind::NonConfirmable;
        }
        // RFC 8613, sections 4.1.3.5.1 and 4.2.
        let observes = self.is_registering() && self.message_len == 0;
        let code = if observes { Code::FETCH } else { Code::POST };
        let mut writer = Writer::message(out, &header, code);
        if let Phase::AwaitingResponse { combined } = self.phase {
            if reaches_request && self.retry_safety == RetrySafety::Unsent {
                self.retry_safety = RetrySafety::Sent;
                if self.purpose != Purpose::NamedRequest {
                    self.exchange.write_id(&mut self.request_id);
                }
            }
            writer.uint(option::OBSERVE, observes.then_some(0));
            writer.option(option::OSCORE, self.option.as_bytes());
            if combined {
                writer.option(option::EDHOC, &[]);
            }
        } else {
            // RFC 7959, section 2.7: a request for a later block has the options of the first.
            writer
                .path(coap::EDHOC_PATH)
                .option(option::CONTENT_FORMAT, &[coap::PREFIXED_EDHOC_FORMAT]);
        }
        self.outer.write_options(&mut writer).finish(payload)
    }

    /// Whether the datagram in flight asks for notifications.
    fn is_registering(&self) -> bool {
        self.purpose == Purpose::Registration
            && matches!(self.phase, Phase::AwaitingResponse { .. })
            && !self.inner.is_fetching()
    }

    /// Takes a datagram from the server's address. This does no slow work.
    #[inline(never)]
    pub fn receive(&mut self, datagram: &[u8], now: Instant) {
        self.heard = now;
        let Some(header) = Header::peek(datagram) else { return };
        let parsed = Message::parse(datagram);
        let response =
            self.message_layer.receive(&header, parsed.as_ref().ok(), &self.settings, now);
        let handled = response.and_then(|it| it.map_or(Ok(()), |it| self.take_part(it)));
        self.settle(handled);
    }

    fn take_part(&mut self, response: &Content<'_>) -> Result<(), Fault> {
        let before = self.outer;
        let Some((offset, last)) = self.outer.advance(response)?.part() else {
            self.message_layer.send_next();
            return Ok(());
        };
        // A protected body is kept, since what claims to answer it may be forged.
        let protected = matches!(self.phase, Phase::AwaitingResponse { .. });
        let start = if protected { self.body.end } else { 0 };
        let (at, payload) = (start + offset, response.payload());
        put(self.split_buffer().0, at, payload)?;
        self.answer = start..at + payload.len();
        if !last {
            self.message_layer.send_next();
            return Ok(());
        }
        match (self.phase, response.option(option::OSCORE)) {
            (Phase::AwaitingResponse { .. }, Some(value)) => {
                if !self.open_response(value)? {
                    self.outer = before;
                }
                Ok(())
            }
            _ => self.take_unprotected(response.code()),
        }
    }

    /// The next thing that the application should know.
    pub fn poll_event(&mut self) -> Option<Event> {
        if core::mem::take(&mut self.connected) {
            return Some(Event::Connected);
        }
        if self.is_busy() {
            return None;
        }
        // This matters more than what became of the handshake that followed.
        if self.unprotected_status != Code::EMPTY {
            let code = core::mem::replace(&mut self.unprotected_status, Code::EMPTY);
            self.outcome = Some(Event::Failed(Error::OutcomeUnknown(code)));
        }
        self.outcome.take()
    }

    /// Whether the last request may have run, though it has no response: its method is not
    /// [safe](Code::is_safe), and some of it has left. Ask this after any failure, such as a
    /// timeout or a refusal, before you send the request again.
    pub fn is_outcome_unknown(&self) -> bool {
        self.retry_safety == RetrySafety::Sent && self.phase != Phase::Answered
    }

    /// The ID of the last request, if that is not [safe](Code::is_safe) and some of it has left.
    /// Send the request again [with it](Request::with_id), and a pqair gateway runs it only once.
    pub fn request_id(&self) -> Option<RequestId> {
        (self.retry_safety == RetrySafety::Sent).then_some(self.request_id)
    }

    /// The response to the last request, or a notification, with all its blocks. It lasts until the
    /// next of either begins.
    pub fn response(&self) -> Option<Content<'_>> {
        let plaintext = self.buffer.as_ref().get(..self.response_len)?;
        Content::parse(plaintext).ok().filter(|_| self.phase == Phase::Answered)
    }

    /// The EDHOC error message with which the server has just refused us, if it has.
    pub fn refusal(&self) -> Option<ErrorMessage<'_>> {
        let message = self.buffer.as_ref().get(self.answer.clone())?;
        ErrorMessage::parse(message).ok().filter(|_| self.phase == Phase::Idle)
    }

    /// The place in [`Config::suites`](crate::edhoc::Config::suites) of the last handshake's suite.
    pub fn suite_index(&self) -> Option<usize> {
        self.negotiated.map(|(suite_index, _)| suite_index)
    }

    /// How the ends of the last handshake authenticated.
    pub fn method(&self) -> Option<Method> {
        self.negotiated.map(|(_, method)| method)
    }

    /// The space for messages, and the waiting request.
    fn split_buffer(&mut self) -> (&mut [u8], &[u8]) {
        split_tail(self.buffer.as_mut(), self.request_len)
    }

    #[inline(never)]
    fn send(&mut self, phase: Phase, body: Range<usize>) {
        // A protected request has been cut into blocks already.
        let in_blocks =
            !matches!(phase, Phase::Aborting | Phase::AwaitingResponse { combined: false });
        self.outer.restart(self.settings.block_size, body.len(), in_blocks);
        (self.phase, self.body, self.answer) = (phase, body, 0..0);
        self.message_layer.send_next();
    }

    #[inline(never)]
    fn settle(&mut self, result: Result<(), Fault>) {
        let Err(fault) = result else { return };
        fault.record(&mut self.outcome);
        if !self.fall_back() && self.abort().is_none() {
            self.abandon();
        }
    }

    fn is_shaking_hands(&self) -> bool {
        !matches!(
            self.phase,
            Phase::Idle | Phase::Answered | Phase::AwaitingResponse { combined: false }
        )
    }

    #[inline(never)]
    fn abandon(&mut self) {
        // A context that was just offered with our last message may never have reached the server.
        if self.is_shaking_hands() {
            self.contexts.unconfirmed().clear();
        }
        if self.request_len != 0 && self.inner.is_split() {
            self.abandoned = self.abandoned.wrapping_add(1);
        }
        self.initiator.reset();
        self.message_layer.stop();
        self.phase = Phase::Idle;
    }
}

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> StateMachine for Client<K, B> {
    type Route = ();
    type Event = Event;
    type Resources<'r> = Resources<'r, 'r>;

    fn receive(&mut self, (): (), datagram: &mut [u8], now: Instant) {
        self.receive(datagram, now);
    }

    #[inline(always)]
    fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<((), usize)> {
        Some(((), self.poll_transmit(now, out)?))
    }

    #[inline(always)]
    fn poll_event(&mut self) -> Option<Event> {
        self.poll_event()
    }

    fn pending_work(&self) -> Option<Work> {
        self.pending_work()
    }

    fn compute(&mut self, resources: &mut Self::Resources<'_>) {
        self.compute(resources);
    }

    fn deadline(&self) -> Option<Instant> {
        self.deadline()
    }

    /// Its only timer is the retransmission's, and `poll_transmit` acts on that.
    fn handle_timeout(&mut self, _: Instant) {}
}

fn split_tail(buffer: &mut [u8], tail_len: usize) -> (&mut [u8], &[u8]) {
    let at = buffer.len().saturating_sub(tail_len);
    let (front, tail) = buffer.split_at_mut_checked(at).unwrap_or_default();
    (front, tail)
}
