//! GCM (NIST SP 800-38D) with a 12-byte nonce, on the `ghash` crate.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::Job;
use crate::Error;
use crate::buffers::{per_core, xor};
use crate::kernels::Blocks;
use crate::kernels::aes::BlockCipher;

/// The stack that sealing or opening uses.
pub(super) const STACK_WORDS: usize = per_core([336, 344, 416, 352]);

/// Section 5.2.1.1.
const MAX_MESSAGE_LEN: u64 = (1 << 36) - 32;

#[inline(never)]
pub(super) fn run(
    cipher: &BlockCipher<'_>,
    nonce: &[u8; 12],
    job: &mut Job<'_>,
) -> Result<(), Error> {
    let (sealing, associated, message) = (job.is_sealing(), job.associated, &mut *job.message);
    if message.len() as u64 > MAX_MESSAGE_LEN {
        return Err(Error::BufferLength);
    }
    let block = |counter: u32| {
        let mut block = [0; 16];
        block[..12].copy_from_slice(nonce);
        block[12..].copy_from_slice(&counter.to_be_bytes());
        block
    };
    let mut first = Blocks([[0; 16], block(1)]);
    cipher.encrypt(&mut first);
    let [hash_key, mut tag] = first.0;
    let mut hash = GHash::new(&hash_key.into());

    absorb(&mut hash, associated);
    if !sealing {
        absorb(&mut hash, message);
    }
    for (chunk, pair) in message.chunks_mut(32).zip(1_u32..) {
        let mut keystream = Blocks([block(2 * pair), block(2 * pair + 1)]);
        cipher.encrypt(&mut keystream);
        xor(chunk, keystream.0.as_flattened());
    }
    if sealing {
        absorb(&mut hash, message);
    }
    let bits = [associated.len(), message.len()].map(|len| (8 * len as u64).to_be_bytes());
    absorb(&mut hash, bits.as_flattened());
    xor(&mut tag, &hash.finalize());
    job.finish(&tag)
}

/// Out of line, so that the multiplication is linked once.
#[inline(never)]
fn absorb(hash: &mut GHash, bytes: &[u8]) {
    hash.update_padded(bytes);
}
