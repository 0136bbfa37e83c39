use super::{Block, Code, option};

pub(super) const PAYLOAD_MARKER: u8 = 0xff;

/// The bytes are not a CoAP message, or an option has a value that it cannot have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the CoAP message is malformed")]
pub struct Malformed;

/// A message's type (RFC 7252, section 4).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Sent again until it is acknowledged.
    Confirmable = 0,
    /// Sent once.
    NonConfirmable = 1,
    /// Acknowledges a confirmable message, and may carry its response.
    Acknowledgement = 2,
    /// Rejects a message.
    Reset = 3,
}

/// Up to eight bytes that tie a response to its request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Token {
    len: u8,
    bytes: [u8; 8],
}

impl Token {
    /// These bytes, if there are no more than eight.
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut token = Self { len: bytes.len() as u8, bytes: [0; 8] };
        crate::bytes::put(&mut token.bytes, 0, bytes).ok()?;
        Some(token)
    }

    pub(crate) const fn of_word(word: u32) -> Self {
        let [a, b, c, d] = word.to_be_bytes();
        Self { len: 4, bytes: [a, b, c, d, 0, 0, 0, 0] }
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.len.into()).unwrap_or_default()
    }
}

/// What belongs to one hop, and what OSCORE therefore leaves unprotected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    /// The type.
    pub kind: Kind,
    /// Ties an acknowledgement to its message, and shows up duplicates.
    pub id: u16,
    /// Ties a response to its request.
    pub token: Token,
}

impl Header {
    /// The first four bytes, which are enough to reject a message. The token is left empty.
    pub(crate) fn peek(datagram: &[u8]) -> Option<Self> {
        let &[first, _, high, low] = datagram.first_chunk()?;
        let kind = match first >> 4 {
            4 => Kind::Confirmable,
            5 => Kind::NonConfirmable,
            6 => Kind::Acknowledgement,
            7 => Kind::Reset,
            _ => return None,
        };
        Some(Self { kind, id: u16::from_be_bytes([high, low]), token: Token::default() })
    }

    /// The header of an empty message about this one.
    pub(crate) fn empty(self, kind: Kind) -> Self {
        Self { kind, id: self.id, token: Token::default() }
    }

    /// The header of the response. A non-confirmable one borrows the request's ID, which is as
    /// unique towards that client as a counter of our own would be.
    pub(crate) fn reply(self) -> Self {
        match self.kind {
            Kind::Confirmable => Self { kind: Kind::Acknowledgement, ..self },
            _ => self,
        }
    }
}

/// A datagram that has been checked to be a CoAP message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Message<'a> {
    /// Type, ID and token.
    pub header: Header,
    /// Code, options and payload.
    pub content: Content<'a>,
}

impl<'a> Message<'a> {
    /// Checks the format of RFC 7252, section 3.
    pub fn parse(datagram: &'a [u8]) -> Result<Self, Malformed> {
        let header = Header::peek(datagram).ok_or(Malformed)?;
        let (&[first, code, ..], rest) = datagram.split_first_chunk::<4>().ok_or(Malformed)?;
        if Code(code) == Code::EMPTY && !rest.is_empty() {
            return Err(Malformed);
        }
        let (token, rest) = rest.split_at_checked((first & 15).into()).ok_or(Malformed)?;
        let header = Header { token: Token::new(token).ok_or(Malformed)?, ..header };
        Ok(Self { header, content: Content::after_code(Code(code), rest)? })
    }
}

