use pqair_time::Duration;

use super::BlockSize;

/// How one end uses CoAP. The timers' defaults are those of RFC 7252, section 4.8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The largest block that this end sends or asks for.
    pub block_size: BlockSize,
    /// A client first waits between once and one and a half times this long for an answer, and
    /// twice as long after each retransmission.
    pub ack_timeout: Duration,
    /// How often a client sends a message again before it gives up.
    pub max_retransmit: u8,
    /// Whether a client sends its last EDHOC message together with its first request (RFC 9668).
    pub combined: bool,
    /// Whether a server answers a message 3 that comes alone with message 4, in the methods that
    /// can do without.
    pub message_4: bool,
    /// Whether a client fails a handshake whose lone message 3 is not answered with message 4, in
    /// those methods. By KEM or with a shared key it always does.
    pub require_message_4: bool,
    /// Whether a client that has no request and gets no message 4 asks for a protected response,
    /// which proves that the server has the keys. Without this, such a handshake ends in
    /// [`Event::Unconfirmed`](crate::client::Event::Unconfirmed).
    pub confirm: bool,
    /// Whether a server holds an unproved address to three times the bytes that it has sent
    /// (RFC 9175, section 2.4). Turn it off only on a link where no address can be forged.
    pub limit_amplification: bool,
}

impl Settings {
    /// Blocks of 512 bytes, 2 s, four retransmissions, and everything else on but `require_message_4`.
    pub const DEFAULT: Self = Self {
        block_size: BlockSize::DEFAULT,
        ack_timeout: Duration::from_secs(2),
        max_retransmit: 4,
        combined: true,
        message_4: true,
        require_message_4: false,
        confirm: true,
        limit_amplification: true,
    };

    /// What a datagram holds besides a block and a request's path and query: the header, our own
    /// options inside and outside OSCORE, and the tag.
    pub(crate) const OVERHEAD: usize = 128;

    /// Bytes of a buffer for any datagram that this end sends, if the path and query of its
    /// requests take no more than 64.
    pub const fn datagram_len(&self) -> usize {
        self.block_size.bytes() + Self::OVERHEAD + 64
    }

    /// The longest that a client waits for one answer: `MAX_TRANSMIT_WAIT`, by default 93 s.
    pub const fn max_transmit_wait(&self) -> Duration {
        let doublings = if self.max_retransmit < 29 { self.max_retransmit } else { 29 };
        let halves: u32 = 3 * ((2 << doublings) - 1);
        Duration::from_nanos((self.ack_timeout.as_nanos() / 2).saturating_mul(halves as u64))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}
