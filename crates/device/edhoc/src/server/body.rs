//! The server's half of block-wise transfer (RFC 7959). One buffer takes the request and then
//! holds its response, inside OSCORE or outside.

use super::envelope::Part;
use super::{Buffer, ResponseOptions, store};
use crate::coap::{Block, BlockSize, Checksum, Code, Overflow, Writer, option};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Empty,
    Receiving { upload: Checksum, payload_at: usize },
    Whole,
    Sending { resource: Checksum, code: Code, options: ResponseOptions },
}

/// What to say to a request. The same answer to the same request gives the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Continue,
    /// The block of the response that the request asks for.
    Block,
    Refuse(Code),
}

#[derive(Debug)]
pub(super) struct Body<B> {
    pub buffer: B,
    len: usize,
    state: State,
    /// The request whose answer was held back for Echo, and must not be acted on again.
    withheld: Option<(Checksum, Answer)>,
    /// Whether a first block has been stored since this was last taken.
    pub begun: bool,
}

impl<B: Buffer> Body<B> {
    pub(super) const fn new(buffer: B) -> Self {
        Self { buffer, len: 0, state: State::Empty, withheld: None, begun: false }
    }

    pub(super) fn clear(&mut self) {
        (self.len, self.state, self.withheld) = (0, State::Empty, None);
        self.buffer.resize(0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.state == State::Empty
    }

    /// The request, once it is whole and until it is answered.
    pub(super) fn request(&self) -> Option<&[u8]> {
        self.buffer.as_ref().get(..self.len).filter(|_| self.state == State::Whole)
    }

    pub(super) fn withhold(&mut self, part: &Part, answer: Answer) {
        self.withheld = Some((part.digest, answer));
    }

    /// Takes a request. Returns its answer, or nothing if it completes a body. `head` goes before
    /// the first block.
    pub(super) fn accept(&mut self, part: &Part, head: &[u8], payload: &[u8]) -> Option<Answer> {
        if let Some((digest, answer)) = self.withheld.take()
            && part.echo.is_some()
            && digest == part.digest
        {
            return Some(answer);
        }
        if part.block2.is_some_and(|block| block.number != 0) {
            match self.state {
                State::Sending { resource, .. } if resource == part.resource => {
                    return Some(Answer::Block);
                }
                // Not even a GET is run again: its blocks could come from two versions.
                _ => return Some(Answer::Refuse(Code::INCOMPLETE)),
            }
        }
        self.append(part, head, payload).unwrap_or_else(|code| Some(Answer::Refuse(code)))
    }

    fn append(&mut self, part: &Part, head: &[u8], payload: &[u8]) -> Result<Option<Answer>, Code> {
        if part.block1.is_some_and(|block| !block.admits(payload.len())) {
            return Err(Code::BAD_REQUEST);
        }
        if part.total_len.is_some_and(|len| len as usize > self.buffer.capacity()) {
            return Err(Code::TOO_LARGE);
        }
        let offset = part.block1.map_or(0, Block::offset);
        let payload_at = match self.state {
            _ if offset == 0 => head.len(),
            State::Receiving { upload, payload_at }
                if upload == part.upload && offset <= self.len - payload_at =>
            {
                payload_at
            }
            _ => return Err(Code::INCOMPLETE),
        };
        let started = offset != 0 || store(&mut self.buffer, 0, head).is_some();
        let stored = started.then(|| store(&mut self.buffer, payload_at + offset, payload));
        let Some(Some(len)) = stored else {
            self.clear();
            return Err(Code::TOO_LARGE);
        };
        self.begun |= offset == 0;
        let more = part.block1.is_some_and(|block| block.more);
        let receiving = State::Receiving { upload: part.upload, payload_at };
        (self.len, self.state) = (len, if more { receiving } else { State::Whole });
        Ok(more.then_some(Answer::Continue))
    }

    /// Makes the first `len` bytes of the buffer the response to `part`.
    pub(super) fn hold(&mut self, part: &Part, code: Code, options: ResponseOptions, len: usize) {
        self.buffer.resize(len);
        (self.len, self.state) = (len, State::Sending { resource: part.resource, code, options });
    }

    /// The block of the response that answers `part`, in the smallest size that either end names.
    fn block(&self, part: &Part, own_size: BlockSize) -> Block {
        let named = [part.block1, part.block2].into_iter().flatten();
        let size = named.fold(own_size, |size, block| size.min(block.size));
        Block::at(part.block2.map_or(0, Block::offset), size, self.len)
    }

    /// Whether the client has all of the response once it has this answer.
    pub(super) fn ends_with(&self, answer: Answer, part: &Part, own_size: BlockSize) -> bool {
        answer == Answer::Block && !self.block(part, own_size).more
    }

    /// Whether this answer accepts a registration, or is a later notification.
    pub(super) fn notifies(&self, answer: Answer, part: &Part) -> bool {
        let State::Sending { options, .. } = self.state else { return false };
        answer == Answer::Block && options.is_observable && part.observe == Some(true)
    }

    /// Writes an answer. `start` begins a message with the given code.
    pub(super) fn write<'o>(
        &self,
        answer: Answer,
        part: &Part,
        own_size: BlockSize,
        start: impl FnOnce(Code) -> Writer<'o>,
    ) -> Result<usize, Overflow> {
        let block = self.block(part, own_size);
        let rest = self.buffer.as_ref().get(block.offset()..self.len);
        match (answer, self.state, rest) {
            (Answer::Continue, ..) => {
                // Section 2.5: the number is the client's, and the size is for the blocks to come.
                let taken = part.block1.map(|it| Block { size: it.size.min(own_size), ..it });
                start(Code::CONTINUE).block(option::BLOCK1, taken).finish(&[])
            }
            (Answer::Block, State::Sending { code, options, .. }, Some(rest))
                if block.number == 0 || !rest.is_empty() =>
            {
                start(code)
                    .uint(option::OBSERVE, self.notifies(answer, part).then_some(0))
                    .uint(option::CONTENT_FORMAT, options.content_format.map(u32::from))
                    .block(option::BLOCK2, (block.more || part.block2.is_some()).then_some(block))
                    .block(option::BLOCK1, part.block1)
                    .uint(option::COMMANDS_WAIT, options.commands_wait.then_some(0))
                    .finish(rest.get(..block.size.bytes()).unwrap_or(rest))
            }
            (Answer::Block, ..) => start(Code::BAD_OPTION).finish(&[]),
            (Answer::Refuse(code), ..) => {
                let limit = u32::try_from(self.buffer.capacity()).ok();
                start(code)
                    .uint(option::SIZE1, limit.filter(|_| code == Code::TOO_LARGE))
                    .finish(&[])
            }
        }
    }
}
