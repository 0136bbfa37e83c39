use std::cell::Cell;
use std::ops::RangeInclusive;

use pqair_crypto::signature::SignatureId;
use pqair_pki::host::{self, CertificateBuf, Identity, PrivateKey, Template};
use pqair_pki::{Certificate, Clock, Error, Policy, Purpose, Rejection, UnixTime, Verified};
use pqair_testkit::Seeded;

/// The start of 2026.
pub const START: UnixTime = UnixTime::from_secs(1_767_225_600);
/// A day later.
pub const NOW: UnixTime = UnixTime::from_secs(START.as_secs() + 86_400);
pub const ALWAYS: RangeInclusive<UnixTime> = START..=UnixTime::NEVER;
pub const HOST: &str = "gateway.example";

/// The next of a test's streams. Each test has a thread, and so a sequence, of its own.
pub fn random() -> Seeded {
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    Seeded::new(NEXT.replace(NEXT.get() + 1))
}

pub fn key(id: SignatureId) -> PrivateKey {
    PrivateKey::generate(id, &mut random()).unwrap()
}

pub fn ca(name: &str) -> Template {
    Template::ca(ALWAYS).with_subject(name).unwrap()
}

pub fn server() -> Template {
    Template::leaf(&[Purpose::Server], ALWAYS).with_host(HOST).unwrap()
}

pub fn root(template: &Template, id: SignatureId) -> Identity {
    Identity::self_signed(template, key(id), &mut random()).unwrap()
}

/// An identity with only its own certificate, so that its issuers' limits don't stop a test.
pub fn child(issuer: &Identity, template: &Template, id: SignatureId) -> Identity {
    let key = key(id);
    Identity::new(&[issuer.issue(template, key.public_key(), &mut random()).unwrap()], key).unwrap()
}

pub fn own(identity: &Identity) -> CertificateBuf {
    identity.chain()[0].clone()
}

pub fn replaced(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    assert_eq!(from.len(), to.len());
    let mut bytes = bytes.to_vec();
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(from)).collect();
    assert!(!places.is_empty(), "{from:02x?} is not there");
    places.iter().for_each(|&at| bytes[at..at + to.len()].copy_from_slice(to));
    bytes
}

/// A certificate with some bytes replaced, signed again by its issuer, whose key is Ed25519.
pub fn edited(of: &Identity, issuer: &Identity, from: &[u8], to: &[u8]) -> CertificateBuf {
    /// The outer header, and the algorithm and signature at the end.
    const SHELL: (usize, usize) = (4, 7 + 3 + 64);
    let mut der = replaced(of.certificate().der(), from, to);
    let len = der.len();
    assert_eq!(der[1], 0x82);
    let signature = issuer.key().sign(&der[SHELL.0..len - SHELL.1], &mut random()).unwrap();
    der[len - 64..].copy_from_slice(&signature);
    CertificateBuf::from_der(der).unwrap()
}

pub fn views(certificates: &[CertificateBuf]) -> Vec<Certificate<'_>> {
    certificates.iter().map(CertificateBuf::view).collect()
}

/// The length of the path, or the common name of the certificate at fault with the cause.
pub fn verify_with(
    adjust: impl for<'a> Fn(Policy<'a>) -> Policy<'a>,
    clock: Clock,
    anchors: &[CertificateBuf],
    chain: &[CertificateBuf],
) -> Result<usize, (String, Error)> {
    let (anchors, chain) = (views(anchors), views(chain));
    let policy = adjust(Policy::new(&anchors, host::verifiers(), clock));
    outcome(policy.verify(&chain[0], &chain[1..], &mut vec![0; policy.scratch_words()]))
}

pub fn outcome(verdict: Result<Verified<'_>, Rejection<'_>>) -> Result<usize, (String, Error)> {
    match verdict {
        Ok(verified) => Ok(verified.path().len()),
        Err(rejection) => {
            let name = rejection.certificate().subject().common_name().unwrap_or_default();
            Err((name.into(), rejection.cause()))
        }
    }
}

pub fn verify(
    anchors: &[CertificateBuf],
    chain: &[CertificateBuf],
) -> Result<usize, (String, Error)> {
    verify_with(|policy| policy.for_purpose(Purpose::Server), Clock::Now(NOW), anchors, chain)
}

pub fn refused(name: &str, cause: Error) -> Result<usize, (String, Error)> {
    Err((name.into(), cause))
}

/// A root, an intermediate and a server.
pub fn three(ids: [SignatureId; 3]) -> [Identity; 3] {
    let top = root(&ca("root"), ids[0]);
    let middle = child(&top, &ca("middle"), ids[1]);
    let leaf = child(&middle, &server(), ids[2]);
    [top, middle, leaf]
}
