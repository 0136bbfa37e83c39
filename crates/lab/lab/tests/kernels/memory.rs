//! The routines of the feature `small-memcpy`, on the cores that have them.

use pqair_lab::image::Board;
use pqair_testkit::Seeded;

use super::TIMING;

/// Each length up to a few turns of the widest loop, at each alignment of two addresses.
fn cases() -> impl Iterator<Item = [usize; 3]> {
    (0..100).flat_map(|len| (0..16).map(move |offsets| [offsets / 4, offsets % 4, len]))
}

#[test]
fn copying_and_clearing_touch_just_the_bytes_that_they_are_given() {
    let (mut board, mut seeded) = (Board::new(TIMING), Seeded::new(1));
    let [target, source] = [112; 2].map(|len| board.reserve(len));
    for [to, from, len] in cases() {
        for suffix in if to + from == 0 { &["", "4", "8"][..] } else { &[""] } {
            let [mut expected, bytes] = [112; 2].map(|len| seeded.bytes(len));
            board.write(target, &expected);
            board.write(source, &bytes);
            let (start, len_word) = (target.address + 8 + to as u32, len as u32);
            let arguments = [start, source.address + from as u32, len_word];
            board.call(&format!("__aeabi_memcpy{suffix}"), &arguments).unwrap();
            expected[8 + to..][..len].copy_from_slice(&bytes[from..][..len]);
            assert_eq!(board.read(target), expected);
            board.call(&format!("__aeabi_memclr{suffix}"), &[start, len_word]).unwrap();
            expected[8 + to..][..len].fill(0);
            assert_eq!(board.read(target), expected);
        }
    }
}

#[test]
fn comparing_orders_by_the_first_bytes_that_differ() {
    let (mut board, mut seeded) = (Board::new(TIMING), Seeded::new(2));
    let [left, right] = [100; 2].map(|len| board.reserve(len));
    for [_, _, len] in cases() {
        let ours = seeded.bytes(100);
        let theirs = [&ours[..seeded.below(101)], &seeded.bytes(100)].concat();
        board.write(left, &ours);
        board.write(right, &theirs[..100]);
        let call = board.call("memcmp", &[left.address, right.address, len as u32]).unwrap().call;
        assert_eq!((call.result as i32).cmp(&0), ours[..len].cmp(&theirs[..len]));
    }
}
