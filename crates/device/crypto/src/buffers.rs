//! Length checks on the caller's slices, and the promise that a failure leaves no secret in them.

use core::hint::black_box;

use subtle::ConstantTimeEq;
use zeroize::Zeroize;

use crate::Error;
use crate::kernels::{keep_loop_rolled, unknown};

pub(crate) fn exact<const N: usize>(bytes: &[u8]) -> Result<&[u8; N], Error> {
    bytes.try_into().map_err(|_| Error::BufferLength)
}

pub(crate) fn exact_mut<const N: usize>(bytes: &mut [u8]) -> Result<&mut [u8; N], Error> {
    bytes.try_into().map_err(|_| Error::BufferLength)
}

pub(crate) fn check_len(bytes: &[u8], len: usize) -> Result<(), Error> {
    if bytes.len() == len { Ok(()) } else { Err(Error::BufferLength) }
}

/// Runs `write` on a secret output, and wipes that output if it fails.
pub(crate) fn wiped_on_error(
    secret: &mut [u8],
    write: impl FnOnce(&mut [u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    write(secret).inspect_err(|_| wipe_bytes(secret))
}

/// One loop for every secret: inlined, each wipe would be a store for each byte.
#[inline(never)]
pub(crate) fn wipe_bytes(bytes: &mut [u8]) {
    bytes.zeroize();
}

/// Whether two slices are equal, in a time that depends on their lengths alone.
#[inline(never)]
pub fn same_secrets(a: &[u8], b: &[u8]) -> bool {
    let lengths_differ = u8::from(a.len() != b.len());
    let add = |difference: u8, (a, b): (&u8, &u8)| black_box(difference | (a ^ b));
    a.iter().zip(b).fold(lengths_differ, add).ct_eq(&0).unwrap_u8() != 0
}

/// Copies `bytes` to `out`, as far as both reach. In a crate that is built for size, a loop stays
/// slow and `copy_from_slice` links its panic.
#[doc(hidden)]
#[inline(never)]
pub fn copy(out: &mut [u8], bytes: &[u8]) {
    let len = out.len().min(bytes.len());
    out[..len].copy_from_slice(&bytes[..len]);
}

/// XORs `stream` onto `data`, as far as both reach.
#[inline(never)]
pub(crate) fn xor(data: &mut [u8], stream: &[u8]) {
    let len = data.len().min(stream.len());
    let (data, stream) = (&mut data[..len], &stream[..len]);
    for (word, mask) in data.as_chunks_mut().0.iter_mut().zip(stream.as_chunks().0) {
        keep_loop_rolled();
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(*mask)).to_ne_bytes();
    }
    for at in unknown(len / 4 * 4)..len {
        keep_loop_rolled();
        data[at] ^= stream[at];
    }
}

#[inline(never)]
pub(crate) fn wipe_words(words: &mut [u32]) {
    words.zeroize();
}

/// The target's count, of those for the Cortex-M4, the Cortex-M33, the Cortex-M0+ and RV32. Any
/// other target has the first.
pub const fn per_core(counts: [usize; 4]) -> usize {
    counts[cfg!(cortex_m33) as usize + 2 * cfg!(cortex_m0plus) as usize + 3 * cfg!(rv32) as usize]
}

/// Runs `operation`, then wipes the `WORDS` of stack that it may have left secrets in.
///
/// Each count in this crate is the depth on its core with a small margin, and the lab's tests check
/// it. Without kernels, twice as many words are wiped, and on a host 16 KiB more.
#[inline(always)]
pub fn wiping_stack<const WORDS: usize, T>(operation: impl FnOnce() -> T) -> T {
    let result = below_this_frame(operation);
    crate::kernels::wipe_stack::<WORDS>();
    result
}

#[inline(always)]
fn below_this_frame<T>(operation: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn call<T>(operation: impl FnOnce() -> T) -> T {
        operation()
    }
    /// On a host, a wipe misses the top of its own frame, which is kept for alignment and spills.
    #[inline(never)]
    fn call_lower<T>(operation: impl FnOnce() -> T) -> T {
        let gap = [0_u8; 256];
        black_box(&gap);
        let result = call(operation);
        black_box(&gap);
        result
    }
    if cfg!(target_os = "none") { call(operation) } else { call_lower(operation) }
}

/// On a host, runs `operation` and then wipes `KIB` of stack, or `UNOPTIMISED_KIB` in a debug
/// build. Each count is the depth on x86-64 with a margin, and `tests/stack.rs` checks it.
#[inline(always)]
#[allow(dead_code, reason = "a device with few features has no caller")]
pub(crate) fn wiping_host_stack<const KIB: usize, const UNOPTIMISED_KIB: usize, T>(
    operation: impl FnOnce() -> T,
) -> T {
    #[inline(never)]
    fn wipe<const KIB: usize>() {
        black_box(&mut [[0_u8; 1024]; KIB]);
    }
    if cfg!(target_os = "none") {
        return operation();
    }
    let result = below_this_frame(operation);
    if cfg!(opt_level_0) {
        wipe::<UNOPTIMISED_KIB>()
    } else {
        wipe::<KIB>()
    }
    result
}

/// As [`wiping_stack`], for an operation whose stack is mostly arrays. Their size is the same in
/// every compilation for a device, where a margin would cost tens of kilobytes.
#[cfg(any(feature = "falcon-sign", feature = "slh-dsa"))]
#[inline(always)]
pub(crate) fn wiping_arrays<const WORDS: usize, T>(operation: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn wipe<const WORDS: usize>() {
        // The frames beside the arrays are larger than on the Cortex-M4.
        black_box(&mut ([0_u32; WORDS], [0_u32; per_core([0, 32, 192, 192])]));
    }
    if cfg!(not(target_os = "none")) {
        return wiping_host_stack::<0, 448, _>(|| wiping_stack::<WORDS, _>(operation));
    }
    let result = wiping_stack::<16, _>(operation);
    wipe::<WORDS>();
    result
}
