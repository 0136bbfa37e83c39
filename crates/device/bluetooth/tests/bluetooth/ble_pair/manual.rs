//! The example in the specification.

use pqair_bluetooth::ble_pair::frame_name;
use pqair_crypto::hash::sha256;

use super::*;
use crate::harness::assert_page_shows;

pub fn run_counting(pair: &mut Ble) {
    (pair.a.random.counts_from, pair.b.random.counts_from) = (Some(0), Some(0x80));
    pair.run();
}

/// A line for each frame, with the middle of a long one left out.
pub fn frames(pair: &Ble) -> Vec<String> {
    let lines = pair.log.iter().map(|(sender, (_, frame))| {
        let sender = if *sender == Role::Initiator { "C" } else { "P" };
        let bytes = match frame.len() {
            ..=48 => hex::encode(frame),
            len => format!(
                "{} … {} ({len} bytes)",
                hex::encode(&frame[..18]),
                hex::encode(&frame[len - 19..])
            ),
        };
        format!("{sender} {} {bytes}", frame_name(frame))
    });
    lines.collect()
}

#[test]
fn the_specification_shows_what_is_sent() {
    let mut pair = pair_on(Link::gatt(517), MlKem512, Method::NumericComparison);
    run_counting(&mut pair);
    pair.a.handshake.send(b"hello").unwrap();
    pair.run();
    let bonds = bonds_of(&pair);
    let (central, peripheral) =
        (stream(&pair.log, Role::Initiator), stream(&pair.log, Role::Responder));
    let mut transcript = [0; 32];
    let (key, ciphertext) = (&central[12..812], &peripheral[12..780]);
    let pieces = [b"pqair ble-pair 1", &central[..9], &peripheral[..9], &[0x10], key, ciphertext];
    sha256(&pieces, &mut transcript);

    let mut again = reconnecting(&bonds[0], &bonds, Link::gatt(517));
    run_counting(&mut again);
    let lines = [
        frames(&pair).join("\n"),
        format!("T {}", hex::encode(transcript)),
        format!("number {}", pair.a.shown().unwrap()),
        format!("exported {}", hex::encode(exported(&pair.a.handshake, b"example"))),
        format!("bond {}", hex::encode(bonds[0].as_bytes())),
        frames(&again).join("\n"),
    ];
    assert_page_shows(include_str!("../../../../../../docs/specs/ble-pair.md"), &lines);
}
