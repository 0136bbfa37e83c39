//! What a device gives up, and on whose word.

use pqair_crypto::signature::SignatureId::Ed25519;
use pqair_edhoc::coap::Code;
use pqair_enrol::Operation::{Challenge, Enrol, Link, Path, Renew, Status, Successor};
use pqair_enrol::{Error, Next};
use pqair_gateway::enrolment::{Refusal, records};
use pqair_host::Peer;
use pqair_mock::keys::key;
use pqair_pki::Error::{BadSignature, NotACa, UnknownIssuer};
use pqair_pki::host::{Identity, Reason, Request, SystemRandom, Template, verifiers};
use pqair_pki::{Purpose, UnixTime, certs_only};

use crate::world::{Device, ECDSA, ED25519, Failure, ML_KEM, World, days_ago, request, root};

/// Gives the device's next request to `answer`, whatever its connection.
fn step(device: &mut Device, answer: impl FnOnce(&[u8]) -> (Code, Vec<u8>)) -> Result<Next, Error> {
    let (enrolment, flash) = (device.enrolment.as_mut().unwrap(), &mut device.flash);
    let (out, scratch) = (&mut [0; 4000], &mut vec![0; 20_000]);
    let (_, body) = enrolment.write_request(flash, &mut SystemRandom, out, scratch)?;
    let (code, body) = answer(&out[body]);
    enrolment.read_answer(flash, (code, &body), verifiers(), scratch)
}

fn honest_step(device: &mut Device, world: &World, peer: &Peer) -> Result<Next, Error> {
    let operation = device.enrolment.as_ref().unwrap().operation();
    step(device, |body| match world.ask(peer, operation, body) {
        Ok(answer) => (Code::CONTENT, answer),
        Err(refusal) => (refusal.code(), Vec::new()),
    })
}

/// A device that has stored its first certificate, has failed to connect with it, and is back on
/// the factory's. Gives those two.
fn after_a_failed_trial(world: &World) -> (Device, Vec<u8>, Peer) {
    let mut device = world.device("meter", ED25519);
    device.reset().unwrap();
    let factory = world.connect(device.certificate.der()).unwrap();
    let steps = [(); 2].map(|()| honest_step(&mut device, world, &factory));
    assert_eq!(steps, [Ok(Next::Request), Ok(Next::Reconnect)]);
    let new = device.credentials().certificate.to_vec();
    assert!(device.enrolment.as_mut().unwrap().fall_back());
    (device, new, factory)
}

#[test]
fn a_device_keeps_the_key_whose_use_has_just_spent_the_factorys() {
    let world = World::new();
    let (mut device, new, factory) = after_a_failed_trial(&world);
    assert_eq!(honest_step(&mut device, &world, &factory), Ok(Next::Request));
    // The gateway that saw the trial tells the store only now.
    world.connect(&new).unwrap();
    assert_eq!(honest_step(&mut device, &world, &factory), Err(Error::Refused(Code::FORBIDDEN)));
    device.reset().unwrap();
    device.check_in(&world).unwrap();
    assert_eq!(device.credentials().certificate, new);
}

#[test]
fn a_late_note_of_a_use_does_not_supersede_a_certificate_for_the_same_key() {
    let mut world = World::new();
    let (factory, own) = (world.factory_certificate("meter"), request("meter", &key(Ed25519)));
    let first = world.renew_by(factory.der(), &own).unwrap();
    world.roll(Ed25519);
    let second = world.renew_by(factory.der(), &own).unwrap();
    world.connect(&first).unwrap();
    assert_eq!(world.renew(factory.der()), Err(Refusal::Spent));
    let known = records::of_device(&world.store, "meter").unwrap();
    assert!(first != second && known.iter().all(|it| it.revocation().is_none()));
}

#[test]
fn a_key_that_is_revoked_on_trial_gives_way_to_another() {
    let mut world = World::new();
    let (mut device, revoked, _) = after_a_failed_trial(&world);
    world.revoke(&revoked, Reason::KeyCompromise);
    world.admit("meter");
    assert_eq!(device.check_in(&world), Err(Failure::Device(Error::Refused(Code::CONFLICT))));
    device.check_in(&world).unwrap();
    let peer = world.connect(device.credentials().certificate).unwrap();
    assert_eq!(world.gateway().check(&peer), Ok(()));
}

