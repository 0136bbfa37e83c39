//! SHA-3 and SHAKE (FIPS 202), shared by ML-KEM, ML-DSA and the hybrids.

use crate::buffers::copy;
use crate::kernels::keccak::{permute, read_lanes, xor_lanes};
use crate::kernels::unknown;

/// Bytes of a SHAKE128 block.
pub const SHAKE128_RATE: usize = 168;
/// Bytes of a SHAKE256 or SHA3-256 block.
pub const SHAKE256_RATE: usize = 136;

/// One of the standard's functions.
#[derive(Clone, Copy)]
pub struct Function {
    rate: u8,
    /// The domain's bits and the first bit of the padding.
    suffix: u8,
}

pub const SHA3_256: Function = Function { rate: SHAKE256_RATE as u8, suffix: 0x06 };
pub const SHA3_512: Function = Function { rate: 72, suffix: 0x06 };
pub const SHAKE256: Function = Function { rate: SHAKE256_RATE as u8, suffix: 0x1f };
pub const CSHAKE256: Function = Function { rate: SHAKE256_RATE as u8, suffix: 0x04 };

/// A sponge: absorb, finish, then squeeze.
///
/// It does not wipe itself. Those that see a secret lie on stack that is wiped afterwards.
pub struct Sponge {
    state: [u64; 25],
    function: Function,
    /// Bytes of the block that are absorbed or squeezed.
    at: u8,
}

impl Sponge {
    #[inline(always)]
    pub fn new(function: Function) -> Self {
        Self { state: [0; 25], function, at: 0 }
    }

    /// Moves past as much of `len` bytes as one call of a kernel can take: whole lanes, or else
    /// part of one. Returns where they start in the state, and their number.
    #[inline(never)]
    fn advance(&mut self, len: usize) -> (usize, usize) {
        if self.at >= self.function.rate {
            permute(&mut self.state);
            self.at = 0;
        }
        let at = usize::from(self.at);
        let taken = match at % 8 == 0 && len >= 8 {
            true => (usize::from(self.function.rate) - at).min(len / 8 * 8),
            false => (8 - at % 8).min(len),
        };
        self.at += taken as u8;
        (at, taken)
    }

    fn lanes(&mut self, at: usize) -> &mut [u64] {
        &mut self.state[(at / 8).min(24)..]
    }

    #[inline(never)]
    pub fn absorb(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (at, len) = self.advance(bytes.len());
            let (Some(mut piece), lane) = (bytes.split_off(..len), &mut [0; 8]) else { return };
            if len < 8 {
                copy(&mut lane[at % 8..], piece);
                piece = lane;
            }
            xor_lanes(self.lanes(at), piece.as_chunks().0);
        }
    }

    /// Absorbs the last `pieces` and pads.
    #[inline(never)]
    pub fn finish(&mut self, pieces: &[&[u8]]) {
        pieces.iter().for_each(|piece| self.absorb(piece));
        self.absorb(&[self.function.suffix]);
        self.at = self.function.rate;
        if let Some(last) = self.state.get_mut(usize::from(self.at / 8).wrapping_sub(1)) {
            // A lane's top bit is in the same place whether or not lanes are interleaved.
            *last ^= 1 << 63;
        }
    }

    #[inline(never)]
    pub fn squeeze(&mut self, mut out: &mut [u8]) {
        while !out.is_empty() {
            let (at, len) = self.advance(out.len());
            let (Some(piece), lane) = (out.split_off_mut(..len), &mut [0; 8]) else { return };
            let whole = if unknown(len) < 8 { &mut *lane } else { &mut *piece };
            read_lanes(self.lanes(at), whole.as_chunks_mut().0);
            if len < 8 {
                copy(piece, &lane[at % 8..]);
            }
        }
    }
}

/// Fills `out` with `function` of the concatenation of `pieces`.
#[inline(never)]
pub fn hash(function: Function, pieces: &[&[u8]], out: &mut [u8]) {
    let mut sponge = Sponge::new(function);
    sponge.finish(pieces);
    sponge.squeeze(out);
}

/// Turns a `state` of zeros into a SHAKE's with this `rate`, just before its first permutation. The
/// input is `seed` and the `len` bytes of `tail`, which are little-endian and fewer than four.
///
/// Samplers that read whole blocks need no more of a [`Sponge`], nor its frames on the stack.
#[inline(never)]
pub fn seed_shake(state: &mut [u64; 25], seed: &[u8; 32], (tail, len): (u32, u32), rate: usize) {
    xor_lanes(state, seed.as_chunks().0);
    let padded = tail | u32::from(SHAKE256.suffix) << (8 * len);
    xor_lanes(&mut state[4..], &[u64::from(padded).to_le_bytes()]);
    if let Some(last) = state.get_mut(rate / 8 - 1) {
        *last = 1 << 63;
    }
}
