//! A device's end of a connection.

use pqair_crypto::Blame;
use pqair_time::{Duration, Instant, StateMachine, Work};

use super::{
    Ack, AckKind, ConnAck, Connect, Error, Filters, Framer, Message, Packet, PacketId, Properties,
    Property, PropertyId, Publish, QoS, Reason, Request, Value, Version, topic,
};

/// How many packets may await their acknowledgement, unless the broker allows fewer.
const WINDOW: usize = 16;

/// What the broker has said.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// It has accepted the connection.
    Connected {
        /// Whether it had kept the session, with its subscriptions.
        session_present: bool,
    },
    /// It has taken this publication, unless the reason is a failure.
    Published(PacketId, Reason),
    /// It has answered this subscription with the QoS that it grants, or a failure.
    Subscribed(PacketId, Reason),
    /// It has ended a subscription, unless the reason is a failure.
    Unsubscribed(PacketId, Reason),
    /// A message. If it has an identifier, [`Client::acknowledge`] that once it is dealt with.
    Message(Publish<'a>),
    /// It has answered a ping.
    Pong,
    /// From `poll_event`, whose events borrow nothing: a message waits in [`Client::message`].
    Readable,
    /// From `poll_event`: the connection is over.
    Failed(Error),
}

/// A packet that has been written, and is to be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Sent {
    /// Its length.
    pub len: usize,
    /// What the event that answers it will name. There is none at QoS 0.
    pub id: Option<PacketId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Closed,
    Connecting,
    Connected,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Awaited {
    Publication,
    Subscription,
    Unsubscription,
}

/// An MQTT client for QoS 0 and 1, and a [`StateMachine`].
///
/// A method that takes `out` writes one packet there, and changes nothing if that is too short.
/// The client keeps no copy of a message: after a lost connection, publish again whatever was not
/// acknowledged.
#[derive(Debug)]
pub struct Client<B> {
    framer: Framer<B>,
    session: Session,
    /// What waits for `poll_event`.
    event: Option<Event<'static>>,
}

#[derive(Debug)]
struct Session {
    version: Version,
    patience: Duration,
    state: State,
    keep_alive_secs: u16,
    last_sent: Instant,
    /// When the wait for an answer began, or the broker last spoke: its answer may be queued
    /// behind messages.
    waiting_since: Instant,
    awaited: [Option<(PacketId, Awaited)>; WINDOW],
    pings: u8,
    last_id: PacketId,
    window: usize,
    max_packet_len: usize,
    max_qos: QoS,
}

impl<B: AsMut<[u8]>> Client<B> {
    /// `buffer` bounds a packet from the broker. Eight bytes serve a client of 3.1.1 that only
    /// publishes.
    pub const fn new(version: Version, buffer: B) -> Self {
        let session = Session::new(version, Duration::from_secs(30));
        Self { framer: Framer::new(buffer), session, event: None }
    }

    /// Sets how long the broker may take to answer, in place of 30 s.
    #[must_use]
    pub const fn with_patience(mut self, patience: Duration) -> Self {
        self.session.patience = patience;
        self
    }

    /// Begins on a new stream, and forgets the last.
    ///
    /// In version 5, unless `connect` has properties of its own, the broker is told the buffer's
    /// size, and to keep a session that is not clean for ever, as it would in 3.1.1.
    pub fn connect(
        &mut self,
        connect: &Connect<'_>,
        now: Instant,
        out: &mut [u8],
    ) -> Result<usize, Error> {
        if connect.will.as_ref().is_some_and(|will| !topic::is_name(will.topic)) {
            return Err(Error::BadTopic);
        }
        let Session { version, patience, .. } = self.session;
        let space = u32::try_from(self.framer.reset()).unwrap_or(u32::MAX);
        let usual = [
            Property(PropertyId::MAXIMUM_PACKET_SIZE, Value::Long(space)),
            Property(PropertyId::SESSION_EXPIRY, Value::Long(u32::MAX)),
        ];
        let mut connect = connect.clone();
        if connect.properties.is_empty() {
            let count = if connect.clean_start { 1 } else { 2 };
            connect.properties = Properties::new(usual.get(..count).unwrap_or_default());
        }
        let keep_alive_secs = connect.keep_alive_secs;
        let len = Packet::Connect(version, connect).write(version, out)?;
        self.event = None;
        self.session = Session {
            state: State::Connecting,
            keep_alive_secs,
            last_sent: now,
            waiting_since: now,
            ..Session::new(version, patience)
        };
        Ok(len)
    }

