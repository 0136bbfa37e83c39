//! AES (FIPS 197), from the `aes` crate.

use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Aes256Enc};

use crate::kernels::Blocks;

/// AES under one key.
pub struct BlockCipher<'a>(&'a dyn Fn(&mut Blocks));

impl BlockCipher<'_> {
    /// Encrypts both blocks in place.
    pub fn encrypt(&self, blocks: &mut Blocks) {
        self.0(blocks);
    }
}

/// Lends `then` the cipher under a key of 16 or 32 bytes. Round keys may stay on the stack.
pub fn with_key<const LEN: usize, T>(
    key: &[u8; LEN],
    then: impl FnOnce(&BlockCipher<'_>) -> T,
) -> T {
    const { assert!(LEN == 16 || LEN == 32) };
    fn blocks(Blocks(both): &mut Blocks) -> &mut [aes::Block] {
        Array::cast_slice_from_core_mut(both)
    }
    if LEN == 16 {
        let cipher = Aes128Enc::new(&Array::from_fn(|at| key[at % LEN]));
        then(&BlockCipher(&|both| cipher.encrypt_blocks(blocks(both))))
    } else {
        let cipher = Aes256Enc::new(&Array::from_fn(|at| key[at % LEN]));
        then(&BlockCipher(&|both| cipher.encrypt_blocks(blocks(both))))
    }
}
