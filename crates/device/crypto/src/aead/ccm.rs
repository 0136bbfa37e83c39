//! CCM (RFC 3610) with a 13-byte nonce. Each call of the cipher serves the MAC and the keystream.

use super::{Block, Job};
use crate::Error;
use crate::buffers::{per_core, xor};
use crate::cmac::Chain;
use crate::kernels::aes::BlockCipher;
use crate::kernels::unknown;

/// The stack that sealing or opening uses.
pub(super) const STACK_WORDS: usize = per_core([224, 224, 264, 232]);

/// The flag for a length field of two bytes.
const SHORT_LENGTH: u8 = 1;

/// The form of both the MAC's first block and a counter block.
#[inline(never)]
fn format(block: &mut Block, flags: u8, nonce: &[u8; 13], number: u16) {
    block[0] = flags;
    block[1..14].copy_from_slice(nonce);
    block[14..].copy_from_slice(&number.to_be_bytes());
}

#[inline(never)]
pub(super) fn run(
    cipher: &BlockCipher<'_>,
    nonce: &[u8; 13],
    job: &mut Job<'_>,
) -> Result<(), Error> {
    let message_len = u16::try_from(job.message.len()).map_err(|_| Error::BufferLength)?;
    let associated_len = u32::try_from(job.associated.len()).map_err(|_| Error::BufferLength)?;

    let mut chain = Chain::new(cipher);
    let flags = u8::from(associated_len > 0) << 6 | (job.tag_len() as u8 / 2 - 1) << 3;
    format(&mut chain.blocks.0[0], flags | SHORT_LENGTH, nonce, message_len);
    chain.filled = size_of::<Block>();
    let [a, b, c, d] = associated_len.to_be_bytes();
    let encoded_len = [0xff, 0xfe, a, b, c, d];
    chain.absorb(match associated_len {
        0 => &[],
        1..0xff00 => &encoded_len[4..],
        _ => &encoded_len,
    });
    chain.absorb(job.associated);

    // The last turn has no data. Its keystream, from the counter zero, hides the tag.
    let (sealing, mut rest, mut counter) = (job.is_sealing().into(), &mut *job.message, 0);
    loop {
        let (chunk, later) = rest.split_at_mut(rest.len().min(16));
        counter = if chunk.is_empty() { 0 } else { counter + 1 };
        format(&mut chain.blocks.0[1], SHORT_LENGTH, nonce, counter);
        cipher.encrypt(&mut chain.blocks);
        let [mac, keystream] = &mut chain.blocks.0;
        let len = unknown(chunk.len());
        if len == 0 {
            xor(mac, keystream);
            return job.finish(mac);
        }
        xor(chunk, keystream);
        xor(mac, chunk);
        // The MAC is of the plaintext, which is the ciphertext less the keystream.
        xor(mac, keystream.get(..len * unknown(sealing)).unwrap_or_default());
        rest = later;
    }
}
