//! Products in pieces of 16 bits. rv32/multiply.rs and words.rs state what each function does.

use crate::kernels::Wide;
use crate::ml_kem::ring as kem;

unsafe extern "C" {
    safe fn pqair_wide_product(a: &[u32; 8], b: Option<&[u32; 8]>) -> Wide;
    #[link_name = "pqair_words_add_masked"]
    pub safe fn add_masked(a: &mut [u32; 8], b: &[u32; 8], mask: u32) -> u32;
    #[link_name = "pqair_words_subtract"]
    pub safe fn subtract(a: &mut [u32; 8], b: &[u32; 8]) -> u32;
}

pub fn wide_product(a: &[u32; 8], b: &[u32; 8]) -> Wide {
    pqair_wide_product(a, Some(b))
}

pub fn wide_square(a: &[u32; 8]) -> Wide {
    pqair_wide_product(a, None)
}

#[inline(always)]
pub fn add_small_multiple(sum: u32, x: u32, factor: u16, carry: u32) -> (u32, u32) {
    let low = (x & 0xffff) * u32::from(factor) + (sum & 0xffff) + (carry & 0xffff);
    let high = (x >> 16) * u32::from(factor) + (sum >> 16) + (low >> 16) + (carry >> 16);
    (low & 0xffff | high << 16, high >> 16)
}

#[inline(always)]
pub fn kem_times(x: i32, fraction: i32) -> i32 {
    kem::times(x, fraction).into()
}

#[cfg(feature = "ml-dsa")]
pub mod dsa {
    use crate::ml_dsa::ring::{self, Constant, Q};

    /// The value, and `value / q` in units of 2^-28 as two signed digits of 14 bits.
    pub const fn constant(value: i32) -> Constant {
        let [value, fraction] = ring::constant(value);
        let fraction = ((fraction as i64 + 8) >> 4) as i32;
        let high = (fraction + (1 << 13)) >> 14;
        [value, high << 16 | (fraction - (high << 14)) & 0xffff]
    }

    /// Barrett's method, with the quotient from three of its four partial products.
    #[inline(always)]
    pub fn times(x: i32, [value, digits]: Constant) -> i32 {
        let (high, low) = (digits >> 16, i32::from(digits as i16));
        let small = (((x >> 8) * low) >> 6) + (x & 0xff) * high;
        let quotient = ((x >> 8) * high + (small >> 8) + 33) >> 6;
        x.wrapping_mul(value).wrapping_sub(quotient.wrapping_mul(Q))
    }

    /// Montgomery's reduction, a halfword at a time. q is 128 * 2^16 - 8191.
    #[inline(always)]
    pub fn product(a: i32, b: i32) -> i32 {
        const NEGATED_INVERSE: i32 = -8193;
        let ([a_low, b_low], [a_high, b_high]) = ([a & 0xffff, b & 0xffff], [a >> 16, b >> 16]);
        let low = a_low.wrapping_mul(b_low);
        let first = low.wrapping_mul(NEGATED_INVERSE) & 0xffff;
        let carried = (low as u32 >> 16) as i32 - ((8191 * first) >> 16) + 128 * first;
        let middle = a_low * b_high + a_high * b_low + carried;
        let second = i32::from(middle.wrapping_mul(NEGATED_INVERSE) as i16);
        a_high * b_high + ((middle - 8191 * second) >> 16) + 128 * second
    }
}
