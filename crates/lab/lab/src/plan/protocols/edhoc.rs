//! EDHOC over CoAP in the lab. The initiator is the client, and on BLE the peer is the central.

mod datagrams;

use pqair_crypto::kem::KemId;
use pqair_crypto::signature::SignatureId;
use pqair_endpoint::edhoc::{CLIENT_PORT, SERVER_PORT};
use pqair_endpoint::{
    Auth, Build, Choices, KemInterface, KemObject, Naming, Port, Program, Setup, SuiteForm,
};
use pqair_pki::host::KemAlgorithm;
use pqair_radio::ip::Ports;
use pqair_radio::{Channel, Message, PerSide, Side};
use pqair_time::Duration;

use super::retention::read_silence;
use super::{
    Detail, EarlierUse, Plan, Protocol, Refusal, Retention, Storing, classical_authentication,
    data_lens, read_initiator, read_payload, read_signature,
};
use crate::algorithms::{Kem, Signature};
use crate::common::InputError;
use crate::model::{LinkSetup, Trace, Transport, impossible};
use crate::plan::Case;
use crate::plan::provisioning::{Credentials, Issuer, Provisioning, StaticKey};
use crate::settings::keys::handshake::{Authentication, Chain, Suite};
use crate::settings::keys::{Measure, handshake};
use crate::settings::{Lookup, find_signature, keys};

pub(super) struct Edhoc;

