//! Coefficients in a few bits each.

use crate::kernels::keep_loop_rolled;

/// Eight values fill a whole number of bytes. At 20 bits each, they fill this many words.
const GROUP_WORDS: usize = 5;

#[inline(always)]
fn write_group<const BITS: usize>(out: &mut [u8; BITS], mut value_at: impl FnMut(usize) -> u32) {
    let mut words = [0; GROUP_WORDS + 1];
    for index in 0..8 {
        let (at, shift, value) = (BITS * index / 32, BITS * index % 32, value_at(index));
        if let Some([low, high]) = words.get_mut(at..at + 2) {
            *low |= value << shift;
            *high |= if shift + BITS > 32 { value >> (32 - shift) } else { 0 };
        }
    }
    out.copy_from_slice(&words.map(u32::to_le_bytes).as_flattened()[..BITS]);
}

/// The value at each index of a group.
#[inline(always)]
fn read_group<const BITS: usize>(bytes: &[u8; BITS]) -> impl Fn(usize) -> u32 + use<BITS> {
    let mut padded = [[0; 4]; GROUP_WORDS + 1];
    padded.as_flattened_mut()[..BITS].copy_from_slice(bytes);
    let words = padded.map(u32::from_le_bytes);
    move |index| {
        let (at, shift) = (BITS * index / 32, BITS * index % 32);
        let Some([low, high]) = words.get(at..at + 2) else { return 0 };
        let rest = if shift + BITS > 32 { high << (32 - shift) } else { 0 };
        (low >> shift | rest) & ((1 << BITS) - 1)
    }
}

/// Writes `convert` of each coefficient in `BITS` bits, least significant first.
#[inline(always)]
pub(super) fn pack<const BITS: usize, T: Copy>(
    coefficients: &[T; 256],
    out: &mut [u8],
    convert: impl Fn(T) -> u32,
) {
    for (group, out) in coefficients.as_chunks::<8>().0.iter().zip(out.as_chunks_mut::<BITS>().0) {
        keep_loop_rolled();
        write_group(out, |index| convert(group[index]));
    }
}

/// Reads what [`pack`] writes. `update` makes each coefficient from its old self and its value.
#[inline(always)]
pub(super) fn unpack<const BITS: usize, T: Copy>(
    bytes: &[u8],
    coefficients: &mut [T],
    update: impl Fn(T, u32) -> T,
) {
    let groups = coefficients.as_chunks_mut::<8>().0;
    for (group, bytes) in groups.iter_mut().zip(bytes.as_chunks::<BITS>().0) {
        keep_loop_rolled();
        let value_at = read_group(bytes);
        group.iter_mut().enumerate().for_each(|(index, x)| *x = update(*x, value_at(index)));
    }
}

/// Replaces each packed value by `update` of its coefficient and itself. A result that does not
/// fit spoils its neighbours.
#[inline(always)]
pub(super) fn repack<const BITS: usize>(
    coefficients: &[i32; 256],
    bytes: &mut [u8],
    update: &mut impl FnMut(i32, u32) -> u32,
) {
    let groups = coefficients.as_chunks::<8>().0;
    for (group, bytes) in groups.iter().zip(bytes.as_chunks_mut::<BITS>().0) {
        keep_loop_rolled();
        let value_at = read_group(bytes);
        write_group(bytes, |index| update(group[index], value_at(index)));
    }
}
