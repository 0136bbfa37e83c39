//! A lock with a table of bonds, and phones that connect to it.

use pqair_bluetooth::ble::Route;
use pqair_bluetooth::ble_pair::BondTable;
use pqair_bluetooth::{Digits, Event};
use pqair_storage::Slot;
use pqair_testkit::Flash;
use pqair_time::{Duration, Instant};

use super::*;
use crate::harness::Generator;

pub const PLACES: u8 = 3;
pub const LATER: Instant = Instant::after_origin(Duration::from_secs(60));

pub type Frame = (Route, Vec<u8>);

pub fn copy_of(bond: &Bond) -> Bond {
    Bond::from_bytes(bond.as_bytes()).unwrap()
}

/// A central with the one bond that it has stored.
pub struct Phone {
    pub bond: Bond,
    pub renews: bool,
}

impl Phone {
    pub fn new(bond: &Bond) -> Self {
        Self { bond: copy_of(bond), renews: true }
    }

    pub fn reconnection(&self) -> Pairing<'static> {
        let bond = Box::leak(Box::new(copy_of(&self.bond)));
        let mut pairing = Pairing::reconnect(bond, buffer(MIN_BUFFER_LEN)).unwrap();
        if self.renews {
            pairing.renew_bond().unwrap();
        }
        pairing
    }
}

pub struct Lock {
    pub flash: Flash,
    pub table: BondTable<'static>,
    pub backoff: &'static Backoff,
    pub method: Method,
    connections: u64,
}

impl Lock {
    pub fn new() -> Self {
        Self::on(Flash::new(1 + usize::from(BondTable::slots(PLACES)), BondTable::SLOT_LEN))
    }

    /// Starts up with what `flash` holds.
    pub fn on(mut flash: Flash) -> Self {
        flash.restore_power();
        let backoff = backoff();
        let table = BondTable::open(&mut flash, Slot(1), PLACES, backoff, Instant::ZERO).unwrap();
        Self { flash, table, backoff, method: Method::JustWorks, connections: 0 }
    }

    /// A lock with this many bonds, and their phones.
    pub fn with_phones(count: usize) -> (Self, Vec<Phone>) {
        let mut lock = Self::new();
        let phones = (0..count).map(|_| lock.add_phone()).collect();
        (lock, phones)
    }

    pub fn restart(&mut self) {
        *self = Self { connections: self.connections, ..Self::on(self.flash.clone()) };
    }

    pub fn open_window(&mut self) -> Result<(), Error> {
        self.table.open_window(&mut self.flash, LATER)
    }

    pub fn bond(&mut self, place: usize) -> Option<Bond> {
        self.table.get(&mut self.flash, place).unwrap()
    }

    pub fn connect_at(&mut self, central: Pairing<'static>, now: Instant) -> Ble<'static> {
        let offer = (kems(Role::Responder, &[MlKem512]), policy(self.method, Role::Responder));
        let bonds = Box::leak(Box::new([Bond::NONE; PLACES as usize]));
        let own = self.table.accept(&mut self.flash, offer, bonds, buffer(2000), now).unwrap();
        let mut pair = start(Pair::new(central, own), Link::gatt(23));
        self.connections += 2;
        (pair.a.random, pair.b.random) =
            (Generator::new(self.connections), Generator::new(self.connections + 1));
        pair
    }

    pub fn begin_pairing(&mut self) -> Ble<'static> {
        self.connect_at(pairing(&[MlKem512], Role::Initiator, self.method), Instant::ZERO)
    }

    pub fn add_phone(&mut self) -> Phone {
        self.open_window().unwrap();
        let mut pair = self.begin_pairing();
        self.serve(&mut pair, &mut Phone { bond: Bond::NONE, renews: true }, |_, _, it| vec![it]);
        assert_same_key(&pair);
        Phone::new(&pair.a.handshake.new_bond().unwrap())
    }

    /// Runs until both ends are quiet, and stores what they ask to. No time passes. When the flash
    /// has lost its power, nothing more is sent.
    pub fn serve(
        &mut self,
        pair: &mut Ble,
        phone: &mut Phone,
        mut wire: impl FnMut(usize, Role, Frame) -> Vec<Frame>,
    ) {
        while !self.flash.is_off() {
            pair.exchange(&mut wire);
            if pair.b.events.contains(&Event::StoreBackoff) {
                let _ = self.table.store_backoff(&mut self.flash);
            }
            let shown: [Option<Digits>; 2] = [pair.a.shown(), pair.b.shown()];
            if let Some(bond) = pair.a.handshake.bond_to_store() {
                phone.bond = bond;
                pair.a.handshake.bond_stored().unwrap();
            } else if pair.b.handshake.bond_to_store().is_some() {
                let _ = self.table.store_bond(&mut self.flash, &mut pair.b.handshake);
            } else if !(pair.a.answer(shown[1]) | pair.b.answer(shown[0])) {
                return;
            }
        }
    }

    /// A reconnection in which only the first `frames` arrive. The phone speaks as soon as it may.
    pub fn reconnect_until(&mut self, phone: &mut Phone, frames: usize) -> Ble<'static> {
        let mut pair = self.connect_at(phone.reconnection(), Instant::ZERO);
        let wire = |number, _, frame| if number < frames { vec![frame] } else { vec![] };
        self.serve(&mut pair, phone, wire);
        if pair.a.handshake.send(b"unlock").is_ok() {
            self.serve(&mut pair, phone, wire);
        }
        pair
    }

    /// The place of the phone's bond, if it can reconnect and be heard.
    pub fn admits(&mut self, phone: &mut Phone) -> Option<usize> {
        let mut pair = self.reconnect_until(phone, usize::MAX);
        let is_heard = pair.b.handshake.read() == Some(b"unlock");
        pair.b.handshake.bond_place().filter(|_| is_heard)
    }
}
