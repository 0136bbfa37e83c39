//! Sums and products of eight words. They need no assembly, so P-192 has them without kernels too.

use core::array::from_fn;

use crate::kernels::Wide;

/// Adds `b & mask`, and returns the carry.
#[inline(never)]
pub fn add_masked(a: &mut [u32; 8], b: &[u32; 8], mask: u32) -> u32 {
    a.iter_mut().zip(b).fold(0, |carry, (a, b)| {
        let sum = u64::from(*a) + u64::from(b & mask) + u64::from(carry);
        *a = sum as u32;
        (sum >> 32) as u32
    })
}

/// Returns the borrow.
#[inline(never)]
pub fn subtract(a: &mut [u32; 8], b: &[u32; 8]) -> u32 {
    a.iter_mut().zip(b).fold(0, |borrow, (a, b)| {
        let difference = i64::from(*a) - i64::from(*b) - i64::from(borrow);
        *a = difference as u32;
        (difference >> 32) as u32 & 1
    })
}

#[inline(never)]
pub fn wide_product(a: &[u32; 8], &b: &[u32; 8]) -> Wide {
    let (mut low, mut window) = ([0; 8], [0; 8]);
    for (&x, out) in a.iter().zip(&mut low) {
        crate::kernels::keep_loop_rolled();
        let mut carry;
        (*out, carry) = x.carrying_mul(b[0], window[0]);
        for at in 1..8 {
            (window[at - 1], carry) = x.carrying_mul_add(b[at], window[at], carry);
        }
        window[7] = carry;
    }
    Wide([low, window])
}

/// Makes each product of different words once, and doubles their sum.
#[inline(never)]
pub fn wide_square(&a: &[u32; 8]) -> Wide {
    let mut words = [0; 16];
    unrolled!(i in [0, 1, 2, 3, 4, 5, 6] {
        for j in i + 1..8 {
            (words[i + j], words[i + 8]) = a[i].carrying_mul_add(a[j], words[i + j], words[i + 8]);
        }
    });
    let (mut carry, mut below) = (0, 0);
    for ([even, odd], x) in words.as_chunks_mut().0.iter_mut().zip(a) {
        let (low, high) = x.carrying_mul_add(x, *even << 1 | below >> 31, carry);
        let (high, overflow) = high.overflowing_add(*odd << 1 | *even >> 31);
        (below, *even, *odd, carry) = (*odd, low, high, overflow.into());
    }
    Wide(from_fn(|half| from_fn(|at| words[8 * half + at])))
}
