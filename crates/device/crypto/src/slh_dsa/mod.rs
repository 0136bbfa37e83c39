//! SLH-DSA (FIPS 205), in its pure and hedged form.
//!
//! A device verifies category 1 with our own code, which takes a message as a stream. All else is the
//! `slh-dsa` crate's, which does not. There a message of up to [`MAX_PIECES`] slices is used where
//! it lies, in RAM or in mapped flash. Any other is first copied into the scratch, which must then
//! hold it.

#[macro_use]
mod macros;

mod hashes;
mod large;
mod verify;

use ::slh_dsa::{ParameterSet, SigningKey};
use zeroize::Zeroize;

pub use self::large::*;
use crate::signature::{Message, object};
use crate::{Error, Random, Secret};

/// The most slices that a message can have and still need no scratch.
pub const MAX_PIECES: usize = 16;

/// The security parameter n of category 1, in bytes.
const N: usize = 16;

const GENERATE_STACK_WORDS: usize = 1280;
/// Beside three copies of the signature.
const SIGN_STACK_WORDS: usize = 2640;

macro_rules! parameter_set {
    ($module:ident, $name:literal, $id:ident, $set:ident, $hashes:ident, $shape:ident) => {
        #[doc = concat!($name, ".")]
        pub mod $module {
            sizes_and_signer!(
                $id,
                $set,
                super::N,
                super::verify::$shape.signature_len(),
                super::GENERATE_STACK_WORDS,
                super::SIGN_STACK_WORDS + 3 * SIGNATURE_LEN / 4
            );

            /// Verifies.
            #[cfg(target_os = "none")]
            pub static VERIFIER: BuiltInVerifier = TWIN;
            /// Verifies.
            #[cfg(not(target_os = "none"))]
            pub static VERIFIER: BuiltInVerifier =
                BuiltInVerifier { verify: super::verify_by_crate::<::slh_dsa::$set>, ..TWIN };

            /// For pqair's tests: the device's verifier, on any target.
            #[doc(hidden)]
            pub const TWIN: BuiltInVerifier = BuiltInVerifier {
                info: INFO,
                scratch_words: 0,
                verify: |public_key, context, message, signature, _| {
                    let verify = super::verify::verify::<super::hashes::$hashes>;
                    verify(&super::verify::$shape, public_key, (context, message), signature)
                },
            };
        }
    };
}

parameter_set!(sha2_128f, "SLH-DSA-SHA2-128f", SlhDsaSha2_128f, Sha2_128f, Sha2, FAST);
parameter_set!(sha2_128s, "SLH-DSA-SHA2-128s", SlhDsaSha2_128s, Sha2_128s, Sha2, SMALL);
parameter_set!(shake_128f, "SLH-DSA-SHAKE-128f", SlhDsaShake128f, Shake128f, Shake, FAST);
parameter_set!(shake_128s, "SLH-DSA-SHAKE-128s", SlhDsaShake128s, Shake128s, Shake, SMALL);

fn generate<P: ParameterSet, const SEED_LEN: usize>(
    random: &mut dyn Random,
    secret_key: &mut [u8],
    public_key: &mut [u8],
) -> Result<(), Error> {
    let mut seed = Secret::<SEED_LEN>::zeroed();
    random.fill(seed.expose_mut())?;
    let (seed, n) = (seed.expose(), SEED_LEN / 3);
    let key = SigningKey::<P>::slh_keygen_internal(&seed[..n], &seed[n..2 * n], &seed[2 * n..]);
    let mut encoded = key.to_bytes();
    secret_key.copy_from_slice(&encoded);
    public_key.copy_from_slice(&encoded[2 * n..]);
    encoded.as_mut_slice().zeroize();
    Ok(())
}

fn sign<P: ParameterSet, const HEDGE_LEN: usize>(
    random: &mut dyn Random,
    secret_key: &[u8],
    context: &[u8],
    message: &mut dyn Message,
    signature: &mut [u8],
    scratch: &mut [u32],
) -> Result<(), Error> {
    let key = SigningKey::<P>::try_from(secret_key).map_err(|_| Error::InvalidSecretKey)?;
    let mut hedge = Secret::<HEDGE_LEN>::zeroed();
    random.fill(hedge.expose_mut())?;
    with_framed(context, message, scratch, &mut |pieces| {
        signature.copy_from_slice(&key.slh_sign_internal(pieces, Some(hedge.expose())).to_bytes());
        Ok(())
    })
}

fn verify_by_crate<P: ParameterSet>(
    public_key: &[u8],
    context: &[u8],
    message: &mut dyn Message,
    signature: &[u8],
    scratch: &mut [u32],
) -> Result<(), Error> {
    use ::slh_dsa::{Signature, VerifyingKey};

    let key = VerifyingKey::<P>::try_from(public_key).map_err(|_| Error::InvalidPublicKey)?;
    let decoded = Signature::<P>::try_from(signature);
    let signature = decoded.as_ref().map_err(|_| Error::InvalidSignature)?;
    with_framed(context, message, scratch, &mut |pieces| {
        key.slh_verify_internal(pieces, signature).map_err(|_| Error::InvalidSignature)
    })
}

type UsePieces<'a> = dyn FnMut(&[&[u8]]) -> Result<(), Error> + 'a;

/// Calls `then` with the pieces of M' (FIPS 205, Algorithm 22).
fn with_framed(
    context: &[u8],
    message: &mut dyn Message,
    scratch: &mut [u32],
    then: &mut UsePieces<'_>,
) -> Result<(), Error> {
    let header = [0, context.len() as u8];
    match message.in_memory() {
        Some(pieces) if pieces.len() <= MAX_PIECES => {
            let mut all = [&header, context].into_iter().chain(pieces.iter().copied());
            then(&[(); MAX_PIECES + 2].map(|()| all.next().unwrap_or_default()))
        }
        _ => object::with_copy(message, scratch, |whole| then(&[&header, context, whole])),
    }
}
