//! Cutting a stream into packets (2.1.1).

use super::Error;
use super::fields::Reader;

/// A type, and four bytes of length.
const MAX_HEADER_LEN: usize = 5;

/// The whole length of the packet that `bytes` begin, once they hold its fixed header.
pub fn packet_len(bytes: &[u8]) -> Result<Option<usize>, Error> {
    let mut reader = Reader(bytes);
    match reader.byte().and_then(|_| reader.variable()) {
        Ok(remaining) => Ok(Some(bytes.len() - reader.0.len() + remaining as usize)),
        Err(_) if bytes.len() < MAX_HEADER_LEN => Ok(None),
        Err(error) => Err(error),
    }
}

/// Gathers one packet at a time from a stream that is split anywhere.
#[derive(Debug)]
pub struct Framer<B> {
    buffer: B,
    filled: usize,
    /// The length of the whole packet that the buffer still holds, or zero.
    last_len: usize,
}

impl<B: AsMut<[u8]>> Framer<B> {
    /// `buffer` bounds a packet.
    pub const fn new(buffer: B) -> Self {
        Self { buffer, filled: 0, last_len: 0 }
    }

    /// Forgets any part of a packet, for a new stream. Returns the most that a packet may have.
    pub fn reset(&mut self) -> usize {
        (self.filled, self.last_len) = (0, 0);
        self.buffer.as_mut().len()
    }

    /// How many more bytes are sure to belong to the next packet.
    pub(super) fn wanted(&mut self) -> usize {
        let known = packet_len(self.buffer.as_mut().get(..self.filled).unwrap_or_default());
        known.ok().flatten().map_or(1, |len| len - self.filled)
    }

    /// What the last call of [`take`](Self::take) returned.
    pub(super) fn last(&mut self) -> &[u8] {
        self.buffer.as_mut().get(..self.last_len).unwrap_or_default()
    }

    /// Takes bytes off `input` until a packet is whole, and returns it. If none is, `input` is
    /// left empty.
    pub fn take(&mut self, input: &mut &[u8]) -> Result<Option<&[u8]>, Error> {
        let buffer = self.buffer.as_mut();
        self.last_len = 0;
        loop {
            let known = packet_len(buffer.get(..self.filled).unwrap_or_default())?;
            if known == Some(self.filled) {
                self.last_len = core::mem::take(&mut self.filled);
                return Ok(buffer.get(..self.last_len));
            }
            let wanted = known.unwrap_or(self.filled + 1);
            let space = buffer.get_mut(self.filled..wanted).ok_or(Error::TooLarge(wanted))?;
            let len = space.len().min(input.len());
            let (Some(space), Some(bytes @ [_, ..])) =
                (space.get_mut(..len), input.split_off(..len))
            else {
                return Ok(None);
            };
            // `copy_from_slice` would link a panic.
            space.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
            self.filled += len;
        }
    }
}
