//! The products that `scalar` is built on.

use crate::kernels::opaque;
use crate::ml_kem::ring as kem;

/// The compiler takes three more instructions if it knows that `b` is positive.
#[inline(always)]
fn high(a: i32, b: i32) -> i32 {
    ((i64::from(opaque(a)) * i64::from(opaque(b))) >> 32) as i32
}

/// The low and the high word of `sum + x * factor + carry`, for a carry below 2^23 and a
/// factor below 2^16 - 1.
#[inline(always)]
pub fn add_small_multiple(sum: u32, x: u32, factor: u16, carry: u32) -> (u32, u32) {
    x.carrying_mul_add(factor.into(), sum, carry)
}

/// As `ring::times`, where that is exact. A quarter of a unit covers the errors.
#[inline(always)]
pub fn kem_times(x: i32, fraction: i32) -> i32 {
    high(x.wrapping_mul(fraction).wrapping_add((1 << 30) / kem::Q), kem::Q)
}

/// Modulo ML-DSA's q.
#[cfg(feature = "ml-dsa")]
pub mod dsa {
    use super::high;
    use crate::ml_dsa::ring::{self, Constant, Q};

    const INVERSE: i32 = 58_728_449;

    /// `value` as [`times`] takes it: in Montgomery's form, and that over q modulo 2^32.
    pub const fn constant(value: i32) -> Constant {
        let [scaled, _] = ring::constant((((value as i64) << 32) % Q as i64) as i32);
        [scaled, scaled.wrapping_mul(INVERSE)]
    }

    /// `x` times a constant. It takes 7 q and gives 0.625 q, and less for a smaller `x`.
    #[inline(always)]
    pub fn times(x: i32, [scaled, over_q]: Constant) -> i32 {
        high(x, scaled) - high(x.wrapping_mul(over_q), Q)
    }

    /// `a * b / 2^32`. It takes 6 q and gives 0.6 q.
    #[inline(always)]
    pub fn product(a: i32, b: i32) -> i32 {
        high(a, b) - high(a.wrapping_mul(b).wrapping_mul(INVERSE), Q)
    }
}
