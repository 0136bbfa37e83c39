//! Verifying in the room of a polynomial and a half.
//!
//! The first layer of the NTT splits it into two that are apart, and a product takes its
//! coefficients in order. So each half of a factor is made from the encoding when its turn comes.

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::encoding::{D, read_negated_t1, read_z};
use super::matrix::stream;
use super::packing::unpack;
use super::params::{Params, Ranges, item};
use super::ring::{Constant, HalfPoly, Poly, Quad, zeta};
use crate::kernels::keep_loop_rolled;
use crate::kernels::ml_dsa::{constant, finish_ntt, multiply_add, times};

/// Scratch for a row of the product, and half a factor.
pub(super) struct Halves;

impl Halves {
    pub const fn words(self) -> usize {
        (size_of::<Poly>() + size_of::<HalfPoly>()) / 4
    }
}

/// Groups of four coefficients in a half.
const GROUPS: usize = 32;

pub(super) fn split(scratch: &mut [u32]) -> Option<(&mut Poly, &mut HalfPoly)> {
    let (row, rest) = must_cast_slice_mut(scratch).split_first_chunk_mut()?;
    Some((row, rest.first_chunk_mut()?))
}

/// For each half, the ζ of the first layer with its sign, and the ζ of the second.
static ZETAS: [[Constant; 2]; 2] =
    [[constant(zeta(1)[0]), constant(zeta(2)[0])], [constant(-zeta(1)[0]), constant(zeta(3)[0])]];

/// Half of the NTT of a polynomial of z, or of -t1 * 2^d if there are no `ranges`.
#[inline(always)]
fn transform(ranges: Option<Ranges>, bytes: &[u8], upper: bool, half: &mut HalfPoly) {
    match ranges {
        Some(ranges) => read_z(ranges, bytes, half),
        None => read_negated_t1(bytes, half),
    }
    first_layers(ranges, bytes.split_at(bytes.len() / 2).1, upper, half);
    finish_ntt(half, upper);
}

/// `half` holds the lower coefficients, and `bytes` encodes the others.
#[inline(never)]
fn first_layers(ranges: Option<Ranges>, bytes: &[u8], upper: bool, half: &mut HalfPoly) {
    let [first, second] = ZETAS[usize::from(upper)];
    let add = |x: i32, coefficient: i32| x + times(coefficient, first);
    match ranges {
        Some(it @ Ranges::Narrow) => {
            unpack::<18, _>(bytes, half, |x, value| add(x, it.gamma1() - value as i32));
        }
        Some(it @ Ranges::Wide) => {
            unpack::<20, _>(bytes, half, |x, value| add(x, it.gamma1() - value as i32));
        }
        None => unpack::<10, _>(bytes, half, |x, value| add(x, -((value << D) as i32))),
    }
    let (low, high) = half.split_at_mut(64);
    for (a, b) in low.as_chunks_mut::<2>().0.iter_mut().zip(high.as_chunks_mut::<2>().0) {
        keep_loop_rolled();
        for (a, b) in a.iter_mut().zip(b) {
            let product = times(*b, second);
            (*a, *b) = (*a + product, *a - product);
        }
    }
}

/// Multiplies `w`, which is in NTT form, by -t1 * 2^d.
#[inline(never)]
pub(super) fn multiply_by_t1(w: &mut Poly, t1: &[u8], half: &mut HalfPoly) {
    for (w, upper) in w.as_chunks_mut::<128>().0.iter_mut().zip([false, true]) {
        keep_loop_rolled();
        transform(None, t1, upper, half);
        for (w, factor) in w.as_chunks_mut::<32>().0.iter_mut().zip(half.as_chunks::<32>().0) {
            keep_loop_rolled();
            let taken = core::mem::take(w).map(i32::to_le);
            let taken = must_cast_slice(taken.as_chunks::<4>().0);
            multiply_add(w.as_chunks_mut().0, taken, factor.as_chunks().0);
        }
    }
}

/// Adds a row of the product of A and z to `w`, in NTT form.
#[inline(never)]
pub(super) fn add_row(
    params: &Params,
    (rho, row): (&[u8; 32], usize),
    z: &[u8],
    (w, half): (&mut Poly, &mut HalfPoly),
) {
    for column in 0..params.l {
        let z = item(z, params.ranges.z_len(), column);
        stream(
            rho,
            (row, column),
            #[inline(always)]
            |mut at, mut run| {
                while !run.is_empty() && at < 2 * GROUPS {
                    if at % GROUPS == 0 {
                        transform(Some(params.ranges), z, at > 0, half);
                    }
                    let factor: &[Quad] = &half.as_chunks().0[at % GROUPS..];
                    multiply_add(&mut w.as_chunks_mut().0[at..], run, factor);
                    run = run.get(factor.len()..).unwrap_or_default();
                    at += factor.len();
                }
            },
        );
    }
}
