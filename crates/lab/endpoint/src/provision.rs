//! What a factory writes to a device's flash: keys, credentials, and the choice of code for them.
//!
//! Each choice is an object or a function of its own, so that flash counts only those in use.

mod choices;
mod credentials;
mod stored_key;

pub use choices::{Auth, Choices, Naming, SuiteForm};
use credentials::{
    check_chain, check_kid, check_known, read_certificate, read_claims, read_kem_claims,
};
use pqair_crypto::expanded::{PinnedEncapsulator, PinnedVerifier};
use pqair_crypto::kem::{Decapsulator, Encapsulator};
use pqair_crypto::signature::{KeyGenerator, Signer, Verifier};
use pqair_edhoc::edhoc::{
    Authentication, Claim, Credential, Error, KeyExchange, Resumption, Session, SharedKeys, Suite,
    initiate, respond,
};
use pqair_pki::UnixTime;
use pqair_tls::device::Trust;
use stored_key::StoredKey;

use crate::tls::{Anchor, trust_chain, trust_key};
use crate::{Build, KemChoice, KemInterface, KemObject, signature_at};

/// The name in a responder's certificate.
pub const SERVER_NAME: &str = "gw.example";
/// What every clock reads: the start of 2026.
pub const TODAY: UnixTime = UnixTime::from_secs(1_767_225_600);

/// The key identifier of the initiator's credential, or else of the responder's.
pub const fn kid(initiator: bool) -> &'static [u8] {
    if initiator { &[1] } else { &[2] }
}

/// The byte strings of a provision. One that does not apply is empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct Parts<T> {
    /// Ours, in the form that the build takes.
    pub secret_key: T,
    /// Ours.
    pub credential: T,
    /// The root, if it is sent too.
    pub issuer: T,
    /// The other end's credential or pinned key, or the CA's certificate.
    pub trusted: T,
    /// Of our credential and the trusted one, if they are certificates.
    pub thumbprints: T,
    /// The key of the trusted credential, if the build expands it.
    pub expanded: T,
    /// Two bytes that name a shared key, and then the key.
    pub shared_key: T,
    /// The other end's credential for that key, unless it is the trusted one.
    pub resumed_peer: T,
    /// For a renewal: the status before it and after it, any challenge, and the certificate.
    pub renewal: T,
}

/// The number of byte strings in a provision.
pub const PARTS: usize = 9;

impl<T> Parts<T> {
    /// The parts in the order in which the firmware takes them.
    pub fn into_array(self) -> [T; PARTS] {
        let Self { secret_key, credential, issuer, trusted, .. } = self;
        let Self { thumbprints, expanded, shared_key, resumed_peer, renewal, .. } = self;
        [
            secret_key,
            credential,
            issuer,
            trusted,
            thumbprints,
            expanded,
            shared_key,
            resumed_peer,
            renewal,
        ]
    }

    fn from_array(parts: [T; PARTS]) -> Self {
        let [
            secret_key,
            credential,
            issuer,
            trusted,
            thumbprints,
            expanded,
            shared_key,
            resumed_peer,
            renewal,
        ] = parts;
        Self {
            secret_key,
            credential,
            issuer,
            trusted,
            thumbprints,
            expanded,
            shared_key,
            resumed_peer,
            renewal,
        }
    }
}

/// Gives our own credential, or else the trusted one.
type Read = for<'a> fn(&Provision<'a>, bool) -> Result<Credential<'a>, Error>;
type Check = for<'a> fn(&Provision<'a>, &Claim<'a>, &mut [u32]) -> Result<Credential<'a>, Error>;
type TlsTrust =
    for<'a> fn(&'a [u8], &'a [&'a dyn Verifier], &'a mut Anchor<'a>) -> Option<Trust<'a>>;
type Renew = fn(&mut Resumption, &Session) -> Result<(), Error>;

/// The objects that a provision makes around its parts. A product has them as constants.
#[derive(Default)]
pub struct Wrappers<'a> {
    verifier: Option<PinnedVerifier<'a>>,
    encapsulator: Option<PinnedEncapsulator<'a>>,
    shared_key: Option<StoredKey<'a>>,
}

