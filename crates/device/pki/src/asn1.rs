//! A cursor over DER that hands out borrowed values. The `der` crate's own decoders link
//! panics, so it judges only the calendar.

use der::DateTime;

use crate::{Error, UnixTime};

/// The identifier octets that X.509 uses (X.690, section 8.1.2).
pub(crate) mod tag {
    pub const BOOLEAN: u8 = 0x01;
    pub const INTEGER: u8 = 0x02;
    pub const BIT_STRING: u8 = 0x03;
    pub const OCTET_STRING: u8 = 0x04;
    pub const NULL: u8 = 0x05;
    pub const OID: u8 = 0x06;
    pub const ENUMERATED: u8 = 0x0a;
    pub const UTF8_STRING: u8 = 0x0c;
    #[cfg(feature = "std")]
    pub const NUMERIC_STRING: u8 = 0x12;
    pub const PRINTABLE_STRING: u8 = 0x13;
    pub const TELETEX_STRING: u8 = 0x14;
    pub const IA5_STRING: u8 = 0x16;
    pub const UTC_TIME: u8 = 0x17;
    pub const GENERALIZED_TIME: u8 = 0x18;
    #[cfg(feature = "std")]
    pub const UNIVERSAL_STRING: u8 = 0x1c;
    pub const BMP_STRING: u8 = 0x1e;
    pub const LONG_FORM: u8 = 0x1f;
    pub const SEQUENCE: u8 = 0x30;
    pub const SET: u8 = 0x31;

    /// `[number] IMPLICIT`, on a primitive type.
    pub const fn primitive(number: u8) -> u8 {
        0x80 | number
    }

    /// `[number] EXPLICIT`, or `IMPLICIT` on a constructed type.
    pub const fn constructed(number: u8) -> u8 {
        0xa0 | number
    }
}

/// The bytes are not the DER that was expected.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Malformed;

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// Fails unless `condition` holds.
pub(crate) fn require(condition: bool) -> Result<(), Malformed> {
    if condition { Ok(()) } else { Err(Malformed) }
}

/// One tag, length and value.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    pub tag: u8,
    pub value: &'a [u8],
    /// With the tag and the length.
    pub whole: &'a [u8],
}

/// The elements that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The inside of `der`, which must be one element with this tag and nothing else.
    pub fn inside(der: &'a [u8], tag: u8) -> Result<Self, Malformed> {
        let mut outer = Self(der);
        let inner = outer.enter(tag)?;
        outer.finish().map(|()| inner)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(self) -> Result<(), Malformed> {
        require(self.is_empty())
    }

    pub fn next_is(&self, tag: u8) -> bool {
        self.0.first() == Some(&tag)
    }

    #[inline(never)]
    pub fn any(&mut self) -> Result<Element<'a>, Malformed> {
        let &[tag, first, ref rest @ ..] = self.0 else { return Err(Malformed) };
        // X.509 has no tag of several bytes.
        require(tag & tag::LONG_FORM != tag::LONG_FORM)?;
        // A length takes as few bytes as it can (X.690, section 10.1).
        let (len, rest) = match (first, rest) {
            (0..=0x7f, _) => ([0, 0, 0, first], rest),
            (0x81, &[a @ 0x80..=0xff, ref rest @ ..]) => ([0, 0, 0, a], rest),
            (0x82, &[a @ 1..=0xff, b, ref rest @ ..]) => ([0, 0, a, b], rest),
            (0x83, &[a @ 1..=0xff, b, c, ref rest @ ..]) => ([0, a, b, c], rest),
            _ => return Err(Malformed),
        };
        let value = rest.get(..u32::from_be_bytes(len) as usize).ok_or(Malformed)?;
        let whole = self.0.split_off(..self.0.len() - rest.len() + value.len()).ok_or(Malformed)?;
        Ok(Element { tag, value, whole })
    }

    pub fn element(&mut self, tag: u8) -> Result<Element<'a>, Malformed> {
        require(self.next_is(tag))?;
        self.any()
    }

    pub fn value(&mut self, tag: u8) -> Result<&'a [u8], Malformed> {
        self.element(tag).map(|element| element.value)
    }

    pub fn optional(&mut self, tag: u8) -> Result<Option<&'a [u8]>, Malformed> {
        self.next_is(tag).then(|| self.value(tag)).transpose()
    }

    pub fn enter(&mut self, tag: u8) -> Result<Self, Malformed> {
        self.value(tag).map(Self)
    }

    /// The elements up to the end, or up to the first that is malformed.
    pub fn elements(mut self) -> impl Iterator<Item = Element<'a>> + Clone {
        core::iter::from_fn(move || self.any().ok())
    }

    /// A `BOOLEAN DEFAULT FALSE`. DER forbids spelling out the default, but issuers do it.
    pub fn flag(&mut self) -> Result<bool, Malformed> {
        match self.optional(tag::BOOLEAN)? {
            None | Some([0x00]) => Ok(false),
            Some([0xff]) => Ok(true),
            Some(_) => Err(Malformed),
        }
    }

    /// A `BIT STRING` of whole bytes.
    pub fn bit_string(&mut self) -> Result<&'a [u8], Malformed> {
        let [0, bytes @ ..] = self.value(tag::BIT_STRING)? else { return Err(Malformed) };
        Ok(bytes)
    }

    /// The big-endian digits of an `INTEGER` that is not negative, without leading zeros.
    pub fn unsigned(&mut self) -> Result<&'a [u8], Malformed> {
        match self.value(tag::INTEGER)? {
            [0, digits @ ..] if digits.first().is_none_or(|&first| first >= 0x80) => Ok(digits),
            digits @ [0x01..=0x7f, ..] => Ok(digits),
            _ => Err(Malformed),
        }
    }

    /// X.509's `Time` (RFC 5280, section 4.1.2.5).
    pub fn time(&mut self) -> Result<UnixTime, Malformed> {
        let Element { tag, value, .. } = self.any()?;
        let (pairs, b"Z") = value.as_chunks() else { return Err(Malformed) };
        let (century, fields) = match (tag, pairs) {
            (tag::UTC_TIME, [[..b'5', _], ..]) => (20, pairs),
            (tag::UTC_TIME, _) => (19, pairs),
            (tag::GENERALIZED_TIME, [century, fields @ ..]) => (two_digits(century)?, fields),
            _ => return Err(Malformed),
        };
        let mut numbers = [0; 6];
        require(fields.len() == numbers.len())?;
        for (number, pair) in numbers.iter_mut().zip(fields) {
            *number = two_digits(pair)?;
        }
        let [year, month, day, hour, minute, second] = numbers;
        let year = 100 * u16::from(century) + u16::from(year);
        // Unix time has no earlier moment, and to a verifier all of them are simply past.
        if year < 1970 {
            return Ok(UnixTime::from_secs(0));
        }
        let time = DateTime::new(year, month, day, hour, minute, second).map_err(|_| Malformed)?;
        Ok(UnixTime::from_secs(time.unix_duration().as_secs()))
    }
}

fn two_digits(pair: &[u8; 2]) -> Result<u8, Malformed> {
    let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = pair else { return Err(Malformed) };
    Ok(10 * (tens - b'0') + (ones - b'0'))
}

/// Writes big-endian digits at the end of `field`, whose start must be zero already.
pub(crate) fn right_align(digits: &[u8], field: &mut [u8]) -> Result<(), Malformed> {
    require(digits.len() <= field.len())?;
    field.iter_mut().rev().zip(digits.iter().rev()).for_each(|(out, digit)| *out = *digit);
    Ok(())
}
