//! Whom an end trusts.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use pqair_edhoc::edhoc::{Claim, Credential, CredentialId, Ead, Error, MAX_CHAIN_LEN, Trust};
use pqair_pki::host::{CertificateBuf, TrustStore};
use pqair_pki::{CaId, Certificate, Clock, Host, Purpose, Rejection, UnixTime};

use crate::domains::{DomainError, Domains};

#[derive(Debug)]
struct Known {
    bytes: Vec<u8>,
    is_certificate: bool,
    kid: Option<Vec<u8>>,
}

/// Trusts the credentials that it holds, and the certificates that its CAs vouch for.
///
/// Every certificate, held or sent, must be valid by the system's clock, allow the peer's role, and
/// not be revoked.
#[derive(Debug)]
pub struct Peers {
    store: TrustStore,
    domains: Domains,
    /// The server's name, if the peer is a server.
    host: Option<String>,
    known: HashMap<[u8; 8], Known>,
    kids: HashMap<Vec<u8>, [u8; 8]>,
}

impl Peers {
    /// For a gateway: any client of these CAs.
    pub fn devices(anchors: Vec<CertificateBuf>) -> Self {
        Self::devices_in(anchors.into(), Domains::default())
    }

    /// The same with revocation lists and trust domains. Give the gateway the domains too.
    pub fn devices_in(store: TrustStore, domains: Domains) -> Self {
        Self { store, domains, host: None, known: HashMap::new(), kids: HashMap::new() }
    }

    /// For a device: a server of these CAs that is certified for `host`.
    pub fn gateway(anchors: Vec<CertificateBuf>, host: &str) -> Self {
        Self::gateway_in(anchors.into(), host)
    }

    /// The same with revocation lists.
    pub fn gateway_in(store: TrustStore, host: &str) -> Self {
        Self { host: Some(host.to_owned()), ..Self::devices_in(store, Domains::default()) }
    }

    /// Its trust domains.
    pub fn domains(&self) -> &Domains {
        &self.domains
    }

    /// For a device: the [hints](Ead::root_hint) that name its CAs, unless it has too many.
    pub fn root_hints(&self) -> Vec<CaId> {
        let anchors = Some(self.store.anchors()).filter(|all| all.len() <= Ead::MAX_ROOT_HINTS);
        anchors.into_iter().flatten().map(|ca| CaId::of(&ca.view())).collect()
    }

