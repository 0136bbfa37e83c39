//! A device's CONNECT, and the answer to it. Clauses are those of MQTT 5.0.

use std::time::Duration;

use pqair_host::Peer;
use pqair_tls::mqtt::{
    ConnAck, Connect, Error, Packet, Properties, Property, PropertyId, Reason, Value, Version,
};

use super::{Relay, State, Withheld, append, moved};
use crate::mqtt::dialect::Dialect;
use crate::mqtt::namespace::Namespace;
use crate::mqtt::{Broker, random_client_id};

/// The CONNACK that turns away a device whose bytes begin like a CONNECT.
pub(crate) fn refusal(connect: &[u8], reason: Reason) -> Option<Vec<u8>> {
    let (version, reason) = match Dialect::of(connect).map(|(dialect, _)| dialect.version) {
        // Only version 5 has words for this; 3.1.1 just hangs up (its 3.1.4).
        Ok(Version::V311) if reason == Reason::MALFORMED => return None,
        Ok(version) => (version, reason),
        Err(Error::UnsupportedVersion) => (Version::V311, Reason::UNSUPPORTED_VERSION),
        Err(_) => return None,
    };
    let mut out = Vec::new();
    append(&Packet::ConnAck(ConnAck { reason, ..ConnAck::default() }), version, &mut out).ok()?;
    Some(out)
}

impl Relay {
    /// Takes the device's first packet. One that is well-formed may yet be [`Error::Refused`].
    pub fn open(
        first: &[u8],
        broker: &Broker,
        peer: Option<&Peer>,
        max_packet_len: usize,
        to_broker: &mut Vec<u8>,
    ) -> Result<Self, Error> {
        Self::open_to(first, Some(broker), peer, max_packet_len, to_broker)
    }

    /// The same for a device that may get no broker.
    pub(crate) fn open_to(
        first: &[u8],
        broker: Option<&Broker>,
        peer: Option<&Peer>,
        max_packet_len: usize,
        to_broker: &mut Vec<u8>,
    ) -> Result<Self, Error> {
        let (dialect, rest) = Dialect::of(first)?;
        let plain = dialect.plain_connect(rest);
        let Packet::Connect(version, mut connect) = Packet::parse(&plain, dialect.version)? else {
            return Err(Error::Unexpected);
        };
        let namespace = match (broker.filter(|it| it.confines), peer) {
            (None, _) => None,
            (Some(broker), Some(peer)) => Some(Namespace::new(peer.identity(), &broker.home(peer))),
            (Some(_), None) => return Err(Error::Refused(Reason::NOT_AUTHORIZED)),
        };
        let assigned = match connect.client_id {
            // Such a client could never find its session again (3.1.3.1 of 3.1.1).
            "" if version == Version::V311 && !connect.clean_start => {
                return Err(Error::Refused(Reason::BAD_CLIENT_ID));
            }
            "" if namespace.is_some() || broker.is_none() => {
                Some(random_client_id().map_err(|_| Error::Refused(Reason::UNAVAILABLE))?)
            }
            _ => None,
        };
        // The broker will not see this property as it came, and so cannot refuse it (3.1.2.11.4).
        let device_packet_len = stated_packet_len(&connect.properties);
        if device_packet_len == 0 {
            return Err(Error::Refused(Reason::PROTOCOL_ERROR));
        }
        let has_own_login = connect.user.is_some()
            || connect.password.is_some()
            || connect.properties.clone().any(|it| it.0 == PropertyId::AUTHENTICATION_METHOD);
        broker
            .iter()
            .flat_map(|it| &it.login)
            .filter(|_| !has_own_login)
            .for_each(|it| it.fill(&mut connect));
        let relay = Self {
            dialect,
            state: State::Asked,
            namespace,
            assigned,
            keep_alive_secs: connect.keep_alive_secs,
            idle_keep_alive_secs: None,
            max_packet_len,
            device_packet_len,
            refusal: None,
            responses: Default::default(),
            response_time: Duration::ZERO,
            spent_aliases: Default::default(),
            in_flight: 0,
            withheld: Withheld::None,
            dropped: None,
            takes_check_ins: false,
            question: None,
        };
        let start = to_broker.len();
        relay.connect(&connect, to_broker)?;
        dialect.mark(&mut to_broker[start..]);
        Ok(relay)
    }

