//! The ServerHello, and the HelloRetryRequest that has its form (RFC 8446, sections 4.1.3 and 4.1.4).

use pqair_crypto::Secret;
use pqair_crypto::kem::MAX_SHARED_SECRET_LEN;
use zeroize::Zeroize;

use super::client::State;
use super::extensions::Extension::{Cookie, KeyShare, PreSharedKey, SupportedVersions};
use super::extensions::{Block, Extensions};
use super::suite::Transcript;
use super::{Client, Error, Suite};
use crate::Alert;
use crate::wire::require;
use crate::wire::{MESSAGE_HEADER_LEN, Reader, TLS_1_3, message};

/// The SHA-256 of `HelloRetryRequest`, in the place of the server's random.
static RETRY: [u8; 32] = [
    0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11, 0xbe, 0x1d, 0x8c, 0x02, 0x1e, 0x65, 0xb8, 0x91,
    0xc2, 0xa2, 0x11, 0x16, 0x7a, 0xbb, 0x8c, 0x5e, 0x07, 0x9e, 0x09, 0xe2, 0xc8, 0xa8, 0x33, 0x9c,
];

/// It borrows nothing, so that the client can change its buffer while it holds one.
#[derive(Clone, Copy)]
pub struct ServerHello {
    is_retry: bool,
    suite: u16,
    /// Of the extensions, which end the message.
    extensions_len: usize,
}

impl ServerHello {
    pub fn parse(message: &[u8]) -> Result<Self, Error> {
        let mut fields = Reader(message);
        // The version that counts is in an extension (section 4.2.1).
        fields.take(MESSAGE_HEADER_LEN + 2)?;
        let (random, session_id) = (fields.take(32)?, fields.vector(1)?);
        let (suite, compression) = (fields.code()?, fields.number(1)?);
        let extensions = (!fields.is_empty()).then(|| Block::parse(fields)).transpose()?;
        let Some((extensions, version)) =
            extensions.and_then(|it| Some((it, it.get(SupportedVersions)?)))
        else {
            // A server that has TLS 1.3 marks its random when it is led to an older version.
            let is_downgrade =
                matches!(random, [.., b'D', b'O', b'W', b'N', b'G', b'R', b'D', 0 | 1]);
            return Err(if is_downgrade {
                Alert::ILLEGAL_PARAMETER.into()
            } else {
                Error::NotTls13
            });
        };
        let is_ours = version.last_number(2)? == u32::from(TLS_1_3) && session_id.is_empty();
        require(is_ours && compression == 0, Alert::ILLEGAL_PARAMETER)?;
        Ok(Self { is_retry: *random == RETRY, suite, extensions_len: extensions.encoded_len() })
    }

    fn extensions(self, message: &[u8]) -> Block<'_> {
        Block::at_end_of(message, self.extensions_len)
    }
}

