pub(super) mod stored;

use core::fmt;

use pqair_crypto::Error::{BufferLength, InvalidCiphertext, InvalidSecretKey};
use pqair_crypto::Secret;
use pqair_crypto::aead::Aead;
use pqair_crypto::kdf::MAX_HASH_LEN;
use pqair_pki::UnixTime;
use pqair_time::Instant;

use super::option::{Fields, MAX_ID_CONTEXT_LEN, MAX_VALUE_LEN, fields, number_of};
use super::replay::ReplayWindow;
use super::{Error, Id, InlineBytes, MasterSecret, OptionValue, Parameters, PartialIv};
use crate::cbor::{ENCRYPT0, NULL, Writer};
use crate::coap::{Overflow, RequestId};
use crate::edhoc::{Fault, Session};

const MAX_KEY_LEN: usize = 32;
const MAX_NONCE_LEN: usize = 13;
/// Holds the `info` of a key, or the associated data.
const MAX_CBOR_LEN: usize = 40;
pub(crate) const SEQUENCE_END: u64 = 1 << 40;

/// A request that was sealed or opened, to which its response is bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exchange {
    kid: Id,
    partial_iv: PartialIv,
}

impl Exchange {
    /// Of no request.
    pub(crate) const NONE: Self = Self { kid: Id::EMPTY, partial_iv: PartialIv::EMPTY };

    /// The request with the same `kid` and this sequence number.
    pub(crate) fn numbered(mut self, number: u64) -> Self {
        self.set_number(number);
        self
    }

    #[inline(always)]
    fn set_number(&mut self, number: u64) {
        let bytes = number.to_be_bytes();
        let shortest = bytes.get((number | 1).leading_zeros() as usize / 8..);
        // Below the end, five bytes hold it.
        self.partial_iv.set(shortest.unwrap_or_default());
    }

    /// Makes `id` the name that this request has by itself.
    pub(crate) fn write_id(&self, id: &mut RequestId) {
        let mut writer = Writer::new(&mut id.0.bytes);
        let len = writer.raw(self.kid.as_bytes()).raw(self.partial_iv.as_bytes()).finish();
        id.0.len = len.unwrap_or(0) as u8;
    }
}

/// The right to answer a request under the request's own nonce, which can be used once.
#[derive(Debug)]
pub struct Reply(Exchange);

impl Reply {
    /// The request, for responses with nonces of their own.
    pub fn exchange(&self) -> Exchange {
        self.0
    }
}

/// The keys, sequence number and replay window shared with one peer.
///
/// To seal is to encrypt `buffer[..len]` and append the tag. To open is to decrypt in place and
/// return the plaintext's length.
pub struct Context {
    /// `None` until it has keys.
    aead: Option<&'static dyn Aead>,
    aead_id: i32,
    sender_id: Id,
    recipient_id: Id,
    id_context: Option<InlineBytes<MAX_ID_CONTEXT_LEN>>,
    sender_key: Secret<MAX_KEY_LEN>,
    recipient_key: Secret<MAX_KEY_LEN>,
    common_iv: Secret<MAX_NONCE_LEN>,
    sequence: u64,
    /// The first number that must not be used. In a context that is stored, a restart begins there.
    sequence_end: u64,
    /// Whether the storage is known to hold it.
    pub(crate) is_stored: bool,
    window: ReplayWindow,
    /// When the peer's chain ends, on the clock of the client or server that holds this.
    pub(crate) expires: Instant,
    /// The same as a date, which a restart does not change.
    not_after: UnixTime,
}

impl Context {
    /// A context without keys, which seals and opens nothing until it is derived where it lies.
    pub const fn empty() -> Self {
        Self {
            aead: None,
            aead_id: 0,
            sender_id: Id::EMPTY,
            recipient_id: Id::EMPTY,
            id_context: None,
            sender_key: Secret::zeroed(),
            recipient_key: Secret::zeroed(),
            common_iv: Secret::zeroed(),
            sequence: 0,
            sequence_end: 0,
            is_stored: false,
            window: ReplayWindow::NEW,
            expires: Instant::ZERO,
            not_after: UnixTime::from_secs(0),
        }
    }

    /// Whether it has keys.
    pub fn is_keyed(&self) -> bool {
        self.aead.is_some()
    }

    /// Wipes the keys.
    pub fn clear(&mut self) {
        *self = const { Self::empty() };
    }

