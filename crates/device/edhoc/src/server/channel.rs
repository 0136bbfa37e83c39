//! The protected exchanges with one peer.
//!
//! A channel needs no [`Link`](super::link::Link), so that a flood of handshakes cannot take
//! anything from it. Only an authentic request changes it.

use core::net::SocketAddr;

use super::amplification::{AMPLIFICATION, AmplificationLimit, Echo, Shared};
use super::body::{Answer, Body};
use super::envelope::{Envelope, Origin, Part};
use super::{Buffer, Response, ResponseOptions, store};
use crate::bytes::{put, shift};
use crate::coap::{Block, Checksum, Code, Content, Header, Overflow, RequestId, Writer, option};
use crate::edhoc::Session;
use crate::oscore::{self, Context, Exchange, OptionValue, Reply, number_of};

/// The last authentic request.
#[derive(Debug, Clone, Copy)]
pub(super) struct LastRequest {
    pub origin: Origin,
    fingerprint: Checksum,
    outer_block: Option<Block>,
    pub exchange: Exchange,
    pub part: Part,
    attempts: Attempts,
    refusal: Option<Code>,
}

/// The sequence number under which a request first came, and the last byte of its present one.
///
/// They follow the tag in an Echo value. So a request that is repeated for Echo keeps its ID, even
/// if the repeat reaches another gateway.
#[derive(Debug, Clone, Copy)]
struct Attempts {
    first: [u8; 5],
    latest: u8,
}

impl Attempts {
    fn of(number: u64, request: Option<&Content<'_>>) -> Self {
        let [_, _, _, own @ ..] = number.to_be_bytes();
        let echo = request.and_then(|it| it.option(option::ECHO)?.get(size_of::<Echo>()..));
        let first = match echo.and_then(|it| <[u8; 6]>::try_from(it).ok()) {
            // A client may also put an old Echo into a new request.
            Some([first @ .., latest]) if latest.wrapping_add(1) == own[4] => first,
            _ => own,
        };
        Self { first, latest: own[4] }
    }
}

/// One peer's OSCORE context, and its transfers under it.
#[derive(Debug)]
pub struct Channel<B> {
    pub(super) context: Context,
    pub(super) body: Body<B>,
    /// The sequence number of the first attempt at the request in `body`.
    first_attempt: [u8; 5],
    /// Tells this copy of a stored context from every other. Echo values are bound to it.
    pub(super) copy: [u8; 8],
    /// False from when a context is restored until a request has proved to be newer than that.
    pub(super) knows_window: bool,
    /// The last reply as it was sent, since a duplicate cannot be opened a second time.
    sent: B,
    sent_len: Option<usize>,
    pub(super) last: Option<LastRequest>,
    /// Present while the application has yet to respond.
    reply: Option<Reply>,
    address: Option<SocketAddr>,
    pub(super) limit: AmplificationLimit,
}

impl<B: Buffer> Channel<B> {
    /// `body` bounds a request, with its options, and a response. `datagram` needs
    /// [`Settings::datagram_len`](crate::coap::Settings::datagram_len) bytes.
    pub const fn new(body: B, datagram: B) -> Self {
        Self {
            context: Context::empty(),
            body: Body::new(body),
            first_attempt: [0; 5],
            copy: [0; 8],
            knows_window: true,
            sent: datagram,
            sent_len: None,
            last: None,
            reply: None,
            address: None,
            limit: AmplificationLimit::NONE,
        }
    }

