//! Records under a loss of power and under damage.

use pqair_storage::{Error, Kind, Record, Slot};
use pqair_testkit::Flash;

const RECORD: Record = Record::new(Kind::application(1, 1), Slot(2));

fn load(flash: &mut Flash) -> Option<Vec<u8>> {
    let mut out = [0; 200];
    RECORD.load(flash, &mut out).unwrap().map(|len| out[..len].to_vec())
}

#[test]
fn a_loss_of_power_at_any_byte_leaves_the_old_record_or_the_new() {
    for cut in 0.. {
        let mut flash = Flash::new(4, 128);
        RECORD.save(&mut flash, &[b"oldest"]).unwrap();
        RECORD.save(&mut flash, &[b"ol", b"d"]).unwrap();
        flash.cut_power_after(cut);
        let saved = RECORD.save(&mut flash, &[&[7; 70]]);
        flash.restore_power();
        let found = load(&mut flash).unwrap();
        assert!(found == [7; 70] || saved.is_err() && found == b"old", "{cut}");
        if saved.is_ok() {
            assert_eq!(cut, 128 + Record::slot_len(70) + 128);
            break;
        }
    }
}

#[test]
fn a_damaged_record_is_missing_and_never_an_older_one() {
    for bit in 0..(8 + 3 + 4) * 8 {
        let mut flash = Flash::new(4, 128);
        RECORD.save(&mut flash, &[b"old"]).unwrap();
        RECORD.save(&mut flash, &[b"new"]).unwrap();
        flash.slot_mut(Slot(3))[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(load(&mut flash), None, "{bit}");
        RECORD.save(&mut flash, &[b"next"]).unwrap();
        assert_eq!(load(&mut flash).unwrap(), b"next");
    }
}

#[test]
fn what_is_not_ours_to_read_is_refused_and_left() {
    for (kind, error) in
        [(Kind::application(1, 2), Error::NewerVersion), (Kind::BOND, Error::WrongKind)]
    {
        let (mut flash, other) = (Flash::new(4, 128), Record::new(kind, Slot(2)));
        other.save(&mut flash, &[b"theirs"]).unwrap();
        assert_eq!(RECORD.find(&mut flash), Err(error));
        assert_eq!(RECORD.save(&mut flash, &[b"ours"]), Err(error));
        assert_eq!(other.load(&mut flash, &mut [0; 6]), Ok(Some(6)));
        RECORD.remove(&mut flash).unwrap();
        assert_eq!(other.find(&mut flash), Ok(None));
    }
}

#[test]
fn a_record_that_does_not_fit_keeps_the_old_one() {
    let mut flash = Flash::new(4, 128);
    RECORD.save(&mut flash, &[&[1; 116]]).unwrap();
    assert_eq!(RECORD.save(&mut flash, &[&[2; 117]]), Err(Error::TooLong));
    assert_eq!(load(&mut flash).unwrap(), [1; 116]);
}

#[test]
fn the_format_is_fixed() {
    let mut flash = Flash::new(4, 32);
    RECORD.save(&mut flash, &[b"abc"]).unwrap();
    assert_eq!(flash.slot_mut(Slot(2))[..11], *b"pq\x81\x01\x03\0\0\0abc");
}
