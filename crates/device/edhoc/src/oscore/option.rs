use super::{Error, InlineBytes};
use crate::cbor::Writer;

const HAS_KID: u8 = 0x08;
const HAS_CONTEXT: u8 = 0x10;

/// The longest ID Context that an option can carry here.
pub(super) const MAX_ID_CONTEXT_LEN: usize = 16;
pub(super) const MAX_VALUE_LEN: usize = 1 + 5 + 1 + MAX_ID_CONTEXT_LEN + 7;

/// The value of the OSCORE option (RFC 8613, section 6.1), checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OptionValue(InlineBytes<MAX_VALUE_LEN>);

#[derive(Default)]
pub(super) struct Fields<'a> {
    pub partial_iv: &'a [u8],
    pub id_context: Option<&'a [u8]>,
    pub kid: Option<&'a [u8]>,
}

impl OptionValue {
    /// The value in a response that uses its request's nonce.
    pub const EMPTY: Self = Self(InlineBytes::EMPTY);

    /// Checks a received value.
    pub fn parse(value: &[u8]) -> Result<Self, Error> {
        fields(value).ok_or(Error::Malformed)?;
        // No context here has identifiers that long.
        InlineBytes::new(value).map(Self).ok_or(Error::WrongContext)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, fields: &Fields<'_>) -> Result<(), Error> {
        let flags = fields.partial_iv.len() as u8
            | fields.kid.map_or(0, |_| HAS_KID)
            | fields.id_context.map_or(0, |_| HAS_CONTEXT);
        *self = Self::EMPTY;
        let mut writer = Writer::new(&mut self.0.bytes);
        writer.raw(&[flags]).raw(fields.partial_iv);
        if let Some(context) = fields.id_context {
            writer.raw(&[context.len() as u8]).raw(context);
        }
        let len = writer.raw(fields.kid.unwrap_or_default()).finish();
        self.0.len = len.map_err(|_| Error::Identifiers)? as u8;
        Ok(())
    }

    /// The bytes of the option.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The sender's ID, by which a server finds the context of a request.
    pub fn kid(&self) -> Option<&[u8]> {
        self.fields().kid
    }

    /// The Partial IV as a number, if there is one.
    pub(crate) fn sequence_number(&self) -> Option<u64> {
        Some(self.fields().partial_iv).filter(|it| !it.is_empty()).map(number_of)
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        fields(self.as_bytes()).unwrap_or_default()
    }
}

pub(crate) fn number_of(partial_iv: &[u8]) -> u64 {
    partial_iv.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub(super) fn fields(value: &[u8]) -> Option<Fields<'_>> {
    let Some((&flags, rest)) = value.split_first() else { return Some(Fields::default()) };
    // Without flags the value must be empty. The top bits, and lengths 6 and 7, are reserved.
    if flags == 0 || flags >> 5 != 0 || flags & 7 > 5 {
        return None;
    }
    let (partial_iv, mut rest) = rest.split_at_checked((flags & 7).into())?;
    let mut id_context = None;
    if flags & HAS_CONTEXT != 0 {
        let (&len, after) = rest.split_first()?;
        let (context, after) = after.split_at_checked(len.into())?;
        (id_context, rest) = (Some(context), after);
    }
    let kid = (flags & HAS_KID != 0).then_some(rest);
    (kid.is_some() || rest.is_empty()).then_some(Fields { partial_iv, id_context, kid })
}
