//! CoAP over UDP (RFC 7252): messages, block options (RFC 7959) and the transmission parameters.
//!
//! [`crate::client`] and [`crate::server`] build retransmission, duplicate detection, block-wise
//! transfer and Echo (RFC 9175) on these.

mod block;
mod code;
mod message;
mod request_id;
mod settings;
mod writer;

pub use block::{Block, BlockSize};
pub use code::Code;
pub use message::{Content, Header, Kind, Malformed, Message, Options, Token};
pub use request_id::RequestId;
pub use settings::Settings;
pub use writer::{Overflow, Writer};

/// The numbers of the options that this crate reads or writes.
pub mod option {
    /// The server's name.
    pub const URI_HOST: u16 = 3;
    /// The version of a representation.
    pub const ETAG: u16 = 4;
    /// Makes a request depend on its resource not existing.
    pub const IF_NONE_MATCH: u16 = 5;
    /// Asks for notifications, or marks one (RFC 7641).
    pub const OBSERVE: u16 = 6;
    /// The server's port.
    pub const URI_PORT: u16 = 7;
    /// Marks a protected message (RFC 8613).
    pub const OSCORE: u16 = 9;
    /// One segment of the path.
    pub const URI_PATH: u16 = 11;
    /// The payload's media type.
    pub const CONTENT_FORMAT: u16 = 12;
    /// Seconds for which a response is fresh, or until a busy server may be asked again.
    pub const MAX_AGE: u16 = 14;
    /// One argument of the query.
    pub const URI_QUERY: u16 = 15;
    /// The media type that the client wants.
    pub const ACCEPT: u16 = 17;
    /// Marks a protected request that also carries EDHOC's message 3 (RFC 9668).
    pub const EDHOC: u16 = 21;
    /// A block of a response (RFC 7959).
    pub const BLOCK2: u16 = 23;
    /// A block of a request (RFC 7959).
    pub const BLOCK1: u16 = 27;
    /// The size of a whole request (RFC 7959).
    pub const SIZE1: u16 = 60;
    /// A value that the client must send back (RFC 9175).
    pub const ECHO: u16 = 252;
    /// Tells the blocks of one request from those of another (RFC 9175).
    pub const REQUEST_TAG: u16 = 292;
    /// pqair's own, from the experimental range: a [`RequestId`](super::RequestId). It is
    /// critical, so a server that would run the request a second time must refuse it.
    pub const REQUEST_ID: u16 = 65001;
    /// pqair's own, and empty: the gateway holds [commands](crate::command) for this device.
    pub const COMMANDS_WAIT: u16 = 65004;
}

/// `application/edhoc+cbor-seq`, the format of the server's EDHOC messages.
pub(crate) const EDHOC_FORMAT: u16 = 64;
/// `application/cid-edhoc+cbor-seq`, the format of the client's.
pub(crate) const PREFIXED_EDHOC_FORMAT: u8 = 65;
pub(crate) const EDHOC_PATH: &str = "/.well-known/edhoc";
/// CBOR's `true`, which stands before message 1 (RFC 9528, appendix A.2).
pub(crate) const MESSAGE_1_PREFIX: u8 = 0xf5;

/// FNV-1a, to recognise bytes seen before without keeping them. Nothing secret rests on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Checksum(u32);

impl Checksum {
    pub(crate) const EMPTY: Self = Self(0x811c_9dc5);
    /// Stands where there is none yet.
    pub(crate) const NONE: Self = Self(0);

    #[inline(never)]
    pub(crate) fn with(self, bytes: &[u8]) -> Self {
        let mix = |sum: u32, word: u32| (sum ^ word).wrapping_mul(0x0100_0193);
        let sum = mix(self.0, bytes.len() as u32);
        Self(bytes.iter().fold(sum, |sum, &byte| mix(sum, byte.into())))
    }
}
