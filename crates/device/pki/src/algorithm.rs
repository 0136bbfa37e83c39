//! X.509's identifiers for keys and signatures. Those without parameters are in the
//! [table](pqair_crypto::algorithms).

use pqair_crypto::kem::KemId;
use pqair_crypto::signature::SignatureId::{self, *};

use crate::asn1::{Malformed, Reader, require, tag};
use crate::{Error, Oid};
use pqair_crypto::oid;

pub(crate) const EC_PUBLIC_KEY: &[u8] = oid!("1.2.840.10045.2.1");
pub(crate) const P256: &[u8] = oid!("1.2.840.10045.3.1.7");
pub(crate) const ECDSA_WITH_SHA256: &[u8] = oid!("1.2.840.10045.4.3.2");
pub(crate) const RSA_ENCRYPTION: &[u8] = oid!("1.2.840.113549.1.1.1");
pub(crate) const MGF1: &[u8] = oid!("1.2.840.113549.1.1.8");
pub(crate) const RSASSA_PSS: &[u8] = oid!("1.2.840.113549.1.1.10");
pub(crate) const SHA256_WITH_RSA: &[u8] = oid!("1.2.840.113549.1.1.11");
pub(crate) const SHA256: &[u8] = oid!("2.16.840.1.101.3.4.2.1");
pub(crate) const PSS_SALT_LEN: u8 = 32;
pub(crate) const PADDED_FALCON: [&[u8]; 2] = [oid!("1.3.9999.3.16"), oid!("1.3.9999.3.19")];
/// A private algorithm's number follows this arc, which is kept for examples (RFC 5612).
pub(crate) const PRIVATE_ARC: &[u8] = oid!("1.3.6.1.4.1.32473");

/// An `AlgorithmIdentifier` (RFC 5280, section 4.1.1.2).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identifier<'a> {
    pub oid: &'a [u8],
    /// One whole element, or nothing.
    pub parameters: &'a [u8],
}

impl<'a> Identifier<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let mut fields = reader.enter(tag::SEQUENCE)?;
        let oid = fields.value(tag::OID)?;
        let parameters = if fields.is_empty() { &[] } else { fields.any()?.whole };
        fields.finish().map(|()| Self { oid, parameters })
    }

    /// The algorithm of a key with this identifier.
    pub fn of_key(self) -> Result<SignatureId, Error> {
        match self.oid {
            EC_PUBLIC_KEY => match Reader::inside(self.parameters, tag::OID) {
                Ok(Reader(curve)) if curve != P256 => Err(Error::UnknownAlgorithm(Oid::new(curve))),
                curve => self.provided(curve.is_ok(), EcdsaP256),
            },
            RSA_ENCRYPTION => self.provided(self.parameters_are_null(), Rsa2048),
            RSASSA_PSS => self.provided(
                self.parameters.is_empty() || self.is_pss(SHA256, PSS_SALT_LEN),
                Rsa2048Pss,
            ),
            _ if self.of_kem().is_some() => Err(Error::CannotSign),
            _ => self.plain(),
        }
    }

    /// The KEM of a key with this identifier, if it is a KEM's.
    pub fn of_kem(self) -> Option<KemId> {
        let found =
            KemId::OIDS.iter().find(|(oid, _)| *oid == self.oid && self.parameters.is_empty());
        found.map(|&(_, id)| id)
    }

    /// The algorithm of a signature with this identifier.
    pub fn of_signature(self) -> Result<SignatureId, Error> {
        match self.oid {
            ECDSA_WITH_SHA256 => self.provided(self.parameters.is_empty(), EcdsaP256),
            SHA256_WITH_RSA => self.provided(self.parameters_are_null(), Rsa2048),
            RSASSA_PSS => self.provided(self.is_pss(SHA256, PSS_SALT_LEN), Rsa2048Pss),
            _ => self.plain(),
        }
    }

    fn plain(self) -> Result<SignatureId, Error> {
        if let Some(&[number @ ..32]) = self.oid.strip_prefix(PRIVATE_ARC) {
            return self.provided(self.parameters.is_empty(), Private(number));
        }
        match SignatureId::OIDS.iter().find(|(oid, _)| *oid == self.oid) {
            Some(&(_, id)) => self.provided(self.parameters.is_empty(), id),
            None => Err(Error::UnknownAlgorithm(Oid::new(self.oid))),
        }
    }

    fn provided(self, parameters_fit: bool, id: SignatureId) -> Result<SignatureId, Error> {
        if parameters_fit { Ok(id) } else { Err(Error::UnsupportedParameters(Oid::new(self.oid))) }
    }

    /// Null and absent mean the same for RSA and SHA-256 (RFC 4055, sections 2.1 and 5).
    pub fn parameters_are_null(self) -> bool {
        matches!(self.parameters, [] | [tag::NULL, 0])
    }

    /// Whether the parameters are this hash, MGF1 with it, and this salt.
    fn is_pss(self, hash: &[u8], salt_len: u8) -> bool {
        self.pss_salt_len(hash).is_ok_and(|digits| digits == [salt_len])
    }

    /// The digits of the salt's length, if the parameters are this hash and MGF1 with it (RFC 4055,
    /// section 3.1).
    pub fn pss_salt_len(self, hash: &[u8]) -> Result<&'a [u8], Malformed> {
        const DEFAULT: &[u8] = &[tag::INTEGER, 1, 20];
        let is_hash = |mut reader| {
            let found = Identifier::read(&mut reader)?;
            require(found.oid == hash && found.parameters_are_null() && reader.is_empty())
        };
        let mut fields = Reader::inside(self.parameters, tag::SEQUENCE)?;
        is_hash(fields.enter(tag::constructed(0))?)?;
        let mask = Identifier::read(&mut fields.enter(tag::constructed(1))?)?;
        is_hash(Reader(mask.parameters))?;
        let digits = Reader(fields.optional(tag::constructed(2))?.unwrap_or(DEFAULT)).unsigned()?;
        require(mask.oid == MGF1 && fields.is_empty()).map(|()| digits)
    }
}
