//! The server's handshake messages: which one may come when, and all but its hello and its chain.

use pqair_crypto::signature::Verifier;
use pqair_pki::PublicKey;

use super::client::State;
use super::extensions::Extension::*;
use super::extensions::{Block, Extensions};
use super::hello::{RAW_PUBLIC_KEY, X509, fragment_code};
use super::server_hello::ServerHello;
use super::suite::{Digest, MAX_HASH_LEN};
use super::{Client, Error, FULL_RECORD_LEN};
use crate::wire::require;
use crate::wire::{MESSAGE_HEADER_LEN, Reader, Writer, message};
use crate::{Alert, code};

/// Whether a step leaves time for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Quick,
    Slow,
}

const SERVER_CONTEXT: &[u8] = b"TLS 1.3, server CertificateVerify\0";
pub const CLIENT_CONTEXT: &[u8] = b"TLS 1.3, client CertificateVerify\0";
pub const MAX_SIGNED_LEN: usize = 64 + CLIENT_CONTEXT.len() + MAX_HASH_LEN;

/// What a CertificateVerify signs (RFC 8446, section 4.4.3).
pub fn signed_content<'o>(
    context: &[u8],
    digest: &Digest,
    out: &'o mut [u8; MAX_SIGNED_LEN],
) -> &'o [u8] {
    *out = [b' '; MAX_SIGNED_LEN];
    let mut writer = Writer { out, len: 64 };
    writer.bytes(context);
    writer.bytes(digest.as_slice());
    let len = writer.len;
    out.get(..len).unwrap_or_default()
}

impl<'a> Client<'a> {
    #[inline(never)]
    pub(super) fn read_messages(&mut self, scratch: &mut [u32]) -> Result<(), Error> {
        if self.buffer.has_record() {
            self.open_record()?;
        }
        let mut pace = Pace::Quick;
        while pace == Pace::Quick && self.has_message() {
            self.awaited = 1;
            pace = match self.state {
                _ if self.skipping > 0 => self.skip(),
                State::Entry => self.read_entry(scratch)?,
                State::EntryExtensions => self.read_entry_extensions()?,
                _ => self.read_message(scratch)?,
            };
        }
        // The next record goes behind what is left.
        if !self.has_message() && !self.holds_data && self.state != State::WriteHello {
            self.buffer.keep(self.buffer.kept);
        }
        Ok(())
    }

    /// Whether `len` unread bytes have come. If not, they are awaited.
    pub(super) fn has_come(&mut self, len: usize) -> Result<bool, Error> {
        if self.buffer.unread().len() >= len {
            return Ok(true);
        }
        self.awaited = len;
        self.buffer.require_message(len).map(|()| false)
    }

    /// Moves `len` unread bytes into the transcript, which ends with the handshake.
    pub(super) fn pass(&mut self, len: usize) {
        if self.state != State::Open {
            self.transcript.update(self.suite, self.buffer.unread().get(..len).unwrap_or_default());
        }
        self.buffer.consume(len);
    }

    fn skip(&mut self) -> Pace {
        let len = self.skipping.min(self.buffer.unread().len());
        self.pass(len);
        self.skipping -= len;
        Pace::Quick
    }

