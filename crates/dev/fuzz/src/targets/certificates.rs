//! Certificates, chains, requests and keys, in DER and PEM.

use std::fs;
use std::hint::black_box;

use base64ct::{Base64, Encoding};
use pqair_crypto::signature::SignatureId;
use pqair_endpoint::SeededRandom;
use pqair_host::Peer;
use pqair_pki::host::{self, AnyKey, Bundle, CrlBuf, KemAlgorithm, KemKey, PrivateKey, Template};
use pqair_pki::{Certificate, Clock, Crl, Host, Policy, PublicKey, Purpose, UnixTime, certs_only};
use pqair_testkit::in_checkout;

use super::fleet::FLEET;
use super::{HOST, NOW, accepted};
use crate::Part;

pub const FILES: Part = Part { run, seeds };
pub const ENCRYPTED: Part = Part { run: |input| drop(unlock(input)), seeds: encrypted_keys };

fn run(input: &[u8]) {
    accepted(Certificate::parse(input)).inspect(inspect);
    accepted(PublicKey::parse(input)).map(|key| black_box((key.algorithm().ok(), key.kem())));
    accepted(Crl::parse(input)).inspect(inspect_list);
    black_box(accepted(certs_only::read(input)).map(Iterator::count));
    let Some(bundle) = accepted(Bundle::parse(input)) else { return };
    accepted(bundle.crls()).iter().flatten().for_each(extend);
    accepted(bundle.certificates()).into_iter().flatten().for_each(|it| inspect(&it.view()));
    accepted(bundle.leaves());
    if let Some(key) = accepted(bundle.any_key()) {
        assert_eq!(
            AnyKey::from_der(&key.to_der()).unwrap().public_key().der(),
            key.public_key().der()
        );
    }
    accepted(bundle.public_key());
    accepted(bundle.request()).map(|it| black_box(it.alt_names().count()));
    if let Some(request) = accepted(bundle.unproven_request()) {
        black_box((request.subject().to_string(), request.asks_for_ca()));
        accepted(Template::leaf(&[], NOW..=UnixTime::NEVER).with_names_of(&request));
    }
}

/// The next list revokes all that this one does.
fn extend(list: &CrlBuf) {
    inspect_list(&list.view());
    let next =
        FLEET[0].extend_crl(Some(list), &[], NOW..=UnixTime::NEVER, &mut SeededRandom::new(3));
    if let Some(next) = accepted(next) {
        let mut serials = list.view().serial_numbers();
        assert!(serials.all(|old| next.view().serial_numbers().any(|new| new == old)));
    }
    black_box(list.revocations().count());
}

fn unlock(input: &[u8]) -> Option<AnyKey> {
    let mut bundle = accepted(Bundle::parse(input))?;
    accepted(bundle.unlock(b"fuzz").and_then(|()| bundle.any_key()))
}

fn encrypted_keys() -> Vec<Vec<u8>> {
    let seeds = blocks(include_str!("../../seeds/encrypted.pem"));
    assert!(seeds.len() == 3 && seeds.iter().all(|seed| unlock(seed).is_some()));
    seeds
}

/// The DER in a file of PEM. A fuzzer gets further with that.
fn blocks(text: &str) -> Vec<Vec<u8>> {
    let bodies = text.split("-----").skip(2).step_by(4);
    bodies.map(|body| Base64::decode_vec(&body.replace('\n', "")).unwrap()).collect()
}

fn inspect_list(list: &Crl<'_>) {
    black_box(format!("{} {}", list.issuer(), list.serial_numbers().count()));
    let (anchors, lists) = ([FLEET[0].chain()[0].view()], [*list]);
    let policy = Policy::new(&anchors, host::verifiers(), Clock::Ignored).with_crls(&lists);
    accepted(policy.verify(&anchors[0], &[], &mut []));
    accepted(list.signed_by(&anchors[0], host::verifiers(), &mut []));
}

fn inspect(certificate: &Certificate<'_>) {
    let names: Vec<_> = certificate.alt_names().map(|name| name.to_string()).collect();
    black_box(format!("{names:?} {} {}", certificate.issuer(), certificate.not_after()));
    // An identity becomes one level of a topic.
    let peer = Peer::new(certificate.der(), None, None);
    assert!(!peer.identity().is_empty() && !peer.identity().contains(['/', '+', '#', ':', '$']));
    for anchor in [FLEET[0].chain()[0].view(), *certificate] {
        let (anchors, others) = ([anchor], [*certificate]);
        let policy = Policy::new(&anchors, host::verifiers(), Clock::NoEarlierThan(NOW));
        let policy = policy
            .with_public_ca_algorithms()
            .for_purpose(Purpose::Server)
            .for_host(Host::parse(HOST));
        accepted(policy.verify(certificate, &others, &mut vec![0; policy.scratch_words()]));
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let random = &mut SeededRandom::new(2);
    let leaf = Template::leaf(&[Purpose::Server], NOW..=UnixTime::NEVER);
    let leaf = leaf.with_host(HOST).and_then(|it| it.with_host("::1")).unwrap();
    let mut seeds = vec![FLEET[0].chain()[0].der().to_vec(), FLEET[0].chain()[0].to_pem().into()];
    for id in [SignatureId::Ed25519, SignatureId::EcdsaP256, SignatureId::MlDsa44] {
        let key = PrivateKey::generate(id, random).unwrap();
        let certificate = FLEET[0].issue(&leaf, key.public_key(), random).unwrap();
        seeds.extend([certificate.der(), &key.to_der(), key.public_key().der()].map(Vec::from));
        seeds.push((certificate.to_pem() + &key.to_pem()).into());
        seeds.push(certs_only::write(&[certificate.der()]));
        seeds.extend(blocks(&leaf.request(&key, random).unwrap()));
    }
    let key = KemKey::generate(&KemAlgorithm::all()[0], random).unwrap();
    seeds.push(key.to_der().to_vec());
    let list = FLEET[0].issue_crl(&[&[1], &[2, 3]], NOW..=UnixTime::NEVER, random).unwrap();
    seeds.extend([list.view().der().to_vec(), list.to_pem().into()]);
    let kept = in_checkout("crates/pqair/tests/data/first-release");
    for name in [
        "falcon-512.key",
        "falcon-512.pem",
        "rsa-2048.key",
        "rsa-2048.pem",
        "slh-dsa-sha2-128f.key",
    ] {
        seeds.extend(blocks(&fs::read_to_string(kept.join(name)).unwrap()));
    }
    seeds
}
