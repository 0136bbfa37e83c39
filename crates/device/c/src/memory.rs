//! Memory, randomness and time.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::slice;

use pqair_crypto::{Random, RandomError};
use pqair_time::{Duration, Instant};

use crate::error::{Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_BUFFER, PQAIR_ERROR_NULL};
use crate::overlap::Span;

const NANOS_PER_MILLI: u64 = 1_000_000;

/// Bytes to read. `data` may be null if `len` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct pqair_bytes {
    data: *const u8,
    len: usize,
}

/// Bytes to write. `data` may be null if `len` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct pqair_buffer {
    data: *mut u8,
    len: usize,
}

/// Working memory, which holds nothing between calls.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct pqair_scratch {
    data: *mut u32,
    words: usize,
}

/// A cryptographically secure generator.
#[repr(C)]
pub struct pqair_random {
    /// Fills all of `out` and returns 0, or returns anything else.
    fill: Option<extern "C" fn(context: *mut c_void, out: pqair_buffer) -> c_int>,
    context: *mut c_void,
}

impl pqair_bytes {
    pub(crate) const fn of(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), len: bytes.len() }
    }

    pub(crate) fn span(self) -> Span {
        Span::new(self.data, self.len)
    }

    pub(crate) fn get<'a>(self) -> Outcome<&'a [u8]> {
        match self.len {
            0 => Ok(&[]),
            _ if self.data.is_null() => Err(PQAIR_ERROR_NULL),
            // SAFETY: C promises that many bytes for as long as the header says.
            len => Ok(unsafe { slice::from_raw_parts(self.data, len) }),
        }
    }

    pub(crate) const fn is_empty(self) -> bool {
        self.len == 0
    }

    pub(crate) fn exactly<'a, const LEN: usize>(self) -> Outcome<&'a [u8; LEN]> {
        self.get()?.try_into().map_err(|_| PQAIR_ERROR_BUFFER)
    }
}

impl pqair_buffer {
    pub(crate) const fn of(bytes: &mut [u8]) -> Self {
        Self { data: bytes.as_mut_ptr(), len: bytes.len() }
    }

    pub(crate) fn span(self) -> Span {
        Span::new(self.data, self.len)
    }

    #[inline(never)]
    pub(crate) fn at_least<'a>(self, least: usize) -> Outcome<&'a mut [u8]> {
        writable(self.data, self.len, least)
    }

    /// Copies `bytes` to the start, and returns their length.
    pub(crate) fn put(self, bytes: &[u8]) -> Outcome<usize> {
        self.at_least(bytes.len())?.iter_mut().zip(bytes).for_each(|(out, byte)| *out = *byte);
        Ok(bytes.len())
    }
}

impl pqair_scratch {
    pub(crate) fn span(self) -> Span {
        Span::new(self.data, self.words)
    }

    pub(crate) fn at_least<'a>(self, words: usize) -> Outcome<&'a mut [u32]> {
        writable(self.data, self.words, words)
    }
}

fn writable<'a, T>(data: *mut T, len: usize, least: usize) -> Outcome<&'a mut [T]> {
    match len {
        1.. if data.is_null() => Err(PQAIR_ERROR_NULL),
        _ if len < least => Err(PQAIR_ERROR_BUFFER),
        0 => Ok(&mut []),
        // SAFETY: C promises that many items, for us alone, for as long as the header says.
        _ => Ok(unsafe { slice::from_raw_parts_mut(data, len) }),
    }
}

pub(crate) fn generator(random: Option<&pqair_random>) -> Outcome<&pqair_random> {
    random.filter(|random| random.fill.is_some()).ok_or(PQAIR_ERROR_NULL)
}

impl Random for &pqair_random {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        let filled = self.fill.is_some_and(|fill| fill(self.context, pqair_buffer::of(out)) == 0);
        if filled { Ok(()) } else { Err(RandomError) }
    }
}

/// A string of C's, or a null pointer.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(pub(crate) *const c_char);

impl Text {
    #[inline]
    pub(crate) fn bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: C promises a terminated string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub(crate) fn utf8<'a>(self) -> Outcome<Option<&'a str>> {
        self.bytes().map(str::from_utf8).transpose().map_err(|_| PQAIR_ERROR_ARGUMENT)
    }

    /// Only ASCII is taken, which spares a device the validator of UTF-8.
    pub(crate) fn get<'a>(self) -> Outcome<Option<&'a str>> {
        let (start, mut len) = (self.0.cast::<u8>(), 0);
        if start.is_null() {
            return Ok(None);
        }
        loop {
            // SAFETY: C promises a terminated string, and no zero has come yet.
            match unsafe { start.add(len).read() } {
                0 => break,
                1..0x80 => len += 1,
                _ => return Err(PQAIR_ERROR_ARGUMENT),
            }
        }
        // SAFETY: these bytes have just been read, and ASCII is UTF-8.
        Ok(Some(unsafe { str::from_utf8_unchecked(slice::from_raw_parts(start, len)) }))
    }
}

#[inline(never)]
pub(crate) fn instant(millis: u64) -> Instant {
    // Half of the range is left for the timers that are added.
    Instant::after_origin(Duration::from_millis(millis.min(u64::MAX / 2 / NANOS_PER_MILLI)))
}

/// Writes a deadline, rounded up so that it has passed by then, and returns whether there is one.
pub(crate) fn put_deadline(deadline: Option<Instant>, out: &mut u64) -> bool {
    let millis = |at: Instant| at.since_origin().as_nanos().div_ceil(NANOS_PER_MILLI);
    *out = deadline.map_or(u64::MAX, millis);
    deadline.is_some()
}
