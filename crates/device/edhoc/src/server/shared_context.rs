//! Contexts that a gateway stores, and that another may take over (RFC 8613, appendix B.1).
//!
//! A response uses its request's nonce, so only one copy of a context may ever answer a request.
//! The caller therefore keeps two rules:
//!
//! 1. After a request has arrived and before it is [received](Dispatcher::receive), the caller
//!    checks that nobody has [restored](Channel::restore) the context since this copy was made.
//! 2. No sequence number is [reserved](Channel::reserve) twice.
//!
//! A restored copy answers only requests that were made after it, as Echo proves.

use core::net::SocketAddr;
use core::ops::Range;

use pqair_crypto::Secret;
use pqair_pki::UnixTime;
use pqair_time::Instant;

use super::Buffer;
use super::dispatch::kid;
use super::envelope::{Envelope, Origin};
use super::many::{Channel, Dispatcher, Table};
use crate::bytes::put;
use crate::coap::{Code, MESSAGE_1_PREFIX};
use crate::edhoc::{Config, ConnectionId};
use crate::oscore::STORED_LEN;

/// Who has sent a request, which is enough to turn it down.
#[derive(Debug, Clone, Copy)]
pub struct Sender(pub(super) Origin);

impl Sender {
    /// Its address.
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// Writes an unprotected status for it, and returns the length.
    pub fn refuse(&self, code: Code, out: &mut [u8]) -> Option<usize> {
        self.0.refuse(code, "", out)
    }
}

/// A request that has yet to be received.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Arrival {
    /// Who has sent it.
    pub sender: Sender,
    /// Whether it begins a handshake or a protected request, and does not continue or repeat one.
    pub begins: bool,
    /// What must come before it is received.
    pub need: Need,
}

/// What a request needs of the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It is part of a handshake, or gets no new protected answer.
    Nothing,
    /// It names a context that is not in the table.
    Context(ConnectionId),
    /// It is new and authentic, and rule 1 applies.
    Check(ConnectionId),
    /// Rule 1 applies, but a proxy has cut it into blocks, so it may yet prove forged.
    CheckUnverified(ConnectionId),
}

impl Dispatcher {
    /// Looks at a datagram, and changes nothing. It gives nothing for one that is no request.
    /// `scratch` needs the datagram's length.
    pub fn inspect<B: Buffer>(
        channels: &mut dyn Table<ConnectionId, Channel<B>>,
        datagram: &[u8],
        from: SocketAddr,
        scratch: &mut [u8],
    ) -> Option<Arrival> {
        let request = Envelope::read(datagram, from, scratch).ok()?;
        let (is_first, payload) = (request.part.is_first(), datagram.get(request.payload_at..)?);
        let (begins, need) = match kid(&request).map(|id| (id, channels.find(&id))) {
            None => (is_first && payload.first() == Some(&MESSAGE_1_PREFIX), Need::Nothing),
            // Its context is made in the same step, so that nobody else can have a copy.
            _ if request.combined => (false, Need::Nothing),
            Some((id, None)) => (is_first, Need::Context(id)),
            Some((_, Some(channel))) if channel.is_retransmission(&request) => {
                (false, Need::Nothing)
            }
            Some((id, _)) if request.part.block1.is_some() => (is_first, Need::CheckUnverified(id)),
            Some((id, Some(channel)))
                if channel.number_if_fresh(datagram, from, scratch).is_some() =>
            {
                (!channel.is_transferring(), Need::Check(id))
            }
            _ => (false, Need::Nothing),
        };
        Some(Arrival { sender: Sender(request.origin), begins, need })
    }
}

impl<B: Buffer> Channel<B> {
    /// Writes the context's keys, for [`restore`](Self::restore).
    pub fn export(&self, out: &mut Secret<STORED_LEN>) {
        self.context.export(out);
    }

    /// Gives a new channel a stored context, if a suite of `config` has its cipher. It refuses
    /// requests below `lowest` outright, and serves once it has [numbers](Self::reserve) and
    /// [an end](Self::expire_at).
    #[must_use]
    pub fn restore(mut self, stored: &[u8], config: &Config<'_>, lowest: u64) -> Option<Self> {
        self.knows_window = false;
        self.context.import(stored, config, lowest).map(|()| self)
    }

    /// Limits it to these sequence numbers of its own, which challenges and notifications take.
    pub fn reserve(&mut self, numbers: Range<u64>) {
        if !self.knows_window {
            self.copy = numbers.start.to_le_bytes();
        }
        self.context.reserve(numbers);
    }

    /// How many of those are left.
    pub fn numbers_left(&self) -> u64 {
        let Range { start, end } = self.context.numbers();
        end.saturating_sub(start)
    }

    /// Ends the context at this time.
    pub fn expire_at(&mut self, end: Instant) {
        self.context.expires = end;
    }

    /// When the peer's chain ended, as the handshake found it.
    pub fn not_after(&self) -> UnixTime {
        self.context.not_after()
    }

    /// The highest sequence number that the peer has used.
    pub fn highest_received(&self) -> u64 {
        self.context.highest_received()
    }

    /// The sequence number of an authentic request that it has not seen. `scratch` needs its length.
    pub fn number_if_fresh(
        &self,
        datagram: &[u8],
        from: SocketAddr,
        scratch: &mut [u8],
    ) -> Option<u64> {
        let request = Envelope::read(datagram, from, scratch).ok()?;
        let (option, sealed) = (request.oscore?, datagram.get(request.payload_at..)?);
        put(scratch, 0, sealed).ok()?;
        self.context.verify_request(&option, scratch.get_mut(..sealed.len())?).ok()?;
        option.sequence_number()
    }
}
