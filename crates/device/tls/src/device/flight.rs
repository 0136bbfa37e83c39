//! The client's Certificate, CertificateVerify and Finished (RFC 8446, section 4.4).
//!
//! They leave together if the buffer holds them. If not, the chain leaves in parts, from flash.

use pqair_crypto::Random;

use super::buffer::{HEADER_LEN, RECORD_OVERHEAD};
use super::client::State;
use super::event::News;
use super::messages::{CLIENT_CONTEXT, signed_content};
use super::records::{content, seal};
use super::{Client, Credentials, Error};
use crate::signature;
use crate::wire::{MESSAGE_HEADER_LEN, Writer, copy, message};

/// A CertificateVerify without its signature.
const SIGNATURE_HEAD_LEN: usize = MESSAGE_HEADER_LEN + 4;

impl Client<'_> {
    #[inline(never)]
    pub(super) fn write_flight(
        &mut self,
        random: &mut dyn Random,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        let credentials = self.config.credentials.filter(|_| self.sends_certificate == Some(true));
        let signature_len = credentials.map(|it| SIGNATURE_HEAD_LEN + signature::max_len(it.key.0));
        let ending_len = signature_len.unwrap_or(0) + MESSAGE_HEADER_LEN + self.suite.hash_len();
        self.buffer.require(
            ending_len + RECORD_OVERHEAD * (ending_len.div_ceil(self.send_limit.max(1)) + 1),
        )?;
        // The messages are written behind a gap, which the records' overhead then fills.
        let capacity = self.buffer.capacity();
        let start =
            RECORD_OVERHEAD * capacity.div_ceil(self.send_limit.saturating_add(RECORD_OVERHEAD));
        self.buffer.send_from_front();

        let mut end = start;
        if self.sends_certificate.is_some() {
            let chain = credentials.map_or(&[][..], |it| it.chain);
            let place = self.buffer.get_mut(start..capacity);
            end += write_certificate(chain, self.certificate_written, place);
            self.certificate_written += end - start;
            self.transcript.update(self.suite, self.buffer.get(start..end));
        }
        // A chain that is not all written has filled the buffer.
        if end + ending_len > capacity {
            return self.seal_flight(start, end);
        }
        if let Some(credentials) = &credentials {
            end += self.write_signature(credentials, end, random, scratch)?;
        }
        end += self.write_finished(end)?;
        self.seal_flight(start, end)?;

        let (suite, digest) = (self.suite, self.transcript.digest(self.suite, &[]));
        self.writing.derive(
            suite,
            &self.secret,
            b"c ap traffic",
            self.handshake_digest.as_slice(),
        )?;
        match self.tickets.is_in_use() {
            true => self.secret.ratchet(suite, b"res master", digest.as_slice())?,
            false => self.secret.wipe(),
        }
        self.state = State::Open;
        self.report(News::Connected);
        Ok(())
    }

    /// Writes the message at `at`, and returns its length.
    #[inline(never)]
    fn write_signature(
        &mut self,
        credentials: &Credentials<'_>,
        at: usize,
        random: &mut dyn Random,
        scratch: &mut [u32],
    ) -> Result<usize, Error> {
        let (digest, mut content) = (self.transcript.digest(self.suite, &[]), [0; _]);
        let content = signed_content(CLIENT_CONTEXT, &digest, &mut content);
        let out = self.buffer.get_mut(at..self.buffer.capacity());
        let place = out.get_mut(SIGNATURE_HEAD_LEN..).unwrap_or_default();
        let len = signature::sign(credentials.key, random, content, place, scratch)?;
        let mut writer = Writer { out, len: 0 };
        writer.bytes(&[message::CERTIFICATE_VERIFY]);
        writer.number(3, 4 + len as u32);
        writer.code(credentials.scheme);
        writer.number(2, len as u32);
        self.transcript.update(self.suite, self.buffer.get(at..at + SIGNATURE_HEAD_LEN + len));
        Ok(SIGNATURE_HEAD_LEN + len)
    }

    /// The same for the Finished.
    #[inline(never)]
    fn write_finished(&mut self, at: usize) -> Result<usize, Error> {
        let (suite, len) = (self.suite, MESSAGE_HEADER_LEN + self.suite.hash_len());
        let (digest, out) = (self.transcript.digest(suite, &[]), self.buffer.get_mut(at..at + len));
        copy(out, &[message::FINISHED, 0, 0, suite.hash_len() as u8]);
        let verify_data = out.get_mut(MESSAGE_HEADER_LEN..).unwrap_or_default();
        self.writing.secret.authenticate(suite, digest.as_slice(), verify_data)?;
        self.transcript.update(suite, out);
        Ok(len)
    }

    /// Cuts the plaintext from `start` to `end` into records, from the buffer's front on.
    fn seal_flight(&mut self, mut start: usize, end: usize) -> Result<(), Error> {
        let mut at = 0;
        while start < end {
            let len = self.send_limit.min(end - start);
            self.buffer.shift(start..start + len, at + HEADER_LEN);
            let record = self.buffer.append(len + RECORD_OVERHEAD);
            seal(&mut self.writing, self.suite, content::HANDSHAKE, record)?;
            (start, at) = (start + len, at + len + RECORD_OVERHEAD);
        }
        Ok(())
    }
}

/// Writes as much of the Certificate message as fits, without its first `written` bytes. Returns
/// how much that was.
#[inline(never)]
fn write_certificate(chain: &[&[u8]], mut written: usize, out: &mut [u8]) -> usize {
    let mut len = 0;
    let mut add = |part: &[u8]| {
        let rest = part.get(written..).unwrap_or_default();
        written = written.saturating_sub(part.len());
        len += copy(out.get_mut(len..).unwrap_or_default(), rest);
    };
    // Below 2^24, a length's first byte is zero, as an empty context's is.
    let list_len: u32 = chain.iter().map(|der| 3 + der.len() as u32 + 2).sum();
    add(&((u32::from(message::CERTIFICATE) << 24) | (4 + list_len)).to_be_bytes());
    add(&list_len.to_be_bytes());
    for der in chain {
        let [_, length @ ..] = (der.len() as u32).to_be_bytes();
        [&length, *der, &[0, 0]].into_iter().for_each(&mut add);
    }
    len
}
