//! A CoAP server that answers EDHOC as the responder, and takes requests under OSCORE alone.
//!
//! [`Server`] serves one peer at a time without a heap, and [`BufferedServer`] makes it a
//! [`StateMachine`](pqair_time::StateMachine). [`many`] is the same logic over tables that the
//! caller provides, for a gateway.

mod amplification;
mod body;
mod buffered;
mod channel;
mod dispatch;
mod envelope;
mod handshake;
mod link;
pub mod many;
mod notification;
mod shared_context;
mod single;

pub use buffered::BufferedServer;
pub use pqair_time::Work;
pub use single::{Server, Transmit, message_buffer_len};

use crate::coap::Code;
use crate::edhoc;

/// What the application should know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A client has proved who it is, and has a context.
    Connected,
    /// A whole protected request waits for its response.
    Request,
    /// A handshake failed. Contexts that work are kept.
    HandshakeFailed(edhoc::Error),
}

/// The answer to a protected request.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Response<'a> {
    code: Code,
    options: ResponseOptions,
    payload: &'a [u8],
    /// The start and the length of a payload that lies in the server's own body buffer.
    held: Option<(usize, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct ResponseOptions {
    content_format: Option<u16>,
    is_observable: bool,
    commands_wait: bool,
}

impl ResponseOptions {
    const NONE: Self = Self::format(None);

    const fn format(content_format: Option<u16>) -> Self {
        Self { content_format, is_observable: false, commands_wait: false }
    }
}

impl<'a> Response<'a> {
    /// A status alone.
    pub const fn new(code: Code) -> Self {
        Self { code, options: ResponseOptions::NONE, payload: &[], held: None }
    }

    /// The status.
    pub const fn code(&self) -> Code {
        self.code
    }

    /// The payload that it was [given](Self::with_payload).
    pub const fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// The number of the payload's media type, if it has one.
    pub const fn content_format(&self) -> Option<u16> {
        self.options.content_format
    }

    /// Whether it says that [commands wait](Self::with_commands_waiting).
    pub const fn commands_wait(&self) -> bool {
        self.options.commands_wait
    }

    /// With a payload. One that the server has no room for turns the status into 5.00.
    pub const fn with_payload(self, payload: &'a [u8]) -> Self {
        Self { payload, ..self }
    }

    /// For the C interface: with a payload that is `held` in the body buffer, as the request's is.
    #[doc(hidden)]
    pub const fn with_held_payload(self, held: core::ops::Range<usize>) -> Self {
        Self { held: Some((held.start, held.end.saturating_sub(held.start))), ..self }
    }

    /// With the number of the payload's media type.
    pub const fn with_content_format(mut self, number: u16) -> Self {
        self.options.content_format = Some(number);
        self
    }

    /// Accepts the request's [registration](many::Channel::registration), if it has one.
    pub const fn observable(mut self) -> Self {
        self.options.is_observable = true;
        self
    }

    /// Tells the device that [commands](crate::command) wait.
    pub const fn with_commands_waiting(mut self) -> Self {
        self.options.commands_wait = true;
        self
    }
}

/// Room for a body: an array or a slice on a device, and something that grows on a gateway.
pub trait Buffer: AsRef<[u8]> + AsMut<[u8]> {
    /// The most that it can hold.
    fn capacity(&self) -> usize {
        self.as_ref().len()
    }

    /// Makes the first `len` bytes available, which are no more than the capacity. They keep
    /// their content, and the rest may go.
    fn resize(&mut self, len: usize) {
        let _ = len;
    }
}

impl Buffer for &mut [u8] {}

impl<const N: usize> Buffer for [u8; N] {}

/// Copies `bytes` to `at`, where the buffer's content then ends.
fn store(buffer: &mut impl Buffer, at: usize, bytes: &[u8]) -> Option<usize> {
    let end = at.checked_add(bytes.len()).filter(|end| *end <= buffer.capacity())?;
    buffer.resize(end);
    crate::bytes::put(buffer.as_mut(), at, bytes).ok().map(|()| end)
}
