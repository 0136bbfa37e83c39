//! Sealing the secrets in a store, with AES-256-GCM under random nonces.

use std::path::Path;

use pqair_crypto::aead::{Aead, Aes256Gcm};
use pqair_crypto::hash::hmac_sha256;
use pqair_crypto::{Random, Secret};
use pqair_host::files;
use pqair_pki::host::SystemRandom;
use zeroize::Zeroizing;

use super::StoreError;

const MIN_LEN: usize = 32;
const NONCE_LEN: usize = 12;
const TAG_LEN: usize = 16;

/// The key that all gateways of one store share.
#[derive(Debug)]
pub struct StateKey(Secret<32>);

impl StateKey {
    /// From 32 or more random bytes, or their text. The text's encoding and the white space around
    /// it do not count, since editors and shells choose those.
    pub fn new(secret: &[u8]) -> Option<Self> {
        // Raw bytes may begin with what looks like a byte-order mark.
        let text = files::decode(secret);
        let secret = if text.is_ascii() { &text } else { secret };
        let bare = secret.strip_prefix("\u{feff}".as_bytes()).unwrap_or(secret).trim_ascii();
        let mut key = Self(Secret::zeroed());
        // HKDF-Extract (RFC 5869, section 2.2).
        hmac_sha256(b"pqair state key", &[bare], key.0.expose_mut());
        // Raw bytes may begin or end with what looks like white space.
        (secret.len() >= MIN_LEN && bare.len() >= MIN_LEN - 4).then_some(key)
    }

    /// The same from a file.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        let bytes = files::read_secret(path, "--state-key");
        let bytes = bytes.map_err(|it| StoreError::Refused(it.to_string()))?;
        Self::new(&bytes).ok_or_else(|| {
            StoreError::Refused(format!(
                "{}: a state key needs {MIN_LEN} random bytes; make one with `openssl rand -hex 32`",
                path.display()
            ))
        })
    }

    pub(super) fn seal(&self, label: &[u8], secret: &[u8]) -> Option<Vec<u8>> {
        let mut sealed = Zeroizing::new([&[0; NONCE_LEN], secret, &[0; TAG_LEN]].concat());
        let (nonce, rest) = sealed.split_at_mut(NONCE_LEN);
        let (message, tag) = rest.split_at_mut(secret.len());
        SystemRandom.fill(nonce).ok()?;
        Aes256Gcm.seal(self.0.expose(), nonce, label, message, tag).ok()?;
        Some(sealed.to_vec())
    }

    pub(super) fn unseal(&self, label: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, rest) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let (message, tag) = rest.split_last_chunk::<TAG_LEN>()?;
        let mut secret = Zeroizing::new(message.to_vec());
        Aes256Gcm.open(self.0.expose(), nonce, label, &mut secret, tag).ok()?;
        Some(secret)
    }
}
