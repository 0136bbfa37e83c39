//! What the Cortex-M33 needs beside the M4's kernels. The build script orders Keccak and AES's
//! S-box for its late results. `p256-cm4` does not assemble for Rust's target, so P-256 is ours.

use super::Wide;

// rv32/words.rs states what each function does.
unsafe extern "C" {
    #[link_name = "pqair_wide_product"]
    pub safe fn wide_product(a: &[u32; 8], b: &[u32; 8]) -> Wide;
    #[link_name = "pqair_p256_reduce"]
    pub safe fn reduce_p256(out: &mut [u32; 8], wide: &Wide);
    #[link_name = "pqair_words_add_masked"]
    pub safe fn add_masked(a: &mut [u32; 8], b: &[u32; 8], mask: u32) -> u32;
    #[link_name = "pqair_words_subtract"]
    pub safe fn subtract(a: &mut [u32; 8], b: &[u32; 8]) -> u32;
}

pub fn wide_square(a: &[u32; 8]) -> Wide {
    wide_product(a, a)
}
