//! How each protocol runs in the lab. A new one is a module here, a line in [`ALL`], a file of
//! defaults in `data/protocols`, and its programs in `pqair-endpoint`.

mod ble;
mod bredr;
mod edhoc;
mod retention;
mod tls;

use pqair_endpoint::{Association, KemInterface, Port, Program, Report, Setup};
use pqair_radio::{Channel, Message, PerSide, Script, Side};
use pqair_time::Duration;
pub(crate) use retention::{Retention, Storing};

use crate::algorithms::{Kem, Signature, Standing};
use crate::common::InputError;
use crate::model::{LinkSetup, Refusal, Trace};
use crate::plan::Case;
use crate::plan::provisioning::Provisioning;
use crate::settings::keys::handshake::{self, Role};
use crate::settings::keys::{self, Measure};
use crate::settings::{Key, Lookup};

/// The bytes of protected data that the peer sends in a use.
const ANSWER_LEN: u16 = 8;

const ALL: &[&dyn Protocol] = &[
    &bredr::Bredr,
    &ble::Ble::SecureConnections,
    &ble::Ble::Pqke,
    &ble::Ble::Pair,
    &edhoc::Edhoc,
    &tls::Tls::Bare,
    &tls::Tls::Mqtt,
];

/// The name of every protocol, in the order in which they are listed and searched.
pub fn protocol_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|protocol| protocol.name())
}

pub(crate) fn named(name: &str) -> &'static dyn Protocol {
    let found = ALL.iter().find(|protocol| protocol.name() == name);
    *found.expect("every file of defaults belongs to a protocol")
}

pub(crate) trait Protocol: Sync {
    fn name(&self) -> &'static str;

