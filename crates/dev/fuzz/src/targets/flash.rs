//! What a device finds in its flash: records, and the table of bonds in them.

use pqair_bluetooth::ble_pair::{Backoff, Bond, BondTable};
use pqair_storage::{Kind, Record, SingleRecord, Slot};
use pqair_testkit::Flash;
use pqair_time::Instant;

use super::{accepted, fields, joined, pieces, with_checksum};
use crate::Part;

pub const RECORDS: Part = Part { run: replace_record, seeds: raw_slots };
pub const BONDS: Part = Part { run: |input| _ = use_table(input), seeds: tables };

/// It holds a key pair of ML-KEM-512.
pub const SLOT_LEN: usize = 2048;

/// Flash with a whole record for each piece of the input that is not empty. Each record follows the
/// one in the slot before it.
pub fn holding(slots: u16, input: &[u8], kind_in: fn(u16) -> Kind) -> Flash {
    let (mut flash, mut before) = (Flash::new(slots.into(), SLOT_LEN), None);
    for (content, slot) in pieces(input).zip(0..slots).filter(|it| !it.0.is_empty()) {
        let record = SingleRecord::new(kind_in(slot), Slot(slot));
        accepted(record.save(&mut flash, before, &[content]));
        before = record.find(&mut flash).unwrap();
    }
    flash
}

/// The reverse.
pub fn contents(flash: &mut Flash, slots: u16, kind_in: fn(u16) -> Kind) -> Vec<u8> {
    let content = |slot| {
        let found = SingleRecord::new(kind_in(slot), Slot(slot)).find(flash).unwrap();
        joined(&[found.map_or(&[], |it| it.in_place(flash))])
    };
    (0..slots).flat_map(content).collect()
}

const RECORD: Record = Record::new(Kind::application(1, 2), Slot(0));

/// Whatever two slots hold, a record that is saved is the one that is loaded.
fn replace_record(input: &[u8]) {
    let (mut flash, mut out) = (Flash::new(2, 64), [0; 64]);
    for (bytes, slot) in fields::<2>(input).into_iter().zip(0..) {
        flash.slot_mut(Slot(slot)).iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    }
    let was_readable = accepted(RECORD.load(&mut flash, &mut out)).is_some();
    assert_eq!(RECORD.save(&mut flash, &[b"new"]).is_ok(), was_readable);
    if was_readable {
        assert_eq!(RECORD.load(&mut flash, &mut out), Ok(Some(3)));
        assert!(out.starts_with(b"new"));
    }
}

fn raw_slots() -> Vec<Vec<u8>> {
    let seed = |second: Kind| {
        let mut flash = Flash::new(2, 64);
        RECORD.save(&mut flash, &[b"old"]).unwrap();
        let old = RECORD.find(&mut flash).unwrap();
        SingleRecord::new(second, Slot(1)).save(&mut flash, old, &[&[7; 40]]).unwrap();
        [0, 1].map(|slot| joined(&[flash.slot_mut(Slot(slot))])).concat()
    };
    [Kind::application(1, 2), Kind::application(1, 3), Kind::BOND].map(seed).into()
}

/// A bond of ML-KEM-512 by numeric comparison, without its checksum.
pub fn bond(is_peripherals: bool, secret: u8) -> Vec<u8> {
    [&[1, 0x10, 1 + 2 * u8::from(is_peripherals), 1][..], &[secret; 32]].concat()
}

/// The input has the content of each slot, without its checksum. Says how many bonds there were.
fn use_table(input: &[u8]) -> Option<usize> {
    const CAPACITY: u8 = 3;
    let whole = pieces(input).enumerate().flat_map(|(slot, content)| match (slot, content) {
        (_, []) => joined(&[&[]]),
        (0 | 1, [phase, rest @ ..]) => {
            joined(&[&[vec![*phase], with_checksum("pqair backoff", rest)].concat()])
        }
        _ => joined(&[&with_checksum("pqair bond", content)]),
    });
    let kind_in = |slot| if slot < 2 { Kind::BOND_TABLE } else { Kind::BOND };
    let flash = &mut holding(BondTable::slots(CAPACITY), &Vec::from_iter(whole), kind_in);
    let backoff = Backoff::new();
    let mut table = accepted(BondTable::open(flash, Slot(0), CAPACITY, &backoff, Instant::ZERO))?;
    let count =
        (0..table.capacity()).filter_map(|place| accepted(table.get(flash, place))?).count();

    let new = Bond::from_bytes(&with_checksum("pqair bond", &bond(true, 9))).unwrap();
    if let Some(place) = accepted(table.insert(flash, &new)) {
        assert_eq!(table.get(flash, place), Ok(Some(new)));
    }
    table.reset(flash).unwrap();
    assert!((0..table.capacity()).all(|place| table.get(flash, place) == Ok(None)));
    Some(count)
}

fn tables() -> Vec<Vec<u8>> {
    let backoff = Backoff::new();
    backoff.restore(3, Instant::ZERO);
    let own = [&[1], backoff.to_bytes().split_last_chunk::<8>().unwrap().0].concat();
    let seed = joined(&[&own, &[], &bond(true, 1), &bond(true, 2), &[], &bond(false, 3)]);
    assert_eq!(use_table(&seed), Some(2));
    vec![seed]
}
