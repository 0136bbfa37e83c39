//! RV32IMC. Its registers are many enough for the compiler to do well, but for Keccak.

mod multiply;
mod words;

pub use core::convert::{identity as from_lane, identity as to_lane};

pub use multiply::*;
pub use words::*;

core::arch::global_asm!(
    ".option push",
    include_str!(concat!(env!("OUT_DIR"), "/directives.s")),
    include_str!("common.s"),
    include_str!(concat!(env!("OUT_DIR"), "/keccak_permute.s")),
    ".option pop",
    options(raw)
);
