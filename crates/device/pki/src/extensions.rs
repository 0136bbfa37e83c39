//! The extensions that verification enforces (RFC 5280, section 4.2.1).

use core::fmt;

use crate::AltName;
use crate::asn1::{Malformed, Reader, require, tag};
use pqair_crypto::oid;

pub(crate) const SUBJECT_KEY_ID: &[u8] = oid!("2.5.29.14");
pub(crate) const KEY_USAGE: &[u8] = oid!("2.5.29.15");
pub(crate) const ALT_NAMES: &[u8] = oid!("2.5.29.17");
pub(crate) const BASIC_CONSTRAINTS: &[u8] = oid!("2.5.29.19");
pub(crate) const NAME_CONSTRAINTS: &[u8] = oid!("2.5.29.30");
pub(crate) const AUTHORITY_KEY_ID: &[u8] = oid!("2.5.29.35");
pub(crate) const EXTENDED_KEY_USAGE: &[u8] = oid!("2.5.29.37");
/// The last arcs, after 2.5.29, of what may be critical and yet restricts nothing here: the points
/// that distribute revocation lists, and the four about policies, of which any is accepted.
const HARMLESS: [u8; 5] = [31, 32, 33, 36, 54];

/// Bits of the first byte of `KeyUsage`.
pub(crate) const DIGITAL_SIGNATURE: u8 = 0x80;
pub(crate) const KEY_ENCIPHERMENT: u8 = 0x20;
pub(crate) const KEY_AGREEMENT: u8 = 0x08;
pub(crate) const KEY_CERT_SIGN: u8 = 0x04;
pub(crate) const CRL_SIGN: u8 = 0x02;

/// What a certificate's key is used for: its extended key usage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// Authenticating a server or a gateway.
    Server,
    /// Authenticating a client or a device.
    Client,
    /// Signing firmware.
    CodeSigning,
}

impl Purpose {
    pub(crate) const fn oid(self) -> &'static [u8] {
        match self {
            Self::Server => oid!("1.3.6.1.5.5.7.3.1"),
            Self::Client => oid!("1.3.6.1.5.5.7.3.2"),
            Self::CodeSigning => oid!("1.3.6.1.5.5.7.3.3"),
        }
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "a server",
            Self::Client => "a client",
            Self::CodeSigning => "a code signer",
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct BasicConstraints {
    pub is_ca: bool,
    pub path_len: Option<u8>,
}

/// What a certificate's extensions say. Lists are kept as the contents of their `SEQUENCE`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extensions<'a> {
    pub basic_constraints: Option<BasicConstraints>,
    pub key_usage: Option<u8>,
    pub purposes: Option<&'a [u8]>,
    pub alt_names: Option<&'a [u8]>,
    pub subject_key_id: Option<&'a [u8]>,
    /// Empty if the extension names the issuer in another way.
    pub authority_key_id: Option<&'a [u8]>,
    /// The identifier of one that must be enforced and is not above: name constraints, if no other.
    pub unsupported: Option<&'a [u8]>,
    /// Whether the certificate is of the version that had no extensions.
    pub is_version_1: bool,
}

impl<'a> Extensions<'a> {
    pub fn parse(der: &'a [u8]) -> Result<Self, Malformed> {
        let mut extensions = Self::default();
        each_extension(der, |oid, critical, value| extensions.add(oid, critical, value))?;
        Ok(extensions)
    }

    fn add(&mut self, oid: &'a [u8], critical: bool, value: &'a [u8]) -> Result<(), Malformed> {
        match oid {
            BASIC_CONSTRAINTS => once(&mut self.basic_constraints, basic_constraints(value)?),
            KEY_USAGE => match Reader::inside(value, tag::BIT_STRING)?.0 {
                [unused @ 0..8, only] => once(&mut self.key_usage, only >> unused << unused),
                [0..8, first, ..] => once(&mut self.key_usage, *first),
                _ => Err(Malformed),
            },
            EXTENDED_KEY_USAGE => once(&mut self.purposes, list(value)?),
            ALT_NAMES => once(&mut self.alt_names, list(value)?),
            SUBJECT_KEY_ID => {
                once(&mut self.subject_key_id, Reader::inside(value, tag::OCTET_STRING)?.0)
            }
            AUTHORITY_KEY_ID => {
                let id = Reader::inside(value, tag::SEQUENCE)?.optional(tag::primitive(0))?;
                once(&mut self.authority_key_id, id.unwrap_or_default())
            }
            // Ignoring them would widen a CA's power, however they are marked.
            NAME_CONSTRAINTS => {
                self.unsupported.get_or_insert(oid);
                Ok(())
            }
            _ => {
                if critical && !matches!(oid, [0x55, 0x1d, arc] if HARMLESS.contains(arc)) {
                    self.unsupported = Some(oid);
                }
                Ok(())
            }
        }
    }

    pub fn alt_names(&self) -> impl Iterator<Item = AltName<'a>> + use<'a> {
        Reader(self.alt_names.unwrap_or_default()).elements().filter_map(AltName::decode)
    }

    pub fn has_other_alt_names(&self) -> bool {
        let mut names = Reader(self.alt_names.unwrap_or_default()).elements();
        names.any(|name| AltName::decode(name).is_none())
    }

    /// A certificate without the extension allows every use.
    pub fn allows_usage(&self, bit: u8) -> bool {
        self.key_usage.is_none_or(|bits| bits & bit != 0)
    }

    /// A certificate without the extension allows every purpose.
    pub fn allows_purpose(&self, purpose: Purpose) -> bool {
        self.purposes.is_none_or(|list| {
            Reader(list).elements().any(|oid| oid.tag == tag::OID && oid.value == purpose.oid())
        })
    }
}

/// Shows `visit` the identifier of each extension, whether it is critical, and its value.
pub(crate) fn each_extension<'a>(
    der: &'a [u8],
    mut visit: impl FnMut(&'a [u8], bool, &'a [u8]) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    let mut list = Reader::inside(der, tag::SEQUENCE)?;
    while !list.is_empty() {
        let mut fields = list.enter(tag::SEQUENCE)?;
        let (oid, critical) = (fields.value(tag::OID)?, fields.flag()?);
        visit(oid, critical, fields.value(tag::OCTET_STRING)?)?;
        fields.finish()?;
    }
    Ok(())
}

/// No extension may appear twice (RFC 5280, section 4.2).
fn once<T>(slot: &mut Option<T>, value: T) -> Result<(), Malformed> {
    require(slot.replace(value).is_none())
}

fn list(der: &[u8]) -> Result<&[u8], Malformed> {
    let contents = Reader::inside(der, tag::SEQUENCE)?;
    let mut rest = contents;
    while !rest.is_empty() {
        rest.any()?;
    }
    Ok(contents.0)
}

fn basic_constraints(der: &[u8]) -> Result<BasicConstraints, Malformed> {
    let mut fields = Reader::inside(der, tag::SEQUENCE)?;
    let is_ca = fields.flag()?;
    let digits = (!fields.is_empty()).then(|| fields.unsigned()).transpose()?;
    let path_len = digits.map(|digits| match digits {
        [] => 0,
        [len] => *len,
        _ => u8::MAX,
    });
    fields.finish().map(|()| BasicConstraints { is_ca, path_len })
}
