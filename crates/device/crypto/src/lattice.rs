//! What ML-KEM and ML-DSA do alike: sampling a matrix entry as a stream.

use bytemuck::Pod;

use crate::keccak::{SHAKE128_RATE, seed_shake};
use crate::kernels::keccak::{permute, with_block};

/// Samples the 64 groups of four coefficients of a matrix entry, without room for all of them.
///
/// `sample` is a rejection kernel, which turns the SHAKE128 block at the end of its buffer into
/// coefficients after those kept from the last. `consume` gets each run and its first group's
/// index; the last run may go past the entry's end.
#[inline(always)]
pub(crate) fn stream_entry<Quad: Pod, const LEN: usize>(
    rho: &[u8; 32],
    indices: [u8; 2],
    sample: impl Fn(&mut [Quad; LEN], usize) -> usize,
    mut consume: impl FnMut(usize, &[Quad]),
) {
    let mut state = [0; 25];
    seed_shake(&mut state, rho, (u16::from_le_bytes(indices).into(), 2), SHAKE128_RATE);
    let mut entry = Progress { count: 0, unfinished: Quad::zeroed() };
    while entry.count < 256 {
        permute(&mut state);
        entry.take_block(&state, &sample, &mut consume);
    }
}

/// How many coefficients of an entry are made, and those that are short of a whole group.
struct Progress<Quad> {
    count: usize,
    unfinished: Quad,
}

impl<Quad: Pod> Progress<Quad> {
    /// Apart, so that the buffer takes the stack that the permutation had.
    #[inline(never)]
    fn take_block<const LEN: usize>(
        &mut self,
        state: &[u64; 25],
        sample: &impl Fn(&mut [Quad; LEN], usize) -> usize,
        consume: &mut impl FnMut(usize, &[Quad]),
    ) {
        with_block::<[Quad; LEN], SHAKE128_RATE>(
            state,
            #[inline(always)]
            |buffer| {
                buffer[0] = self.unfinished;
                let (done, count) = (self.count / 4, sample(buffer, self.count % 4));
                let (whole, rest) = buffer.split_at(LEN.min(count / 4));
                self.unfinished = rest.first().copied().unwrap_or_else(Quad::zeroed);
                self.count = 4 * done + count;
                consume(done, whole);
            },
        );
    }
}
