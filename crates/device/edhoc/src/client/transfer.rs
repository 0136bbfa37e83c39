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
    /// The response's payload belongs at `offset`. Unless it is the last, send the next request.
    Part { offset: usize, last: bool },
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Transfer {
    size: BlockSize,
    in_blocks: bool,
    len: usize,
    /// Where the request's block in flight starts.
    sent: usize,
    /// Bytes of the response so far. Once there are any, requests only fetch.
    received: usize,
    version: Checksum,
    echo: InlineBytes<MAX_ECHO_LEN>,
    challenges: u8,
}

impl Transfer {
    pub(super) fn new(size: BlockSize, len: usize) -> Self {
        let (version, echo) = (Checksum::EMPTY, InlineBytes::EMPTY);
        Self { size, in_blocks: true, len, sent: 0, received: 0, version, echo, challenges: 0 }
    }

    /// The transfer of another body. An Echo that came with the last response is still owed, unless
    /// it was a challenge: the server would take this body for the one that it challenged.
    pub(super) fn next(&self, size: BlockSize, len: usize, in_blocks: bool) -> Self {
        let mut next = Self { in_blocks, echo: self.echo, ..Self::new(size, len) };
        if self.challenges != 0 {
            next.echo.set(&[]);
        }
        next
    }

    /// Whether the response has begun.
    pub(super) fn is_fetching(&self) -> bool {
        self.received != 0
    }

    pub(super) fn is_split(&self) -> bool {
        self.in_blocks && self.len > self.size.bytes()
    }

    fn block1(&self) -> Option<Block> {
        (self.is_split() && self.received == 0).then(|| Block::at(self.sent, self.size, self.len))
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
            return alone.then_some(Progress::Part { offset: 0, last: true }).ok_or(Malformed);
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
        Ok(Progress::Part { offset, last: !block.more })
    }
}
