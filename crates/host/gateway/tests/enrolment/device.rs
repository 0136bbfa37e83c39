//! Enrolment and renewal, as a device goes through them.

use std::time::Duration;

use pqair_crypto::signature::SignatureId;
use pqair_edhoc::coap::Code;
use pqair_enrol::Operation::{Challenge, Enrol, Renew, Status};
use pqair_enrol::{Error, NewKey, Next, SLOTS, renewal_due};
use pqair_gateway::enrolment::{Refusal, records};
use pqair_pki::host::{SystemRandom, verifiers};
use pqair_pki::{Certificate, UnixTime, certs_only};
use pqair_storage::{MappedStorage, Slot};

use crate::world::{Device, ECDSA, ED25519, Failure, ML_DSA, ML_KEM, World, days_ago, leaf};

/// Fails unless the stored key is that of the stored certificate.
fn assert_key_fits(device: &Device, new_key: NewKey<'_>) {
    let (own, scratch) = (device.credentials(), &mut vec![0; 20_000]);
    let public_key = Certificate::parse(own.certificate).unwrap().public_key().bytes();
    match new_key {
        NewKey::Signing(_, signer) => {
            let mut signature = vec![0; signer.info().signature_len];
            let (random, message) = (&mut SystemRandom, &mut [&b"message"[..]]);
            signer.sign(random, own.secret_key, &[], message, &mut signature, scratch).unwrap();
            let verifier = verifiers().iter().find(|it| it.info().id == signer.info().id).unwrap();
            verifier.verify(public_key, &[], message, &signature, scratch).unwrap();
        }
        // The challenge has shown that much.
        NewKey::Kem(kem) => assert_eq!(own.secret_key.len(), kem.secret_key_len()),
    }
}

#[test]
fn a_device_enrols_with_a_key_of_its_own_and_its_factory_credential_is_spent() {
    let world = World::new();
    for (name, new_key) in [("a", ECDSA), ("b", ED25519), ("c", ML_DSA), ("d", ML_KEM)] {
        let mut device = world.device(name, new_key);
        let factory = world.connect(device.certificate.der()).unwrap();
        assert_eq!(world.gateway().check(&factory), Err(Refusal::FromFactory));

        device.check_in(&world).unwrap();
        let challenge = matches!(new_key, NewKey::Kem(_)).then_some(Challenge);
        let expected = [Some(Status), challenge, Some(Enrol), Some(Status)];
        assert_eq!(device.asked, Vec::from_iter(expected.into_iter().flatten()));
        assert_key_fits(&device, new_key);
        let peer = world.connect(device.credentials().certificate).unwrap();
        assert_eq!((peer.identity(), world.gateway().check(&peer)), (name, Ok(())));
        assert_eq!(world.ask(&factory, Status, &[]), Err(Refusal::Spent));
        let has_old_key =
            |slot| device.flash.slot(Slot(slot)).windows(9).any(|it| it == b"factory's");
        assert!(!(0..SLOTS).any(has_old_key));

        let erases = device.flash.erases;
        device.reset().unwrap();
        device.check_in(&world).unwrap();
        assert_eq!((&device.asked[..], device.flash.erases), (&[Status][..], erases));
    }
}

#[test]
fn the_gateways_date_says_when_renewal_is_due_and_does_not_outlive_a_reset() {
    let world = World::new();
    let mut device = world.device("meter", ED25519);
    device.reset().unwrap();
    assert!(device.enrolment.as_ref().unwrap().date() < days_ago(700));
    device.check_in(&world).unwrap();
    assert!(device.enrolment.as_ref().unwrap().date() > days_ago(1));
    let first = device.credentials().certificate.to_vec();
    let due = renewal_due(&Certificate::parse(&first).unwrap()).as_secs();
    assert!((240..290).contains(&((due - UnixTime::now().as_secs()) / 86_400)));

    for (date, asked) in [(due - 1, &[Status][..]), (due, &[Status, Renew, Status])] {
        let dated = |operation, (_, body): &mut (Code, Vec<u8>)| {
            if operation == Status {
                body[..8].copy_from_slice(&date.to_be_bytes());
            }
        };
        device.check_in_with(&world, dated).unwrap();
        assert_eq!(device.asked, asked);
    }
    assert_ne!(device.credentials().certificate, first);
    device.reset().unwrap();
    assert!(device.enrolment.as_ref().unwrap().date() <= UnixTime::now());
}

