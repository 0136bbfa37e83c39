//! Writing a certificate request (PKCS #10, RFC 2986) without a heap.
//!
//! A KEM's key cannot sign. Its request has a MAC in the signature's place, keyed by a secret that
//! the CA encapsulated to that key. RFC 6955 does the like for Diffie-Hellman.

use core::ops::Range;

use pqair_crypto::Error::BufferLength;
use pqair_crypto::hash::{SHA256_LEN, hmac_sha256};
use pqair_crypto::kem::KemId;
use pqair_crypto::signature::{SignatureId, Signer};
use pqair_crypto::{Random, oid};

use crate::algorithm::{EC_PUBLIC_KEY, ECDSA_WITH_SHA256, P256};
use crate::asn1::tag;
use crate::name::COMMON_NAME;
use crate::{Error, Name, Oid, signature};

const HMAC_WITH_SHA256: &[u8] = oid!("1.2.840.113549.2.9");
const MAC_LABEL: &[u8] = b"pqair request proof";
/// A tag, and a length of up to 65,535.
const MAX_HEADER_LEN: usize = 4;

/// Bytes that any request needs beside its subject, its public key and its signature.
pub const OVERHEAD: usize = 80;

/// Whom a request is for.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    /// The subject of a certificate.
    Name(Name<'a>),
    /// This common name alone, such as a serial number.
    CommonName(&'a str),
}

/// How a request shows that its sender holds the key.
#[derive(Clone, Copy)]
pub enum Proof<'a> {
    /// By a signature, with this secret key. RSA is not among the algorithms.
    Signature(&'a dyn Signer, &'a [u8]),
    /// By the shared secret that the key has decapsulated.
    SharedSecret(KemId, &'a [u8]),
}

/// Writes a request for `public_key`, and returns where in `out` it lies.
pub fn write(
    subject: Subject<'_>,
    public_key: &[u8],
    proof: Proof<'_>,
    random: &mut dyn Random,
    out: &mut [u8],
    scratch: &mut [u32],
) -> Result<Range<usize>, Error> {
    let (key_oids, proof_oid, most): ([&[u8]; 2], _, _) = match proof {
        Proof::Signature(signer, _) if signer.info().id == SignatureId::EcdsaP256 => {
            ([EC_PUBLIC_KEY, P256], ECDSA_WITH_SHA256, signature::max_len(signer))
        }
        Proof::Signature(signer, _) => {
            let oid = known(signer.info().id.oid())?;
            ([oid, &[]], oid, signature::max_len(signer))
        }
        Proof::SharedSecret(kem, _) => ([known(kem.oid())?, &[]], HMAC_WITH_SHA256, SHA256_LEN),
    };
    let mut writer = Writer { out, at: MAX_HEADER_LEN };
    writer.element(tag::SEQUENCE, &|fields| {
        fields.bytes(&[tag::INTEGER, 1, 0]);
        fields.subject(subject);
        fields.key(key_oids, public_key);
        fields.bytes(&[tag::constructed(0), 0]);
    });
    let info = MAX_HEADER_LEN..writer.at;
    writer.identifier([proof_oid, &[]]);
    // The proof's length is not known yet, but the size of its header is.
    let bits_at = writer.at;
    let proof_at = bits_at + header_len(most + 1) + 1;

    let (front, space) = writer.out.split_at_mut_checked(proof_at).ok_or(TOO_SMALL)?;
    let (info, space) =
        (front.get(info).ok_or(TOO_SMALL)?, space.get_mut(..most).ok_or(TOO_SMALL)?);
    let proof_len = match proof {
        Proof::Signature(signer, secret_key) => {
            signature::sign((signer, secret_key, false), random, info, space, scratch)
                .map_err(Error::Crypto)?
        }
        Proof::SharedSecret(_, secret) => {
            hmac_sha256(secret, &[MAC_LABEL, info], space.first_chunk_mut().ok_or(TOO_SMALL)?);
            SHA256_LEN
        }
    };
    let end = proof_at + proof_len;
    writer.at = bits_at;
    writer.header(tag::BIT_STRING, proof_len + 1);
    writer.bytes(&[0]);
    if writer.at != proof_at || end > usize::from(u16::MAX) {
        return Err(Error::Malformed);
    }
    let start = MAX_HEADER_LEN - header_len(end - MAX_HEADER_LEN);
    writer.at = start;
    writer.header(tag::SEQUENCE, end - MAX_HEADER_LEN);
    Ok(start..end)
}

/// Writes a KEM's public key as a `SubjectPublicKeyInfo`, and returns its length.
pub fn write_kem_key(kem: KemId, public_key: &[u8], out: &mut [u8]) -> Result<usize, Error> {
    let mut writer = Writer { out, at: 0 };
    writer.key([known(kem.oid())?, &[]], public_key);
    if writer.at <= writer.out.len() { Ok(writer.at) } else { Err(TOO_SMALL) }
}

/// Whether a request has the MAC of [`Proof::SharedSecret`] with this secret.
#[cfg(feature = "std")]
pub fn is_proved_by(request: &[u8], shared_secret: &[u8]) -> bool {
    crate::public_key::Signed::open(request).is_ok_and(|(signed, _)| {
        let mut mac = [0; SHA256_LEN];
        hmac_sha256(shared_secret, &[MAC_LABEL, signed.body], &mut mac);
        // Under a second MAC, the time that a comparison takes says nothing of the first.
        let blinded = [&mac, signed.signature].map(|tag| {
            let mut out = [0; SHA256_LEN];
            hmac_sha256(shared_secret, &[tag], &mut out);
            out
        });
        signed.identifier.oid == HMAC_WITH_SHA256 && blinded[0] == blinded[1]
    })
}

const TOO_SMALL: Error = Error::Crypto(BufferLength);

fn known(oid: Option<&'static [u8]>) -> Result<&'static [u8], Error> {
    oid.ok_or_else(|| Error::UnknownAlgorithm(Oid::new(&[])))
}

const fn header_len(len: usize) -> usize {
    match len {
        0..0x80 => 2,
        0x80..0x100 => 3,
        _ => MAX_HEADER_LEN,
    }
}

/// Writes what fits, and counts on past the end.
struct Writer<'a> {
    out: &'a mut [u8],
    at: usize,
}

impl Writer<'_> {
    fn bytes(&mut self, bytes: &[u8]) {
        let space = self.out.get_mut(self.at..).unwrap_or_default();
        space.iter_mut().zip(bytes).for_each(|(out, byte)| *out = *byte);
        self.at += bytes.len();
    }

    fn header(&mut self, tag: u8, len: usize) {
        let [high, low] = (len as u16).to_be_bytes();
        match header_len(len) {
            2 => self.bytes(&[tag, low]),
            3 => self.bytes(&[tag, 0x81, low]),
            _ => self.bytes(&[tag, 0x82, high, low]),
        }
    }

    fn element(&mut self, tag: u8, content: &dyn Fn(&mut Writer<'_>)) {
        let mut measure = Writer { out: &mut [], at: 0 };
        content(&mut measure);
        self.header(tag, measure.at);
        content(self);
    }

    fn value(&mut self, tag: u8, value: &[u8]) {
        self.header(tag, value.len());
        self.bytes(value);
    }

    /// An algorithm, with the curve that is its parameter if it has one.
    fn identifier(&mut self, oids: [&[u8]; 2]) {
        self.element(tag::SEQUENCE, &|fields| {
            oids.iter().filter(|oid| !oid.is_empty()).for_each(|oid| fields.value(tag::OID, oid));
        });
    }

    fn key(&mut self, oids: [&[u8]; 2], public_key: &[u8]) {
        self.element(tag::SEQUENCE, &|fields| {
            fields.identifier(oids);
            fields.header(tag::BIT_STRING, public_key.len() + 1);
            fields.bytes(&[0]);
            fields.bytes(public_key);
        });
    }

    fn subject(&mut self, subject: Subject<'_>) {
        let text = match subject {
            Subject::Name(name) => return self.bytes(name.der()),
            Subject::CommonName(text) => text,
        };
        let attribute = |fields: &mut Writer<'_>| {
            fields.value(tag::OID, COMMON_NAME);
            fields.value(tag::UTF8_STRING, text.as_bytes());
        };
        self.element(tag::SEQUENCE, &|sets| {
            sets.element(tag::SET, &|set| set.element(tag::SEQUENCE, &attribute));
        });
    }
}
