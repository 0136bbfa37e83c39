//! One device's MQTT on its way to and from the broker, without I/O. Clauses are those of 5.0.

mod check_in;
mod opening;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use opening::refusal;
use pqair_tls::mqtt::{
    Ack, AckKind, ConnAck, Error, Filters, Message, Packet, Properties, Property, PropertyId,
    Publish, QoS, Reason, Request, Results, Value, Version,
};

use self::check_in::Question;
use super::Responses;
use super::dialect::Dialect;
use super::namespace::Namespace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// The broker has yet to answer CONNECT.
    Asked,
    Accepted,
    /// One end has said its last word.
    Over,
}

/// Which new messages are held back. Their senders get no acknowledgement, and so keep them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Withheld {
    None,
    /// Those that would have to be acknowledged.
    Acknowledged,
    /// All, so that none overtakes one that was held back.
    All,
}

/// Why a message went no further.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dropped {
    UnknownAlias,
    ForeignTopic,
    TooLarge,
}

/// Only the other end ever accepts a message, so the relay can lose nothing that it holds.
/// It is public only for the fuzzer.
#[derive(Debug)]
pub struct Relay {
    dialect: Dialect,
    state: State,
    namespace: Option<Namespace>,
    /// The client ID that we chose, for a device that gave none.
    assigned: Option<String>,
    keep_alive_secs: u16,
    /// The keep-alive that the gateway's limit on silence amounts to.
    idle_keep_alive_secs: Option<u16>,
    max_packet_len: usize,
    /// The longest packet that the device has said that it takes.
    device_packet_len: usize,
    refusal: Option<Reason>,
    responses: Arc<Responses>,
    response_time: Duration,
    /// The device's topic aliases that were given for a response topic, and so stand for nothing.
    spent_aliases: BTreeSet<u32>,
    /// Packets of either end that await their last acknowledgement.
    in_flight: usize,
    withheld: Withheld,
    dropped: Option<Dropped>,
    takes_check_ins: bool,
    question: Option<Box<Question>>,
}

impl Relay {
    /// Has a device of version 5 with no keep-alive told to speak this often.
    pub(crate) fn with_idle_limit(self, idle: Duration) -> Self {
        let secs = (idle.as_secs().saturating_mul(2) / 3).clamp(1, u16::MAX.into());
        Self { idle_keep_alive_secs: Some(secs as u16), ..self }
    }

    pub(crate) fn with_responses(self, responses: Arc<Responses>, response_time: Duration) -> Self {
        Self { responses, response_time, ..self }
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.state == State::Accepted
    }

    pub(crate) fn is_over(&self) -> bool {
        self.state == State::Over
    }

    /// Lets no more messages begin their way, so that the connection can settle.
    pub(crate) fn drain(&mut self) {
        self.withheld = Withheld::Acknowledged;
    }

    /// Whether neither end awaits an answer to what has been passed on.
    pub(crate) fn is_settled(&self) -> bool {
        self.state != State::Asked && self.in_flight == 0
    }

    /// Why the broker refused the device, if it did.
    pub(crate) fn refusal(&self) -> Option<Reason> {
        self.refusal
    }

    /// Why the last packet was dropped, if it was.
    pub(crate) fn take_dropped(&mut self) -> Option<Dropped> {
        self.dropped.take()
    }

    /// How long the device may be silent, if it has said or been told (3.1.2.10).
    pub(crate) fn silence(&self) -> Option<Duration> {
        (self.keep_alive_secs > 0).then(|| Duration::from_secs(self.keep_alive_secs.into()) * 3 / 2)
    }

    /// How much longer a packet can be at the broker than at the device. A PUBLISH has a topic and
    /// may have a response topic, and two of its lengths may grow.
    pub(crate) fn growth(&self) -> usize {
        self.namespace.as_ref().map_or(0, |namespace| 2 * namespace.growth() + 2)
    }

    /// Takes a packet from the device.
    pub fn upward(
        &mut self,
        bytes: &[u8],
        to_broker: &mut Vec<u8>,
        to_device: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let bytes = &*self.dialect.plain(bytes);
        let (packet, start) = (Packet::parse(bytes, self.dialect.version)?, to_broker.len());
        match (&packet, &self.namespace) {
            (Packet::Publish(publish), _) if self.withholds(publish) => {
                self.withheld = Withheld::All;
            }
            (Packet::Publish(publish), _) if self.is_question(publish) => {
                self.keep_question(publish)?;
            }
            (Packet::Publish(publish), Some(_)) => self.publish(publish, to_broker, to_device)?,
            (Packet::Subscribe(request), Some(namespace)) => {
                self.request(namespace, request.clone(), true, to_broker)?;
            }
            (Packet::Unsubscribe(request), Some(namespace)) => {
                self.request(namespace, request.clone(), false, to_broker)?;
            }
            (Packet::Connect(..) | Packet::ConnAck(_) | Packet::Pong, _)
            | (Packet::SubAck(_) | Packet::UnsubAck(_), _) => return Err(Error::Unexpected),
            _ => to_broker.extend(bytes),
        }
        if to_broker.len() > start {
            self.note(&packet);
        }
        Ok(())
    }

