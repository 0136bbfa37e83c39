//! The client's half of block-wise transfer (RFC 7959) and Echo (RFC 9175). It holds positions
//! and no bytes, and serves both inside OSCORE and outside.

use core::ops::Range;

use crate::coap::{Block, BlockSize, Checksum, Code, Content, Malformed, Writer, option};
use crate::oscore::InlineBytes;

const MAX_ECHO_LEN: usize = 40;
/// How often in a row a server may ask for Echo before we take it to be broken.
const MAX_CHALLENGES: u8 = 3;
const KNOWN_OPTIONS: &[u16] = &[option::OSCORE, option::BLOCK2, option::BLOCK1];

pub(super) enum Progress {
    /// Send the next request; the response held nothing to keep.
    Again,
    /// The response's payload belongs at this offset. Send the next request.
    Part(usize),
    /// The same, and it is the last.
    Last(usize),
}

impl Progress {
    /// The offset of a payload to keep, and whether it is the last.
    #[inline(always)]
    pub(super) fn part(self) -> Option<(usize, bool)> {
        match self {
            Self::Again => None,
            Self::Part(offset) => Some((offset, false)),
            Self::Last(offset) => Some((offset, true)),
        }
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)] // Small fields first, where the shortest instructions reach them.
pub(super) struct Transfer {
    size: BlockSize,
    in_blocks: bool,
    challenges: u8,
    len: usize,
    /// Where the request's block in flight starts.
    sent: usize,
    /// Bytes of the response so far. Once there are any, requests only fetch.
    received: usize,
    version: Checksum,
    echo: InlineBytes<MAX_ECHO_LEN>,
}

impl Transfer {
    /// Of no body.
    pub(super) const NONE: Self = Self {
        size: BlockSize::MIN,
        in_blocks: false,
        len: 0,
        sent: 0,
        received: 0,
        version: Checksum::NONE,
        echo: InlineBytes::EMPTY,
        challenges: 0,
    };

    /// Turns to another body. An Echo that came with the last response is still owed, unless
    /// it was a challenge: the server would take this body for the one that it challenged.
    pub(super) fn restart(&mut self, size: BlockSize, len: usize, in_blocks: bool) {
        (self.size, self.len, self.in_blocks) = (size, len, in_blocks);
        (self.sent, self.received) = (0, 0);
        if core::mem::take(&mut self.challenges) != 0 {
            self.echo.forget();
        }
    }

    /// Whether the response has begun.
    pub(super) fn is_fetching(&self) -> bool {
        self.received != 0
    }

    pub(super) fn is_split(&self) -> bool {
        self.in_blocks && self.len > self.size.bytes()
    }

    #[inline(always)]
    fn block1(&self) -> Option<Block> {
        match self.received == 0 && self.is_split() {
            true => Some(Block::at(self.sent, self.size, self.len)),
            false => None,
        }
    }

    /// The part of the body that the next request carries.
    pub(super) fn next_part(&self) -> Range<usize> {
        match self.block1() {
            Some(_) => self.sent..self.len.min(self.sent + self.size.bytes()),
            None if self.received == 0 => 0..self.len,
            None => 0..0,
        }
    }

    pub(super) fn write_options<'w, 'a>(&self, writer: &'w mut Writer<'a>) -> &'w mut Writer<'a> {
        // No size is hinted in advance: aiocoap refuses Block2 on its EDHOC resource.
        let block2 = (self.received != 0).then(|| Block::at(self.received, self.size, 0));
        writer.block(option::BLOCK2, block2).block(option::BLOCK1, self.block1());
        match self.echo.as_bytes() {
            [] => writer,
            echo => writer.option(option::ECHO, echo),
        }
    }

    pub(super) fn advance(&mut self, response: &Content<'_>) -> Result<Progress, Malformed> {
        let code = response.code();
        if !code.is_response() || response.has_critical_besides(KNOWN_OPTIONS) {
            return Err(Malformed);
        }
        self.echo.set(response.option(option::ECHO).unwrap_or_default());
        if code == Code::UNAUTHORIZED && !self.echo.as_bytes().is_empty() {
            self.challenges += 1;
            let patient = self.challenges <= MAX_CHALLENGES;
            return if patient { Ok(Progress::Again) } else { Err(Malformed) };
        }
        self.challenges = 0;

        match (self.block1(), response.block(option::BLOCK1)?) {
            // Section 2.9.3: the server wants smaller blocks, from the start.
            (_, Some(wanted))
                if code == Code::TOO_LARGE
                    && self.in_blocks
                    && self.received == 0
                    && wanted.size < self.size =>
            {
                (self.size, self.sent) = (wanted.size, 0);
                Ok(Progress::Again)
            }
            (Some(sent), Some(taken)) if sent.more && code.is_success() => {
                if taken.number != sent.number && taken.offset() != sent.offset() {
                    return Err(Malformed);
                }
                self.sent += self.size.bytes();
                self.size = self.size.min(taken.size);
                Ok(Progress::Again)
            }
            (Some(Block { more: true, .. }), None) if code.is_success() => Err(Malformed),
            _ if code == Code::CONTINUE => Err(Malformed),
            _ => self.download(response),
        }
    }

    fn download(&mut self, response: &Content<'_>) -> Result<Progress, Malformed> {
        let (offset, len) = (self.received, response.payload().len());
        let Some(block) = response.block(option::BLOCK2)? else {
            // An error takes the place of whatever came before it.
            let alone = offset == 0 || !response.code().is_success();
            return alone.then_some(Progress::Last(0)).ok_or(Malformed);
        };
        let version = Checksum::EMPTY.with(response.option(option::ETAG).unwrap_or_default());
        if block.offset() != offset || !block.admits(len) || offset != 0 && version != self.version
        {
            return Err(Malformed);
        }
        (self.received, self.version) = (offset + len, version);
        // A request that went whole does not count as split, however small the response's blocks.
        self.in_blocks = self.is_split();
        self.size = self.size.min(block.size);
        Ok(if block.more { Progress::Part(offset) } else { Progress::Last(offset) })
    }
}
