//! The CAs that a host trusts, with their revocation lists.

use super::{CertificateBuf, CrlBuf, HostError, verifiers};
use crate::public_key::Algorithms;
use crate::{Certificate, Clock, Error, Policy};

/// The CAs that a host trusts, with their revocation lists. It accepts every algorithm.
#[derive(Debug, Clone, Default)]
pub struct TrustStore {
    anchors: Vec<CertificateBuf>,
    crls: Vec<CrlBuf>,
    allows_classical: bool,
}

impl From<Vec<CertificateBuf>> for TrustStore {
    fn from(anchors: Vec<CertificateBuf>) -> Self {
        Self { anchors, ..Self::default() }
    }
}

pub(super) fn every_algorithm() -> Algorithms<'static> {
    Algorithms { verifiers: verifiers(), of_public_cas: true }
}

pub(super) fn scratch() -> Vec<u32> {
    vec![0; Policy::new(&[], verifiers(), Clock::Ignored).scratch_words()]
}

impl TrustStore {
    /// See [`Policy::allow_classical`].
    #[must_use]
    pub fn allow_classical(self) -> Self {
        Self { allows_classical: true, ..self }
    }

    /// Heeds a list from now on, and returns whether its signature could be checked. If no anchor
    /// has its issuer's name, it is checked in each chain that has such a CA.
    pub fn add_crl(&mut self, list: CrlBuf) -> Result<bool, HostError> {
        let (view, scratch) = (list.view(), &mut scratch());
        let mut signer = Ok(None);
        for ca in self.anchors.iter().map(CertificateBuf::view) {
            if ca.subject() == view.issuer() && !matches!(signer, Ok(Some(_))) {
                signer = view.check_signature(&ca, every_algorithm(), scratch).map(|()| Some(ca));
            }
        }
        let signer = signer.map_err(|cause| match cause {
            Error::BadCrl => HostError::ForgedCrl(view.issuer().to_string()),
            cause => HostError::about(format!(
                "the CA {:?} and its revocation list",
                view.issuer()
            ))(cause),
        })?;
        self.crls.push(signer.iter().fold(list, CrlBuf::with_signer));
        Ok(signer.is_some())
    }

    /// Lets each list that one of `cas` signed count for the others of that name too, as when a
    /// CA has changed its key (RFC 5280, section 6.3.3). Call it after the lists are added.
    pub fn share_crls_among(&mut self, cas: &[CertificateBuf]) {
        let mut shared = Vec::new();
        for list in &self.crls {
            let view = list.view();
            let namesakes = cas.iter().map(CertificateBuf::view);
            let (signers, others): (Vec<_>, Vec<_>) = namesakes
                .filter(|ca| ca.subject() == view.issuer())
                .partition(|ca| view.signer == Some(ca.public_key().bytes()));
            if !signers.is_empty() {
                shared.extend(others.iter().map(|ca| list.clone().with_signer(ca)));
            }
        }
        self.crls.extend(shared);
    }

    /// The trusted certificates.
    pub fn anchors(&self) -> &[CertificateBuf] {
        &self.anchors
    }

    /// The revocation lists.
    pub fn crls(&self) -> &[CrlBuf] {
        &self.crls
    }

    /// Whether it accepts a classical key below a post-quantum anchor.
    pub fn allows_classical(&self) -> bool {
        self.allows_classical
    }

    /// The anchors that no other one issued, and of several with one key the first. A root's
    /// [successor](super::Identity::successor) counts as issued if the link to it is there.
    pub fn roots(&self) -> Vec<Certificate<'_>> {
        let all: Vec<_> = self.anchors.iter().map(CertificateBuf::view).collect();
        let issued = |ca: &Certificate<'_>, one: &Certificate<'_>| {
            ca.public_key() != one.public_key()
                && one.claims_issuer(ca)
                && Self::check_signature(one, ca).is_ok()
        };
        let is_issued = |one: &Certificate<'_>| {
            let twins = all.iter().filter(|it| it.public_key() == one.public_key());
            let links: Vec<_> =
                twins.filter(|it| it.is_ca() && it.issuer() == one.subject()).collect();
            all.iter().any(|ca| {
                // Two roots may link to each other, and the older then stands for both.
                let is_older = ca.not_before() <= one.not_before();
                issued(ca, one) || is_older && links.iter().any(|link| issued(ca, link))
            })
        };
        let mut roots: Vec<Certificate<'_>> = Vec::new();
        for one in all.iter().filter(|one| !is_issued(one)) {
            if roots.iter().all(|root| root.public_key() != one.public_key()) {
                roots.push(*one);
            }
        }
        roots
    }

    /// Checks that `issuer` signed `certificate`, by any algorithm, and nothing else.
    pub fn check_signature(
        certificate: &Certificate<'_>,
        issuer: &Certificate<'_>,
    ) -> Result<(), Error> {
        every_algorithm().verify(issuer.public_key(), &certificate.signed, &mut scratch())
    }

    /// Lends `then` the store's policy, and scratch for it. A `pin` is trusted as it is, whoever
    /// issued it, unless it has been revoked. It serves only to verify that very certificate.
    pub fn with_policy<T>(
        &self,
        pin: Option<Certificate<'_>>,
        clock: Clock,
        then: impl FnOnce(Policy<'_>, &mut [u32]) -> T,
    ) -> T {
        let anchors: Vec<_> = self.anchors.iter().map(CertificateBuf::view).chain(pin).collect();
        let crls: Vec<_> = self.crls.iter().map(CrlBuf::view).collect();
        let policy = Policy::new(&anchors, verifiers(), clock).with_public_ca_algorithms();
        let policy = if self.allows_classical { policy.allow_classical() } else { policy };
        then(policy.with_crls(&crls), &mut scratch())
    }
}