    /// The same trust for one thread, which also tells whom it last refused.
    pub fn explained(&self) -> Explained<'_> {
        Explained { peers: self, refusal: Mutex::new(None) }
    }

    /// Also trusts this credential, whoever issued it and whatever it names, and lets its owner
    /// refer to it by `x5t` or `kid`. Returns false, and adds nothing, if another has its `kid`.
    #[must_use]
    pub fn pin(&mut self, credential: &Credential<'_>) -> bool {
        let (thumbprint, kid) = (credential.thumbprint(), credential.kid().map(Vec::from));
        if let Some(kid) = &kid
            && *self.kids.entry(kid.clone()).or_insert(thumbprint) != thumbprint
        {
            return false;
        }
        let (bytes, is_certificate) = (credential.bytes().to_vec(), credential.is_certificate());
        let known =
            self.known.entry(thumbprint).or_insert(Known { bytes, is_certificate, kid: None });
        known.kid = kid.or(known.kid.take());
        true
    }

    fn pinned(&self, id: &CredentialId<'_>) -> Option<Credential<'_>> {
        let thumbprint = match id {
            _ if self.known.is_empty() => return None,
            CredentialId::Kid(kid) => *self.kids.get(*kid)?,
            CredentialId::Thumbprint(_, hash) => *hash.first_chunk()?,
            CredentialId::Chain(chain) => {
                Credential::certificate(chain.clone().next()?).ok()?.thumbprint()
            }
            CredentialId::Ccs(claims) => Credential::ccs(claims).ok()?.thumbprint(),
            _ => return None,
        };
        let Known { bytes, is_certificate, kid } = self.known.get(&thumbprint)?;
        let read = if *is_certificate { Credential::certificate } else { Credential::ccs };
        let credential = read(bytes).ok()?.with_thumbprint(thumbprint);
        Some(kid.as_ref().map_or(credential, |kid| credential.with_kid(kid)))
            .filter(|it| id.names(it))
    }

    fn judge<'a>(&'a self, claim: &Claim<'a>) -> Result<Credential<'a>, Refusal> {
        if let Some(credential) = self.pinned(&claim.id) {
            if credential.is_certificate() {
                self.verify(claim, &Certificate::parse(credential.bytes())?, &[], true)?;
            }
            return Ok(credential);
        }
        let (CredentialId::Chain(chain), [_, ..]) = (&claim.id, self.store.anchors()) else {
            return Err(claim.id.refusal().into());
        };
        let sent = chain.clone().take(MAX_CHAIN_LEN + 1).map(Certificate::parse);
        match &sent.collect::<Result<Vec<_>, _>>()?[..] {
            [leaf, others @ ..] if others.len() < MAX_CHAIN_LEN => {
                self.verify(claim, leaf, others, false)?;
                Ok(Credential::certificate(leaf.der())?)
            }
            _ => Err(pqair_pki::Error::ChainTooComplex.into()),
        }
    }

    /// Notes on `claim` how long its certificate holds, and in which domain.
    fn verify(
        &self,
        claim: &Claim<'_>,
        leaf: &Certificate<'_>,
        others: &[Certificate<'_>],
        is_pinned: bool,
    ) -> Result<(), Refusal> {
        let purpose = if self.host.is_some() { Purpose::Server } else { Purpose::Client };
        let (clock, reprieve) = (Clock::Now(UnixTime::now()), self.domains.reprieve(leaf));
        let as_of = reprieve.map_or(clock, |_| Clock::Now(leaf.not_after()));
        self.store.with_policy(is_pinned.then_some(*leaf), as_of, |policy, scratch| {
            let policy = if claim.signs { policy } else { policy.for_key_agreement() };
            let host = self.host.as_deref().filter(|_| !is_pinned).map(Host::parse);
            let policy = host.map_or(policy, |host| policy.for_host(host)).for_purpose(purpose);
            let verified = policy.verify(leaf, others, scratch)?;
            let ca = verified.path().last().copied().filter(|_| !is_pinned);
            claim.set_domain(self.domains.of(leaf, ca).map_err(|error| {
                Refusal {
                    message: Some(error.to_string()),
                    error: match error {
                        DomainError::ShutOut(_) | DomainError::Revoked(_) => {
                            pqair_pki::Error::Revoked.into()
                        }
                        DomainError::Expired(_) => pqair_pki::Error::Expired {
                            not_after: leaf.not_after(),
                            now: UnixTime::now(),
                        }
                        .into(),
                        _ => Error::Declined,
                    },
                }
            })?);
            Ok(claim.expire_at(reprieve.unwrap_or(verified.not_after()), clock)?)
        })
    }
}

impl Trust for Peers {
    fn credential<'a>(&'a self, claim: &Claim<'a>, _: &mut [u32]) -> Result<Credential<'a>, Error> {
        self.judge(claim).map_err(|refusal| refusal.error)
    }

    fn clock(&self) -> Option<Clock> {
        Some(Clock::Now(UnixTime::now()))
    }
}

/// An EDHOC error has no field for the name of a certificate.
struct Refusal {
    error: Error,
    message: Option<String>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, message: None }
    }
}

impl From<pqair_pki::Error> for Refusal {
    fn from(cause: pqair_pki::Error) -> Self {
        Error::from(cause).into()
    }
}

impl From<Rejection<'_>> for Refusal {
    fn from(rejection: Rejection<'_>) -> Self {
        Self { error: rejection.cause().into(), message: Some(rejection.to_string()) }
    }
}

/// [`Peers`] that can say which certificate they last refused, and why.
pub struct Explained<'a> {
    peers: &'a Peers,
    refusal: Mutex<Option<String>>,
}

impl Explained<'_> {
    /// The message for the last credential, if that was a certificate and was refused.
    pub fn take_refusal(&self) -> Option<String> {
        self.replace_refusal(None)
    }

    fn replace_refusal(&self, message: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.refusal.lock().unwrap_or_else(PoisonError::into_inner), message)
    }
}

impl Trust for Explained<'_> {
    fn credential<'a>(&'a self, claim: &Claim<'a>, _: &mut [u32]) -> Result<Credential<'a>, Error> {
        self.take_refusal();
        self.peers.judge(claim).map_err(|Refusal { error, message }| {
            self.replace_refusal(message);
            error
        })
    }

    fn clock(&self) -> Option<Clock> {
        self.peers.clock()
    }
}
