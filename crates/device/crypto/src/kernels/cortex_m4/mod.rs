//! Thumb-2 with the DSP extension, in an order that suits both the Cortex-M4 and the Cortex-M33.

#[cfg(all(cortex_m4, feature = "ecdsa"))]
pub mod division;
pub mod field25519;
#[cfg(feature = "hqc")]
pub mod hqc;
#[cfg(feature = "ml-dsa")]
pub mod ml_dsa;
pub mod ml_kem;
#[cfg(cortex_m4)]
pub mod p256;

use crate::table::{inverse, power};

core::arch::global_asm!(
    include_str!(concat!(env!("OUT_DIR"), "/directives.s")),
    include_str!("../tuned/arm.s"),
    include_str!(concat!(env!("OUT_DIR"), "/keccak_permute.s")),
    include_str!(concat!(env!("OUT_DIR"), "/aes_substitute.s")),
    include_str!("aes.s"),
    include_str!("field25519.s"),
    include_str!("ed25519.s"),
    include_str!("hqc.s"),
    include_str!("keccak.s"),
    #[cfg(feature = "small-memcpy")]
    include_str!("memory.s"),
    include_str!("ml_dsa.s"),
    include_str!("ml_dsa_ntt.s"),
    include_str!("ml_kem.s"),
    include_str!("ml_kem_ntt.s"),
    include_str!("sha256.s"),
    include_str!("wipe.s"),
    #[cfg(cortex_m4)]
    include_str!("p256.s"),
    #[cfg(cortex_m33)]
    include_str!("../cortex_m33/p256.s"),
    #[cfg(cortex_m33)]
    include_str!("../cortex_m33/wide.s"),
    #[cfg(cortex_m33)]
    include_str!("../tuned/words.s"),
    options(raw)
);

/// Which ζ stands at `index` of a table for a pass of merged NTT layers, whose first block has the
/// ζ numbered `first`. Each block lists its own, then its halves', and so on.
const fn tree_node<const LAYERS: usize>(first: usize, index: usize) -> usize {
    let per_block = (1 << LAYERS) - 1;
    let (root, place) = (first + index / per_block, index % per_block + 1);
    let depth = place.ilog2();
    (root << depth) + place - (1 << depth)
}

/// What stands at `index` of a table for two layers of an inverse NTT of `layers`, from the block
/// numbered `first` on. Each block has the inverse of its own ζ, those of its halves', and the
/// products by which the differences of the halves reach its last quarter.
const fn backward_constant(first: usize, index: usize, root: i64, layers: u32, q: i32) -> i32 {
    const fn of(node: usize, root: i64, layers: u32, q: i32) -> i64 {
        inverse(power(root, (node as u32).reverse_bits() >> (32 - layers), q) as i64, q) as i64
    }
    let node = first + index / 5;
    let (own, left) = (of(node, root, layers, q), of(2 * node, root, layers, q));
    let right = of(2 * node + 1, root, layers, q);
    ([own, left, right, left * own, -right * own][index % 5] % q as i64) as i32
}
