//! What a stolen bond opens, and what a lost message does to a bond.

use pqair_bluetooth::Event;
use pqair_bluetooth::ble_pair::Delivery;
use pqair_crypto::aead::{Aead, Aes256Ccm};
use pqair_crypto::hash::{hmac_sha256, sha256};
use pqair_time::Instant;

use super::lock::{Frame, Lock, Phone, copy_of};
use super::*;
use crate::harness::assert_page_shows;

fn hmac(key: &[u8], pieces: &[&[u8]]) -> [u8; 32] {
    let mut out = [0; 32];
    hmac_sha256(key, pieces, &mut out);
    out
}

/// Whether a thief who has `bond`, and works out those after it, reads the central's first record.
/// This follows the specification, and none of the library's code.
fn opens(bond: &Bond, log: &[(Role, Frame)]) -> bool {
    let (central, peripheral) = (stream(log, Role::Initiator), stream(log, Role::Responder));
    let Some((header, record)) = central.get(59..84).map(|it| it.split_at(3)) else { return false };
    let mut transcript = [0; 32];
    sha256(&[b"pqair ble-pair 1", &central[..21]], &mut transcript);
    let first: [u8; 32] = bond.as_bytes()[4..36].try_into().unwrap();
    std::iter::successors(Some(first), |it| Some(hmac(it, &[b"next"]))).take(4).any(|secret| {
        let key = hmac(&transcript, &[&secret]);
        let master = hmac(&key, &[b"master", &central[24..40], &peripheral[3..19]]);
        let (mut text, tag) = (record[..6].to_vec(), &record[6..]);
        let key = hmac(&master, &[b"central\x01"]);
        Aes256Ccm.open(&key, &[0; 13], header, &mut text, tag).is_ok() && text == b"unlock"
    })
}

#[test]
fn after_any_two_cuts_the_bond_serves_and_opens_nothing_that_was_sent() {
    let (mut lock, mut phones) = Lock::with_phones(2);
    let phone = &mut phones[1];
    let before = copy_of(&phone.bond);
    let whole = lock.reconnect_until(phone, usize::MAX).log;
    assert!(opens(&before, &whole), "the thief's method is wrong");
    let cuts = || 0..=whole.len();
    for frames in cuts().flat_map(|first| cuts().map(move |second| [first, second, second])) {
        for frames in frames {
            let log = lock.reconnect_until(phone, frames).log;
            lock.restart();
            assert!(!opens(&phone.bond, &log) && !opens(&lock.bond(1).unwrap(), &log), "{frames}");
        }
        assert_eq!(lock.admits(phone), Some(1), "{frames:?}");
        assert_eq!(lock.bond(1).unwrap().id(), phone.bond.id());
    }
    assert_eq!(lock.admits(&mut Phone::new(&before)), None);
}

#[test]
fn any_one_lost_frame_is_sent_again_and_both_ends_renew() {
    let (mut lock, mut phones) = Lock::with_phones(1);
    let phone = &mut phones[0];
    for lost in 0..lock.reconnect_until(phone, usize::MAX).log.len() {
        let mut pair = lock.connect_at(phone.reconnection(), Instant::ZERO);
        while !pair.both_complete() {
            lock.serve(&mut pair, phone, |number, _, it| {
                Vec::from_iter((number != lost).then_some(it))
            });
            assert_eq!(pair.failures(), [None, None]);
            pair.now += pqair_time::Duration::from_secs(1);
            pair.a.handshake.handle_timeout(pair.now);
            pair.b.handshake.handle_timeout(pair.now);
        }
        assert!(pair.a.handshake.has_renewed() && pair.b.handshake.has_renewed());
        assert_eq!(pair.a.handshake.delivery(), Delivery::Confirmed);
    }
}

#[test]
fn an_end_that_does_not_renew_reconnects_and_both_keep_the_bond() {
    let (mut lock, mut phones) = Lock::with_phones(1);
    let (phone, stored) = (&mut phones[0], [lock.bond(0).unwrap()]);
    let own = Pairing::bonded_only(&stored, buffer(MIN_BUFFER_LEN)).unwrap();
    let mut pair = start(Pair::new(phone.reconnection(), own), Link::gatt(23));
    pair.run();
    assert_same_key(&pair);
    assert!(!pair.a.handshake.has_renewed() && !pair.a.events.contains(&Event::StoreBond));

    phone.renews = false;
    let erases = lock.flash.erases;
    assert_eq!([lock.admits(phone), lock.admits(phone)], [Some(0); 2]);
    assert_eq!(lock.flash.erases, erases);
}

