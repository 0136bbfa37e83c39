//! The checker, on a short history with one thing wrong at a time.

use std::time::Duration;

use super::Violation::{self, *};
use super::check;
use crate::history::Event::{self, *};
use crate::history::{Item, Sender};

const FIRST: Item = Item { device: 0, number: 1 };
const SECOND: Item = Item { device: 0, number: 2 };

/// A message with an empty token, this value of the OSCORE option, and one byte of ciphertext.
fn sealed(sender: Sender, flow: u16, option: &[u8], ciphertext: u8) -> Event {
    let header = if sender == Sender::Gateway { [0x60, 0x44, 0, 1] } else { [0x40, 2, 0, 1] };
    let bytes = [&header, &[0x90 | option.len() as u8][..], option, &[0xff, ciphertext]].concat();
    Datagram { device: 0, flow, sender, bytes }
}

fn request(sender: Sender, flow: u16, number: u8, ciphertext: u8) -> Event {
    sealed(sender, flow, &[0x09, number, 0x2a], ciphertext)
}

fn delivered(reading: Item, id: &str) -> Event {
    Delivered { reading, under: "d0".into(), id: id.into() }
}

fn received(command: Item, id: &str) -> Event {
    Received { command, by: 0, id: id.into() }
}

/// What is wrong with a sound history once `more` has followed it.
fn violations(more: &[Event]) -> Vec<Violation> {
    let sound = [
        Measured(FIRST),
        request(Sender::Device, 1, 0, 1),
        request(Sender::Device, 1, 0, 1),
        sealed(Sender::Gateway, 1, &[], 2),
        delivered(FIRST, "a"),
        Acknowledged(FIRST),
        request(Sender::Replayer, 2, 0, 1),
        sealed(Sender::Gateway, 2, &[1, 0], 3),
        Commanding(FIRST),
        Commanded(FIRST),
        received(FIRST, "a"),
        Receipt(FIRST, "delivered".into()),
        Reset(0),
        Fault("any".into()),
        Recovered,
    ];
    let events: Vec<_> = sound.iter().chain(more).map(|it| (Duration::ZERO, it.clone())).collect();
    check(&events).violations.into_keys().collect()
}

#[test]
fn each_violation_is_found_by_itself() {
    let asked_twice = |between: Event, id| {
        let [first, again] = [1, 2].map(|number| request(Sender::Device, 1, number, 1));
        vec![Measured(SECOND), first, delivered(SECOND, "b"), between, again, delivered(SECOND, id)]
    };
    let third = Item { number: 3, ..FIRST };
    let both = [SECOND, third].into_iter().flat_map(|it| [Commanding(it), Commanded(it)]);
    for (more, expected) in [
        (vec![], None),
        (asked_twice(Fault("any".into()), "b"), None),
        (vec![Measured(SECOND), Commanding(SECOND), received(FIRST, "a")], None),
        (vec![Measured(SECOND), Acknowledged(SECOND)], Some(LostReading)),
        (vec![Commanding(SECOND), Commanded(SECOND)], Some(LostCommand)),
        (vec![request(Sender::Device, 1, 0, 9)], Some(NonceReused)),
        (vec![sealed(Sender::Gateway, 2, &[], 9)], Some(NonceReused)),
        (vec![sealed(Sender::Gateway, 1, &[1, 0], 9)], Some(NonceReused)),
        (vec![delivered(FIRST, "a")], Some(ReplayAccepted)),
        (asked_twice(Fault("any".into()), "c"), Some(WrongId)),
        (vec![Commanding(SECOND), received(SECOND, "a")], Some(WrongId)),
        (asked_twice(Reset(0), "b"), None),
        (vec![Received { command: FIRST, by: 1, id: "a".into() }], Some(Misplaced)),
        (both.chain([received(third, "c"), received(SECOND, "b")]).collect(), Some(OutOfOrder)),
        (vec![Commanding(SECOND), Receipt(SECOND, "delivered".into())], Some(FalseReceipt)),
    ] {
        assert_eq!(violations(&more), expected.as_slice(), "{more:?}");
    }
    assert!(check(&[]).violations.contains_key(&Untested));
}
