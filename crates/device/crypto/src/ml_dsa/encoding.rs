//! Polynomials and hints as bytes (FIPS 204, section 7.1).

use super::packing::{pack, repack, unpack};
use super::params::{MAX_K, Params, Ranges};
use super::ring::Poly;
use super::rounding::{Decomposer, Norm};
use crate::keccak::Sponge;
use crate::kernels::keep_loop_rolled;

/// The bits of t that the public key leaves out.
pub(super) const D: u32 = 13;
const T0_TOP: i32 = 1 << (D - 1);

#[inline(never)]
pub(super) fn write_s(eta: u8, poly: &Poly, out: &mut [u8]) {
    if eta == 2 {
        pack::<3, _>(poly, out, |x| (2 - x) as u32);
    } else {
        pack::<4, _>(poly, out, |x| (4 - x) as u32);
    }
}

/// Adds a polynomial of s1 or s2, times 2^`shift`.
#[inline(never)]
pub(super) fn add_s(eta: u8, bytes: &[u8], shift: u32, poly: &mut Poly) {
    if eta == 2 {
        unpack::<3, _>(bytes, poly, |x, value| x + ((2 - value as i32) << shift));
    } else {
        unpack::<4, _>(bytes, poly, |x, value| x + ((4 - value as i32) << shift));
    }
}

/// Writes both parts of Power2Round (algorithm 35) of a reduced `t`.
#[inline(never)]
pub(super) fn write_t(t: &Poly, t1: &mut [u8], t0: &mut [u8]) {
    pack::<10, _>(t, t1, |x| ((x + T0_TOP - 1) >> D) as u32);
    pack::<13, _>(t, t0, |x| (T0_TOP - x) as u32 % (1 << D));
}

#[inline(never)]
pub(super) fn read_t0(bytes: &[u8], poly: &mut Poly) {
    unpack::<13, _>(bytes, poly, |_, value| T0_TOP - value as i32);
}

/// Reads -t1 * 2^d.
#[inline(never)]
pub(super) fn read_negated_t1(bytes: &[u8], poly: &mut [i32]) {
    unpack::<10, _>(bytes, poly, |_, value| -((value << D) as i32));
}

/// Adds `addend` of each coefficient of `poly` to a polynomial of y, which becomes one of z.
/// Returns whether any sum is as far from zero as `bound`. Nothing else shows.
#[inline(always)]
pub(super) fn add_to_y(
    ranges: Ranges,
    bytes: &mut [u8],
    (poly, addend): (&Poly, impl Fn(i32) -> i32),
    bound: i32,
) -> bool {
    let mut norm = Norm::below(bound);
    let mut add = |x: i32, value: u32| {
        let value = value.wrapping_sub(addend(x) as u32);
        norm.include(ranges.gamma1() - value as i32);
        value
    };
    match ranges {
        Ranges::Narrow => repack::<18>(poly, bytes, &mut add),
        Ranges::Wide => repack::<20>(poly, bytes, &mut add),
    }
    norm.is_reached()
}

/// Reads a polynomial of z, or of y, which ExpandMask yields in the same form.
#[inline(never)]
pub(super) fn read_z(ranges: Ranges, bytes: &[u8], poly: &mut [i32]) {
    match ranges {
        Ranges::Narrow => unpack::<18, _>(bytes, poly, |_, value| ranges.gamma1() - value as i32),
        Ranges::Wide => unpack::<20, _>(bytes, poly, |_, value| ranges.gamma1() - value as i32),
    }
}

/// Absorbs w1Encode (algorithm 28) of the high bits of `w`.
#[inline(never)]
pub(super) fn absorb_high_bits(ranges: Ranges, w: &Poly, sponge: &mut Sponge) {
    let high = |x| Decomposer::new(ranges).split(x).0 as u32;
    let mut bytes = [0; 32 * 6];
    sponge.absorb(match ranges {
        Ranges::Narrow => {
            pack::<6, _>(w, &mut bytes, high);
            &bytes
        }
        Ranges::Wide => {
            pack::<4, _>(w, &mut bytes, high);
            &bytes[..32 * 4]
        }
    });
}

/// A row's hints, a bit for each coefficient.
pub(super) type HintBits = [u32; 8];

/// HintBitPack (algorithm 20). Its time depends on the hints, which the signature publishes.
#[inline(never)]
pub(super) fn write_hints(params: &Params, hints: &[HintBits; MAX_K], out: &mut [u8]) {
    out.fill(0);
    let Some((positions, ends)) = out.split_at_mut_checked(params.omega.into()) else { return };
    let (mut positions, mut count) = (positions.iter_mut(), 0);
    for (row, end) in hints.iter().zip(ends) {
        for (index, mut bits) in row.iter().copied().enumerate() {
            while bits != 0
                && let Some(position) = positions.next()
            {
                *position = (32 * index) as u8 + bits.trailing_zeros() as u8;
                keep_loop_rolled();
                bits &= bits - 1;
                count += 1;
            }
        }
        *end = count;
    }
}

/// The hints of a signature.
pub(super) struct Hints<'a> {
    positions: &'a [u8],
    ends: &'a [u8],
}

impl<'a> Hints<'a> {
    pub fn read(params: &Params, bytes: &'a [u8]) -> Option<Self> {
        let (positions, ends) = bytes.split_at_checked(params.omega.into())?;
        Some(Self { positions, ends })
    }

    /// The checks of HintBitUnpack (algorithm 21), which leave a set of hints one encoding.
    pub fn is_canonical(&self) -> bool {
        let mut start = 0;
        let ascending = self.ends.iter().map(|&end| usize::from(end)).all(|end| {
            let row = self.positions.get(core::mem::replace(&mut start, end)..end);
            row.is_some_and(|row| row.is_sorted_by(|a, b| a < b))
        });
        ascending && self.positions.iter().skip(start).all(|&unused| unused == 0)
    }

    /// The coefficients of `row` whose hints are set.
    pub fn of_row(&self, row: usize) -> &'a [u8] {
        let end_of = |row: usize| self.ends.get(row).map_or(0, |&end| usize::from(end));
        self.positions.get(end_of(row.wrapping_sub(1))..end_of(row)).unwrap_or_default()
    }
}
