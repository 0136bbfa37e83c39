#[cfg(doc)]
use super::Client;
use super::Error;

/// What the application should know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The server has proved who it is and that it holds the new keys, with message 4 or with a
    /// protected response.
    Connected,
    /// The request has its protected [response](Client::response), which may be an error status.
    Response,
    /// An [observed](super::Observation) resource has changed. [`Client::response`] has its new state.
    Notification,
    /// The request or the handshake is over, without success. A context that worked is kept.
    Failed(Error),
    /// A handshake without a request has ended in an empty answer, which anyone could have sent.
    /// This comes only if [`Settings::confirm`](crate::coap::Settings::confirm) is off. The first
    /// protected response then brings [`Connected`](Self::Connected).
    Unconfirmed,
}
