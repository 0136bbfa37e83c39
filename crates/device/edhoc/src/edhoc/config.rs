//! What an end supports and trusts, and what a step borrows while it runs.

use pqair_crypto::Random;
use pqair_crypto::kem::KemInfo;
use pqair_crypto::signature::Verifier;
use pqair_pki::{Clock, UnixTime};

use super::method::{Responding, Steps};
use super::{
    Authentication, Error, Identity, KeyExchange, Method, Observer, SharedKeys, Suite, Trust,
};

/// The settings of one end. Every step of a handshake must be given the same ones.
#[derive(Clone, Copy)]
#[must_use]
pub struct Config<'a> {
    pub(super) suites: &'a [Suite<'a>],
    methods: &'a [&'a Authentication],
    pub(super) identities: &'a [Identity<'a>],
    pub(super) trust: Option<&'a dyn Trust>,
    pub(super) verifiers: &'a [&'a dyn Verifier],
    pub(super) shared_keys: Option<&'a dyn SharedKeys>,
    pub(super) ead_labels: &'a [u32],
}

impl<'a> Config<'a> {
    /// `suites` are in order of preference, and one that no method fits is not offered.
    ///
    /// A responder accepts any of `methods`. An initiator uses a [shared
    /// key](Self::with_shared_keys) if it can, and otherwise the first method that fits the suite.
    pub const fn new(suites: &'a [Suite<'a>], methods: &'a [&'a Authentication]) -> Self {
        let (trust, shared_keys) = (None, None);
        Self {
            suites,
            methods,
            identities: &[],
            trust,
            verifiers: &[],
            shared_keys,
            ead_labels: &[],
        }
    }

    /// Who we are and who the peer may be, for every method but [`Method::Psk`]. A handshake uses
    /// the first of `identities` that fits its suite and method.
    pub const fn with_credentials(
        self,
        identities: &'a [Identity<'a>],
        trust: &'a dyn Trust,
    ) -> Self {
        Self { identities, trust: Some(trust), ..self }
    }

    /// The algorithms that the peer may sign the handshake with.
    pub const fn with_verifiers(self, verifiers: &'a [&'a dyn Verifier]) -> Self {
        Self { verifiers, ..self }
    }

    /// The keys for [`Method::Psk`]. They expire by the [date](Trust::clock) that comes with the
    /// [credentials](Self::with_credentials).
    pub const fn with_shared_keys(self, keys: &'a dyn SharedKeys) -> Self {
        Self { shared_keys: Some(keys), ..self }
    }

    /// The same settings with other methods.
    pub const fn with_methods(self, methods: &'a [&'a Authentication]) -> Self {
        Self { methods, ..self }
    }

    /// The labels of external authorisation data that the application will process. A critical
    /// item with any other ends the handshake.
    pub const fn with_ead_labels(self, ead_labels: &'a [u32]) -> Self {
        Self { ead_labels, ..self }
    }

    /// The suites, in order of preference.
    pub const fn suites(&self) -> &'a [Suite<'a>] {
        self.suites
    }

    /// Our identities.
    pub const fn identities(&self) -> &'a [Identity<'a>] {
        self.identities
    }

    /// Whether `method` is among ours, in either role.
    pub fn has_method(&self, method: Method) -> bool {
        self.methods.iter().any(|own| own.method == method)
    }

    /// Words of scratch that serve every step.
    pub fn scratch_words(&self) -> usize {
        let mut words = self.trust.map_or(0, Trust::scratch_words);
        self.suites.iter().for_each(|suite| words = words.max(suite.exchange.scratch_words()));
        self.identities.iter().for_each(|own| words = words.max(own.scratch_words()));
        self.verifiers.iter().for_each(|verifier| words = words.max(verifier.scratch_words()));
        words
    }

    /// Bytes of storage that an [`Initiator`](super::Initiator) needs for its ephemeral key pair. Two
    /// methods may need [more](room_len).
    pub fn ephemeral_len(&self) -> usize {
        let pair_len = |Suite { exchange, .. }: &Suite<'_>| {
            Some(exchange.secret_key_len()? + exchange.info().public_key_len)
        };
        self.suites.iter().filter_map(pair_len).fold(0, usize::max)
    }

    pub(super) fn clock(&self) -> Clock {
        self.trust.and_then(Trust::clock).unwrap_or(Clock::Ignored)
    }

    /// Whether `end` has passed, or the trust cannot tell.
    pub(super) fn may_have_passed(&self, end: UnixTime) -> bool {
        let clock = self.trust.map_or(Some(Clock::Ignored), Trust::clock);
        clock.map_or(end != UnixTime::NEVER, |clock| clock.has_passed(end))
    }

    /// The method with this number, and its code.
    pub(super) fn responding(
        &self,
        number: i32,
    ) -> Result<(Method, &'static dyn Responding), Error> {
        let found = self.methods.iter().find_map(|own| match own.steps {
            Steps::Responder(steps) if own.method.number() == number => Some((own.method, steps)),
            _ => None,
        });
        found.ok_or(Error::UnsupportedMethod(number))
    }

    /// The first method with which we can begin in `suite`, either with a shared key or without.
    pub(super) fn initiator_method(
        &self,
        suite: &Suite<'_>,
        shared: bool,
    ) -> Option<&'a Authentication> {
        if !suite.is_consistent() || matches!(suite.exchange, KeyExchange::Encapsulator(_)) {
            return None;
        }
        self.methods.iter().copied().find(|own| {
            (own.method == Method::Psk) == shared
                && own.initiating().is_some_and(|steps| steps.fits(self, suite))
        })
    }

    /// Whether we can answer in `suite`. A shared key fits any, so it counts only if there is
    /// nothing else: or an initiator without one would be led to a suite that is of no use to it.
    pub(super) fn answers_in(&self, suite: &Suite<'_>) -> bool {
        let serves =
            suite.is_consistent() && !matches!(suite.exchange, KeyExchange::Decapsulator(_));
        let counts = |own: &&&Authentication| {
            own.method != Method::Psk
                || self.identities.is_empty()
                || self.methods.iter().all(|other| other.method == Method::Psk)
        };
        let mut methods = self.methods.iter().filter(counts);
        serves
            && methods.any(|own| matches!(own.steps, Steps::Responder(it) if it.fits(self, suite)))
    }
}

