//! Certificates in a `SignedData` that nobody has signed, as EST sends them (RFC 7030, section
//! 4.1.3, and RFC 5652, section 5.1).

use pqair_crypto::oid;

use crate::Error;
use crate::asn1::{Reader, require, tag};

const SIGNED_DATA: &[u8] = oid!("1.2.840.113549.1.7.2");

/// The most that the wrapping adds to certificates of up to 64 KiB.
pub const OVERHEAD: usize = 48;

/// The DER of each certificate in it.
pub fn read(der: &[u8]) -> Result<impl Iterator<Item = &[u8]>, Error> {
    let mut info = Reader::inside(der, tag::SEQUENCE)?;
    require(info.value(tag::OID)? == SIGNED_DATA)?;
    let mut fields = info.enter(tag::constructed(0))?.enter(tag::SEQUENCE)?;
    for skipped in [tag::INTEGER, tag::SET, tag::SEQUENCE] {
        fields.value(skipped)?;
    }
    Ok(fields.enter(tag::constructed(0))?.elements().map(|element| element.whole))
}

/// Wraps certificates, in the order given.
#[cfg(feature = "std")]
pub fn write(certificates: &[&[u8]]) -> Vec<u8> {
    use crate::host::encode::{element, oid, sequence, unsigned};
    const DATA: &[u8] = oid!("1.2.840.113549.1.7.1");

    let (none, list) = (element(tag::SET, &[]), element(tag::constructed(0), certificates));
    let fields = sequence(&[&unsigned(&[1]), &none, &sequence(&[&oid(DATA)]), &list, &none]);
    sequence(&[&oid(SIGNED_DATA), &element(tag::constructed(0), &[&fields])]).to_vec()
}
