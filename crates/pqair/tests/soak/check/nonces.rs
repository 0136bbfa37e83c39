//! Which key and nonce each datagram was sealed under, from what OSCORE leaves in the clear.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use pqair_edhoc::coap::{Message, option};

use crate::history::Sender;

/// What decides an AEAD nonce and its key (RFC 8613, sections 3.2 and 5.2).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Nonce {
    device: usize,
    /// The ID Context and the kid. A gateway draws a new kid for each handshake.
    context: Vec<u8>,
    has_gateways_key: bool,
    /// A response with no Partial IV takes its request's, and the device's Sender ID with it.
    has_gateways_id: bool,
    partial_iv: u64,
}

#[derive(Default)]
pub struct Nonces {
    /// The nonce of the latest request on each flow with each token.
    requests: HashMap<(usize, u16, Vec<u8>), Nonce>,
    /// The ciphertext under each, or each of its outer blocks.
    sealed: HashMap<(Nonce, Option<u32>), Vec<u8>>,
}

impl Nonces {
    /// Says whether the datagram has a new nonce, or fails if it has an old one and new content.
    pub fn read(
        &mut self,
        device: usize,
        flow: u16,
        sender: Sender,
        bytes: &[u8],
    ) -> Result<bool, String> {
        let Message { header, content } = Message::parse(bytes).expect("a CoAP message");
        let Some(value) = content.option(option::OSCORE) else { return Ok(false) };
        let (flags, rest) = value.split_first().unwrap_or((&0, &[]));
        let (partial_iv, context) = rest.split_at(usize::from(flags & 7));
        let number = partial_iv.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let exchange = (device, flow, header.token.as_bytes().to_vec());
        let (nonce, block) = if sender == Sender::Gateway {
            let request = self.requests.get(&exchange).expect("a response has its request");
            let has_gateways_id = !partial_iv.is_empty();
            let partial_iv = if has_gateways_id { number } else { request.partial_iv };
            (Nonce { has_gateways_key: true, has_gateways_id, partial_iv, ..request.clone() }, None)
        } else {
            let (context, partial_iv) = (context.to_vec(), number);
            let nonce = Nonce {
                device,
                context,
                has_gateways_key: false,
                has_gateways_id: false,
                partial_iv,
            };
            self.requests.insert(exchange, nonce.clone());
            let block = content.block(option::BLOCK1).expect("a valid block");
            (nonce, block.map(|it| it.number))
        };
        match self.sealed.entry((nonce, block)) {
            Entry::Occupied(old) if old.get() == content.payload() => Ok(false),
            Entry::Occupied(old) => Err(format!("{:?}", old.key().0)),
            Entry::Vacant(free) => {
                free.insert(content.payload().to_vec());
                Ok(block.is_none_or(|number| number == 0))
            }
        }
    }
}
