//! The gateway's side of a device's check-in: the date, certificates, a root's successor, and who
//! is shut out. `docs/specs/enrolment.md` has the exchange.

mod issuing;
pub mod records;
mod refusal;
mod settings;

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use pqair_crypto::{Random, Secret};
use pqair_edhoc::coap::Code;
pub use pqair_enrol::Operation;
use pqair_enrol::Status;
use pqair_host::Peer;
use pqair_host::authorities::Successor;
use pqair_pki::host::{CertificateBuf, SystemRandom};
use pqair_pki::{CaId, UnixTime, certs_only};
pub use refusal::Refusal;
pub use settings::{Issuing, Settings};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;

use crate::store::{Store, StoreError};

/// How often a gateway asks its store whether a device has been shut out or let back.
pub const WATCH_PERIOD: Duration = Duration::from_millis(500);
/// How long a reload waits for a store that neither answers nor fails.
const RELOAD_PATIENCE: Duration = Duration::from_secs(5);
/// How many threads may check requests and sign, so that handshakes keep theirs.
const SIGNERS: usize = 2;

/// How a list of certificates is wrapped, by CoAP's number for it (RFC 9148, section 8.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// All of them, in PKCS #7.
    CertsOnly = 281,
    /// The first alone.
    Certificate = 287,
}

/// What an operation gives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    /// Its status.
    pub code: Code,
    /// That of a body that holds certificates.
    pub format: Option<Format>,
    /// The result, or in a refusal its reason in words.
    pub body: Vec<u8>,
}

impl Answer {
    fn bytes(body: Vec<u8>) -> Self {
        Self { code: Code::CONTENT, format: None, body }
    }

    fn certificates(code: Code, format: Format, all: &[CertificateBuf]) -> Self {
        let all: Vec<_> = all.iter().map(CertificateBuf::der).collect();
        let body = match format {
            Format::CertsOnly => certs_only::write(&all),
            Format::Certificate => all[0].to_vec(),
        };
        Self { code, format: Some(format), body }
    }
}

/// Answers devices' check-ins, whatever carries them. A clone is the same one.
#[derive(Clone)]
pub struct Enrolment(Arc<Shared>);

struct Shared {
    store: Store,
    settings: RwLock<Arc<Settings>>,
    /// The last settings that the store has heard of, and the version of the admissions that they have.
    heeded: Mutex<(Arc<Settings>, i64)>,
    /// From which each challenge follows, so that none has to be remembered.
    challenge_key: Secret<32>,
    signers: Semaphore,
}

impl std::fmt::Debug for Enrolment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Enrolment").finish_non_exhaustive()
    }
}

impl Enrolment {
    /// Begins with these settings, as [`reload`](Self::reload) takes them.
    pub async fn new(store: Store, settings: Settings) -> Result<Self, StoreError> {
        let mut challenge_key = Secret::zeroed();
        let filled = SystemRandom.fill(challenge_key.expose_mut());
        filled.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let (version, settings) = (records::heed(&store, &settings).await?, Arc::new(settings));
        Ok(Self(Arc::new(Shared {
            store,
            settings: RwLock::new(settings.clone()),
            heeded: Mutex::new((settings, version)),
            challenge_key,
            signers: Semaphore::new(SIGNERS),
        })))
    }

    /// Takes new settings, notes in the store what their lists revoke, and tells their domains who is
    /// shut out. So call this before the listeners get those domains.
    ///
    /// The settings hold even after an error. Their domains then have what the store last said, and
    /// the next [`refresh`](Self::refresh) that succeeds does the rest.
    pub async fn reload(&self, settings: Settings) -> Result<(), StoreError> {
        settings.domains.admissions().copy_from(self.settings().domains.admissions());
        *self.0.settings.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
        let silent = |_| Err(StoreError::Unavailable("it has not answered in time".into()));
        timeout(RELOAD_PATIENCE, self.refresh()).await.unwrap_or_else(silent)
    }

