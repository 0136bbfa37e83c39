//! The settings of EDHOC, for a client and for a server.

#![expect(clippy::redundant_closure, reason = "`Suite::paper` alone serves only one lifetime")]

mod diagnosis;
mod identity;
mod resumption;
mod trust;

use core::cell::Cell;
use core::ffi::{c_int, c_void};

use identity::IdentityCode;
use pqair_edhoc::coap::{BlockSize, Settings};
use pqair_edhoc::edhoc::{
    Authentication, Config, Credential, Error, KeyExchange, Observer, Received, Resources, Session,
    Suite, initiate, respond,
};
use pqair_pki::CaId;
use pqair_time::Duration;
use resumption::Renewal;
use trust::{ByCa, Pinned, TrustPolicy};

use crate::algorithms::{pqair_decapsulator, pqair_encapsulator, pqair_signer, pqair_verifier};
use crate::constants::PQAIR_MAX_CRLS;
use crate::error::{
    Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_CONFIG, PQAIR_ERROR_CREDENTIAL, PQAIR_ERROR_NULL,
};
use crate::memory::{Text, generator, pqair_bytes, pqair_random, pqair_scratch};
use crate::secure_element::pqair_secure_element;

/// The tag of DER's `SEQUENCE`, with which no claims set begins.
const SEQUENCE: u8 = 0x30;
const MAX_RETRANSMIT: u8 = 20;

