//! Distinguished names (RFC 5280, section 4.1.2.4).

use core::fmt::{self, Write};

use crate::Oid;
use crate::asn1::{Element, Malformed, Reader, require, tag};
use pqair_crypto::oid;

pub(crate) const COMMON_NAME: &[u8] = oid!("2.5.4.3");
pub(crate) const EMAIL_ADDRESS: &[u8] = oid!("1.2.840.113549.1.9.1");

/// The label, identifier and string type of each common attribute.
pub(crate) const ATTRIBUTES: [(&str, &[u8], u8); 9] = [
    ("CN", COMMON_NAME, tag::UTF8_STRING),
    ("serialNumber", oid!("2.5.4.5"), tag::PRINTABLE_STRING),
    ("C", oid!("2.5.4.6"), tag::PRINTABLE_STRING),
    ("L", oid!("2.5.4.7"), tag::UTF8_STRING),
    ("ST", oid!("2.5.4.8"), tag::UTF8_STRING),
    ("O", oid!("2.5.4.10"), tag::UTF8_STRING),
    ("OU", oid!("2.5.4.11"), tag::UTF8_STRING),
    ("DC", oid!("0.9.2342.19200300.100.1.25"), tag::IA5_STRING),
    ("emailAddress", EMAIL_ADDRESS, tag::IA5_STRING),
];

/// The subject or the issuer of a certificate. Two are equal when their bytes are. With the `std`
/// feature, string types, ASCII case and runs of spaces do not count (RFC 5280, section 7.1).
///
/// It prints as `O=Acme, CN=gateway`, with commas and control characters escaped.
#[derive(Clone, Copy, Eq)]
pub struct Name<'a>(pub(crate) &'a [u8]);

impl PartialEq for Name<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
            || (cfg!(feature = "std") && self.starts_with(*other) && other.starts_with(*self))
    }
}

impl<'a> Name<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let Element { value, whole, .. } = reader.element(tag::SEQUENCE)?;
        let mut sets = Reader(value);
        while !sets.is_empty() {
            let mut set = sets.enter(tag::SET)?;
            require(!set.is_empty())?;
            while !set.is_empty() {
                set.enter(tag::SEQUENCE)?.value(tag::OID)?;
            }
        }
        Ok(Self(whole))
    }

    /// The whole `Name`.
    pub const fn der(&self) -> &'a [u8] {
        self.0
    }

    /// The common name, if there is exactly one and it is UTF-8.
    pub fn common_name(&self) -> Option<&'a str> {
        let mut found = self.attributes().filter(|(oid, _)| *oid == COMMON_NAME);
        let ((_, value), None) = (found.next()?, found.next()) else { return None };
        text(value?)
    }

    /// Whether its first relative names are those of `prefix`.
    pub(crate) fn starts_with(&self, prefix: Name<'_>) -> bool {
        let mut own = self.sets();
        prefix.sets().all(|set| own.next().is_some_and(|it| same_set(it, set)))
    }

    fn sets(&self) -> impl Iterator<Item = &'a [u8]> {
        let sets = Reader::inside(self.0, tag::SEQUENCE).unwrap_or(Reader(&[]));
        sets.elements().map(|set| set.value)
    }

    /// The type of each attribute, with its value if it has one.
    pub(crate) fn attributes(&self) -> impl Iterator<Item = (&'a [u8], Option<Element<'a>>)> {
        let inside = |element: Element<'a>| Reader(element.value).elements();
        Reader(self.0).elements().flat_map(inside).flat_map(inside).filter_map(|attribute| {
            let mut fields = Reader(attribute.value);
            Some((fields.value(tag::OID).ok()?, fields.any().ok()))
        })
    }
}

fn same_set(a: &[u8], b: &[u8]) -> bool {
    #[cfg(feature = "std")]
    return a == b || crate::host::folded::same_attributes(a, b);
    #[cfg(not(feature = "std"))]
    return a == b;
}

fn text(value: Element<'_>) -> Option<&str> {
    let utf8 = matches!(value.tag, tag::UTF8_STRING | tag::PRINTABLE_STRING | tag::IA5_STRING);
    (utf8 || (value.tag == tag::TELETEX_STRING && value.value.is_ascii()))
        .then(|| str::from_utf8(value.value).ok())?
}

/// Writes a peer's text so that it can neither forge a line of a log nor drive a terminal.
pub(crate) fn write_escaped(
    f: &mut fmt::Formatter<'_>,
    mut text: impl Iterator<Item = char>,
) -> fmt::Result {
    text.try_for_each(|character| match character {
        ',' => f.write_str("\\,"),
        '\'' => f.write_char(character),
        _ => write!(f, "{}", character.escape_debug()),
    })
}

fn write_value(f: &mut fmt::Formatter<'_>, value: Element<'_>) -> fmt::Result {
    match (text(value), value.tag) {
        (Some(text), _) => write_escaped(f, text.chars()),
        (None, tag::BMP_STRING) => {
            let units = value.value.as_chunks().0.iter().copied().map(u16::from_be_bytes);
            let characters = char::decode_utf16(units);
            write_escaped(f, characters.map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)))
        }
        (None, tag::TELETEX_STRING) => {
            write_escaped(f, value.value.iter().copied().map(char::from))
        }
        (None, _) => {
            f.write_char('#')?;
            value.whole.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (oid, value)) in self.attributes().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            match ATTRIBUTES.iter().find(|(_, known, _)| *known == oid) {
                Some((label, ..)) => write!(f, "{label}=")?,
                None => write!(f, "{}=", Oid::new(oid))?,
            }
            match value {
                Some(value) => write_value(f, value)?,
                None => f.write_char(char::REPLACEMENT_CHARACTER)?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}