impl Protocol for Edhoc {
    fn name(&self) -> &'static str {
        "edhoc"
    }

    fn plan(
        &self,
        lookup: &mut Lookup<'_>,
        kem: &Kem,
        measure: Measure,
    ) -> Result<(LinkSetup, Plan), Refusal> {
        let initiator = read_initiator(lookup)?;
        let link = LinkSetup::read_ip(lookup, self.name(), Transport::Udp, measure)?;
        let interfaces = match kem.objects().ecdh {
            Some(_) => [KemInterface::CompactEcdh; 2],
            None => [KemInterface::Decapsulator, KemInterface::Encapsulator],
        };
        let exchange = match kem.choice(Build::Small, interfaces[0]).object() {
            Some(KemObject::Ecdh(curve)) => curve.info(),
            Some(_) => kem.info(),
            None => impossible!("edhoc has no suite on {}", kem.name),
        };
        let (auth, credentials, naming) = read_credentials(lookup, kem)?;
        let (suite, suite_number) = read_suite(lookup, kem, credentials)?;
        let block_size = read_block_size(lookup)?;
        let mut resume = auth != Auth::Psk && lookup.flag(handshake::RESUME);
        let mut earlier_use = (measure == Measure::Reconnection).then_some(EarlierUse::Remembered);
        if earlier_use.is_some()
            && let Retention::Context { lifetime, resumption } = self.retention(lookup)?
            && let silence = read_silence(lookup)?
            && silence >= lifetime
        {
            earlier_use = Some(EarlierUse::ForgottenByPeer);
            resume &= resumption.is_some_and(|it| silence < it);
        }
        // The drafts' methods cannot do without message 4.
        let is_confirmed = resume || matches!(auth, Auth::Kem(_) | Auth::Psk);
        let choices = Choices {
            auth,
            resume,
            suite,
            suite_number,
            naming,
            block_size,
            ack_timeout_ms: link.coap_timeout(lookup, block_size).as_millis_f64() as u32,
            max_retransmit: lookup.get(handshake::MAX_RETRANSMIT)?,
            echo: lookup.flag(handshake::ECHO),
            message_4: measure != Measure::KeyExchange
                && !is_confirmed
                && lookup.flag(handshake::MESSAGE_4),
            ..Choices::default()
        };
        let seed = lookup.get(keys::SEED)?;
        let provisioning = Provisioning::new(choices, credentials, exchange, initiator, seed);

        let programs =
            [(Program::EdhocInitiator, interfaces[0]), (Program::EdhocResponder, interfaces[1])];
        let (precompute, exchange) = (lookup.flag(handshake::PRECOMPUTE), measure.is_use());
        let payload_len = read_payload(lookup, measure)?;
        let mut warnings = Vec::from_iter(classical_authentication(kem, &provisioning));
        if choices.shares_key() {
            warnings.push("resumption follows a draft, draft-ietf-lake-edhoc-psk".into());
        }
        if resume {
            warnings.push("RAM is that of resuming; the first handshake may need more".into());
        }
        if matches!(auth, Auth::Kem(_)) {
            warnings.push("auth = kem follows a draft, draft-ietf-lake-authkem-edhoc".into());
        }
        if earlier_use == Some(EarlierUse::ForgottenByPeer) {
            let warning = "the gateway has dropped the context after handshake.context_lifetime, \
                           so a reconnection takes a new handshake";
            warnings.push(warning.into());
        }
        let setup = Setup { precompute, exchange, payload_len, ..Setup::default() };
        let (provisioning, prologue) = (Some(provisioning), link.prologue());
        let plan = Plan::new(initiator, programs, setup, warnings);
        Ok((link, Plan { provisioning, prologue, earlier_use, ..plan }))
    }

    fn retention(&self, lookup: &mut Lookup<'_>) -> Result<Retention, InputError> {
        if read_initiator(lookup)? == Side::Peer {
            return Ok(Retention::Forever);
        }
        let resumes =
            lookup.get(handshake::AUTH)? != Authentication::Psk && lookup.flag(handshake::RESUME);
        let resumption = resumes.then(|| lookup.get(handshake::RESUMPTION_LIFETIME));
        let lifetime = lookup.get(handshake::CONTEXT_LIFETIME)?;
        Ok(Retention::Context { lifetime, resumption: resumption.transpose()? })
    }

    fn storing(&self, lookup: &mut Lookup<'_>) -> Result<Storing, InputError> {
        let is_client = read_initiator(lookup)? == Side::Device;
        Ok(if is_client { Storing::Context } else { Storing::Impossible })
    }

    fn gateway_time_limit(&self) -> Option<(Duration, &'static str)> {
        Some((Duration::from_secs(300), "--transfer-timeout"))
    }

    fn channel(&self, port: Port) -> Channel {
        let destination = if port == CLIENT_PORT { SERVER_PORT } else { CLIENT_PORT };
        Channel::Udp(Ports { source: port.0, destination: destination.0 })
    }

    fn port(&self, channel: Channel) -> Port {
        let Channel::Udp(ports) = channel else { unreachable!("an endpoint sends only UDP") };
        Port(ports.source)
    }

    fn describe(&self, message: &Message) -> String {
        datagrams::describe(&message.bytes)
    }

    fn payload_bytes(&self, case: &Case, trace: &Trace) -> usize {
        let PerSide { device, peer } = data_lens(&case.plan.setup);
        let data = if case.measure.is_use() { device + peer } else { 0 };
        datagrams::message_sizes(trace).iter().sum::<usize>() + data
    }

    fn detail(&self, _: &Case, trace: &Trace) -> Detail {
        let sent = || trace.messages().filter(|it| it.first_sent.is_some()).map(|it| &it.message);
        let sizes = datagrams::message_sizes(trace);
        vec![
            ("message_bytes", sizes.into_iter().map(|size| size as f64).collect()),
            ("datagrams", vec![sent().count() as f64]),
            ("udp_bytes", vec![sent().map(|it| it.bytes.len() as f64).sum()]),
            ("echo_round_trips", vec![datagrams::echo_round_trips(trace) as f64]),
        ]
    }
}

