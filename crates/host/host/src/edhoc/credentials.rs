//! Credentials from files: certificates in any form that `pki` reads, and claims sets in CBOR.

use std::path::Path;

use pqair_crypto::signature::{SignatureId, Signer};
use pqair_edhoc::edhoc::{self, Credential, Identity, Reference};
use pqair_pki::host::{self, AnyKey, Bundle, CertificateBuf, KemAlgorithm};
use pqair_pki::{Certificate, UnixTime};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::files::{self, in_file};
use crate::keys;

/// `{14: ...}`, in which aiocoap keeps a claims set.
const KCCS_HEAD: &[u8] = &[0xa1, 0x0e];
const COSE_PRIVATE_KEY: i64 = -4;

fn is_cbor_map(bytes: &[u8]) -> bool {
    matches!(bytes, [0xa0..=0xb7, ..])
}

fn parse(bytes: &[u8]) -> Result<Credential<'_>, edhoc::Error> {
    if is_cbor_map(bytes) { Credential::ccs(bytes) } else { Credential::certificate(bytes) }
}

/// A credential that has been checked to parse.
pub struct CredentialBuf {
    bytes: Vec<u8>,
    kid: Option<Vec<u8>>,
    /// Kept, since each step of a handshake would hash the credential again.
    thumbprint: [u8; 8],
}

impl CredentialBuf {
    /// A claims set, or the certificates that a file is about.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        Self::parse_all(&files::read_bytes(path)?, path)
    }

    /// The same for the bytes of that file.
    pub(crate) fn parse_all(bytes: &[u8], path: &Path) -> Result<Vec<Self>> {
        if is_cbor_map(bytes) {
            return Ok(vec![Self::new(bytes, path)?]);
        }
        let bundle = Bundle::parse(bytes).map_err(in_file(path))?;
        if bundle.crls().is_ok() {
            return Err(Error::in_file(path, "it holds a revocation list, which belongs in --crl"));
        }
        bundle.leaves().map_err(in_file(path))?.iter().map(|it| Self::new(it.der(), path)).collect()
    }

    /// A file named like `kid-0a.pem` gives its credential that key identifier.
    fn new(bytes: &[u8], path: &Path) -> Result<Self> {
        let named = path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("kid-"));
        let kid = named.map(hex::decode).transpose();
        let kid =
            kid.map_err(|_| Error::in_file(path, "what follows `kid-` in its name must be hex"))?;
        Self::parse(bytes.strip_prefix(KCCS_HEAD).unwrap_or(bytes), kid).map_err(in_file(path))
    }

    fn parse(bytes: &[u8], kid: Option<Vec<u8>>) -> Result<Self, edhoc::Error> {
        Ok(Self { thumbprint: parse(bytes)?.thumbprint(), bytes: bytes.to_vec(), kid })
    }

    /// The credential itself.
    pub fn view(&self) -> Credential<'_> {
        let credential = parse(&self.bytes).expect("it parsed when it was read");
        let credential = credential.with_thumbprint(self.thumbprint);
        self.kid.as_ref().map_or(credential, |kid| credential.with_kid(kid))
    }

    /// Whether it is a claims set with a key for Diffie-Hellman.
    pub(super) fn is_static(&self) -> bool {
        let credential = self.view();
        !credential.is_certificate()
            && credential.kem().is_none()
            && matches!(credential.signature_algorithm(), None | Some(SignatureId::EcdsaP256))
    }
}

/// How we prove our credential.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    Signature(&'static dyn Signer),
    StaticDh,
    Kem(&'static KemAlgorithm),
}

/// Our credential and its secret key.
pub struct IdentityBuf {
    credential: CredentialBuf,
    issuers: Vec<Vec<u8>>,
    reference: Reference<'static>,
    pub(super) proof: Proof,
    secret: Zeroizing<Vec<u8>>,
}

impl IdentityBuf {
    /// Reads a certificate with any intermediates, or a claims set, and its key. Unless `reference`
    /// says otherwise, a claims set that has a `kid` goes by that, and all else by value.
    pub fn read(cert: &Path, key: &Path, reference: Option<Reference<'static>>) -> Result<Self> {
        let public = files::read_bytes(cert)?;
        let mut own = if is_cbor_map(&public) {
            Self::claims_set(CredentialBuf::new(&public, cert)?, cert, key)?
        } else {
            let key = keys::read(key)?;
            let chain = Bundle::parse(&public).and_then(|it| key.chain_in(it.certificates()?));
            let chain = chain.map_err(in_file(cert))?;
            let credential = CredentialBuf::new(chain[0].der(), cert)?;
            Self::certified(credential, &chain[1..], &key)
        };
        own.reference = reference.unwrap_or(own.reference);
        let credential = own.credential();
        match own.reference {
            Reference::Kid if credential.kid().is_none() => Err(Error::in_file(
                cert,
                "it has no kid; name the file like kid-0a.pem to give it one",
            )),
            Reference::Thumbprint if !credential.is_certificate() => {
                Err(Error::in_file(cert, "x5t needs a certificate"))
            }
            _ => Ok(own),
        }
    }

