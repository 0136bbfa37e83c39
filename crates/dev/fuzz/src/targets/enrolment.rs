//! The answers of a check-in, and the requests that a gateway reads.

use std::hint::black_box;
use std::sync::LazyLock;

use pqair_crypto::ed25519;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::SignatureId::Ed25519;
use pqair_edhoc::coap::Code;
use pqair_endpoint::SeededRandom;
use pqair_enrol::{Credentials, Enrolment, NewKey, Operation, SLOTS, Status};
use pqair_host::Peer;
use pqair_pki::host::{CertificateBuf, Identity, PrivateKey, Request};
use pqair_pki::{CaId, Certificate, UnixTime, certs_only, request};
use pqair_storage::{Kind, Slot};
use pqair_testkit::Flash;

use super::chains::Credulous;
use super::flash::{self, SLOT_LEN};
use super::fleet::FLEET;
use super::{NOW, accepted, joined, pieces};
use crate::Part;

pub const ANSWERS: Part = Part { run, seeds };
pub const ROLLOVER: Part = Part {
    run: |input| drop(converse(&mut Flash::new(SLOTS.into(), SLOT_LEN), input)),
    seeds: conversations,
};
pub const KEYSTORE: Part = Part { run: restart, seeds: keystores };

/// The root's successor, and the certificate by which the root vouches for it.
static SUCCESSOR: LazyLock<(Identity, CertificateBuf)> = LazyLock::new(|| {
    let random = &mut SeededRandom::new(3);
    let key = PrivateKey::generate(Ed25519, random).unwrap();
    FLEET[0].successor(key, NOW..=UnixTime::NEVER, random).unwrap()
});

/// The device's certificate.
fn held() -> &'static [u8] {
    FLEET[2].chain()[0].der()
}

fn status(issues: bool) -> Vec<u8> {
    let thumbprint = *Peer::new(held(), None, None).fingerprint().first_chunk().unwrap();
    let replaced_roots = &[CaId::of(&FLEET[0].certificate()).0];
    Status { date: NOW, issues, must_renew: true, only_enrols: false, thumbprint, replaced_roots }
        .bytes()
        .collect()
}

const SIGNING: NewKey<'_> = NewKey::Signing(&ed25519::KEY_GENERATOR, &ed25519::SIGNER);

fn open(flash: &mut Flash, new_key: NewKey<'static>) -> Option<Enrolment<'static>> {
    let (secret_key, root) = (FLEET[2].key().expose_secret(), FLEET[0].chain()[0].der());
    let initial = Credentials { certificate: held(), secret_key, root };
    accepted(Enrolment::open(flash, Slot(0), &initial, new_key, NOW))
}

/// Gives a device these answers in turn. Returns its last request.
fn check_in(answers: &[&[u8]]) -> Vec<u8> {
    let (roots, key) = ([&FLEET[0], &SUCCESSOR.0], FLEET[2].key());
    let flash = &mut Flash::new(SLOTS.into(), SLOT_LEN);
    let mut device = open(flash, SIGNING).unwrap();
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
    for before in [&[][..], &[&renewing[..]], &[&rolling[..]], &[&rolling[..], SUCCESSOR.1.der()]] {
        check_in(&[before, &[input]].concat());
    }
    black_box(Operation::Renew.status_in(input));
    black_box(accepted(Request::read(input)));
    assert!(!request::is_proved_by(input, b"a secret that the fuzzer lacks"));
}

fn seeds() -> Vec<Vec<u8>> {
    let certificates = [&SUCCESSOR.1, &SUCCESSOR.0.chain()[0]].map(|it| it.der().to_vec());
    let (request, answer) = (check_in(&[&status(true), b""]), certs_only::write(&[held()]));
    [status(true), request, answer, b"$est/sren/2.04".to_vec()]
        .into_iter()
        .chain(certificates)
        .collect()
}

/// Check-ins in which every signature holds. Each answer begins with its code, and the input with
/// the kind of the device's next key. Gives the root that the device ends up with.
fn converse(flash: &mut Flash, input: &[u8]) -> Option<Vec<u8>> {
    let (kind, answers) = input.split_first()?;
    let new_key = [SIGNING, NewKey::Kem(&ml_kem_512::SMALL_DECAPSULATOR)][usize::from(kind & 1)];
    let (mut device, random) = (open(flash, new_key)?, &mut SeededRandom::new(2));
    if kind & 2 != 0 {
        let key = FLEET[2].key();
        accepted(device.renew_with(flash, key.expose_secret(), key.public_key().bytes()));
    }
    let (out, scratch) = (&mut [0; 4096], &mut [0; 4096]);
    for (code, body) in pieces(answers).take(12).filter_map(<[u8]>::split_first) {
        let asked = device.write_request(flash, random, out, scratch);
        let read = asked
            .and_then(|_| device.read_answer(flash, (Code(*code), body), &[&Credulous], scratch));
        if accepted(read).is_none() {
            device.fall_back();
        }
        accepted(device.renewal_due(flash));
    }
    Some(device.credentials(flash).root.to_vec())
}

fn conversation(kind: u8, answers: &[&[u8]]) -> Vec<u8> {
    let coded = answers.iter().flat_map(|it| joined(&[&[&[Code::CONTENT.0], *it].concat()]));
    [kind].into_iter().chain(coded).collect()
}

fn rollover() -> Vec<u8> {
    conversation(0, &[&status(false), SUCCESSOR.1.der(), SUCCESSOR.0.chain()[0].der()])
}

fn conversations() -> Vec<Vec<u8>> {
    let root = converse(&mut Flash::new(SLOTS.into(), SLOT_LEN), &rollover());
    assert_eq!(root.unwrap(), SUCCESSOR.0.chain()[0].der());
    let certificate = certs_only::write(&[held()]);
    let by_kem = conversation(1, &[&status(true), &[0; 768], &certificate]);
    let path = certs_only::write(&[FLEET[0].chain()[0].der()]);
    let renewal = conversation(2, &[&status(true), &certificate, &status(true), &path]);
    vec![rollover(), renewal, by_kem]
}

fn kind_in(slot: u16) -> Kind {
    if slot < 4 { Kind::CREDENTIAL } else { Kind::TRUST_ANCHORS }
}

/// A device wakes up to these records, and checks in.
fn restart(input: &[u8]) {
    let flash = &mut flash::holding(SLOTS, input, kind_in);
    converse(flash, &conversation(0, &[&status(true), held()]));
}

fn keystores() -> Vec<Vec<u8>> {
    let mut flash = Flash::new(SLOTS.into(), SLOT_LEN);
    converse(&mut flash, &rollover());
    vec![flash::contents(&mut flash, SLOTS, kind_in)]
}
