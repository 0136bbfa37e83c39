//! Whole handshakes with damaged messages, which reach each parser in every state.

use std::sync::LazyLock;

use pqair_lab::Scenario;
use pqair_lab::loopback::{EndState, Loopback};
use pqair_radio::PerSide;

use crate::Part;
use crate::damage::Script;

macro_rules! family {
    ($(#[$doc:meta])* $cases:ident, $($part:ident,)? $scenario:literal) => {
        $(#[$doc])*
        pub static $cases: LazyLock<Vec<Loopback>> = LazyLock::new(|| {
            Loopback::all_of(&Scenario::parse($scenario, "cases").unwrap()).unwrap()
        });
        $(pub(crate) const $part: Part = Part { run: |input| run(&$cases, input), seeds: || seeds(&$cases) };)?
    };
}

family! {
    /// Classic pairing, over LMP and ACL.
    CLASSIC_CASES, CLASSIC, "
    protocol = 'bredr'
    [[case]]
    handshake.association = ['numeric', 'just-works', 'passkey', 'oob']
    handshake.transfer = ['acl', 'lmp']
    [[case]]
    kem = ['p256', 'p192']
    handshake.association = ['numeric', 'passkey', 'oob']"
}

family! {
    /// LE Secure Connections over SMP, and the unauthenticated GATT service.
    LOW_ENERGY_CASES, LOW_ENERGY, "
    [[case]]
    protocol = 'ble-sc'
    handshake.association = ['numeric', 'just-works', 'passkey', 'oob']
    [[case]]
    protocol = 'ble-pqke'
    link.mtu = [247, 65]"
}

family! {
    /// `ble-pair`, with its channel.
    BLE_PAIR_CASES, BLE_PAIR, "
    protocol = 'ble-pair'
    measure = 'transaction'
    link.mtu = 247
    handshake.association = ['numeric', 'just-works', 'passkey', 'oob']
    handshake.transfer = ['gatt', 'l2cap']"
}

family! {
    /// EDHOC by each method, in CoAP's blocks, and then OSCORE.
    EDHOC_CASES, EDHOC, "
    protocol = 'edhoc'
    measure = ['transaction', 'handshake']
    [[case]]
    handshake.credential = ['x5chain', 'x5t']
    [[case]]
    handshake.auth = 'kem'
    handshake.credential = ['kid', 'x5chain']
    [[case]]
    handshake.auth = 'psk'
    [[case]]
    kem = 'p256'
    handshake.auth = 'static-dh'
    handshake.credential = 'kid'
    handshake.message_4 = true"
}

family! {
    /// TLS and MQTT. Only a target that has the keys gets far into these, so `tls` is another.
    TLS_CASES, "
    measure = 'transaction'
    protocol = ['tls', 'mqtt']
    handshake.resume = [false, true]"
}

/// Plays a case under a script. However it ends, two ends never confirm different keys.
pub fn play(case: &Loopback, script: &mut Script<'_>) -> PerSide<EndState> {
    let ends = case.play(&mut |messages| script.tamper(messages)).unwrap();
    // `ble-pqke` confirms nothing, which is its known flaw.
    if let (Some(device), Some(peer)) = (ends.device.key, ends.peer.key) {
        assert!(device == peer || case.name().starts_with("ble-pqke"), "{}", case.name());
    }
    ends
}

fn run(cases: &[Loopback], input: &[u8]) {
    if let [choice, script @ ..] = input {
        play(&cases[usize::from(*choice) % cases.len()], &mut Script::read(script));
    }
}

fn seeds(cases: &[Loopback]) -> Vec<Vec<u8>> {
    (0..cases.len() as u8).map(|choice| vec![choice, 3, 5, 1, 0, 0]).collect()
}