    /// Takes a packet from the broker.
    pub fn downward(
        &mut self,
        bytes: &[u8],
        to_device: &mut Vec<u8>,
        to_broker: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (packet, start) = (Packet::parse(bytes, self.dialect.version)?, to_device.len());
        match (&packet, self.state) {
            (Packet::ConnAck(ack), State::Asked) => self.conn_ack(ack, to_device)?,
            (Packet::Auth(..), _) => self.pass_down(&packet, bytes, to_device)?,
            (_, State::Asked) => return Err(Error::Unexpected),
            (Packet::Publish(publish), _) if self.withholds(publish) => {
                self.withheld = Withheld::All;
            }
            (Packet::Publish(publish), _) if self.namespace.is_some() => {
                if let Some(dropped) = self.deliver(publish, to_device)? {
                    self.decline(publish, dropped, to_broker)?;
                }
            }
            _ => self.pass_down(&packet, bytes, to_device)?,
        }
        if to_device.len() > start {
            self.note(&packet);
        }
        Ok(())
    }

    /// Tells the device why the connection ends, as far as its version can.
    pub(crate) fn end(&mut self, reason: Reason, to_device: &mut Vec<u8>) {
        let version = self.dialect.version;
        let packet = match (std::mem::replace(&mut self.state, State::Over), version) {
            (State::Asked, _) => Packet::ConnAck(ConnAck { reason, ..ConnAck::default() }),
            // DISCONNECT has no code for "unavailable" (3.14.2.1).
            (State::Accepted, Version::V5) if reason == Reason::UNAVAILABLE => {
                Packet::Disconnect(Reason::SHUTTING_DOWN, Properties::NONE)
            }
            (State::Accepted, Version::V5) => Packet::Disconnect(reason, Properties::NONE),
            _ => return,
        };
        let _ = append(&packet, version, to_device);
    }

    fn withholds(&self, publish: &Publish<'_>) -> bool {
        self.withheld == Withheld::All
            || self.withheld == Withheld::Acknowledged && publish.message.qos != QoS::AtMostOnce
    }

    /// Follows a packet that has been passed on.
    fn note(&mut self, packet: &Packet<'_>) {
        match packet {
            Packet::Publish(Publish { id: Some(_), .. })
            | Packet::Subscribe(_)
            | Packet::Unsubscribe(_) => self.in_flight += 1,
            Packet::Ack(Ack { kind: AckKind::Released, .. }) => {}
            Packet::Ack(Ack { kind: AckKind::Received, reason, .. }) if reason.is_success() => {}
            Packet::Ack(_) | Packet::SubAck(_) | Packet::UnsubAck(_) => {
                // A session that is resumed may finish what an earlier connection began.
                self.in_flight = self.in_flight.saturating_sub(1);
            }
            Packet::Disconnect(..) => self.state = State::Over,
            _ => {}
        }
    }

    /// Refuses a message in the place of its receiver.
    fn decline(
        &mut self,
        publish: &Publish<'_>,
        dropped: Dropped,
        to_sender: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.dropped = Some(dropped);
        let is_large = dropped == Dropped::TooLarge;
        let answer =
            publish.answer(if is_large { Reason::UNSPECIFIED } else { Reason::NOT_AUTHORIZED });
        answer.map_or(Ok(()), |it| append(&it, self.dialect.version, to_sender))
    }

    /// Passes on a confined device's message.
    fn publish(
        &mut self,
        publish: &Publish<'_>,
        to_broker: &mut Vec<u8>,
        to_device: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (Some(namespace), message) = (&self.namespace, &publish.message) else { return Ok(()) };
        let (version, number) =
            (self.dialect.version, message.properties.number(PropertyId::TOPIC_ALIAS));
        let is_response = version == Version::V5 && Responses::is_alias(message.topic);
        let topic = match (message.topic, number) {
            // The number was given with a topic that we moved.
            ("", Some(number)) => (!self.spent_aliases.contains(&number)).then(String::new),
            (alias, _) if is_response => {
                self.spent_aliases.extend(number);
                self.responses.redeem(namespace.identity(), alias)
            }
            (own, _) => {
                self.spent_aliases.remove(&number.unwrap_or(0));
                Some(namespace.topic(own)?)
            }
        };
        let Some(topic) = topic else {
            // No PUBACK may come before the CONNACK.
            self.is_accepted().then_some(()).ok_or(Error::BadTopic)?;
            return self.decline(publish, Dropped::UnknownAlias, to_device);
        };
        // With its number, the broker would let the device use the response topic again.
        let keeps = |it: &Property<'_>| !(is_response && it.0 == PropertyId::TOPIC_ALIAS);
        moved(namespace, &topic, message, keeps, |mut message| {
            // Retained, it would outlast the one answer, or delete the back end's own message.
            message.retain &= !is_response;
            append(&Packet::Publish(Publish { message, ..*publish }), version, to_broker)
        })
    }

