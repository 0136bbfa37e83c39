//! The session behind the packages for phones: its frames, and what an app hands it.

use std::collections::VecDeque;

use pqair_bluetooth::ble::Characteristic::PairToPeripheral;
use pqair_bluetooth::ble::{Endpoint, Link, MAX_VALUE_LEN, Route};
use pqair_bluetooth::ble_pair::{Backoff, Bond, Pairing};
use pqair_bluetooth::{Event, Handshake, IoCapability, Kems, Policy};
use pqair_central::{Abilities, Duration, Kind, Options, Session};
use pqair_crypto::kem::Encapsulator;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_endpoint::{Port, SeededRandom};
use pqair_lab::loopback::InFlight;
use pqair_radio::Side;
use pqair_time::Instant;

use super::flash::bond;
use super::{fields, joined, with_checksum};
use crate::Part;
use crate::damage::Script;

pub const FRAMES: Part = Part { run: |input| _ = play(input), seeds: scripts };
pub const ARGUMENTS: Part = Part { run: begin, seeds: arguments };

const MESSAGE: &[u8] = b"open";

/// The bits of the first byte choose L2CAP and a reconnection, and a script of damage follows.
/// Says whether the peripheral's echo has come.
fn play(input: &[u8]) -> bool {
    let [choice, script @ ..] = input else { return false };
    let (is_l2cap, mut script) = (choice & 1 != 0, Script::read(script));
    let [own, theirs] = [false, true].map(|it| with_checksum("pqair bond", &bond(it, 1)));
    let abilities = Abilities(Abilities::COMPARE);
    let mut session = match choice & 2 {
        0 => Session::pair(&Options { abilities, kems: b"ml-kem-512", ..Options::default() }),
        _ => Session::reconnect(Some(&own)),
    };

    let offer: [&dyn Encapsulator; 1] = [&ml_kem_512::SMALL_ENCAPSULATOR];
    let (kems, backoff) = (Kems::Encapsulators(&offer), Backoff::new());
    let (mut buffer, mut scratch) = (vec![0; kems.buffer_len()], vec![0; kems.scratch_words()]);
    let (policy, bonds) =
        (Policy::new(IoCapability::DisplayYesNo), [Bond::from_bytes(&theirs).unwrap()]);
    let mut lock = Pairing::new(kems, policy, &backoff, &mut buffer).unwrap();
    lock.accept_bonds(&bonds).unwrap();
    let (link, route) = match is_l2cap {
        true => (Link::l2cap(247), Route::L2cap),
        false => (Link::gatt(247), Route::Write(PairToPeripheral)),
    };
    lock.start(link).unwrap();

    let (mut air, mut frame, now) = (VecDeque::new(), [0; MAX_VALUE_LEN], Instant::ZERO);
    let towards = |to, bytes: &[u8]| InFlight { to, port: Port(0), bytes: bytes.into() };
    loop {
        let step = session.poll(Duration::ZERO, true);
        match step.kind {
            Kind::Open => session.start(is_l2cap, 247),
            Kind::Transmit => air.push_back(towards(Side::Device, &step.bytes)),
            Kind::Compare => session.confirm(true),
            Kind::StoreBond => assert!(Bond::from_bytes(&step.bytes).is_ok()),
            Kind::Ready => _ = session.send(MESSAGE),
            Kind::Message => {
                assert_eq!(*step.bytes, MESSAGE);
                return true;
            }
            Kind::Failed => return false,
            Kind::Wait if lock.pending_work().is_some() => {
                lock.compute(&mut SeededRandom::new(1), &mut scratch)
            }
            Kind::Wait if let Some(event) = lock.poll_event() => {
                if let Event::Compare(_) = event {
                    let _ = lock.confirm(true);
                }
            }
            Kind::Wait if let Some(message) = lock.read().map(<[u8]>::to_vec) => {
                _ = lock.send(&message)
            }
            Kind::Wait if let Some((_, len)) = lock.poll_transmit(&mut frame, now) => {
                air.push_back(towards(Side::Peer, &frame[..len]));
            }
            Kind::Wait if air.is_empty() => session.link_lost(),
            Kind::Wait => {
                script.tamper(&mut air);
                match air.pop_front() {
                    Some(InFlight { to: Side::Device, bytes, .. }) => {
                        lock.receive(route, &bytes, now)
                    }
                    Some(InFlight { bytes, .. }) => session.receive(&bytes, Duration::ZERO),
                    None => {}
                }
            }
            _ => {}
        }
    }
}

fn scripts() -> Vec<Vec<u8>> {
    assert!((0..4).all(|choice| play(&[choice])), "the session no longer gets its echo");
    (0..4).map(|choice| vec![choice, 3, 5, 1, 0, 0]).collect()
}

/// A QR code's text, names of KEMs, a stored bond, the record of failed pairings, and a passkey.
fn begin(input: &[u8]) {
    let [abilities, rest @ ..] = input else { return };
    let [code, kems, bond, attempts, date, passkey] = fields(rest);
    let bond = with_checksum("pqair bond", bond);
    let options = Options {
        abilities: Abilities((*abilities).into()),
        code: Some(code).filter(|it| !it.is_empty()),
        kems,
        bond: Some(&bond),
        backoff: &[&with_checksum("pqair backoff", attempts), date].concat(),
        unix_time: Duration::from_secs(1_800_000_000),
    };
    for mut session in [Session::pair(&options), Session::reconnect(options.bond)] {
        session.enter_passkey(Some(passkey));
        session.link_lost();
        let mut steps = std::iter::repeat_with(|| session.poll(Duration::ZERO, true));
        let failure = steps.by_ref().take(10).find(|step| step.kind == Kind::Failed).unwrap();
        assert!(str::from_utf8(&failure.bytes).is_ok());
    }
}

fn arguments() -> Vec<Vec<u8>> {
    let backoff = Backoff::new();
    backoff.restore(5, Instant::ZERO);
    let (attempts, date) = (backoff.to_bytes(), 1_799_999_999_000_u64.to_be_bytes());
    let attempts = attempts.split_last_chunk::<8>().unwrap().0;
    let seed = |code: &str| {
        let kems = b"ML-KEM-512, p256-ml-kem-768";
        [vec![3], joined(&[code.as_bytes(), kems, &bond(false, 1), attempts, &date, b"123-456"])]
            .concat()
    };
    vec![seed(""), seed(&format!("\u{feff}pqair1:{}\r\n", "a1".repeat(32)))]
}
