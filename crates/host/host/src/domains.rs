//! Trust domains, which keep apart the devices of CAs that know nothing of each other's names.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pqair_pki::host::{CertificateBuf, TrustStore};
use pqair_pki::{CaId, Certificate, MAX_PATH_LEN, UnixTime};

use crate::admissions::Admissions;
use crate::peer::Peer;

const MAX_NAME_LEN: usize = 32;
/// The number that stands for the factories' CAs. Their devices are in the issuer's domain.
const FACTORY: u8 = u8::MAX;
/// How long a connection lasts that rests on an expired certificate. It serves only to renew.
const REPRIEVE_SECS: u64 = 3_600;

/// Why a domain, a pin or a device would blur whose identity is whose.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DomainError {
    /// A name could not stand in a topic.
    #[error("a trust domain's name is 1 to {MAX_NAME_LEN} letters, digits, `-`, `_` or `.`")]
    BadName,
    /// There are too many domains.
    #[error("there are more than {} trust domains", FACTORY - 1)]
    TooMany,
    /// The CA with this subject has been given twice.
    #[error("the CA \"{0}\" is in two trust domains")]
    SharedCa(String),
    /// The CA with this subject could be reached from a CA of another domain.
    #[error("the CA \"{0}\" was issued by a CA of another trust domain")]
    NestedCa(String),
    /// This subject has the identity of a pinned certificate, and another issuer.
    #[error("certificate \"{0}\": a pinned certificate from another issuer has its identity")]
    IdentityTaken(String),
    /// The device with this identity has had a certificate revoked.
    #[error(
        "{0} is shut out, since one of its certificates has been revoked; `pqair pki admit` lets it back"
    )]
    ShutOut(String),
    /// The gateway's store has the certificate with this subject as revoked.
    #[error("certificate \"{0}\": it has been revoked")]
    Revoked(String),
    /// The certificate with this subject has expired, and nothing lets its device back.
    #[error("certificate \"{0}\": it has expired")]
    Expired(String),
}

/// Which CAs vouch for the same devices.
///
/// Every CA is in the first domain, which has no name, until it is [added](Self::add) to another.
/// The identity of a device in any other domain is `NAME@` and what it would be in the first.
#[derive(Debug, Clone, Default)]
pub struct Domains {
    /// Domain 1 is the first of these.
    names: Vec<String>,
    cas: Vec<(CertificateBuf, u8)>,
    by_key: HashMap<Vec<u8>, u8>,
    /// By fingerprint. A pin that no CA vouches for has none, and counts as of the first.
    by_pin: HashMap<[u8; 32], Option<u8>>,
    /// The identities of pins that no CA vouches for, each with its issuer.
    reserved: HashMap<String, Vec<u8>>,
    /// The domain of the CA with which the gateway issues.
    issuing: Option<u8>,
    has_factories: bool,
    /// How long after its end a certificate can still be renewed.
    grace: Duration,
    admissions: Arc<Admissions>,
}

impl Domains {
    /// Whether a domain can have this name.
    pub fn is_name(name: &str) -> bool {
        (1..=MAX_NAME_LEN).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    }

    /// Puts CAs into the domain with this name, or into the first.
    pub fn add(&mut self, name: Option<&str>, cas: &[CertificateBuf]) -> Result<(), DomainError> {
        let number = name.map_or(Ok(0), |name| self.number(name))?;
        for ca in cas.iter().map(CertificateBuf::view) {
            if *self.by_key.entry(ca.public_key().bytes().to_vec()).or_insert(number) != number {
                return Err(DomainError::SharedCa(ca.subject().to_string()));
            }
            let foreign = self.cas.iter().filter(|(_, domain)| *domain != number);
            let mut pairs = foreign.flat_map(|(other, _)| [(ca, other.view()), (other.view(), ca)]);
            if let Some((lower, _)) = pairs.find(|(lower, upper)| {
                lower.claims_issuer(upper) && TrustStore::check_signature(lower, upper).is_ok()
            }) {
                return Err(DomainError::NestedCa(lower.subject().to_string()));
            }
        }
        self.cas.extend(cas.iter().map(|ca| (ca.clone(), number)));
        Ok(())
    }

