//! Our own form of the internal algorithms (FIPS 203, section 6), for bare metal.
//!
//! The objects wipe the stack and the scratch after each, which saves a frame.

use subtle::{ConditionallySelectable, ConstantTimeEq};

use super::encoding::write_compressed;
use super::matrix::{self, Matrix};
use super::params::{POLY_LEN, Params, PublicKey, SEED_LEN, Seed, stored};
use super::pke::{self, Workspace};
use super::ring::Poly;
use crate::Error;
use crate::keccak::{SHA3_256, SHA3_512, SHAKE256, hash};
use crate::kernels::{keep_loop_rolled, rolled};

/// G, whose two halves are two seeds.
fn derive(pieces: &[&[u8]], seeds: &mut [Seed; 2]) {
    hash(SHA3_512, pieces, seeds.as_flattened_mut());
}

/// Algorithm 16. The code that keeps the matrix is linked only for a key with room for it.
#[inline(never)]
pub(super) fn generate<const KEEPS_MATRIX: bool>(
    params: &Params,
    [d, z]: [&Seed; 2],
    secret_key: &mut [u8],
    public_key: &mut [u8],
    scratch: &mut [u32],
) -> Result<(), Error> {
    let (plain, kept) =
        secret_key.split_at_mut_checked(params.secret_key_len()).ok_or(Error::BufferLength)?;
    let (s, tail) = plain.split_last_chunk_mut::<64>().ok_or(Error::BufferLength)?;
    let (t, rho_out) = public_key.split_last_chunk_mut().ok_or(Error::BufferLength)?;
    // The end of the secret key holds the seeds until the digest and z take their place.
    let seeds = bytemuck::must_cast_mut(tail);
    derive(&[d, &[params.k]], seeds);
    let outputs = (s.as_chunks_mut().0, t.as_chunks_mut().0);
    let [rho, sigma] = seeds;
    if KEEPS_MATRIX {
        matrix::sample(rho, params.k, kept);
    }
    let matrix = Matrix { rho, k: params.k, stored: stored(kept) };
    pke::generate(params, (matrix, sigma), outputs, Workspace::new(scratch)?);
    (*rho_out, *sigma) = (*rho, *z);
    hash(SHA3_256, &[public_key], rho);
    Ok(())
}

/// Algorithm 17.
#[inline(never)]
pub(super) fn encapsulate(
    params: &Params,
    public_key: &[u8],
    message: &Seed,
    mut ciphertext: &mut [u8],
    shared_secret: &mut Seed,
    scratch: &mut [u32],
) -> Result<(), Error> {
    // Borrowed where it lies, the key takes no second place on the stack.
    let Ok(key) = &params.public_key(public_key) else { return Err(Error::BufferLength) };
    let workspace = &mut Workspace::new(scratch)?;
    let mut seeds = Default::default();
    // The output holds the key's digest until the secret is known.
    let digest = key.hash.unwrap_or_else(|| {
        hash(SHA3_256, &[key.bytes], shared_secret);
        shared_secret
    });
    derive(&[message, digest], &mut seeds);
    pke::encrypt(params, key, [message, &seeds[1]], workspace, &mut |poly, len| {
        write_compressed(poly, ciphertext.split_off_mut(..len).unwrap_or_default());
    });
    *shared_secret = seeds[0];
    Ok(())
}

/// Algorithm 18.
#[inline(never)]
pub(super) fn decapsulate(
    params: &Params,
    secret_key: &[u8],
    public_key: &[u8],
    ciphertext: &[u8],
    shared_secret: &mut Seed,
    scratch: &mut [u32],
) -> Result<(), Error> {
    let secret = params.secret_key(secret_key)?;
    let Ok(key) = &mut params.public_key(public_key) else { return Err(Error::BufferLength) };
    key.matrix.stored = secret.matrix;
    let workspace = &mut Workspace::new(scratch)?;
    // The output holds the message until the secret is known.
    let (message, mut seeds) = (&mut *shared_secret, Default::default());
    pke::decrypt(params, secret.s, ciphertext, workspace, message);
    derive(&[message, secret.public_key_hash], &mut seeds);
    let difference = encrypt_again(params, key, [message, &seeds[1]], workspace, ciphertext);
    hash(SHAKE256, &[secret.z, ciphertext], shared_secret);
    let genuine = difference.ct_eq(&0);
    rolled(SEED_LEN).for_each(|at| shared_secret[at].conditional_assign(&seeds[0][at], genuine));
    Ok(())
}

/// Returns zero if encryption gives `ciphertext`.
fn encrypt_again(
    params: &Params,
    key: &PublicKey<'_>,
    message_and_coins: [&Seed; 2],
    workspace: &mut Workspace<'_>,
    mut ciphertext: &[u8],
) -> u32 {
    let mut difference = 0;
    pke::encrypt(params, key, message_and_coins, workspace, &mut |poly: &Poly, len| {
        let mut ours = [0; POLY_LEN];
        write_compressed(poly, ours.get_mut(..len).unwrap_or_default());
        let theirs = ciphertext.split_off(..len).unwrap_or_default();
        for (ours, theirs) in ours.as_chunks().0.iter().zip(theirs.as_chunks().0) {
            keep_loop_rolled();
            difference |= u32::from_ne_bytes(*ours) ^ u32::from_ne_bytes(*theirs);
        }
    });
    difference
}
