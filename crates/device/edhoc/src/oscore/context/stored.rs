//! A context as bytes, for those in this crate who see to its nonces (RFC 8613, appendix B.1).

use core::ops::Range;

use pqair_crypto::Secret;
use pqair_pki::UnixTime;

use super::{Context, MAX_KEY_LEN, MAX_NONCE_LEN, ReplayWindow, SEQUENCE_END};
use crate::cbor::Writer;
use crate::edhoc::Config;
use crate::oscore::MAX_ID_LEN;

/// Bytes of a stored context: its cipher, its end, two IDs with their lengths, two keys and the IV.
pub const STORED_LEN: usize = 4 + 8 + 2 * (1 + MAX_ID_LEN) + 2 * MAX_KEY_LEN + MAX_NONCE_LEN;

impl Context {
    pub(crate) fn export(&self, out: &mut Secret<STORED_LEN>) {
        let mut writer = Writer::new(out.expose_mut());
        writer.raw(&self.aead_id.to_le_bytes()).raw(&self.not_after.as_secs().to_le_bytes());
        for id in [&self.sender_id, &self.recipient_id] {
            writer.raw(&[id.len]).raw(&id.bytes);
        }
        writer.raw(self.sender_key.expose()).raw(self.recipient_key.expose());
        writer.raw(self.common_iv.expose());
    }

    /// Becomes the stored context, if a suite of `config` has its cipher. It has no sequence numbers
    /// until some are reserved, and opens no request below `lowest`.
    pub(crate) fn import(&mut self, stored: &[u8], config: &Config<'_>, lowest: u64) -> Option<()> {
        self.clear();
        let (aead_id, rest) = stored.split_first_chunk()?;
        let (not_after, mut rest) = rest.split_first_chunk()?;
        for id in [&mut self.sender_id, &mut self.recipient_id] {
            let (&[len, ref bytes @ ..], after) = rest.split_first_chunk::<{ 1 + MAX_ID_LEN }>()?;
            (id.len, id.bytes, rest) = (len, *bytes, after);
        }
        let (sender_key, rest) = rest.split_first_chunk()?;
        let (recipient_key, common_iv) = rest.split_first_chunk()?;
        self.aead_id = i32::from_le_bytes(*aead_id);
        let aead = config.application_aead(self.aead_id)?;
        *self.common_iv.expose_mut() = common_iv.try_into().ok()?;
        *self.sender_key.expose_mut() = *sender_key;
        *self.recipient_key.expose_mut() = *recipient_key;
        self.not_after = UnixTime::from_secs(u64::from_le_bytes(*not_after));
        (self.aead, self.window) = (Some(aead), ReplayWindow::from(lowest));
        Some(())
    }

    pub(crate) fn not_after(&self) -> UnixTime {
        self.not_after
    }

    /// The sequence numbers that it may still use.
    pub(crate) fn numbers(&self) -> Range<u64> {
        self.sequence..self.sequence_end
    }

    /// Lets it use these numbers and no others. It never goes back.
    pub(crate) fn reserve(&mut self, numbers: Range<u64>) {
        self.sequence = self.sequence.max(numbers.start);
        self.sequence_end = numbers.end.min(SEQUENCE_END);
    }

    /// The highest sequence number of the peer's that it has seen.
    pub(crate) fn highest_received(&self) -> u64 {
        self.window.highest()
    }

    /// Refuses that request from now on, and all before it (appendix B.1.2).
    pub(crate) fn refuse_earlier_requests(&mut self) {
        self.window.close();
    }
}
