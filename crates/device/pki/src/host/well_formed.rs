//! Damage in the fields of a certificate that a device never reads, and that OpenSSL refuses.

use pqair_crypto::oid;

use super::{PublicCaKey, folded, template};
use crate::alt_name::{ADDRESS, DIRECTORY, DNS, EMAIL, OTHER, URI};
use crate::asn1::{Element, Malformed, Reader, require, tag};
use crate::extensions::{ALT_NAMES, AUTHORITY_KEY_ID, EXTENDED_KEY_USAGE, KEY_USAGE};
use crate::name_constraints::Constraints;
use crate::{Certificate, Name};

const DISTRIBUTION_POINTS: &[u8] = oid!("2.5.29.31");

type Checked = Result<(), Malformed>;

pub(crate) fn check(certificate: &Certificate<'_>) -> Checked {
    integer(certificate.serial_number())?;
    name(certificate.issuer())?;
    name(certificate.subject())?;
    let key = certificate.public_key();
    require(match PublicCaKey::of(key) {
        Some(classical) => classical.is_valid(),
        None => template::check_key(key, false).is_ok(),
    })?;
    if let Some(Constraints { permitted, excluded }) = Constraints::of(certificate)? {
        for list in [permitted, excluded] {
            each(list, |subtree| general_name(Reader(subtree.value).any()?))?;
        }
    }
    certificate.each_extension(|oid, _, value| object_identifier(oid).and(extension(oid, value)))
}

fn extension(oid: &[u8], value: &[u8]) -> Checked {
    let list = || Reader::inside(value, tag::SEQUENCE);
    match oid {
        // At least one bit must be set (RFC 5280, section 4.2.1.3).
        KEY_USAGE => match Reader::inside(value, tag::BIT_STRING)?.0 {
            [unused, bits @ .., last] => {
                require(last >> unused != 0 || bits.iter().any(|&it| it != 0))
            }
            _ => Err(Malformed),
        },
        ALT_NAMES => each(list()?.0, general_name),
        EXTENDED_KEY_USAGE => {
            each(list()?.0, |it| require(it.tag == tag::OID).and(object_identifier(it.value)))
        }
        AUTHORITY_KEY_ID => {
            let mut fields = list()?;
            fields.optional(tag::primitive(0))?;
            each(fields.optional(tag::constructed(1))?.unwrap_or_default(), general_name)?;
            fields.optional(tag::primitive(2))?.map_or(Ok(()), integer).and(fields.finish())
        }
        DISTRIBUTION_POINTS => each(list()?.0, |point| {
            let mut fields = Reader::inside(point.whole, tag::SEQUENCE)?;
            let place = fields.optional(tag::constructed(0))?;
            fields.optional(tag::primitive(1))?;
            let issuer = fields.optional(tag::constructed(2))?;
            require(fields.is_empty() && place.or(issuer).is_some())?;
            each(issuer.unwrap_or_default(), general_name)?;
            match place {
                Some(full @ [OTHER, ..]) => each(Reader::inside(full, OTHER)?.0, general_name),
                Some(relative) => each(Reader::inside(relative, tag::constructed(1))?.0, attribute),
                None => Ok(()),
            }
        }),
        _ => Ok(()),
    }
}

fn each(contents: &[u8], check: impl Fn(Element<'_>) -> Checked) -> Checked {
    let mut rest = Reader(contents);
    while !rest.is_empty() {
        check(rest.any()?)?;
    }
    Ok(())
}

/// X.690, section 8.3.2.
fn integer(digits: &[u8]) -> Checked {
    require(!matches!(digits, [] | [0, 0..0x80, ..] | [0xff, 0x80..=0xff, ..]))
}

/// X.690, section 8.19.2.
fn object_identifier(content: &[u8]) -> Checked {
    let mut arcs = content.split_inclusive(|&byte| byte < 0x80);
    require(matches!(content, [.., 0..0x80]) && arcs.all(|arc| arc[0] != 0x80))
}

pub(super) fn name(name: Name<'_>) -> Checked {
    each(Reader::inside(name.der(), tag::SEQUENCE)?.0, |set| each(set.value, attribute))
}

fn attribute(element: Element<'_>) -> Checked {
    let mut fields = Reader::inside(element.whole, tag::SEQUENCE)?;
    object_identifier(fields.value(tag::OID)?)?;
    let value = fields.any()?;
    let is_no_text = matches!(value.tag, tag::BIT_STRING | tag::SEQUENCE);
    require(fields.is_empty() && (is_no_text || folded::decode(value).is_some()))
}

fn general_name(Element { tag, value, .. }: Element<'_>) -> Checked {
    const X400: u8 = tag::constructed(3);
    const EDI_PARTY: u8 = tag::constructed(5);
    const REGISTERED: u8 = tag::primitive(8);
    let mut fields = Reader(value);
    match tag {
        EMAIL | DNS | URI | ADDRESS | X400 | EDI_PARTY => Ok(()),
        REGISTERED => object_identifier(value),
        DIRECTORY => name(Name::read(&mut fields)?).and(fields.finish()),
        OTHER => {
            object_identifier(fields.value(tag::OID)?)?;
            let mut inner = fields.enter(tag::constructed(0))?;
            inner.any().and(inner.finish()).and(fields.finish())
        }
        _ => Err(Malformed),
    }
}
