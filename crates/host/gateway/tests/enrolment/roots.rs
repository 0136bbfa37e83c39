//! A root's successor.

use pqair_crypto::signature::SignatureId::{EcdsaP256, Ed25519, MlDsa44};
use pqair_enrol::Error::{BadSuccessor, NotASuccessor};
use pqair_enrol::Operation::{Challenge, Link, Renew, Status, Successor};
use pqair_mock::keys::{key, self_signed};
use pqair_pki::Error::{BadSignature, ClassicalKey, WrongIssuer};
use pqair_pki::UnixTime;
use pqair_pki::host::{Identity, SystemRandom, Template};

use crate::world::{ED25519, Failure, ML_KEM, World, days_ago};

#[test]
fn a_device_follows_its_root_through_two_successors_and_keeps_its_identity() {
    let mut world = World::new();
    let mut device = world.device("O=Acme, CN=meter 7", ML_KEM);
    device.check_in(&world).unwrap();
    world.roll(EcdsaP256);
    world.roll(MlDsa44);

    device.check_in(&world).unwrap();
    let moves = [Status, Link, Successor, Status, Link, Successor, Status];
    assert_eq!(device.asked, [&[Status, Challenge, Renew][..], &moves].concat());
    let own = device.credentials();
    assert_eq!(own.root, world.roots[2].certificate().der());
    let peer = world.connect(own.certificate).unwrap();
    assert!(peer.certificate().unwrap().claims_issuer(&world.roots[2].certificate()));
    assert_eq!(peer.identity(), "O=Acme,CN=meter%207");
}

#[test]
fn the_old_root_stays_until_the_gateway_has_proved_itself_under_the_new() {
    let mut world = World::new();
    let mut device = world.device("meter", ED25519);
    world.roll(Ed25519);
    world.serves_under = 1;
    device.check_in(&world).unwrap();
    let erases = device.flash.erases;
    device.check_in(&world).unwrap();
    assert_eq!(device.credentials().root, world.roots[0].certificate().der());
    assert_eq!(device.flash.erases, erases);

    world.serves_under = 2;
    device.check_in(&world).unwrap();
    assert_eq!(device.credentials().root, world.roots[1].certificate().der());
    assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
}

#[test]
fn a_successor_that_the_operator_withdraws_is_dropped() {
    let mut world = World::new();
    let mut device = world.device("meter", ED25519);
    world.roll(Ed25519);
    world.serves_under = 1;
    // The certificate of the withdrawn root must not be the device's only one.
    device
        .check_in_with(&world, |operation, answer| {
            if operation == Status {
                answer.1[8] = 0;
            }
        })
        .unwrap();
    assert!(device.enrolment.as_ref().unwrap().is_on_trial());
    world.roots.pop();
    world.restart();
    device.check_in(&world).unwrap();
    assert!(!device.enrolment.as_ref().unwrap().is_on_trial());
    assert_eq!(device.credentials().root, world.roots[0].certificate().der());
}

#[test]
fn only_what_the_root_has_named_as_its_successor_is_taken() {
    let mut world = World::new();
    world.roll(MlDsa44);
    let mut device = world.device("meter", ML_KEM);
    device.check_in(&world).unwrap();
    world.roll(MlDsa44);

    let root = &world.roots[1];
    let ca = |name: &str, start| Template::ca(start..=UnixTime::NEVER).with_subject(name).unwrap();
    let stranger = self_signed(&ca("root", days_ago(0)), MlDsa44);
    let issue = |by: &Identity, template, id| {
        by.issue(&template, key(id).public_key(), &mut SystemRandom).unwrap().der().to_vec()
    };
    let leaf = Template::leaf(&[], days_ago(0)..=UnixTime::NEVER).with_subject("root").unwrap();
    let mut damaged = world.roots[2].certificate().der().to_vec();
    let in_signature = damaged.len() - 1000;
    damaged[in_signature] ^= 1;
    for (replaced, body, error) in [
        (Link, issue(root, ca("an intermediate", days_ago(0)), MlDsa44), NotASuccessor),
        (Link, issue(root, leaf, MlDsa44), NotASuccessor),
        (Link, issue(root, ca("root", days_ago(9)), MlDsa44), NotASuccessor),
        (Link, root.certificate().der().to_vec(), NotASuccessor),
        (Link, issue(root, ca("root", days_ago(0)), Ed25519), BadSuccessor(ClassicalKey)),
        (Link, issue(&stranger, ca("root", days_ago(0)), MlDsa44), BadSuccessor(WrongIssuer)),
        (Successor, stranger.certificate().der().to_vec(), NotASuccessor),
        (Successor, damaged, BadSuccessor(BadSignature)),
    ] {
        let outcome = device.check_in_with(&world, |operation, answer| {
            if operation == replaced {
                answer.1 = body.clone();
            }
        });
        assert_eq!(outcome, Err(Failure::Device(error)));
        assert_eq!(device.credentials().root, root.certificate().der());
    }
}
