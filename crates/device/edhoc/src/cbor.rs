//! The CBOR (RFC 8949) that EDHOC and OSCORE need, held to the deterministic encoding (RFC 9528,
//! section 3.1). A general decoder takes three times the flash, and accepts the longer forms.

use core::ops::Deref;

use crate::bytes::put;
use crate::coap::Overflow;

const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;

pub(crate) const TRUE: &[u8] = &[0xf5];
pub(crate) const NULL: &[u8] = &[0xf6];
/// The start of COSE's `Enc_structure`, up to the external data: `["Encrypt0", h'', `.
pub(crate) const ENCRYPT0: &[u8] = b"\x83\x68Encrypt0\x40";

/// The bytes are not the item that was expected, in its shortest form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Malformed;

pub(crate) fn require(condition: bool) -> Result<(), Malformed> {
    if condition { Ok(()) } else { Err(Malformed) }
}

/// The first bytes of an item: its type, and its value or length.
#[derive(Clone, Copy, Default)]
pub(crate) struct Head {
    bytes: [u8; 5],
    len: HeadLen,
}

/// An enum, so that a slice of this length needs no check.
#[derive(Clone, Copy, Default)]
enum HeadLen {
    #[default]
    Absent = 0,
    One = 1,
    Two = 2,
    Three = 3,
    Five = 5,
}

impl Head {
    #[inline(never)]
    fn new(major: u8, argument: u32) -> Self {
        let (info, len, aligned) = match argument {
            0..24 => (argument as u8, HeadLen::One, 0),
            24..0x100 => (24, HeadLen::Two, argument << 24),
            0x100..0x1_0000 => (25, HeadLen::Three, argument << 16),
            _ => (26, HeadLen::Five, argument),
        };
        let [a, b, c, d] = aligned.to_be_bytes();
        Self { bytes: [major << 5 | info, a, b, c, d], len }
    }

    pub fn int(value: i32) -> Self {
        Self::new(if value < 0 { NEGATIVE } else { UNSIGNED }, (value ^ value >> 31) as u32)
    }

    pub fn unsigned(value: u32) -> Self {
        Self::new(UNSIGNED, value)
    }

    pub fn bytes(len: usize) -> Self {
        Self::new(BYTES, len as u32)
    }

    /// The head of a byte string that holds all of `pieces`.
    pub fn around(pieces: &[&[u8]]) -> Self {
        Self::bytes(pieces.iter().map(|piece| piece.len()).sum())
    }
}

impl Deref for Head {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes.get(..self.len as usize).unwrap_or_default()
    }
}

/// Whether `byte` is by itself an integer, from -24 to 23.
const fn is_tiny_int(byte: u8) -> bool {
    byte & !(NEGATIVE << 5) < 24
}

