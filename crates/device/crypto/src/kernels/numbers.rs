//! What the curves share, on the cores where their arithmetic is in Rust.

use crate::kernels::opaque;

/// A whole product, as its low and its high half.
#[repr(C)]
pub struct Wide(pub [[u32; 8]; 2]);

/// All ones for 1, and zero for 0.
#[inline(always)]
pub fn mask(bit: u32) -> u32 {
    opaque(bit.wrapping_neg() as i32) as u32
}

/// Sets `kept` to `other` if `mask` is all ones.
#[inline(never)]
pub fn choose(kept: &mut [u32; 8], other: &[u32; 8], mask: u32) {
    kept.iter_mut().zip(other).for_each(|(kept, other)| *kept ^= (*kept ^ other) & mask);
}
