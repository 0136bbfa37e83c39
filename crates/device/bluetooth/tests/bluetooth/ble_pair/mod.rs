mod bonds;
mod byte_stream;
mod channel;
mod lock;
mod manual;
mod middle;
mod pairs;
mod receipts;
mod renewal;
mod table;
mod transport;
mod window;

use pqair_bluetooth::ble::Link;
use pqair_bluetooth::ble_pair::{Backoff, Bond, MIN_BUFFER_LEN, Pairing, frame_name};
use pqair_bluetooth::{Error, Handshake, Method, Policy, Role};
use pqair_crypto::kem::KemId::{self, MlKem512};

use crate::ble::start;
use crate::harness::{Pair, backoff, buffer, kems, policy};

type Ble<'a> = Pair<Pairing<'a>>;

fn pairing_with<'a>(
    ids: &[KemId],
    role: Role,
    policy: Policy,
    backoff: &'a Backoff,
) -> Pairing<'a> {
    let kems = kems(role, ids);
    Pairing::new(kems, policy, backoff, buffer(kems.buffer_len().max(MIN_BUFFER_LEN))).unwrap()
}

fn pairing(ids: &[KemId], role: Role, method: Method) -> Pairing<'static> {
    pairing_with(ids, role, policy(method, role), backoff())
}

fn unstarted(kem: KemId, method: Method) -> Ble<'static> {
    Pair::new(pairing(&[kem], Role::Initiator, method), pairing(&[kem], Role::Responder, method))
}

/// Out of band, the peripheral issues the secret.
fn pair_on(link: Link, kem: KemId, method: Method) -> Ble<'static> {
    let mut pair = unstarted(kem, method);
    if method == Method::OutOfBand {
        pair.b.carry_oob_to(&mut pair.a);
    }
    start(pair, link)
}

/// ML-KEM-512 and Just Works, over GATT.
fn pair(mtu: u16) -> Ble<'static> {
    pair_on(Link::gatt(mtu), MlKem512, Method::JustWorks)
}

fn paired(kem: KemId, method: Method) -> Ble<'static> {
    let mut pair = pair_on(Link::gatt(185), kem, method);
    pair.run();
    assert_same_key(&pair);
    pair
}

/// The central's and the peripheral's.
fn bonds_of(pair: &Ble) -> [Bond; 2] {
    [&pair.a, &pair.b].map(|end| end.handshake.new_bond().unwrap())
}

fn bonds(kem: KemId, method: Method) -> [Bond; 2] {
    bonds_of(&paired(kem, method))
}

fn reconnecting<'a>(central: &'a Bond, peripheral: &'a [Bond], link: Link) -> Ble<'a> {
    let a = Pairing::reconnect(central, buffer(MIN_BUFFER_LEN)).unwrap();
    start(Pair::new(a, Pairing::bonded_only(peripheral, buffer(MIN_BUFFER_LEN)).unwrap()), link)
}

fn exported(pairing: &Pairing, label: &[u8]) -> [u8; 32] {
    let mut key = [0; 32];
    pairing.export_key(label, &mut key).unwrap();
    key
}

#[track_caller]
fn assert_same_key(pair: &Ble) {
    pair.assert_complete();
    assert_eq!(exported(&pair.a.handshake, b"test"), exported(&pair.b.handshake, b"test"));
    assert_eq!(pair.a.handshake.outcome().unwrap(), pair.b.handshake.outcome().unwrap());
}

/// What one end has sent in frames of data, without their headers.
fn stream(log: &[(Role, lock::Frame)], sender: Role) -> Vec<u8> {
    let data =
        log.iter().filter(|(from, (_, frame))| *from == sender && frame_name(frame) == "data");
    data.flat_map(|(_, (_, frame))| frame[2..].to_vec()).collect()
}