/// The items of a sequence that are not read yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(self) -> Result<(), Malformed> {
        require(self.is_empty())
    }

    /// What has been read since this was `earlier`.
    pub fn since(&self, earlier: Self) -> &'a [u8] {
        earlier.0.get(..earlier.0.len().wrapping_sub(self.0.len())).unwrap_or_default()
    }

    /// The type of the next item, or at the end a number that is none's.
    #[inline(never)]
    fn next_major(&self) -> u8 {
        self.0.first().map_or(u8::MAX, |first| first >> 5)
    }

    pub fn at_int(&self) -> bool {
        matches!(self.next_major(), UNSIGNED | NEGATIVE)
    }

    pub fn at_bytes(&self) -> bool {
        self.next_major() == BYTES
    }

    pub fn at_map(&self) -> bool {
        self.next_major() == MAP
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..len).ok_or(Malformed)
    }

    /// The argument of a head of definite length, in any form. One beyond 32 bits reads as the
    /// largest.
    #[inline(never)]
    fn head(&mut self) -> Result<u32, Malformed> {
        match *self.0.split_off_first().ok_or(Malformed)? & 0x1f {
            small @ 0..24 => Ok(small.into()),
            width @ 24..28 => {
                let append = |high: u32, low: &u8| high.saturating_mul(256) | u32::from(*low);
                Ok(self.take(1 << (width - 24))?.iter().fold(0, append))
            }
            _ => Err(Malformed),
        }
    }

    /// The argument of a head of this type, in its shortest form.
    #[inline(never)]
    fn argument(&mut self, major: u8) -> Result<u32, Malformed> {
        let first = self.0.first().copied();
        let argument = self.head()?;
        // The first byte holds both the type and the width.
        require(first == Some(Head::new(major, argument).bytes[0])).map(|()| argument)
    }

    /// Whether an integer is negative, and its magnitude.
    pub fn signed(&mut self) -> Result<(bool, u32), Malformed> {
        let negative = self.next_major() == NEGATIVE;
        let argument = self.argument(if negative { NEGATIVE } else { UNSIGNED })?;
        Ok((negative, argument.checked_add(negative.into()).ok_or(Malformed)?))
    }

    #[inline(never)]
    pub fn int(&mut self) -> Result<i32, Malformed> {
        let (negative, magnitude) = self.signed()?;
        let value = if negative { magnitude.wrapping_neg() } else { magnitude } as i32;
        require((value < 0) == negative).map(|()| value)
    }

    #[inline(never)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let len = self.argument(BYTES)?;
        self.take(len as usize)
    }

    pub fn text(&mut self) -> Result<&'a str, Malformed> {
        let (TEXT, len) = (self.next_major(), self.head()?) else { return Err(Malformed) };
        str::from_utf8(self.take(len as usize)?).map_err(|_| Malformed)
    }

    pub fn array(&mut self) -> Result<usize, Malformed> {
        Ok(self.argument(ARRAY)? as usize)
    }

    /// The whole of the next item, whatever it is.
    #[inline(never)]
    pub fn item(&mut self) -> Result<&'a [u8], Malformed> {
        let (start, mut owed) = (*self, 1u32);
        // Each turn takes a byte or more, so a false count ends with the input.
        while owed != 0 {
            let inner = match (self.next_major(), self.head()?) {
                (BYTES | TEXT, len) => self.take(len as usize).map(|_| 0)?,
                (ARRAY, len) => len,
                (MAP, len) => len.saturating_mul(2),
                (TAG, _) => 1,
                _ => 0,
            };
            owed = inner.saturating_add(owed - 1);
        }
        Ok(self.since(start))
    }

    /// The counterpart of [`Writer::identifier`].
    pub fn identifier(&mut self) -> Result<&'a [u8], Malformed> {
        if self.0.first().is_some_and(|first| is_tiny_int(*first)) {
            return self.take(1);
        }
        match self.bytes()? {
            [byte] if is_tiny_int(*byte) => Err(Malformed),
            bytes => Ok(bytes),
        }
    }

    /// In the map that comes next, the value under the integer `label`. It is empty if there is none.
    #[inline(never)]
    pub fn lookup(mut self, label: i32) -> Result<Self, Malformed> {
        let mut found = Self::default();
        for _ in 0..self.argument(MAP)? {
            let (mut key, value) = (Self(self.item()?), Self(self.item()?));
            // A label in a longer form would pass for another, and hide a duplicate.
            if key.at_int() && key.signed()? == (label < 0, label.unsigned_abs()) {
                require(core::mem::replace(&mut found, value).is_empty())?;
            }
        }
        Ok(found)
    }
}

