//! Observing a resource under OSCORE (RFC 7641, and RFC 8613, section 4.1.3.5).

use pqair_time::{Instant, StateMachine};

use super::{Client, Error, Event, Fault, Phase, Purpose, Request, Work, split_tail};
use crate::bytes::put;
use crate::coap::{Kind, Message, Token, option};
use crate::edhoc::{Ead, Resources};
use crate::oscore::{Exchange, OptionValue};

/// A client's interest in one resource.
///
/// A server forgets it without a word, as when it restarts. So [register](Client::observe) again
/// after a minute or so without a notification, which also keeps a NAT open.
#[derive(Debug)]
pub struct Observation<'a> {
    request: Request<'a>,
    /// The request to which notifications are bound.
    registration: Option<(Token, Exchange)>,
    /// The Notification Number of RFC 8613, section 7.4.1.
    newest: Option<u64>,
}

impl<'a> Observation<'a> {
    /// Of the resource that this GET fetches.
    pub const fn new(request: Request<'a>) -> Self {
        Self { request, registration: None, newest: None }
    }
}

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> Client<K, B> {
    /// Starts the observation's request, which ends as any other does. If its response has the
    /// [Observe option](option::OBSERVE), each change then brings an [`Event::Notification`].
    ///
    /// From now on, drive the client as [`observing`](Self::observing), or give it all datagrams
    /// through [`receive_observing`](Self::receive_observing).
    pub fn observe(&mut self, observation: &mut Observation<'_>) -> Result<(), Error> {
        let mut request = observation.request;
        (request.registers, request.id) = (true, None);
        self.request(&request)?;
        observation.registration = None;
        Ok(())
    }

    /// The client as a state machine that takes notifications too.
    pub fn observing<'o, 'a>(
        &'o mut self,
        observation: &'o mut Observation<'a>,
    ) -> Observing<'o, 'a, K, B> {
        Observing { client: self, observation, ead_1: &[] }
    }

    /// The same as [`receive`](Self::receive), for a datagram that may be a notification. That is
    /// decrypted in place.
    ///
    /// A notification that comes during a request is ignored, and a pqair gateway sends it again.
    pub fn receive_observing(
        &mut self,
        observation: &mut Observation<'_>,
        datagram: &mut [u8],
        now: Instant,
    ) {
        if self.is_registering() {
            observation.registration = Some((self.message_layer.token(), self.exchange));
            observation.newest = None;
            return self.receive(datagram, now);
        }
        let found = Message::parse(datagram).ok().zip(observation.registration);
        let Some((Message { header, content }, (_, exchange))) = found.filter(|(message, ours)| {
            message.header.token == ours.0 && message.header.kind != Kind::Acknowledgement
        }) else {
            return self.receive(datagram, now);
        };
        let value = content.option(option::OSCORE).and_then(|it| OptionValue::parse(it).ok());
        let Some((value, number)) = value.map(|it| (it, it.sequence_number())) else { return };
        if number <= observation.newest {
            // Our acknowledgement may have been lost.
            return self.message_layer.acknowledge(&header);
        }
        let at = datagram.len() - content.payload().len();
        let sealed = datagram.get_mut(at..).unwrap_or_default();
        let is_ready =
            !self.is_busy() && self.outcome.is_none() && now < self.contexts.newest().expires;
        let opened =
            is_ready.then(|| self.contexts.newest().open_response(&exchange, &value, sealed));
        if let Some(Ok(len)) = opened {
            observation.newest = number;
            self.message_layer.acknowledge(&header);
            let taken = self.take_notification(&observation.request, sealed.get(..len));
            self.settle(taken);
        }
    }

    /// A notification brings only its first block, and `request` the rest (RFC 7959, section 2.6).
    fn take_notification(
        &mut self,
        request: &Request<'_>,
        plaintext: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let written = self.begin().and_then(|()| request.write_at_end(self.buffer.as_mut(), 0..0));
        self.request_len = written.or(Err(Fault::BufferTooSmall))?;
        let plaintext = plaintext.unwrap_or_default();
        put(split_tail(self.buffer.as_mut(), self.request_len).0, 0, plaintext)?;
        self.inner.restart(self.settings.block_size, 0, true);
        (self.purpose, self.response_len, self.may_restart) = (Purpose::Notification, 0, false);
        self.phase = Phase::AwaitingResponse { combined: false };
        self.take_block(0, plaintext.len())
    }
}

/// A [`Client`] with its [`Observation`], for [`drive`](pqair_time::drive).
pub struct Observing<'o, 'a, K: AsMut<[u8]>, B> {
    client: &'o mut Client<K, B>,
    observation: &'o mut Observation<'a>,
    ead_1: &'o [Ead<'o>],
}

impl<'o, K: AsMut<[u8]>, B> Observing<'o, '_, K, B> {
    /// Puts these items into each message 1.
    #[must_use]
    pub fn with_ead_1(self, ead_1: &'o [Ead<'o>]) -> Self {
        Self { ead_1, ..self }
    }
}

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> StateMachine for Observing<'_, '_, K, B> {
    type Route = ();
    type Event = Event;
    type Resources<'r> = Resources<'r, 'r>;

    fn receive(&mut self, (): (), datagram: &mut [u8], now: Instant) {
        self.client.receive_observing(self.observation, datagram, now);
    }

    fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<((), usize)> {
        StateMachine::poll_transmit(self.client, out, now)
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.client.poll_event()
    }

    fn pending_work(&self) -> Option<Work> {
        self.client.pending_work()
    }

    fn compute(&mut self, resources: &mut Self::Resources<'_>) {
        let ead = if self.pending_work() == Some(Work::WriteMessage1) { self.ead_1 } else { &[] };
        let (mut resources, observer) = resources.split();
        self.client.compute_with(&mut resources, ead, observer.unwrap_or(&mut ()));
    }

    fn deadline(&self) -> Option<Instant> {
        self.client.deadline()
    }

    fn handle_timeout(&mut self, _: Instant) {}
}