    /// The same from a chain and a signing key in memory.
    pub fn new(identity: &host::Identity, reference: Reference<'static>) -> Result<Self> {
        let (chain, key) = (identity.chain(), AnyKey::Signing(identity.key().clone()));
        let credential = CredentialBuf::parse(chain[0].der(), None).map_err(Error::refused)?;
        Ok(Self { reference, ..Self::certified(credential, &chain[1..], &key) })
    }

    fn certified(credential: CredentialBuf, issuers: &[CertificateBuf], key: &AnyKey) -> Self {
        // The other end has the root already.
        let issuers = issuers.iter().filter(|it| it.view().subject() != it.view().issuer());
        Self {
            credential,
            issuers: issuers.map(|issuer| issuer.der().to_vec()).collect(),
            reference: Reference::Value,
            proof: match key {
                AnyKey::Signing(key) => Proof::Signature(key.algorithm().signer),
                AnyKey::Kem(key) => Proof::Kem(key.algorithm()),
            },
            secret: key.expose_secret().to_vec().into(),
        }
    }

    fn claims_set(credential: CredentialBuf, cert: &Path, key: &Path) -> Result<Self> {
        let (proof, secret) = if let Some((_, public)) = credential.view().kem() {
            match keys::read(key)? {
                AnyKey::Kem(own) if own.public_key().bytes() == public => {
                    (Proof::Kem(own.algorithm()), own.expose_secret().to_vec())
                }
                _ => return Err(Error::in_file(key, "it is not the key of the claims set")),
            }
        } else if credential.is_static() {
            let file = files::read_bytes(key)?;
            let secret = cose_secret(&file).filter(|secret| secret.len() == 32);
            let missing = || Error::in_file(key, "a claims set needs a private COSE key, in CBOR");
            (Proof::StaticDh, secret.ok_or_else(missing)?.to_vec())
        } else {
            return Err(Error::in_file(
                cert,
                "our own claims set must hold a P-256, X25519 or ML-KEM key",
            ));
        };
        let reference = credential.view().kid().map_or(Reference::Value, |_| Reference::Kid);
        Ok(Self { credential, issuers: Vec::new(), reference, proof, secret: secret.into() })
    }

    /// Our credential.
    pub fn credential(&self) -> Credential<'_> {
        self.credential.view()
    }

    /// The algorithm that we sign with, unless our key is a static one.
    pub fn signature(&self) -> Option<SignatureId> {
        if let Proof::Signature(signer) = self.proof { Some(signer.info().id) } else { None }
    }

    /// When the first of our certificates expires.
    pub fn not_after(&self) -> UnixTime {
        let chain = self.issuers.iter().chain([&self.credential.bytes]);
        chain
            .flat_map(|der| Certificate::parse(der))
            .map(|it| it.not_after())
            .fold(UnixTime::NEVER, UnixTime::min)
    }

    /// NIST's post-quantum category of our key, if it has one.
    pub(super) fn category(&self) -> Option<u8> {
        match self.proof {
            Proof::Kem(kem) => kem.id().category(),
            _ => Certificate::parse(&self.credential.bytes).ok()?.public_key().category(),
        }
    }

    /// An upper bound on what our credentials and signature add to a message.
    pub fn proof_len(&self) -> usize {
        let sent = self.credential.bytes.len() + self.issuers.iter().map(Vec::len).sum::<usize>();
        sent + if let Proof::Signature(signer) = self.proof {
            signer.info().signature_len
        } else {
            0
        }
    }

    /// The certificates that are sent with ours.
    pub fn issuers(&self) -> Vec<&[u8]> {
        self.issuers.iter().map(Vec::as_slice).collect()
    }

    /// `issuers` are its [own](Self::issuers).
    pub(super) fn view<'a>(&'a self, issuers: &'a [&'a [u8]]) -> Identity<'a> {
        let reference = match self.reference {
            Reference::Value if !issuers.is_empty() => Reference::Chain(issuers),
            other => other,
        };
        let credential = self.credential.view();
        match self.proof {
            Proof::Signature(signer) => {
                Identity::signing(credential, reference, signer, &self.secret)
            }
            Proof::StaticDh => Identity::static_dh(credential, reference, &self.secret),
            Proof::Kem(kem) => Identity::kem(
                credential,
                reference,
                (kem.decapsulator, kem.encapsulator),
                &self.secret,
            ),
        }
    }
}

fn cose_secret(key: &[u8]) -> Option<&[u8]> {
    let mut decoder = minicbor::Decoder::new(key);
    for _ in 0..decoder.map().ok()?? {
        if decoder.i64().ok()? == COSE_PRIVATE_KEY {
            return decoder.bytes().ok();
        }
        decoder.skip().ok()?;
    }
    None
}
