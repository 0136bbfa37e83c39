//! The reserved topics, which the gateway answers itself, and a connection that has nothing else.

use pqair_edhoc::coap::Code;
use pqair_enrol::Operation;
use pqair_tls::mqtt::{
    Ack, AckKind, ConnAck, Error, Message, Packet, Properties, PropertyId, Publish, Reason,
    Results, Version,
};

use super::{Relay, State, append};

/// A message under [`Operation::TOPIC_PREFIX`].
#[derive(Debug)]
pub(crate) struct Question {
    topic: String,
    pub body: Vec<u8>,
    /// It waits too, since none may come before the CONNACK.
    acknowledgement: Vec<u8>,
}

impl Question {
    pub(crate) fn operation(&self) -> Option<Operation> {
        Operation::named(self.topic.strip_prefix(Operation::TOPIC_PREFIX)?.as_bytes())
    }
}

impl Relay {
    /// Keeps what is published under the reserved topics from the broker.
    #[must_use]
    pub fn with_check_ins(self, takes_check_ins: bool) -> Self {
        Self { takes_check_ins, ..self }
    }

    /// Accepts the CONNECT of a device that gets no broker.
    pub(crate) fn accept_alone(&mut self, to_device: &mut Vec<u8>) -> Result<(), Error> {
        self.conn_ack(&ConnAck::default(), to_device)
    }

    /// Takes a packet of such a device. Returns false if it needs a broker.
    pub(crate) fn alone(&mut self, bytes: &[u8], to_device: &mut Vec<u8>) -> Result<bool, Error> {
        let (bytes, version) = (&*self.dialect.plain(bytes), self.dialect.version);
        let (properties, mut reasons) = (Properties::NONE, Vec::new());
        let answer = match Packet::parse(bytes, version)? {
            Packet::Publish(publish) if self.is_question(&publish) => {
                return self.keep_question(&publish).map(|()| true);
            }
            Packet::Publish(_) => return Ok(false),
            Packet::Ping => Packet::Pong,
            Packet::Ack(Ack { kind: AckKind::Released, id, .. }) => Packet::Ack(Ack {
                kind: AckKind::Completed,
                id,
                reason: Reason::SUCCESS,
                properties,
            }),
            // Some clients deliver only what they have subscribed to.
            Packet::Subscribe(request) => {
                if request.filters.clone().any(|it| !it.0.starts_with(Operation::TOPIC_PREFIX)) {
                    return Ok(false);
                }
                reasons.resize(request.filters.count(), 0);
                Packet::SubAck(Results { id: request.id, reasons: &reasons, properties })
            }
            Packet::Unsubscribe(request) => {
                reasons.extend(request.filters.filter(|_| version == Version::V5).map(|_| 0));
                Packet::UnsubAck(Results { id: request.id, reasons: &reasons, properties })
            }
            Packet::Disconnect(..) => {
                self.state = State::Over;
                return Ok(true);
            }
            _ => return Err(Error::Unexpected),
        };
        append(&answer, version, to_device).map(|()| true)
    }

    pub(super) fn is_question(&self, publish: &Publish<'_>) -> bool {
        self.takes_check_ins && publish.message.topic.starts_with(Operation::TOPIC_PREFIX)
    }

    pub(super) fn keep_question(&mut self, publish: &Publish<'_>) -> Result<(), Error> {
        let (message, mut acknowledgement) = (&publish.message, Vec::new());
        self.spent_aliases.extend(message.properties.number(PropertyId::TOPIC_ALIAS));
        if let Some(packet) = publish.answer(Reason::SUCCESS) {
            append(&packet, self.dialect.version, &mut acknowledgement)?;
        }
        let (topic, body) = (message.topic.into(), message.payload.into());
        self.question = Some(Box::new(Question { topic, body, acknowledgement }));
        Ok(())
    }

    /// Whether a question waits. Until it is taken, the device's next packet must wait too.
    pub(crate) fn has_question(&self) -> bool {
        self.question.is_some()
    }

    /// The question, once the device may be answered.
    pub(crate) fn take_question(&mut self) -> Option<Box<Question>> {
        self.question.take_if(|_| self.state == State::Accepted)
    }

    pub(crate) fn answer(
        &self,
        question: &Question,
        (code, body): (Code, &[u8]),
        to_device: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let write = |code: Code, body: &[u8]| {
            let topic = format!("{}/{}.{:02}", question.topic, code.0 >> 5, code.0 & 31);
            let (message, mut packet) = (Message::new(&topic, body), Vec::new());
            let publish = Packet::Publish(Publish { message, id: None, duplicate: false });
            append(&publish, self.dialect.version, &mut packet).map(|()| packet)
        };
        let mut packet = write(code, body)?;
        if packet.len() > self.device_packet_len {
            packet = write(Code::TOO_LARGE, &[])?;
        }
        to_device.extend(&question.acknowledgement);
        to_device.extend(packet);
        Ok(())
    }
}
