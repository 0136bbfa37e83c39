//! TLS over TCP in the lab, bare or under MQTT. The initiator is the client.

use pqair_crypto::signature::SignatureId;
use pqair_endpoint::tls::STREAM;
use pqair_endpoint::{Choices, KemInterface, Port, Program, Setup};
use pqair_radio::{Channel, Message, PerSide, Script, Side};
use pqair_time::Duration;
use pqair_tls::{Interface, Level, host};

use super::retention::read_silence;
use super::{
    Detail, Plan, Protocol, Refusal, Retention, Storing, classical_authentication, read_initiator,
    read_payload, read_signature,
};
use crate::algorithms::{Kem, Signature};
use crate::common::{BitRate, InputError};
use crate::model::{LinkSetup, Trace, Transport};
use crate::plan::Case;
use crate::plan::provisioning::{Credentials, Issuer, Provisioning};
use crate::settings::keys::handshake::{self, Authentication, Chain, Cipher};
use crate::settings::keys::link::{self, Model};
use crate::settings::keys::{self, Measure};
use crate::settings::{Lookup, find_signature, kems};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tls {
    Bare,
    Mqtt,
}

impl Protocol for Tls {
    fn name(&self) -> &'static str {
        match self {
            Self::Bare => "tls",
            Self::Mqtt => "mqtt",
        }
    }

    /// What the library's policy picks from all its groups.
    fn kem_by_link(&self, lookup: &mut Lookup<'_>) -> Result<&'static Kem, Refusal> {
        let budgeted = lookup.optional(keys::budget::SECURITY_LEVEL).unwrap_or(0);
        let floor = match lookup.get(handshake::SECURITY_FLOOR)?.max(budgeted) {
            ..=1 => Level::One,
            2 | 3 => Level::Three,
            _ => Level::Five,
        };
        let chosen = read_interface(lookup)?.choose(&host::client_groups(), floor);
        let kem =
            chosen.first().and_then(|it| kems().iter().find(|kem| kem.info().id == it.info().id));
        Ok(kem.expect("the library has a group at every level, and the lab has each"))
    }

    fn plan(
        &self,
        lookup: &mut Lookup<'_>,
        kem: &Kem,
        measure: Measure,
    ) -> Result<(LinkSetup, Plan), Refusal> {
        let (name, initiator) = (self.name(), read_initiator(lookup)?);
        let port = if *self == Self::Mqtt { 8883 } else { 443 };
        let transport = Transport::Tcp { client: initiator, port };
        let link = LinkSetup::read_ip(lookup, name, transport, measure)?;
        if kem.info().id.tls_group().is_none() {
            return Err(Refusal::Impossible(format!("{name} has no group on {}", kem.name)));
        }
        let mut warnings = Vec::new();
        let provisioning = self.read_provisioning(lookup, kem, initiator, &mut warnings)?;
        warnings.extend(classical_authentication(kem, &provisioning));

        let (client, server) = match (self, lookup.get(handshake::CIPHER)?) {
            (Self::Bare, Cipher::Aes128Gcm) => (Program::TlsClient, Program::TlsServer),
            (Self::Bare, Cipher::Aes256Gcm) => (Program::TlsClient256, Program::TlsServer256),
            (Self::Mqtt, Cipher::Aes128Gcm) => (Program::MqttClient, Program::MqttBroker),
            (Self::Mqtt, Cipher::Aes256Gcm) => (Program::MqttClient256, Program::MqttBroker256),
        };
        let programs =
            [(client, KemInterface::TlsDecapsulator), (server, KemInterface::TlsEncapsulator)];
        let plan = Plan::new(initiator, programs, self.read_setup(lookup, measure)?, warnings);
        let (prologue, epilogue) =
            (link.prologue(), read_tickets(lookup, initiator.other(), measure));
        Ok((link, Plan { provisioning: Some(provisioning), prologue, epilogue, ..plan }))
    }

    fn retention(&self, lookup: &mut Lookup<'_>) -> Result<Retention, InputError> {
        lookup.get(handshake::TICKET_LIFETIME).map(Retention::Ticket)
    }

    fn storing(&self, lookup: &mut Lookup<'_>) -> Result<Storing, InputError> {
        let is_client = read_initiator(lookup)? == Side::Device;
        Ok(if is_client { Storing::Ticket } else { Storing::Impossible })
    }

    fn gateway_time_limit(&self) -> Option<(Duration, &'static str)> {
        Some((Duration::from_secs(30), "--handshake-timeout"))
    }

    fn channel(&self, _: Port) -> Channel {
        Channel::Tcp
    }

    fn port(&self, _: Channel) -> Port {
        STREAM
    }

    /// Only the first piece of a flight begins with a record's header.
    fn describe(&self, message: &Message) -> String {
        let name = match message.bytes[..] {
            [22, 3, 1 | 3, _, _, 1, ..] => "ClientHello",
            [22, 3, 3, _, _, 2, ..] => "ServerHello, and the server's flight",
            [23, 3, 3, ..] => "protected records",
            _ => "continued",
        };
        name.into()
    }

    fn detail(&self, case: &Case, trace: &Trace) -> Detail {
        let sent_by = |side| {
            let sent = trace.messages().filter(|it| it.from == side && it.first_sent.is_some());
            vec![sent.map(|it| it.message.bytes.len() as f64).sum()]
        };
        let client = case.plan.initiator;
        vec![("client_bytes", sent_by(client)), ("server_bytes", sent_by(client.other()))]
    }
}

