//! From a datagram to the state that it belongs to.

use core::net::SocketAddr;

use pqair_crypto::{Random, RandomError};
use pqair_time::Instant;

use super::amplification::Shared;
use super::envelope::Envelope;
use super::many::{Channel, Outcome, Table, Tables};
use super::{Buffer, Response};
use crate::coap::{Code, Settings};
use crate::edhoc::ConnectionId;
use crate::oscore;

/// The server's logic, without its peers' state.
///
/// Each call may write one datagram to `out`, which needs [`Settings::datagram_len`] bytes.
#[derive(Debug)]
pub struct Dispatcher {
    pub(super) shared: Shared,
    pub(super) one_peer: bool,
    pub(super) ids_drawn: u64,
}

impl Dispatcher {
    /// `random` makes the key behind Echo values and connection identifiers.
    pub fn new(settings: Settings, random: &mut dyn Random) -> Result<Self, RandomError> {
        Ok(Self { shared: Shared::new(settings, random)?, one_peer: false, ids_drawn: 0 })
    }

    /// Takes requests that come [with their ID](crate::client::Request::with_id). The caller
    /// promises not to run one again that has succeeded under its [ID](Channel::request_id).
    #[must_use]
    pub const fn with_request_ids(mut self) -> Self {
        self.shared.takes_request_ids = true;
        self
    }

    /// Tells the time, by which Echo values and contexts expire. Call it before
    /// [`receive`](Self::receive).
    pub fn set_time(&mut self, now: Instant) {
        self.shared.set_time(now);
    }

    /// Takes a datagram, which it may decrypt in place. This does no slow work.
    pub fn receive<B: Buffer>(
        &self,
        tables: Tables<'_, B>,
        datagram: &mut [u8],
        from: SocketAddr,
        out: &mut [u8],
    ) -> Outcome {
        let request = match Envelope::read(datagram, from, out) {
            Ok(request) => request,
            Err(reply_len) => return Outcome::reply(reply_len),
        };
        let payload = datagram.get_mut(request.payload_at..).unwrap_or_default();
        if request.oscore.is_some() {
            let channel = kid(&request).and_then(|id| tables.channels.find(&id));
            if let Some(reply_len) = channel.and_then(|it| it.screen(&request, &self.shared, out)) {
                return Outcome::reply(reply_len);
            }
            if !request.combined && request.part.block1.is_none() {
                return self.open(tables.channels, &request, payload, out);
            }
        }
        self.reassemble(tables, &request, payload, out)
    }

    fn reassemble<B: Buffer>(
        &self,
        Tables { links, handshakes, channels }: Tables<'_, B>,
        request: &Envelope,
        payload: &[u8],
        out: &mut [u8],
    ) -> Outcome {
        let (origin, from) = (&request.origin, request.origin.address);
        let screened = links.find(&from).map(|link| link.screen(request, &self.shared, out));
        if let Some(Some(reply_len)) = screened {
            return Outcome::reply(reply_len);
        }
        let known = kid(request).is_some_and(|id| match request.combined {
            true => handshakes.find(&id).is_some(),
            false => channels.find(&id).is_some(),
        });
        if request.oscore.is_some() && !known {
            return Outcome::reply(origin.refuse_protected(oscore::Error::WrongContext, out));
        }
        let (link, refusal) = match request.part.is_first() {
            true => (links.claim(from), Code::UNAVAILABLE),
            false => (links.find(&from), Code::INCOMPLETE),
        };
        let Some(link) = link else { return Outcome::reply(origin.refuse(refusal, "", out)) };
        if screened.is_none() {
            link.reset();
        }
        if let Some(answer) = link.accept(request, payload, &self.shared) {
            let reply_len = link.answer(request, answer, &self.shared, out);
            if link.body.is_empty() {
                links.retire(&from);
            }
            return Outcome::reply(reply_len);
        }
        if request.oscore.is_none() || request.combined {
            return Outcome { work: link.pending_work(), ..Outcome::default() };
        }
        // A proxy may cut any protected request into blocks (RFC 8613, section 4.1.3.4.2).
        let len = link.waiting().map_or(0, |(_, len)| len);
        let sealed = link.body.buffer.as_mut().get_mut(..len).unwrap_or_default();
        let outcome = self.open(channels, request, sealed, out);
        links.remove(&from);
        outcome
    }

    pub(super) fn open<B: Buffer>(
        &self,
        channels: &mut dyn Table<ConnectionId, Channel<B>>,
        request: &Envelope,
        sealed: &mut [u8],
        out: &mut [u8],
    ) -> Outcome {
        let heard = kid(request);
        let opened = heard.ok_or(oscore::Error::Malformed).and_then(|id| {
            let channel = channels.find(&id).ok_or(oscore::Error::WrongContext)?;
            Ok((channel.open(request, sealed, &self.shared, out)?, channel.take_begun()))
        });
        match opened {
            Ok((reply_len, began_transfer)) => {
                Outcome { heard, began_transfer, ..Outcome::reply(reply_len) }
            }
            Err(error) => Outcome::reply(request.origin.refuse_protected(error, out)),
        }
    }

    /// Answers the [request](Channel::request) that waits in `channel`, if one does. Returns the
    /// length of a datagram for the channel's [address](Channel::address).
    pub fn respond<B: Buffer>(
        &self,
        channel: &mut Channel<B>,
        response: &Response<'_>,
        out: &mut [u8],
    ) -> Option<usize> {
        channel.respond(response, &self.shared, out)
    }
}

/// The name of the context that a protected request asks for.
pub(super) fn kid(request: &Envelope) -> Option<ConnectionId> {
    ConnectionId::new(request.oscore.as_ref()?.kid()?).ok()
}