    /// The request that waits for its response, with all its blocks.
    pub fn request(&self) -> Option<Content<'_>> {
        Content::parse(self.body.request()?).ok()
    }

    /// What that request is called through all its attempts.
    pub fn request_id(&self) -> Option<RequestId> {
        let given = self.request()?.option(option::REQUEST_ID).and_then(RequestId::new);
        let mut own = RequestId::NONE;
        self.last?.exchange.numbered(number_of(&self.first_attempt)).write_id(&mut own);
        given.or(Some(own))
    }

    /// The status with which the last request was refused, if no application had a say in that.
    pub fn refusal(&self) -> Option<Code> {
        self.last?.refusal
    }

    /// Where the peer was last heard from.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// Whether it holds part or all of a request or a response.
    pub fn is_transferring(&self) -> bool {
        !self.body.is_empty()
    }

    /// Whether a new request has begun since the last call.
    pub(super) fn take_begun(&mut self) -> bool {
        core::mem::take(&mut self.body.begun)
    }

    /// Drops that request or response.
    pub fn abandon_transfer(&mut self) {
        self.body.clear();
        self.reply = None;
    }

    /// `proved` is the address that has shown that it can receive, if one has.
    pub(super) fn start(
        &mut self,
        session: &Session,
        proved: Option<SocketAddr>,
        shared: &Shared,
    ) -> Result<(), oscore::Error> {
        self.abandon_transfer();
        (self.sent_len, self.last) = (None, None);
        (self.address, self.limit) = (proved, AmplificationLimit::Proved);
        self.context.derive_from(session)?;
        self.context.expires = shared.now + session.lifetime();
        Ok(())
    }

    pub(super) fn is_retransmission(&self, request: &Envelope) -> bool {
        self.last.is_some_and(|last| last.fingerprint == request.fingerprint)
    }

    /// Deals with a retransmission. Returns the length of the reply, if it gets one.
    pub(super) fn screen(
        &mut self,
        request: &Envelope,
        shared: &Shared,
        out: &mut [u8],
    ) -> Option<Option<usize>> {
        let last = self.last.filter(|last| last.fingerprint == request.fingerprint)?;
        Some(self.resend(&last, &request.origin, shared, out))
    }

    fn resend(
        &mut self,
        last: &LastRequest,
        copy: &Origin,
        shared: &Shared,
        out: &mut [u8],
    ) -> Option<usize> {
        let len = self.sent_len?;
        if self.address == Some(copy.address) {
            self.limit.earn(copy.len);
            if !self.limit.spend(len, shared) {
                self.body.withhold(&last.part, Answer::Block);
                return self.challenge(last, shared, out).ok();
            }
        } else if len > AMPLIFICATION * copy.len {
            return None;
        }
        put(out, 0, self.sent.as_ref().get(..len)?).ok().map(|()| len)
    }

    /// Opens a request. Returns the length of the reply, unless the application must give that.
    pub(super) fn open(
        &mut self,
        request: &Envelope,
        sealed: &mut [u8],
        shared: &Shared,
        out: &mut [u8],
    ) -> Result<Option<usize>, oscore::Error> {
        let value = request.oscore.ok_or(oscore::Error::Malformed)?;
        if shared.now >= self.context.expires {
            self.context.clear();
            return Err(oscore::Error::WrongContext);
        }
        let (reply, len) = self.context.open_request(&value, sealed)?;
        let Envelope { origin, fingerprint, part: outer, .. } = *request;
        if self.address.replace(origin.address) != Some(origin.address) {
            self.limit = AmplificationLimit::NONE;
        }
        self.limit.earn(origin.len);
        if self.reply.is_some() {
            self.abandon_transfer();
        }

        let plaintext = sealed.get(..len).unwrap_or_default();
        let read = read(plaintext, shared);
        let number = value.sequence_number().unwrap_or(0);
        let attempts = Attempts::of(number, read.as_ref().ok().map(|(_, content)| content));
        let part = read.as_ref().map_or(outer, |(part, _)| *part);
        if read.is_ok() && shared.has_made(part.echo, origin.address, &self.copy) {
            self.limit = AmplificationLimit::Proved;
            if !core::mem::replace(&mut self.knows_window, true) {
                self.context.refuse_earlier_requests();
            }
        }
        let answer = match read {
            _ if !self.knows_window => None,
            Ok((_, content)) => {
                let head = plaintext.get(..len - content.payload().len()).unwrap_or_default();
                self.body.accept(&part, head, content.payload())
            }
            Err(code) => Some(Answer::Refuse(code)),
        };
        if self.body.begun {
            self.first_attempt = attempts.first;
        }
        let (outer_block, exchange) = (outer.block1, reply.exchange());
        let refusal = match answer {
            // A client sends If-None-Match alone to be refused, which proves that we have the keys.
            _ if plaintext.get(1..) == Some(&[(option::IF_NONE_MATCH as u8) << 4]) => None,
            Some(Answer::Refuse(code)) => Some(code),
            _ => None,
        };
        let last =
            LastRequest { origin, fingerprint, outer_block, exchange, part, attempts, refusal };
        (self.last, self.sent_len) = (Some(last), None);
        if !self.knows_window {
            // Appendix B.1.2: it may have been answered before, so its nonce must not be used.
            let len = self.challenge(&last, shared, out).ok();
            return Ok(len.and_then(|len| self.keep_sent(out, len)));
        }
        self.reply = Some(reply);
        Ok(answer.and_then(|answer| self.answer(answer, shared, out)))
    }

    pub(super) fn respond(
        &mut self,
        response: &Response<'_>,
        shared: &Shared,
        out: &mut [u8],
    ) -> Option<usize> {
        let part = self.last.filter(|_| self.reply.is_some())?.part;
        self.hold(&part, response);
        self.answer(Answer::Block, shared, out)
    }

    /// Puts a response into the body.
    #[inline(always)]
    pub(super) fn hold(&mut self, part: &Part, response: &Response<'_>) {
        let stored = match response.held {
            Some((start, len)) => {
                shift(self.body.buffer.as_mut(), start..start + len, 0).ok().map(|()| len)
            }
            None => store(&mut self.body.buffer, 0, response.payload),
        };
        match stored {
            Some(len) if response.code.is_response() => {
                self.body.hold(part, response.code, response.options, len);
            }
            _ => self.body.hold(part, Code::INTERNAL_ERROR, ResponseOptions::NONE, 0),
        }
    }

    fn answer(&mut self, answer: Answer, shared: &Shared, out: &mut [u8]) -> Option<usize> {
        let (reply, last, size) = (self.reply.take()?, self.last?, shared.settings.block_size);
        let observe = self.body.notifies(answer, &last.part).then_some(0);
        let at = last.start_reply(observe, &OptionValue::EMPTY, out).ok()?;
        let space = out.get_mut(at..)?;
        let len = self.body.write(answer, &last.part, size, |code| Writer::content(space, code));
        let mut len = at + self.context.seal_response(reply, out.get_mut(at..)?, len.ok()?).ok()?;
        // Notifications have no requests that could earn their bytes.
        if !self.limit.spend(if observe.is_some() { usize::MAX } else { len }, shared) {
            self.body.withhold(&last.part, answer);
            len = self.challenge(&last, shared, out).ok()?;
        } else if self.limit == AmplificationLimit::Proved
            && self.body.ends_with(answer, &last.part, size)
        {
            self.body.clear();
        }
        self.keep_sent(out, len)
    }

    fn keep_sent(&mut self, out: &[u8], len: usize) -> Option<usize> {
        self.sent_len = store(&mut self.sent, 0, out.get(..len)?);
        Some(len)
    }

    /// Asks for Echo, under a nonce of our own since the request's has been used.
    fn challenge(
        &mut self,
        last: &LastRequest,
        shared: &Shared,
        out: &mut [u8],
    ) -> Result<usize, Overflow> {
        let (mut sealed, mut echo) = ([0; 40], [last.attempts.latest; size_of::<Echo>() + 6]);
        put(&mut echo, 0, &shared.echo(last.origin.address, &self.copy))?;
        put(&mut echo, size_of::<Echo>(), &last.attempts.first)?;
        let mut writer = Writer::content(&mut sealed, Code::UNAUTHORIZED);
        let len = writer.option(option::ECHO, &echo).finish(&[])?;
        let made = self.context.seal_further_response(&last.exchange, &mut sealed, len);
        let (value, len) = made.map_err(|_| Overflow)?;
        let at = last.start_reply(None, &value, out)?;
        put(out, at, sealed.get(..len).ok_or(Overflow)?)?;
        self.limit.spend(at + len, shared).then_some(at + len).ok_or(Overflow)
    }
}

