//! A fuzz target for each of pqair's parsers. `cargo xtask fuzz` runs them under libFuzzer.

pub mod damage;
pub mod handshakes;
mod targets;
pub mod tls;

/// Something to give arbitrary bytes to. It panics if they bring a defect to light.
pub struct Target {
    /// What `cargo xtask fuzz` calls it.
    pub name: &'static str,
    /// Takes one input.
    pub run: fn(&[u8]),
    /// Valid inputs, for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: &[Target] = &[
    handshakes::CLASSIC,
    handshakes::LOW_ENERGY,
    handshakes::BLE_PAIR,
    handshakes::EDHOC,
    tls::TARGET,
    targets::coap::TARGET,
    targets::certificates::TARGET,
    targets::enrolment::TARGET,
    targets::mqtt::TARGET,
    targets::hci::TARGET,
    targets::elf::TARGET,
    targets::scenario::TARGET,
    targets::text::TARGET,
];
