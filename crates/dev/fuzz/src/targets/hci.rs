//! HCI, L2CAP and ATT in the central, from a controller on loopback that says the input and leaves.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread;

use pqair_bluetooth::ble::Characteristic::{PairToCentral, PairToPeripheral};
use pqair_bluetooth::ble_pair::{Backoff, Pairing, SERVICE_UUID};
use pqair_bluetooth::{Digits, IoCapability, Kems, Policy};
use pqair_crypto::kem::Decapsulator;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_host::ble::{Central, Controller, Options, User};
use pqair_testkit::unhex;

use super::accepted;
use crate::Part;

pub const CONTROLLER: Part = Part { run, seeds };

static LOOPBACK: LazyLock<(Controller, Sender<Vec<u8>>)> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let controller = Controller::Tcp(listener.local_addr().unwrap().to_string());
    let (sender, speeches) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let said = socket.write_all(&speeches.recv().unwrap_or_default());
            let left = said.and_then(|()| socket.shutdown(Shutdown::Write));
            let _ = left.and_then(|()| io::copy(&mut socket, &mut io::sink()));
        }
    });
    (controller, sender)
});

struct Absent;

impl User for Absent {
    fn show_passkey(&mut self, _: Digits) {}

    fn enter_passkey(&mut self, _: bool) -> Option<Digits> {
        None
    }

    fn compare(&mut self, _: Digits) -> bool {
        false
    }
}

fn run(input: &[u8]) {
    connect(input);
}

/// Returns whether the central came as far as pairing.
fn connect(input: &[u8]) -> bool {
    let (controller, speeches) = &*LOOPBACK;
    speeches.send(input.to_vec()).unwrap();
    let Some(mut central) = accepted(Central::connect(controller, &Options::default())) else {
        return false;
    };
    let offer: [&dyn Decapsulator; 1] = [&ml_kem_512::SMALL_DECAPSULATOR];
    let (kems, backoff) = (Kems::Decapsulators(&offer), Backoff::new());
    let (mut buffer, mut scratch) = (vec![0; kems.buffer_len()], vec![0; kems.scratch_words()]);
    let policy = Policy::new(IoCapability::DisplayYesNo);
    let mut pairing = Pairing::new(kems, policy, &backoff, &mut buffer).unwrap();
    assert!(accepted(central.pair(&mut pairing, &mut scratch, &mut Absent)).is_none());
    true
}

fn event(code: u8, digits: &str) -> Vec<u8> {
    let parameters = unhex(digits);
    [vec![4, code, parameters.len() as u8], parameters].concat()
}

fn frame(channel: u8, digits: &str) -> Vec<u8> {
    let payload = unhex(digits);
    let len = payload.len() as u8;
    [vec![2, 1, 0x20, len + 4, 0, len, 0, channel, 0], payload].concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let done = |answer: &str| event(0x0e, &format!("01 {answer}"));
    let uuid = |uuid: u128| hex::encode(uuid.to_le_bytes());
    let connected = [
        ["030c00", "010c00", "022000 fb0008", "052000", "242000", "0b2000", "0c2000"]
            .map(done)
            .concat(),
        event(0x3e, &format!("0201 0001 0102030405c6 12 1107{} c8", uuid(SERVICE_UUID))),
        done("0c2000"),
        event(0x0f, "00 01 0d20"),
        event(0x3e, "01 00 0100"),
    ];
    let [writes, notifications] = [PairToPeripheral, PairToCentral].map(|it| uuid(it.uuid()));
    let by_gatt = [
        frame(5, "01010200 0000"),
        frame(4, "03 f700"),
        frame(4, "07 0100 0600"),
        frame(4, &format!("0915 0200040300{writes} 0400100500{notifications}")),
        frame(4, "01 08 0500 0a"),
        frame(4, "0501 06000229"),
        frame(4, "13"),
        frame(4, "1b 0500 00010203"),
    ];
    let by_channel = [
        frame(5, "15010a00 4100 0002 f700 1000 0000"),
        event(0x13, "01 0100 0100"),
        frame(5, "16020400 4100 0400"),
        frame(0x40, "0400 00010203"),
        event(0x05, "00 0100 13"),
    ];
    let seeds =
        [by_gatt.concat(), by_channel.concat()].map(|rest| [connected.concat(), rest].concat());
    assert!(seeds.iter().all(|seed| connect(seed)), "a seed no longer reaches the pairing");
    seeds.into()
}
