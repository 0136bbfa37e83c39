//! Passkeys and comparison numbers, which a KEM's pairing keeps apart.

use pqair_bluetooth::{Digits, Error, Handshake, IoCapability};

use super::*;
use crate::confusion::misled_victims;
use crate::harness::Generator;

/// The party poses as a display with yes and no to one victim, and as a display to the other. It
/// knows the number that the first shows, so it would win if the user could type that.
#[test]
fn a_party_in_the_middle_cannot_have_a_comparison_number_typed_as_a_passkey() {
    let mut typing = pair(KemId::MlKem512, Method::Passkey);
    typing.run_unattended();
    assert_eq!(typing.a.handshake.passkey_len(), 7);
    for seed in 0..100 {
        let mut comparing = pair(KemId::X25519, Method::NumericComparison);
        comparing.a.random = Generator::new(10 + seed);
        comparing.run_unattended();
        let number = comparing.b.shown().unwrap().to_string();
        for typed in [&number[..], &number[..6], &number[1..]] {
            let typed: Digits = typed.parse().unwrap();
            assert_eq!(typing.a.handshake.enter_passkey(typed), Err(Error::InvalidPasskey));
        }
    }
    typing.run();
    assert_same_key(&typing);
}

/// The standard's six digits are the flawed twin. Version 0.1.0 had them with a KEM too.
#[test]
fn no_claimed_capabilities_mislead_a_victim_unless_the_numbers_are_the_standards() {
    let misled = |suite| {
        misled_victims(|[a, b]| {
            started(pairing(suite, Role::Initiator, a), pairing(suite, Role::Responder, b))
        })
    };
    assert_eq!(misled(KemId::MlKem512), []);
    let typing = (Role::Responder, IoCapability::KeyboardOnly, IoCapability::DisplayOnly);
    assert!(misled(KemId::P256).contains(&typing));
}

#[test]
fn neither_end_can_be_talked_down_to_six_digits() {
    for method in [Method::NumericComparison, Method::Passkey] {
        for (offer, victim) in [(0, Role::Responder), (1, Role::Initiator)] {
            let mut pair =
                started(tolerant(Role::Initiator, method), tolerant(Role::Responder, method));
            pair.run_editing(offer, |pdu| pdu[5] = 0);
            assert_eq!(pair.end(victim).failure(), Some(Error::NoCheckDigit));
            assert_eq!(pair.end(victim.peer()).failure(), Some(Error::PeerRefused(0x18)));
        }
    }
}

#[test]
fn a_classical_peer_gets_the_standards_six_digits() {
    let b = pairing(KemId::P256, Role::Responder, policy(Method::Passkey, Role::Responder));
    let mut pair = started(tolerant(Role::Initiator, Method::Passkey), b);
    pair.run();
    assert_same_key(&pair);
    assert_eq!((pair.a.handshake.passkey_len(), pair.b.shown().unwrap().count()), (6, 6));
}

#[test]
fn two_keyboards_get_no_passkey_with_a_kem() {
    let end = |role| pairing(KemId::MlKem512, role, Policy::new(IoCapability::KeyboardOnly));
    let mut pair = started(end(Role::Initiator), end(Role::Responder));
    pair.run();
    assert_eq!(pair.b.failure(), Some(Error::JustWorksRefused));
}