    fn connect(&self, connect: &Connect<'_>, to_broker: &mut Vec<u8>) -> Result<(), Error> {
        let most = self.device_packet_len.min(self.max_packet_len).saturating_add(self.growth());
        let (version, mut properties) = (self.dialect.version, bounded(&connect.properties, most));
        let mut send = |connect| append(&Packet::Connect(version, connect), version, to_broker);
        // An alias from the broker would hide a message's topic from us.
        properties.retain(|it| self.namespace.is_none() || it.0 != PropertyId::TOPIC_ALIAS_MAXIMUM);
        let connect = Connect { properties: Properties::new(&properties), ..connect.clone() };
        let Some(namespace) = &self.namespace else { return send(connect) };
        let client_id = &namespace.name(self.assigned.as_deref().unwrap_or(connect.client_id));
        if client_id.len() > u16::MAX.into() {
            return Err(Error::Refused(Reason::BAD_CLIENT_ID));
        }
        let connect = Connect { client_id, ..connect };
        let Some(will) = &connect.will else { return send(connect) };
        moved(
            namespace,
            &namespace.topic(will.topic)?,
            will,
            |_| true,
            |will| {
                let connect = Connect { will: Some(will), ..connect.clone() };
                append(&Packet::Connect(version, connect), version, to_broker)
            },
        )
    }

    pub(super) fn conn_ack(
        &mut self,
        ack: &ConnAck<'_>,
        to_device: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (version, assigned) = (self.dialect.version, self.assigned.take());
        let mut properties: Vec<_> = ack.properties.clone().collect();
        if ack.reason.is_success() {
            self.state = State::Accepted;
            let most = stated_packet_len(&ack.properties).saturating_sub(self.growth());
            properties = bounded(&ack.properties, most.min(self.max_packet_len));
            let assigned = assigned.as_deref().map(Value::Text);
            properties.extend(assigned.map(|id| Property(PropertyId::ASSIGNED_CLIENT_ID, id)));
            let id = PropertyId::SERVER_KEEP_ALIVE;
            self.keep_alive_secs =
                ack.properties.number(id).map_or(self.keep_alive_secs, |it| it as u16);
            // Otherwise it would not know that the gateway ends a connection that is silent.
            if let (0, Version::V5, Some(secs)) =
                (self.keep_alive_secs, version, self.idle_keep_alive_secs)
            {
                self.keep_alive_secs = secs;
                properties.retain(|it| it.0 != id);
                properties.push(Property(id, Value::Short(secs)));
            }
        } else {
            (self.state, self.refusal) = (State::Over, Some(ack.reason));
        }
        // In 3.1 that flag is reserved.
        let session_present = ack.session_present && !self.dialect.is_3_1;
        let properties = Properties::new(&properties);
        let packet = Packet::ConnAck(ConnAck { session_present, reason: ack.reason, properties });
        let mut bytes = Vec::new();
        append(&packet, version, &mut bytes)?;
        self.pass_down(&packet, &bytes, to_device)
    }
}

fn stated_packet_len(properties: &Properties<'_>) -> usize {
    properties.number(PropertyId::MAXIMUM_PACKET_SIZE).unwrap_or(u32::MAX) as usize
}

/// These properties, with `most` as the largest packet.
fn bounded<'a>(properties: &Properties<'a>, most: usize) -> Vec<Property<'a>> {
    let (id, most) = (PropertyId::MAXIMUM_PACKET_SIZE, most.try_into().unwrap_or(u32::MAX));
    let others = properties.clone().filter(|property| property.0 != id);
    others.chain([Property(id, Value::Long(most.max(1)))]).collect()
}