    /// The key exchange that `kem = "by-link"` stands for.
    fn kem_by_link(&self, _: &mut Lookup<'_>) -> Result<&'static Kem, Refusal> {
        Err(Refusal::Impossible(format!("by-link is for tls and mqtt, not {}", self.name())))
    }

    /// Reads the settings that apply to the protocol and its link.
    fn plan(
        &self,
        lookup: &mut Lookup<'_>,
        kem: &Kem,
        measure: Measure,
    ) -> Result<(LinkSetup, Plan), Refusal>;

    /// What a reconnection can build on.
    fn retention(&self, _: &mut Lookup<'_>) -> Result<Retention, InputError> {
        Ok(Retention::Forever)
    }

    /// How the device keeps that through a reset.
    fn storing(&self, _: &mut Lookup<'_>) -> Result<Storing, InputError> {
        Ok(Storing::Needless)
    }

    /// How long the gateway lets a handshake take, by default, and the flag that changes that.
    fn gateway_time_limit(&self) -> Option<(Duration, &'static str)> {
        None
    }

    /// How the link carries what an endpoint sends from this port.
    fn channel(&self, port: Port) -> Channel;

    /// The reverse of [`channel`](Self::channel).
    fn port(&self, channel: Channel) -> Port;

    /// A message's name, for the timeline.
    fn describe(&self, message: &Message) -> String;

    /// The bytes of the protocol's own messages, both ways.
    fn payload_bytes(&self, _: &Case, trace: &Trace) -> usize {
        let sent = trace.messages().filter(|transfer| transfer.first_sent.is_some());
        sent.map(|transfer| transfer.message.bytes.len()).sum()
    }

    /// The protocol's own figures of a completed run: the same names each time, each with one
    /// value or several.
    fn detail(&self, case: &Case, trace: &Trace) -> Detail;
}

/// The warning for a post-quantum key exchange that classical signatures authenticate.
fn classical_authentication(kem: &Kem, provisioning: &Provisioning) -> Option<String> {
    let mut signatures = provisioning.signatures(Side::Device).into_iter().flatten();
    (kem.info().post_quantum && signatures.any(|it| !it.info().post_quantum))
        .then(|| "only the key exchange is post-quantum, not the authentication".into())
}

pub(crate) type Detail = Vec<(&'static str, Vec<f64>)>;

/// What runs at the two ends of a case.
pub(crate) struct Plan {
    pub initiator: Side,
    pub programs: PerSide<(Program, KemInterface)>,
    /// The same at both ends, but for the seed and the role.
    pub setup: Setup,
    /// The long-term keys, in protocols that have any.
    pub provisioning: Option<Provisioning>,
    /// What the radio stacks say before and after the handshake, in a use.
    pub prologue: Script,
    pub epilogue: Script,
    /// If the ends first go through a use that is not counted: what becomes of its keys.
    pub earlier_use: Option<EarlierUse>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EarlierUse {
    Remembered,
    ForgottenByPeer,
}

impl Plan {
    /// With no credentials, and nothing said before or after the handshake. `programs` are the
    /// initiator's and then the responder's.
    fn new(
        initiator: Side,
        programs: [(Program, KemInterface); 2],
        setup: Setup,
        warnings: Vec<String>,
    ) -> Self {
        let programs = PerSide::from_fn(|side| programs[usize::from(side != initiator)]);
        let (provisioning, prologue, epilogue, earlier_use) = Default::default();
        Self { initiator, programs, setup, provisioning, prologue, epilogue, earlier_use, warnings }
    }

    /// What `side` signs with, what it checks the other end with, and what it checks a chain with.
    pub fn signatures(&self, side: Side) -> [Option<&'static Signature>; 3] {
        self.provisioning.as_ref().map_or([None; 3], |it| it.signatures(side))
    }

    /// Every signature that either end makes or checks, and a broken one on a pinned certificate.
    pub fn all_signatures(&self) -> impl Iterator<Item = &'static Signature> + Clone {
        let issuer = self.provisioning.as_ref().and_then(Provisioning::issuer_signature);
        let used = Side::BOTH.map(|side| self.signatures(side)).into_iter().flatten();
        used.chain([issuer.filter(|it| it.status == Standing::Broken)]).flatten()
    }

    /// The scenario's `signature`, which is the peer's, if the ends sign.
    pub fn signature(&self) -> Option<&'static str> {
        let [own, other, _] = self.signatures(Side::Peer);
        own.or(other).map(|signature| signature.name.as_str())
    }

    /// Whether an end that makes this report has gone as far as the measure asks.
    pub fn is_goal(&self, measure: Measure, report: Report) -> bool {
        match measure {
            Measure::KeyExchange => report == Report::SecretHeld,
            _ if measure.is_use() && self.setup.exchange => report == Report::Exchanged,
            _ => matches!(report, Report::Confirmed { .. }),
        }
    }
}

/// Which end initiates, from the device's role.
fn read_initiator(lookup: &mut Lookup<'_>) -> Result<Side, InputError> {
    Ok(match lookup.get(handshake::ROLE)? {
        Role::Initiator => Side::Device,
        Role::Responder => Side::Peer,
    })
}

/// The algorithm under `key`, which defaults to `signature`. A user's ELF is tried out.
fn read_signature(
    lookup: &mut Lookup<'_>,
    key: Key<&'static Signature>,
) -> Result<&'static Signature, InputError> {
    let signature = lookup.optional(key).map_or_else(|| lookup.get(keys::SIGNATURE), Ok)?;
    signature.check().map(|()| signature)
}

/// The bytes of the device's payload. A run that sends none still has a buffer for a short one.
fn read_payload(lookup: &mut Lookup<'_>, measure: Measure) -> Result<u16, InputError> {
    Ok(if measure.is_use() { lookup.get(keys::usage::PAYLOAD)? as u16 } else { ANSWER_LEN })
}

/// The bytes of protected data that each end sends, unless the peer echoes the payload.
pub(crate) fn data_lens(setup: &Setup) -> PerSide<usize> {
    PerSide { device: setup.payload_len.into(), peer: ANSWER_LEN.into() }
}

/// The options that every pairing has, and a warning if they authenticate nothing.
fn read_pairing(
    lookup: &mut Lookup<'_>,
    measure: Measure,
) -> Result<(Setup, Vec<String>), InputError> {
    let association = lookup.get(handshake::ASSOCIATION)?;
    let warning = (association == Association::JustWorks)
        .then(|| "unauthenticated: Just Works does not catch a party in the middle".to_owned());
    let resume = measure == Measure::Reconnection;
    let precompute = !resume && lookup.flag(handshake::PRECOMPUTE);
    let payload_len = read_payload(lookup, measure)?;
    let setup = Setup { association, precompute, resume, payload_len, ..Setup::default() };
    let memory =
        resume.then(|| "RAM and flash are those of reconnecting; pairing needs more".into());
    Ok((setup, warning.into_iter().chain(memory).collect()))
}
