//! The application's request under OSCORE, a block at a time (RFC 8613, section 4.1.3.4.1).

use pqair_time::Instant;

use super::{Client, Event, Fault, Phase, Purpose, split_tail};
use crate::bytes::{part, shift};
use crate::coap::{Code, Content, Writer, option};
use crate::oscore;

/// What stands in for a request, to have the server prove that it holds the keys: a GET with
/// If-None-Match. Every server refuses it, under protection, and ours without troubling its
/// application (RFC 7252, sections 5.4.1 and 5.10.8).
static PROBE: [u8; 2] = [Code::GET.0, (option::IF_NONE_MATCH as u8) << 4];

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> Client<K, B> {
    /// Wipes the context of the request in flight if the server's chain has ended, and says so.
    pub(super) fn drop_expired_context(&mut self, now: Instant) -> bool {
        let context = self.contexts.newest();
        let has_expired =
            matches!(self.phase, Phase::AwaitingResponse { .. }) && now >= context.expires;
        if has_expired {
            context.clear();
        }
        has_expired
    }

    /// Sends the first block, after the EDHOC message of `message_len` bytes at the buffer's start.
    pub(super) fn start_request(&mut self, message_len: usize) -> Result<(), Fault> {
        let len = Content::parse(self.split_buffer().1).map_or(0, |it| it.payload().len());
        self.inner.restart(self.settings.block_size, len, true);
        self.response_len = 0;
        self.send_block(message_len)
    }

    fn send_block(&mut self, message_len: usize) -> Result<(), Fault> {
        let context = self.contexts.newest();
        let (space, request) = split_tail(self.buffer.as_mut(), self.request_len);
        let request = if request.is_empty() { &PROBE } else { request };
        let (request, start) = (Content::parse(request)?, self.response_len + message_len);
        let space = space.get_mut(start..).ok_or(Fault::BufferTooSmall)?;

        let mut writer = Writer::content(space, request.code());
        let registers = self.purpose == Purpose::Registration && !self.inner.is_fetching();
        writer.uint(option::OBSERVE, registers.then_some(0));
        request.options().for_each(|(number, value)| _ = writer.option(number, value));
        self.inner.write_options(&mut writer);
        // RFC 9175, section 3.5.1: delayed blocks of an unfinished request must not fit this one.
        let tagged = self.abandoned != 0 && self.inner.is_split();
        writer.uint(option::REQUEST_TAG, tagged.then_some(self.abandoned));
        if self.purpose == Purpose::NamedRequest {
            writer.option(option::REQUEST_ID, self.request_id.as_bytes());
        }
        let len =
            writer.finish(request.payload().get(self.inner.next_part()).unwrap_or_default())?;

        let sealed = context.seal_request_into(&mut self.exchange, &mut self.option, space, len);
        let sealed_len = sealed.inspect_err(|error| {
            if *error == oscore::Error::Exhausted {
                context.clear();
            }
        })?;
        let combined = message_len != 0;
        self.message_len = message_len;
        self.send(Phase::AwaitingResponse { combined }, self.response_len..start + sealed_len);
        Ok(())
    }

    /// Acts on the sealed answer. Returns false, and goes on waiting, if it is not authentic.
    pub(super) fn open_response(&mut self, value: &[u8]) -> Result<bool, Fault> {
        let (context, start) = (self.contexts.newest(), self.answer.start);
        let sealed = part(self.buffer.as_mut(), core::mem::take(&mut self.answer));
        let Ok(len) = context.open_response_with(&self.exchange, value, sealed) else {
            return Ok(false);
        };
        self.phase = Phase::AwaitingResponse { combined: false };
        self.connected |= self.contexts.confirm();
        if self.request_len == 0 {
            self.abandon();
            return Ok(true);
        }
        self.take_block(start, start + len).map(|()| true)
    }

    /// Acts on a block of the response, which has been opened between these places in the buffer.
    #[inline(always)]
    pub(super) fn take_block(&mut self, start: usize, end: usize) -> Result<(), Fault> {
        let buffer = self.buffer.as_mut();
        let Ok(response) = &Content::parse(part(buffer, start..end)) else {
            return Err(Fault::BadResponse);
        };
        if let Some((offset, last)) = self.inner.advance(response)?.part() {
            // The first block keeps its code and options, and the others add their payloads.
            let (from, to) = match offset {
                0 => (start, 0),
                _ => (end - response.payload().len(), self.response_len),
            };
            shift(buffer, from..end, to)?;
            self.response_len = to + (end - from);
            if last {
                self.message_layer.stop();
                let event = match self.purpose {
                    Purpose::Notification => Event::Notification,
                    _ => Event::Response,
                };
                (self.phase, self.outcome) = (Phase::Answered, Some(event));
                return Ok(());
            }
        }
        self.send_block(0)
    }
}
