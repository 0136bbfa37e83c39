//! Extensions, and which of them a server may send where (RFC 8446, section 4.2).

use crate::Alert;
use crate::wire::require;
use crate::wire::{Open, Reader, Writer};

/// The extensions that the client knows. Each one's number is below 64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    ServerName = 0,
    MaxFragmentLength = 1,
    SupportedGroups = 10,
    SignatureAlgorithms = 13,
    Alpn = 16,
    ServerCertificateType = 20,
    RecordSizeLimit = 28,
    PreSharedKey = 41,
    SupportedVersions = 43,
    Cookie = 44,
    PskKeyExchangeModes = 45,
    KeyShare = 51,
}

/// A set of extensions.
#[derive(Clone, Copy)]
pub struct Extensions(u64);

impl Extensions {
    pub const NONE: Self = Self(0);
    pub const KNOWN: Self = {
        use Extension::*;
        Self::of(&[ServerName, MaxFragmentLength, SupportedGroups, SignatureAlgorithms, Alpn])
            .with(Self::of(&[ServerCertificateType, RecordSizeLimit, PreSharedKey]))
            .with(Self::of(&[SupportedVersions, Cookie, PskKeyExchangeModes, KeyShare]))
    };

    pub const fn of(mut all: &[Extension]) -> Self {
        let mut set = 0;
        while let [first, rest @ ..] = all {
            (set, all) = (set | 1 << *first as u32, rest);
        }
        Self(set)
    }

    pub const fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub fn has(self, extension: Extension) -> bool {
        self.has_number(extension as u16)
    }

    #[inline(never)]
    fn has_number(self, number: u16) -> bool {
        self.0.checked_shr(number.into()).is_some_and(|rest| rest & 1 == 1)
    }

    /// Notes that the hello has `extension`, and begins it.
    #[inline(never)]
    pub fn open(&mut self, extension: Extension, writer: &mut Writer<'_>) -> Open {
        *self = self.with(Self::of(&[extension]));
        writer.code(extension as u16);
        writer.open(2)
    }
}

/// The extensions of one message, which are known to be well-formed.
#[derive(Clone, Copy)]
pub struct Block<'a>(Reader<'a>);

impl<'a> Block<'a> {
    /// Reads the block that ends a message.
    pub fn parse(rest: Reader<'a>) -> Result<Self, Alert> {
        let block = rest.last_vector(2)?;
        let mut list = block;
        while !list.is_empty() {
            list.code()?;
            list.vector(2)?;
        }
        Ok(Self(block))
    }

    pub const fn encoded_len(self) -> usize {
        self.0.0.len()
    }

    /// A block of `len` bytes that has been [parsed](Self::parse) in this message before.
    pub fn at_end_of(message: &'a [u8], len: usize) -> Self {
        Self(Reader(message.get(message.len().wrapping_sub(len)..).unwrap_or_default()))
    }

    fn entries(self) -> impl Iterator<Item = (u16, Reader<'a>)> {
        let mut list = self.0;
        core::iter::from_fn(move || Some((list.code().ok()?, list.vector(2).ok()?)))
    }

    #[inline(never)]
    pub fn get(self, wanted: Extension) -> Option<Reader<'a>> {
        self.entries().find(|(number, _)| *number == wanted as u16).map(|(_, body)| body)
    }

    /// Checks a message that answers the hello: it has only what was `offered`, and may have here.
    pub fn check_answer(self, offered: Extensions, allowed: Extensions) -> Result<(), Alert> {
        let is_asked = self.entries().all(|(number, _)| offered.has_number(number));
        require(is_asked, Alert::UNSUPPORTED_EXTENSION)?;
        self.check(allowed)
    }

    /// Checks that each one that we know is allowed here, and comes once.
    #[inline(never)]
    pub fn check(self, mut allowed: Extensions) -> Result<(), Alert> {
        for (number, _) in self.entries().filter(|it| Extensions::KNOWN.has_number(it.0)) {
            require(allowed.has_number(number), Alert::ILLEGAL_PARAMETER)?;
            allowed.0 &= !1_u64.wrapping_shl(number.into());
        }
        Ok(())
    }
}
