//! The portable kernels, from `pqair-crypto`'s own files. The whole crate would bring the curves'
//! dependencies, which take far longer to build than the proofs take to run.

#![no_std]
#![no_main]
#![allow(dead_code, unused_imports, reason = "only the arithmetic is linked")]

#[macro_use]
#[path = "../../../crates/device/crypto/src/table.rs"]
mod table;

#[path = "../../../crates/device/crypto/src/ml_dsa"]
mod ml_dsa {
    pub mod ring;
}

#[path = "../../../crates/device/crypto/src/ml_kem"]
mod ml_kem {
    pub mod ring;
}

#[path = "../../../crates/device/crypto/src/kernels/portable"]
mod kernels {
    pub mod ml_dsa;
    pub mod ml_kem;

    // The samplers and the check of low bits name these two, and are not linked.
    fn append<T>(_: &mut [T], _: usize, _: impl Iterator<Item = T>) -> usize {
        unreachable!()
    }

    pub fn sign_mask(_: i32) -> i32 {
        unreachable!()
    }
}

mod keccak {
    pub const SHAKE128_RATE: usize = 168;
}

/// Keeps each kernel as a function of its own, for any arguments.
#[unsafe(no_mangle)]
extern "C" fn _start() {
    use kernels::{ml_dsa, ml_kem};

    core::hint::black_box([
        ml_kem::ntt as *const (),
        ml_kem::inverse_ntt as _,
        ml_kem::scale as _,
        ml_kem::multiply_add as _,
        (&raw const crate::ml_kem::ring::GAMMAS).cast(),
        ml_dsa::ntt as _,
        ml_dsa::finish_ntt as _,
        ml_dsa::inverse_ntt as _,
        ml_dsa::multiply as _,
        ml_dsa::multiply_add as _,
    ]);
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
