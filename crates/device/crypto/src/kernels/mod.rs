//! The inner loops: tuned code for four cores, and portable twins everywhere else.
//!
//! | Folder | Serves |
//! |---|---|
//! | `tuned` | All four: what lies between the algorithms and the kernels |
//! | `cortex_m4` | The Cortex-M4 and the Cortex-M33 (`cfg(thumb2)`) |
//! | `scalar` | The Cortex-M0+ and RV32, which have no SIMD (`cfg(scalar)`) |
//! | `nist` | All but the Cortex-M4, which has `p256-cm4`; its P-192 also serves RV32 without kernels (`cfg(nist)`) |
//! | `cortex_m33`, `cortex_m0plus`, `rv32` | That core |
//!
//! No kernel divides, or lets a secret choose a branch or an address. A twin's documentation is the
//! contract that all keep. The module is reachable for pqair's own tests, and is no part of the
//! crate's interface.

#![cfg_attr(any(tuned, nist), allow(unsafe_code, reason = "kernels"))]

/// Repeats a block for each of some constants, where the compiler would leave a loop.
#[cfg(nist)]
macro_rules! unrolled {
    ($index:ident in [$($value:literal),+] $body:block) => {
        $({
            let $index: usize = $value;
            $body
        })+
    };
}

#[cfg(cortex_m0plus)]
mod cortex_m0plus;
#[cfg(cortex_m33)]
mod cortex_m33;
#[cfg(thumb2)]
mod cortex_m4;
#[cfg(nist)]
pub(crate) mod nist;
#[cfg(nist)]
mod numbers;
#[cfg(not(tuned))]
mod portable;
#[cfg(rv32)]
mod rv32;
#[cfg(scalar)]
mod scalar;
#[cfg(all(nist, not(tuned)))]
#[path = "rv32/words.rs"]
mod this_core;
#[cfg(tuned)]
mod tuned;

#[cfg(cortex_m0plus)]
use cortex_m0plus as this_core;
#[cfg(thumb2)]
pub use cortex_m4::*;
#[cfg(cortex_m33)]
use cortex_m33 as this_core;
#[cfg(all(tuned, not(cortex_m4)))]
pub use nist::p256;
#[cfg(nist)]
pub(crate) use numbers::{Wide, choose, mask};
#[cfg(not(tuned))]
pub use portable::*;
#[cfg(rv32)]
use rv32 as this_core;
#[cfg(scalar)]
pub use scalar::*;
#[cfg(tuned)]
pub use tuned::*;

/// Two blocks of AES, which cost a device no more than one.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
pub struct Blocks(pub [[u8; 16]; 2]);

/// A number in little-endian words, which stands for itself modulo 2^255 - 19.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Residue(pub [u32; 8]);

/// Stops the compiler from unrolling the loop around this, which would cost kilobytes of flash.
#[inline(always)]
pub(crate) fn keep_loop_rolled() {
    core::hint::black_box(());
}

/// `x`, which the compiler then takes for a new number each time. It would otherwise copy a loop for
/// each value of a flag, or for its first turn.
#[inline(always)]
#[allow(unused_mut, reason = "only the cores with kernels are short of flash")]
pub(crate) fn unknown(mut x: usize) -> usize {
    #[cfg(tuned)]
    // SAFETY: the assembly is empty.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) x, options(nomem, nostack, preserves_flags));
    }
    x
}

/// Counts from zero to below `end`, for a loop that the compiler must not unroll although it knows
/// that number.
#[inline(always)]
pub(crate) fn rolled(end: usize) -> impl Iterator<Item = usize> {
    core::iter::successors(Some(0), |at| Some(unknown(at + 1))).take_while(move |at| *at < end)
}

/// `x`, of which the compiler then knows nothing. On a core without conditional instructions, it
/// would otherwise turn arithmetic on a secret's sign back into a branch.
#[inline(always)]
#[allow(dead_code, unused_mut, reason = "only some cores need it")]
pub(crate) fn opaque(mut x: i32) -> i32 {
    #[cfg(nist)]
    // SAFETY: the assembly is empty.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) x, options(pure, nomem, nostack, preserves_flags));
    }
    x
}

/// All ones for a negative `x`, and otherwise zero.
#[cfg(feature = "ml-dsa")]
#[inline(always)]
pub(crate) fn sign_mask(x: i32) -> i32 {
    // On the M33 a shifted operand is free, and the compiler keeps to it.
    if cfg!(scalar) { opaque(x >> 31) } else { x >> 31 }
}
