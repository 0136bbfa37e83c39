use pqair_time::Duration;

/// What bounds a [`Gateway`](super::Gateway)'s memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most half-open handshakes. It also bounds, each by itself, the addresses with an
    /// unprotected transfer and the devices with a protected one.
    pub transfers: usize,
    /// How long any of those may last.
    pub transfer_time: Duration,
    /// When the table is full, a handshake that is this old gives way to a new one. If none is, the
    /// newcomer is told 5.03.
    pub grace: Duration,
    /// Bytes of an EDHOC message, of messages 1 and 2 together, and of what a handshake by KEM or
    /// a resumption keeps of the two credentials.
    pub message_len: usize,
    /// Bytes of a protected request with its options, and of a response.
    pub payload_len: usize,
    /// The most OSCORE contexts. The one that has been silent longest gives way.
    pub sessions: usize,
    /// The most contexts under one credential. Its oldest gives way.
    pub sessions_per_credential: usize,
    /// How long a context may be silent.
    pub session_idle: Duration,
    /// The most full handshakes that can still be resumed. The oldest gives way.
    pub resumptions: usize,
    /// The most of those under one credential. Its oldest gives way.
    pub resumptions_per_credential: usize,
    /// How long after a full handshake it can be resumed, however often that is done.
    pub resumption_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            transfers: 2048,
            transfer_time: Duration::from_secs(300),
            grace: Duration::from_secs(10),
            message_len: 40 << 10,
            payload_len: 16 << 10,
            sessions: 16_384,
            sessions_per_credential: 2048,
            session_idle: Duration::from_secs(24 * 3600),
            resumptions: 16_384,
            resumptions_per_credential: 2048,
            resumption_time: Duration::from_secs(7 * 24 * 3600),
        }
    }
}

/// How much of its [`Limits`] a gateway uses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Addresses with an unprotected transfer.
    pub links: usize,
    /// Handshakes between message 2 and the device's last.
    pub half_open: usize,
    /// OSCORE contexts.
    pub sessions: usize,
    /// Devices with a protected request or response under way.
    pub protected_transfers: usize,
    /// Full handshakes that can be resumed.
    pub resumptions: usize,
}