impl Client<'_> {
    /// Acts on the unread bytes, which are all of `hello`.
    #[inline(never)]
    pub(super) fn read_server_hello(
        &mut self,
        hello: ServerHello,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        require(!(hello.is_retry && self.hello.is_retry), Alert::UNEXPECTED_MESSAGE)?;
        let suite = self.config.suite(hello.suite).ok_or(Alert::ILLEGAL_PARAMETER)?;
        require(!self.hello.is_retry || suite.code == self.suite.code, Alert::ILLEGAL_PARAMETER)?;
        let [offered, allowed]: [Extensions; 2] = match hello.is_retry {
            true => [
                self.offered.with(const { Extensions::of(&[Cookie]) }),
                const { Extensions::of(&[SupportedVersions, KeyShare, Cookie]) },
            ],
            false => [
                self.offered,
                const { Extensions::of(&[SupportedVersions, KeyShare, PreSharedKey]) },
            ],
        };
        hello.extensions(self.buffer.unread()).check_answer(offered, allowed)?;
        if hello.is_retry {
            self.retry(hello, suite)
        } else {
            self.exchange_keys(hello, suite, scratch)
        }
    }

    fn retry(&mut self, answer: ServerHello, suite: &'static Suite) -> Result<(), Error> {
        let request = self.buffer.unread();
        let extensions = answer.extensions(request);
        let cookie = extensions.get(Cookie).map(|it| it.last_vector(2)).transpose()?;
        require(cookie.is_none_or(|it| !it.is_empty()), Alert::DECODE_ERROR)?;
        let wanted = extensions.get(KeyShare).map(|it| it.last_number(2)).transpose()?;
        // It must change something, and may not ask for the share that it has.
        let group = match wanted {
            Some(code) if code == u32::from(self.group.code) => None,
            Some(code) => self.config.groups().find(|group| u32::from(group.code) == code),
            None => cookie.and(Some(self.group)),
        };
        self.group = group.ok_or(Alert::ILLEGAL_PARAMETER)?;

        // The first hello's hash stands for it (section 4.4.1).
        let first = Transcript::EMPTY.digest(suite, self.buffer.get(self.hello.message.clone()));
        let header = [message::MESSAGE_HASH, 0, 0, suite.hash_len() as u8];
        for part in [&header, first.as_slice(), request] {
            self.transcript.update(suite, part);
        }
        let cookie = cookie.map_or(&request[..0], |it| it.0);
        let at = self.buffer.unread_at() + (cookie.as_ptr().addr() - request.as_ptr().addr());
        let (len, request_len) = (cookie.len(), request.len());
        self.buffer.shift(at..at + len, self.buffer.capacity() - len);
        self.buffer.consume(request_len);
        if wanted.is_some() {
            self.buffer.get_mut(0..self.hello.message.start).zeroize();
        }
        self.hello.begin_retry(wanted.is_none(), len);
        (self.suite, self.state) = (suite, State::WriteHello);
        Ok(())
    }

    fn exchange_keys(
        &mut self,
        answer: ServerHello,
        suite: &'static Suite,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        let message = self.buffer.unread();
        let extensions = answer.extensions(message);
        if let Some(chosen) = extensions.get(PreSharedKey) {
            // Each of our suites has a hash of its own, so a ticket serves only its own suite.
            let is_ours = chosen.last_number(2)? == 0 && suite.code == self.suite.code;
            require(is_ours && extensions.get(KeyShare).is_some(), Alert::ILLEGAL_PARAMETER)?;
            let ticket = self.tickets.ticket(&self.config).ok_or(Alert::INTERNAL_ERROR)?;
            (self.peer.scheme, self.peer.valid_until) = (ticket.scheme, ticket.valid_until);
            self.is_resumed = true;
        } else {
            self.secret.begin(suite, None)?;
        }
        let mut share = extensions.get(KeyShare).ok_or(Alert::MISSING_EXTENSION)?;
        let (group, ciphertext) = (share.code()?, share.last_vector(2)?.0);
        let (kem, hello) = (self.group.kem, &self.hello);
        let is_ours = group == self.group.code && ciphertext.len() == kem.info().ciphertext_len;
        require(is_ours, Alert::ILLEGAL_PARAMETER)?;

        // A hybrid has two secrets.
        let mut storage = Secret::<{ 2 * MAX_SHARED_SECRET_LEN }>::zeroed();
        let shared =
            storage.expose_mut().get_mut(..kem.info().shared_secret_len).unwrap_or_default();
        let secret_key = self.buffer.get(0..hello.message.start);
        let public_key = self.buffer.get(hello.public_key.clone());
        kem.decapsulate(secret_key, public_key, ciphertext, shared, scratch)?;
        self.secret.advance(suite, Some(shared))?;

        self.transcript.update(suite, self.buffer.get(hello.message.clone()));
        self.transcript.update(suite, message);
        let digest = self.transcript.digest(suite, &[]);
        self.reading.derive(suite, &self.secret, b"s hs traffic", digest.as_slice())?;
        self.writing.derive(suite, &self.secret, b"c hs traffic", digest.as_slice())?;
        self.secret.advance(suite, None)?;

        self.buffer.consume(message.len());
        self.buffer.get_mut(0..self.hello.message.start).zeroize();
        self.buffer.keep(0);
        self.tickets.clear_if_spent();
        (self.suite, self.state) = (suite, State::EncryptedExtensions);
        Ok(())
    }
}