    /// Takes bytes off `input` until they make an event. Call it until there is none.
    pub fn receive(&mut self, input: &mut &[u8], now: Instant) -> Result<Option<Event<'_>>, Error> {
        let Self { framer, session, .. } = self;
        if session.state == State::Closed {
            return Err(Error::NotConnected);
        }
        let event = framer.take(input).and_then(|bytes| {
            let handle = |bytes| session.handle(Packet::parse(bytes, session.version)?, now);
            bytes.map(handle).transpose()
        });
        if event.as_ref().is_err_and(|error| error.blame() == Blame::Peer) {
            session.state = State::Closed;
        }
        event
    }

    /// The message that has just been received, until more bytes come.
    pub fn message(&mut self) -> Option<Publish<'_>> {
        match Packet::parse(self.framer.last(), self.session.version) {
            Ok(Packet::Publish(publish)) if self.session.state == State::Connected => Some(publish),
            _ => None,
        }
    }

    /// Publishes a message.
    pub fn publish(
        &mut self,
        message: &Message<'_>,
        now: Instant,
        out: &mut [u8],
    ) -> Result<Sent, Error> {
        if !topic::is_name(message.topic) {
            return Err(Error::BadTopic);
        }
        let packet =
            |id| Packet::Publish(Publish { message: message.clone(), id, duplicate: false });
        match message.qos {
            qos if qos > self.session.max_qos => Err(Error::UnsupportedQos),
            QoS::AtMostOnce => {
                self.session.send(&packet(None), now, out).map(|len| Sent { len, id: None })
            }
            _ => self.session.ask(Awaited::Publication, |id| packet(Some(id)), now, out),
        }
    }

    /// Subscribes to the topics that match `filter`, at no more than `qos`.
    pub fn subscribe(
        &mut self,
        filter: &str,
        qos: QoS,
        now: Instant,
        out: &mut [u8],
    ) -> Result<Sent, Error> {
        if qos == QoS::ExactlyOnce {
            return Err(Error::UnsupportedQos);
        }
        self.session.request(Awaited::Subscription, (filter, qos as u8), now, out)
    }

    /// Ends the subscription to `filter`.
    pub fn unsubscribe(
        &mut self,
        filter: &str,
        now: Instant,
        out: &mut [u8],
    ) -> Result<Sent, Error> {
        self.session.request(Awaited::Unsubscription, (filter, 0), now, out)
    }

    /// Tells the broker that a message has been dealt with. Do so in the order of their coming.
    pub fn acknowledge(
        &mut self,
        id: PacketId,
        now: Instant,
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let (kind, reason, properties) = (AckKind::Accepted, Reason::SUCCESS, Properties::NONE);
        self.session.send(&Packet::Ack(Ack { kind, id, reason, properties }), now, out)
    }

    /// Asks for an [`Event::Pong`], which shows that the broker has read all that came before.
    pub fn ping(&mut self, now: Instant, out: &mut [u8]) -> Result<usize, Error> {
        let len = self.session.send(&Packet::Ping, now, out)?;
        self.session.begin_waiting(now);
        self.session.pings = self.session.pings.saturating_add(1);
        Ok(len)
    }

    /// Ends the connection, so that the broker discards the will.
    pub fn disconnect(&mut self, out: &mut [u8]) -> Result<usize, Error> {
        let packet = Packet::Disconnect(Reason::SUCCESS, Properties::NONE);
        let len = self.session.send(&packet, self.session.last_sent, out)?;
        self.session.state = State::Closed;
        Ok(len)
    }

    /// Gives the broker all its time again, after the caller has been too busy to listen. A CONNECT
    /// that is still unanswered counts as sent `now`, since it may have waited for its stream.
    pub fn restart_wait(&mut self, now: Instant) {
        self.session.waiting_since = now;
        if self.session.state == State::Connecting {
            self.session.last_sent = now;
        }
    }

    /// Notes that the stream has ended, so that nothing more is taken for it.
    pub fn abandon(&mut self) {
        self.session.state = State::Closed;
    }

    /// When to call [`poll`](Self::poll).
    pub fn deadline(&self) -> Option<Instant> {
        self.session.answer_due().into_iter().chain(self.session.ping_due()).min()
    }

    /// Writes a ping if the keep-alive needs one, and fails if an answer is overdue.
    pub fn poll(&mut self, now: Instant, out: &mut [u8]) -> Result<Option<usize>, Error> {
        self.session.check_answer(now)?;
        let is_due = self.session.ping_due().is_some_and(|due| due <= now);
        is_due.then(|| self.ping(now, out)).transpose()
    }
}

