//! A receive buffer that is only as long as what waits in it, for a host with many connections.

use alloc::vec::Vec;

use super::{Connection, MAX_RECORD_LEN, Role};
use crate::Error;

/// Holds the longest handshake message that rustls takes, and the record after it.
const MAX_BUFFER_LEN: usize = 96 << 10;

impl<R: Role> Connection<R, Vec<u8>> {
    /// Takes all of `bytes`, and grows the buffer to fit. Follow it with
    /// [`compute_all`](Self::compute_all), which bounds the buffer.
    pub fn receive_all(&mut self, bytes: &[u8]) {
        self.buffer.truncate(self.filled);
        self.buffer.extend_from_slice(bytes);
        self.filled = self.buffer.len();
    }

    /// Whether [`compute_all`](Self::compute_all) has a record to work on, or one to refuse.
    pub fn has_record(&self) -> bool {
        (self.next_end() <= self.filled || self.overflow().is_some())
            && self.failure.is_none()
            && !self.peer_closed
    }

    /// Works on every whole record, and adds their data to `data`. An empty buffer is freed.
    pub fn compute_all(&mut self, data: &mut Vec<u8>) -> Result<(), Error> {
        loop {
            data.extend_from_slice(self.plaintext.pending());
            self.plaintext.consume(usize::MAX);
            if !self.has_record() {
                break;
            }
            self.failure = self.overflow();
            self.compute()?;
        }
        if self.filled == 0 {
            self.buffer = Vec::new();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn overflow(&self) -> Option<Error> {
        match self.next_end() {
            end if end - self.shown > MAX_RECORD_LEN => {
                Some(Error::Protocol(rustls::Error::PeerSentOversizedRecord))
            }
            needed if needed > MAX_BUFFER_LEN => Some(Error::BufferTooSmall { needed }),
            _ => None,
        }
    }
}
