//! Authenticated encryption, in place.

mod ccm;
mod gcm;

use crate::Error;
use crate::buffers::{check_len, copy, exact, same_secrets, wipe_bytes, wiping_stack};
use crate::kernels::aes::{self, BlockCipher};

type Block = [u8; 16];

/// Encrypts or decrypts the job's message with its associated data, and [finishes](Job::finish) it.
type Mode<const NONCE: usize> =
    fn(&BlockCipher<'_>, &[u8; NONCE], &mut Job<'_>) -> Result<(), Error>;

struct Job<'a> {
    key: &'a [u8],
    nonce: &'a [u8],
    associated: &'a [u8],
    message: &'a mut [u8],
    tag: Tag<'a>,
}

enum Tag<'a> {
    ToWrite(&'a mut [u8]),
    ToCheck(&'a [u8]),
}

impl Job<'_> {
    fn is_sealing(&self) -> bool {
        matches!(self.tag, Tag::ToWrite(_))
    }

    fn tag_len(&self) -> usize {
        match &self.tag {
            Tag::ToWrite(tag) => tag.len(),
            Tag::ToCheck(tag) => tag.len(),
        }
    }

    /// Takes the whole tag that the mode has found.
    fn finish(&mut self, ours: &Block) -> Result<(), Error> {
        match &mut self.tag {
            Tag::ToWrite(tag) => copy(tag, ours),
            Tag::ToCheck(tag) if same_secrets(&ours[..tag.len().min(16)], tag) => {}
            Tag::ToCheck(_) => return Err(Error::InvalidCiphertext),
        }
        Ok(())
    }
}

/// A cipher that also authenticates. A key must never seal twice under one nonce.
pub trait Aead: Sync {
    /// Bytes of a key.
    fn key_len(&self) -> usize;

    /// Bytes of a nonce.
    fn nonce_len(&self) -> usize;

    /// Bytes of a tag.
    fn tag_len(&self) -> usize;

    /// Encrypts `message`, and writes a tag that covers it and `associated`.
    fn seal(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &mut [u8],
    ) -> Result<(), Error>;

    /// Decrypts `message`. If the tag is wrong, it is wiped and the error is
    /// [`Error::InvalidCiphertext`].
    fn open(
        &self,
        key: &[u8],
        nonce: &[u8],
        associated: &[u8],
        message: &mut [u8],
        tag: &[u8],
    ) -> Result<(), Error>;
}

/// Runs a mode. No round key, keystream or tag stays on the stack.
#[inline(never)]
fn run<const KEY: usize, const NONCE: usize, const STACK_WORDS: usize>(
    mode: Mode<NONCE>,
    job: &mut Job<'_>,
) -> Result<(), Error> {
    let outcome = wiping_stack::<STACK_WORDS, _>(|| {
        let (key, nonce) = (exact::<KEY>(job.key)?, exact(job.nonce)?);
        aes::with_key(key, |cipher| mode(cipher, nonce, job))
    });
    if outcome.is_err() && !job.is_sealing() {
        wipe_bytes(job.message);
    }
    outcome
}

macro_rules! ciphers {
    ($($(#[$doc:meta])* $name:ident: $mode:ident, key $key:literal, nonce $nonce:literal, tag $tag:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub struct $name;

        impl Aead for $name {
            fn key_len(&self) -> usize {
                $key
            }

            fn nonce_len(&self) -> usize {
                $nonce
            }

            fn tag_len(&self) -> usize {
                $tag
            }

            #[inline(never)]
            fn seal(
                &self,
                key: &[u8],
                nonce: &[u8],
                associated: &[u8],
                message: &mut [u8],
                tag: &mut [u8],
            ) -> Result<(), Error> {
                check_len(tag, $tag)?;
                let job = &mut Job { key, nonce, associated, message, tag: Tag::ToWrite(tag) };
                run::<$key, $nonce, { $mode::STACK_WORDS }>($mode::run, job)
            }

            #[inline(never)]
            fn open(
                &self,
                key: &[u8],
                nonce: &[u8],
                associated: &[u8],
                message: &mut [u8],
                tag: &[u8],
            ) -> Result<(), Error> {
                check_len(tag, $tag)?;
                let job = &mut Job { key, nonce, associated, message, tag: Tag::ToCheck(tag) };
                run::<$key, $nonce, { $mode::STACK_WORDS }>($mode::run, job)
            }
        }
    )*};
}

ciphers! {
    /// AES-256 in CCM mode (RFC 3610) with a 13-byte nonce and a 16-byte tag, for messages of less
    /// than 64 KiB.
    Aes256Ccm: ccm, key 32, nonce 13, tag 16;
    /// The same with AES-128: COSE's AES-CCM-16-128-128.
    Aes128Ccm: ccm, key 16, nonce 13, tag 16;
    /// The same with AES-128 and an 8-byte tag: COSE's AES-CCM-16-64-128.
    Aes128Ccm8: ccm, key 16, nonce 13, tag 8;
    /// AES-256 in GCM mode (NIST SP 800-38D) with a 12-byte nonce: COSE's A256GCM.
    Aes256Gcm: gcm, key 32, nonce 12, tag 16;
    /// The same with AES-128.
    Aes128Gcm: gcm, key 16, nonce 12, tag 16;
}
