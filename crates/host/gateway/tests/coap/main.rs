//! The CoAP gateway: its limits on a virtual clock, and a load on loopback.

mod connection;
mod fleet;
mod limits;
mod loopback;
mod stored;