    /// Learns whom other gateways and the operator have shut out or let back.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        let mut heeded = self.0.heeded.lock().await;
        let (store, settings) = (&self.0.store, self.settings());
        let version = match Arc::ptr_eq(&heeded.0, &settings) {
            true => records::copy_admissions(store, Some(heeded.1), &settings).await?,
            false => records::heed(store, &settings).await?,
        };
        *heeded = (settings, version);
        Ok(())
    }

    /// [Refreshes](Self::refresh) for ever. While the store fails, what it last said holds.
    pub async fn watch(self) {
        loop {
            tokio::time::sleep(WATCH_PERIOD).await;
            let _ = self.refresh().await;
        }
    }

    fn settings(&self) -> Arc<Settings> {
        self.0.settings.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether it issues certificates.
    pub fn has_issuer(&self) -> bool {
        self.settings().issuing.is_some()
    }

    /// Fails unless this device may do more than enrol.
    pub fn check(&self, peer: &Peer) -> Result<(), Refusal> {
        let settings = self.settings();
        match peer {
            _ if settings.domains.admissions().is_shut_out(peer.identity()) => {
                Err(Refusal::ShutOut)
            }
            _ if settings.domains.admissions().is_revoked(peer, || peer.certificate()) => {
                Err(Refusal::Revoked)
            }
            _ if peer.is_from_factory() => Err(Refusal::FromFactory),
            _ if settings.issuing.is_some() && peer.has_expired() => Err(Refusal::Expired),
            _ => Ok(()),
        }
    }

    /// Notes that a device has proved its certificate, which spends the factory's.
    pub fn note_use(&self, peer: &Peer) {
        if records::counts_as_use(peer) {
            let peer = peer.clone();
            self.0.store.defer(move |tx| records::note_use(tx, &peer));
        }
    }

    /// Answers a device that has proved who it is. `format` is what it accepts.
    pub async fn answer(
        &self,
        peer: &Peer,
        operation: Operation,
        body: &[u8],
        format: Format,
    ) -> Result<Answer, Refusal> {
        let settings = self.settings();
        let only_enrols = match self.check(peer) {
            Err(refusal) if refusal.bars_all() => return Err(refusal),
            standing => standing.is_err(),
        };
        if only_enrols {
            let peer = peer.clone();
            // A write, so that it follows any deferred note of a use.
            self.0.store.write(move |tx| records::check_standing(tx, &peer)).await??;
        }
        let issuing = settings.issuing.as_ref().ok_or(Refusal::NoIssuer).and_then(|issuing| {
            peer.certificate().map(|held| (issuing, held)).ok_or(Refusal::OtherDomain)
        });
        match operation {
            Operation::Status => {
                let replaced = settings.successors.iter().map(|it| replaced_root(it).0);
                let has_other_issuer = issuing.as_ref().is_ok_and(|(issuing, held)| {
                    !held.claims_issuer(&issuing.issuer.identity().certificate())
                });
                let status = Status {
                    date: UnixTime::now(),
                    issues: issuing.is_ok(),
                    must_renew: only_enrols || has_other_issuer,
                    only_enrols,
                    thumbprint: *peer.fingerprint().first_chunk().expect("a hash is longer"),
                    replaced_roots: &replaced.collect::<Vec<_>>(),
                };
                Ok(Answer::bytes(status.bytes().collect()))
            }
            Operation::Link | Operation::Successor => {
                let fitting = settings.successors.iter().filter(|it| replaced_root(it).0 == body);
                let Successor { link, root } = fitting
                    .max_by_key(|it| it.link.view().not_before())
                    .ok_or(Refusal::NoSuccessor)?;
                let one = if operation == Operation::Link { link } else { root };
                Ok(Answer::certificates(
                    Code::CONTENT,
                    Format::Certificate,
                    std::slice::from_ref(one),
                ))
            }
            Operation::Path => {
                let (&[issuer, root], []) = body.as_chunks() else { return Err(Refusal::NoPath) };
                let path = settings.domains.path(CaId(issuer), CaId(root));
                let path = path.ok_or(Refusal::NoPath)?;
                Ok(Answer::certificates(Code::CONTENT, Format::CertsOnly, &path))
            }
            Operation::CaCertificates => Ok(Answer::certificates(
                Code::CONTENT,
                format,
                issuing?.0.issuer.identity().chain(),
            )),
            Operation::Challenge => {
                issuing.and_then(|_| self.challenge(peer, body)).map(Answer::bytes)
            }
            _ => {
                issuing?;
                let certificate = self.issue(&settings, peer, body).await?;
                Ok(Answer::certificates(Code::CHANGED, format, &[certificate]))
            }
        }
    }
}

fn replaced_root(successor: &Successor) -> CaId {
    CaId::of_issuer(&successor.link.view())
}