fn read_credentials(
    lookup: &mut Lookup<'_>,
    kem: &Kem,
) -> Result<(Auth, Credentials, Naming), Refusal> {
    let method = lookup.get(handshake::AUTH)?;
    let name = method.name();
    let index = kem.choice(Build::Small, KemInterface::Decapsulator).index as u16;
    let (auth, key) = match (method, kem.objects().ecdh) {
        (Authentication::Signature, _) => (Auth::Signature, None),
        (Authentication::Psk, _) => {
            return Ok((Auth::Psk, Credentials::Shared, Naming::ClaimsByKid));
        }
        (Authentication::StaticDh, Some(curve)) => (Auth::StaticDh, Some(StaticKey::Curve(curve))),
        (Authentication::StaticDh, None) => {
            impossible!("static-dh needs a curve, not {}", kem.name)
        }
        (Authentication::Kem, None) => (Auth::Kem(index), Some(StaticKey::Kem(index.into()))),
        (Authentication::Kem, Some(_)) => {
            impossible!("on {}, auth = static-dh does what auth = kem would", kem.name)
        }
        (Authentication::Server | Authentication::Mutual, _) => {
            impossible!("edhoc has no auth = {name}")
        }
    };
    let naming = lookup.get(handshake::CREDENTIAL)?;
    let keys = match key {
        None => PerSide {
            device: read_signature(lookup, handshake::DEVICE_SIGNATURE)?,
            peer: read_signature(lookup, keys::SIGNATURE)?,
        },
        Some(key) if naming == Naming::Kid => {
            return Ok((auth, Credentials::Claims(key), Naming::ClaimsByKid));
        }
        Some(_) if kem.info().id == KemId::P256 => {
            let ecdsa = find_signature("ecdsa-p256").map_err(InputError::from)?.0;
            PerSide { device: ecdsa, peer: ecdsa }
        }
        Some(key) if let Some(algorithm) = KemAlgorithm::find(kem.info().id) => {
            let issuer @ Issuer::Ca { .. } = read_issuer(lookup, naming, None)? else {
                impossible!("a KEM's key cannot sign its own certificate");
            };
            return Ok((auth, Credentials::KemCertificates { algorithm, key, issuer }, naming));
        }
        Some(_) => impossible!("{name} on {} needs handshake.credential = kid", kem.name),
    };
    if [keys.device, keys.peer].iter().any(|it| it.info().id == SignatureId::Rsa2048Pss) {
        impossible!("edhoc signs with rsa-2048, not rsa-2048-pss");
    }
    let issuer = read_issuer(lookup, naming, Some(keys.peer))?;
    Ok((auth, Credentials::Certificates { keys, signs: key.is_none(), issuer }, naming))
}

/// A CA signs with the peer's algorithm unless another is set, or with `signature` if that has none.
fn read_issuer(
    lookup: &mut Lookup<'_>,
    naming: Naming,
    peer: Option<&'static Signature>,
) -> Result<Issuer, InputError> {
    let chain = if naming == Naming::Chain { lookup.get(handshake::CHAIN)? } else { Chain::Leaf };
    if chain == Chain::SelfSigned {
        return Ok(Issuer::Itself);
    }
    // A certificate that is only named is still hashed, so its CA's signature has a cost.
    let signature = match peer.filter(|_| lookup.optional(handshake::CA_SIGNATURE).is_none()) {
        Some(signature) => signature,
        None => read_signature(lookup, handshake::CA_SIGNATURE)?,
    };
    Ok(Issuer::Ca { signature, is_sent: chain == Chain::WithRoot })
}

fn read_suite(
    lookup: &mut Lookup<'_>,
    kem: &Kem,
    credentials: Credentials,
) -> Result<(SuiteForm, i8), Refusal> {
    use SignatureId::{EcdsaP256, Ed25519, MlDsa44, MlDsa87};

    let signatures = match credentials {
        Credentials::Certificates { keys, signs: true, .. } => {
            Some([keys.device, keys.peer].map(|it| it.info().id))
        }
        _ => None,
    };
    Ok(match (lookup.get(handshake::SUITE)?, kem.info().id, signatures) {
        (Suite::Paper, KemId::X25519, None | Some([Ed25519, Ed25519])) => (SuiteForm::Paper, 0),
        (Suite::Paper, KemId::P256, None | Some([EcdsaP256, EcdsaP256])) => (SuiteForm::Paper, 2),
        (Suite::Paper, ..) => (SuiteForm::Paper, -21),
        (Suite::Draft, KemId::MlKem512, None | Some([MlDsa44, MlDsa44])) => {
            (SuiteForm::Draft1, -24)
        }
        (Suite::Draft, KemId::MlKem1024, None | Some([MlDsa87, MlDsa87])) => {
            (SuiteForm::Draft3, -22)
        }
        (Suite::Draft, ..) => impossible!(
            "the draft's suites are ml-kem-512 with ml-dsa-44, and ml-kem-1024 with \
                          ml-dsa-87"
        ),
    })
}

fn read_block_size(lookup: &mut Lookup<'_>) -> Result<u16, InputError> {
    let size = lookup.get(handshake::BLOCK_SIZE)?;
    if !size.is_power_of_two() {
        let fault = "a block size is 16, 32, 64, 128, 256, 512 or 1024";
        return Err(lookup.refuse(&handshake::BLOCK_SIZE, fault));
    }
    Ok(size as u16)
}