/// A request or a response: code, options and payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Content<'a> {
    code: Code,
    options: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Content<'a> {
    /// Reads the plaintext of an OSCORE message (RFC 8613, section 5.3).
    pub fn parse(plaintext: &'a [u8]) -> Result<Self, Malformed> {
        let (&code, rest) = plaintext.split_first().ok_or(Malformed)?;
        Self::after_code(Code(code), rest)
    }

    fn after_code(code: Code, bytes: &'a [u8]) -> Result<Self, Malformed> {
        // Walking the options is the only way to the marker: a value may hold its byte.
        let mut walk = Options { number: 0, rest: bytes };
        walk.by_ref().for_each(drop);
        let payload = match walk.rest {
            [] => &[],
            [PAYLOAD_MARKER, payload @ ..] if !payload.is_empty() => payload,
            _ => return Err(Malformed),
        };
        let options = bytes.get(..bytes.len() - walk.rest.len()).ok_or(Malformed)?;
        Ok(Self { code, options, payload })
    }

    /// The method or status.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The payload, which may be empty.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// Each option's number and value, in order.
    pub fn options(&self) -> Options<'a> {
        Options { number: 0, rest: self.options }
    }

    /// The value of the first option with this number.
    #[inline(never)]
    pub fn option(&self, number: u16) -> Option<&'a [u8]> {
        self.values(number).next()
    }

    fn values(&self, number: u16) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.options().filter(move |option| option.0 == number).map(|option| option.1)
    }

    /// The same for an option that is a number.
    #[inline(never)]
    pub fn uint(&self, number: u16) -> Result<Option<u32>, Malformed> {
        match self.option(number) {
            Some(value) if value.len() > 4 => Err(Malformed),
            value => Ok(value.map(|value| value.iter().fold(0, |n, &b| n << 8 | u32::from(b)))),
        }
    }

    /// The same for Block1 or Block2.
    #[inline(always)]
    pub fn block(&self, number: u16) -> Result<Option<Block>, Malformed> {
        match self.uint(number)? {
            Some(value) => Ok(Some(Block::from_value(value)?)),
            None => Ok(None),
        }
    }

    /// The payload's media type, if it is given and valid.
    pub fn content_format(&self) -> Option<u16> {
        self.uint(option::CONTENT_FORMAT).ok()??.try_into().ok()
    }

    /// Whether this response of a gateway says that [commands](crate::command) wait.
    pub fn commands_wait(&self) -> bool {
        self.option(option::COMMANDS_WAIT).is_some()
    }

    /// The segments of a request's path.
    pub fn path(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.values(option::URI_PATH)
    }

    /// Whether a request is for `path`, written like `/sensors/1`.
    pub fn path_is(&self, path: &str) -> bool {
        self.path().eq(segments(path))
    }

    /// Whether it has a critical option (RFC 7252, section 5.4.1) that is not among `known`, or
    /// repeats one that cannot be repeated.
    pub(crate) fn has_critical_besides(&self, known: &[u16]) -> bool {
        let mut previous = 0;
        self.options().any(|(number, _)| {
            let repeated = core::mem::replace(&mut previous, number) == number
                && !matches!(number, option::URI_PATH | option::URI_QUERY);
            number & 1 == 1 && (repeated || !known.contains(&number))
        })
    }
}

/// The Uri-Path options for a path (RFC 7252, section 6.4).
#[inline(always)]
pub(super) fn segments(path: &str) -> impl Iterator<Item = &[u8]> {
    let ([b'/', path @ ..] | path) = path.as_bytes();
    let mut parts = path.split(|&byte| byte == b'/');
    if path.is_empty() {
        parts.next();
    }
    parts
}

/// The options of a message, as numbers and values.
#[derive(Debug, Clone)]
pub struct Options<'a> {
    number: u16,
    rest: &'a [u8],
}

impl<'a> Iterator for Options<'a> {
    type Item = (u16, &'a [u8]);

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        let (&first, rest) = self.rest.split_first()?;
        let (delta, rest) = extended(first >> 4, rest)?;
        let (len, rest) = extended(first & 15, rest)?;
        let (value, rest) = rest.split_at_checked(len.into())?;
        *self = Self { number: self.number.checked_add(delta)?, rest };
        Some((self.number, value))
    }
}

/// An option's delta or length, from its nibble and the bytes that extend it.
fn extended(nibble: u8, bytes: &[u8]) -> Option<(u16, &[u8])> {
    match (nibble, bytes) {
        (0..13, _) => Some((nibble.into(), bytes)),
        (13, [byte, rest @ ..]) => Some((13 + u16::from(*byte), rest)),
        (14, [high, low, rest @ ..]) => {
            Some((u16::from_be_bytes([*high, *low]).checked_add(269)?, rest))
        }
        _ => None,
    }
}
