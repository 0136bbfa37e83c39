//! The protection of records (RFC 8446, section 5.2).

use alloc::boxed::Box;

use pqair_crypto::aead::Aead;
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, MessageDecrypter, MessageEncrypter,
    Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload, Tls13AeadAlgorithm,
    UnsupportedOperationError, make_tls13_aad,
};
use rustls::{ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion};

const MAX_TAG_LEN: usize = 16;

pub(super) struct Records(pub &'static dyn Aead);

/// One direction of a connection.
struct Direction {
    cipher: &'static dyn Aead,
    key: AeadKey,
    iv: Iv,
}

impl Tls13AeadAlgorithm for Records {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Box::new(Direction { cipher: self.0, key, iv })
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Box::new(Direction { cipher: self.0, key, iv })
    }

    fn key_len(&self) -> usize {
        self.0.key_len()
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: Iv,
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for Direction {
    fn encrypt(
        &mut self,
        message: OutboundPlainMessage<'_>,
        sequence: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let len = self.encrypted_payload_len(message.payload.len());
        let mut payload = PrefixedPayload::with_capacity(len);
        payload.extend_from_chunks(&message.payload);
        payload.extend_from_slice(&message.typ.to_array());
        let (nonce, mut tag) = (Nonce::new(&self.iv, sequence).0, [0; MAX_TAG_LEN]);
        let tag = tag.get_mut(..self.cipher.tag_len()).ok_or(Error::EncryptError)?;
        self.cipher
            .seal(self.key.as_ref(), &nonce, &make_tls13_aad(len), payload.as_mut(), tag)
            .map_err(|_| Error::EncryptError)?;
        payload.extend_from_slice(tag);
        let (kind, version) = (ContentType::ApplicationData, ProtocolVersion::TLSv1_2);
        Ok(OutboundOpaqueMessage::new(kind, version, payload))
    }

    fn encrypted_payload_len(&self, payload_len: usize) -> usize {
        payload_len + 1 + self.cipher.tag_len()
    }
}

impl MessageDecrypter for Direction {
    fn decrypt<'a>(
        &mut self,
        mut message: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let header = make_tls13_aad(message.payload.len());
        let len = message.payload.len().wrapping_sub(self.cipher.tag_len());
        let (text, tag) = message.payload.split_at_mut_checked(len).ok_or(Error::DecryptError)?;
        let nonce = Nonce::new(&self.iv, sequence).0;
        self.cipher
            .open(self.key.as_ref(), &nonce, &header, text, tag)
            .map_err(|_| Error::DecryptError)?;
        message.payload.truncate(len);
        message.into_tls13_unpadded_message()
    }
}