    /// Derives the keys from a master secret that did not come from EDHOC.
    pub fn derive(
        &mut self,
        secret: MasterSecret<'_>,
        parameters: &Parameters<'_>,
    ) -> Result<(), Error> {
        self.clear();
        let Parameters { aead, aead_id, kdf, sender_id, recipient_id, .. } = *parameters;
        let fits = sender_id.len().max(recipient_id.len()) + 6 <= aead.nonce_len();
        let stored = self.sender_id.set(sender_id) && self.recipient_id.set(recipient_id);
        if !fits || !stored || sender_id == recipient_id {
            return Err(Error::Identifiers);
        }
        if let Some(context) = parameters.id_context {
            self.id_context = Some(InlineBytes::new(context).ok_or(Error::Identifiers)?);
        }

        let mut key = Secret::<MAX_HASH_LEN>::zeroed();
        let key = key.expose_mut().get_mut(..kdf.hash_len()).ok_or(BufferLength)?;
        kdf.extract(parameters.salt, secret.0, key)?;
        for output in 0..3 {
            let (id, kind, out) = match output {
                0 => (sender_id, "Key", &mut self.sender_key.expose_mut()[..]),
                1 => (recipient_id, "Key", &mut self.recipient_key.expose_mut()[..]),
                _ => (&[][..], "IV", &mut self.common_iv.expose_mut()[..]),
            };
            let len = if output < 2 { aead.key_len() } else { aead.nonce_len() };
            expand(parameters, key, (id, kind), out.get_mut(..len))?;
        }
        (self.aead, self.aead_id, self.sequence_end) = (Some(aead), aead_id, SEQUENCE_END);
        Ok(())
    }

    /// Derives the keys from a handshake (RFC 9528, appendix A.1).
    ///
    /// A session keys one context. Until it is [updated](Session::update), another call fails with
    /// [`Error::AlreadyDerived`] and changes nothing.
    pub fn derive_from(&mut self, session: &Session) -> Result<(), Error> {
        if session.has_context.replace(true) {
            return Err(Error::AlreadyDerived);
        }
        let aead = session.application_aead();
        let (mut secret, mut salt) = (Secret::<MAX_KEY_LEN>::zeroed(), Secret::<8>::zeroed());
        let secret = secret.expose_mut().get_mut(..aead.key_len()).ok_or(BufferLength)?;
        let exported = session.export_into(0, &[], secret);
        exported.and(session.export_into(1, &[], salt.expose_mut())).map_err(
            |error| match error {
                Fault::Crypto(error) => error,
                _ => BufferLength,
            },
        )?;
        let [own_id, peer_id] = session.ids();
        let parameters = Parameters {
            aead,
            aead_id: session.application_aead_id(),
            kdf: session.application_kdf(),
            sender_id: peer_id.as_bytes(),
            recipient_id: own_id.as_bytes(),
            salt: salt.expose(),
            id_context: None,
        };
        self.derive(MasterSecret(secret), &parameters)?;
        self.not_after = session.not_after();
        Ok(())
    }

    /// Bytes that sealing adds.
    #[inline(never)]
    pub fn tag_len(&self) -> usize {
        self.aead.map_or(0, Aead::tag_len)
    }

    /// Seals a request. Returns what opens its response, its option and its sealed length.
    pub fn seal_request(
        &mut self,
        buffer: &mut [u8],
        len: usize,
    ) -> Result<(Exchange, OptionValue, usize), Error> {
        let (mut exchange, mut option) = (Exchange::NONE, OptionValue::EMPTY);
        let len = self.seal_request_into(&mut exchange, &mut option, buffer, len)?;
        Ok((exchange, option, len))
    }

    /// The same, with the first two results written where they will stay.
    pub(crate) fn seal_request_into(
        &mut self,
        exchange: &mut Exchange,
        option: &mut OptionValue,
        buffer: &mut [u8],
        len: usize,
    ) -> Result<usize, Error> {
        self.next_nonce(exchange)?;
        option.set(&Fields {
            partial_iv: exchange.partial_iv.as_bytes(),
            id_context: self.id_context.as_ref().map(InlineBytes::as_bytes),
            kid: Some(exchange.kid.as_bytes()),
        })?;
        self.seal(exchange, exchange, buffer, len)
    }