/// Plays a gateway that has `signer` certify the device's next key, and gives `path` if asked.
fn pose(device: &mut Device, signer: &Identity, path: &[&[u8]]) -> Result<Next, Error> {
    let status = |device: &Device| {
        let own = Peer::new(device.credentials().certificate, None, None);
        let status = pqair_enrol::Status {
            date: UnixTime::now(),
            issues: true,
            must_renew: true,
            only_enrols: false,
            thumbprint: *own.fingerprint().first_chunk().unwrap(),
            replaced_roots: &[],
        };
        (Code::CONTENT, status.bytes().collect())
    };
    loop {
        let (status, operation) = (status(device), device.enrolment.as_ref().unwrap().operation());
        let next = step(device, |body| match operation {
            Renew => {
                let leaf = Template::leaf(&[Purpose::Client], days_ago(0)..=UnixTime::NEVER);
                let (leaf, key) =
                    (leaf.with_subject("meter").unwrap(), Request::read(body).unwrap());
                let new = signer.issue(&leaf, key.public_key(), &mut SystemRandom).unwrap();
                (Code::CHANGED, certs_only::write(&[new.der()]))
            }
            Path => (Code::CONTENT, certs_only::write(path)),
            _ => status,
        });
        if !matches!(next, Ok(Next::Request | Next::Reconnect)) {
            return next;
        }
    }
}

#[test]
fn the_gateways_key_alone_cannot_take_a_devices_credential_away() {
    let world = World::new();
    let mut device = world.device("meter", ED25519);
    device.check_in(&world).unwrap();
    let good = device.credentials().secret_key.to_vec();

    // The gateway's key, in its own certificate and in a CA's that it has made for itself.
    let (own, always) = (key(Ed25519), || days_ago(1)..=UnixTime::NEVER);
    let server = Template::leaf(&[Purpose::Server], always()).with_subject("gateway").unwrap();
    let server = world.roots[0].issue(&server, own.public_key(), &mut SystemRandom).unwrap();
    let ca = Template::ca(always()).with_subject("gateway").unwrap();
    let ca = Identity::self_signed(&ca, own, &mut SystemRandom).unwrap();
    let (namesake, real) = (root("root"), world.roots[0].certificate().der());
    for (signer, path, cause) in [
        (&ca, &[server.der()][..], NotACa),
        (&ca, &[ca.certificate().der()], UnknownIssuer),
        (&namesake, &[], UnknownIssuer),
        (&namesake, &[namesake.certificate().der(), real], BadSignature),
    ] {
        assert_eq!(pose(&mut device, signer, path), Err(Error::NotUnderRoot(cause)));
        device.reset().unwrap();
    }

    let enrolment = device.enrolment.as_mut().unwrap();
    assert!(enrolment.fall_back());
    assert_eq!(device.credentials().secret_key, good);
    device.reset().unwrap();
    (0..2).for_each(|_| device.check_in(&world).unwrap());
    assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
    world.connect(device.credentials().certificate).unwrap();
}

#[test]
fn a_certificate_from_an_intermediate_is_checked_through_its_path() {
    let mut world = World::new();
    let mut device = world.device("meter", ECDSA);
    for asked in [Enrol, Renew] {
        world.delegate();
        device.check_in(&world).unwrap();
        assert_eq!(device.asked, [Status, asked, Status, Path]);
        assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
    }

    // A path that is lost is asked for again, and costs no certificate.
    device.enrolment.as_mut().unwrap().renew_early();
    let lose = |operation, answer: &mut (Code, Vec<u8>)| {
        if operation == Path {
            answer.0 = Code::UNAVAILABLE;
        }
    };
    assert!(device.check_in_with(&world, lose).is_err());
    assert!(device.enrolment.as_ref().unwrap().is_on_trial());
    device.check_in(&world).unwrap();
    assert_eq!(device.asked, [Status, Path]);
}

#[test]
fn a_successor_that_is_not_offered_vouches_through_its_link() {
    let mut world = World::new();
    world.roll(Ed25519);
    world.delegate();
    let hide = |operation, answer: &mut (Code, Vec<u8>)| {
        if operation == Status {
            answer.1.truncate(17);
        }
    };
    let [mut stays, mut moves] = ["a", "b"].map(|name| world.device(name, ML_KEM));
    stays.check_in_with(&world, hide).unwrap();
    assert_eq!(stays.asked, [Status, Challenge, Enrol, Status, Path]);
    moves.check_in(&world).unwrap();
    assert_eq!(moves.asked, [Status, Challenge, Enrol, Status, Link, Successor, Status, Path]);
    assert!([stays, moves].iter().all(|it| !it.enrolment.as_ref().unwrap().is_on_trial()));
}
