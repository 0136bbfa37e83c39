//! The answer to each device's last request that had an effect, so that it can ask again.

use std::collections::HashMap;

use pqair_crypto::hash::{SHA256_LEN, Sha256};
use pqair_edhoc::coap::{Code, Content, RequestId, option};
use pqair_edhoc::server::Response;

use super::{Peer, Ticket};

/// A longer answer is not kept, since every device may have one.
const MAX_PAYLOAD_LEN: usize = 1024;
const FORGOTTEN: &[u8] = b"this request has succeeded, and its answer is no longer held";

/// The same in every attempt at a request, under any context of its device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key([u8; 16]);

impl Key {
    /// The content counts too, so that an ID that comes twice by mistake loses nothing.
    pub(super) fn of(peer: &Peer, id: &RequestId, request: &Content<'_>) -> Self {
        use option::{CONTENT_FORMAT, URI_PATH, URI_QUERY};
        let options = request.options();
        let options = options.filter(|it| matches!(it.0, URI_PATH | CONTENT_FORMAT | URI_QUERY));
        let rest = [peer.identity().as_bytes(), id.as_bytes(), request.payload()];
        let (mut hash, mut digest) = (Sha256::new(), [0; SHA256_LEN]);
        hash.update(&[request.code().0]);
        for (number, value) in options.chain(rest.map(|it| (0, it))) {
            hash.update(&(u64::from(number) << 32 | value.len() as u64).to_be_bytes());
            hash.update(value);
        }
        hash.finish(&mut digest);
        Self(std::array::from_fn(|at| digest[at]))
    }
}

/// A request's success.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Receipt {
    code: Code,
    content_format: Option<u16>,
    payload: Box<[u8]>,
    commands_wait: bool,
}

impl Receipt {
    fn of(response: &Response<'_>) -> Self {
        let (code, content_format, payload) = match response.payload() {
            long if long.len() > MAX_PAYLOAD_LEN => (Code::CONFLICT, None, FORGOTTEN),
            payload => (response.code(), response.content_format(), payload),
        };
        Self {
            code,
            content_format,
            payload: payload.into(),
            commands_wait: response.commands_wait(),
        }
    }

    pub(super) fn response(&self) -> Response<'_> {
        let response = Response::new(self.code).with_payload(&self.payload);
        let response = if self.commands_wait { response.with_commands_waiting() } else { response };
        self.content_format.map_or(response, |number| response.with_content_format(number))
    }

    pub(super) fn encode(&self, key: Key) -> Vec<u8> {
        let format = self.content_format.map_or(-1, i32::from).to_le_bytes();
        [&key.0[..], &format, &[self.code.0, self.commands_wait.into()], &self.payload].concat()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<(Key, Self)> {
        let (key, rest) = bytes.split_first_chunk()?;
        let (format, rest) = rest.split_first_chunk()?;
        let (&[code, waits], payload) = rest.split_first_chunk()?;
        let content_format = i32::from_le_bytes(*format).try_into().ok();
        Some((
            Key(*key),
            Self {
                code: Code(code),
                content_format,
                payload: payload.into(),
                commands_wait: waits != 0,
            },
        ))
    }
}

#[derive(Debug)]
pub(super) enum State {
    /// The application has the `first` attempt, and the device waits for an answer to the `latest`.
    Running {
        first: Ticket,
        latest: Ticket,
    },
    Done(Receipt),
}

/// Each entry belongs to a session, which removes it.
#[derive(Debug, Default)]
pub(super) struct Receipts(pub HashMap<Key, State>);

impl Receipts {
    /// Takes the application's answer to `ticket`, whose session has this key. Gives the ticket
    /// that the device now waits on. After a failure the request may run again.
    pub(super) fn settle(&mut self, key: Key, ticket: Ticket, response: &Response<'_>) -> Ticket {
        let Some(&State::Running { first, latest }) = self.0.get(&key) else { return ticket };
        if first != ticket {
            return ticket;
        }
        match response.code().is_success() {
            true => self.0.insert(key, State::Done(Receipt::of(response))),
            false => self.0.remove(&key),
        };
        latest
    }

    pub(super) fn is_running(&self, key: Key) -> bool {
        matches!(self.0.get(&key), Some(State::Running { .. }))
    }

    pub(super) fn done(&self, key: Key) -> Option<&Receipt> {
        if let State::Done(receipt) = self.0.get(&key)? { Some(receipt) } else { None }
    }
}
