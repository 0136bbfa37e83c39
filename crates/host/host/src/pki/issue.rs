use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pqair_pki::host::{AnyKey, CertificateBuf, HostError, Identity, SystemRandom, Template};
use pqair_pki::{Certificate, PublicKey, Purpose, UnixTime};

use super::summary;
use crate::algorithms::KeyAlgorithm;
use crate::error::{Error, Result};
use crate::files::{self, NewFile, in_file};
use crate::keys::{self, Protection};

/// A new CA, a server for `hosts` and a client, as `ca`, `server` and `client` in `directory`, each
/// with a `.pem` and a `.key`. A leaf with no algorithm is left out. With `ca_key`, the CA has that
/// key, which stays where it is.
pub fn init(
    directory: &Path,
    ca: KeyAlgorithm,
    [server, client]: [Option<KeyAlgorithm>; 2],
    ca_key: Option<&Path>,
    hosts: &[String],
    validity: RangeInclusive<UnixTime>,
    protection: &Protection,
) -> Result<Vec<NewFile>> {
    let leaf = |purpose| Template::leaf(&[purpose], validity.clone());
    let leaves = [
        (
            "server",
            server,
            hosts.iter().try_fold(leaf(Purpose::Server), |it, host| it.with_host(host))?,
        ),
        ("client", client, leaf(Purpose::Client).with_subject("client")?),
    ];
    let AnyKey::Signing(key) = ca_key.map_or_else(|| ca.generate(), keys::read)? else {
        return Err(Error::refused(format!(
            "--ca {}: a CA must sign, and a KEM cannot",
            ca_key.map_or(ca.name(), |_| "with --ca-key")
        )));
    };
    // Part of the key goes into the name, so that messages tell two CAs apart.
    let name = format!("pqair CA {}", hex::encode(&key.public_key().bytes()[16..20]));
    let ca = Template::ca(validity).with_subject(&name)?;
    let ca = Identity::self_signed(&ca, key, &mut SystemRandom)?;

    let path = |name: &str, extension| directory.join(name).with_extension(extension);
    let mut files = vec![NewFile::public(path("ca", "pem"), ca.chain()[0].to_pem())];
    if ca_key.is_none() {
        files.push(protection.file(path("ca", "key"), &AnyKey::Signing(ca.key().clone()))?);
    }
    for (name, algorithm, template) in leaves {
        let Some(algorithm) = algorithm else { continue };
        let key = algorithm.generate()?;
        let certificate = ca.issue(&template, key.public_key(), &mut SystemRandom)?;
        warn_if_classical(&certificate.view(), &ca.certificate());
        files.push(NewFile::public(path(name, "pem"), certificate.to_pem()));
        files.push(protection.file(path(name, "key"), &key)?);
    }
    Ok(files)
}

/// The `SubjectPublicKeyInfo` of a file's private key, or else of its public key.
pub fn read_public_key(path: &Path) -> Result<Vec<u8>> {
    if keys::is_uri(path) {
        return Ok(keys::read(path)?.public_key().der().to_vec());
    }
    let bundle = keys::unlock(files::read(path)?, path)?;
    match (bundle.any_key(), bundle.public_key()) {
        (Ok(key), _) => Ok(key.public_key().der().to_vec()),
        (Err(HostError::Missing { .. }), Ok(key)) => Ok(key.der().to_vec()),
        (Err(error), _) => Err(Error::in_file(path, error)),
    }
}

/// Where the link from a root to its successor lies, given the successor's file.
pub fn link_path(successor: &Path) -> PathBuf {
    successor.with_extension("link.pem")
}

/// A CA, from its files.
pub struct Issuer {
    identity: Identity,
    /// Where its key was found.
    pub key_path: PathBuf,
    /// Whether that key is encrypted, or in a token.
    pub is_protected: bool,
}

impl Issuer {
    /// Without `key`, which is a file or a `pkcs11:` URI, the key is in the certificate's file, or
    /// beside it as `.key`.
    pub fn read(cert: &Path, key: Option<&Path>) -> Result<Self> {
        let (bundle, beside) = (files::read(cert)?, cert.with_extension("key"));
        let certificates = bundle.certificates().map_err(in_file(cert))?.to_vec();
        let was_locked = bundle.is_locked();
        let inside = if key.is_none() { keys::inside(bundle, cert)? } else { None };
        let (key, path, is_protected) = match (inside, key.unwrap_or(&beside)) {
            (Some(key), _) => (key, cert, was_locked),
            (None, _) if key.is_none() && !beside.exists() => {
                let cert = cert.display();
                return Err(Error::refused(format!("{cert} has no key beside it; give --ca-key")));
            }
            (None, uri) if keys::is_uri(uri) => (keys::read_signing(uri)?, uri, true),
            (None, path) => {
                let bundle = files::read(path)?;
                let was_locked = bundle.is_locked();
                (
                    keys::unlock(bundle, path)?.private_key().map_err(in_file(path))?,
                    path,
                    was_locked,
                )
            }
        };
        let identity = Identity::new(&certificates, key).map_err(in_file(path))?;
        Ok(Self { identity, key_path: path.to_owned(), is_protected })
    }

    /// Its certificates and its key.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// What a holder of its certificates must send with them: its chain, less the root.
    pub fn intermediates(&self) -> impl Iterator<Item = &CertificateBuf> {
        self.identity.chain().iter().filter(|ca| !ca.view().claims_issuer(&ca.view()))
    }

    /// Certifies `key`, and neither stores nor tells anything.
    pub fn certify(&self, template: &Template, key: PublicKey<'_>) -> Result<CertificateBuf> {
        Ok(self.identity.issue(template, key, &mut SystemRandom)?)
    }

    /// A certificate of its own and the intermediates above that, in PEM.
    pub fn chain_to_pem(&self, issued: &CertificateBuf) -> String {
        [issued].into_iter().chain(self.intermediates()).map(CertificateBuf::to_pem).collect()
    }

    /// Certifies `key`, and hands `store` the certificate and the intermediates above it in PEM.
    /// It then tells what it has signed, since a request chooses its own names.
    pub fn issue<E: From<Error>>(
        &self,
        template: &Template,
        key: PublicKey<'_>,
        store: impl FnOnce(String) -> Result<(), E>,
    ) -> Result<CertificateBuf, E> {
        let certificate = self.certify(template, key)?;
        store(self.chain_to_pem(&certificate))?;

        let (issued, ca) = (certificate.view(), self.identity.certificate());
        let names = summary::names(issued.alt_names()).join(", ");
        let also = if names.is_empty() { String::new() } else { format!(" ({names})") };
        let roles = summary::roles(&issued).join(" and ");
        let end = issued.not_after().min(ca.not_after());
        let why = if end < issued.not_after() { ", when its CA expires" } else { "" };
        tracing::warn!("issued {:?}{also} as {roles}, valid until {end}{why}", issued.subject());
        warn_if_classical(&issued, &ca);
        if !issued.is_ca() && issued.allows(Purpose::Server) && names.is_empty() {
            tracing::warn!("it has no --name, so a client that checks the host will refuse it");
        }
        Ok(certificate)
    }
}

pub(super) fn warn_if_classical(certificate: &Certificate<'_>, ca: &Certificate<'_>) {
    if certificate.public_key().category().is_none() && ca.public_key().category().is_some() {
        let subject = certificate.subject();
        tracing::warn!("{subject:?} has a classical key, so its peers need --allow-classical");
    }
}
