//! The server for any number of peers. The caller keeps their state in three tables, and so
//! decides how many there may be and for how long.

use core::net::SocketAddr;

use super::Work;
pub use super::channel::Channel;
pub use super::dispatch::Dispatcher;
pub use super::handshake::HalfOpen;
pub use super::link::Link;
pub use super::notification::{Registration, Unsent};
pub use super::shared_context::{Arrival, Need, Sender};
use crate::edhoc::{self, ConnectionId};

/// State of one kind. The owner may drop any entry between two calls of the [`Dispatcher`].
pub trait Table<K, V> {
    /// The entry under `key`.
    fn find(&mut self, key: &K) -> Option<&mut V>;

    /// Something new begins under `key`. Returns the entry that is there, or else a new or a
    /// reused one, or nothing if there is no room.
    fn claim(&mut self, key: K) -> Option<&mut V>;

    /// The entry is kept only to answer a retransmission, and may be the first to go.
    fn retire(&mut self, key: &K);

    /// Drops the entry.
    fn remove(&mut self, key: &K);
}

/// The three tables, borrowed for one call.
#[non_exhaustive]
pub struct Tables<'a, B> {
    pub(super) links: &'a mut dyn Table<SocketAddr, Link<B>>,
    pub(super) handshakes: &'a mut dyn Table<ConnectionId, HalfOpen<B>>,
    pub(super) channels: &'a mut dyn Table<ConnectionId, Channel<B>>,
}

impl<'a, B> Tables<'a, B> {
    /// Transfers by address; handshakes and contexts by `C_R`.
    pub fn new(
        links: &'a mut dyn Table<SocketAddr, Link<B>>,
        handshakes: &'a mut dyn Table<ConnectionId, HalfOpen<B>>,
        channels: &'a mut dyn Table<ConnectionId, Channel<B>>,
    ) -> Self {
        Self { links, handshakes, channels }
    }
}

/// What came of a datagram or of a slow step.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Outcome {
    /// The length of a datagram for the same address.
    pub reply_len: Option<usize>,
    /// The step that now waits for [`Dispatcher::compute`] with that address.
    pub work: Option<Work>,
    /// A handshake has ended: with this channel, or for this reason.
    pub handshake: Option<Result<ConnectionId, edhoc::Error>>,
    /// The channel that opened an authentic request. It may now hold a
    /// [whole one](Channel::request).
    pub heard: Option<ConnectionId>,
    /// Whether that request began a new transfer, in place of any that the channel held.
    pub began_transfer: bool,
}

impl Outcome {
    pub(super) fn reply(reply_len: Option<usize>) -> Self {
        Self { reply_len, ..Self::default() }
    }
}
