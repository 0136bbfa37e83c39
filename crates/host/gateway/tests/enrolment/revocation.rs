//! Devices that are shut out or have expired, and their way back.

use std::fs;
use std::time::Duration;

use pqair_crypto::signature::SignatureId::Ed25519;
use pqair_enrol::Operation::{Enrol, Status};
use pqair_gateway::enrolment::{Refusal, records};
use pqair_gateway::store::{Location, StateKey, Store};
use pqair_host::pki::Issued;
use pqair_mock::keys::key;
use pqair_pki::host::{Reason, Revocation};
use pqair_testkit::{Postgres, assert_mentions};

use crate::world::{ED25519, Failure, World, days_ago, leaf, request};

fn shuts_out_until_admitted(mut world: World) {
    let (factory, neighbour) =
        (world.factory_certificate("meter"), world.factory_certificate("lock"));
    let stolen = request("meter", &key(Ed25519));
    let first = world.renew_by(factory.der(), &stolen).unwrap();
    let second = world.renew(&first).unwrap();
    let third = world.renew(&second).unwrap();
    let connected = world.connect(&third).unwrap();

    world.revoke(&second, Reason::Superseded);
    assert_mentions(world.connect(&second).unwrap_err(), &["it has been revoked"]);
    world.connect(&third).unwrap();

    world.revoke(&first, Reason::KeyCompromise);
    for other in [&third, factory.der()] {
        assert_mentions(world.connect(other).unwrap_err(), &["meter is shut out"]);
    }
    assert_eq!(world.gateway().check(&connected), Err(Refusal::ShutOut));
    assert_eq!(world.ask(&connected, Status, &[]), Err(Refusal::ShutOut));
    world.renew(neighbour.der()).unwrap();
    let listed = records::list(&world.store, &world.roots[0].certificate()).unwrap();
    assert_eq!((listed.len(), listed.iter().filter(|it| it.is_shut_out).count()), (4, 3));

    world.admit("meter");
    world.restart();
    assert!(world.connect(&third).is_ok() && world.connect(&first).is_err());
    assert_eq!(world.renew_by(factory.der(), &stolen), Err(Refusal::RevokedKey));
    world.connect(&world.renew(factory.der()).unwrap()).unwrap();
    assert_eq!(world.renew(factory.der()), Err(Refusal::Spent));

    world.revoke(&second, Reason::CessationOfOperation);
    assert!(world.connect(&third).is_err());

    // No gateway has seen this one, and no list has it.
    let unseen = leaf(&world.roots[0], "lamp", Ed25519, pqair_pki::UnixTime::NEVER);
    let revoke = |world: &World, reason| {
        let (serial_number, time) = (unseen.view().serial_number().into(), days_ago(0));
        let issued = Issued { holder: Some("lamp".into()), ..Issued::default() };
        let changed = [issued.after(&Revocation { serial_number, time, reason })];
        let revoked = records::revoke(&world.store, world.roots[0].chain(), &changed).unwrap();
        world.runtime.block_on(world.gateway().refresh()).unwrap();
        revoked.shut_out
    };
    let factory = world.factory_certificate("lamp");
    assert_eq!(revoke(&world, Reason::CertificateHold), ["lamp"]);
    assert_mentions(world.connect(factory.der()).unwrap_err(), &["lamp is shut out"]);
    // The gateway's list is a later one, and lacks the hold.
    world.restart();
    assert!(world.connect(factory.der()).is_ok() && world.connect(unseen.der()).is_ok());
    assert_eq!(revoke(&world, Reason::KeyCompromise), ["lamp"]);
    world.admit("lamp");
    assert_mentions(world.connect(unseen.der()).unwrap_err(), &["it has been revoked"]);
    world.renew(factory.der()).unwrap();
}

#[test]
fn a_revocation_shuts_out_all_of_a_device_until_it_is_let_back() {
    shuts_out_until_admitted(World::new());
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_same_holds_in_postgresql() {
    let (postgres, file) = (Postgres::start(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, "5e".repeat(16) + &"a7".repeat(16)).unwrap();
    let key = StateKey::read(file.path()).unwrap();
    let store = Store::open(&Location::Postgres(postgres.url()), Some(key)).unwrap();
    shuts_out_until_admitted(World::on(store));
}

#[test]
fn the_first_use_of_a_certificate_supersedes_those_that_were_never_used() {
    let world = World::new();
    let factory = world.factory_certificate("meter");
    let [copied, own] = [(); 2].map(|()| world.renew(factory.der()).unwrap());
    world.renew(&own).unwrap();
    let known = records::of_device(&world.store, "meter").unwrap();
    let revoked: Vec<_> = known.iter().filter_map(|it| it.revocation()).collect();
    assert_eq!(revoked.len(), 1);
    let serial = pqair_pki::Certificate::parse(&copied).unwrap().serial_number();
    assert_eq!((&revoked[0].serial_number[..], revoked[0].reason), (serial, Reason::Superseded));
}

#[test]
fn a_hold_shuts_out_until_it_is_lifted() {
    let mut world = World::new();
    let first = world.renew(world.factory_certificate("meter").der()).unwrap();
    let second = world.renew(&first).unwrap();
    world.revoke(&first, Reason::CertificateHold);
    assert!(world.connect(&second).is_err());
    world.revoke(&first, Reason::RemoveFromCrl);
    assert!(world.connect(&first).is_ok() && world.connect(&second).is_ok());
}

#[test]
fn revoking_what_a_device_came_with_shuts_out_what_it_has_since_got() {
    let mut world = World::new();
    let by_hand = leaf(&world.roots[0], "meter", Ed25519, pqair_pki::UnixTime::NEVER);
    let renewed = world.renew(by_hand.der()).unwrap();
    world.revoke(by_hand.der(), Reason::Unspecified);
    assert!(world.connect(&renewed).is_err());
}

#[test]
fn an_expired_device_comes_back_only_if_the_operator_lets_it() {
    let mut world = World::new();
    let mut device = world.device("meter", ED25519);
    device.certificate = leaf(&world.roots[0], "meter", Ed25519, days_ago(100));
    let Err(Failure::Handshake(why)) = device.check_in(&world) else { panic!() };
    assert_mentions(&why, &["expired"]);

    world.admit("meter");
    let peer = world.connect(device.certificate.der()).unwrap();
    assert_eq!(world.gateway().check(&peer), Err(Refusal::Expired));
    device.check_in(&world).unwrap();
    assert_eq!(device.asked, [Status, Enrol, Status]);
    assert_eq!(world.ask(&peer, Status, &[]), Err(Refusal::Spent));

    world.grace = Duration::from_hours(24 * 30);
    world.restart();
    let [recent, old] = [29, 31].map(|days| leaf(&world.roots[0], "lock", Ed25519, days_ago(days)));
    assert!(world.connect(old.der()).is_err());
    world.connect(&world.renew(recent.der()).unwrap()).unwrap();
    assert_eq!(world.renew(recent.der()), Err(Refusal::Spent));
}