/// All that one end is given before it starts.
#[derive(Clone, Copy)]
pub struct Provision<'a> {
    pub(crate) choices: Choices,
    /// `None` unless this end signs.
    pub signer: Option<&'a dyn Signer>,
    /// For the other end's signature, and for the CA's. Both take ordinary keys.
    pub verifiers: [Option<&'a dyn Verifier>; 2],
    /// For our static KEM key, and for the other end's.
    pub kem: Option<(&'a dyn Decapsulator, &'a dyn Encapsulator)>,
    /// What takes the expanded key, behind one of those.
    pub behind_pin: (Option<&'a dyn Verifier>, Option<&'a dyn Encapsulator>),
    /// The key from an earlier handshake.
    pub shared_keys: Option<&'a dyn SharedKeys>,
    /// Derives the key for the next.
    pub(crate) renew: Option<Renew>,
    /// That of a full handshake, and then that of this one.
    pub(crate) methods: [&'static Authentication; 2],
    pub(crate) suite: fn(KeyExchange<'_>) -> Suite<'_>,
    read: Read,
    check: Check,
    pub(crate) tls_trust: TlsTrust,
    pub(crate) parts: Parts<&'a [u8]>,
    pub(crate) initiator: bool,
    /// Makes the next key of an end that signs.
    pub(crate) generator: Option<&'a dyn KeyGenerator>,
}

impl<'a> Provision<'a> {
    /// `parts` are in the order of [`Parts::into_array`].
    pub fn new(
        choices: Choices,
        initiator: bool,
        parts: [&'a [u8]; PARTS],
        wrappers: &'a mut Wrappers<'a>,
    ) -> Self {
        let parts = Parts::from_array(parts);
        let objects =
            |index: Option<u8>, build| Some(signature_at(usize::from(index?))?.objects(build));
        let [own, other, ca] = choices.signatures;
        // A key that arrives in the handshake cannot have been expanded.
        let plain = if choices.build == Build::Expanded { Build::Fast } else { choices.build };
        let full = method(choices.auth, initiator);
        let mut provision = Self {
            choices,
            signer: objects(own, choices.build).map(|objects| objects.signer),
            verifiers: [other, ca].map(|index| Some(objects(index, plain)?.verifier)),
            kem: decapsulator(choices).zip(encapsulator(choices, KemInterface::Encapsulator)),
            behind_pin: (None, None),
            shared_keys: None,
            renew: choices.shares_key().then_some(Resumption::derive_from),
            methods: [full, if choices.resume { method(Auth::Psk, initiator) } else { full }],
            suite: match choices.suite {
                SuiteForm::Paper => |exchange| Suite::paper(exchange),
                SuiteForm::Draft1 => |exchange| Suite::draft_1(exchange),
                SuiteForm::Draft3 => |exchange| Suite::draft_3(exchange),
            },
            read: match (choices.auth, choices.naming) {
                (Auth::Psk, _) => |_, _| Err(Error::InvalidCredential),
                (Auth::Kem(_), Naming::ClaimsByKid) => read_kem_claims,
                (_, Naming::ClaimsByKid) => read_claims,
                _ => read_certificate,
            },
            check: match choices.naming {
                Naming::ClaimsByKid | Naming::Kid => check_kid,
                Naming::Thumbprint => check_known,
                Naming::Chain => check_chain,
            },
            tls_trust: if choices.naming == Naming::Chain { trust_chain } else { trust_key },
            parts,
            initiator,
            generator: objects(own, choices.build).map(|objects| objects.generator),
        };

        let has_pin = !parts.expanded.is_empty();
        if has_pin && let Some(objects) = objects(ca.or(other), choices.build) {
            let pinned = PinnedVerifier::new(objects.verifier, parts.expanded);
            provision.verifiers[usize::from(ca.is_some())] = Some(wrappers.verifier.insert(pinned));
            provision.behind_pin.0 = Some(objects.verifier);
        } else if has_pin
            && let Some(inner) = encapsulator(choices, KemInterface::PinnedEncapsulator)
        {
            let pinned =
                wrappers.encapsulator.insert(PinnedEncapsulator::new(inner, parts.expanded));
            provision.kem = provision.kem.map(|(own, _)| (own, &*pinned as _));
            provision.behind_pin.1 = Some(inner);
        }
        if choices.shares_key() {
            let stored = StoredKey::new(&parts, choices.suite, initiator);
            provision.shared_keys = Some(wrappers.shared_key.insert(stored));
        }
        provision
    }

    /// The addresses of the functions and methods that were chosen, or zero.
    pub fn addresses(&self) -> [usize; 6] {
        if self.choices.auth == Auth::Tls {
            return [if self.initiator { self.tls_trust as usize } else { 0 }, 0, 0, 0, 0, 0];
        }
        let [full, present] = self.methods.map(|method| core::ptr::from_ref(method).addr());
        let renew = self.renew.map_or(0, |renew| renew as usize);
        [self.suite as usize, self.read as usize, self.check as usize, renew, full, present]
    }

    fn credential_bytes(&self, own: bool) -> &'a [u8] {
        if own { self.parts.credential } else { self.parts.trusted }
    }

    /// Our credential.
    pub(crate) fn own(&self) -> Result<Credential<'a>, Error> {
        (self.read)(self, true)
    }
}

fn method(auth: Auth, initiator: bool) -> &'static Authentication {
    let [initiating, responding] = match auth {
        Auth::Signature | Auth::Tls => [&initiate::SIGNATURES, &respond::SIGNATURES],
        Auth::StaticDh => [&initiate::STATIC_DH, &respond::STATIC_DH],
        Auth::Kem(_) => [&initiate::KEM, &respond::KEM],
        Auth::Psk => [&initiate::PSK, &respond::PSK],
    };
    if initiator { initiating } else { responding }
}

fn kem_object(choices: Choices, interface: KemInterface) -> Option<KemObject<'static>> {
    let Auth::Kem(index) = choices.auth else { return None };
    KemChoice { index: index.into(), build: choices.build, interface }.object()
}

fn decapsulator(choices: Choices) -> Option<&'static dyn Decapsulator> {
    let KemObject::Decapsulator(kem) = kem_object(choices, KemInterface::Decapsulator)? else {
        return None;
    };
    Some(kem)
}

fn encapsulator(choices: Choices, interface: KemInterface) -> Option<&'static dyn Encapsulator> {
    let KemObject::Encapsulator(kem) = kem_object(choices, interface)? else { return None };
    Some(kem)
}
