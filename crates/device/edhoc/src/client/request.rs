use core::ops::Range;

use super::Error;
use crate::bytes::shift;
use crate::coap::{Code, RequestId, Writer, option};

/// A request, before it is cut into blocks and protected.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Request<'a> {
    method: Code,
    path: &'a str,
    query: &'a str,
    content_format: Option<u16>,
    payload: &'a [u8],
    pub(super) id: Option<&'a RequestId>,
    pub(super) registers: bool,
}

impl<'a> Request<'a> {
    /// A request for `path`, written like `/sensors/1` and without escapes.
    pub const fn new(method: Code, path: &'a str) -> Self {
        let (content_format, id) = (None, None);
        Self { method, path, query: "", content_format, payload: &[], id, registers: false }
    }

    /// With a query, written like `unit=K&last`.
    pub const fn with_query(self, query: &'a str) -> Self {
        Self { query, ..self }
    }

    /// With a payload.
    pub const fn with_payload(self, payload: &'a [u8]) -> Self {
        Self { payload, ..self }
    }

    /// With the number of the payload's media type.
    pub const fn with_content_format(self, number: u16) -> Self {
        Self { content_format: Some(number), ..self }
    }

    /// With the [ID of an earlier attempt](super::Client::request_id), or with one that the
    /// application gives to each new request. If the last request that a pqair gateway has run for
    /// this device had the same ID and content, it only repeats its answer. Other servers refuse
    /// the request with 4.02, if they keep to RFC 7252.
    pub const fn with_id(self, id: &'a RequestId) -> Self {
        Self { id: Some(id), ..self }
    }

    pub(super) const fn is_safe(&self) -> bool {
        self.method.is_safe()
    }

    /// Writes the request at the end of `buffer`, and returns its length. Any bytes that are `held`
    /// in the buffer take the payload's place.
    #[inline(always)]
    pub(super) fn write_at_end(
        &self,
        buffer: &mut [u8],
        held: Range<usize>,
    ) -> Result<usize, Error> {
        if !self.method.is_request() {
            return Err(Error::NotARequest);
        }
        let (held_len, end) = (held.len(), buffer.len().saturating_sub(held.len()));
        if held_len != 0 {
            shift(buffer, held, end)?;
        }
        let mut writer = Writer::content(buffer.get_mut(..end).unwrap_or_default(), self.method);
        writer.path(self.path).uint(option::CONTENT_FORMAT, self.content_format.map(u32::from));
        for argument in self.query.as_bytes().split(|&byte| byte == b'&') {
            if !argument.is_empty() {
                writer.option(option::URI_QUERY, argument);
            }
        }
        let len = if held_len == 0 { writer.finish(self.payload) } else { writer.start_payload() }?;
        shift(buffer, 0..len, end - len)?;
        Ok(len + held_len)
    }
}
