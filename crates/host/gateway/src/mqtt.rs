//! The broker behind a gateway.
//!
//! A [`Broker`] is where a gateway takes what devices send: [`tls::serve`](crate::tls::serve) relays
//! their own MQTT to it, and a [`Publisher`] publishes for those that speak another protocol.
//! [`Connection`] is the blocking client.

mod broker;
mod dialect;
mod dialer;
mod namespace;
mod publisher;
mod relay;
mod request;
mod responses;
mod upstream;

pub use broker::Broker;
pub(crate) use dialer::Dialer;
pub use pqair_host::mqtt::{Connection, ConnectionError, Login, random_client_id};
pub use publisher::{Gauges, PublishError, Publisher};
#[doc(hidden)]
pub use relay::Relay;
pub(crate) use relay::{Dropped, refusal};
pub(crate) use responses::Responses;
pub(crate) use upstream::Upstream;
