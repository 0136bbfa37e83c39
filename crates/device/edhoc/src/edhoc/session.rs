use core::cell::Cell;

use pqair_crypto::aead::Aead;
use pqair_crypto::kdf::Kdf;
use pqair_crypto::kem::KemId;
use pqair_pki::{Purpose, UnixTime};
use pqair_time::Duration;

use super::acceptance::Acceptance;
use super::schedule::{Prk, label};
use super::step::State;
use super::{ConnectionId, Error, Fault, Method, Suite};
use crate::cbor::Head;

/// What the two ends have settled on so far.
#[derive(Debug, Clone, Copy)]
pub(super) struct Negotiated {
    /// The suite's place in the configuration.
    pub suite_index: usize,
    pub suite_number: i32,
    pub method: Method,
    pub kem: KemId,
    /// The place in the configuration of the identity that we prove.
    pub identity_index: Option<usize>,
    pub own_id: ConnectionId,
    pub peer_id: ConnectionId,
    pub peer_role: Purpose,
    pub acceptance: Acceptance,
}

impl Negotiated {
    pub fn new(
        (suite_index, suite): (usize, &Suite<'_>),
        method: Method,
        own_id: ConnectionId,
        peer_role: Purpose,
    ) -> Self {
        Self {
            suite_index,
            suite_number: suite.number,
            method,
            kem: suite.exchange.info().id,
            identity_index: None,
            own_id,
            peer_id: ConnectionId::default(),
            peer_role,
            acceptance: Acceptance::UNLIMITED,
        }
    }
}

/// The outcome of a handshake: `PRK_out`, from which the application's keys come (section 4.2).
pub struct Session {
    pub(super) prk_out: Prk,
    negotiated: Negotiated,
    /// Whether this `PRK_out` has keyed an OSCORE context.
    pub(crate) has_context: Cell<bool>,
}

impl Session {
    pub(super) fn new(State { schedule, negotiated, .. }: &State) -> Result<Self, Fault> {
        let (prk_out, has_context) = (Prk::zeroed(schedule.prk.symmetric), Cell::new(false));
        let mut session = Self { prk_out, negotiated: *negotiated, has_context };
        schedule.xor(label::PRK_OUT, session.prk_out.get_mut())?;
        Ok(session)
    }

    /// `EDHOC_Exporter`: fills `out` with a key that belongs to this label, context and length.
    ///
    /// Labels 0 and 1 are OSCORE's, 2 and 3 are [resumption's](super::Resumption), and those from 32768 are for private use.
    pub fn export(&self, label: u32, context: &[u8], out: &mut [u8]) -> Result<(), Error> {
        Ok(self.export_into(label, context, out)?)
    }

    pub(crate) fn export_into(
        &self,
        label: u32,
        context: &[u8],
        out: &mut [u8],
    ) -> Result<(), Fault> {
        let exporter = &mut Prk::zeroed(self.prk_out.symmetric);
        self.next_key(label::PRK_EXPORTER, &[], exporter)?;
        out.fill(0);
        exporter.xor(&Head::unsigned(label), &[context], out)
    }

    /// `EDHOC_KeyUpdate` (appendix H): replaces `PRK_out`. Both ends must give the same `context`.
    /// The session can then key one more OSCORE context.
    pub fn update(&mut self, context: &[u8]) -> Result<(), Error> {
        let next = &mut Prk::zeroed(self.prk_out.symmetric);
        self.next_key(label::KEY_UPDATE, context, next)?;
        self.prk_out.set(next);
        self.has_context.set(false);
        Ok(())
    }

    fn next_key(&self, label: i32, context: &[u8], zeroed: &mut Prk) -> Result<(), Fault> {
        self.prk_out.xor(&Head::int(label), &[context], zeroed.get_mut())
    }

    /// The identifier that we chose: our OSCORE Recipient ID.
    pub const fn own_id(&self) -> ConnectionId {
        self.negotiated.own_id
    }

    /// The identifier that the peer chose: our OSCORE Sender ID.
    pub const fn peer_id(&self) -> ConnectionId {
        self.negotiated.peer_id
    }

    /// Both, ours first, where they lie.
    pub(crate) const fn ids(&self) -> [&ConnectionId; 2] {
        [&self.negotiated.own_id, &self.negotiated.peer_id]
    }

    /// The number of the suite.
    pub const fn suite_number(&self) -> i32 {
        self.negotiated.suite_number
    }

    /// The suite's place in [`Config::suites`](super::Config::suites).
    pub const fn suite_index(&self) -> usize {
        self.negotiated.suite_index
    }

    /// The place in [`Config::identities`](super::Config::identities) of the one that we proved.
    /// A shared key proves none.
    pub const fn identity_index(&self) -> Option<usize> {
        self.negotiated.identity_index
    }

    /// How the ends authenticated.
    pub const fn method(&self) -> Method {
        self.negotiated.method
    }

    /// The last second in which the peer's whole chain is valid, or the shared key that stands
    /// for it. It is [`UnixTime::NEVER`] if the [`Trust`](super::Trust) has named no end.
    pub const fn not_after(&self) -> UnixTime {
        self.negotiated.acceptance.not_after
    }

    /// What was left until [`not_after`](Self::not_after) when the peer was accepted, or the
    /// longest duration if no date was at hand. The CoAP client and server end the context then.
    pub const fn lifetime(&self) -> Duration {
        self.negotiated.acceptance.lifetime
    }

    /// The [trust domain](super::Claim::set_domain) that vouched for the peer, or 0. A shared key
    /// has none.
    pub const fn domain(&self) -> u8 {
        self.negotiated.acceptance.domain
    }

    /// The suite's application AEAD algorithm.
    pub const fn application_aead(&self) -> &'static dyn Aead {
        self.prk_out.symmetric.application_aead
    }

    /// The COSE number of [`application_aead`](Self::application_aead).
    pub const fn application_aead_id(&self) -> i32 {
        self.prk_out.symmetric.application_aead_id
    }

    /// HKDF over the suite's application hash algorithm.
    pub const fn application_kdf(&self) -> &'static dyn Kdf {
        self.prk_out.symmetric.application_kdf
    }
}

impl core::fmt::Debug for Session {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Session").field("negotiated", &self.negotiated).finish_non_exhaustive()
    }
}