    /// Opens a request, and refuses it from then on.
    pub fn open_request(
        &mut self,
        option: &OptionValue,
        sealed: &mut [u8],
    ) -> Result<(Reply, usize), Error> {
        let (exchange, len) = self.verify_request(option, sealed)?;
        self.window.accept(number_of(exchange.partial_iv.as_bytes()));
        Ok((Reply(exchange), len))
    }

    /// The same, without taking note of it.
    #[inline(always)]
    pub(crate) fn verify_request(
        &self,
        option: &OptionValue,
        sealed: &mut [u8],
    ) -> Result<(Exchange, usize), Error> {
        let Fields { partial_iv: partial_iv @ [_, ..], id_context, kid: Some(kid) } =
            option.fields()
        else {
            return Err(Error::Malformed);
        };
        let ours = self.id_context.as_ref().map(InlineBytes::as_bytes);
        if kid != self.recipient_id.as_bytes() || id_context.is_some() && id_context != ours {
            return Err(Error::WrongContext);
        }
        if !self.window.is_fresh(number_of(partial_iv)) {
            return Err(Error::Replay);
        }
        let exchange = self.peer_nonce(partial_iv)?;
        Ok((exchange, self.open(&exchange, &exchange, sealed)?))
    }

    /// Seals the response to a request that this context opened. Its option is
    /// [`OptionValue::EMPTY`].
    pub fn seal_response(
        &self,
        reply: Reply,
        buffer: &mut [u8],
        len: usize,
    ) -> Result<usize, Error> {
        self.seal(&reply.0, &reply.0, buffer, len)
    }

    /// Seals a response under a nonce of its own, as any but the first to a request must be.
    pub fn seal_further_response(
        &mut self,
        request: &Exchange,
        buffer: &mut [u8],
        len: usize,
    ) -> Result<(OptionValue, usize), Error> {
        let (mut nonce, mut option) = (Exchange::NONE, OptionValue::EMPTY);
        self.next_nonce(&mut nonce)?;
        let partial_iv = nonce.partial_iv.as_bytes();
        option.set(&Fields { partial_iv, ..Fields::default() })?;
        Ok((option, self.seal(request, &nonce, buffer, len)?))
    }

    /// Opens a response to `request`. The caller must accept only one (section 7.4).
    pub fn open_response(
        &self,
        request: &Exchange,
        option: &OptionValue,
        sealed: &mut [u8],
    ) -> Result<usize, Error> {
        self.open_response_with(request, option.as_bytes(), sealed)
    }

    /// The same, with the option's value as it came.
    pub(crate) fn open_response_with(
        &self,
        request: &Exchange,
        value: &[u8],
        sealed: &mut [u8],
    ) -> Result<usize, Error> {
        let partial_iv = fields(value)
            .filter(|_| value.len() <= MAX_VALUE_LEN)
            .ok_or(Error::Malformed)?
            .partial_iv;
        let nonce = &self.peer_nonce(partial_iv)?;
        self.open(request, if partial_iv.is_empty() { request } else { nonce }, sealed)
    }

    fn next_nonce(&mut self, next: &mut Exchange) -> Result<(), Error> {
        if self.sequence >= self.sequence_end {
            return Err(if self.is_keyed() { Error::Exhausted } else { InvalidSecretKey.into() });
        }
        next.set_number(self.sequence);
        next.kid = self.sender_id;
        self.sequence += 1;
        Ok(())
    }

    #[inline(always)]
    fn peer_nonce(&self, partial_iv: &[u8]) -> Result<Exchange, Error> {
        let mut nonce = Exchange { kid: self.recipient_id, ..Exchange::NONE };
        if nonce.partial_iv.set(partial_iv) { Ok(nonce) } else { Err(Error::Malformed) }
    }

    #[inline(always)]
    fn seal(
        &self,
        request: &Exchange,
        nonce: &Exchange,
        buffer: &mut [u8],
        len: usize,
    ) -> Result<usize, Error> {
        let sealed = buffer.get_mut(..len.saturating_add(self.tag_len())).ok_or(BufferLength)?;
        self.protect(request, nonce, sealed, true).map(|()| sealed.len())
    }

    #[inline(always)]
    fn open(
        &self,
        request: &Exchange,
        nonce: &Exchange,
        sealed: &mut [u8],
    ) -> Result<usize, Error> {
        self.protect(request, nonce, sealed, false)?;
        Ok(sealed.len().wrapping_sub(self.tag_len()))
    }

