//! Notifications under OSCORE (RFC 7641, and RFC 8613, section 4.1.3.5.2). The caller keeps the
//! registrations, and retransmits.

use super::amplification::AmplificationLimit;
use super::body::Answer;
use super::channel::start_response;
use super::envelope::Part;
use super::many::{Channel, Dispatcher};
use super::{Buffer, Response};
use crate::bytes::{put, shift};
use crate::coap::{Header, Kind, Token, Writer};
use crate::oscore::Exchange;

/// Room for all that stands before a notification's sealed content.
const MAX_HEAD_LEN: usize = 32;

/// A request for notifications.
#[derive(Debug, Clone, Copy)]
pub struct Registration {
    token: Token,
    exchange: Exchange,
    part: Part,
}

impl Registration {
    /// Whether it asks for an end to them instead.
    pub fn is_cancellation(&self) -> bool {
        self.part.observe != Some(true)
    }

    /// Whether the two are for the same path and query.
    pub fn has_resource_of(&self, other: &Self) -> bool {
        self.part.resource == other.part.resource
    }
}

/// Why there is no notification to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unsent {
    /// A transfer is under way. Try again later.
    Busy,
    /// The peer has moved to an address that is not proved, or the context is spent.
    Unreachable,
}

impl<B: Buffer> Channel<B> {
    /// The last request, if it was a GET with the Observe option. An
    /// [observable](Response::observable) response accepts it.
    pub fn registration(&self) -> Option<Registration> {
        let last = self.last.filter(|last| last.part.observe.is_some() && self.knows_window)?;
        let (token, exchange, part) = (last.origin.header.token, last.exchange, last.part);
        Some(Registration { token, exchange, part })
    }
}

impl Dispatcher {
    /// Writes a confirmable notification with this message ID, for the channel's
    /// [address](Channel::address), and returns its length. `count` must grow with each. A response
    /// that is not [observable](Response::observable) is the last.
    pub fn notify<B: Buffer>(
        &self,
        channel: &mut Channel<B>,
        registration: &Registration,
        (message_id, count): (u16, u32),
        response: &Response<'_>,
        out: &mut [u8],
    ) -> Result<usize, Unsent> {
        let (Registration { token, exchange, part }, settings) =
            (registration, &self.shared.settings);
        let is_proved =
            channel.limit == AmplificationLimit::Proved || !settings.limit_amplification;
        if !is_proved || self.shared.now >= channel.context.expires {
            return Err(Unsent::Unreachable);
        }
        if channel.is_transferring() {
            return Err(Unsent::Busy);
        }
        channel.hold(part, response);
        let (Channel { body, context, .. }, size) = (channel, settings.block_size);
        let observe = body.notifies(Answer::Block, part).then_some(count & 0xff_ffff);
        let mut seal = || {
            let (space, mut head) = (&mut *out, [0; MAX_HEAD_LEN]);
            let len = body.write(Answer::Block, part, size, |code| Writer::content(space, code));
            let (value, len) = context.seal_further_response(exchange, out, len.ok()?).ok()?;
            let header = Header { kind: Kind::Confirmable, id: message_id, token: *token };
            let at = start_response(&header, observe, &value, &mut head).start_payload().ok()?;
            shift(out, 0..len, at).ok()?;
            put(out, 0, head.get(..at)?).ok().map(|()| at + len)
        };
        let len = seal();
        if len.is_none() || body.ends_with(Answer::Block, part, size) {
            body.clear();
        }
        len.ok_or(Unsent::Unreachable)
    }
}
