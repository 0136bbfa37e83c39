//! A `ble-pair` central that drives a Bluetooth controller over HCI, by TCP or a serial port.
//!
//! It holds the little of a host that one connection needs, and blocks. The registry's hosts either
//! go through the operating system's stack, or need an executor and a global time driver.

mod address;
mod central;
mod files;
mod gap;
mod gatt;
mod hci;
mod l2cap;
mod port;

use std::io;

pub use address::DeviceAddress;
pub use central::{Central, Options, User};
pub use files::{BackoffFile, BondFile, read_secret};
pub use port::Controller;
use pqair_bluetooth::ble_pair::abort_reason;

pub use crate::clock::{ago, now};

/// Why a connection could not be made, or ended.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text that should name a controller does not.
    #[error("`{0}` is no controller; give tcp:HOST:PORT, or a serial port as PATH or PATH@BAUD")]
    InvalidController(String),
    /// Text that should be a device address is not.
    #[error("`{0}` is no Bluetooth address, such as C0:50:51:41:49:52")]
    InvalidAddress(String),
    /// The socket or serial port failed.
    #[error("cannot talk to the controller: {0}")]
    Port(#[from] io::Error),
    /// What came from the port is not HCI in its UART framing.
    #[error("the controller does not speak HCI; check the port and its speed")]
    NotHci,
    /// The controller refused a command.
    #[error("the controller refused command {opcode:#06x} with status {status:#04x}")]
    Command {
        /// The command's opcode.
        opcode: u16,
        /// The Bluetooth error code.
        status: u8,
    },
    /// What was waited for did not come.
    #[error("timed out waiting for {0}")]
    Timeout(&'static str),
    /// The link was closed, with this Bluetooth error code.
    #[error("the peripheral disconnected, with reason {0:#04x}")]
    Disconnected(u8),
    /// The peripheral lacks the service or a part of it.
    #[error("the peripheral has no ble-pair service")]
    NoService,
    /// The peripheral broke the rules of ATT or L2CAP.
    #[error("the peripheral sent a malformed {0} packet")]
    Malformed(&'static str),
    /// A peripheral that gives no receipts sent no reply to a message either.
    #[error(
        "the peripheral gives no receipts and has not replied, so the message may not have arrived"
    )]
    Unconfirmed,
    /// [`User::store_backoff`] failed, so the attempt was given up.
    #[error("cannot store the record of failed pairings: {0}")]
    Storage(io::Error),
    /// [`User::store_bond`] or [`User::paired`] failed, so the connection was given up.
    #[error("cannot store the bond: {0}")]
    BondStorage(io::Error),
    /// The pairing, or its channel, failed.
    #[error("{}", describe(*.0))]
    Pairing(#[from] pqair_bluetooth::Error),
}

fn describe(error: pqair_bluetooth::Error) -> String {
    match error {
        pqair_bluetooth::Error::PeerRefused(code) => {
            format!("the peripheral refused: {}", abort_reason(code))
        }
        _ => error.to_string(),
    }
}

/// The little-endian numbers that `bytes` begin with, as all of Bluetooth's host layers have them.
fn words<const N: usize>(bytes: &[u8]) -> Option<[u16; N]> {
    Some(bytes.as_chunks().0.first_chunk::<N>()?.map(u16::from_le_bytes))
}

fn encode(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
