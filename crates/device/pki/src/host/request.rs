//! Certificate requests (PKCS #10, RFC 2986).

use super::trust_store::{every_algorithm, scratch};
use super::{template, well_formed};
use crate::asn1::{Reader, require, tag};
use crate::extensions::{CRL_SIGN, Extensions, KEY_CERT_SIGN};
use crate::public_key::Signed;
use crate::{AltName, Error, Name, PublicKey};
use pqair_crypto::oid;

/// RFC 2985, section 5.4.2.
pub(super) const EXTENSION_REQUEST: &[u8] = oid!("1.2.840.113549.1.9.14");

/// A request that its own key has signed, unless that key [cannot](Self::is_signed).
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    subject: Name<'a>,
    public_key: PublicKey<'a>,
    extensions: Extensions<'a>,
}

impl<'a> Request<'a> {
    /// Reads a request's DER and checks its signature.
    pub fn verify(der: &'a [u8]) -> Result<Self, Error> {
        Some(Self::read(der)?).filter(Self::is_signed).ok_or(Error::CannotSign)
    }

    /// The same, but it also takes a request for an ML-KEM key, and ignores what stands for its
    /// signature. The caller needs another proof that the sender has that key.
    pub fn read(der: &'a [u8]) -> Result<Self, Error> {
        let (signed, mut fields) = Signed::open(der)?;
        require(fields.unsigned()?.is_empty())?;
        let subject = Name::read(&mut fields)?;
        let public_key = PublicKey::parse(fields.any()?.whole)?;
        let mut attributes = Reader(fields.optional(tag::constructed(0))?.unwrap_or_default());
        fields.finish()?;
        let mut extensions = Extensions::default();
        while !attributes.is_empty() {
            let mut attribute = attributes.enter(tag::SEQUENCE)?;
            if attribute.value(tag::OID)? == EXTENSION_REQUEST {
                extensions = Extensions::parse(attribute.value(tag::SET)?)?;
            }
        }
        well_formed::name(subject)?;
        template::check_key(public_key, false)?;
        let request = Self { subject, public_key, extensions };
        if !request.is_signed() {
            return Ok(request);
        }
        match every_algorithm().verify(public_key, &signed, &mut scratch()) {
            Err(Error::WrongIssuer) => Err(Error::BadSignature),
            verified => verified.map(|()| request),
        }
    }

    /// Whether its key has signed it, which only a KEM's has not.
    pub fn is_signed(&self) -> bool {
        self.public_key.kem().is_none()
    }

    /// Whether it asks to be a CA, or to sign certificates or revocation lists.
    pub fn asks_for_ca(&self) -> bool {
        let Extensions { basic_constraints, key_usage, .. } = self.extensions;
        basic_constraints.is_some_and(|it| it.is_ca)
            || key_usage.is_some_and(|bits| bits & (KEY_CERT_SIGN | CRL_SIGN) != 0)
    }

    /// The subject that it asks for.
    pub const fn subject(&self) -> Name<'a> {
        self.subject
    }

    /// The key to be certified.
    pub const fn public_key(&self) -> PublicKey<'a> {
        self.public_key
    }

    /// The alternative names that it asks for.
    pub fn alt_names(&self) -> impl Iterator<Item = AltName<'a>> + use<'a> {
        self.extensions.alt_names()
    }
}
