//! The matrix A (FIPS 203, algorithm 13), sampled as it is needed or read from a key that keeps it.

use bytemuck::must_cast_slice;

use super::params::{Encoded, Seed};
#[cfg(not(thumb2))]
use super::ring::GAMMAS;
use super::ring::{Poly, Stored, StoredQuad};
use crate::kernels::ml_kem as kernels;
#[cfg(thumb2)]
use crate::kernels::ml_kem::GAMMAS;
use crate::lattice::stream_entry;

#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    pub rho: &'a Seed,
    pub k: u8,
    /// Row by row, or empty.
    pub stored: &'a [Stored],
}

impl Matrix<'_> {
    /// Adds the product of an entry and `factor`.
    #[inline(never)]
    pub fn add_product(&self, sum: &mut Poly, (row, column): (u8, u8), factor: &Encoded) {
        match self.stored.get(usize::from(row * self.k + column)) {
            Some(entry) => add_product(sum, factor, 0, entry),
            None => stream(self.rho, (row, column), |at, run| add_product(sum, factor, at, run)),
        }
    }
}

/// Adds the product of `factor` and a `run` of coefficients that starts `at` a group of four.
#[inline(never)]
pub(super) fn add_product(sum: &mut Poly, factor: &Encoded, at: usize, run: &[StoredQuad]) {
    if let (Some(sum), Some(factor)) = (sum.get_mut(at..), factor.as_chunks().0.get(at..)) {
        kernels::multiply_add(sum, run, factor, &GAMMAS[at..]);
    }
}

/// The row and column of each entry, in the order in which they are stored.
pub(super) fn places(k: u8) -> impl Iterator<Item = (u8, u8)> {
    (0..k).flat_map(move |row| (0..k).map(move |column| (row, column)))
}

/// Samples as many entries as `space` holds.
#[inline(never)]
pub(super) fn sample(rho: &Seed, k: u8, space: &mut [u8]) {
    for (entry, place) in space.as_chunks_mut().0.as_chunks_mut().0.iter_mut().zip(places(k)) {
        sample_entry(rho, place, entry);
    }
}

pub(super) fn sample_entry(rho: &Seed, place: (u8, u8), entry: &mut Stored) {
    stream(rho, place, |at, run| {
        entry.iter_mut().skip(at).zip(run).for_each(|(out, quad)| *out = *quad);
    });
}

/// SampleNTT, a run of coefficients at a time.
#[inline(always)]
fn stream(rho: &Seed, (row, column): (u8, u8), mut consume: impl FnMut(usize, &[StoredQuad])) {
    stream_entry(rho, [column, row], kernels::sample_uniform, |at, run| {
        consume(at, must_cast_slice(run));
    });
}
