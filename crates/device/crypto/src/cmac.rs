//! AES-CMAC (RFC 4493).

use crate::buffers::{per_core, wiping_stack, xor};
use crate::kernels::Blocks;
use crate::kernels::aes::{self, BlockCipher};

/// The stack that a CMAC uses.
const STACK_WORDS: usize = per_core([208, 216, 240, 224]);

/// CBC-MAC, which CMAC and CCM share. A block is encrypted only when more bytes follow it.
pub(crate) struct Chain<'a> {
    cipher: &'a BlockCipher<'a>,
    /// The first is the chain's. The second is free for whoever wants it encrypted too.
    pub blocks: Blocks,
    /// Bytes of the first that are absorbed.
    pub filled: usize,
}

impl<'a> Chain<'a> {
    pub fn new(cipher: &'a BlockCipher<'a>) -> Self {
        Self { cipher, blocks: Blocks::default(), filled: 0 }
    }

    #[inline(never)]
    pub fn absorb(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.filled >= 16 {
                self.cipher.encrypt(&mut self.blocks);
                self.filled = 0;
            }
            let space = self.blocks.0[0].get_mut(self.filled..).unwrap_or_default();
            let (piece, rest) = bytes.split_at(bytes.len().min(space.len()));
            xor(space, piece);
            (self.filled, bytes) = (self.filled + piece.len(), rest);
        }
    }
}

/// Multiplies by x in the field of section 2.3.
fn double(value: u128) -> u128 {
    (value << 1) ^ ((value as i128 >> 127) as u128 & 0x87)
}

/// AES-128-CMAC of the concatenation of `pieces`.
#[inline(never)]
pub fn aes_cmac(key: &[u8; 16], pieces: &[&[u8]], out: &mut [u8; 16]) {
    wiping_stack::<STACK_WORDS, _>(|| {
        aes::with_key(key, |cipher| {
            let mut chain = Chain::new(cipher);
            pieces.iter().for_each(|piece| chain.absorb(piece));
            let mut zeros = Blocks::default();
            cipher.encrypt(&mut zeros);
            let mut subkey = double(u128::from_be_bytes(zeros.0[0]));
            if chain.filled < 16 {
                chain.absorb(&[0x80]);
                subkey = double(subkey);
            }
            xor(&mut chain.blocks.0[0], &subkey.to_be_bytes());
            cipher.encrypt(&mut chain.blocks);
            *out = chain.blocks.0[0];
        });
    });
}