/// It transmits only pings. Send every other packet from the call that writes it.
impl<B: AsMut<[u8]>> StateMachine for Client<B> {
    type Route = ();
    type Event = Event<'static>;
    type Resources<'r> = ();

    fn receive(&mut self, (): (), bytes: &mut [u8], now: Instant) {
        let (needed, mut input) = (bytes.len(), &*bytes);
        self.event = Some(match self.receive(&mut input, now) {
            Ok(None) => return,
            Err(error) | Ok(Some(Event::Failed(error))) => Event::Failed(error),
            // The caller has gone past the limit, so the start of the next packet would be lost.
            Ok(_) if !input.is_empty() => Event::Failed(Error::NoRoom(needed)),
            Ok(Some(Event::Connected { session_present })) => Event::Connected { session_present },
            Ok(Some(Event::Published(id, reason))) => Event::Published(id, reason),
            Ok(Some(Event::Subscribed(id, reason))) => Event::Subscribed(id, reason),
            Ok(Some(Event::Unsubscribed(id, reason))) => Event::Unsubscribed(id, reason),
            Ok(Some(Event::Message(_) | Event::Readable)) => Event::Readable,
            Ok(Some(Event::Pong)) => Event::Pong,
        });
    }

    fn receive_limit(&mut self) -> usize {
        self.framer.wanted()
    }

    fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<((), usize)> {
        self.session.ping_due().filter(|&due| due <= now)?;
        let len = self.ping(now, out).inspect_err(|error| self.event = Some(Event::Failed(*error)));
        Some(((), len.ok()?))
    }

    fn poll_event(&mut self) -> Option<Event<'static>> {
        self.event.take()
    }

    fn pending_work(&self) -> Option<Work> {
        None
    }

    fn compute(&mut self, (): &mut ()) {}

    fn deadline(&self) -> Option<Instant> {
        self.deadline()
    }

    fn handle_timeout(&mut self, now: Instant) {
        if let Err(error) = self.session.check_answer(now) {
            self.event = Some(Event::Failed(error));
        }
    }
}

impl Session {
    const fn new(version: Version, patience: Duration) -> Self {
        Self {
            version,
            patience,
            state: State::Closed,
            keep_alive_secs: 0,
            last_sent: Instant::ZERO,
            waiting_since: Instant::ZERO,
            awaited: [None; WINDOW],
            pings: 0,
            last_id: PacketId::MAX,
            window: WINDOW,
            max_packet_len: usize::MAX,
            max_qos: QoS::AtLeastOnce,
        }
    }

    fn answer_due(&self) -> Option<Instant> {
        let is_waiting = match self.state {
            State::Closed => false,
            State::Connecting => true,
            State::Connected => self.pings > 0 || self.awaited.iter().any(Option::is_some),
        };
        is_waiting.then(|| self.waiting_since + self.patience)
    }

    fn check_answer(&mut self, now: Instant) -> Result<(), Error> {
        if self.answer_due().is_some_and(|due| due <= now) {
            self.state = State::Closed;
            return Err(Error::Timeout);
        }
        Ok(())
    }

    fn ping_due(&self) -> Option<Instant> {
        (self.state == State::Connected && self.keep_alive_secs > 0)
            .then(|| self.last_sent + Duration::from_secs(self.keep_alive_secs.into()))
    }

    fn begin_waiting(&mut self, now: Instant) {
        if self.answer_due().is_none() {
            self.waiting_since = now;
        }
    }

    fn send(&mut self, packet: &Packet<'_>, now: Instant, out: &mut [u8]) -> Result<usize, Error> {
        if self.state != State::Connected {
            return Err(Error::NotConnected);
        }
        let len = packet.write(self.version, out)?;
        if len > self.max_packet_len {
            return Err(Error::TooLong);
        }
        self.last_sent = now;
        Ok(len)
    }

