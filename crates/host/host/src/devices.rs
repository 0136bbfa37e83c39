//! Whom the gateway trusts, and under which names: the CAs' devices, and those of `--peers`.

use std::fs;
use std::path::{Path, PathBuf};

use pqair_pki::Error::{BadCrl, ClassicalKey, Revoked, UnknownIssuer};
use pqair_pki::host::{Bundle, CertificateBuf, TrustStore};
use pqair_pki::{Certificate, Clock, UnixTime};

use crate::domains::Domains;
use crate::edhoc::{CredentialBuf, Peers};
use crate::error::{Error, Result};
use crate::files;
use crate::trust;

/// What follows the message that an identity is taken.
pub const ONE_DOMAIN_ADVICE: &str = "; --one-domain lets them share it";
const PEER_EXTENSIONS: [&str; 5] = ["pem", "der", "crt", "cer", "ccs"];

/// The devices that a gateway trusts, at both of its listeners.
pub struct Devices {
    store: TrustStore,
    domains: Domains,
    /// Each with the file that it is in.
    pins: Vec<(PathBuf, CredentialBuf)>,
}

impl Devices {
    /// Those that the CAs of `store` vouch for.
    pub fn new(store: TrustStore, domains: Domains) -> Self {
        Self { store, domains, pins: Vec::new() }
    }

    /// Pins the credentials in a directory. One that is damaged or revoked is left out, and keeps
    /// no other device out.
    pub fn pin_all(&mut self, directory: &Path, one_domain: bool) -> Result<()> {
        for path in credential_files(directory)? {
            if let Err(error) = self.pin_file(&path, one_domain) {
                tracing::warn!("{error}; that device is not trusted");
            }
        }
        Ok(())
    }

    /// Their trust domains.
    pub fn domains(&self) -> &Domains {
        &self.domains
    }

    /// Their CAs, with the revocation lists.
    pub fn store(&self) -> &TrustStore {
        &self.store
    }

    /// The trust for EDHOC.
    pub fn for_edhoc(&self) -> Result<Peers> {
        if self.store.anchors().is_empty() && self.pins.is_empty() {
            let why = "no device would be trusted: give --ca, or --peers with credentials in it";
            return Err(Error::refused(why));
        }
        let mut peers = Peers::devices_in(self.store.clone(), self.domains.clone());
        for (path, _) in self.pins.iter().filter(|(_, pin)| !peers.pin(&pin.view())) {
            let why = "an earlier credential has the same kid; that device is not trusted";
            tracing::warn!("{}: {why}", path.display());
        }
        Ok(peers)
    }

    /// The trust for TLS, which takes only certificates.
    pub fn for_tls(&self) -> Result<pqair_tls::Trust> {
        let pins = self.pins.iter().map(|(_, pin)| pin.view()).filter(|it| it.is_certificate());
        let pins: Vec<_> = pins.map(|it| it.bytes().to_vec()).collect();
        if self.store.anchors().is_empty() && pins.is_empty() {
            let how = "give --ca, --peers with certificates in it, or --no-client-auth";
            return Err(Error::refused(format!("no device would be trusted: {how}")));
        }
        let trust = pqair_tls::Trust::from_store(&self.store, pins).map_err(Error::refused)?;
        let domains = self.domains.clone();
        Ok(trust.with_reprieve(move |leaf| domains.reprieve(leaf)))
    }

    fn pin_file(&mut self, path: &Path, one_domain: bool) -> Result<()> {
        let bytes = files::read_bytes(path)?;
        let bundle = Bundle::parse(&bytes);
        let others = bundle.iter().flat_map(Bundle::certificates).flatten();
        let others: Vec<_> = others.map(CertificateBuf::view).collect();
        for pin in CredentialBuf::parse_all(&bytes, path)? {
            let leaf = Certificate::parse(pin.view().bytes());
            match leaf.map_or(Ok(()), |leaf| self.place(&leaf, &others, one_domain)) {
                Ok(()) => self.pins.push((path.to_owned(), pin)),
                Err(why) => tracing::warn!("{}: {why}; that device is not trusted", path.display()),
            }
        }
        Ok(())
    }

    /// Gives a pinned certificate its trust domain, or says why it can have none.
    fn place(
        &mut self,
        leaf: &Certificate<'_>,
        others: &[Certificate<'_>],
        one_domain: bool,
    ) -> Result<(), String> {
        let Self { store, domains, .. } = self;
        let vouched = store.with_policy(None, Clock::Ignored, |policy, scratch| {
            let verified = policy.verify(leaf, others, scratch);
            let verified = verified.map_err(|it| (it.cause(), it.to_string()))?;
            verified.path().last().inspect(|ca| domains.pin_under(leaf, ca));
            Ok(())
        });
        if vouched.is_err() {
            domains.pin_alone(leaf);
        }
        // A missing intermediate may belong to another domain, or have been revoked.
        let has_lists = !store.crls().is_empty() && !store.anchors().is_empty();
        match vouched {
            Err((cause @ (Revoked | BadCrl | ClassicalKey), why)) => {
                Err(why + trust::advice(cause))
            }
            Err((UnknownIssuer, why)) if domains.has_names() || has_lists => {
                Err(why + "; add the certificates of its CAs to its file")
            }
            // One that has expired lets nobody in, and so must keep nobody out.
            Err(_) if !one_domain && leaf.not_after() >= UnixTime::now() => {
                domains.reserve(leaf).map_err(|error| format!("{error}{ONE_DOMAIN_ADVICE}"))
            }
            _ => Ok(()),
        }
    }
}

fn credential_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let listed =
        fs::read_dir(directory).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed
        .map_err(|error| Error::refused(format!("cannot read {}: {error}", directory.display())))?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|it| PEER_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
    });
    paths.sort();
    Ok(paths)
}
