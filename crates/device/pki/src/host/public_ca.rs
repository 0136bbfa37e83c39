//! The classical keys and signatures that public CAs use beyond a device's. A host verifies them,
//! and nothing signs with them.

use std::fmt;

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::traits::SignatureScheme;
use rsa::{BoxedUint, Pkcs1v15Sign, Pss};
use sha2::digest::{FixedOutputReset, const_oid::AssociatedOid};
use sha2::{Sha256, Sha384, Sha512};

use crate::algorithm::{self, EC_PUBLIC_KEY, Identifier, RSA_ENCRYPTION, RSASSA_PSS};
use crate::asn1::{Reader, tag};
use crate::public_key::{Signed, bit_len, unwrap_ecdsa};
use crate::{Error, PublicKey};
use pqair_crypto::oid;

const P384: &[u8] = oid!("1.3.132.0.34");
const P521: &[u8] = oid!("1.3.132.0.35");
/// The Baseline Requirements' least, and a bound on the work that a peer can ask for.
const RSA_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;

/// The hash of a classical signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digest {
    /// SHA-256.
    Sha256,
    /// SHA-384.
    Sha384,
    /// SHA-512.
    Sha512,
}

/// How a classical signature was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// ECDSA, in DER.
    Ecdsa(Digest),
    /// RSASSA-PKCS1-v1_5.
    Pkcs1(Digest),
    /// RSASSA-PSS, with a salt as long as the hash unless a certificate says otherwise.
    Pss(Digest),
}

impl Scheme {
    pub(crate) fn of(identifier: Identifier<'_>) -> Option<Self> {
        Self::with_salt(identifier).map(|(scheme, _)| scheme)
    }

    /// With the length of PSS's salt (RFC 5758, section 3.2, and RFC 4055, sections 3.1 and 5).
    fn with_salt(identifier: Identifier<'_>) -> Option<(Self, Option<usize>)> {
        #[rustfmt::skip]
        const OIDS: [(Digest, [&[u8]; 3]); 3] = [
            (Digest::Sha256, [algorithm::SHA256, algorithm::ECDSA_WITH_SHA256, algorithm::SHA256_WITH_RSA]),
            (Digest::Sha384, [oid!("2.16.840.1.101.3.4.2.2"), oid!("1.2.840.10045.4.3.3"), oid!("1.2.840.113549.1.1.12")]),
            (Digest::Sha512, [oid!("2.16.840.1.101.3.4.2.3"), oid!("1.2.840.10045.4.3.4"), oid!("1.2.840.113549.1.1.13")]),
        ];
        OIDS.into_iter().find_map(|(digest, [hash, ecdsa, pkcs1])| match identifier.oid {
            oid if oid == ecdsa && identifier.parameters.is_empty() => {
                Some((Self::Ecdsa(digest), None))
            }
            oid if oid == pkcs1 && identifier.parameters_are_null() => {
                Some((Self::Pkcs1(digest), None))
            }
            RSASSA_PSS => {
                let salt_len = match identifier.pss_salt_len(hash).ok()? {
                    digits @ ([] | [_] | [_, _]) => {
                        digits.iter().fold(0, |len, &it| len << 8 | usize::from(it))
                    }
                    _ => return None,
                };
                Some((Self::Pss(digest), Some(salt_len)))
            }
            _ => None,
        })
    }
}

/// It prints like `ecdsa-sha384`.
impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, digest) = match self {
            Self::Ecdsa(digest) => ("ecdsa", digest),
            Self::Pkcs1(digest) => ("rsa", digest),
            Self::Pss(digest) => ("rsa-pss", digest),
        };
        write!(f, "{name}-{}", format!("{digest:?}").to_lowercase())
    }
}

