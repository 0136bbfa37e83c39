//! Writing DER. Every buffer is wiped, since some hold private keys.

use der::asn1::{GeneralizedTime, UtcTime};
use der::{DateTime, Encode, Length};
use pqair_crypto::signature::SignatureId;
use zeroize::Zeroizing;

use crate::algorithm::{self, Identifier};
use crate::asn1::tag;

pub(crate) type Der = Zeroizing<Vec<u8>>;

pub(super) const TRUE: &[u8] = &[tag::BOOLEAN, 1, 0xff];

fn encoded(value: &impl Encode) -> Vec<u8> {
    value.encode_to_slice(&mut [0; 32]).expect("a length or a time is short").to_vec()
}

/// One element, whose value is `parts` joined.
pub(crate) fn element(tag: u8, parts: &[&[u8]]) -> Der {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    let length = encoded(&Length::try_from(len).expect("no field has gigabytes"));
    Zeroizing::new([&[&[tag], &length[..]], parts].concat().concat())
}

pub(crate) fn sequence(parts: &[&[u8]]) -> Der {
    element(tag::SEQUENCE, parts)
}

pub(crate) fn oid(content: &[u8]) -> Der {
    element(tag::OID, &[content])
}

pub(super) fn octet_string(bytes: &[u8]) -> Der {
    element(tag::OCTET_STRING, &[bytes])
}

pub(super) fn bit_string(bytes: &[u8]) -> Der {
    element(tag::BIT_STRING, &[&[0], bytes])
}

pub(super) fn extension(id: &[u8], critical: bool, value: &[u8]) -> Der {
    sequence(&[&oid(id), if critical { TRUE } else { &[] }, &octet_string(value)])
}

/// An `INTEGER` from big-endian digits, which may begin with zeros.
pub(crate) fn unsigned(mut digits: &[u8]) -> Der {
    while let [0, rest @ ..] = digits {
        digits = rest;
    }
    let sign: &[u8] = if matches!(digits, [0x01..=0x7f, ..]) { &[] } else { &[0] };
    element(tag::INTEGER, &[sign, digits])
}

/// X.509's `Time`, whose type changes with the year 2050 (RFC 5280, section 4.1.2.5).
pub(super) fn time(calendar: DateTime) -> Vec<u8> {
    match UtcTime::from_date_time(calendar) {
        Ok(time) => encoded(&time),
        Err(_) => encoded(&GeneralizedTime::from_date_time(calendar)),
    }
}

pub(super) fn identifier(Identifier { oid: content, parameters }: Identifier<'_>) -> Der {
    sequence(&[&oid(content), parameters])
}

fn with_null(oid: &[u8]) -> Der {
    identifier(Identifier { oid, parameters: &[tag::NULL, 0] })
}

/// The `AlgorithmIdentifier` of a new key.
pub(super) fn key_identifier(id: SignatureId) -> Der {
    match id {
        SignatureId::EcdsaP256 => {
            sequence(&[&oid(algorithm::EC_PUBLIC_KEY), &oid(algorithm::P256)])
        }
        SignatureId::Rsa2048 => with_null(algorithm::RSA_ENCRYPTION),
        SignatureId::Rsa2048Pss => sequence(&[&oid(algorithm::RSASSA_PSS)]),
        SignatureId::Private(number) => {
            sequence(&[&oid(&[algorithm::PRIVATE_ARC, &[number]].concat())])
        }
        _ => sequence(&[&oid(id.oid().expect("every algorithm has an identifier"))]),
    }
}

/// The `AlgorithmIdentifier` of the signatures of a key that has the identifier `key`.
pub(super) fn signature_identifier(key: Identifier<'_>) -> Der {
    match key.oid {
        algorithm::EC_PUBLIC_KEY => sequence(&[&oid(algorithm::ECDSA_WITH_SHA256)]),
        algorithm::RSA_ENCRYPTION => with_null(algorithm::SHA256_WITH_RSA),
        algorithm::RSASSA_PSS => {
            let hash = with_null(algorithm::SHA256);
            let parameters = sequence(&[
                &element(tag::constructed(0), &[&hash]),
                &element(tag::constructed(1), &[&sequence(&[&oid(algorithm::MGF1), &hash])]),
                &element(tag::constructed(2), &[&unsigned(&[algorithm::PSS_SALT_LEN])]),
            ]);
            sequence(&[&oid(algorithm::RSASSA_PSS), &parameters])
        }
        _ => identifier(key),
    }
}
