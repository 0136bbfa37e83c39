//! The parameter sets (FIPS 203, section 8) and the layout of their keys.

use super::matrix::Matrix;
use super::ring::{Poly, Stored};
use crate::Error;
use crate::kem::{KemId, KemInfo};

/// Bytes of a polynomial at twelve bits a coefficient.
pub(super) const POLY_LEN: usize = 384;
/// Bytes of every seed, hash and message.
pub(super) const SEED_LEN: usize = 32;

pub(super) type Seed = [u8; SEED_LEN];
pub(super) type Encoded = [u8; POLY_LEN];

#[derive(Debug)]
pub(super) struct Params {
    pub info: KemInfo,
    pub k: u8,
    pub eta1: u8,
    /// Bytes of a compressed polynomial of u, and of v.
    pub u_len: usize,
    pub v_len: usize,
}

impl Params {
    pub const fn new<const DU: usize, const DV: usize>(id: KemId, k: u8, eta1: u8) -> Self {
        let info = KemInfo {
            id,
            post_quantum: true,
            public_key_len: POLY_LEN * k as usize + SEED_LEN,
            ciphertext_len: 32 * (DU * k as usize + DV),
            shared_secret_len: SEED_LEN,
        };
        Self { info, k, eta1, u_len: 32 * DU, v_len: 32 * DV }
    }

    /// Room for a polynomial and an encoded vector.
    pub const fn scratch_words(&self) -> usize {
        (size_of::<Poly>() + self.k as usize * POLY_LEN) / 4
    }

    pub const fn secret_key_len(&self) -> usize {
        POLY_LEN * self.k as usize + 2 * SEED_LEN
    }

    /// Bytes of a matrix that is kept.
    pub const fn matrix_len(&self) -> usize {
        (self.k * self.k) as usize * size_of::<Stored>()
    }

    /// Reads a plain key, or one that its hash and the matrix follow.
    #[inline(never)]
    pub fn public_key<'a>(&self, bytes: &'a [u8]) -> Result<PublicKey<'a>, Error> {
        let (bytes, rest) = plain(bytes, self.info.public_key_len, SEED_LEN + self.matrix_len())?;
        let (t, rho) = bytes.split_last_chunk().ok_or(Error::BufferLength)?;
        let stored = stored(rest.get(SEED_LEN..).unwrap_or_default());
        let matrix = Matrix { rho, k: self.k, stored };
        Ok(PublicKey { bytes, t: t.as_chunks().0, hash: rest.first_chunk(), matrix })
    }

    /// Reads a plain key, or one that the matrix follows.
    pub fn secret_key<'a>(&self, bytes: &'a [u8]) -> Result<SecretKey<'a>, Error> {
        let (bytes, matrix) = plain(bytes, self.secret_key_len(), self.matrix_len())?;
        let (rest, z) = bytes.split_last_chunk().ok_or(Error::BufferLength)?;
        let (s, public_key_hash) = rest.split_last_chunk().ok_or(Error::BufferLength)?;
        Ok(SecretKey { s: s.as_chunks().0, public_key_hash, z, matrix: stored(matrix) })
    }
}

/// Splits off the `len` bytes of a key, after which come `more` or none.
fn plain(bytes: &[u8], len: usize, more: usize) -> Result<(&[u8], &[u8]), Error> {
    let parts = bytes.split_at_checked(len);
    parts.filter(|(_, rest)| rest.is_empty() || rest.len() == more).ok_or(Error::BufferLength)
}

pub(super) fn stored(bytes: &[u8]) -> &[Stored] {
    bytes.as_chunks().0.as_chunks().0
}

/// The standard's `ek`.
pub(super) struct PublicKey<'a> {
    pub bytes: &'a [u8],
    pub t: &'a [Encoded],
    /// H of `bytes`, if the key is expanded.
    pub hash: Option<&'a Seed>,
    pub matrix: Matrix<'a>,
}

/// The standard's `dk` without its copy of `ek`.
pub(super) struct SecretKey<'a> {
    pub s: &'a [Encoded],
    pub public_key_hash: &'a Seed,
    /// The seed of implicit rejection.
    pub z: &'a Seed,
    /// Empty unless it was kept.
    pub matrix: &'a [Stored],
}