    /// Passes on a message for a confined device, or says why not.
    fn deliver(
        &self,
        publish: &Publish<'_>,
        to_device: &mut Vec<u8>,
    ) -> Result<Option<Dropped>, Error> {
        let (Some(namespace), message) = (&self.namespace, &publish.message) else {
            return Ok(None);
        };
        // A session that was made without the gateway may be subscribed to anything.
        let Some(topic) = namespace.own(message.topic) else {
            return Ok(Some(Dropped::ForeignTopic));
        };
        let (mut properties, response) = split_response(message)?;
        let response = response.and_then(|topic| match namespace.own(topic) {
            Some(own) if !Responses::is_alias(own) => Some(own.to_owned()),
            _ => self.responses.grant(namespace.identity(), topic, self.response_time),
        });
        properties.extend(response.as_deref().map(response_topic));
        let message = Message { topic, properties: Properties::new(&properties), ..*message };
        let start = to_device.len();
        append(&Packet::Publish(Publish { message, ..*publish }), self.dialect.version, to_device)?;
        // The broker would have discarded it, had it known its length here (3.1.2.11.4).
        let is_large = to_device.len() - start > self.device_packet_len;
        if is_large {
            to_device.truncate(start);
        }
        Ok(is_large.then_some(Dropped::TooLarge))
    }

    /// Passes on any other packet of the broker's, less the properties that are not for the device.
    fn pass_down(
        &self,
        packet: &Packet<'_>,
        bytes: &[u8],
        to_device: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (kept, mut packet) = (std::cell::OnceCell::new(), packet.clone());
        match &mut packet {
            Packet::ConnAck(ConnAck { properties, .. })
            | Packet::Ack(Ack { properties, .. })
            | Packet::SubAck(Results { properties, .. })
            | Packet::UnsubAck(Results { properties, .. })
            | Packet::Disconnect(_, properties)
            | Packet::Auth(_, properties)
                if properties.clone().any(|it| !self.is_for_device(&it, bytes.len())) =>
            {
                let own = properties.clone().filter(|it| self.is_for_device(it, bytes.len()));
                *properties = Properties::new(kept.get_or_init(|| own.collect::<Vec<_>>()));
                append(&packet, self.dialect.version, to_device)
            }
            _ => {
                to_device.extend(bytes);
                Ok(())
            }
        }
    }

    /// The broker was told a larger limit than the device's, so a packet of `len` bytes may have to
    /// lose its optional words (3.4.2.2.2). Another broker is out of a confined device's reach.
    fn is_for_device(&self, property: &Property<'_>, len: usize) -> bool {
        match property.0 {
            PropertyId::REASON_STRING | PropertyId::USER_PROPERTY => len <= self.device_packet_len,
            PropertyId::SERVER_REFERENCE => self.namespace.is_none(),
            _ => true,
        }
    }

    fn request(
        &self,
        namespace: &Namespace,
        request: Request<'_>,
        subscribes: bool,
        to_broker: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let growth = request.filters.clone().count().saturating_mul(namespace.growth());
        if growth > self.max_packet_len {
            return Err(Error::TooLong);
        }
        let move_filter = |(own, options)| Ok((namespace.filter(own)?, options));
        let moved = request.filters.map(move_filter).collect::<Result<Vec<_>, Error>>()?;
        let listed: Vec<_> = moved.iter().map(|(filter, options)| (&**filter, *options)).collect();
        let request = Request { filters: Filters::new(&listed), ..request };
        let packet = if subscribes { Packet::Subscribe } else { Packet::Unsubscribe };
        append(&packet(request), self.dialect.version, to_broker)
    }
}

/// A message's other properties, and its response topic.
fn split_response<'a>(
    message: &Message<'a>,
) -> Result<(Vec<Property<'a>>, Option<&'a str>), Error> {
    let (responses, others): (Vec<_>, _) =
        message.properties.clone().partition(|it| it.0 == PropertyId::RESPONSE_TOPIC);
    match responses[..] {
        [] => Ok((others, None)),
        [Property(_, Value::Text(topic))] => Ok((others, Some(topic))),
        _ => Err(Error::Malformed),
    }
}

fn response_topic(topic: &str) -> Property<'_> {
    Property(PropertyId::RESPONSE_TOPIC, Value::Text(topic))
}

/// Hands `then` the message as the broker is to see it, under `topic`.
fn moved(
    namespace: &Namespace,
    topic: &str,
    message: &Message<'_>,
    keeps: impl Fn(&Property<'_>) -> bool,
    then: impl FnOnce(Message<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut properties, response) = split_response(message)?;
    let response = response.map(|own| namespace.topic(own)).transpose()?;
    properties.retain(keeps);
    properties.extend(response.as_deref().map(response_topic));
    then(Message { topic, properties: Properties::new(&properties), ..*message })
}

pub(super) fn append(
    packet: &Packet<'_>,
    version: Version,
    out: &mut Vec<u8>,
) -> Result<(), Error> {
    pqair_host::mqtt::append(out, |out| Ok((packet.write(version, out)?, ())))
}