/// An ECDSA key on P-256, P-384 or P-521, or an RSA key of 2,048 to 8,192 bits. It prints
/// like `rsa-3072`.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum PublicCaKey<'a> {
    /// A point of P-256.
    P256(&'a [u8]),
    /// A point of P-384.
    P384(&'a [u8]),
    /// A point of P-521.
    P521(&'a [u8]),
    /// An RSA key.
    Rsa {
        /// Its big-endian modulus.
        modulus: &'a [u8],
        /// Its big-endian exponent.
        exponent: &'a [u8],
        /// Whether its certificate restricts it to PSS.
        pss_only: bool,
    },
}

impl<'a> PublicCaKey<'a> {
    /// The key, if it is one of these.
    pub fn of(key: PublicKey<'a>) -> Option<Self> {
        let Identifier { oid, parameters } = key.identifier;
        if oid == EC_PUBLIC_KEY {
            return match Reader::inside(parameters, tag::OID).ok()?.0 {
                algorithm::P256 => Some(Self::P256(key.bytes())),
                P384 => Some(Self::P384(key.bytes())),
                P521 => Some(Self::P521(key.bytes())),
                _ => None,
            };
        }
        let pss_only = match oid {
            RSA_ENCRYPTION if key.identifier.parameters_are_null() => false,
            RSASSA_PSS if parameters.is_empty() || Scheme::of(key.identifier).is_some() => true,
            _ => return None,
        };
        let mut numbers = Reader::inside(key.bytes(), tag::SEQUENCE).ok()?;
        let (modulus, exponent) = (numbers.unsigned().ok()?, numbers.unsigned().ok()?);
        (numbers.is_empty() && RSA_BITS.contains(&bit_len(modulus))).then_some(Self::Rsa {
            modulus,
            exponent,
            pss_only,
        })
    }

    /// The verdict on a signed structure, unless a device's verifiers can give it or none can.
    pub(crate) fn verify_signed(
        key: PublicKey<'a>,
        signed: &Signed<'_>,
    ) -> Option<Result<(), Error>> {
        if key.algorithm().is_ok() && signed.identifier.of_signature().is_ok() {
            return None;
        }
        let (scheme, salt_len) = Scheme::with_salt(signed.identifier)?;
        Some(Self::of(key)?.verify_salted(scheme, salt_len, signed.body, signed.signature))
    }

    /// Whether a point is on its curve.
    pub(super) fn is_valid(self) -> bool {
        match self {
            Self::P256(point) => p256::ecdsa::VerifyingKey::from_sec1_bytes(point).is_ok(),
            Self::P384(point) => p384::ecdsa::VerifyingKey::from_sec1_bytes(point).is_ok(),
            Self::P521(point) => p521::ecdsa::VerifyingKey::from_sec1_bytes(point).is_ok(),
            Self::Rsa { .. } => true,
        }
    }

    /// Checks a signature in the form that certificates and TLS give it.
    pub fn verify(self, scheme: Scheme, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        self.verify_salted(scheme, None, message, signature)
    }

    fn verify_salted(
        self,
        scheme: Scheme,
        salt_len: Option<usize>,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), Error> {
        let (Scheme::Ecdsa(digest) | Scheme::Pkcs1(digest) | Scheme::Pss(digest)) = scheme;
        let verified = match digest {
            Digest::Sha256 => self.verify_with::<Sha256>(scheme, salt_len, message, signature),
            Digest::Sha384 => self.verify_with::<Sha384>(scheme, salt_len, message, signature),
            Digest::Sha512 => self.verify_with::<Sha512>(scheme, salt_len, message, signature),
        };
        verified.ok_or(Error::BadSignature)
    }

    fn verify_with<D: sha2::Digest + FixedOutputReset + AssociatedOid>(
        self,
        scheme: Scheme,
        salt_len: Option<usize>,
        message: &[u8],
        signature: &[u8],
    ) -> Option<()> {
        let hash = D::digest(message);
        macro_rules! ecdsa {
            ($curve:ident, $len:literal, $point:expr) => {{
                let mut r_and_s = [0; 2 * $len];
                unwrap_ecdsa::<$len>(signature, &mut r_and_s).ok()?;
                let signature = $curve::ecdsa::Signature::from_slice(&r_and_s).ok()?;
                let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes($point).ok()?;
                key.verify_prehash(&hash, &signature).ok()
            }};
        }
        match (self, scheme) {
            (Self::P256(point), Scheme::Ecdsa(_)) => ecdsa!(p256, 32, point),
            (Self::P384(point), Scheme::Ecdsa(_)) => ecdsa!(p384, 48, point),
            (Self::P521(point), Scheme::Ecdsa(_)) => ecdsa!(p521, 66, point),
            (Self::Rsa { modulus, exponent, pss_only }, _) => {
                let [modulus, exponent] = [modulus, exponent].map(BoxedUint::from_be_slice_vartime);
                let key = rsa::PublicKey::new(modulus, exponent).ok()?;
                match scheme {
                    Scheme::Pss(_) => {
                        let padding = Pss::<D>::new_with_salt(salt_len.unwrap_or(hash.len()));
                        padding.verify(&key, &hash, signature).ok()
                    }
                    Scheme::Pkcs1(_) if !pss_only => {
                        Pkcs1v15Sign::new::<D>().verify(&key, &hash, signature).ok()
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl fmt::Display for PublicCaKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::P256(_) => f.write_str("ecdsa-p256"),
            Self::P384(_) => f.write_str("ecdsa-p384"),
            Self::P521(_) => f.write_str("ecdsa-p521"),
            Self::Rsa { modulus, pss_only, .. } => {
                write!(f, "rsa-{}{}", bit_len(modulus), if *pss_only { "-pss" } else { "" })
            }
        }
    }
}

impl crate::Certificate<'_> {
    /// How the issuer signed it, if that is by ECDSA or RSA with SHA-2.
    pub fn classical_scheme(&self) -> Option<Scheme> {
        Scheme::of(self.signed.identifier)
    }
}
