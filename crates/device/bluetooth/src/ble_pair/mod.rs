//! Post-quantum pairing for the BLE stacks that phones and devices already have.
//!
//! A [`Pairing`] negotiates a KEM, authenticates it and confirms the key, over two GATT
//! characteristics or one L2CAP channel. It then carries the application's messages, encrypted and
//! in order. A [`Bond`] lets the two reconnect without a KEM, and a [`BondTable`] keeps a
//! peripheral's bonds in its flash. `docs/specs/ble-pair.md` is the specification.

mod bond;
mod channel;
mod compute;
mod driving;
mod frame;
mod l2cap;
mod message;
mod pairing;
mod printed;
mod receive;
mod renewal;
mod schedule;
mod stream;
mod table;

pub use bond::{BOND_LEN, Bond};
pub use channel::{Delivery, MAX_MESSAGE_LEN, MIN_BUFFER_LEN};
pub use frame::{abort_reason, frame_name};
pub use pairing::Pairing;
pub use printed::PrintedSecret;
pub use table::BondTable;

pub use crate::Backoff;

/// The UUID of the GATT service.
pub const SERVICE_UUID: u128 = 0x70710000_6169_4c72_9b1e_5c0de7a1b2f4;

/// The PSM on which a peripheral that has credit-based channels listens.
pub const PSM: u16 = 0x00b6;