/// A cipher suite. With other algorithms than its own, a handshake fails with `PQAIR_ERROR_CONFIG`.
pub struct pqair_suite(for<'a> fn(KeyExchange<'a>) -> Suite<'a>);
/// A way to authenticate, in one role.
pub struct pqair_method(&'static Authentication, Role, MethodCode);
/// A way to decide who the peer may be.
pub struct pqair_trust(&'static dyn TrustPolicy);

/// Code that only one method needs, so that a program without that method does not link it.
#[derive(Clone, Copy)]
enum MethodCode {
    Identity(&'static IdentityCode),
    Renewal(&'static Renewal),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Client,
    Server,
}

/// Any KEM and signature, with AES-CCM and SHA-256, as -21.
#[unsafe(no_mangle)]
pub static pqair_suite_paper: pqair_suite = pqair_suite(|kem| Suite::paper(kem));
/// ML-KEM-512 and ML-DSA-44, with AES-CCM and SHAKE256, as -24.
#[unsafe(no_mangle)]
pub static pqair_suite_draft_1: pqair_suite = pqair_suite(|kem| Suite::draft_1(kem));
/// ML-KEM-512 and ML-DSA-44, with A256GCM and SHAKE256, as -23.
#[unsafe(no_mangle)]
pub static pqair_suite_draft_2: pqair_suite = pqair_suite(|kem| Suite::draft_2(kem));
/// ML-KEM-1024 and ML-DSA-87, with A256GCM and SHA-384, as -22.
#[unsafe(no_mangle)]
pub static pqair_suite_draft_3: pqair_suite = pqair_suite(|kem| Suite::draft_3(kem));
/// Both ends sign.
#[unsafe(no_mangle)]
pub static pqair_client_by_signature: pqair_method =
    pqair_method(&initiate::SIGNATURES, Role::Client, MethodCode::Identity(&identity::SIGNING));
/// Both ends have static KEM keys. This follows a draft.
#[unsafe(no_mangle)]
pub static pqair_client_by_kem: pqair_method =
    pqair_method(&initiate::KEM, Role::Client, MethodCode::Identity(&identity::KEM));
/// The ends share a key. This follows a draft.
#[unsafe(no_mangle)]
pub static pqair_client_by_psk: pqair_method =
    pqair_method(&initiate::PSK, Role::Client, MethodCode::Renewal(&resumption::RENEWAL));
/// Both ends sign.
#[unsafe(no_mangle)]
pub static pqair_server_by_signature: pqair_method =
    pqair_method(&respond::SIGNATURES, Role::Server, MethodCode::Identity(&identity::SIGNING));
/// Both ends have static KEM keys. This follows a draft.
#[unsafe(no_mangle)]
pub static pqair_server_by_kem: pqair_method =
    pqair_method(&respond::KEM, Role::Server, MethodCode::Identity(&identity::KEM));
/// The ends share a key. This follows a draft.
#[unsafe(no_mangle)]
pub static pqair_server_by_psk: pqair_method =
    pqair_method(&respond::PSK, Role::Server, MethodCode::Renewal(&resumption::RENEWAL));
/// `trusted` is the peer's own credential. A certificate serves until `unix_time` is past its end.
#[unsafe(no_mangle)]
pub static pqair_trust_pinned: pqair_trust = pqair_trust(&Pinned);
/// `trusted` is a CA's certificate, or several end to end. The peer sends a chain to one of them.
#[unsafe(no_mangle)]
pub static pqair_trust_ca: pqair_trust = pqair_trust(&ByCa::<false>);
/// The same, and it heeds `crls`. Only a program that names this links the code for them.
#[unsafe(no_mangle)]
pub static pqair_trust_ca_with_crls: pqair_trust = pqair_trust(&ByCa::<true>);

/// A secret that two ends share, and who they are.
#[repr(C)]
pub struct pqair_shared_key {
    kid: pqair_bytes,
    /// 16 or more random bytes, never a password.
    secret: pqair_bytes,
    /// Two different certificates or claims sets. To resume, those of the full handshake,
    /// of which `peer_proved` gives the peer's.
    client_credential: pqair_bytes,
    server_credential: pqair_bytes,
    /// To resume, that of the `pqair_resumption`. The key does not serve once `unix_time` is past
    /// it. 0 sets no end but that of the peer's certificate.
    not_after: u64,
}

/// The key with which the next handshake can resume, in the same suite. It is a secret.
#[repr(C)]
pub struct pqair_resumption {
    kid: Cell<[u8; 2]>,
    /// 0 if no key could be derived.
    secret_len: Cell<u8>,
    secret: Cell<[u8; 64]>,
    /// When the peer's chain in the full handshake ends, in seconds since 1970. Store it too.
    not_after: Cell<u64>,
}

/// One end's settings. Leave unused fields zero. It can stand in flash.
///
/// A `method` needs `suite`, `credential`, `secret_key`, `trust` and `trusted`. By KEM, it also needs
/// `decapsulator` and `encapsulator`. By signature, it needs one of those, `signer` and `verifier`.
#[repr(C)]
pub struct pqair_edhoc_config {
    suite: Option<&'static pqair_suite>,
    /// A client needs this, and so does the method by KEM.
    decapsulator: Option<&'static pqair_decapsulator>,
    /// A server needs this, and so does the method by KEM.
    encapsulator: Option<&'static pqair_encapsulator>,
    /// By signature or by KEM. Null if there is only a shared key.
    method: Option<&'static pqair_method>,
    /// By PSK. A client tries it first, and falls back on `method`.
    psk_method: Option<&'static pqair_method>,
    shared_key: Option<&'static pqair_shared_key>,
    /// Our certificate in DER, or our claims set.
    credential: pqair_bytes,
    /// Its key identifier, if it has one.
    kid: pqair_bytes,
    /// Its key, in the form that `signer` or `decapsulator` takes, as `pqair pki export --as raw`
    /// writes it. PEM and PKCS #8 have the wrong length, and give `PQAIR_ERROR_BUFFER`.
    secret_key: pqair_bytes,
    /// In place of `secret_key` and `signer`. It signs with the algorithm of `verifier`.
    secure_element: Option<&'static pqair_secure_element>,
    signer: Option<&'static pqair_signer>,
    /// For the peer's signature, and for its chain.
    verifier: Option<&'static pqair_verifier>,
    trust: Option<&'static pqair_trust>,
    trusted: pqair_bytes,
    /// The key identifier of a pinned peer, if it has one.
    trusted_kid: pqair_bytes,
    /// With a CA: the host name that the peer's certificate must have. A client must give this or
    /// an address.
    peer_name: Text,
    /// In its place, an IP address of 4 or 16 bytes.
    peer_address: pqair_bytes,
    /// Seconds since 1970 that have surely passed. What expired before is refused, and a context
    /// ends when what was left of the peer's chain has run out. It is read at each `_compute`, so a
    /// device with a clock keeps it current. A CA needs this or `no_clock`.
    unix_time: u64,
    /// Where each handshake leaves the next key, or null. Copy it at `PQAIR_EVENT_CONNECTED`.
    /// It needs `psk_method`, and `shared_key` must not point into it.
    next_key: Option<&'static pqair_resumption>,
    /// CoAP's first timeout. 0 stands for 2,000.
    ack_timeout_ms: u32,
    /// A power of two from 16 to 1,024. 0 stands for 512.
    block_size: u16,
    /// Up to 20. 0 stands for 4.
    max_retransmit: u8,
    /// One of `PQAIR_REFERENCE_`. A peer that has only our CA needs `PQAIR_REFERENCE_VALUE`.
    reference: u8,
    /// Null, or told the credential that the peer has proved, while `_compute` runs. Copy what you
    /// need, and act on it at `PQAIR_EVENT_CONNECTED`. Any result but 0 refuses the peer. A client
    /// that resumes is not told.
    peer_proved: Option<extern "C" fn(context: *mut c_void, credential: pqair_bytes) -> c_int>,
    context: *mut c_void,
    /// For `pqair_trust_ca_with_crls`: revocation lists in DER, of the CA or of those below it.
    crls: [pqair_bytes; PQAIR_MAX_CRLS],
    /// Goes on without `unix_time`, so that a certificate of the CA never expires.
    no_clock: bool,
    /// For CAs that sign with another algorithm than that of `verifier`.
    chain_verifiers: [Option<&'static pqair_verifier>; 2],
    /// 0, or that of `pqair_credentials`. A client then asks a gateway that has several certificates
    /// for the one under its root. Anyone on the path can read it.
    root_hint: u32,
}

/// Settings, and the role in which they serve.
#[derive(Clone, Copy)]
pub(crate) struct End(&'static pqair_edhoc_config, Role);

// SAFETY: it is only used within one call on its state, and so on the caller's thread.
unsafe impl Sync for End {}

/// What the settings ask of the caller's buffers.
pub(crate) struct BufferNeeds {
    pub settings: Settings,
    pub ephemeral_len: usize,
    /// No message buffer can be shorter than the key that message 1 carries.
    pub public_key_len: usize,
}

impl End {
    /// Finds what is missing from the settings now, rather than in the middle of a handshake.
    pub(crate) fn new(
        config: Option<&'static pqair_edhoc_config>,
        role: Role,
    ) -> Outcome<(Self, BufferNeeds)> {
        let config = config.ok_or(PQAIR_ERROR_NULL)?;
        let mut settings = Settings::DEFAULT;
        if config.block_size != 0 {
            settings.block_size =
                BlockSize::new(config.block_size.into()).ok_or(PQAIR_ERROR_ARGUMENT)?;
        }
        if config.ack_timeout_ms != 0 {
            settings.ack_timeout = Duration::from_millis(config.ack_timeout_ms.into());
        }
        match config.max_retransmit {
            0 => {}
            count @ ..=MAX_RETRANSMIT => settings.max_retransmit = count,
            _ => return Err(PQAIR_ERROR_ARGUMENT),
        }
        let end = Self(config, role);
        let public_key_len = end.exchange()?.info().public_key_len;
        let mut needs = BufferNeeds { settings, ephemeral_len: 0, public_key_len };
        end.configured(&mut |config| {
            needs.ephemeral_len = config.ephemeral_len();
            Ok(())
        })?;
        Ok((end, needs))
    }

    /// Lends a slow step what it needs, unless something is missing.
    pub(crate) fn lend(
        self,
        random: Option<&pqair_random>,
        scratch: pqair_scratch,
        work: &mut dyn FnMut(&mut Resources<'_, '_>, &mut dyn Observer) -> Outcome<()>,
    ) -> Outcome<()> {
        let mut random = generator(random)?;
        self.configured(&mut |config| {
            let scratch = scratch.at_least(config.scratch_words())?;
            work(&mut Resources::new(config, &mut random, scratch), &mut { self })
        })
    }

    pub(crate) fn root_hint(self) -> Option<CaId> {
        (self.0.root_hint != 0).then_some(CaId(self.0.root_hint.to_be_bytes()))
    }

    fn renewal(self) -> Option<&'static Renewal> {
        match self.0.psk_method? {
            pqair_method(.., MethodCode::Renewal(renewal)) => Some(renewal),
            _ => None,
        }
    }

    fn exchange(self) -> Outcome<KeyExchange<'static>> {
        let exchange = match self.1 {
            Role::Client => self.0.decapsulator.map(|kem| KeyExchange::Decapsulator(kem.0)),
            Role::Server => self.0.encapsulator.map(|kem| KeyExchange::Encapsulator(kem.0)),
        };
        exchange.ok_or(PQAIR_ERROR_NULL)
    }

    #[inline(never)]
    pub(crate) fn configured(
        self,
        work: &mut dyn FnMut(&Config<'_>) -> Outcome<()>,
    ) -> Outcome<()> {
        let Self(given, role) = self;
        let suites = [given.suite.ok_or(PQAIR_ERROR_NULL)?.0(self.exchange()?)];
        let fits = |method: Option<&pqair_method>, by_psk| {
            method.is_none_or(|it| it.1 == role && matches!(it.2, MethodCode::Renewal(_)) == by_psk)
        };
        let keeps_in_vain = given.next_key.is_some() && given.psk_method.is_none();
        if !fits(given.method, false) || !fits(given.psk_method, true) || keeps_in_vain {
            return Err(PQAIR_ERROR_CONFIG);
        }
        let first = given.method.or(given.psk_method).ok_or(PQAIR_ERROR_NULL)?;
        let methods = [first.0, given.psk_method.unwrap_or(first).0];
        let verifier = given.verifier.map(|it| it.0);
        let mut config = Config::new(&suites, &methods).with_verifiers(verifier.as_slice());

        let (mut held, mut keys) = (None, None);
        let identities;
        if let Some(pqair_method(.., MethodCode::Identity(code))) = given.method {
            given.trust.ok_or(PQAIR_ERROR_NULL)?.0.check(self)?;
            identities = [self.identity(code, &mut held)?];
            config = config.with_credentials(&identities, &self);
        } else {
            // For the date.
            config = config.with_credentials(&[], &self);
        }
        if let Some(renewal) = self.renewal() {
            (renewal.read)(self, suites[0].hash_algorithm(), &mut keys, &mut config)?;
        }
        work(&config)
    }
}

impl pqair_edhoc_config {
    fn read(&self, bytes: pqair_bytes, kid: pqair_bytes) -> Outcome<Credential<'static>> {
        let (bytes, kid) = (bytes.get()?, kid.get()?);
        let read = match (bytes.first(), self.method) {
            (Some(&SEQUENCE), _) => Credential::certificate(bytes),
            (_, Some(pqair_method(.., MethodCode::Identity(code)))) => (code.read_claims)(bytes),
            _ => return Err(PQAIR_ERROR_CONFIG),
        };
        match &read {
            Ok(credential) => {
                Ok(if kid.is_empty() { *credential } else { credential.with_kid(kid) })
            }
            Err(_) => Err(PQAIR_ERROR_CREDENTIAL),
        }
    }
}

impl Observer for End {
    fn received(&mut self, _: u8, message: &Received<'_>) -> Result<(), Error> {
        match (self.0.peer_proved, &message.credential) {
            (Some(tell), Some(peer))
                if tell(self.0.context, pqair_bytes::of(peer.bytes())) != 0 =>
            {
                Err(Error::UntrustedCredential)
            }
            _ => Ok(()),
        }
    }

    fn keyed(&mut self, session: &Session) {
        if let Some((out, renewal)) = self.0.next_key.zip(self.renewal()) {
            (renewal.write)(out, session);
        }
    }
}
