//! The unprotected exchanges with one address: duplicates, blocks and the amplification limit.

use super::amplification::{AmplificationLimit, Shared};
use super::body::{Answer, Body};
use super::envelope::Envelope;
use super::many::Sender;
use super::{Buffer, Work};
use crate::coap::{Checksum, Code, MESSAGE_1_PREFIX, Writer, option};
use crate::edhoc::ConnectionId;

/// The transfers outside OSCORE with one address.
#[derive(Debug)]
pub struct Link<B> {
    pub(super) body: Body<B>,
    pub(super) limit: AmplificationLimit,
    /// The `C_R` of the last handshake that this address began.
    pub(super) handshake: Option<ConnectionId>,
    /// The last request, and its answer once it has one.
    last: Option<(Envelope, Option<Answer>)>,
    /// The requests before it, whose late copies must not disturb the transfer.
    earlier: [Option<Checksum>; 8],
}

impl<B: Buffer> Link<B> {
    /// `buffer` bounds an EDHOC message, and holds messages 1 and 2 together.
    pub const fn new(buffer: B) -> Self {
        Self {
            body: Body::new(buffer),
            limit: AmplificationLimit::NONE,
            handshake: None,
            last: None,
            earlier: [None; 8],
        }
    }

    /// Forgets the address, ready for another.
    pub(super) fn reset(&mut self) {
        self.body.clear();
        self.handshake = None;
        (self.limit, self.last, self.earlier) = (AmplificationLimit::NONE, None, [None; 8]);
    }

    /// The whole request that has yet to be answered, and its length.
    pub(super) fn waiting(&self) -> Option<(Envelope, usize)> {
        Some((self.last?.0, self.body.request()?.len()))
    }

    /// Who sent the last request.
    pub fn sender(&self) -> Option<Sender> {
        self.last.map(|(request, _)| Sender(request.origin))
    }

    /// The message 1 that waits for its answer.
    pub fn message_1(&self) -> Option<&[u8]> {
        let request =
            self.body.request().filter(|_| self.pending_work() == Some(Work::WriteMessage2));
        request?.get(1..)
    }

    pub(super) fn pending_work(&self) -> Option<Work> {
        match (self.last?.0.oscore, self.body.request()?) {
            (None, [MESSAGE_1_PREFIX, ..]) => Some(Work::WriteMessage2),
            _ => Some(Work::ReadMessage3),
        }
    }

    /// Deals with a request that is not new, or that comes while another is worked on. Returns
    /// the length of the reply, if it gets one.
    pub(super) fn screen(
        &mut self,
        request: &Envelope,
        shared: &Shared,
        out: &mut [u8],
    ) -> Option<Option<usize>> {
        match self.last? {
            (_, None) => Some(None),
            (last, Some(answer)) if last.fingerprint == request.fingerprint => {
                Some(self.answer(request, answer, shared, out))
            }
            _ => self.earlier.contains(&Some(request.fingerprint)).then_some(None),
        }
    }

    /// Takes a new request. Returns its answer, or nothing if it completes a body.
    pub(super) fn accept(
        &mut self,
        request: &Envelope,
        payload: &[u8],
        shared: &Shared,
    ) -> Option<Answer> {
        let mut moved = self.last.replace((*request, None)).map(|(last, _)| last.fingerprint);
        self.earlier.iter_mut().for_each(|slot| core::mem::swap(slot, &mut moved));
        if shared.has_made(request.part.echo, request.origin.address, &[]) {
            self.limit = AmplificationLimit::Proved;
        }
        self.body.accept(&request.part, &[], payload)
    }

    /// Writes the answer, or asks for Echo if the address has not earned that many bytes.
    pub(super) fn answer(
        &mut self,
        request: &Envelope,
        answer: Answer,
        shared: &Shared,
        out: &mut [u8],
    ) -> Option<usize> {
        let Envelope { origin, part, .. } = request;
        self.last = Some((*request, Some(answer)));
        self.limit.earn(origin.len);
        let header = origin.header.reply();
        let (space, size) = (&mut *out, shared.settings.block_size);
        let len = self.body.write(answer, part, size, |code| Writer::message(space, &header, code));
        let len = len.ok()?;
        if self.limit.spend(len, shared) {
            return Some(len);
        }
        self.body.withhold(part, answer);
        let mut challenge = Writer::message(out, &header, Code::UNAUTHORIZED);
        let len =
            challenge.option(option::ECHO, &shared.echo(origin.address, &[])).finish(&[]).ok()?;
        self.limit.spend(len, shared).then_some(len)
    }
}
