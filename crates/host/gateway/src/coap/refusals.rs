//! Counting and logging the requests that are refused before any application sees them.

use std::net::SocketAddr;

use pqair_edhoc::coap::{Code, Message, option};

use super::Peer;
use crate::metrics::{self, Protocol};

pub(super) fn report(cause: &'static str, from: SocketAddr, peer: Option<&Peer>, why: &str) {
    let who = peer.map_or(from.to_string(), |peer| format!("{peer} at {from}"));
    let words = format_args!("a request of {who} is refused: {why}");
    metrics::refusal(Protocol::Coap, cause, Some(from), peer.map(Peer::identity), words);
}

/// Reports a reply if it is an unprotected refusal. An EDHOC error message has been reported as a
/// failed handshake, and a demand for Echo is no refusal.
pub(super) fn report_reply(reply: &[u8], to: SocketAddr) {
    let Ok(Message { content, .. }) = Message::parse(reply) else { return };
    let is_other = content.content_format().is_some() || content.option(option::ECHO).is_some();
    if content.code().is_response() && !content.code().is_success() && !is_other {
        // RFC 8613, section 8.2, gives these words.
        let (cause, why) = match content.payload() {
            b"Security context not found" => ("unknown_context", "its context is unknown or over"),
            b"Replay detected" => ("replay", "it is a replay"),
            b"Decryption failed" => ("forged", "it does not decrypt"),
            _ => explain(content.code()),
        };
        report(cause, to, None, why);
    }
}

pub(super) fn explain(status: Code) -> (&'static str, &'static str) {
    match status {
        Code::UNAVAILABLE => ("full", "too many handshakes are under way; see --max-handshakes"),
        Code::UNAUTHORIZED => ("unprotected", "it has no protection"),
        Code::TOO_LARGE => ("too_large", "it is too large"),
        Code::INCOMPLETE => ("incomplete", "the blocks before it are missing, or were dropped"),
        Code::BAD_OPTION => ("bad_option", "it has an option that is malformed or unknown"),
        Code::METHOD_NOT_ALLOWED => ("bad_method", "its method is not allowed"),
        _ => ("bad_request", "it is malformed, or its handshake is unknown or over"),
    }
}
