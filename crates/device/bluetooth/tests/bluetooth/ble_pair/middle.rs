//! A party in the middle.

use pqair_bluetooth::Event;
use pqair_crypto::kem::KemId::{MlKem768, X25519};
use pqair_time::Instant;

use super::*;
use crate::confusion::misled_victims;
use crate::harness::{
    AUTHENTICATED_METHODS, Generator, Wired, all_kems, assert_two_pairings_are_caught,
};

/// Each flight fits in one frame, or the first two in two each.
const LINK: Link = Link::gatt(517);

fn is_data(frame: &[u8]) -> bool {
    frame[0] < 0x80
}

#[test]
fn two_pairings_are_caught_by_every_method_but_just_works() {
    for kem in all_kems() {
        assert_two_pairings_are_caught(|method| unstarted(kem, method), |pair| start(pair, LINK));
    }
}

#[test]
fn no_claimed_capabilities_mislead_a_victim() {
    let end = |role, policy| pairing_with(&[MlKem512], role, policy, backoff());
    let pair = |[a, b]: [Policy; 2]| Pair::new(end(Role::Initiator, a), end(Role::Responder, b));
    assert_eq!(misled_victims(|policies| start(pair(policies), LINK)), []);
}

/// Changes each byte of each message in turn. Nobody may complete after receiving one.
fn assert_every_change_is_caught<'a>(make: impl Fn() -> Ble<'a>) {
    let mut honest = make();
    honest.run();
    let data = honest.log.iter().enumerate().filter(|(_, (_, (_, frame)))| is_data(frame));
    for (number, (sender, (_, frame))) in data {
        for at in 2..frame.len() {
            let mut pair = make();
            pair.run_editing(number, |frame| frame[at] ^= 1 << (at % 8));
            let has_completed = pair.end(sender.peer()).events.contains(&Event::Complete);
            assert!(!has_completed && !pair.both_complete(), "frame {number}, byte {at}");
        }
    }
}

#[test]
fn a_change_to_any_byte_of_any_message_is_caught() {
    for method in AUTHENTICATED_METHODS {
        assert_every_change_is_caught(|| pair_on(LINK, MlKem512, method));
    }
    let bonds = bonds(MlKem512, Method::Passkey);
    assert_every_change_is_caught(|| reconnecting(&bonds[0], &bonds, LINK));
}

#[test]
fn striking_the_best_kem_from_the_offers_is_caught() {
    for method in [Method::JustWorks, Method::NumericComparison, Method::Passkey] {
        let end = |role| pairing(&[MlKem768, X25519], role, method);
        let mut pair = start(Pair::new(end(Role::Initiator), end(Role::Responder)), LINK);
        pair.run_over(|_, _, (route, mut frame)| {
            if frame.starts_with(&[0, 0, 1]) {
                assert_eq!(std::mem::replace(&mut frame[10], 0x7f), 0x11);
            }
            vec![(route, frame)]
        });
        assert!(pair.failures().contains(&Some(Error::CommitmentMismatch)));
    }
}

#[test]
fn reflected_commitments_nonces_and_checks_are_caught() {
    // The peripheral's bodies are replaced by the central's last, so the offsets stay right.
    let mut pair = pair_on(LINK, MlKem512, Method::Passkey);
    let mut last = Vec::new();
    pair.run_over(|_, sender, (route, mut frame)| {
        match (frame.len(), sender) {
            (21, Role::Initiator) => last = frame[5..].to_vec(),
            (21, Role::Responder) => frame[5..].copy_from_slice(&last),
            _ => {}
        }
        vec![(route, frame)]
    });
    assert!(pair.failures().contains(&Some(Error::CommitmentMismatch)) && !pair.a.is_complete());

    let mut pair = pair_on(LINK, MlKem512, Method::OutOfBand);
    let mut check = Vec::new();
    pair.run_over(|_, sender, (route, mut frame)| {
        if let Some((_, [7, 0, 16, body @ ..])) = frame.split_last_chunk_mut::<19>() {
            match sender {
                Role::Responder => check = body.to_vec(),
                Role::Initiator => body.copy_from_slice(&check),
            }
        }
        vec![(route, frame)]
    });
    assert_eq!(pair.b.failure(), Some(Error::KeyMismatch));
}

#[test]
fn a_recorded_reconnection_cannot_be_played_again() {
    let bonds = bonds(MlKem512, Method::NumericComparison);
    let mut recorded = reconnecting(&bonds[0], &bonds, LINK);
    recorded.run();
    for victim in [Role::Initiator, Role::Responder] {
        let mut pair = reconnecting(&bonds[0], &bonds, LINK);
        let end = pair.end(victim);
        end.random = Generator::new(77);
        for (_, packet) in recorded.log.iter().filter(|(sender, _)| *sender != victim) {
            end.run(Instant::ZERO);
            end.handshake.deliver(packet, Instant::ZERO);
        }
        end.run(Instant::ZERO);
        assert_eq!(end.failure(), Some(Error::KeyMismatch));
    }
}
