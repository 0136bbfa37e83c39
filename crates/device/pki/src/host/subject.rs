//! Distinguished names, as people type them.

use super::{HostError, encode};
use crate::asn1::tag;
use crate::name::ATTRIBUTES;

/// RFC 5280's upper bound on a common name, in characters.
pub(super) const MAX_COMMON_NAME_LEN: usize = 64;

/// The DER of `O=Acme, CN=gateway`, of OpenSSL's `/O=Acme/CN=gateway`, or of a bare common name.
pub(super) fn parse(text: &str) -> Result<Vec<u8>, HostError> {
    let text = text.trim();
    encode_all(text, &if text.contains('=') { parts(text) } else { vec![format!("CN={text}")] })
}

/// The DER of the attributes in `prefix`, and then of a common name that is taken as it is.
pub(super) fn with_common_name(prefix: &str, name: &str) -> Result<Vec<u8>, HostError> {
    let mut parts = parts(prefix.trim());
    parts.push(format!("CN={name}"));
    encode_all(&parts.join(", "), &parts)
}

fn parts(text: &str) -> Vec<String> {
    text.strip_prefix('/').map_or_else(|| split(text, ','), |rest| split(rest, '/'))
}

fn encode_all(text: &str, parts: &[String]) -> Result<Vec<u8>, HostError> {
    let sets = parts.iter().map(|part| attribute(part)).collect::<Result<Vec<_>, _>>();
    let sets = sets.map_err(|why| HostError::BadTemplate(format!("subject {text:?}: {why}")))?;
    Ok(encode::sequence(&[&sets.concat()]).to_vec())
}

/// Splits at each `separator` that has no backslash before it.
fn split(text: &str, separator: char) -> Vec<String> {
    let (mut parts, mut part) = (Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => part.extend(characters.next()),
            _ if character == separator => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    parts.push(part);
    parts.retain(|part| !part.trim().is_empty());
    parts
}

fn attribute(text: &str) -> Result<Vec<u8>, String> {
    let Some((label, value)) = text.split_once('=') else {
        return Err(format!("{:?} has no `=`; put `\\` before a comma in a value", text.trim()));
    };
    let (label, value) = (label.trim(), value.trim());
    let known = ATTRIBUTES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(label));
    let Some(&(label, oid, string_type)) = known else {
        let labels = ATTRIBUTES.map(|(label, ..)| label).join(", ");
        return Err(format!("unknown attribute `{label}` (known: {labels})"));
    };
    let allowed = |character: char| match string_type {
        tag::PRINTABLE_STRING => {
            character.is_ascii_alphanumeric() || " '()+,-./:=?".contains(character)
        }
        tag::IA5_STRING => character.is_ascii_graphic(),
        _ => !character.is_control(),
    };
    let len = value.chars().count();
    if let Some(character) = value.chars().find(|&character| !allowed(character)) {
        return Err(format!("{label} cannot hold {character:?}"));
    }
    match (label, len) {
        (_, 0) => return Err(format!("{label} is empty")),
        ("C", 1 | 3..) => return Err("C must be a country code of two letters".into()),
        ("CN", _) if len > MAX_COMMON_NAME_LEN => {
            return Err(format!("CN is longer than {MAX_COMMON_NAME_LEN} characters"));
        }
        _ => {}
    }
    let value = encode::element(string_type, &[value.as_bytes()]);
    Ok(encode::element(tag::SET, &[&encode::sequence(&[&encode::oid(oid), &value])]).to_vec())
}
