//! Moving bytes without a path that panics, whose message and locations would take flash.

use core::cell::Cell;
use core::ops::Range;

use crate::coap::Overflow;

/// Copies `bytes` into `out` at `at`, if they fit.
#[inline(always)]
pub(crate) fn put(out: &mut [u8], at: usize, bytes: &[u8]) -> Result<(), Overflow> {
    put_first(out.get_mut(at..).ok_or(Overflow)?, bytes)
}

/// Its arguments all fit in registers.
#[inline(never)]
fn put_first(out: &mut [u8], bytes: &[u8]) -> Result<(), Overflow> {
    pqair_crypto::copy(out.get_mut(..bytes.len()).ok_or(Overflow)?, bytes);
    Ok(())
}

/// That part of `buffer`, or nothing if it has no such part.
#[inline(never)]
pub(crate) fn part(buffer: &mut [u8], range: Range<usize>) -> &mut [u8] {
    buffer.get_mut(range).unwrap_or_default()
}

/// `copy_within` that cannot panic, and spares a device the 1.6 KB of `memmove`.
#[inline(never)]
pub(crate) fn shift(buffer: &mut [u8], from: Range<usize>, to: usize) -> Result<(), Overflow> {
    let cells = Cell::from_mut(buffer).as_slice_of_cells();
    let (forward, source) = (to < from.start, cells.get(from).ok_or(Overflow)?);
    let target = cells.get(to..).and_then(|rest| rest.get(..source.len())).ok_or(Overflow)?;
    let mut pairs = target.iter().zip(source);
    while let Some((out, byte)) = if forward { pairs.next() } else { pairs.next_back() } {
        out.set(byte.get());
    }
    Ok(())
}
