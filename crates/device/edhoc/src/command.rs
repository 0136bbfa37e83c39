//! Commands that a gateway holds for a device, in order, until the device has acknowledged each.
//!
//! [`FETCH`] brings the oldest, or no payload if none waits. A device that stays awake
//! [observes](crate::client::Observation) that request. One that sleeps makes it when an answer
//! says that [commands wait](crate::coap::Content::commands_wait).
//!
//! A command comes again until its [acknowledgement](CommandId::acknowledgement) has arrived. IDs
//! grow, so a device that must not act twice keeps the last one that it has acted on.
//!
//! A command that is too long for the client's buffer would block the queue. After
//! [`BufferTooSmall`](crate::client::Error::BufferTooSmall), send a DELETE to `/commands/over/LEN`. That
//! refuses each command whose topic and payload have more than `LEN` bytes.

use crate::cbor::{self, Reader, Writer, require};
use crate::client::Request;
use crate::coap::{Code, Malformed, Overflow};

/// The gateway's resource.
pub const PATH: &str = "/commands";
/// `application/cbor`, the format of a command.
pub const CONTENT_FORMAT: u16 = 60;
/// The request for the oldest command.
pub const FETCH: Request<'static> = Request::new(Code::GET, PATH);

/// Names a command: 16 digits of hex. A later command has a greater one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommandId([u8; Self::LEN]);

impl CommandId {
    /// Its digits.
    pub const LEN: usize = 16;

    /// The ID with this text.
    pub fn new(text: &[u8]) -> Option<Self> {
        let is_hex = text.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        text.try_into().ok().filter(|_| is_hex).map(Self)
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    /// The request for the command after this one, which leaves this one in the queue.
    pub fn successor(&self) -> Request<'_> {
        FETCH.with_query(self.as_str())
    }

    /// The request that takes this command off the queue. It is safe to send twice.
    pub fn acknowledgement(&self) -> Request<'_> {
        Request::new(Code::DELETE, PATH).with_query(self.as_str())
    }
}

/// A command. On the wire it is a CBOR array of these three: text, text and bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Command<'a> {
    /// Its name.
    pub id: CommandId,
    /// Its topic below the device's own, such as `commands/door`.
    pub topic: &'a str,
    /// What was published.
    pub payload: &'a [u8],
}

impl<'a> Command<'a> {
    /// The most bytes that it takes besides its topic and payload.
    pub const OVERHEAD: usize = 2 + CommandId::LEN + 3 + 5;

    /// Reads the payload of a successful response to [`FETCH`], or of a notification.
    pub fn parse(response: &'a [u8]) -> Result<Option<Self>, Malformed> {
        let read = |mut reader: Reader<'a>| {
            require(reader.array()? == 3)?;
            let id = CommandId::new(reader.text()?.as_bytes()).ok_or(cbor::Malformed)?;
            let command = Self { id, topic: reader.text()?, payload: reader.bytes()? };
            reader.finish().map(|()| command)
        };
        (!response.is_empty()).then(|| read(Reader(response)).or(Err(Malformed))).transpose()
    }

    /// Encodes it at the start of `out`, and returns the length.
    pub fn write(&self, out: &mut [u8]) -> Result<usize, Overflow> {
        let mut writer = Writer::new(out);
        writer.array(3).text(self.id.as_str()).text(self.topic).bytes(self.payload).finish()
    }
}