impl Tls {
    fn read_setup(self, lookup: &mut Lookup<'_>, measure: Measure) -> Result<Setup, InputError> {
        let mut setup = Setup {
            precompute: lookup.flag(handshake::PRECOMPUTE),
            // A client knows when its ticket has expired, and does not offer it.
            resume: match measure {
                Measure::Reconnection => {
                    read_silence(lookup)? < lookup.get(handshake::TICKET_LIFETIME)?
                }
                _ => lookup.flag(handshake::RESUME),
            },
            ..Setup::default()
        };
        if measure.is_use() {
            setup.payload_len = read_payload(lookup, measure)?;
            // MQTT can publish nothing, and TLS cannot send it.
            setup.exchange = self == Self::Mqtt || setup.payload_len > 0;
            setup.acknowledged = self == Self::Mqtt && lookup.get(handshake::QOS)? == 1;
        }
        Ok(setup)
    }

    fn read_provisioning(
        self,
        lookup: &mut Lookup<'_>,
        kem: &Kem,
        client: Side,
        warnings: &mut Vec<String>,
    ) -> Result<Provisioning, Refusal> {
        let mutual = match lookup.get(handshake::AUTH)? {
            Authentication::Mutual => true,
            Authentication::Server => false,
            other => {
                let reason = format!(
                    "{} has no {}; its auth is server or mutual",
                    self.name(),
                    other.name()
                );
                return Err(Refusal::Impossible(reason));
            }
        };
        let named = |lookup: &mut Lookup<'_>, side| match side {
            Side::Device => read_signature(lookup, handshake::DEVICE_SIGNATURE),
            Side::Peer => read_signature(lookup, keys::SIGNATURE),
        };
        let server = named(lookup, client.other())?;
        let keys = PerSide::try_from_fn(|side| {
            for_handshakes(if mutual { named(lookup, side)? } else { server }, warnings)
        })?;
        let issuer = match lookup.get(handshake::CHAIN)? {
            Chain::SelfSigned => Issuer::Itself,
            chain => {
                let signature = read_signature(lookup, handshake::CA_SIGNATURE)?;
                Issuer::Ca { signature, is_sent: chain == Chain::WithRoot }
            }
        };
        check_key_share(kem)?;
        let seed = lookup.get(keys::SEED)?;
        let choices = Choices {
            block_size: lookup.get(handshake::RECORD_SIZE)? as u16,
            ..Choices::default()
        };
        let credentials = Credentials::Certificates { keys, signs: true, issuer };
        let provisioning = Provisioning::new(choices, credentials, kem.info(), client, seed);
        Ok(provisioning.for_tls(mutual, lookup.flag(handshake::PIN_SERVER)))
    }
}

/// Session tickets that another server than pqair's sends unasked. They take their time on the
/// link, and the client does not read them.
fn read_tickets(lookup: &mut Lookup<'_>, server: Side, measure: Measure) -> Script {
    let len = measure.is_use().then(|| lookup.optional(handshake::TICKET_BYTES));
    let len = len.flatten().filter(|&len| len > 0);
    let tickets = |len| (server, Message { channel: Channel::Tcp, bytes: vec![0; len] });
    len.map(tickets).into_iter().collect()
}

/// A key share must leave the other extensions room in a length of 16 bits (RFC 8446, 4.1.2).
fn check_key_share(kem: &Kem) -> Result<(), Refusal> {
    const MOST: usize = 64_000;

    match kem.info().public_key_len.max(kem.info().ciphertext_len) {
        ..=MOST => Ok(()),
        len => Err(Refusal::Impossible(format!(
            "a key share of {} has {len} bytes, and a TLS hello holds at most {MOST}",
            kem.name
        ))),
    }
}

/// RSA signs a handshake only with PSS (RFC 8446, section 4.4.3).
fn for_handshakes(
    signature: &'static Signature,
    warnings: &mut Vec<String>,
) -> Result<&'static Signature, InputError> {
    const NOTE: &str = "in TLS 1.3 an rsa-2048 key signs as rsa-2048-pss";
    if signature.info().id != SignatureId::Rsa2048 {
        return Ok(signature);
    }
    if !warnings.iter().any(|warning| warning == NOTE) {
        warnings.push(NOTE.into());
    }
    Ok(find_signature("rsa-2048-pss")?.0)
}

/// A link is known by its model and its rate, so that a user's own profile has an interface too.
fn read_interface(lookup: &mut Lookup<'_>) -> Result<Interface, InputError> {
    /// From here on, the largest key share adds only a few milliseconds.
    const BROADBAND: BitRate = BitRate { bits_per_second: 5_000_000 };

    lookup.profile(link::PROFILE)?;
    Ok(match lookup.get(link::MODEL)? {
        Model::Ble => Interface::Ble,
        Model::Pan | Model::Bredr => Interface::BluetoothPan,
        // LoRa states no rate of its own.
        Model::Frames if lookup.optional(keys::frames::BIT_RATE) < Some(BROADBAND) => {
            Interface::LowRate
        }
        Model::Frames | Model::Ip => Interface::Broadband,
    })
}
