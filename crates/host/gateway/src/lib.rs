//! The server end for many devices.
//!
//! [`coap::serve`] and [`tls::serve`] are the two listeners. They and the broker's
//! [`Publisher`](mqtt::Publisher) are tasks on one [`Runtime`], and hand what devices send to one
//! [`Application`]. [`Bridge`] is the application of `pqair gateway`. The log is made of [`tracing`]
//! events: `INFO` for what devices do, and `WARN` for what fails.

mod application;
mod bridge;
pub mod coap;
pub mod commands;
pub mod enrolment;
mod fault;
mod log;
pub mod metrics;
pub mod mqtt;
mod runtime;
mod source;
pub mod store;
mod sync;
pub mod tls;
mod transport;

pub use application::{Application, Device, Reply};
pub use bridge::Bridge;
pub use fault::Fault;
pub use log::{LogFormat, LogWriter};
pub use pqair_host::{DomainError, Domains, Peer, ble};
pub use runtime::Runtime;
