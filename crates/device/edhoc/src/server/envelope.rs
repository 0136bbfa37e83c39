//! What the server reads from a request before it touches any state.

use core::net::SocketAddr;

use super::amplification::{AMPLIFICATION, Echo};
use crate::coap::option::*;
use crate::coap::{
    Block, Checksum, Code, Content, EDHOC_PATH, Header, Kind, Malformed, Message, Writer,
};
use crate::oscore::{self, OptionValue};

const KNOWN_OPTIONS: &[u16] =
    &[URI_HOST, URI_PORT, OSCORE, URI_PATH, URI_QUERY, ACCEPT, EDHOC, BLOCK2, BLOCK1, REQUEST_ID];

/// A request's place in a block-wise transfer, inside OSCORE or outside.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    /// The same in all requests of a transfer.
    pub resource: Checksum,
    /// The same in all blocks of a request.
    pub upload: Checksum,
    /// The same in a request that is repeated for Echo.
    pub digest: Checksum,
    pub block1: Option<Block>,
    pub block2: Option<Block>,
    pub total_len: Option<u32>,
    pub echo: Option<Echo>,
    /// Whether it asks for notifications, or for no more.
    pub observe: Option<bool>,
}

impl Part {
    pub(super) fn read(content: &Content<'_>) -> Result<Self, Malformed> {
        if content.has_critical_besides(KNOWN_OPTIONS) {
            return Err(Malformed);
        }
        let over = |sum: Checksum, numbers: &[u16]| {
            let chosen = content.options().filter(|(number, _)| numbers.contains(number));
            chosen.fold(sum, |sum, (number, value)| sum.with(&number.to_le_bytes()).with(value))
        };
        let resource = over(Checksum::EMPTY.with(&[content.code().0]), &[URI_PATH, URI_QUERY]);
        let upload = over(resource, &[OSCORE, REQUEST_TAG]);
        let block2 = content.block(BLOCK2)?;
        let may_observe = content.code() == Code::GET && block2.is_none_or(|it| it.number == 0);
        let observe = content.uint(OBSERVE).unwrap_or(None).filter(|_| may_observe);
        Ok(Self {
            observe: observe.map(|value| value == 0),
            resource,
            upload,
            digest: over(upload, &[BLOCK2, BLOCK1]).with(content.payload()),
            block1: content.block(BLOCK1)?,
            block2,
            total_len: content.uint(SIZE1).unwrap_or(None),
            echo: content.option(ECHO).and_then(|echo| echo.first_chunk().copied()),
        })
    }

    /// Whether it needs nothing that came before it.
    pub(super) fn is_first(&self) -> bool {
        [self.block1, self.block2].iter().flatten().all(|block| block.number == 0)
    }
}

/// Where a request came from and how long it was, which is all that a refusal needs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Origin {
    pub address: SocketAddr,
    pub header: Header,
    pub len: usize,
}

impl Origin {
    /// An unprotected error that needs no state. The diagnostic is left out if it would amplify.
    pub(super) fn refuse(&self, code: Code, diagnostic: &str, out: &mut [u8]) -> Option<usize> {
        let max_age = match code {
            Code::UNAVAILABLE => Some(10),
            // RFC 8613, section 8.2: no cache may keep these.
            _ => (!diagnostic.is_empty()).then_some(0),
        };
        let mut write = |payload: &[u8]| {
            let mut writer = Writer::message(out, &self.header.reply(), code);
            let len = writer.uint(MAX_AGE, max_age).finish(payload).ok()?;
            (len <= AMPLIFICATION * self.len).then_some(len)
        };
        write(diagnostic.as_bytes()).or_else(|| write(&[]))
    }

    /// The errors of RFC 8613, section 8.2.
    pub(super) fn refuse_protected(&self, error: oscore::Error, out: &mut [u8]) -> Option<usize> {
        let (code, diagnostic) = match error {
            oscore::Error::Malformed => (Code::BAD_OPTION, "Failed to decode COSE"),
            oscore::Error::WrongContext => (Code::UNAUTHORIZED, "Security context not found"),
            oscore::Error::Replay => (Code::UNAUTHORIZED, "Replay detected"),
            _ => (Code::BAD_REQUEST, "Decryption failed"),
        };
        self.refuse(code, diagnostic, out)
    }
}

/// A request for the EDHOC resource or under OSCORE, without its payload.
#[derive(Debug, Clone, Copy)]
pub(super) struct Envelope {
    pub origin: Origin,
    pub part: Part,
    /// The same in a retransmission (RFC 7252, section 4.5). It covers more than the message ID,
    /// so that a client that has restarted is not taken for its former self.
    pub fingerprint: Checksum,
    pub oscore: Option<OptionValue>,
    pub combined: bool,
    pub payload_at: usize,
}

impl Envelope {
    /// Any other datagram is answered here, or ignored: the error is the reply's length.
    pub(super) fn read(
        datagram: &[u8],
        address: SocketAddr,
        out: &mut [u8],
    ) -> Result<Self, Option<usize>> {
        let peeked = Header::peek(datagram).ok_or(None)?;
        let message = Message::parse(datagram).ok().filter(|m| m.content.code().is_request());
        let Message { header, content } = match (peeked.kind, message) {
            (Kind::Confirmable | Kind::NonConfirmable, Some(message)) => message,
            (Kind::Confirmable, None) => {
                let reset = peeked.empty(Kind::Reset);
                return Err(Writer::message(out, &reset, Code::EMPTY).finish(&[]).ok());
            }
            _ => return Err(None),
        };
        let origin = Origin { address, header, len: datagram.len() };
        let part = Part::read(&content).map_err(|_| origin.refuse(Code::BAD_OPTION, "", out))?;
        let oscore = content.option(OSCORE).map(OptionValue::parse).transpose();
        let oscore = oscore.map_err(|error| origin.refuse_protected(error, out))?;
        let combined = content.option(EDHOC).is_some();
        let refusal = match (oscore, content.code()) {
            (Some(_), Code::POST | Code::FETCH) => None,
            (None, _) if combined => Some(Code::BAD_REQUEST),
            (None, _) if !content.path_is(EDHOC_PATH) => Some(Code::UNAUTHORIZED),
            (None, Code::POST) => None,
            _ => Some(Code::METHOD_NOT_ALLOWED),
        };
        if let Some(code) = refusal {
            return Err(origin.refuse(code, "", out));
        }
        let fingerprint = part.digest.with(&header.id.to_le_bytes()).with(header.token.as_bytes());
        let payload_at = datagram.len() - content.payload().len();
        Ok(Self { origin, part, fingerprint, oscore, combined, payload_at })
    }
}
