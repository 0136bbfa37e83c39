use super::{Error, Fault};
use crate::cbor::{Reader, Writer};

/// The name under which one end finds a handshake, and afterwards its OSCORE Recipient ID
/// (section 3.3).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId {
    bytes: [u8; Self::MAX_LEN],
    len: u8,
}

impl ConnectionId {
    /// The most bytes of an identifier. OSCORE allows fewer: the length of its nonce, less six.
    pub const MAX_LEN: usize = 15;

    /// The one byte 0x00.
    pub(crate) const ZERO: Self = Self { bytes: [0; Self::MAX_LEN], len: 1 };

    /// Those of one byte from 0x00 to 0x17 or 0x20 to 0x37 are the shortest on the wire.
    pub fn new(identifier: &[u8]) -> Result<Self, Error> {
        let mut new = Self::default();
        new.set(identifier)?;
        Ok(new)
    }

    /// Once, on an empty one.
    pub(super) fn set(&mut self, identifier: &[u8]) -> Result<(), Fault> {
        crate::bytes::put(&mut self.bytes, 0, identifier)
            .map_err(|_| Fault::ConnectionIdTooLong)?;
        self.len = identifier.len() as u8;
        Ok(())
    }

    /// The identifier itself.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..Self::MAX_LEN.min(self.len.into())]
    }

    /// Encodes it at the start of `out`, as CoAP puts it before a message, and returns the length.
    pub fn write(&self, out: &mut [u8]) -> Result<usize, Error> {
        Ok(Writer::new(out).identifier(self.as_bytes()).finish()?)
    }

    /// Decodes an identifier from the start of `bytes`, and returns it with the rest.
    pub fn read(bytes: &[u8]) -> Result<(Self, &[u8]), Error> {
        let mut reader = Reader(bytes);
        Ok((Self::new(reader.identifier()?)?, reader.0))
    }
}
