//! What the client tells its caller.

use pqair_crypto::kem::KemId;
use pqair_crypto::signature::SignatureId;
use pqair_pki::UnixTime;

use super::Error;

/// What has happened on a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The server has proved who it is, so data can be written. It has yet to judge the client's
    /// certificate: a refusal comes later, as [`Error::Refused`].
    Connected,
    /// There is a new [ticket](super::Client::ticket) to store, or the stored one is spent.
    StoreTicket,
    /// There is [data](super::Client::data). This comes again until it has all been read.
    Readable,
    /// The server has said that it wrote all. A stream that ends without this was cut short.
    PeerClosed,
    /// The connection is over, and its keys are wiped. Send what is left, which is the alert.
    Failed(Error),
}

/// What a finished handshake agreed on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Negotiated<'a> {
    /// The key exchange. A resumed handshake has a fresh one too.
    pub group: KemId,
    /// Its number.
    pub group_code: u16,
    /// Whether it is believed to resist a quantum computer.
    pub post_quantum: bool,
    /// What the server signed with, now or in the handshake that was resumed.
    pub peer_signature: Option<SignatureId>,
    /// The cipher suite's number.
    pub cipher_suite: u16,
    /// Whether the server asked for the device's certificate in this handshake, and got it.
    pub sent_certificate: bool,
    /// Whether a ticket stood in for the certificates.
    pub resumed: bool,
    /// Whether the server asked for another hello.
    pub retried: bool,
    /// Whether the server sent its key alone (RFC 7250).
    pub raw_public_key: bool,
    /// The application protocol that the server chose, if any.
    pub alpn: Option<&'a [u8]>,
    /// The most data in a record, if the server has confirmed a limit.
    pub record_len: Option<usize>,
    /// The last second in which the server's whole chain is valid. The connection fails after it.
    pub valid_until: UnixTime,
}

/// An event that waits to be polled.
#[derive(Clone, Copy)]
pub(super) enum News {
    Connected,
    StoreTicket,
    PeerClosed,
}