#[test]
fn the_offer_to_renew_cannot_be_struck_out_at_either_end() {
    for victim in [Role::Initiator, Role::Responder] {
        let (mut lock, mut phones) = Lock::with_phones(1);
        let (phone, id) = (&mut phones[0], lock.bond(0).unwrap().id());
        let mut pair = lock.connect_at(phone.reconnection(), Instant::ZERO);
        lock.serve(&mut pair, phone, |_, sender, (route, mut frame)| {
            if let Some(at) = frame.windows(4).position(|it| it == b"NEXT" && sender == victim) {
                frame[at] ^= 1;
            }
            vec![(route, frame)]
        });
        assert_eq!(pair.failures(), [Some(Error::KeyMismatch), Some(Error::PeerRefused(6))]);
        assert_eq!([phone.bond.id(), lock.bond(0).unwrap().id()], [id; 2]);
    }
}

#[test]
fn a_replayed_request_neither_wears_the_flash_nor_moves_the_bond_past_the_phones() {
    let (mut lock, mut phones) = Lock::with_phones(1);
    let phone = &mut phones[0];
    // The phone renews its bond and its Check is lost. Then its next request is only recorded.
    let first = lock.reconnect_until(phone, 6).log;
    assert_ne!(lock.bond(0).unwrap().id(), phone.bond.id());
    let second = lock.reconnect_until(phone, 0).log;
    let erases = lock.flash.erases;
    for log in [&second, &second, &first, &second] {
        let mut pair = lock.connect_at(phone.reconnection(), Instant::ZERO);
        let mut recorded =
            Some(log.iter().filter(|it| it.0 == Role::Initiator).map(|it| it.1.clone()));
        lock.serve(&mut pair, phone, |_, _, _| recorded.take().into_iter().flatten().collect());
        assert!(!pair.b.is_complete());
    }
    assert_eq!(lock.flash.erases, erases + 2);
    assert_eq!(lock.admits(phone), Some(0));
}

#[test]
fn nothing_goes_on_until_the_bond_is_stored() {
    let (mut lock, phones) = Lock::with_phones(1);
    let mut pair = lock.connect_at(phones[0].reconnection(), Instant::ZERO);
    assert_eq!(pair.a.handshake.bond_stored(), Err(Error::CallOutOfOrder));
    assert_eq!(pair.a.handshake.renew_bond(), Err(Error::CallOutOfOrder));
    pair.run();
    assert_eq!(pair.a.events[0], Event::StoreBond);
    assert!(pair.failures().contains(&Some(Error::Timeout)) && !pair.b.is_complete());
    assert_eq!(pair.a.handshake.bond_to_store(), None);
}

#[test]
fn the_specification_shows_a_renewal() {
    let mut first = pair_on(Link::gatt(517), MlKem512, Method::NumericComparison);
    manual::run_counting(&mut first);
    let ([central, peripheral], mut lock) = (bonds_of(&first), Lock::new());
    let (mut phone, stored) = (Phone::new(&central), [peripheral]);
    lock.table.insert(&mut lock.flash, &stored[0]).unwrap();
    let mut own = Pairing::bonded_only(&stored, buffer(MIN_BUFFER_LEN)).unwrap();
    own.renew_bond().unwrap();
    let mut pair = start(Pair::new(phone.reconnection(), own), Link::gatt(517));
    (pair.a.random.counts_from, pair.b.random.counts_from) = (Some(0), Some(0x80));
    lock.serve(&mut pair, &mut phone, |_, _, frame| vec![frame]);
    let lines =
        [manual::frames(&pair).join("\n"), format!("bond {}", hex::encode(phone.bond.as_bytes()))];
    assert_page_shows(include_str!("../../../../../../docs/specs/ble-pair.md"), &lines);
}