fn read<'a>(plaintext: &'a [u8], shared: &Shared) -> Result<(Part, Content<'a>), Code> {
    let content = Content::parse(plaintext).ok().filter(|content| content.code().is_request());
    let content = content.ok_or(Code::BAD_REQUEST)?;
    let nested = content.option(option::OSCORE).or(content.option(option::EDHOC)).is_some();
    let may_run_twice = !shared.takes_request_ids && content.option(option::REQUEST_ID).is_some();
    let part = Part::read(&content).ok().filter(|_| !nested && !may_run_twice);
    let part = part.ok_or(Code::BAD_OPTION)?;
    Ok((part, content))
}

impl LastRequest {
    fn start_reply(
        &self,
        observe: Option<u32>,
        value: &OptionValue,
        out: &mut [u8],
    ) -> Result<usize, Overflow> {
        start_response(&self.origin.header.reply(), observe, value, out)
            .block(option::BLOCK1, self.outer_block)
            .start_payload()
    }
}

/// Writes what stays outside the protection (RFC 8613, section 4.2).
pub(super) fn start_response<'o>(
    header: &Header,
    observe: Option<u32>,
    value: &OptionValue,
    out: &'o mut [u8],
) -> Writer<'o> {
    let code = if observe.is_some() { Code::CONTENT } else { Code::CHANGED };
    let mut writer = Writer::message(out, header, code);
    writer.uint(option::OBSERVE, observe).option(option::OSCORE, value.as_bytes());
    writer
}
