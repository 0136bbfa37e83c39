//! Comparing the attributes of names as OpenSSL does, which is a part of RFC 4518.

use crate::asn1::{Element, Reader, tag};

/// Whether two relative names, each the contents of its `SET`, say the same.
pub(crate) fn same_attributes(a: &[u8], b: &[u8]) -> bool {
    matches!((fold(a), fold(b)), (Some(a), Some(b)) if a == b)
}

fn fold(set: &[u8]) -> Option<Vec<(&[u8], String)>> {
    let attributes = Reader(set).elements().map(|attribute| {
        let mut fields = Reader(attribute.value);
        let (oid, text) = (fields.value(tag::OID).ok()?, decode(fields.any().ok()?)?);
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        Some((oid, words.join(" ").to_ascii_lowercase()))
    });
    let mut attributes = attributes.collect::<Option<Vec<_>>>()?;
    attributes.sort();
    Some(attributes)
}

/// The text of a string of any type that a name may have, unless it is damaged.
pub(super) fn decode(Element { tag, value, .. }: Element<'_>) -> Option<String> {
    let width = match tag {
        tag::UTF8_STRING => return String::from_utf8(value.to_vec()).ok(),
        tag::NUMERIC_STRING | tag::PRINTABLE_STRING | tag::TELETEX_STRING | tag::IA5_STRING => 1,
        tag::BMP_STRING => 2,
        tag::UNIVERSAL_STRING => 4,
        _ => return None,
    };
    let number = |unit: &[u8]| unit.iter().fold(0, |number, &byte| number << 8 | u32::from(byte));
    value.chunks(width).map(|it| char::from_u32(number(it)).filter(|_| it.len() == width)).collect()
}
