use pqair_crypto::Random;

use super::{CertificateBuf, HostError, PrivateKey, Template};
use crate::name_constraints::Constraints;
use crate::{Certificate, Error, PublicKey};

/// A private key with its certificate and that certificate's issuers: a server, a client or a CA.
#[derive(Debug, Clone)]
pub struct Identity {
    chain: Vec<CertificateBuf>,
    key: PrivateKey,
}

impl Identity {
    /// Finds the key's certificate and its issuers among `certificates`, in any order. Of several
    /// for one key, the one that expires last is taken.
    pub fn new(certificates: &[CertificateBuf], key: PrivateKey) -> Result<Self, HostError> {
        let chain = chain_in(certificates, |public_key| key.matches(public_key))?;
        Ok(Self { chain, key })
    }

    /// Makes a root CA, or a leaf that its peers will pin.
    pub fn self_signed(
        template: &Template,
        key: PrivateKey,
        random: &mut dyn Random,
    ) -> Result<Self, HostError> {
        let certificate = template.sign(key.public_key(), None, &key, random)?;
        Ok(Self { chain: vec![certificate], key })
    }

    /// Its own certificate.
    pub fn certificate(&self) -> Certificate<'_> {
        self.chain[0].view()
    }

    /// Its own certificate, then each issuer in turn.
    pub fn chain(&self) -> &[CertificateBuf] {
        &self.chain
    }

    /// Its key.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// Issues a certificate, unless this CA's chain shows that it could never be verified.
    pub fn issue(
        &self,
        template: &Template,
        public_key: PublicKey<'_>,
        random: &mut dyn Random,
    ) -> Result<CertificateBuf, HostError> {
        let mut cas_below = usize::from(template.is_ca);
        for ca in self.chain.iter().map(CertificateBuf::view) {
            let what = format!("the issuing certificate {:?}", ca.subject());
            check_issuer(&ca, template, cas_below).map_err(HostError::about(what))?;
            cas_below += usize::from(ca.subject() != ca.issuer());
        }
        let issued = template.sign(public_key, Some(&self.certificate()), &self.key, random)?;
        let view = issued.view();
        for ca in self.chain.iter().map(CertificateBuf::view) {
            let constraints = Constraints::of(&ca).map_err(HostError::about("the CA"))?;
            if constraints.is_some_and(|it| !it.allow(&view)) {
                let what = format!("the certificate for {:?}", view.subject());
                return Err(HostError::about(what)(Error::NameNotAllowed));
            }
        }
        Ok(issued)
    }
}

pub(super) fn chain_in(
    certificates: &[CertificateBuf],
    is_ours: impl Fn(PublicKey<'_>) -> bool,
) -> Result<Vec<CertificateBuf>, HostError> {
    let matching = certificates.iter().filter(|one| is_ours(one.view().public_key()));
    let Some(mut top) = matching.max_by_key(|one| one.view().not_after()) else {
        let likeliest = certificates.iter().map(CertificateBuf::view).min_by_key(|c| c.is_ca());
        let subject = likeliest.map(|certificate| certificate.subject().to_string());
        return Err(HostError::KeyMismatch(subject.unwrap_or_default()));
    };
    let mut chain = vec![top.clone()];
    while !top.view().claims_issuer(&top.view())
        && let Some(issuer) = certificates
            .iter()
            .filter(|&one| !chain.contains(one) && top.view().claims_issuer(&one.view()))
            .max_by_key(|one| one.view().not_after())
    {
        chain.push(issuer.clone());
        top = issuer;
    }
    Ok(chain)
}

fn check_issuer(ca: &Certificate<'_>, template: &Template, cas_below: usize) -> Result<(), Error> {
    ca.check_anchor_may_issue(cas_below)?;
    let start = *template.validity.start();
    if start > ca.not_after() {
        return Err(Error::Expired { not_after: ca.not_after(), now: start });
    }
    let refused = template.purposes.iter().find(|&&purpose| !ca.allows(purpose));
    refused.map_or(Ok(()), |&purpose| Err(Error::WrongPurpose(purpose)))
}
