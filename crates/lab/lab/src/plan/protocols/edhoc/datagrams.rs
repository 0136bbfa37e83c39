//! What an onlooker can read from the CoAP datagrams of a run.

use std::collections::HashSet;

use pqair_edhoc::coap::{Block, Code, Content, Message, option};
use pqair_edhoc::edhoc::ConnectionId;

use crate::model::Trace;

/// CBOR's `true`, which stands before message 1 (RFC 9528, appendix A.2).
const MESSAGE_1_PREFIX: u8 = 0xf5;

fn sent(trace: &Trace) -> impl Iterator<Item = Message<'_>> {
    let sent = trace.messages().filter(|transfer| transfer.first_sent.is_some());
    sent.filter_map(|transfer| Message::parse(&transfer.message.bytes).ok())
}

/// The block that describes a datagram's own payload.
fn own_block(content: &Content<'_>) -> Option<Block> {
    let number = if content.code().is_request() { option::BLOCK1 } else { option::BLOCK2 };
    content.block(number).ok().flatten()
}

/// The whole length of the CBOR byte string that begins here.
fn byte_string_len(start: &[u8]) -> Option<usize> {
    let head_len = 1 + match *start.first()? {
        short @ 0x40..=0x57 => return Some(1 + usize::from(short - 0x40)),
        long @ 0x58..=0x5a => 1 << (long - 0x58),
        _ => return None,
    };
    Some(head_len + start.get(1..head_len)?.iter().fold(0, |len, &it| len << 8 | usize::from(it)))
}

/// The size of each EDHOC message that was begun, counted once however often it was sent.
pub(super) fn message_sizes(trace: &Trace) -> Vec<usize> {
    let (mut sizes, mut seen) = (vec![], HashSet::new());
    for Message { content, .. } in sent(trace) {
        let (payload, offset) = (content.payload(), own_block(&content).map_or(0, Block::offset));
        let (is_request, combined) =
            (content.code().is_request(), content.option(option::EDHOC).is_some());
        if payload.is_empty() || (content.option(option::OSCORE).is_some() && !combined) {
            continue;
        }
        if is_request && sizes.len() < 2 {
            seen.insert(payload);
            let so_far = offset + payload.len() - size_of_val(&MESSAGE_1_PREFIX);
            sizes = vec![sizes.pop().unwrap_or(0).max(so_far)];
        } else if offset != 0 || !seen.insert(payload) {
            continue;
        } else if is_request && payload[0] == MESSAGE_1_PREFIX {
            // The client has begun again, with messages of the same sizes.
            sizes.truncate(1);
        } else if is_request {
            let after_id = ConnectionId::read(payload).map_or(&[][..], |(_, rest)| rest);
            sizes.extend(byte_string_len(if combined { payload } else { after_id }));
        } else if content.code().is_success() {
            sizes.extend(byte_string_len(payload));
        }
    }
    sizes
}

/// How many requests were answered with a demand for Echo (RFC 9175, section 2.4).
pub(super) fn echo_round_trips(trace: &Trace) -> usize {
    let demands = sent(trace).filter(|it| {
        it.content.code() == Code::UNAUTHORIZED && it.content.option(option::ECHO).is_some()
    });
    demands.map(|demand| demand.header.id).collect::<HashSet<_>>().len()
}

pub(super) fn describe(datagram: &[u8]) -> String {
    let Ok(Message { content, .. }) = Message::parse(datagram) else { return "CoAP".into() };
    let mut parts = vec![format!("CoAP {}", content.code())];
    let flags = [
        (option::EDHOC, "EDHOC's last message"),
        (option::OSCORE, "OSCORE"),
        (option::ECHO, "Echo"),
    ];
    let present = flags.into_iter().filter(|(number, _)| content.option(*number).is_some());
    parts.extend(present.map(|(_, name)| name.into()));
    for (number, name) in [(option::BLOCK1, "request"), (option::BLOCK2, "response")] {
        let block = content.block(number).ok().flatten();
        parts.extend(block.map(|block| format!("{name} block {}", block.number)));
    }
    parts.join(", ")
}
