//! Keys for [`Method::Psk`](super::Method::Psk): given from outside, or left by an earlier session.

use pqair_pki::UnixTime;

use super::schedule::Key;
use super::{Error, Session};

/// The labels that draft-ietf-lake-edhoc-psk suggests for the exporter.
const RESUMPTION_KEY: u32 = 2;
const RESUMPTION_KID: u32 = 3;
const MIN_SECRET_LEN: usize = 16;
const SHA256: i32 = -16;

/// A secret that two ends share, and who they are.
#[derive(Clone, Copy)]
#[must_use]
pub struct SharedKey<'a> {
    pub(super) kid: &'a [u8],
    pub(super) secret: &'a [u8],
    /// `CRED_I` and `CRED_R`.
    pub(super) credentials: [&'a [u8]; 2],
    pub(super) hash: i32,
    pub(super) not_after: UnixTime,
}

impl<'a> SharedKey<'a> {
    /// A key for suites with SHA-256. `secret` is 16 or more random bytes, never a password.
    ///
    /// Each end is named by a certificate in DER or a claims set, which is not read. They must
    /// differ, or an end could be made to talk to itself.
    pub fn new(
        kid: &'a [u8],
        secret: &'a [u8],
        initiator: &'a [u8],
        responder: &'a [u8],
    ) -> Result<Self, Error> {
        if secret.len() < MIN_SECRET_LEN || initiator == responder {
            return Err(Error::InvalidSharedKey);
        }
        Ok(Self {
            kid,
            secret,
            credentials: [initiator, responder],
            hash: SHA256,
            not_after: UnixTime::NEVER,
        })
    }

    /// The same key for suites with [another hash](super::Suite::hash_algorithm). A key serves one.
    pub const fn with_hash_algorithm(self, hash: i32) -> Self {
        Self { hash, ..self }
    }

    /// The same key, until [the date](super::Trust::clock) is past `not_after`. Give a stored key
    /// its [`Resumption::not_after`], since a resumption checks no certificate again.
    pub const fn with_not_after(self, not_after: UnixTime) -> Self {
        Self { not_after, ..self }
    }
}

impl core::fmt::Debug for SharedKey<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SharedKey").field("kid", &self.kid).finish_non_exhaustive()
    }
}

/// Where an end finds its shared keys. An array of them will do.
pub trait SharedKeys: Sync {
    /// For an initiator: the key to use, if it has one.
    fn preferred(&self) -> Option<SharedKey<'_>> {
        None
    }

    /// For a responder: the keys that have this `kid`, from `index` 0 until there is none. Two
    /// bytes name a resumption key, so among hundreds some are alike.
    fn candidate(&self, kid: &[u8], index: usize) -> Option<SharedKey<'_>> {
        let _ = (kid, index);
        None
    }
}

impl<const N: usize> SharedKeys for [SharedKey<'_>; N] {
    fn preferred(&self) -> Option<SharedKey<'_>> {
        self.first().copied()
    }

    fn candidate(&self, kid: &[u8], index: usize) -> Option<SharedKey<'_>> {
        self.iter().filter(|key| key.kid == kid).nth(index).copied()
    }
}

/// `rPSK` and `rKID`, with which the next handshake can skip the public-key proofs.
///
/// Guard it as the session's keys, and keep with it the two credentials of the first handshake.
/// Store it only once the peer has shown that it has the session.
pub struct Resumption {
    kid: [u8; 2],
    secret: Key,
    hash: i32,
    not_after: UnixTime,
}

impl Default for Resumption {
    fn default() -> Self {
        Self::new()
    }
}

impl Resumption {
    /// No key yet: it is derived where it will stay.
    pub const fn new() -> Self {
        Self { kid: [0; 2], secret: Key::zeroed(0), hash: 0, not_after: UnixTime::NEVER }
    }

    /// Becomes the key that follows `session`. Both ends get the same one.
    pub fn derive_from(&mut self, session: &Session) -> Result<(), Error> {
        self.secret.resize(session.prk_out.symmetric.kdf.hash_len());
        (self.hash, self.not_after) = (session.prk_out.symmetric.hash_id, session.not_after());
        session
            .export(RESUMPTION_KEY, &[], self.secret.get_mut())
            .and_then(|()| session.export(RESUMPTION_KID, &[], &mut self.kid))
            .inspect_err(|_| self.secret.resize(0))
    }

    /// The key, between the ends that had these credentials in the first handshake. It fails if
    /// none has been derived.
    pub fn key<'a>(
        &'a self,
        initiator: &'a [u8],
        responder: &'a [u8],
    ) -> Result<SharedKey<'a>, Error> {
        let key = SharedKey::new(&self.kid, self.secret.get(), initiator, responder)?;
        Ok(key.with_hash_algorithm(self.hash).with_not_after(self.not_after))
    }

    /// Its name.
    pub const fn kid(&self) -> &[u8] {
        &self.kid
    }

    /// The secret, for storing.
    pub fn expose_secret(&self) -> &[u8] {
        self.secret.get()
    }

    /// The COSE number of the hash that it goes with.
    pub const fn hash_algorithm(&self) -> i32 {
        self.hash
    }

    /// The end of the peer's chain in the full handshake, however often that has been resumed.
    pub const fn not_after(&self) -> UnixTime {
        self.not_after
    }
}

impl core::fmt::Debug for Resumption {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Resumption").field("kid", &self.kid).finish_non_exhaustive()
    }
}
