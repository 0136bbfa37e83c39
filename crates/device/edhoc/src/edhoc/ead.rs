//! External authorisation data (section 3.8).

use pqair_pki::CaId;

use super::Error;
use crate::cbor::{Malformed, Reader, Writer};

const PADDING: u32 = 0;

/// One item of external authorisation data. That of messages 1 and 2 is not confidential.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ead<'a> {
    /// The registered number of its kind. Zero is padding, which the receiver drops.
    pub label: u32,
    /// Whether a receiver that does not know the label must end the handshake.
    pub critical: bool,
    /// Its content, if it has any.
    pub value: Option<&'a [u8]>,
}

impl<'a> Ead<'a> {
    /// The label of a [`root_hint`](Self::root_hint). It is pqair's own, and is not registered.
    pub const ROOT_HINT: u32 = 65_001;
    /// How many of those a responder heeds.
    pub const MAX_ROOT_HINTS: usize = 4;

    /// An item that the receiver may ignore.
    pub const fn optional(label: u32, value: Option<&'a [u8]>) -> Self {
        Self { label, critical: false, value }
    }

    /// An item that the receiver must know.
    pub const fn critical(label: u32, value: Option<&'a [u8]>) -> Self {
        Self { label, critical: true, value }
    }

    /// For message 1: asks a responder that has several certificates for one under this root.
    /// Anyone on the path can read it.
    pub const fn root_hint(root: &'a CaId) -> Self {
        Self::optional(Self::ROOT_HINT, Some(&root.0))
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let (critical, label) = reader.signed()?;
        let value = if reader.at_bytes() { Some(reader.bytes()?) } else { None };
        Ok(Self { label, critical, value })
    }
}

pub(super) fn write(items: &[Ead<'_>], writer: &mut Writer<'_>) {
    for item in items {
        writer.signed(item.critical, item.label);
        if let Some(value) = item.value {
            writer.bytes(value);
        }
    }
}

/// Bytes that [`write`] puts out.
pub(super) fn len(items: &[Ead<'_>]) -> usize {
    Writer::measure(|writer| write(items, writer))
}

/// The items that came with a message, without the padding.
#[derive(Debug, Clone, Default)]
pub struct EadItems<'a>(Reader<'a>);

impl<'a> EadItems<'a> {
    /// Checks the form of all items, and that each critical one is among the `known` labels.
    #[inline(always)]
    pub(super) fn parse(bytes: &'a [u8], known: &[u32]) -> Result<Self, Error> {
        match first_unknown(Reader(bytes), known)? {
            Some(label) => Err(Error::UnknownCriticalEad(label)),
            None => Ok(Self(Reader(bytes))),
        }
    }
}

/// The label of the first critical item that is not `known`.
#[inline(never)]
fn first_unknown(mut reader: Reader<'_>, known: &[u32]) -> Result<Option<u32>, Malformed> {
    while !reader.is_empty() {
        let item = Ead::read(&mut reader)?;
        if item.critical && known.iter().all(|label| *label != item.label) {
            return Ok(Some(item.label));
        }
    }
    Ok(None)
}

impl<'a> Iterator for EadItems<'a> {
    type Item = Ead<'a>;

    fn next(&mut self) -> Option<Ead<'a>> {
        core::iter::from_fn(|| Ead::read(&mut self.0).ok()).find(|item| item.label != PADDING)
    }
}
