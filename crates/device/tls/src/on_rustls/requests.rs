//! What a client's hello asks of a server, and rustls cannot answer by itself.

use alloc::vec::Vec;

use crate::Alert;
use crate::device::FULL_RECORD_LEN;
use crate::wire::{Reader, message};

const HANDSHAKE: u32 = 22;
/// rustls takes no longer message.
const MAX_HELLO_LEN: usize = 0xffff;
const MAX_FRAGMENT_LENGTH: u16 = 1;
const SERVER_CERTIFICATE_TYPE: u16 = 20;
const RECORD_SIZE_LIMIT: u16 = 28;
const PRE_SHARED_KEY: u16 = 41;
const X509: u8 = 0;
const RAW_PUBLIC_KEY: u8 = 2;

/// What a client asks, for [`ServerConfig::to_rustls_for`](crate::ServerConfig::to_rustls_for).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requests {
    /// The most data in a record (RFC 8449, or else RFC 6066). rustls has no way to confirm it, so
    /// the server keeps to it unannounced, and the client's own records are not limited.
    pub record_len: Option<usize>,
    /// Whether it prefers the server's key alone to a chain (RFC 7250).
    pub raw_public_key: bool,
}

/// What a server must know of a hello before rustls sees it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hello {
    /// What it asks.
    pub requests: Requests,
    /// The first ticket that it offers, if that has the length of those that rustls gives.
    pub ticket: Option<[u8; 32]>,
}

/// Gathers a hello from its records as they arrive, and reads each of them once.
#[derive(Debug, Default)]
pub struct HelloReader {
    message: Vec<u8>,
    /// How much of the stream has been read.
    read: usize,
}

impl HelloReader {
    /// Takes the stream from its start, and gives `None` until all of the hello has come. What is no
    /// hello asks for nothing, and rustls refuses it.
    pub fn read(&mut self, stream: &[u8]) -> Option<Hello> {
        loop {
            let mut records = Reader(stream.get(self.read..)?);
            let (kind, _version, len) =
                (records.number(1).ok()?, records.code().ok()?, records.code().ok()?);
            if kind != HANDSHAKE || !(1..=FULL_RECORD_LEN).contains(&len.into()) {
                return Some(Hello::default());
            }
            self.message.extend(records.take(len.into()).ok()?);
            self.read = stream.len() - records.0.len();
            let &[kind, a, b, c, ref body @ ..] = &self.message[..] else { continue };
            let len = u32::from_be_bytes([0, a, b, c]) as usize;
            if kind != message::CLIENT_HELLO || len > MAX_HELLO_LEN {
                return Some(Hello::default());
            } else if let Some(body) = body.get(..len) {
                return Some(Hello::parse(Reader(body)).unwrap_or_default());
            }
        }
    }
}

impl Requests {
    /// Those of the hello at the front of `stream`, or `None` until all of that has come.
    pub fn of(stream: &[u8]) -> Option<Self> {
        HelloReader::default().read(stream).map(|hello| hello.requests)
    }
}

impl Hello {
    fn parse(mut hello: Reader<'_>) -> Result<Self, Alert> {
        // The version and the random; then the session's ID, the suites and the compressions.
        hello.take(2 + 32)?;
        [1, 2, 1].into_iter().try_for_each(|width| hello.vector(width).map(drop))?;
        let (mut extensions, mut requests, mut fragment_len, mut ticket) =
            (hello.vector(2)?, Requests::default(), None, None);
        while !extensions.is_empty() {
            match (extensions.code()?, extensions.vector(2)?.0) {
                (MAX_FRAGMENT_LENGTH, &[code @ 1..=4]) => fragment_len = Some(256 << code),
                // It counts the byte of the record's type, and is 64 at least.
                (RECORD_SIZE_LIMIT, &[high, low]) => {
                    let limit = usize::from(u16::from_be_bytes([high, low]));
                    requests.record_len = Some(limit.clamp(64, FULL_RECORD_LEN + 1) - 1);
                }
                (SERVER_CERTIFICATE_TYPE, [_, types @ ..]) => {
                    let first = types.iter().find(|kind| [X509, RAW_PUBLIC_KEY].contains(kind));
                    requests.raw_public_key = first == Some(&RAW_PUBLIC_KEY);
                }
                (PRE_SHARED_KEY, offer) => {
                    ticket = Reader(offer).vector(2)?.vector(2)?.0.try_into().ok();
                }
                _ => {}
            }
        }
        let record_len = requests.record_len.or(fragment_len).filter(|&len| len < FULL_RECORD_LEN);
        Ok(Self { requests: Requests { record_len, ..requests }, ticket })
    }
}
