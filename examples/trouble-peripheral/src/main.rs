//! A lock for eight phones, which answers each message with the same in capitals. `desktop.rs` stands
//! for its board.

mod desktop;

use desktop::{Board, Flash};
use pqair_bluetooth::ble_pair::{Backoff, Bond, BondTable, MAX_MESSAGE_LEN, Pairing};
use pqair_bluetooth::{Error, Kems, buffer_len};
use pqair_crypto::{hybrid::x25519_ml_kem_768 as hybrid, ml_kem::ml_kem_512};
use pqair_storage::Slot;
use pqair_time::Duration;
use pqair_trouble::{Command, Device, Notice, Service, now};

const PHONES: u8 = 8;
static BACKOFF: Backoff = Backoff::new();

impl Device for Board {
    async fn command(&mut self) -> Command {
        self.next_input().await
    }

    fn notice(&mut self, notice: Notice) {
        self.show(notice);
    }

    fn answer(&mut self, _: usize, text: &[u8], out: &mut [u8; MAX_MESSAGE_LEN]) -> Option<usize> {
        out.iter_mut().zip(text).for_each(|(out, byte)| *out = byte.to_ascii_uppercase());
        Some(text.len())
    }

    fn prepare(&mut self, pairing: &mut Pairing) -> Result<(), Error> {
        self.give_label_or_tag(pairing)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut board, mut flash): (Board, Flash) = desktop::start();
    let mut table = BondTable::open(&mut flash, Slot(0), PHONES, &BACKOFF, now())?;
    flash.move_single_bond_into(&mut table)?;
    if table.is_new() {
        table.open_window(&mut flash, now() + Duration::from_secs(3600))?;
    }
    let service = Service {
        name: "pqair",
        kems: Kems::Encapsulators(&[&hybrid::SMALL_ENCAPSULATOR, &ml_kem_512::SMALL_ENCAPSULATOR]),
        policy: board.policy,
        table,
        storage: &mut flash,
        bonds: &mut [Bond::NONE; PHONES as usize],
        buffer: &mut [0; buffer_len(0, hybrid::PUBLIC_KEY_LEN, hybrid::CIPHERTEXT_LEN)],
        scratch: &mut [0; hybrid::SMALL_SCRATCH_WORDS],
    };
    desktop::with_stack(board.controller.clone(), async |stack| {
        service.run(stack, &mut board).await
    })
}
