use std::path::Path;

use pqair_pki::Error::{ClockUnset, UnknownIssuer, WrongHost};
use pqair_pki::host::{CertificateBuf, HostError, TrustStore};
use pqair_pki::{Certificate, Clock, Host, Policy, Purpose, Verified};

use super::summary;
use crate::error::{Error, Result, without_secret};
use crate::files::{self, in_file};
use crate::keys;
use crate::trust::{self, CaFile};

/// What the certificates in a file must meet.
pub struct Verification<'a> {
    /// The file.
    pub file: &'a Path,
    /// What is known of the date.
    pub clock: Clock,
    /// The host that each leaf must name.
    pub host: Option<&'a str>,
    /// The use that each leaf must allow.
    pub purpose: Option<Purpose>,
    /// The file of each leaf's private key.
    pub key: Option<&'a Path>,
}

impl Verification<'_> {
    /// Verifies every certificate in the file, and gives what `describe` makes of each path.
    /// `untrusted` holds more intermediates.
    pub fn run<T>(
        &self,
        mut store: TrustStore,
        mut untrusted: Vec<CaFile>,
        describe: impl Fn(&Verified<'_>) -> T,
    ) -> Result<Vec<T>> {
        let bundle = files::read(self.file)?;
        let leaves = bundle.leaves().map_err(in_file(self.file))?;
        untrusted.push(CaFile::of(self.file, &bundle)?);
        untrusted.iter().try_for_each(|file| file.add_crls_to(&mut store))?;
        let others = untrusted.iter().flat_map(|file| &file.certificates);
        let others: Vec<_> = others.map(CertificateBuf::view).collect();
        let all: Vec<_> = bundle.certificates()?.iter().map(CertificateBuf::view).collect();

        let described = store.with_policy(None, self.clock, |policy, scratch| {
            let mut paths = Vec::new();
            for leaf in &leaves {
                paths.push(self.verify(self.for_leaf(policy, leaf), leaf, &others, scratch, "")?);
            }
            // OK must hold for the whole file, whichever certificate a reader takes from it.
            for spare in &all {
                if !paths.iter().flat_map(Verified::path).any(|it| it.der() == spare.der()) {
                    let advice =
                        "; it is on no leaf's path, so take it out or give it with --chain";
                    paths.push(self.verify(policy, spare, &others, scratch, advice)?);
                }
            }
            Ok::<_, Error>(paths.iter().map(describe).collect())
        })?;
        self.check_key(&leaves).map(|()| described)
    }

    fn verify<'a>(
        &self,
        policy: Policy<'a>,
        certificate: &'a Certificate<'a>,
        others: &'a [Certificate<'a>],
        scratch: &mut [u32],
        advice: &str,
    ) -> Result<Verified<'a>> {
        let verified = policy.verify(certificate, others, scratch).map_err(|rejection| {
            let hint = hint(rejection.certificate(), rejection.cause());
            self.failure(format!("{rejection}{}", if advice.is_empty() { &hint } else { advice }))
        })?;
        // A pinned certificate needs no signature, but whoever asks about a root expects the
        // check. It is also what shows a root's unknown algorithm.
        if verified.path().len() == 1 && certificate.claims_issuer(certificate) {
            TrustStore::check_signature(certificate, certificate).map_err(|cause| {
                self.failure(format!("certificate {:?}: {cause}", certificate.subject()))
            })?;
        }
        Ok(verified)
    }

    fn check_key(&self, leaves: &[Certificate<'_>]) -> Result<()> {
        let Some(path) = self.key else { return Ok(()) };
        let key = keys::read(path)?;
        let Some(leaf) = leaves.iter().find(|leaf| !key.matches(leaf.public_key())) else {
            return Ok(());
        };
        let mismatch = HostError::KeyMismatch(leaf.subject().to_string());
        Err(Error::failed(format!("{}: {mismatch}", without_secret(path))))
    }

    fn for_leaf<'a>(&'a self, policy: Policy<'a>, leaf: &Certificate<'_>) -> Policy<'a> {
        let is_kem = leaf.public_key().kem().is_some();
        let policy = if is_kem { policy.for_key_agreement() } else { policy };
        let policy = self.purpose.map_or(policy, |purpose| policy.for_purpose(purpose));
        self.host.map_or(policy, |name| policy.for_host(Host::parse(name)))
    }

    fn failure(&self, message: String) -> Error {
        Error::failed(format!("{}: {message}", self.file.display()))
    }
}

fn hint(certificate: &Certificate<'_>, cause: pqair_pki::Error) -> String {
    let names = summary::names(certificate.alt_names());
    match cause {
        WrongHost if names.is_empty() => "; it has no alternative names".into(),
        WrongHost => format!("; it is for {}", names.join(", ")),
        ClockUnset(_) => "; set the clock, or use --no-clock".into(),
        UnknownIssuer => "; check --ca, or add intermediates with --chain".into(),
        _ => trust::advice(cause).into(),
    }
}
