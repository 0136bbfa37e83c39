//! Algorithms, each built for the least memory. A program links only those that it names.

use core::ffi::c_int;

use pqair_crypto::hybrid::{p256_ml_kem_768, x25519_ml_kem_768};
use pqair_crypto::kem::{Decapsulator, Encapsulator};
use pqair_crypto::ml_dsa::{ml_dsa_44, ml_dsa_65, ml_dsa_87};
use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};
use pqair_crypto::signature::{KeyGenerator, SeedSigner, Signer, Verifier};
use pqair_crypto::{FixedBytes, ecdsa_p256};

use crate::error::{Coded, Outcome, PQAIR_ERROR_BUFFER, PQAIR_ERROR_KEY};
use crate::memory::{pqair_buffer, pqair_bytes, pqair_scratch};
use crate::overlap::apart;
use crate::state::on;
use crate::verify::EcdsaInEitherForm;

/// The side of a KEM that makes the key pair and opens the ciphertext.
pub struct pqair_decapsulator(pub(crate) &'static dyn Decapsulator);
/// The side of a KEM that answers a public key with a ciphertext.
pub struct pqair_encapsulator(pub(crate) &'static dyn Encapsulator);
/// Signs.
pub struct pqair_signer(pub(crate) &'static dyn Signer);
/// Checks signatures.
pub struct pqair_verifier(pub(crate) &'static dyn Verifier);
/// Makes the key pair of a signature algorithm.
pub struct pqair_key_generator(pub(crate) &'static dyn KeyGenerator);

macro_rules! from_seed {
    ($set:ident) => {
        pqair_signer(&SeedSigner::new(
            &$set::SMALL_KEY_GENERATOR,
            &$set::SMALL_SIGNER,
            $set::SEED_LEN,
        ))
    };
}

/// ML-KEM-512.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_512::SMALL_DECAPSULATOR);
/// ML-KEM-512.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_512::SMALL_ENCAPSULATOR);
/// ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_768::SMALL_DECAPSULATOR);
/// ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_768::SMALL_ENCAPSULATOR);
/// ML-KEM-1024.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_1024::SMALL_DECAPSULATOR);
/// ML-KEM-1024.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_1024::SMALL_ENCAPSULATOR);
/// P-256 with ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_p256_ml_kem_768_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&p256_ml_kem_768::SMALL_DECAPSULATOR);
/// P-256 with ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_p256_ml_kem_768_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&p256_ml_kem_768::SMALL_ENCAPSULATOR);
/// X25519 with ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_x25519_ml_kem_768_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&x25519_ml_kem_768::SMALL_DECAPSULATOR);
/// X25519 with ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_x25519_ml_kem_768_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&x25519_ml_kem_768::SMALL_ENCAPSULATOR);
/// ML-DSA-44, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_signer: pqair_signer = pqair_signer(&ml_dsa_44::SMALL_SIGNER);
/// ML-DSA-44, whose key is its seed of 32 bytes.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_seed_signer: pqair_signer = from_seed!(ml_dsa_44);
/// ML-DSA-44.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_verifier: pqair_verifier = pqair_verifier(&ml_dsa_44::SMALL_VERIFIER);
/// ML-DSA-65, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_signer: pqair_signer = pqair_signer(&ml_dsa_65::SMALL_SIGNER);
/// ML-DSA-65, whose key is its seed of 32 bytes.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_seed_signer: pqair_signer = from_seed!(ml_dsa_65);
/// ML-DSA-65.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_verifier: pqair_verifier = pqair_verifier(&ml_dsa_65::SMALL_VERIFIER);
/// ML-DSA-87, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_signer: pqair_signer = pqair_signer(&ml_dsa_87::SMALL_SIGNER);
/// ML-DSA-87, whose key is its seed of 32 bytes.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_seed_signer: pqair_signer = from_seed!(ml_dsa_87);
/// ML-DSA-87.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_verifier: pqair_verifier = pqair_verifier(&ml_dsa_87::SMALL_VERIFIER);
/// ML-DSA-44.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_key_generator: pqair_key_generator =
    pqair_key_generator(&ml_dsa_44::SMALL_KEY_GENERATOR);
/// ML-DSA-65.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_key_generator: pqair_key_generator =
    pqair_key_generator(&ml_dsa_65::SMALL_KEY_GENERATOR);
/// ML-DSA-87.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_key_generator: pqair_key_generator =
    pqair_key_generator(&ml_dsa_87::SMALL_KEY_GENERATOR);
/// ECDSA on P-256, for a fleet that has yet to leave it. It needs no scratch.
#[unsafe(no_mangle)]
pub static pqair_ecdsa_p256_verifier: pqair_verifier = pqair_verifier(&EcdsaInEitherForm);
/// The same, whose key is its scalar of 32 bytes.
#[unsafe(no_mangle)]
pub static pqair_ecdsa_p256_signer: pqair_signer = pqair_signer(&ecdsa_p256::SIGNER);
/// The same.
#[unsafe(no_mangle)]
pub static pqair_ecdsa_p256_key_generator: pqair_key_generator =
    pqair_key_generator(&ecdsa_p256::KEY_GENERATOR);

fn exactly(out: pqair_buffer, len: usize) -> Outcome<&'static mut [u8]> {
    out.at_least(len)?.get_mut(..len).ok_or(PQAIR_ERROR_BUFFER)
}

/// Makes the key pair that a seed of ML-DSA stands for, which has 32 bytes. A signer's scratch is
/// enough. Returns the length of the secret key.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_signing_key_from_seed(
    generator: Option<&pqair_key_generator>,
    seed: pqair_bytes,
    secret_key: pqair_buffer,
    public_key: pqair_buffer,
    scratch: pqair_scratch,
) -> c_int {
    on(generator, |&pqair_key_generator(generator)| {
        apart(&[seed.span(), secret_key.span(), public_key.span(), scratch.span()], &[])?;
        let secret_key = exactly(secret_key, generator.secret_key_len())?;
        let public_key = exactly(public_key, generator.info().public_key_len)?;
        let scratch = scratch.at_least(generator.scratch_words())?;
        generator.expand_seed(seed.get()?, secret_key, public_key, scratch).map_err(Coded::code)?;
        Ok(secret_key.len())
    })
}

/// Makes the key pair that a seed stands for. The seed of ML-KEM has 64 bytes, with which a key
/// file of `pqair pki` ends. Returns the length of the secret key.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_kem_key_from_seed(
    kem: Option<&pqair_decapsulator>,
    seed: pqair_bytes,
    secret_key: pqair_buffer,
    public_key: pqair_buffer,
    scratch: pqair_scratch,
) -> c_int {
    on(kem, |&pqair_decapsulator(kem)| {
        apart(&[seed.span(), secret_key.span(), public_key.span(), scratch.span()], &[])?;
        let secret_key = exactly(secret_key, kem.secret_key_len())?;
        let public_key = exactly(public_key, kem.info().public_key_len)?;
        let (mut seed, scratch) = (FixedBytes(seed.get()?), scratch.at_least(kem.scratch_words())?);
        match kem.generate(&mut seed, secret_key, public_key, scratch) {
            Ok(()) if seed.0.is_empty() => Ok(secret_key.len()),
            Ok(()) | Err(pqair_crypto::Error::Random(_)) => {
                zeroize::Zeroize::zeroize(secret_key);
                Err(PQAIR_ERROR_KEY)
            }
            Err(error) => Err(error.code()),
        }
    })
}
