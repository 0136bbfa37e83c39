//! The table of bonds: its window, removal, damage, and a loss of power at each byte.

use pqair_bluetooth::ble_pair::{BondTable, Delivery};
use pqair_storage::{Kind, Record, Slot};
use pqair_testkit::Flash;
use pqair_time::Instant;

use super::lock::{LATER, Lock, PLACES, Phone};
use super::*;

fn finish(lock: &mut Lock, mut pair: Ble<'static>) -> Ble<'static> {
    lock.serve(&mut pair, &mut Phone { bond: Bond::NONE, renews: true }, |_, _, it| vec![it]);
    pair
}

fn assert_refuses_to_pair(lock: &mut Lock, pair: Ble<'static>) {
    let failures = finish(lock, pair).failures();
    assert_eq!(failures, [Some(Error::PeerRefused(12)), Some(Error::NotPairable)]);
}

/// Runs `change` on a copy of the lock with the power failing at each byte in turn, and at last with
/// enough of it. `check` gets what `change` gave and the lock, once that has started again.
fn with_each_cut<T>(
    lock: &Lock,
    change: impl Fn(&mut Lock, usize) -> T,
    check: impl Fn(T, &mut Lock),
) {
    for cut in 0.. {
        let mut copy = Lock::on(lock.flash.clone());
        let outcome = change(&mut copy, cut);
        let was_cut = copy.flash.is_off();
        copy.restart();
        check(outcome, &mut copy);
        if !was_cut {
            return assert!(cut > BondTable::SLOT_LEN);
        }
    }
}

#[test]
fn a_window_admits_one_phone_that_begins_in_time() {
    let mut lock = Lock::new();
    assert!(lock.table.is_new());
    let pair = lock.begin_pairing();
    assert_refuses_to_pair(&mut lock, pair);

    lock.open_window().unwrap();
    let late = lock.connect_at(pairing(&[MlKem512], Role::Initiator, Method::JustWorks), LATER);
    assert_refuses_to_pair(&mut lock, late);
    let [first, second] = [lock.begin_pairing(), lock.begin_pairing()];
    assert_eq!(finish(&mut lock, first).b.handshake.bond_place(), Some(0));
    assert_refuses_to_pair(&mut lock, second);

    lock.open_window().unwrap();
    let begun = lock.begin_pairing();
    lock.table.close_window();
    assert_refuses_to_pair(&mut lock, begun);
    lock.open_window().unwrap();
    lock.restart();
    assert!(!lock.table.is_window_open(Instant::ZERO) && !lock.table.is_new());
}

#[test]
fn a_full_table_takes_no_phone_until_one_is_removed() {
    let (mut lock, mut phones) = Lock::with_phones(PLACES.into());
    assert_eq!(lock.open_window(), Err(Error::TableFull));
    assert_eq!(lock.table.remove(&mut lock.flash, 3), Err(Error::NoSuchPlace));

    // A reconnection that is under way does not bring the bond back, nor replace its heir.
    let mut under_way = lock.connect_at(phones[1].reconnection(), Instant::ZERO);
    lock.table.remove(&mut lock.flash, 1).unwrap();
    let heir = lock.add_phone();
    lock.serve(&mut under_way, &mut phones[1], |_, _, frame| vec![frame]);
    assert_eq!(under_way.failures(), [Some(Error::PeerRefused(9)), Some(Error::UnknownBond)]);
    phones.push(heir);
    let places: Vec<_> = phones.iter_mut().map(|phone| lock.admits(phone)).collect();
    assert_eq!(places, [Some(0), None, Some(2), Some(1)]);
}

#[test]
fn damage_to_any_byte_loses_at_most_the_bond_that_it_hits_and_lets_no_stranger_in() {
    for count in [1, 3] {
        let (whole, phones) = Lock::with_phones(count);
        let mut losses = 0;
        for (slot, at) in
            (1..=BondTable::slots(PLACES)).flat_map(|it| (0..64).map(move |at| (it, at)))
        {
            let mut flash = whole.flash.clone();
            flash.slot_mut(Slot(slot))[at] ^= 0x10;
            let mut lock = Lock::on(flash);
            assert!(!lock.table.is_new());
            for (place, phone) in phones.iter().enumerate() {
                if lock.admits(&mut Phone::new(&phone.bond)) != Some(place) {
                    assert_eq!(usize::from((slot - 3) / 2), place);
                    losses += 1;
                }
            }
        }
        // A header, a bond and a checksum.
        assert_eq!(losses, count * (8 + 44 + 4));
    }
}

#[test]
fn a_place_that_holds_something_else_is_left_and_locks_out_no_other() {
    let (mut lock, mut phones) = Lock::with_phones(2);
    let foreign = Record::new(Kind::application(1, 1), Slot(3));
    foreign.remove(&mut lock.flash).and_then(|()| foreign.save(&mut lock.flash, &[b"x"])).unwrap();
    assert_eq!(lock.admits(&mut phones[1]), Some(1));
    let mut third = lock.add_phone();
    assert_eq!(lock.admits(&mut third), Some(2));
    assert_eq!(lock.open_window(), Err(pqair_storage::Error::WrongKind.into()));
}

#[test]
fn power_may_fail_at_any_byte_of_a_pairing() {
    let [_, other] = bonds(MlKem512, Method::JustWorks);
    let pair = |lock: &mut Lock, cut| {
        lock.open_window().unwrap();
        lock.flash.cut_power_after(cut);
        let pair = lock.begin_pairing();
        let pair = finish(lock, pair);
        (pair.a.handshake.new_bond().unwrap(), pair.a.handshake.delivery())
    };
    with_each_cut(&Lock::new(), pair, |(bond, delivery), lock| {
        let is_admitted = lock.admits(&mut Phone::new(&bond)).is_some();
        assert!(is_admitted || delivery != Delivery::Confirmed);
        assert_eq!(lock.table.is_new(), !is_admitted);
        assert_eq!(lock.table.insert(&mut lock.flash, &other), Ok(is_admitted.into()));
    });
}

#[test]
fn power_may_fail_at_any_byte_of_catching_up_and_renewing() {
    let (mut lock, mut phones) = Lock::with_phones(2);
    lock.reconnect_until(&mut phones[0], 6);
    assert_ne!(lock.bond(0).unwrap().id(), phones[0].bond.id());
    let reconnect = |lock: &mut Lock, cut| {
        let mut phone = Phone::new(&phones[0].bond);
        lock.flash.cut_power_after(cut);
        lock.reconnect_until(&mut phone, usize::MAX);
        phone
    };
    with_each_cut(&lock, reconnect, |mut phone, lock| {
        assert_eq!(lock.admits(&mut phone), Some(0));
        assert_eq!(lock.admits(&mut Phone::new(&phones[1].bond)), Some(1));
        // Not even a torn slot keeps an earlier secret.
        let secret = &phones[0].bond.as_bytes()[20..36];
        let mut holds = |slot| lock.flash.slot_mut(Slot(slot)).windows(16).any(|it| it == secret);
        assert!(!holds(3) && !holds(4));
    });
}

#[test]
fn power_may_fail_at_any_byte_of_a_removal_or_a_reset() {
    let (lock, phones) = Lock::with_phones(3);
    let admitted = |lock: &mut Lock| {
        Vec::from_iter(phones.iter().map(|it| lock.admits(&mut Phone::new(&it.bond)).is_some()))
    };
    let remove = |lock: &mut Lock, cut| {
        lock.flash.cut_power_after(cut);
        lock.table.remove(&mut lock.flash, 1).is_ok()
    };
    with_each_cut(&lock, remove, |is_done, lock| {
        let admitted = admitted(lock);
        assert!(admitted[0] && admitted[2] && !(is_done && admitted[1]));
    });
    let reset = |lock: &mut Lock, cut| {
        lock.flash.cut_power_after(cut);
        lock.table.reset(&mut lock.flash).is_ok()
    };
    with_each_cut(&lock, reset, |is_done, lock| {
        assert_eq!(admitted(lock), [!lock.table.is_new(); 3]);
        assert!(lock.table.is_new() || !is_done);
    });
}

#[test]
fn a_failed_attempt_outlasts_a_restart_and_a_reset() {
    let mut lock = Lock::new();
    lock.method = Method::Passkey;
    lock.open_window().unwrap();
    let mut pair = lock.begin_pairing();
    pair.run_unattended();
    lock.table.store_backoff(&mut lock.flash).unwrap();
    lock.table.reset(&mut lock.flash).unwrap();
    lock.restart();
    assert_eq!(lock.backoff.failures(), 1);

    let mut lock = Lock::new();
    lock.method = Method::Passkey;
    let mut phone = lock.add_phone();
    lock.restart();
    assert_eq!((lock.backoff.failures(), lock.admits(&mut phone)), (0, Some(0)));
}

#[test]
fn a_bond_from_elsewhere_is_taken_once_and_storage_that_is_too_small_is_refused() {
    let ([central, peripheral], mut lock) = (bonds(MlKem512, Method::Passkey), Lock::new());
    assert_eq!(lock.table.insert(&mut lock.flash, &central), Err(Error::InvalidBond));
    for _ in 0..2 {
        assert_eq!(lock.table.insert(&mut lock.flash, &peripheral), Ok(0));
    }
    assert_eq!(lock.admits(&mut Phone::new(&central)), Some(0));

    for (slots, slot_len, first) in [(7, 64, 0), (8, 32, 0), (8, 64, u16::MAX)] {
        let mut flash = Flash::new(slots, slot_len);
        let opened = BondTable::open(&mut flash, Slot(first), PLACES, backoff(), Instant::ZERO);
        assert_eq!(opened.err(), Some(pqair_storage::Error::TooLong.into()));
    }
}