/// Where items go: a buffer, or nowhere if only their length is wanted.
pub(crate) struct Writer<'a> {
    out: &'a mut [u8],
    len: usize,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut [u8]) -> Self {
        Self { out, len: 0 }
    }

    /// Bytes that `write` puts out.
    pub fn measure(write: impl FnOnce(&mut Writer<'_>)) -> usize {
        let mut nowhere = Writer::new(&mut []);
        write(&mut nowhere);
        nowhere.len
    }

    #[inline(never)]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        // What does not fit shows in the length.
        let _ = put(self.out, self.len, bytes);
        self.len = self.len.saturating_add(bytes.len());
        self
    }

    #[inline(never)]
    fn head(&mut self, major: u8, argument: u32) -> &mut Self {
        self.raw(&Head::new(major, argument))
    }

    pub fn int(&mut self, value: i32) -> &mut Self {
        self.raw(&Head::int(value))
    }

    /// An integer with a range of 33 bits.
    pub fn signed(&mut self, negative: bool, magnitude: u32) -> &mut Self {
        let negative = negative && magnitude != 0;
        self.head(if negative { NEGATIVE } else { UNSIGNED }, magnitude - u32::from(negative))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.head(BYTES, bytes.len() as u32).raw(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.head(TEXT, text.len() as u32).raw(text.as_bytes())
    }

    pub fn array(&mut self, len: usize) -> &mut Self {
        self.head(ARRAY, len as u32)
    }

    /// A connection identifier or a `kid`, which stands alone if it reads as an integer (RFC 9528,
    /// section 3.3.2).
    pub fn identifier(&mut self, identifier: &[u8]) -> &mut Self {
        match *identifier {
            [byte] if is_tiny_int(byte) => self.raw(identifier),
            _ => self.bytes(identifier),
        }
    }

    /// The length of all that was written, if it fitted.
    pub fn finish(&self) -> Result<usize, Overflow> {
        if self.len <= self.out.len() { Ok(self.len) } else { Err(Overflow) }
    }

    /// All that was written, if it fitted.
    pub fn written(self) -> Result<&'a mut [u8], Overflow> {
        self.out.get_mut(..self.len).ok_or(Overflow)
    }
}

pub(crate) fn split(bytes: &mut [u8], at: usize) -> Result<(&mut [u8], &mut [u8]), Overflow> {
    bytes.split_at_mut_checked(at).ok_or(Overflow)
}

/// Starts `out` with a byte string of `len` bytes, and returns its content.
#[inline(never)]
pub(crate) fn start_bytes(out: &mut [u8], len: usize) -> Result<&mut [u8], Overflow> {
    let head = Head::bytes(len);
    put(out, 0, &head)?;
    out.get_mut(head.len()..).and_then(|rest| rest.get_mut(..len)).ok_or(Overflow)
}

/// Bytes of a byte string whose content has `len`.
pub(crate) fn bytes_len(len: usize) -> usize {
    Head::bytes(len).len() + len
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_agree_with_another_encoder_and_only_their_shortest_form_is_read() {
        let edges = [0, 23, 24, 255, 256, 65_535, 65_536, i32::MAX];
        for value in edges.into_iter().flat_map(|edge| [edge, -1 - edge]) {
            let mut expected = [0; 5];
            let mut encoder = minicbor::Encoder::new(expected.as_mut_slice());
            let len = 5 - encoder.i32(value).unwrap().writer().len();
            assert_eq!(*Head::int(value), expected[..len]);
            assert_eq!(Reader(&expected).int(), Ok(value));
        }
        let refused: [&[u8]; _] = [
            &[0x18, 23],
            &[0x39, 0, 255],
            &[0x1a, 0x80, 0, 0, 0],
            &[0x1b, 0, 0, 0, 1, 0, 0, 0, 0],
            &[0x1c],
            &[0x19, 1],
        ];
        refused.into_iter().for_each(|bytes| assert_eq!(Reader(bytes).int(), Err(Malformed)));
    }

    #[test]
    fn an_item_is_skipped_whole_or_not_at_all() {
        // {1: [1(4294967296), 1.5, "a"], h'00': {}}
        let item = b"\xa2\x01\x83\xc1\x1b\0\0\0\x01\0\0\0\0\xf9\x3e\0\x61a\x41\0\xa0\x17";
        let whole = item.len() - 1;
        assert_eq!(Reader(item).item(), Ok(&item[..whole]));
        (0..whole).for_each(|len| assert_eq!(Reader(&item[..len]).item(), Err(Malformed)));
        assert_eq!(Reader(b"\xbb\xff\xff\xff\xff\xff\xff\xff\xff\0\0").item(), Err(Malformed));
        assert_eq!(Reader(b"\x9f\xff").item(), Err(Malformed));
    }
}
