use super::message::{PAYLOAD_MARKER, segments};
use super::{Block, Code, Header, option};

/// A message did not fit its buffer, or its options were out of order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the CoAP message does not fit its buffer")]
pub struct Overflow;

/// Writes a message: options in ascending order, then the payload. Errors wait for
/// [`finish`](Self::finish).
#[derive(Debug)]
pub struct Writer<'a> {
    out: &'a mut [u8],
    /// Beyond the end of `out` once anything has failed.
    len: usize,
    number: u16,
}

impl<'a> Writer<'a> {
    /// Starts a datagram.
    #[inline(always)]
    pub fn message(out: &'a mut [u8], header: &Header, code: Code) -> Self {
        let mut writer = Self { out, len: 0, number: 0 };
        writer.put_header(header, code);
        writer
    }

    #[inline(never)]
    fn put_header(&mut self, header: &Header, code: Code) {
        let (token, [high, low]) = (header.token.as_bytes(), header.id.to_be_bytes());
        self.put(&[0x40 | (header.kind as u8) << 4 | token.len() as u8, code.0, high, low]);
        self.put(token);
    }

    /// Starts the plaintext of an OSCORE message.
    #[inline(always)]
    pub fn content(out: &'a mut [u8], code: Code) -> Self {
        if let [first, ..] = out {
            *first = code.0;
        }
        Self { out, len: 1, number: 0 }
    }

    #[inline(never)]
    fn put(&mut self, bytes: &[u8]) {
        // What does not fit shows in the length.
        let _ = crate::bytes::put(self.out, self.len, bytes);
        self.len = self.len.saturating_add(bytes.len());
    }

    /// Adds an option.
    #[inline(never)]
    pub fn option(&mut self, number: u16, value: &[u8]) -> &mut Self {
        let (Some(delta), Ok(len)) = (number.checked_sub(self.number), value.len().try_into())
        else {
            self.len = usize::MAX;
            return self;
        };
        // A place for the nibbles. Any byte will do, and a constant one would link the compiler's
        // pool of short strings.
        let start = self.len;
        self.put(&[number as u8]);
        let nibbles = self.extend(delta) << 4 | self.extend(len);
        if let Some(first) = self.out.get_mut(start) {
            *first = nibbles;
        }
        self.put(value);
        self.number = number;
        self
    }

    /// Adds the bytes that extend a delta or a length, and returns its nibble.
    #[inline(never)]
    fn extend(&mut self, n: u16) -> u8 {
        let (nibble, rest, unused) = match n {
            0..13 => return n as u8,
            13..269 => (13, n - 13, 1),
            _ => (14, n - 269, 0),
        };
        self.put(rest.to_be_bytes().get(unused..).unwrap_or_default());
        nibble
    }

    /// Adds an option that is a number, if there is one.
    #[inline(never)]
    pub fn uint(&mut self, number: u16, value: Option<u32>) -> &mut Self {
        let Some(value) = value else { return self };
        let bytes = value.to_be_bytes();
        self.option(number, bytes.get(value.leading_zeros() as usize / 8..).unwrap_or_default())
    }

    /// Adds Block1 or Block2, if there is one.
    #[inline(always)]
    pub fn block(&mut self, number: u16, block: Option<Block>) -> &mut Self {
        if let Some(block) = block { self.uint(number, Some(block.value())) } else { self }
    }

    /// Adds a path, written like `/sensors/1`, without escapes.
    pub fn path(&mut self, path: &str) -> &mut Self {
        segments(path).fold(self, |writer, segment| writer.option(option::URI_PATH, segment))
    }

    /// Ends the message with its payload, which may be empty, and returns its length.
    pub fn finish(&mut self, payload: &[u8]) -> Result<usize, Overflow> {
        if !payload.is_empty() {
            self.put(&[PAYLOAD_MARKER]);
            self.put(payload);
        }
        if self.len <= self.out.len() { Ok(self.len) } else { Err(Overflow) }
    }

    /// Ends the options, and returns where a payload that is made in place will start.
    pub(crate) fn start_payload(&mut self) -> Result<usize, Overflow> {
        self.put(&[PAYLOAD_MARKER]);
        self.finish(&[])
    }
}
