//! Whom an end trusts.

use alloc::vec;
use alloc::vec::Vec;

use pqair_crypto::signature::Verifier;
#[cfg(feature = "std")]
use pqair_pki::host::{CertificateBuf, CrlBuf, TrustStore};
use pqair_pki::{Certificate, Clock, Crl, Host, MAX_PATH_LEN, Policy, Purpose, UnixTime};
use rustls::pki_types::CertificateDer;

use crate::Error;

/// The CAs that are trusted, and the signatures that are accepted from them and from the peer.
#[derive(Clone)]
#[must_use]
pub struct Trust {
    pub(crate) anchors: Vec<CertificateDer<'static>>,
    pins: Vec<CertificateDer<'static>>,
    pub(crate) verifiers: Vec<&'static dyn Verifier>,
    crls: Vec<Crl<'static>>,
    allows_classical: bool,
    /// A host's lists. Where there are any, even none, public CAs' algorithms are accepted too.
    #[cfg(feature = "std")]
    pub(crate) host_crls: Option<Vec<CrlBuf>>,
    #[cfg(feature = "std")]
    reprieve: Option<std::sync::Arc<Reprieve>>,
}

#[cfg(feature = "std")]
type Reprieve = dyn Fn(&Certificate<'_>) -> Option<UnixTime> + Send + Sync;

super::opaque_debug!(Trust);

impl Trust {
    /// Each anchor is the DER of a root or an intermediate CA, and may vouch for any name. A static
    /// slice stays where it is, in flash. For a peer's own certificate, see [`Self::pinning`].
    ///
    /// No classical key passes below a post-quantum anchor. A peer with an RSA key needs the
    /// verifier for PSS.
    pub fn new(
        anchors: impl IntoIterator<Item = impl Into<CertificateDer<'static>>>,
        verifiers: &[&'static dyn Verifier],
    ) -> Result<Self, Error> {
        Self::pinning(core::iter::empty::<CertificateDer<'static>>(), anchors, verifiers)
    }

    /// Trusts the owner of each of `pins`, whoever issued it, and what any `anchors` vouch for. A
    /// pin vouches for nothing else, even if it says that it is a CA.
    pub fn pinning(
        pins: impl IntoIterator<Item = impl Into<CertificateDer<'static>>>,
        anchors: impl IntoIterator<Item = impl Into<CertificateDer<'static>>>,
        verifiers: &[&'static dyn Verifier],
    ) -> Result<Self, Error> {
        let pins: Vec<_> = pins.into_iter().map(Into::into).collect();
        let anchors: Vec<_> = anchors.into_iter().map(Into::into).collect();
        if parse_all(&pins)?.len() + parse_all(&anchors)?.len() == 0 || verifiers.is_empty() {
            return Err(Error::NothingToOffer);
        }
        Ok(Self {
            anchors,
            pins,
            verifiers: verifiers.to_vec(),
            crls: Vec::new(),
            allows_classical: false,
            #[cfg(feature = "std")]
            host_crls: None,
            #[cfg(feature = "std")]
            reprieve: None,
        })
    }

    /// Trusts `anchors`, with signatures of every algorithm.
    #[cfg(feature = "std")]
    pub fn from_certificates(anchors: &[CertificateBuf]) -> Result<Self, Error> {
        Self::from_store(&anchors.to_vec().into(), Vec::new())
    }

    /// Trusts what `store` does, and the owners of `pins` as [`Self::pinning`] does.
    #[cfg(feature = "std")]
    pub fn from_store(store: &TrustStore, pins: Vec<Vec<u8>>) -> Result<Self, Error> {
        let anchors = store.anchors().iter().map(|anchor| anchor.der().to_vec());
        Ok(Self {
            allows_classical: store.allows_classical(),
            host_crls: Some(store.crls().to_vec()),
            ..Self::pinning(pins, anchors, pqair_pki::host::verifiers())?
        })
    }

    /// Also refuses what these lists revoke. See [`Policy::with_crls`].
    pub fn with_crls(mut self, crls: &[Crl<'static>]) -> Self {
        self.crls.extend(crls);
        self
    }

    /// See [`Policy::allow_classical`].
    pub fn allow_classical(self) -> Self {
        Self { allows_classical: true, ..self }
    }

    /// Lets expired peers in, so that they can renew. If `until` gives a time for a certificate,
    /// its chain is judged as of its own last second, and then holds until that time.
    #[cfg(feature = "std")]
    pub fn with_reprieve(
        self,
        until: impl Fn(&Certificate<'_>) -> Option<UnixTime> + Send + Sync + 'static,
    ) -> Self {
        Self { reprieve: Some(std::sync::Arc::new(until)), ..self }
    }

    pub(crate) fn pin(&self, leaf: &CertificateDer<'_>) -> Option<&CertificateDer<'static>> {
        self.pins.iter().find(|pin| pin[..] == leaf[..])
    }

    /// Returns the last second in which the path is valid, and the DER of its anchor.
    pub(crate) fn verify(
        &self,
        (leaf, others): (&CertificateDer<'_>, &[CertificateDer<'_>]),
        clock: Clock,
        purpose: Purpose,
        host: Option<Host<'_>>,
    ) -> Result<(UnixTime, Option<&CertificateDer<'static>>), Error> {
        let (pin, leaf) = (self.pin(leaf), parse(leaf)?);
        // Each one parsed takes heap, however few bytes it came in.
        if others.len() > 2 * MAX_PATH_LEN {
            return Err(Error::about(&leaf, pqair_pki::Error::ChainTooComplex));
        }
        #[cfg(feature = "std")]
        let reprieve = self.reprieve.as_ref().and_then(|until| until(&leaf));
        #[cfg(not(feature = "std"))]
        let reprieve = None::<UnixTime>;
        let clock = reprieve.map_or(clock, |_| Clock::Now(leaf.not_after()));
        let (mut anchors, others) = (parse_all(&self.anchors)?, parse_all(others)?);
        anchors.extend(pin.map(|_| leaf));
        let policy = Policy::new(&anchors, &self.verifiers, clock).for_purpose(purpose);
        let policy = host.into_iter().fold(policy, Policy::for_host);
        let policy = if self.allows_classical { policy.allow_classical() } else { policy };
        let crls = &self.crls[..];
        #[cfg(feature = "std")]
        let (policy, crls) = &match &self.host_crls {
            Some(lists) => (
                policy.with_public_ca_algorithms(),
                lists.iter().map(CrlBuf::view).chain(crls.iter().copied()).collect(),
            ),
            None => (policy, crls.to_vec()),
        };
        let policy = policy.with_crls(crls);
        let verified = policy.verify(&leaf, &others, &mut vec![0; policy.scratch_words()])?;
        let top = verified.path().last().map(|top| top.der());
        let end = reprieve.unwrap_or(verified.not_after());
        Ok((end, self.anchors.iter().find(|it| Some(&it[..]) == top)))
    }

    /// The anchors that a verified chain can have led to.
    fn candidates(&self, sent: &[Certificate<'_>]) -> Result<Vec<Certificate<'_>>, Error> {
        let mut anchors = parse_all(&self.anchors)?;
        anchors.retain(|ca| sent.iter().any(|it| it.claims_issuer(ca) || it.der() == ca.der()));
        Ok(anchors)
    }

    /// The last second in which a chain that was once verified holds. Each resumption earns a new
    /// ticket, so nothing else would end a session whose certificate, or whose CA's, has expired.
    pub(crate) fn valid_until(
        &self,
        chain: &[CertificateDer<'_>],
        clock: Clock,
        purpose: Purpose,
    ) -> Result<UnixTime, Error> {
        let [leaf, others @ ..] = chain else { return Err(Error::NoCertificate) };
        // The path lies among these, so signatures matter again only if one has lapsed.
        if self.pin(leaf).is_none() {
            let sent = parse_all(chain)?;
            let ends = self.candidates(&sent)?.into_iter().chain(sent).map(|it| it.not_after());
            let earliest = ends.fold(UnixTime::NEVER, UnixTime::min);
            if !clock.has_passed(earliest) {
                return Ok(earliest);
            }
        }
        Ok(self.verify((leaf, others), clock, purpose, None)?.0)
    }

    /// The anchor of a chain that was once verified, unless its leaf is pinned.
    pub(crate) fn anchor_of(
        &self,
        chain: &[CertificateDer<'_>],
        clock: Clock,
        purpose: Purpose,
    ) -> Result<Option<Certificate<'_>>, Error> {
        let [leaf, others @ ..] = chain else { return Err(Error::NoCertificate) };
        match self.candidates(&parse_all(chain)?)?[..] {
            _ if self.pin(leaf).is_some() => Ok(None),
            [only] => Ok(Some(only)),
            // A peer may send any certificates, so only signatures tell which is its own.
            _ => self.verify((leaf, others), clock, purpose, None)?.1.map(parse).transpose(),
        }
    }
}

pub(crate) fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<Certificate<'a>, Error> {
    Certificate::parse(der).map_err(Error::unreadable)
}

pub(crate) fn parse_all<'a>(ders: &'a [CertificateDer<'_>]) -> Result<Vec<Certificate<'a>>, Error> {
    ders.iter().map(parse).collect()
}