    /// Sends a packet that takes an identifier.
    fn ask<'p>(
        &mut self,
        awaited: Awaited,
        packet: impl FnOnce(PacketId) -> Packet<'p>,
        now: Instant,
        out: &mut [u8],
    ) -> Result<Sent, Error> {
        let free = self.awaited.iter().take(self.window).position(Option::is_none);
        let free = free.ok_or(Error::Busy)?;
        let mut id = self.last_id;
        loop {
            id = id.checked_add(1).unwrap_or(PacketId::MIN);
            if !self.awaited.iter().flatten().any(|(other, _)| *other == id) {
                break;
            }
        }
        let len = self.send(&packet(id), now, out)?;
        self.begin_waiting(now);
        self.last_id = id;
        if let Some(slot) = self.awaited.get_mut(free) {
            *slot = Some((id, awaited));
        }
        Ok(Sent { len, id: Some(id) })
    }

    fn request(
        &mut self,
        awaited: Awaited,
        filter: (&str, u8),
        now: Instant,
        out: &mut [u8],
    ) -> Result<Sent, Error> {
        if !topic::is_filter(filter.0) {
            return Err(Error::BadFilter);
        }
        let listed = [filter];
        let (filters, properties) = (Filters::new(&listed), Properties::NONE);
        let packet = |id| match awaited {
            Awaited::Subscription => Packet::Subscribe(Request { id, filters, properties }),
            _ => Packet::Unsubscribe(Request { id, filters, properties }),
        };
        self.ask(awaited, packet, now, out)
    }

    fn handle<'p>(&mut self, packet: Packet<'p>, now: Instant) -> Result<Event<'p>, Error> {
        let event = match (self.state, packet) {
            (State::Connecting, Packet::ConnAck(ack)) => self.start(&ack)?,
            (State::Connecting, _) => return Err(Error::Unexpected),
            // We subscribe at no more than QoS 1, and allow no topic alias.
            (_, Packet::Publish(publish))
                if publish.message.qos < QoS::ExactlyOnce && !publish.message.topic.is_empty() =>
            {
                Event::Message(publish)
            }
            (_, Packet::Ack(Ack { kind: AckKind::Accepted, id, reason, .. })) => {
                Event::Published(self.settle(id, Awaited::Publication)?, reason)
            }
            (_, Packet::SubAck(results)) => {
                let &[reason] = results.reasons else { return Err(Error::Malformed) };
                Event::Subscribed(self.settle(results.id, Awaited::Subscription)?, Reason(reason))
            }
            (_, Packet::UnsubAck(results)) => {
                let reason = results.reasons.first().copied().map_or(Reason::SUCCESS, Reason);
                Event::Unsubscribed(self.settle(results.id, Awaited::Unsubscription)?, reason)
            }
            (_, Packet::Pong) => {
                self.pings = self.pings.checked_sub(1).ok_or(Error::Unexpected)?;
                Event::Pong
            }
            (_, Packet::Disconnect(reason, _)) => return Err(Error::Disconnected(reason)),
            _ => return Err(Error::Unexpected),
        };
        self.waiting_since = now;
        Ok(event)
    }

    /// Takes on the broker's limits (3.2.2.3).
    fn start(&mut self, ack: &ConnAck<'_>) -> Result<Event<'static>, Error> {
        if !ack.reason.is_success() {
            return Err(Error::Refused(ack.reason));
        }
        let limit = |id| ack.properties.number(id).map(|number| number as usize);
        self.window = limit(PropertyId::RECEIVE_MAXIMUM).unwrap_or(WINDOW).max(1);
        self.max_packet_len = limit(PropertyId::MAXIMUM_PACKET_SIZE).unwrap_or(usize::MAX);
        if let Some(secs) = limit(PropertyId::SERVER_KEEP_ALIVE) {
            self.keep_alive_secs = secs as u16;
        }
        if limit(PropertyId::MAXIMUM_QOS) == Some(0) {
            self.max_qos = QoS::AtMostOnce;
        }
        self.state = State::Connected;
        Ok(Event::Connected { session_present: ack.session_present })
    }

    fn settle(&mut self, id: PacketId, awaited: Awaited) -> Result<PacketId, Error> {
        let slot = self.awaited.iter_mut().find(|slot| **slot == Some((id, awaited)));
        slot.and_then(Option::take).map(|_| id).ok_or(Error::Unexpected)
    }
}
