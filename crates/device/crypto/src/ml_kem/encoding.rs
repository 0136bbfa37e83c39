//! Polynomials as bytes (FIPS 203, section 4.2.1), with compression folded in.

use super::params::Encoded;
use super::ring::{Poly, Q, coefficients, coefficients_mut, decode_pair, fraction};
use crate::kernels::keep_loop_rolled;
#[cfg(thumb2)]
pub(super) use crate::kernels::ml_kem::{add_decompressed, write_compressed};

/// The fraction that leaves a number as it is.
pub(super) const ONE: i32 = fraction(1);

/// Any 16-bit `x` times a constant, in 0..q. As `ring::times`, but unsigned.
fn reduce(x: i16, factor: i32) -> u32 {
    let turn = i32::from(x).wrapping_mul(factor).wrapping_add(ONE / 2) as u32;
    ((turn >> 16) * Q as u32) >> 16
}

/// Compress of any 16-bit `x`.
///
/// `scaled` is `x / q` in units of 2^-26, less than two units off, and no multiple of 1 / q comes
/// within four units of a rounding boundary.
#[cfg(not(thumb2))]
fn compress(bits: usize, x: i16) -> u32 {
    use super::ring::RECIPROCAL;

    let x = i32::from(x);
    let scaled = x * (RECIPROCAL >> 16) + ((x * (RECIPROCAL & 0xffff)) >> 16);
    ((scaled << 6) as u32).wrapping_add(1 << (31 - bits)) >> (32 - bits)
}

/// Encodes the product with the constant whose [`fraction`] is given.
#[inline(never)]
pub(super) fn encode(poly: &Poly, factor: i32, out: &mut Encoded) {
    for (&[first, second], out) in
        coefficients(poly).as_chunks().0.iter().zip(out.as_chunks_mut().0)
    {
        keep_loop_rolled();
        let [low, middle, high, _] =
            (reduce(first, factor) | reduce(second, factor) << 12).to_le_bytes();
        *out = [low, middle, high];
    }
}

/// Leaves little-endian values up to 4095, which later multiplications reduce.
#[inline(always)]
pub(super) fn decode(bytes: &Encoded, poly: &mut Poly) {
    for (pair, &bytes) in
        coefficients_mut(poly).as_chunks_mut().0.iter_mut().zip(bytes.as_chunks().0)
    {
        keep_loop_rolled();
        *pair = decode_pair(bytes).map(|value| (value as i16).to_le());
    }
}

/// Fills `out`, whose length says how many bits a coefficient gets. A loop for each width would be
/// a little quicker, and take a kilobyte.
#[cfg(not(thumb2))]
#[inline(never)]
pub(super) fn write_compressed(poly: &Poly, out: &mut [u8]) {
    let (bits, mut out) = ((out.len() / 32).clamp(1, 11), out.as_chunks_mut().0.iter_mut());
    let (mut word, mut filled) = (0, 0);
    for &[first, second] in coefficients(poly).as_chunks().0 {
        keep_loop_rolled();
        let pair = compress(bits, first) | compress(bits, second) << bits;
        word |= pair << filled;
        filled += 2 * bits;
        if filled >= 32 {
            let Some(bytes) = out.next() else { return };
            *bytes = word.to_le_bytes();
            filled -= 32;
            word = pair >> (2 * bits - filled);
        }
    }
}

/// Adds Decompress of each value, times a `sign` of 1 or -1. The length of `bytes` says how many bits
/// a value has. A loop for each width would be a little quicker, and take half a kilobyte.
#[cfg(not(thumb2))]
#[inline(never)]
pub(super) fn add_decompressed(poly: &mut Poly, bytes: &[u8], sign: i32) {
    // A compiler that sees a single bit of the message may branch on it.
    let bits = core::hint::black_box(bytes.len() / 32).clamp(1, 11);
    // With this rounding, a negative product gives the negative of the result.
    let (factor, half) = (sign * Q, (1 << (bits - 1)) + (sign >> 31));
    let (mut word, mut filled, mut bytes) = (0, 0, bytes.iter());
    for pair in coefficients_mut(poly).as_chunks_mut::<2>().0 {
        while filled < 2 * bits {
            let Some(&byte) = bytes.next() else { return };
            (word, filled) = (word | i32::from(byte) << filled, filled + 8);
        }
        for x in pair {
            *x += (((word & ((1 << bits) - 1)) * factor + half) >> bits) as i16;
            (word, filled) = (word >> bits, filled - bits);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_compress<const BITS: usize>(x: i16) {
        let rounded = ((i32::from(x).rem_euclid(Q) << (BITS + 1)) + Q) / (2 * Q) % (1 << BITS);
        assert_eq!(compress(BITS, x), rounded as u32, "{x} to {BITS} bits");
    }

    #[test]
    fn decompression_is_exact_for_every_value_and_either_sign() {
        for (bits, sign) in [1, 4, 5, 10, 11].into_iter().flat_map(|bits| [(bits, 1), (bits, -1)]) {
            for value in 0..1 << bits {
                let rounded = ((value * Q + (1 << (bits - 1))) >> bits) as i16;
                let (mut poly, mut bytes) = ([[0; 2]; 64], [0; 32 * 11]);
                coefficients_mut(&mut poly).fill(rounded);
                write_compressed(&poly, &mut bytes[..32 * bits]);
                add_decompressed(&mut poly, &bytes[..32 * bits], sign);
                assert_eq!(coefficients(&poly), &[rounded + sign as i16 * rounded; 256]);
            }
        }
    }

    #[test]
    fn reduction_and_compression_are_exact_for_every_coefficient() {
        for x in i16::MIN..=i16::MAX {
            for factor in [1, super::super::pke::UNDO_PRODUCT_FACTOR] {
                let expected = (i32::from(x) * factor).rem_euclid(Q) as u32;
                assert_eq!(reduce(x, fraction(factor)), expected);
            }
            check_compress::<1>(x);
            check_compress::<4>(x);
            check_compress::<5>(x);
            check_compress::<10>(x);
            check_compress::<11>(x);
        }
    }
}
