use crate::kernels::{Blocks, unknown};

/// Four columns at its start, until it is sliced.
type RoundKey = [u32; 8];
type RoundKeys = [RoundKey; 15];

unsafe extern "C" {
    safe fn pqair_aes_slice_key(key: &mut RoundKey, round: usize);
    safe fn pqair_aes_substitute_word(word: u32) -> u32;
    fn pqair_aes_encrypt(blocks: &mut Blocks, keys: &RoundKeys, last: *const RoundKey);
}

/// KeyExpansion (FIPS 197, algorithm 2), from a key that fills the first round key or, if it is
/// `long`, the first two. Its name is fixed, so that a profile or an accelerator can find it.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn pqair_aes_expand_key(keys: &mut RoundKeys, long: bool) {
    // One loop for both sizes is half the code.
    let (given, count) = if long { (2, unknown(15)) } else { (1, unknown(11)) };
    let (mut constant, mut word) = (1_u32, keys[given - 1][3]);
    for round in given..count {
        let [round, given] = [round, given].map(unknown);
        word = pqair_aes_substitute_word(word);
        if round & (given - 1) == 0 {
            word = word.rotate_right(8) ^ constant;
            constant = (constant << 1) ^ ((constant >> 7) * 0x11b);
        }
        let Ok([earlier, key]) = keys.get_disjoint_mut([round - given, round]) else { break };
        for (column, earlier) in key.iter_mut().zip(earlier).take(4) {
            word ^= *earlier;
            *column = word;
        }
    }
    for round in 0..count {
        keys.get_mut(unknown(round)).into_iter().for_each(|key| pqair_aes_slice_key(key, round));
    }
}

/// AES under one key.
pub struct BlockCipher<'a> {
    keys: &'a RoundKeys,
    last: *const RoundKey,
}

impl BlockCipher<'_> {
    pub fn encrypt(&self, blocks: &mut Blocks) {
        // SAFETY: the kernel reads the round keys up to `last`, which is one of them.
        unsafe { pqair_aes_encrypt(blocks, self.keys, self.last) }
    }
}

#[inline(always)]
pub fn with_key<const LEN: usize, T>(
    key: &[u8; LEN],
    then: impl FnOnce(&BlockCipher<'_>) -> T,
) -> T {
    const { assert!(LEN == 16 || LEN == 32) };
    let mut keys = RoundKeys::default();
    for (round_key, half) in keys.iter_mut().zip(key.as_chunks::<16>().0) {
        round_key[..4].copy_from_slice(&bytemuck::must_cast::<_, [u32; 4]>(*half));
    }
    pqair_aes_expand_key(&mut keys, LEN == 32);
    then(&BlockCipher { keys: &keys, last: keys.as_ptr().wrapping_add(LEN / 4 + 6) })
}