#[test]
fn a_check_in_renews_once_even_if_the_new_certificate_is_due_at_once() {
    let mut world = World::new();
    world.lifetime = Duration::from_secs(600);
    world.restart();
    let mut device = world.device("meter", ED25519);
    for second in [Enrol, Renew, Renew] {
        device.check_in(&world).unwrap();
        assert_eq!(device.asked, [Status, second, Status]);
    }
}

#[test]
fn power_may_fail_anywhere_in_an_enrolment_and_a_move_to_a_new_root() {
    let mut world = World::new();
    world.roll(SignatureId::Ed25519);
    let mut cuts = 0;
    for bytes in (0..).step_by(41) {
        let mut device = world.device(&format!("meter-{bytes}"), ED25519);
        device.flash.cut_power_after(bytes);
        if device.check_in(&world).is_ok() {
            break;
        }
        assert!(device.flash.is_off());
        device.flash.restore_power();
        device.reset().unwrap();
        device.check_in(&world).unwrap_or_else(|failure| panic!("{bytes}: {failure:?}"));

        assert_key_fits(&device, ED25519);
        assert_eq!(device.credentials().root, world.roots[1].certificate().der());
        assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
        let known = records::of_device(&world.store, &format!("meter-{bytes}")).unwrap();
        assert_eq!(known.len(), 2, "{bytes}: the factory's certificate, and one more");
        cuts += 1;
    }
    assert!(cuts > 100, "{cuts}");
}

#[test]
fn the_old_credential_serves_until_the_new_one_has_worked() {
    let world = World::new();
    let mut device = world.device("meter", ED25519);
    device.check_in(&world).unwrap();
    let old = device.credentials().certificate.to_vec();

    // The certificate's last byte is in its signature, which only the gateway checks.
    device.enrolment.as_mut().unwrap().renew_early();
    let damage = |operation, (_, body): &mut (Code, Vec<u8>)| {
        let last = body.len() - 3;
        body[last] ^= u8::from(operation == Renew);
    };
    for _ in 0..2 {
        device.check_in_with(&world, damage).unwrap();
        assert_eq!(device.credentials().certificate, old);
        assert_key_fits(&device, ED25519);
    }
    device.check_in(&world).unwrap();
    device.check_in(&world).unwrap();
    assert_ne!(device.credentials().certificate, old);
    assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
    assert_eq!(records::of_device(&world.store, "meter").unwrap().len(), 3);
}

#[test]
fn a_certificate_for_another_key_is_not_stored() {
    let world = World::new();
    let mut device = world.device("meter", ED25519);
    let other = leaf(&world.roots[0], "meter", SignatureId::Ed25519, UnixTime::NEVER);
    let bodies = [certs_only::write(&[other.der()]), other.der().to_vec()];
    for (body, error) in bodies.into_iter().zip([Error::WrongCertificate, Error::BadAnswer]) {
        let outcome = device.check_in_with(&world, |operation, answer| {
            if operation == Enrol {
                answer.1 = body.clone();
            }
        });
        assert_eq!(outcome, Err(Failure::Device(error)));
        assert_eq!(device.credentials().certificate, device.certificate.der());
    }
}

#[test]
fn an_answer_on_the_old_connection_does_not_end_a_trial() {
    let world = World::new();
    let mut device = world.device("meter", ED25519);
    device.reset().unwrap();
    let stale = world.connect(device.certificate.der()).unwrap();
    let (enrolment, flash) = (device.enrolment.as_mut().unwrap(), &mut device.flash);
    let mut step = || {
        let out = &mut [0; 400];
        let (operation, body) = enrolment.write_request(flash, &mut SystemRandom, out, &mut [])?;
        let answer = world.ask(&stale, operation, &out[body]).unwrap();
        enrolment.read_answer(flash, (Code::CONTENT, &answer), &[], &mut [])
    };
    let expected =
        [Ok(Next::Request), Ok(Next::Reconnect), Ok(Next::Reconnect), Err(Error::StaleConnection)];
    assert_eq!([(); 4].map(|()| step()), expected);
    assert!(enrolment.is_on_trial());
}

#[test]
fn an_answers_topic_gives_its_status() {
    assert_eq!(Enrol.status_in(b"$est/sen/2.04"), Some(Code::CHANGED));
    assert_eq!(Renew.status_in(b"$est/sren/4.29"), Some(Code::TOO_MANY_REQUESTS));
    for other in ["$est/sen", "$est/sren/2.04", "$est/sen/2.32", "$est/sen/0.01", "$est/sen/2.040"]
    {
        assert_eq!(Enrol.status_in(other.as_bytes()), None, "{other}");
    }
}