    fn number(&mut self, name: &str) -> Result<u8, DomainError> {
        if !Self::is_name(name) {
            return Err(DomainError::BadName);
        }
        let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        let number = u8::try_from(index + 1).ok().filter(|number| *number != FACTORY);
        let number = number.ok_or(DomainError::TooMany)?;
        self.names.extend((index == self.names.len()).then(|| name.to_owned()));
        Ok(number)
    }

    /// Notes that the gateway issues with this CA, which has been [added](Self::add). A device of
    /// its domain can then renew a certificate until `grace` after its end.
    pub fn issue_with(&mut self, issuer: &Certificate<'_>, grace: Duration) {
        (self.issuing, self.grace) = (Some(self.of_ca(issuer)), grace);
    }

    /// Adds a CA whose devices may only enrol, into the issuer's domain. It may be above or below
    /// other CAs, since the nearest decides. Returns false, and adds nothing, if it is in a domain.
    pub fn add_factory(&mut self, ca: &Certificate<'_>) -> bool {
        let number = *self.by_key.entry(ca.public_key().bytes().to_vec()).or_insert(FACTORY);
        self.has_factories |= number == FACTORY;
        number == FACTORY
    }

    /// The name of the domain whose devices this CA vouches for. The first domain's is empty.
    pub fn name_of_ca(&self, ca: &Certificate<'_>) -> &str {
        let index = usize::from(self.home(self.of_ca(ca))).checked_sub(1);
        index.and_then(|index| self.names.get(index)).map_or("", String::as_str)
    }

    /// The CAs from `issuer` up to `root`, without that. A root's link stands for its successor.
    pub fn path(&self, issuer: CaId, root: CaId) -> Option<Vec<CertificateBuf>> {
        let mut paths = vec![(issuer, Vec::new())];
        for _ in 0..MAX_PATH_LEN {
            if let Some((_, path)) = paths.iter().find(|(top, _)| *top == root) {
                return Some(path.iter().copied().cloned().collect());
            }
            let mut longer: Vec<(CaId, Vec<&CertificateBuf>)> = Vec::new();
            for (ca, _) in &self.cas {
                let (own, above) = (CaId::of(&ca.view()), CaId::of_issuer(&ca.view()));
                if let Some((_, path)) = paths.iter().find(|(top, _)| *top == own && own != above) {
                    longer.push((above, [&path[..], &[ca]].concat()));
                }
            }
            paths = longer;
        }
        None
    }

    /// The CAs whose devices the gateway renews or enrols, as `all` has them, and their domain's name.
    pub fn served_by_issuer(&self, all: &[CertificateBuf]) -> Vec<(CaId, String)> {
        let is_served = |ca: &Certificate<'_>| Some(self.home(self.of_ca(ca))) == self.issuing;
        let served = all.iter().map(CertificateBuf::view).filter(is_served);
        served.map(|ca| (CaId::of(&ca), self.name_of_ca(&ca).to_owned())).collect()
    }

    /// The domain that gives its name to the devices of this one.
    fn home(&self, domain: u8) -> u8 {
        if domain == FACTORY { self.issuing.unwrap_or(FACTORY) } else { domain }
    }

    /// Who is shut out, and who has been let back. A clone of these domains has the same.
    pub fn admissions(&self) -> &Admissions {
        &self.admissions
    }

    /// If this certificate has expired and may be renewed all the same, the end of a connection
    /// that rests on it. Verify its chain as of its last second, and then ask for its [domain](Self::of).
    pub fn reprieve(&self, leaf: &Certificate<'_>) -> Option<UnixTime> {
        let (now, issuing) = (UnixTime::now(), self.issuing?);
        let late = now.as_secs().checked_sub(leaf.not_after().as_secs()).filter(|it| *it > 0)?;
        let peer = || self.name(Peer::new(leaf.der(), None, None), issuing);
        (late <= self.grace.as_secs() || self.admissions.is_admitted(peer().identity()))
            .then(|| UnixTime::from_secs(now.as_secs() + REPRIEVE_SECS))
    }

