//! Whole handshakes between two ends, over a wire that the test controls.

mod backoff;
mod ble;
mod ble_pair;
mod ble_pqke;
mod ble_sc;
mod bredr;
mod confusion;
mod first_release;
mod harness;
