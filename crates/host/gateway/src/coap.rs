//! EDHOC and OSCORE over CoAP on UDP.
//!
//! [`Gateway`] is the server for many devices, without I/O or a clock, and [`serve`] runs it on a
//! socket. A [`Server`] does so with a store. [`Connection`] is the blocking client. [`Peers`]
//! decides whom either end trusts.

mod gateway;
mod hints;
mod limits;
mod listener;
mod observers;
mod receipts;
mod refusals;
mod resumptions;
mod server;
mod sessions;
mod shares;
mod stored;
mod table;
mod turns;
mod udp;

pub use gateway::{Event, Gateway, Ticket};
pub use limits::{Limits, Usage};
pub use pqair_host::Peer;
pub use pqair_host::coap::{Connection, ConnectionError, Resumable, Traffic};
pub use pqair_host::edhoc::{Explained, Peers};
pub use server::{Control, Responder, Server, bind, serve};

pub use crate::application::{Application, Reply};
