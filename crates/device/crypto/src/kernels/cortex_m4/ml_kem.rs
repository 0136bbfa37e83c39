use super::{backward_constant, tree_node};
use crate::ml_kem::ring::{
    Candidates, EncodedQuad, INVERSE_SCALE, Poly, Q, Quad, RECIPROCAL, StoredQuad, fraction, zeta,
};

/// Five constants for each block of the inverse's passes of two layers, the same for the forward
/// transform's, and three and a gap for each block of the pass of three. That pass finds its last four
/// a fixed way on, among the γs.
type Zetas = [i32; GAMMAS_START + 64];
const GAMMAS_START: usize = 2 * 25 + 16 * 4;

unsafe extern "C" {
    safe fn pqair_ml_kem_ntt(poly: &mut Poly, zetas: &Zetas);
    safe fn pqair_ml_kem_inverse_ntt(poly: &mut Poly, zetas: &Zetas, scale: i32);
    safe fn pqair_ml_kem_scale(poly: &mut Poly, factor: i32);
    safe fn pqair_ml_kem_add_noise_2(poly: &mut Poly, bytes: &[u8; 128]);
    safe fn pqair_ml_kem_add_noise_3(poly: &mut Poly, bytes: &[u8; 192]);
    fn pqair_ml_kem_compress(poly: &Poly, out: *mut u8, bits: usize, reciprocal: i32);
    fn pqair_ml_kem_add_decompressed(poly: &mut Poly, bytes: *const u8, bits: usize, sign: i32);
    fn pqair_ml_kem_sample_uniform(buffer: &mut Candidates, kept: usize) -> usize;
    fn pqair_ml_kem_multiply_add(
        sum: *mut Quad,
        a: *const StoredQuad,
        b: *const EncodedQuad,
        gammas: *const i32,
        count: usize,
    );
}

static ZETAS: Zetas = table!(|index| fraction(match index {
    // The inverse's second pass also applies the scale.
    ..20 => backward_constant(4, index, 17, 7, Q) * INVERSE_SCALE,
    20..25 => backward_constant(1, index - 20, 17, 7, Q),
    25..50 => {
        let node = if index < 30 { 1 } else { index / 5 - 2 };
        let (own, left, right) = (zeta(node), zeta(2 * node), zeta(2 * node + 1));
        [own, left, left * own, right, -right * own][index % 5]
    }
    50..GAMMAS_START => zeta(tree_node::<2>(16 + (index - 50) / 4, (index - 50) % 4 % 3)),
    _ => zeta(64 + index - GAMMAS_START),
}));

/// The same numbers as `ring::GAMMAS`, which a program then need not link.
pub static GAMMAS: &[i32; 64] = ZETAS.last_chunk().unwrap();

// The assembly has this size built in.
const _: () = assert!(size_of::<Candidates>() == 64 + 168);

pub fn ntt(poly: &mut Poly) {
    pqair_ml_kem_ntt(poly, &ZETAS);
}

pub fn inverse_ntt(poly: &mut Poly) {
    pqair_ml_kem_inverse_ntt(poly, &ZETAS, const { fraction(INVERSE_SCALE) });
}

pub fn scale(poly: &mut Poly, factor: i32) {
    pqair_ml_kem_scale(poly, factor);
}

pub fn multiply_add(sum: &mut [Quad], a: &[StoredQuad], b: &[EncodedQuad], gammas: &[i32]) {
    let count = sum.len().min(a.len()).min(b.len()).min(gammas.len());
    // SAFETY: the kernel touches `count` items of each slice, and needs no alignment of `a`
    // or `b`.
    unsafe {
        pqair_ml_kem_multiply_add(sum.as_mut_ptr(), a.as_ptr(), b.as_ptr(), gammas.as_ptr(), count)
    }
}

/// ml_kem/encoding.rs states what this does.
#[inline(never)]
pub fn write_compressed(poly: &Poly, out: &mut [u8]) {
    if let bits @ 1..=11 = out.len() / 32 {
        // SAFETY: the kernel writes 32 bytes for each bit, and needs no alignment of them.
        unsafe { pqair_ml_kem_compress(poly, out.as_mut_ptr(), bits, RECIPROCAL) }
    }
}

/// So it does for this.
#[inline(never)]
pub fn add_decompressed(poly: &mut Poly, bytes: &[u8], sign: i32) {
    if let bits @ 1..=11 = bytes.len() / 32 {
        // SAFETY: the kernel reads 32 bytes for each bit, and needs no alignment of them.
        unsafe { pqair_ml_kem_add_decompressed(poly, bytes.as_ptr(), bits, sign) }
    }
}

pub fn sample_uniform(buffer: &mut Candidates, kept: usize) -> usize {
    // SAFETY: the buffer has room for three coefficients and all 112 of a block.
    unsafe { pqair_ml_kem_sample_uniform(buffer, kept % 4) }
}

pub fn add_noise_2(poly: &mut Poly, bytes: &[u8; 128]) {
    pqair_ml_kem_add_noise_2(poly, bytes);
}

pub fn add_noise_3(poly: &mut Poly, bytes: &[u8; 192]) {
    pqair_ml_kem_add_noise_3(poly, bytes);
}