    /// Seals or opens `sealed`, which ends with the tag.
    #[inline(never)]
    fn protect(
        &self,
        request: &Exchange,
        source: &Exchange,
        sealed: &mut [u8],
        seal: bool,
    ) -> Result<(), Error> {
        let aead = self.aead.ok_or(InvalidSecretKey)?;
        let len = sealed.len().checked_sub(aead.tag_len()).ok_or(Error::Forged)?;
        let (message, tag) = sealed.split_at_mut_checked(len).ok_or(Error::Forged)?;
        let key = if seal { &self.sender_key } else { &self.recipient_key };
        let key = key.expose().get(..aead.key_len()).ok_or(BufferLength)?;
        let (mut nonce, mut associated) = (*self.common_iv.expose(), [0; MAX_CBOR_LEN]);
        let nonce = nonce.get_mut(..aead.nonce_len()).ok_or(BufferLength)?;
        mask_nonce(nonce, source);
        let associated = self.associated(request, &mut associated).map_err(|_| BufferLength)?;
        let done = match seal {
            true => aead.seal(key, nonce, associated, message, tag),
            false => aead.open(key, nonce, associated, message, tag),
        };
        match done {
            Ok(()) => Ok(()),
            Err(InvalidCiphertext) => Err(Error::Forged),
            Err(error) => Err(error.into()),
        }
    }

    /// Section 5.4: COSE's `Enc_structure` around the version, the cipher and the request.
    fn associated<'o>(
        &self,
        request: &Exchange,
        out: &'o mut [u8],
    ) -> Result<&'o mut [u8], Overflow> {
        let mut writer = Writer::new(out);
        // The head of a byte string, whose length is at most 23 and is added below. Then `[1, [`:
        // the version, and the one algorithm.
        static START: [u8; 4] = [0x40, 0x85, 1, 0x81];
        writer.raw(ENCRYPT0).raw(&START).int(self.aead_id);
        writer.bytes(request.kid.as_bytes()).bytes(request.partial_iv.as_bytes()).bytes(&[]);
        let all = writer.written()?;
        if let Some([head, external @ ..]) = all.get_mut(ENCRYPT0.len()..) {
            *head |= external.len() as u8;
        }
        Ok(all)
    }
}

/// Section 3.2.1: one key, or the common IV.
fn expand(
    parameters: &Parameters<'_>,
    key: &[u8],
    (id, kind): (&[u8], &str),
    out: Option<&mut [u8]>,
) -> Result<(), Error> {
    let (out, mut info) = (out.ok_or(BufferLength)?, [0; MAX_CBOR_LEN]);
    let mut writer = Writer::new(&mut info);
    writer.array(5).bytes(id);
    match parameters.id_context {
        Some(context) => writer.bytes(context),
        None => writer.raw(NULL),
    };
    writer.int(parameters.aead_id).text(kind).int(out.len() as i32);
    Ok(parameters.kdf.expand(key, &[writer.written().map_err(|_| BufferLength)?], out)?)
}

/// Section 5.2: XORs onto the common IV the ID's length, the ID and the Partial IV. The last two
/// end where their fields do, and [`Context::derive`] has seen to it that an ID fits.
fn mask_nonce(nonce: &mut [u8], source: &Exchange) {
    #[inline(never)]
    fn mask_end(nonce: &mut [u8], field: &[u8]) {
        for (byte, mask) in nonce.iter_mut().rev().zip(field.iter().rev()) {
            *byte ^= mask;
        }
    }
    let id = source.kid.as_bytes();
    mask_end(nonce, source.partial_iv.as_bytes());
    if let Some(([first, id_field @ ..], _)) = nonce.split_last_chunk_mut::<5>() {
        *first ^= id.len() as u8;
        mask_end(id_field, id);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("sequence", &self.sequence).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_sequence_number_is_never_passed() {
        let mut context = Context::empty();
        context.derive(MasterSecret(&[7; 16]), &Parameters::new(&[], &[1])).unwrap();
        context.sequence = SEQUENCE_END - 1;
        let (_, option, _) = context.seal_request(&mut [1; 9], 1).unwrap();
        assert_eq!(option.as_bytes(), [0x0d, 0xff, 0xff, 0xff, 0xff, 0xff]);
        assert_eq!(context.seal_request(&mut [1; 9], 1), Err(Error::Exhausted));
    }
}