/// What a slow step borrows. Handshakes that take turns can share one.
pub struct Resources<'c, 'r> {
    pub(super) config: &'c Config<'c>,
    pub(super) random: &'r mut dyn Random,
    pub(super) scratch: &'r mut [u32],
    observer: Option<&'r mut dyn Observer>,
}

impl<'c, 'r> Resources<'c, 'r> {
    /// `scratch` needs [`Config::scratch_words`] words.
    pub fn new(config: &'c Config<'c>, random: &'r mut dyn Random, scratch: &'r mut [u32]) -> Self {
        Self { config, random, scratch, observer: None }
    }

    /// Has the `compute` of a [`Client`](crate::client::Client) or a
    /// [`Server`](crate::server::Server) show the handshake to `observer`.
    #[must_use]
    pub fn with_observer(self, observer: &'r mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Lends the observer apart from the rest.
    pub(crate) fn split(&mut self) -> (Resources<'c, '_>, Option<&mut dyn Observer>) {
        let observer = self.observer.as_mut().map(|observer| &mut **observer as _);
        (Resources::new(self.config, self.random, self.scratch), observer)
    }

    /// The same generator and scratch with other settings, such as newer shared keys.
    pub fn with_config<'d>(&mut self, config: &'d Config<'d>) -> Resources<'d, '_> {
        let (Resources { random, scratch, .. }, observer) = self.split();
        Resources { config, random, scratch, observer }
    }

    /// The settings.
    pub const fn config(&self) -> &'c Config<'c> {
        self.config
    }
}

/// CBOR heads, connection identifiers, references to credentials, and a tag and a MAC.
const FRAMING: usize = 80;

/// Bytes that hold any one message, for a key exchange and the longer of the two signatures.
///
/// `extra` is for the most that one message carries in certificates, claims sets and external
/// authorisation data, and for a `kid` of more than 16 bytes.
pub const fn max_message_len(exchange: &KemInfo, signature_len: usize, extra: usize) -> usize {
    let answer = exchange.ciphertext_len + signature_len;
    let longest = if answer > exchange.public_key_len { answer } else { exchange.public_key_len };
    longest + extra + FRAMING
}

/// Bytes of storage that either role needs for [`Method::Kem`] or [`Method::Psk`], which come back to
/// what earlier messages said. The other methods need none.
///
/// `held` is for the authorisation data of messages 2 and 3, and for credentials: the peer's, with
/// the issuers that it sends; and ours, if we send it or if the key is a shared one. A pinned
/// credential that the peer also sends counts twice.
pub const fn room_len(held: usize) -> usize {
    held + 2 * FRAMING
}