    /// The body of the message of `len` bytes that has come.
    pub(super) fn body(&self, len: usize) -> Reader<'_> {
        Reader(self.buffer.unread().get(MESSAGE_HEADER_LEN..len).unwrap_or_default())
    }

    /// Only this order leads to `Finished`: through a signature, or from a ticket that was accepted.
    fn read_message(&mut self, scratch: &mut [u32]) -> Result<Pace, Error> {
        let mut header = Reader(self.buffer.unread());
        let (Ok(kind), Ok(body_len)) = (header.number(1), header.number(3)) else {
            return self.has_come(MESSAGE_HEADER_LEN).map(|_| Pace::Quick);
        };
        let (kind, body_len) = (kind as u8, body_len as usize);
        let len = MESSAGE_HEADER_LEN + body_len;
        let changes_keys = match (self.state, kind) {
            (State::CertificateOrRequest | State::Certificate, message::CERTIFICATE) => {
                return self.begin_certificate(body_len);
            }
            (State::Open, message::NEW_SESSION_TICKET) if !self.can_keep_ticket(len) => {
                self.skipping = len;
                return Ok(Pace::Quick);
            }
            (State::Finished, message::FINISHED) => {
                require(body_len == self.suite.hash_len(), Alert::DECODE_ERROR).map(|()| true)?
            }
            (State::Open, message::KEY_UPDATE) => {
                require(body_len == 1, Alert::DECODE_ERROR).map(|()| true)?
            }
            (State::ServerHello, message::SERVER_HELLO) => true,
            (State::EncryptedExtensions, message::ENCRYPTED_EXTENSIONS)
            | (State::CertificateOrRequest, message::CERTIFICATE_REQUEST)
            | (State::CertificateVerify, message::CERTIFICATE_VERIFY)
            | (State::Open, message::NEW_SESSION_TICKET) => false,
            _ => return Err(Alert::UNEXPECTED_MESSAGE.into()),
        };
        if !self.has_come(len)? {
            return Ok(Pace::Quick);
        }
        // An older version may put more in the hello's record, and is refused for its version.
        let whole = self.buffer.unread().get(..len).unwrap_or_default();
        let hello =
            (kind == message::SERVER_HELLO).then(|| ServerHello::parse(whole)).transpose()?;
        // No byte may have come under the old key (RFC 8446, section 5.1).
        require(!changes_keys || self.buffer.unread().len() == len, Alert::UNEXPECTED_MESSAGE)?;
        if let Some(hello) = hello {
            return self.read_server_hello(hello, scratch).map(|()| Pace::Slow);
        }
        let (next, pace) = match kind {
            message::FINISHED => return self.read_finished(len).map(|()| Pace::Slow),
            message::ENCRYPTED_EXTENSIONS => (self.read_extensions(len)?, Pace::Quick),
            message::CERTIFICATE_REQUEST => (self.read_request(len)?, Pace::Quick),
            message::CERTIFICATE_VERIFY => (self.read_signature(len, scratch)?, Pace::Slow),
            message::KEY_UPDATE => (self.read_key_update(len)?, Pace::Slow),
            _ => (self.read_ticket(len).map(|()| State::Open)?, Pace::Slow),
        };
        self.pass(len);
        self.state = next;
        Ok(pace)
    }

    /// Section 4.3.1.
    #[inline(never)]
    fn read_extensions(&mut self, len: usize) -> Result<State, Alert> {
        const ALLOWED: Extensions = Extensions::of(&[
            ServerName,
            MaxFragmentLength,
            SupportedGroups,
            Alpn,
            ServerCertificateType,
            RecordSizeLimit,
        ]);
        let block = Block::parse(self.body(len))?;
        block.check_answer(self.offered, ALLOWED)?;
        block.get(ServerName).map_or(Ok(()), Reader::finish)?;

        let mut alpn = None;
        if let Some(answer) = block.get(Alpn) {
            let name = answer.last_vector(2)?.last_vector(1)?.0;
            let ours = self.config.alpn.iter().find(|ours| **ours == name);
            alpn = Some(*ours.ok_or(Alert::ILLEGAL_PARAMETER)?);
        }
        let kind =
            block.get(ServerCertificateType).map_or(Ok(X509.into()), |it| it.last_number(1))?;
        require([X509, RAW_PUBLIC_KEY].contains(&(kind as u8)), Alert::ILLEGAL_PARAMETER)?;

        let (asked, code) = (self.config.record_len, fragment_code(self.config.record_len));
        (self.send_limit, self.receive_limit) =
            match (block.get(MaxFragmentLength), block.get(RecordSizeLimit)) {
                (None, None) => (FULL_RECORD_LEN, None),
                (Some(answer), None) => {
                    require(answer.last_number(1)? == u32::from(code), Alert::ILLEGAL_PARAMETER)?;
                    (256 << code, Some(256 << code))
                }
                (None, Some(answer)) => {
                    let limit = answer.last_number(2)? as usize;
                    require(limit >= 64, Alert::ILLEGAL_PARAMETER)?;
                    (FULL_RECORD_LEN.min(limit - 1), Some(asked))
                }
                // RFC 8449, section 5.
                (Some(_), Some(_)) => return Err(Alert::ILLEGAL_PARAMETER),
            };
        (self.alpn, self.peer.is_raw_key) = (alpn, kind == u32::from(RAW_PUBLIC_KEY));
        Ok(if self.is_resumed { State::Finished } else { State::CertificateOrRequest })
    }

    /// Section 4.3.2.
    #[inline(never)]
    fn read_request(&mut self, len: usize) -> Result<State, Alert> {
        let mut fields = self.body(len);
        let context = fields.vector(1)?;
        let block = Block::parse(fields)?;
        require(context.is_empty(), Alert::ILLEGAL_PARAMETER)?;
        block.check(const { Extensions::of(&[SignatureAlgorithms]) })?;
        let schemes = block.get(SignatureAlgorithms).ok_or(Alert::MISSING_EXTENSION)?;
        let (schemes @ [_, ..], []) = schemes.last_vector(2)?.0.as_chunks() else {
            return Err(Alert::DECODE_ERROR);
        };
        let ours = self.config.credentials.map(|it| it.scheme.to_be_bytes());
        self.sends_certificate = Some(schemes.iter().any(|scheme| Some(*scheme) == ours));
        Ok(State::Certificate)
    }

    /// The verifier of a scheme that the hello offered.
    pub(super) fn verifier_of(&self, scheme: u16) -> Option<&'a dyn Verifier> {
        let mut verifiers = self.config.trust.policy.verifiers().iter().copied();
        verifiers.find(|verifier| verifier.info().id.tls_schemes().contains(&Some(scheme)))
    }

    /// Section 4.4.3.
    #[inline(never)]
    fn read_signature(&mut self, len: usize, scratch: &mut [u32]) -> Result<State, Error> {
        let mut fields = self.body(len);
        let (scheme, signature) = (fields.code()?, fields.last_vector(2)?.0);
        let key = PublicKey::parse(self.buffer.get(self.peer.key.clone()))?;
        let is_the_keys = code::of_key(key)?.1 == Some(scheme);
        let verifier = self.verifier_of(scheme).filter(|_| is_the_keys);
        let verifier = verifier.ok_or(Alert::ILLEGAL_PARAMETER)?;
        let (digest, mut content) = (self.transcript.digest(self.suite, &[]), [0; _]);
        let content = signed_content(SERVER_CONTEXT, &digest, &mut content);
        key.check_signature(verifier, content, signature, scratch).map_err(
            |cause| match cause {
                pqair_pki::Error::BadSignature => Error::BadSignature,
                other => other.into(),
            },
        )?;
        (self.peer.scheme, self.buffer.kept) = (scheme, 0);
        Ok(State::Finished)
    }

    /// Section 4.4.4.
    #[inline(never)]
    fn read_finished(&mut self, len: usize) -> Result<(), Error> {
        let (suite, digest) = (self.suite, self.transcript.digest(self.suite, &[]));
        let is_right = self.reading.secret.verify(suite, digest.as_slice(), self.body(len).0)?;
        require(is_right, Alert::DECRYPT_ERROR)?;
        if self.clock().has_passed(self.peer.valid_until) {
            return Err(Error::Expired(self.peer.valid_until));
        }
        self.pass(len);
        self.handshake_digest = self.transcript.digest(suite, &[]);
        let digest = self.handshake_digest.as_slice();
        self.reading.derive(suite, &self.secret, b"s ap traffic", digest)?;
        self.state = State::WriteFlight;
        Ok(())
    }

    /// Section 4.6.3.
    fn read_key_update(&mut self, len: usize) -> Result<State, Error> {
        let request = self.body(len).last_number(1)?;
        require(request <= 1, Alert::ILLEGAL_PARAMETER)?;
        self.reading.update(self.suite)?;
        self.owes_key_update |= request == 1 && !self.is_closed;
        self.send_key_update_if_owed().map(|()| State::Open)
    }
}