    /// Puts a pinned certificate into the domain of the CA that vouches for it.
    pub fn pin_under(&mut self, pin: &Certificate<'_>, ca: &Certificate<'_>) {
        self.by_pin.insert(*Peer::new(pin.der(), None, None).fingerprint(), Some(self.of_ca(ca)));
    }

    /// Notes that no CA vouches for this pin. It is never renewed, since its successor would
    /// outlive it.
    pub fn pin_alone(&mut self, pin: &Certificate<'_>) {
        self.by_pin.entry(*Peer::new(pin.der(), None, None).fingerprint()).or_insert(None);
    }

    /// Keeps the identity of a pinned certificate that no CA vouches for. Only certificates from
    /// its issuer may then have it.
    pub fn reserve(&mut self, pin: &Certificate<'_>) -> Result<(), DomainError> {
        let peer = Peer::new(pin.der(), None, None);
        self.reserved.entry(peer.identity().to_owned()).or_insert_with(|| issuer_of(pin));
        self.of(pin, None).map(drop)
    }

    fn of_ca(&self, ca: &Certificate<'_>) -> u8 {
        self.by_key.get(ca.public_key().bytes()).copied().unwrap_or(0)
    }

    /// Whether a device's identity, or what it may do, can depend on its CA.
    pub fn has_names(&self) -> bool {
        !self.names.is_empty() || self.has_factories
    }

    /// The domain of a certificate that `ca` vouched for, or else that is pinned. It fails for
    /// a device that is shut out.
    pub fn of(
        &self,
        leaf: &Certificate<'_>,
        ca: Option<&Certificate<'_>>,
    ) -> Result<u8, DomainError> {
        if !self.has_names() && self.reserved.is_empty() && !self.admissions.has_revoked() {
            return Ok(0);
        }
        let peer = Peer::new(leaf.der(), None, None);
        let pinned = || self.by_pin.get(peer.fingerprint()).copied().flatten().unwrap_or(0);
        match (ca.map_or_else(pinned, |ca| self.of_ca(ca)), self.reserved.get(peer.identity())) {
            (0, Some(issuer)) if *issuer != issuer_of(leaf) => {
                Err(DomainError::IdentityTaken(leaf.subject().to_string()))
            }
            (domain, _) => match self.name(peer, domain) {
                peer if self.admissions.is_shut_out(peer.identity()) => {
                    Err(DomainError::ShutOut(peer.identity().into()))
                }
                peer if self.admissions.is_revoked(&peer, || Some(*leaf)) => {
                    Err(DomainError::Revoked(leaf.subject().to_string()))
                }
                // A reprieve is given before the domain is known.
                peer if peer.has_expired()
                    && self.issuing.is_some_and(|it| it != self.home(domain)) =>
                {
                    Err(DomainError::Expired(leaf.subject().to_string()))
                }
                _ => Ok(domain),
            },
        }
    }

    /// A peer as it is known in `domain`.
    pub fn name(&self, peer: Peer, domain: u8) -> Peer {
        let (is_from_factory, domain) = (domain == FACTORY, self.home(domain));
        let renews =
            self.issuing == Some(domain) && self.by_pin.get(peer.fingerprint()) != Some(&None);
        let peer = peer.with_standing(is_from_factory, renews);
        let Some(index) = usize::from(domain).checked_sub(1) else { return peer };
        // A gateway that was not given the names must still keep the domains apart.
        peer.in_domain(self.names.get(index).unwrap_or(&domain.to_string()))
    }
}

/// What tells one issuer from another of the same name.
fn issuer_of(certificate: &Certificate<'_>) -> Vec<u8> {
    let own_key = certificate.claims_issuer(certificate).then(|| certificate.public_key().bytes());
    let key = certificate.authority_key_id().or(own_key).unwrap_or_default();
    [certificate.issuer().der(), key].concat()
}
