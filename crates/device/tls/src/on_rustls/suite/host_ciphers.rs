//! A host's ciphers, from the crates `ring` and `ccm`.

use core::marker::PhantomData;

use aes::Aes128;
use ccm::aead::array::typenum::{U8, U12, U16, Unsigned};
use ccm::aead::{AeadInOut, KeyInit};
use pqair_crypto::Error::{self, BufferLength, InvalidCiphertext};
use pqair_crypto::aead::Aead;
use ring::aead::{self, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroize;

pub static AES_128_GCM: Ring = Ring(&aead::AES_128_GCM);
pub static AES_256_GCM: Ring = Ring(&aead::AES_256_GCM);
pub static CHACHA20_POLY1305: Ring = Ring(&aead::CHACHA20_POLY1305);
pub static AES_128_CCM: Ccm<ccm::Ccm<Aes128, U16, U12>> = Ccm(PhantomData);
pub static AES_128_CCM_8: Ccm<ccm::Ccm<Aes128, U8, U12>> = Ccm(PhantomData);

/// It expands the key for each record, so that an idle connection holds only the key.
pub struct Ring(&'static aead::Algorithm);

impl Ring {
    fn prepare(&self, key: &[u8], nonce: &[u8]) -> Result<(LessSafeKey, Nonce), Error> {
        let key = UnboundKey::new(self.0, key).or(Err(BufferLength))?;
        Ok((LessSafeKey::new(key), Nonce::try_assume_unique_for_key(nonce).or(Err(BufferLength))?))
    }
}

impl Aead for Ring {
    fn key_len(&self) -> usize {
        self.0.key_len()
    }

    fn nonce_len(&self) -> usize {
        NONCE_LEN
    }

    fn tag_len(&self) -> usize {
        self.0.tag_len()
    }

    fn seal(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &mut [u8],
    ) -> Result<(), Error> {
        let (key, nonce) = self.prepare(key, nonce)?;
        let made = key.seal_in_place_separate_tag(nonce, Aad::from(associated), message);
        put_tag(made.or(Err(BufferLength))?.as_ref(), tag)
    }

    fn open(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &[u8],
    ) -> Result<(), Error> {
        let ((key, nonce), tag) =
            (self.prepare(key, nonce)?, tag.try_into().or(Err(BufferLength))?);
        let opened =
            key.open_in_place_separate_tag(nonce, Aad::from(associated), tag, message, 0..);
        opened.map(drop).map_err(|_| refuse(message))
    }
}

pub struct Ccm<Mode>(PhantomData<fn() -> Mode>);

impl<Mode: AeadInOut + KeyInit> Aead for Ccm<Mode> {
    fn key_len(&self) -> usize {
        Mode::KeySize::USIZE
    }

    fn nonce_len(&self) -> usize {
        Mode::NonceSize::USIZE
    }

    fn tag_len(&self) -> usize {
        Mode::TagSize::USIZE
    }

    fn seal(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &mut [u8],
    ) -> Result<(), Error> {
        let mode = Mode::new_from_slice(key).or(Err(BufferLength))?;
        let nonce = nonce.try_into().or(Err(BufferLength))?;
        let made = mode.encrypt_inout_detached(nonce, associated, message.into());
        put_tag(&made.or(Err(BufferLength))?, tag)
    }

    fn open(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &[u8],
    ) -> Result<(), Error> {
        let mode = Mode::new_from_slice(key).or(Err(BufferLength))?;
        let (nonce, tag) = nonce.try_into().ok().zip(tag.try_into().ok()).ok_or(BufferLength)?;
        let opened = mode.decrypt_inout_detached(nonce, associated, (&mut *message).into(), tag);
        opened.map_err(|_| refuse(message))
    }
}

fn put_tag(made: &[u8], out: &mut [u8]) -> Result<(), Error> {
    (made.len() == out.len()).then(|| out.copy_from_slice(made)).ok_or(BufferLength)
}

fn refuse(message: &mut [u8]) -> Error {
    message.zeroize();
    InvalidCiphertext
}
