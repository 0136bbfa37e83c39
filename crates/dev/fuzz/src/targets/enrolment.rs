//! The answers of a check-in, and the requests that a gateway reads.

use std::hint::black_box;
use std::sync::LazyLock;

use pqair_crypto::ed25519;
use pqair_crypto::signature::SignatureId::Ed25519;
use pqair_edhoc::coap::Code;
use pqair_endpoint::SeededRandom;
use pqair_enrol::{Credentials, Enrolment, NewKey, Operation, SLOTS, Status};
use pqair_host::Peer;
use pqair_pki::host::{CertificateBuf, Identity, PrivateKey, Request, Template};
use pqair_pki::{CaId, Certificate, Purpose, UnixTime, certs_only, request};
use pqair_storage::{MemoryStorage, Slot};

use super::accepted;
use crate::Target;

pub const TARGET: Target = Target { name: "enrolment", run, seeds };

const NOW: UnixTime = UnixTime::from_secs(1_800_000_000);
const SLOT_LEN: usize = 1024;

struct Fleet {
    roots: [Identity; 2],
    link: CertificateBuf,
    held: CertificateBuf,
    key: PrivateKey,
}

static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
    let (random, always) = (&mut SeededRandom::new(1), NOW..=UnixTime::NEVER);
    let [old, new, key] = [(); 3].map(|()| PrivateKey::generate(Ed25519, random).unwrap());
    let root = Template::ca(always.clone()).with_subject("root").unwrap();
    let root = Identity::self_signed(&root, old, random).unwrap();
    let (successor, link) = root.successor(new, always.clone(), random).unwrap();
    let leaf = Template::leaf(&[Purpose::Client], always).with_subject("meter").unwrap();
    let held = root.issue(&leaf, key.public_key(), random).unwrap();
    Fleet { roots: [root, successor], link, held, key }
});

fn status(issues: bool) -> Vec<u8> {
    let thumbprint = *Peer::new(FLEET.held.der(), None, None).fingerprint().first_chunk().unwrap();
    let replaced_roots = &[CaId::of(&FLEET.roots[0].certificate()).0];
    Status { date: NOW, issues, must_renew: true, only_enrols: false, thumbprint, replaced_roots }
        .bytes()
        .collect()
}

/// Gives a device these answers in turn. Returns its last request.
fn check_in(answers: &[&[u8]]) -> Vec<u8> {
    let Fleet { roots, held, key, .. } = &*FLEET;
    let flash = &mut MemoryStorage::new([0; SLOTS as usize * SLOT_LEN], SLOT_LEN);
    let root = roots[0].chain()[0].der();
    let initial = Credentials { certificate: held.der(), secret_key: &[], root };
    let new_key = NewKey::Signing(&ed25519::KEY_GENERATOR, &ed25519::SIGNER);
    let mut device = Enrolment::open(flash, Slot(0), &initial, new_key, NOW).unwrap();
    if answers.first() != Some(&&status(false)[..]) {
        device.renew_with(flash, key.expose_secret(), key.public_key().bytes()).unwrap();
    }
    let (out, random, mut last) = (&mut [0; 512], &mut SeededRandom::new(2), 0..0);
    for &answer in answers {
        last = device.write_request(flash, random, out, &mut []).unwrap().1;
        accepted(device.read_answer(
            flash,
            (Code::CONTENT, answer),
            &[&ed25519::VERIFIER],
            &mut [],
        ));
    }
    let own = device.credentials(flash);
    assert_eq!(
        Certificate::parse(own.certificate).unwrap().public_key().bytes(),
        key.public_key().bytes()
    );
    assert!(roots.iter().any(|root| root.certificate().der() == own.root));
    out[last].to_vec()
}

fn run(input: &[u8]) {
    let [renewing, rolling] = [true, false].map(status);
    for before in [&[][..], &[&renewing[..]], &[&rolling[..]], &[&rolling[..], FLEET.link.der()]] {
        check_in(&[before, &[input]].concat());
    }
    black_box(Operation::Renew.status_in(input));
    black_box(accepted(Request::read(input)));
    assert!(!request::is_proved_by(input, b"a secret that the fuzzer lacks"));
}

fn seeds() -> Vec<Vec<u8>> {
    let certificates = [&FLEET.link, &FLEET.roots[1].chain()[0]].map(|it| it.der().to_vec());
    let (request, answer) =
        (check_in(&[&status(true), b""]), certs_only::write(&[FLEET.held.der()]));
    [status(true), request, answer, b"$est/sren/2.04".to_vec()]
        .into_iter()
        .chain(certificates)
        .collect()
}
