//! Safe entries to the kernels that every core has under one name.

pub mod aes;
pub mod keccak;
pub mod sha256;
pub mod x25519;

unsafe extern "C" {
    /// Sound for any count that the stack has room for, like any other call.
    safe fn pqair_wipe_stack(blocks_of_eight_words: usize);
}

/// Overwrites the `WORDS` words of stack below the caller's frame, and the scratch registers.
#[inline(always)]
pub fn wipe_stack<const WORDS: usize>() {
    // The counts hold at opt-level 3. Frames are larger with less inlining.
    let margin = if cfg!(opt_level_3) { 0 } else { WORDS / 2 };
    pqair_wipe_stack((WORDS + margin).div_ceil(8));
}
