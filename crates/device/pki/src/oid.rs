//! Object identifiers.

use core::fmt;

use const_oid::ObjectIdentifierRef;

/// An object identifier that an error names. It prints in dotted form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Oid {
    octets: [u8; Self::CAPACITY],
    /// One more than the capacity if the end was cut off.
    len: u8,
}

impl Oid {
    /// Enough for an identifier made from a UUID.
    const CAPACITY: usize = 22;

    /// The contents of its DER, unless they were too long to keep.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.octets.get(..usize::from(self.len))
    }

    /// What it stands for, if it is a well-known algorithm or extension that may be refused.
    /// Without the `std` feature, only name constraints have a name.
    pub fn name(&self) -> Option<&'static str> {
        match self.as_bytes()? {
            crate::extensions::NAME_CONSTRAINTS => Some("name constraints"),
            #[cfg(feature = "std")]
            other => crate::host::oid_names::find(other),
            #[cfg(not(feature = "std"))]
            _ => None,
        }
    }

    /// `known` and its name, or else `unknown`, and then its number.
    pub(crate) fn in_words(&self, known: &'static str, unknown: &'static str) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.name() {
            Some(name) => write!(f, "{known}: {name}, OID {self}"),
            None => write!(f, "{unknown}, OID {self}"),
        })
    }

    pub(crate) fn new(content: &[u8]) -> Self {
        let mut octets = [0; Self::CAPACITY];
        octets.iter_mut().zip(content).for_each(|(out, octet)| *out = *octet);
        Self { octets, len: content.len().min(Self::CAPACITY + 1) as u8 }
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.as_bytes();
        if let Some(Ok(dotted)) = whole.map(ObjectIdentifierRef::from_bytes) {
            return dotted.fmt(f);
        }
        f.write_str("0x")?;
        whole.unwrap_or(&self.octets).iter().try_for_each(|octet| write!(f, "{octet:02x}"))?;
        f.write_str(if whole.is_some() { "" } else { "..." })
    }
}

impl fmt::Debug for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
