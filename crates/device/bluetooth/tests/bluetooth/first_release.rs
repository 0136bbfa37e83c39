//! Peers that run version 0.1.0 as it was first released, and what they stored.
//!
//! `data/first-release.json` holds what such a peer sent in live handshakes with this crate, whose
//! random bytes counted up from 0. `accepted` is the hash of what that peer took from us, Acks aside.
//! The bonds and the link key are from pairings between two such peers.

use pqair_bluetooth::ble::{Characteristic, Endpoint, Link, Route};
use pqair_bluetooth::ble_pair::{self, Bond, Delivery, frame_name};
use pqair_bluetooth::bredr::{self, PiconetRole};
use pqair_bluetooth::{Error, Method, Role};
use pqair_crypto::Secret;
use pqair_crypto::hash::sha256;
use pqair_crypto::kem::KemId::{MlKem512, X25519};
use pqair_testkit::hex_field;
use pqair_time::Instant;
use serde_json::Value;

use crate::harness::{End, Wired, backoff, buffer, kems, policy};

const ROLES: [Role; 2] = [Role::Initiator, Role::Responder];

fn recording(name: &str, role: Role) -> Value {
    let all: Value = serde_json::from_str(include_str!("../data/first-release.json")).unwrap();
    all[format!("{name} as {role:?}")].clone()
}

/// Plays the peer's part to `handshake`, and checks that it answers as it did then.
fn replay<H: Wired>(
    handshake: H,
    recording: &Value,
    wrap: impl Fn(Vec<u8>) -> H::Message,
    is_hashed: impl Fn(&[u8]) -> bool,
    mut application: impl FnMut(&mut H),
) -> End<H> {
    let (mut end, now) = (End::new(handshake, 0), Instant::ZERO);
    end.random.counts_from = Some(0);
    let mut sent = end.run(now);
    for message in recording["received"].as_array().unwrap() {
        end.handshake.deliver(&wrap(hex::decode(message.as_str().unwrap()).unwrap()), now);
        sent.extend(end.run(now));
        end.answer(end.shown());
        sent.extend(end.run(now));
        application(&mut end.handshake);
        sent.extend(end.run(now));
    }
    let sent = sent.iter_mut().map(|it| &H::bytes(it)[..]).filter(|it| is_hashed(it));
    let mut digest = [0; 32];
    sha256(&sent.collect::<Vec<_>>(), &mut digest);
    assert_eq!(digest[..], hex_field(recording, "accepted"));
    end
}

/// Each end sends two messages, of 512 ones and then twos.
fn assert_talks(mut pairing: ble_pair::Pairing, role: Role, recording: &Value) {
    let route = match role {
        Role::Initiator => Route::Notify(Characteristic::PairToCentral),
        Role::Responder => Route::WriteCommand(Characteristic::PairToPeripheral),
    };
    let messages = [[1; 512], [2; 512]];
    let (mut unsent, mut read) = (messages.iter(), Vec::new());
    let talk = |pairing: &mut ble_pair::Pairing| {
        assert_ne!(pairing.delivery(), Delivery::Confirmed, "that peer proves nothing");
        read.extend(pairing.read().map(<[u8]>::to_vec));
        if pairing.can_send() {
            unsent.next().inspect(|message| pairing.send(*message).unwrap());
        }
    };
    pairing.start(Link::gatt(185)).unwrap();
    let end = replay(pairing, recording, |it| (route, it), |it| frame_name(it) == "data", talk);
    assert_eq!(read, messages);
    assert!(end.handshake.can_send() && end.handshake.delivery() == Delivery::Unknown);
    let mut key = [0; 32];
    end.handshake.export_key(b"test", &mut key).unwrap();
    assert_eq!(key[..], hex_field(recording, "key"));
}

#[test]
fn its_ble_pair_pairs_and_exchanges_messages_over_gatt() {
    for role in ROLES {
        let (kems, policy) = (kems(role, &[MlKem512]), policy(Method::NumericComparison, role));
        let pairing = ble_pair::Pairing::new(kems, policy, backoff(), buffer(4000)).unwrap();
        assert_talks(pairing, role, &recording("ble-pair", role));
    }
}

#[test]
fn its_bonds_open_and_reconnect_with_it() {
    for role in ROLES {
        let recording = recording("reconnection", role);
        let bonds = [Bond::from_bytes(&hex_field(&recording, "stored")).unwrap()];
        let outcome = bonds[0].outcome();
        assert_eq!((outcome.kem, outcome.method), (MlKem512, Method::Passkey));
        let pairing = match role {
            Role::Initiator => ble_pair::Pairing::reconnect(&bonds[0], buffer(2000)),
            // That peer offers no renewal, so it is answered as before and the bond stays.
            Role::Responder => ble_pair::Pairing::bonded_only(&bonds, buffer(2000))
                .and_then(|mut it| it.renew_bond().map(|()| it)),
        };
        assert_talks(pairing.unwrap(), role, &recording);
    }
}

fn classic<'a>(
    mut pairing: bredr::Pairing<'a>,
    role: Role,
    recording: &Value,
) -> End<bredr::Pairing<'a>> {
    let place = [PiconetRole::Central, PiconetRole::Peripheral][role as usize];
    pairing.use_backoff(backoff()).unwrap();
    pairing.start(bredr::Link::new(place, [role as u8; 6], [role.peer() as u8; 6])).unwrap();
    replay(pairing, recording, |pdu| pdu, |_| true, |_| {})
}

#[test]
fn its_classic_pairing_goes_on_without_digits_and_is_refused_with_them() {
    for role in ROLES {
        for method in [Method::JustWorks, Method::NumericComparison, Method::Passkey] {
            let recording = recording(&format!("classic {method:?}"), role);
            let pairing =
                bredr::Pairing::new(kems(role, &[X25519]), policy(method, role), buffer(999));
            let end = classic(pairing.unwrap(), role, &recording);
            if method == Method::JustWorks {
                assert_eq!(
                    end.handshake.link_key().unwrap().expose()[..],
                    hex_field(&recording, "key")
                );
            } else {
                assert_eq!(end.failure(), Some(Error::NoCheckDigit));
            }
        }
    }
}

#[test]
fn its_link_keys_authenticate_with_it() {
    for role in ROLES {
        let recording = recording("link key", role);
        let link_key = Secret::copy_of(&hex_field(&recording, "stored").try_into().unwrap());
        let end = classic(bredr::Pairing::with_link_key(role, &link_key), role, &recording);
        let mut key = Secret::zeroed();
        end.handshake.encryption_key(&mut key).unwrap();
        assert_eq!(key.expose()[..], hex_field(&recording, "key"));
    }
}
